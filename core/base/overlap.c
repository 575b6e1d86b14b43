/* A bounded subset-sum search. Count up from a's lowest byte, and down from b's highest. The tensors share a
 * byte if and only if
 *
 *     gap = sum over the axes of both of count * |stride in bytes| + slack
 *
 * has a solution, where `gap` is the distance between those two bytes, 0 <= count < the axis's length, and
 * `slack` is made of the offsets within the two elements. */
#include "overlap.h"

enum { MAX_TRIES = 4096 };

/* The sums over two tensors can pass 63 bits. */
typedef __int128 wide;

/* The axes whose strides have one magnitude, taken together. */
typedef struct stride_term {
    int64_t bytes;
    wide max_count;
    wide reach;      /* The largest sum of this term and all later terms. */
    int64_t divisor; /* The greatest common divisor of the `bytes` of this term and all later terms. */
} stride_term;

typedef struct search {
    stride_term terms[2 * TN_MAX_RANK + 1]; /* By falling `bytes`, and then a term that is all zeros. */
    int32_t count;
    int64_t slack; /* The largest slack. */
    int32_t tries;
} search;

static void add_term(search *steps, int64_t bytes, int64_t max_count) {
    int32_t place = 0;
    while (steps->terms[place].bytes > bytes)
        place++;
    if (steps->terms[place].bytes < bytes) {
        for (int32_t later = steps->count++; later > place; later--)
            steps->terms[later] = steps->terms[later - 1];
        steps->terms[place] = (stride_term){.bytes = bytes};
    }
    steps->terms[place].max_count += max_count;
}

/* Adds a tensor's terms. Returns how many bytes the elements reach from the first element: upwards for a
 * `direction` of 1, and downwards for -1. */
static wide add_axes(search *steps, const tn_tensor *tensor, int64_t direction) {
    wide reach = 0;
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        int64_t max_count = tensor->shape[axis] - 1;
        if (max_count == 0 || tensor->strides[axis] == 0)
            continue;
        int64_t bytes = direction * tensor->strides[axis] * tn_dtype_size(tensor->dtype);
        add_term(steps, bytes < 0 ? -bytes : bytes, max_count);
        if (bytes > 0)
            reach += (wide)bytes * max_count;
    }
    return reach;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

/* Whether this term and the later terms, with some slack, can add up to `gap`. */
static bool can_make(search *steps, const stride_term *term, wide gap) {
    if (gap < 0 || gap > term->reach + steps->slack)
        return false;
    if (term->bytes == 0 || ++steps->tries > MAX_TRIES)
        return true;
    if (gap % term->divisor > steps->slack)
        return false;

    /* Largest count first, until the later terms cannot make up the rest. */
    wide count = gap / term->bytes < term->max_count ? gap / term->bytes : term->max_count;
    for (; count >= 0 && gap - count * term->bytes <= term[1].reach + steps->slack; count--)
        if (can_make(steps, term + 1, gap - count * term->bytes))
            return true;
    return false;
}

bool tensors_may_share_bytes(const tn_tensor *a, const tn_tensor *b, int64_t distance) {
    search steps = {.slack = tn_dtype_size(a->dtype) - 1 + tn_dtype_size(b->dtype) - 1};
    wide below_a = add_axes(&steps, a, -1);
    wide above_b = add_axes(&steps, b, 1);

    for (int32_t place = steps.count - 1; place >= 0; place--) {
        stride_term *term = &steps.terms[place];
        term->reach = term[1].reach + term->bytes * term->max_count;
        term->divisor = common_divisor(term->bytes, term[1].divisor);
    }

    return can_make(&steps, steps.terms, below_a + distance + above_b + tn_dtype_size(b->dtype) - 1);
}
