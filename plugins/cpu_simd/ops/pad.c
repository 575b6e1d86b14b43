/* pad, as a series of strided copies:
 *
 *     copy x into the middle of y
 *     for each axis, from the last to the first:
 *         fill the borders before and after, from the part of y that is already written
 *
 * A layer is the written region's cross-section at one index of an axis. The inner axes are padded slab by
 * slab, while each slab is in the cache. */
#include "../engine/map.h"

enum { SLAB_BYTES = 96 << 10, MIN_TASK_BYTES = 32 << 10 };

/* The two sides of an axis, as the direction in which a border grows. */
enum { BEFORE = -1, AFTER = 1 };

/* The box of the output that is written so far. */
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

/* Writes `count` layers on a side of an axis, and grows the region. The innermost new layer is read from
 * `source`, and each further layer from `step` bytes on. A constant source has no other strides. */
static void extend(region *written, int32_t axis, int side, int64_t count, const char *source, int64_t step,
                   bool is_constant) {
    map_plan plan = {0};
    int64_t outward = side * written->y->strides[axis] * written->size;
    for (int32_t other = written->y->rank - 1; other >= 0; other--) {
        int64_t stride = written->y->strides[other] * written->size;
        if (other != axis)
            tn_loop_add(&plan.loop, written->lengths[other], stride, is_constant ? 0 : stride, 0, 0);
    }

    /* On either side, the layers are written in rising order of index, which suits the vector kernels. */
    tn_loop_add(&plan.loop, count, side * outward, side * step, 0, 0);
    if (side == AFTER) {
        copy(written, &plan, written->corner + written->lengths[axis] * outward, source);
    } else {
        written->corner += count * outward;
        copy(written, &plan, written->corner, source + (count - 1) * step);
    }
    written->lengths[axis] += count;
}

/* Adds up to `wanted` layers with a single copy, and returns how many. `kept` layers of the axis came from x.
 * A wrapped or reflected border that is longer than those copies whole periods of the written region, so the
 * region about doubles with each call. */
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
        int64_t count = min(wanted, periodic_length);
        extend(written, axis, side, count, edge - (periodic_length - 1) * outward, outward, false);
        return count;
    }

    /* A reflection does not repeat the edge. */
    int64_t count = min(wanted, (length - 1) / (kept - 1) * (kept - 1));
    extend(written, axis, side, count, edge - outward, -outward, false);
    return count;
}

static void pad_side(region *written, int32_t axis, int side, int64_t wanted, int64_t kept,
                     const void *constant) {
    while (wanted > 0)
        wanted -= add_layers(written, axis, side, wanted, kept, constant);
}

typedef struct pad_job {
    region middle; /* The part of y that comes from x. */
    const char *x; /* The element for the middle's corner, or NULL if the middle is empty or written. */
    const void *constant;

    /* A slab is `slab_layers` layers of `slab_axis`, with all the later axes. */
    int32_t slab_axis;
    int64_t slab_layers, slabs_per_axis;
    task_split tasks;
} pad_job;

static void copy_middle(const region *written, const char *x) {
    const int64_t *x_strides = written->call->inputs[0]->strides;
    map_plan plan = {0};
    for (int32_t axis = written->y->rank - 1; axis >= 0; axis--)
        tn_loop_add(&plan.loop, written->lengths[axis], written->y->strides[axis] * written->size,
                    x_strides[axis] * written->size, 0, 0);
    copy(written, &plan, written->corner, x);
}

/* Pads both sides of each axis, from `last` back to `first`. */
static void pad_axes(region *written, int32_t first, int32_t last, const void *constant) {
    const int64_t *before = written->call->params[TN_PAD_PADS].list;
    const int64_t *after = before + written->y->rank;
    for (int32_t axis = last; axis >= first; axis--) {
        int64_t kept = written->lengths[axis];
        pad_side(written, axis, BEFORE, before[axis], kept, constant);
        pad_side(written, axis, AFTER, after[axis], kept, constant);
    }
}

static void pad_slabs(void *argument, int64_t task, UNUSED int32_t worker) {
    const pad_job *job = argument;
    const int64_t *x_strides = job->middle.call->inputs[0]->strides;
    for (piece_range slabs = pieces_of_task(job->tasks, task); slabs.first < slabs.end; slabs.first++) {
        /* Narrow the middle down to this slab. */
        region slab = job->middle;
        int64_t rest = slabs.first / job->slabs_per_axis;
        int64_t x_offset = 0;
        for (int32_t axis = job->slab_axis; axis >= 0; axis--) {
            int64_t length = slab.lengths[axis];
            int64_t index = slabs.first % job->slabs_per_axis * job->slab_layers;
            if (axis == job->slab_axis) {
                slab.lengths[axis] = min(length - index, job->slab_layers);
            } else {
                index = rest % length;
                rest /= length;
                slab.lengths[axis] = 1;
            }
            slab.corner += index * slab.y->strides[axis] * slab.size;
            x_offset += index * x_strides[axis] * slab.size;
        }

        if (job->x)
            copy_middle(&slab, job->x + x_offset);
        pad_axes(&slab, job->slab_axis + 1, slab.y->rank - 1, job->constant);
    }
}

