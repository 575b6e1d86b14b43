/* pad is a series of copies by the engine: the input into the middle, and then, an axis at a time, the
 * borders from what is already written. */
#include "../engine/map.h"

/* The two sides of an axis, as the direction in which a border grows. */
enum { BEFORE = -1, AFTER = 1 };

/* The part of the output that is written so far. */
typedef struct region {
    const tn_call *call;
    const tn_tensor *y;
    char *corner;
    int64_t size, lengths[TN_LOOP_AXES];
} region;

static void copy(const region *written, map_plan *plan, char *target, const void *source) {
    if (tn_loop_count(&plan->loop, 0) == 0)
        return;
    plan->size[0] = plan->size[1] = written->size;
    map_finish(plan, 1);
    map_run(written->call->host, plan, copy_row(written->size), NULL, OPERANDS(target, (char *)source));
}

/* Adds `count` layers on one side of an axis. Going outward, each comes from `step` bytes further on from
 * `source`. A constant has no other strides. */
static void extend(region *written, int32_t axis, int side, int64_t count, const char *source, int64_t step,
                   bool is_constant) {
    map_plan plan = {0};
    int64_t outward = side * written->y->strides[axis] * written->size;
    for (int32_t other = written->y->rank - 1; other >= 0; other--) {
        int64_t stride = written->y->strides[other] * written->size;
        if (other != axis)
            tn_loop_add(&plan.loop, written->lengths[other], stride, is_constant ? 0 : stride, 0, 0);
    }
    /* Written in rising order, which is the order that vectors want. */
    tn_loop_add(&plan.loop, count, side * outward, side * step, 0, 0);
    if (side == AFTER) {
        copy(written, &plan, written->corner + written->lengths[axis] * outward, source);
    } else {
        written->corner += count * outward;
        copy(written, &plan, written->corner, source + (count - 1) * step);
    }
    written->lengths[axis] += count;
}

/* Adds up to `wanted` layers with one copy, and returns how many. `kept` layers of the axis came from x. A
 * border longer than those takes whole periods of all that is there, so it doubles at each step. */
static int64_t add_layers(region *written, int32_t axis, int side, int64_t wanted, int64_t kept,
                          const void *constant) {
    int64_t mode = written->call->params[TN_PAD_MODE].i;
    if (mode == TN_PAD_CONSTANT) {
        extend(written, axis, side, wanted, constant, 0, true);
        return wanted;
    }
    int64_t outward = side * written->y->strides[axis] * written->size;
    int64_t length = written->lengths[axis];
    const char *edge = written->corner;
    if (side == AFTER && length > 0)
        edge += (length - 1) * outward;
    if (mode == TN_PAD_EDGE || kept <= 1) {
        extend(written, axis, side, wanted, edge, 0, false);
        return wanted;
    }
    if (mode == TN_PAD_WRAP) {
        int64_t periodic_length = length / kept * kept;
        int64_t count = lesser(wanted, periodic_length);
        extend(written, axis, side, count, edge - (periodic_length - 1) * outward, outward, false);
        return count;
    }
    /* A reflection does not repeat the edge. */
    int64_t count = lesser(wanted, (length - 1) / (kept - 1) * (kept - 1));
    extend(written, axis, side, count, edge - outward, -outward, false);
    return count;
}

static void pad_side(region *written, int32_t axis, int side, int64_t wanted, int64_t kept,
                     const void *constant) {
    while (wanted > 0)
        wanted -= add_layers(written, axis, side, wanted, kept, constant);
}

static tn_status run(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    const int64_t *before = call->params[TN_PAD_PADS].list;
    const int64_t *after = before + y->rank;
    const uint64_t attribute[2] = {call->params[TN_PAD_VALUE].u, 0};
    region written = {.call = call, .y = y, .corner = y->data, .size = tn_dtype_size(y->dtype)};
    map_plan middle = {0};
    int64_t skipped = 0;
    for (int32_t axis = y->rank - 1; axis >= 0; axis--) {
        written.lengths[axis] = x->shape[axis] + lesser(before[axis], 0) + lesser(after[axis], 0);
        written.corner += greater(before[axis], 0) * y->strides[axis] * written.size;
        skipped -= lesser(before[axis], 0) * x->strides[axis] * written.size;
        tn_loop_add(&middle.loop, written.lengths[axis], y->strides[axis] * written.size,
                    x->strides[axis] * written.size, 0, 0);
    }
    copy(&written, &middle, written.corner, x->data ? (const char *)x->data + skipped : NULL);
    const void *constant = call->inputs[2] ? call->inputs[2]->data : attribute;
    for (int32_t axis = y->rank - 1; axis >= 0; axis--) {
        int64_t kept = written.lengths[axis];
        pad_side(&written, axis, BEFORE, before[axis], kept, constant);
        pad_side(&written, axis, AFTER, after[axis], kept, constant);
    }
    return TN_OK;
}

static tn_status prepare(const tn_call *call, UNUSED tn_prepared *prepared) {
    if (call->outputs[0]->rank > TN_LOOP_AXES)
        return tn_fail(call->host, TN_UNSUPPORTED, "the rank is above %d", TN_LOOP_AXES);
    return TN_OK;
}

SIMD_KERNEL(pad, prepare, run, TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
