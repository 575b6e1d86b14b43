/* pad is a series of copies by the engine: the input into the middle, and then, an axis at a time, the
 * borders from what is already written. */
#include "../engine/map.h"

/* The part of the output that is written so far. */
typedef struct region {
    const tn_call *call;
    const tn_tensor *y;
    char *corner;
    int64_t size, lengths[TN_LOOP_AXES];
} region;

static void copy(const region *done, map_plan *plan, char *to, const void *from) {
    if (tn_loop_count(&plan->loop, 0) == 0)
        return;
    plan->size[0] = plan->size[1] = done->size;
    map_finish(plan, 1);
    map_run(done->call->host, plan, copy_row(done->size), NULL, OPERANDS(to, (char *)from));
}

/* Adds `count` layers on one side of an axis. Going outward, each comes from `step` bytes further on from
 * `from`. A constant has no other strides. */
static void extend(region *done, int32_t axis, int side, int64_t count, const char *from, int64_t step,
                   bool is_constant) {
    map_plan plan = {0};
    int64_t outward = side * done->y->strides[axis] * done->size;
    for (int32_t other = done->y->rank - 1; other >= 0; other--) {
        int64_t stride = done->y->strides[other] * done->size;
        if (other != axis)
            tn_loop_add(&plan.loop, done->lengths[other], stride, is_constant ? 0 : stride, 0, 0);
    }
    /* Written in rising order, which is the order that vectors want. */
    char *first = side > 0 ? done->corner + done->lengths[axis] * outward : done->corner + count * outward;
    tn_loop_add(&plan.loop, count, side * outward, side * step, 0, 0);
    copy(done, &plan, first, side > 0 ? from : from + (count - 1) * step);
    done->corner = side > 0 ? done->corner : first;
    done->lengths[axis] += count;
}

/* A border longer than the data takes whole periods of all that is there, so it doubles at each step. */
static void pad_side(region *done, int32_t axis, int side, int64_t wanted, int64_t kept,
                     const void *constant) {
    int64_t mode = done->call->params[TN_PAD_MODE].i, outward = side * done->y->strides[axis] * done->size;
    for (int64_t count; wanted > 0; wanted -= count) {
        int64_t have = done->lengths[axis];
        const char *edge = side > 0 && have > 0 ? done->corner + (have - 1) * outward : done->corner;
        if (mode == TN_PAD_CONSTANT || mode == TN_PAD_EDGE || kept <= 1) {
            count = wanted;
            extend(done, axis, side, count, mode == TN_PAD_CONSTANT ? constant : edge, 0,
                   mode == TN_PAD_CONSTANT);
        } else if (mode == TN_PAD_WRAP) {
            count = lesser(wanted, have / kept * kept);
            extend(done, axis, side, count, edge - (have / kept * kept - 1) * outward, outward, false);
        } else {
            count = lesser(wanted, (have - 1) / (kept - 1) * (kept - 1));
            extend(done, axis, side, count, edge - outward, -outward, false);
        }
    }
}

static tn_status run(const tn_call *call) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    const int64_t *before = call->params[TN_PAD_PADS].list, *after = before + y->rank;
    const uint64_t attribute[2] = {call->params[TN_PAD_VALUE].u, 0};
    region done = {.call = call, .y = y, .corner = y->data, .size = tn_dtype_size(y->dtype)};
    map_plan middle = {0};
    int64_t skipped = 0;
    for (int32_t axis = y->rank - 1; axis >= 0; axis--) {
        done.lengths[axis] = x->shape[axis] + lesser(before[axis], 0) + lesser(after[axis], 0);
        done.corner += greater(before[axis], 0) * y->strides[axis] * done.size;
        skipped -= lesser(before[axis], 0) * x->strides[axis] * done.size;
        tn_loop_add(&middle.loop, done.lengths[axis], y->strides[axis] * done.size,
                    x->strides[axis] * done.size, 0, 0);
    }
    copy(&done, &middle, done.corner, x->data ? (const char *)x->data + skipped : NULL);
    for (int32_t axis = y->rank - 1; axis >= 0; axis--) {
        int64_t kept = done.lengths[axis];
        for (int side = -1; side <= 1; side += 2)
            pad_side(&done, axis, side, (side < 0 ? before : after)[axis], kept,
                     call->inputs[2] ? call->inputs[2]->data : attribute);
    }
    return TN_OK;
}

static tn_status prepare(const tn_call *call, UNUSED tn_prepared *prepared) {
    return call->outputs[0]->rank <= TN_LOOP_AXES
               ? TN_OK
               : tn_fail(call->host, TN_UNSUPPORTED, "the rank is above %d", TN_LOOP_AXES);
}

SIMD_KERNEL(pad, prepare, run, TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
