#include "axis_list.h"

/* Whether a step along `outer` equals a walk along all of `inner`, for every operand. */
static bool continues(const strided_axis *outer, const strided_axis *inner) {
    for (int operand = 0; operand < MAX_OPERANDS; operand++)
        if ((uint64_t)outer->stride[operand] != (uint64_t)inner->stride[operand] * (uint64_t)inner->length)
            return false;
    return true;
}

bool coalesce_axes(strided_axis *kept, const strided_axis *added) {
    if (kept->length != 1 && !continues(added, kept) && !continues(kept, added))
        return false;

    int64_t length = kept->length * added->length;
    if (kept->length == 1 || !continues(added, kept))
        *kept = *added;
    kept->length = length;
    return true;
}

void add_axis(axis_list *list, strided_axis added) {
    if (list->count == 0) {
        list->axes[list->count++] = added;
        return;
    }

    for (int i = 0; i < list->count && added.length > 1; i++)
        if (coalesce_axes(&list->axes[i], &added))
            return;
    if (added.length > 1)
        list->axes[list->count++] = added;
}