/* Returns false where slabs would gain nothing: if there is a single axis, if the last axis alone is too
 * large, if the middle is empty, or if the output is so large that its long rows are better streamed. */
static bool choose_slabs(pad_job *job) {
    enum { MIN_SLABS = 4, LONG_ROW_BYTES = 4096 };
    const tn_tensor *y = job->middle.y;
    int64_t layer_bytes = job->middle.size;
    int32_t axis = y->rank - 1;
    for (; axis > 0 && layer_bytes * y->shape[axis] <= SLAB_BYTES; axis--)
        layer_bytes *= y->shape[axis];
    if (axis >= y->rank - 1 || !job->x)
        return false;

    job->slab_axis = axis;
    job->slab_layers =
        divide_up(min(SLAB_BYTES, tn_tensor_count(y) * job->middle.size / MIN_SLABS + 1), layer_bytes);
    job->slabs_per_axis = divide_up(job->middle.lengths[axis], job->slab_layers);
    int64_t slabs = job->slabs_per_axis;
    while (--axis >= 0)
        slabs *= job->middle.lengths[axis];

    double bytes = (double)(tn_tensor_count(y) * job->middle.size);
    job->tasks = split_tasks(job->middle.call->host, slabs, bytes / MIN_TASK_BYTES);
    return bytes < STREAMING_BYTES / 2.0 || y->shape[y->rank - 1] * job->middle.size < LONG_ROW_BYTES;
}

/* A negative pad crops x. */
static void find_middle(const tn_call *call, pad_job *job) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    const int64_t *before = call->params[TN_PAD_PADS].list;
    const int64_t *after = before + y->rank;
    region *middle = &job->middle;
    *middle = (region){.call = call, .y = y, .corner = y->data, .size = tn_dtype_size(y->dtype)};

    int64_t skipped = 0;
    bool is_empty = false;
    for (int32_t axis = 0; axis < y->rank; axis++) {
        middle->lengths[axis] = x->shape[axis] + min(before[axis], 0) + min(after[axis], 0);
        middle->corner += max(before[axis], 0) * y->strides[axis] * middle->size;
        skipped -= min(before[axis], 0) * x->strides[axis] * middle->size;
        is_empty |= middle->lengths[axis] == 0;
    }
    job->x = is_empty ? NULL : (const char *)x->data + skipped;
}

/* Whether any axis up to `last` has a smaller stride in x than the last axis has. */
static bool is_transposed_across(const tn_tensor *x, int32_t last) {
    for (int32_t axis = 0; axis <= last; axis++)
        if (x->shape[axis] > 1 && tn_magnitude(x->strides[axis]) < tn_magnitude(x->strides[x->rank - 1]))
            return true;
    return false;
}

static tn_status run(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    const int64_t *before = call->params[TN_PAD_PADS].list;
    const uint64_t attribute[2] = {call->params[TN_PAD_VALUE].u, 0};
    pad_job job = {.constant = call->inputs[2] ? call->inputs[2]->data : attribute};
    find_middle(call, &job);
    region *written = &job.middle;
    bool has_slabs = choose_slabs(&job);

    /* A transposed x is copied whole, since a slab would be too thin for a vector transpose. */
    if (job.x && (!has_slabs || is_transposed_across(x, job.slab_axis))) {
        copy_middle(written, job.x);
        job.x = NULL;
    }
    if (!has_slabs) {
        pad_axes(written, 0, y->rank - 1, job.constant);
        return TN_OK;
    }

    /* Pad the inner axes by slabs. The region then spans those axes, and the outer axes follow. */
    run_tasks(call->host, job.tasks.count, pad_slabs, &job);
    for (int32_t axis = job.slab_axis + 1; axis < y->rank; axis++) {
        written->corner -= max(before[axis], 0) * y->strides[axis] * written->size;
        written->lengths[axis] = y->shape[axis];
    }
    pad_axes(written, 0, job.slab_axis, job.constant);
    return TN_OK;
}

static tn_status prepare(const tn_call *call, UNUSED tn_prepared *prepared) {
    if (call->outputs[0]->rank > TN_LOOP_AXES)
        return tn_fail(call->host, TN_UNSUPPORTED, "the rank is above %d", TN_LOOP_AXES);
    return TN_OK;
}

SIMD_KERNEL(pad, prepare, run, EVERY_DTYPE);
