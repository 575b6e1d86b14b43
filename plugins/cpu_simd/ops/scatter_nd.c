/* scatter_nd. The data is copied, unless it is the output. Then each tuple's slice is an elementwise call of
 * its own: a copy of the update, or the reduction in place. The tuples go in order, since two may be equal.
 * The core has checked them. */
#include "elementwise_rows.h"

enum { DATA, INDICES, UPDATES };

typedef struct scatter_plan {
    map_plan whole, slice;
    tn_loop tuples; /* Over the indices and the updates. */
    row_fn apply;
} scatter_plan;

/* For bool, add is "or" and mul is "and". */
static row_fn reduction_row(int64_t reduction, tn_dtype dtype) {
    static const row_fn *const of_numbers[] = {[TN_SCATTER_ADD] = add_rows,
                                               [TN_SCATTER_MUL] = mul_rows,
                                               [TN_SCATTER_MAX] = max_rows,
                                               [TN_SCATTER_MIN] = min_rows};
    if (reduction == TN_SCATTER_NONE)
        return copy_row(tn_dtype_size(dtype));
    if (dtype != TN_BOOL)
        return of_numbers[reduction][slot_of(dtype)];
    return reduction == TN_SCATTER_ADD || reduction == TN_SCATTER_MAX ? max_rows[U8] : min_rows[U8];
}

static tn_tensor last_axes(const tn_tensor *tensor, int32_t count) {
    tn_tensor slice = *tensor;
    slice.rank = count;
    if (count > 0) {
        slice.shape += tensor->rank - count;
        slice.strides += tensor->rank - count;
    }
    return slice;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    scatter_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    const tn_tensor *output = call->outputs[0], *indices = call->inputs[INDICES];
    const int64_t reduction = call->params[TN_SCATTER_ND_REDUCTION].i;
    const int32_t slice_rank = output->rank - (int32_t)indices->shape[indices->rank - 1];
    const tn_tensor target = last_axes(output, slice_rank),
                    update = last_axes(call->inputs[UPDATES], slice_rank);
    map_prepare(&plan->whole, output, call->inputs[DATA], NULL, NULL, 1);
    map_prepare(&plan->slice, &target, &update, reduction == TN_SCATTER_NONE ? NULL : &target, NULL, 1);
    plan->apply = reduction_row(reduction, output->dtype);

    for (int32_t back = 0; back < indices->rank - 1; back++)
        tn_loop_add(&plan->tuples, indices->shape[indices->rank - 2 - back], 0,
                    tn_broadcast_stride(indices, back + 1),
                    tn_broadcast_stride(call->inputs[UPDATES], back + slice_rank), 0);
    return TN_OK;
}

static char *slice_of_output(const tn_call *call, const char *tuple) {
    const tn_tensor *output = call->outputs[0], *indices = call->inputs[INDICES];
    int64_t offset = 0;
    for (int64_t axis = 0; axis < indices->shape[indices->rank - 1]; axis++) {
        int64_t index = tn_load_integer(tuple + axis * tn_broadcast_stride(indices, 0), indices->dtype);
        offset += (index < 0 ? index + output->shape[axis] : index) * output->strides[axis];
    }
    return (char *)output->data + offset * tn_dtype_size(output->dtype);
}

static tn_status run(const tn_call *call) {
    const scatter_plan *plan = call->plan;
    const tn_tensor *output = call->outputs[0];
    if (output->data != call->inputs[DATA]->data)
        map_run(call->host, &plan->whole, copy_row(tn_dtype_size(output->dtype)), NULL,
                OPERANDS(output->data, call->inputs[DATA]->data));

    const bool reduces = call->params[TN_SCATTER_ND_REDUCTION].i != TN_SCATTER_NONE;
    for (int64_t tuple = 0, count = tn_loop_count(&plan->tuples, 0); tuple < count; tuple++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&plan->tuples, 0, tuple, offsets);
        char *target = slice_of_output(call, (const char *)call->inputs[INDICES]->data + offsets[INDICES]);
        char *update = (char *)call->inputs[UPDATES]->data + offsets[UPDATES];
        map_run(call->host, &plan->slice, plan->apply, NULL,
                OPERANDS(target, update, reduces ? target : NULL));
    }
    return TN_OK;
}

SIMD_KERNEL(scatter_nd, prepare, run, TN_BOOL, TN_INTEGERS, TN_FLOATS);
