#include "assorted.h"

typedef enum regime {
    ORDINARY,
    ALL_NAN,
    ONE_NAN,
    NEGATIVE,
    ZERO,
    LARGE,
    TINY,
    FAR_FROM_ZERO,
    ONE_PEAK,
    MASKED_START,
    WHOLLY_MASKED,
    CONSTANT
} regime;

/* The length is a prime, so that each regime meets every place in a tile. Each NaN has ordinary neighbours.
 */
static const regime regimes[] = {ORDINARY, ALL_NAN,  ORDINARY,      NEGATIVE, MASKED_START, ORDINARY,
                                 ONE_NAN,  ORDINARY, ZERO,          LARGE,    TINY,         FAR_FROM_ZERO,
                                 ONE_PEAK, ORDINARY, WHOLLY_MASKED, ORDINARY, CONSTANT};

/* An element's group, and its position in the group. */
typedef struct member {
    int64_t group, position;
} member;

typedef struct grouping {
    const tn_tensor *tensor;
    const input_spec *spec;
    int64_t size;   /* Of each group. */
    int64_t chosen; /* A group. It is the poisoned one, or else it shifts the regimes. */
    int64_t mark;   /* The position of the first group's odd element. */
} grouping;

static regime regime_of(const grouping *groups, int64_t group) {
    if (groups->spec->filling == POISONED)
        return group == groups->chosen ? ALL_NAN : ORDINARY;
    return regimes[(size_t)(group + groups->chosen) % COUNT_OF(regimes)];
}

static double changed(const grouping *groups, member at, double value) {
    enum { MARK_STEP = 37 };
    bool is_marked = at.position == (groups->mark + at.group * MARK_STEP) % groups->size;
    switch (regime_of(groups, at.group)) {
    case ALL_NAN:
        return NAN;
    case ONE_NAN:
        return is_marked ? NAN : value;
    case NEGATIVE:
        return value - groups->spec->high - 1;
    case ZERO:
        return 0;
    case LARGE:
        return 200 * value;
    case TINY:
        return value / 1000;
    case FAR_FROM_ZERO:
        return value + (tn_dtype_size(groups->tensor->dtype) == 2 ? 30 : 1000);
    case ONE_PEAK:
        return is_marked ? OVERFLOWS_EXP : value;
    case MASKED_START:
        return at.position < groups->size * 3 / 5 ? -INFINITY : value;
    case WHOLLY_MASKED:
        return value - 1e4;
    case CONSTANT:
        return groups->spec->high;
    default:
        return value;
    }
}

/* Changes the elements of the axes from `axis` on, starting at `*part`. */
static void change_axes(const grouping *groups, int32_t axis, member outer, int64_t *part) {
    const tn_tensor *tensor = groups->tensor;
    if (axis == tensor->rank) {
        for (int i = 0; i <= tn_dtype_is_complex(tensor->dtype); i++, ++*part)
            if (regime_of(groups, outer.group) != ORDINARY)
                set_part(tensor, *part, changed(groups, outer, get_part(tensor, *part)));
        return;
    }

    for (int64_t i = 0; i < tensor->shape[axis]; i++) {
        member inner = outer;
        int64_t *index = groups->spec->spanned_axes >> axis & 1 ? &inner.position : &inner.group;
        *index = *index * tensor->shape[axis] + i;
        change_axes(groups, axis + 1, inner, part);
    }
}

void fill_assorted(const tn_tensor *tensor, const input_spec *spec, random_source *random) {
    fill_input(tensor, &(input_spec){.filling = UNIFORM, .low = spec->low, .high = spec->high}, random);
    if (tn_tensor_count(tensor) == 0)
        return;

    grouping groups = {.tensor = tensor, .spec = spec, .size = 1};
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        if (spec->spanned_axes >> axis & 1)
            groups.size *= tensor->shape[axis];

    /* A sole group that is NaN would leave nothing to check. */
    int64_t count = tn_tensor_count(tensor) / groups.size;
    if (spec->filling == POISONED && count == 1)
        return;
    groups.chosen =
        random_integer(random, 0, spec->filling == POISONED ? count - 1 : (int64_t)COUNT_OF(regimes) - 1);
    groups.mark = random_integer(random, 0, groups.size - 1);
    change_axes(&groups, 0, (member){0}, &(int64_t){0});
}
