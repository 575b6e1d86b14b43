/* top_k. Each line along the axis passes through a heap of its k best elements so far, whose root is the
 * worst of them. Most elements lose against the root, and cost one comparison. A heapsort then orders the
 * rest. */
#include "../engine/converted.h"

enum { IN_VALUES, IN_INDICES, IN_X }; /* The operands of the loop. */

/* A better element has a larger key, or an equal key and a lower index. */
typedef struct entry {
    int64_t key, index;
} entry;

typedef struct top_k_plan {
    tn_loop lines;
    tn_loop_axis along;
    int64_t k;
    task_split tasks;
    task_memory memory;
} top_k_plan;

static bool is_worse(entry a, entry b) {
    return a.key < b.key || (a.key == b.key && a.index > b.index);
}

/* Puts `moved` at `place`, or further down. */
static void sift_down(entry *heap, int64_t count, int64_t place, entry moved) {
    for (int64_t child = 2 * place + 1; child < count; place = child, child = 2 * place + 1) {
        child += child + 1 < count && is_worse(heap[child + 1], heap[child]);
        if (!is_worse(heap[child], moved))
            break;
        heap[place] = heap[child];
    }
    heap[place] = moved;
}

/* Integers in the order of the elements, with NaN on top and both zeros equal. Inverted, they put the
 * smallest first. */
static void load_keys(const tn_call *call, tile elements, int64_t count, int64_t *keys) {
    const tn_dtype dtype = call->inputs[0]->dtype;
    const bool is_float = tn_dtype_is_float(dtype);
    const int64_t inversion = call->params[TN_TOP_K_LARGEST].i ? 0 : -1;
    tile_convert(typed(tile_at(keys, 0, sizeof *keys), is_float ? TN_F64 : TN_I64), typed(elements, dtype), 1,
                 count);

    const int64_t infinity = (int64_t)tn_f64_bits(INFINITY);
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        int64_t magnitude = keys[i] & INT64_MAX;
        int64_t of_number = keys[i] < 0 ? -magnitude : magnitude;
        int64_t of_float = magnitude > infinity ? INT64_MAX : of_number;
        keys[i] = (is_float ? of_float : keys[i]) ^ inversion;
    }
}

static void select_best(const tn_call *call, const char *line, entry *heap) {
    enum { CHUNK = 512 };
    const top_k_plan *plan = call->plan;
    const int64_t k = plan->k, stride = plan->along.stride[IN_X];

    /* Every element beats these. */
    for (int64_t i = 0; i < k; i++)
        heap[i] = (entry){INT64_MIN, INT64_MAX};

    for (int64_t first = 0; first < plan->along.length; first += CHUNK) {
        int64_t keys[CHUNK];
        const int64_t count = min(CHUNK, plan->along.length - first);
        load_keys(call, tile_at(line + first * stride, 0, stride), count, keys);
        for (int64_t i = 0; i < count; i++)
            if (is_worse(heap[0], (entry){keys[i], first + i}))
                sift_down(heap, k, 0, (entry){keys[i], first + i});
    }
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const top_k_plan *plan = call->plan;
    const int64_t *strides = plan->along.stride;
    const size_t size = (size_t)tn_dtype_size(call->inputs[0]->dtype);
    entry *heap = (entry *)memory_of_task(&plan->memory, call->workspace, task, worker);

    for (piece_range lines = pieces_of_task(plan->tasks, task); lines.first < lines.end; lines.first++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&plan->lines, 0, lines.first, offsets);
        const char *line = (const char *)call->inputs[0]->data + offsets[IN_X];
        char *values = (char *)call->outputs[IN_VALUES]->data + offsets[IN_VALUES];
        char *indices = (char *)call->outputs[IN_INDICES]->data + offsets[IN_INDICES];
        select_best(call, line, heap);

        for (int64_t last = plan->k - 1; last >= 0; last--) {
            memcpy(values + last * strides[IN_VALUES], line + heap[0].index * strides[IN_X], size);
            memcpy(indices + last * strides[IN_INDICES], &heap[0].index, sizeof heap[0].index);
            sift_down(heap, last, 0, heap[last]);
        }
    }
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    enum { ELEMENTS_PER_TASK = 4096 }; /* So many repay waking a thread. */
    top_k_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    const tn_tensor *x = call->inputs[0];
    for (int32_t axis = x->rank - 1, back = 0; axis >= 0; axis--, back++) {
        tn_loop_axis next = {x->shape[axis],
                             {[IN_VALUES] = tn_broadcast_stride(call->outputs[IN_VALUES], back),
                              [IN_INDICES] = tn_broadcast_stride(call->outputs[IN_INDICES], back),
                              [IN_X] = tn_broadcast_stride(x, back)}};
        if (axis == call->params[TN_TOP_K_AXIS].i)
            plan->along = next;
        else
            tn_loop_add(&plan->lines, next.length, next.stride[0], next.stride[1], next.stride[2], 0);
    }
    plan->k = call->outputs[IN_VALUES]->shape[call->params[TN_TOP_K_AXIS].i];

    plan->tasks = split_tasks(call->host, tn_loop_count(&plan->lines, 0),
                              (double)tn_tensor_count(x) / ELEMENTS_PER_TASK);
    reserve(&plan->memory, plan->k * (int64_t)sizeof(entry));
    prepared->workspace_size =
        share_memory(&plan->memory, plan->tasks.count, call->host->threads(call->host));
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    const top_k_plan *plan = call->plan;
    run_tasks(call->host, plan->tasks.count, run_task, (void *)call);
    return TN_OK;
}

SIMD_KERNEL(top_k, prepare, run, TN_INTEGERS, TN_FLOATS);
