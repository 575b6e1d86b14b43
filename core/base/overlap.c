/* Counted up from a's lowest byte and down from b's highest, a shared byte is a way to make the gap between
 * those two out of whole steps along the axes of both, and a few bytes within the two elements. */
#include "overlap.h"

enum { MAX_TRIES = 4096 };

/* The sums over two tensors can pass 63 bits. */
typedef __int128 wide;

typedef struct step_kind {
    int64_t bytes;
    wide most;
    wide reach;      /* The most that this and all the shorter kinds add up to. */
    int64_t divisor; /* Of their sizes. */
} step_kind;

typedef struct search {
    step_kind kinds[2 * TN_MAX_RANK + 1]; /* The longest first, and then one that is all zeros. */
    int32_t count;
    int64_t slack; /* The bytes within the elements. */
    int32_t tries;
} search;

static void add_kind(search *steps, int64_t bytes, int64_t most) {
    int32_t place = 0;
    while (steps->kinds[place].bytes > bytes)
        place++;
    if (steps->kinds[place].bytes < bytes) {
        for (int32_t later = steps->count++; later > place; later--)
            steps->kinds[later] = steps->kinds[later - 1];
        steps->kinds[place] = (step_kind){.bytes = bytes};
    }
    steps->kinds[place].most += most;
}

/* Returns how far the elements reach from the first one, upwards for a `direction` of 1 and downwards for -1.
 */
static wide add_axes(search *steps, const tn_tensor *tensor, int64_t direction) {
    wide reach = 0;
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        int64_t most = tensor->shape[axis] - 1;
        if (most == 0 || tensor->strides[axis] == 0)
            continue;
        int64_t bytes = direction * tensor->strides[axis] * tn_dtype_size(tensor->dtype);
        add_kind(steps, bytes < 0 ? -bytes : bytes, most);
        if (bytes > 0)
            reach += (wide)bytes * most;
    }
    return reach;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

static bool can_make(search *steps, const step_kind *kind, wide gap) {
    if (gap < 0 || gap > kind->reach + steps->slack)
        return false;
    if (kind->bytes == 0 || ++steps->tries > MAX_TRIES)
        return true;
    if (gap % kind->divisor > steps->slack)
        return false;
    wide count = gap / kind->bytes < kind->most ? gap / kind->bytes : kind->most;
    for (; count >= 0 && gap - count * kind->bytes <= kind[1].reach + steps->slack; count--)
        if (can_make(steps, kind + 1, gap - count * kind->bytes))
            return true;
    return false;
}

bool tensors_may_share_bytes(const tn_tensor *a, const tn_tensor *b, int64_t distance) {
    search steps = {.slack = tn_dtype_size(a->dtype) - 1 + tn_dtype_size(b->dtype) - 1};
    wide below_a = add_axes(&steps, a, -1), above_b = add_axes(&steps, b, 1);
    for (int32_t place = steps.count - 1; place >= 0; place--) {
        step_kind *kind = &steps.kinds[place];
        kind->reach = kind[1].reach + kind->bytes * kind->most;
        kind->divisor = common_divisor(kind->bytes, kind[1].divisor);
    }
    return can_make(&steps, steps.kinds, below_a + distance + above_b + tn_dtype_size(b->dtype) - 1);
}
