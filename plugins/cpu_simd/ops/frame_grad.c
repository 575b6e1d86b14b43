/* Write a sample's index as q * hop + r. Then dx[q, r] is the sum over j of dy[frame q - j, entry r + j *
 * hop], and falling j is rising f. Each term is a shifted copy of a rectangle of dy, so a tile of (q, r) is
 * summed a line at a time, along whichever of the two is contiguous in dy, and then copied or transposed into
 * dx. */
#include <tenon/kernel/frame.h>

#include "../engine/convert.h"
#include "../engine/tile.h"
#include "../engine/vec_convert.h"

enum { TILE_LINE_BYTES = 4096, MAX_LINES = 256, TILE_BYTES = 512 << 10, TASK_BYTES = 256 << 10 };

/* The terms come from memory. A row's argument is the distance in bytes to those of a later one. */
ALWAYS_INLINE const char *prefetched(const char *terms, int64_t distance) {
    __builtin_prefetch((const void *)((uintptr_t)terms + (uintptr_t)distance), 0, 2);
    return terms;
}

#define WIDENING ((row_sizes){.out = 4, .a = 4, .b = 2})
ROW_WITH(add_f16, int64_t, WIDENING, (vf32)load(a) + widen_f16(prefetched(b, *arguments)))
ROW_WITH(add_bf16, int64_t, WIDENING, (vf32)load(a) + widen_bf16(prefetched(b, *arguments)))
ROW_WITH(add_f32, int64_t, BINARY(4), (vf32)load(a) + (vf32)load(prefetched(b, *arguments)))
ROW_WITH(add_f64, int64_t, BINARY(8), (vf64)load(a) + (vf64)load(prefetched(b, *arguments)))

typedef struct frame_grad_plan {
    tn_framing axes;
    row_fn add, narrow; /* Of real parts. Only f16 and bf16 are narrowed. */
    int64_t size, sum_size, parts;
    bool along_q;
    int64_t q_count, tile_q, tile_r, q_tiles, r_tiles, tiles, tiles_per_task;
    int64_t pitch, tile_bytes; /* Of a worker's tile in the workspace. */
} frame_grad_plan;

typedef struct span {
    int64_t first, end;
} span;

/* Channels that follow each sample in both tensors act as samples of their own, which lengthens the lines. */
static void absorb_channels(tn_framing *axes) {
    tn_loop_axis *inner = &axes->rest.axes[0];
    if (inner->length * inner->stride[0] != axes->sample_stride ||
        inner->length * inner->stride[1] != axes->entry_stride || inner->length == 1)
        return;
    axes->samples *= inner->length;
    axes->length *= inner->length;
    axes->hop *= inner->length;
    axes->sample_stride = inner->stride[0];
    axes->entry_stride = inner->stride[1];
    inner->length = 1;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    tn_dtype dtype = call->inputs[0]->dtype;
    tn_dtype real = tn_dtype_real(dtype);
    frame_grad_plan *NEW_PLAN(plan, call, prepared);
    tn_framing *axes = &plan->axes;
    tn_framing_of(call->inputs[0], call->outputs[0], call->params, axes);
    tn_loop_sort(&axes->rest, 0);
    tn_loop_merge(&axes->rest);
    absorb_channels(axes);
    plan->size = tn_dtype_size(dtype);
    plan->sum_size = max(plan->size, 4);
    plan->parts = tn_dtype_is_complex(dtype) ? 2 : 1;
    static const row_fn adds[SLOT_COUNT] = {
        [F16] = add_f16, [BF16] = add_bf16, [F32] = add_f32, [F64] = add_f64};
    plan->add = adds[slot_of(real)];
    plan->narrow = plan->size == 2 ? converting_row(dtype, TN_F32) : NULL;

    plan->q_count = divide_up(axes->samples, axes->hop);
    plan->along_q = plan->q_count >= 8 &&
                    (tn_magnitude(axes->frame_stride) < tn_magnitude(axes->entry_stride) || axes->hop <= 8);
    int64_t line_length, line_count;
    if (plan->along_q) {
        line_length = plan->q_count;
        line_count = axes->hop;
    } else {
        line_length = axes->hop;
        line_count = plan->q_count;
    }
    int64_t lines = even_piece(line_count, MAX_LINES, 16);
    int64_t longest = min(TILE_LINE_BYTES / plan->sum_size, TILE_BYTES / plan->size / lines / 64 * 64);
    int64_t line = even_piece(line_length, longest, 64);
    plan->tile_q = plan->along_q ? line : lines;
    plan->tile_r = plan->along_q ? lines : line;
    plan->q_tiles = divide_up(plan->q_count, plan->tile_q);
    plan->r_tiles = divide_up(axes->hop, plan->tile_r);
    plan->tiles = plan->q_tiles * plan->r_tiles * tn_loop_count(&axes->rest, 0);
    plan->tiles_per_task = divide_up(TASK_BYTES, line * lines * plan->size);
    /* An odd number of cache lines, so that a column spreads over the cache's sets. */
    plan->pitch = (divide_up(line * plan->size, 64) | 1) * 64;
    plan->tile_bytes = plan->pitch * lines;
    prepared->workspace_size = (uint64_t)(plan->tile_bytes * call->host->threads(call->host));
    return TN_OK;
}

static void add_terms(const frame_grad_plan *plan, char *sums, const char *terms, int64_t stride,
                      int64_t count) {
    _Alignas(64) char gathered[TILE_LINE_BYTES];
    int64_t to_next_line = plan->along_q ? plan->axes.entry_stride : plan->axes.frame_stride;
    if (stride != plan->size) {
        to_next_line = 0;
        strided_copy(gathered, plan->size, terms, stride, count, plan->size);
        terms = gathered;
    }
    plan->add(OPERANDS(sums, sums, (char *)terms), count * plan->parts, &to_next_line, false);
}

/* One of `q` and `r` has a single value, and the other is the line. */
static void sum_line(const frame_grad_plan *plan, const char *dy, span q, span r, char *line) {
    const tn_framing *axes = &plan->axes;
    _Alignas(64) char wide[TILE_LINE_BYTES];
    bool narrows = plan->sum_size > plan->size;
    char *sums = narrows ? wide : line;
    int64_t count = (q.end - q.first) * (r.end - r.first);
    memset(sums, 0, (size_t)(count * plan->sum_size));
    int64_t first_j = max(0, q.first - axes->frames + 1);
    int64_t last_j = -1;
    if (r.first < axes->length)
        last_j = min((axes->length - 1 - r.first) / axes->hop, q.end - 1);
    int64_t stride = plan->along_q ? axes->frame_stride : axes->entry_stride;
    for (int64_t j = last_j; j >= first_j; j--) {
        int64_t first_q = max(q.first, j);
        int64_t end_q = min(q.end, axes->frames + j);
        int64_t end_r = min(r.end, axes->length - j * axes->hop);
        const char *terms =
            dy + (first_q - j) * axes->frame_stride + (r.first + j * axes->hop) * axes->entry_stride;
        add_terms(plan, sums + (first_q - q.first) * plan->sum_size, terms, stride,
                  (end_q - first_q) * (end_r - r.first));
    }
    if (narrows)
        plan->narrow(OPERANDS(line, wide), count, NULL, false);
}

/* The signal may end inside the last q. */
static void write_tile(const frame_grad_plan *plan, char *dx, span q, span r, char *lines) {
    const tn_framing *axes = &plan->axes;
    int64_t whole = min(q.end, axes->samples / axes->hop) - q.first;
    int64_t rest = min(r.end, axes->samples % axes->hop) - r.first;
    if (whole == 0 && rest <= 0)
        return;
    tile source = tile_at(lines, plan->pitch, plan->size);
    if (plan->along_q)
        source = tile_at(lines, plan->size, plan->pitch);
    tile target = {.data = dx + (q.first * axes->hop + r.first) * axes->sample_stride,
                   .row_stride = axes->hop * axes->sample_stride,
                   .column_stride = axes->sample_stride};
    tile_copy(target, source, whole, r.end - r.first, plan->size);
    if (q.first + whole < q.end && rest > 0) {
        target.data += whole * target.row_stride;
        source.data += whole * source.row_stride;
        tile_copy(target, source, 1, rest, plan->size);
    }
}

static void sum_tiles(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const frame_grad_plan *plan = call->plan;
    char *lines = (char *)call->workspace + worker * plan->tile_bytes;
    int64_t first = task * plan->tiles_per_task;
    int64_t end = min(first + plan->tiles_per_task, plan->tiles);
    for (int64_t index = first; index < end; index++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&plan->axes.rest, 0, index / plan->r_tiles / plan->q_tiles, offsets);
        span q = {.first = index / plan->r_tiles % plan->q_tiles * plan->tile_q};
        span r = {.first = index % plan->r_tiles * plan->tile_r};
        q.end = min(q.first + plan->tile_q, plan->q_count);
        r.end = min(r.first + plan->tile_r, plan->axes.hop);
        const char *dy = (const char *)call->inputs[0]->data + offsets[1];
        span across = plan->along_q ? r : q;
        for (int64_t position = across.first; position < across.end; position++) {
            span single = {.first = position, .end = position + 1};
            span line_q = plan->along_q ? q : single;
            span line_r = plan->along_q ? single : r;
            sum_line(plan, dy, line_q, line_r, lines + (position - across.first) * plan->pitch);
        }
        write_tile(plan, (char *)call->outputs[0]->data + offsets[0], q, r, lines);
    }
}

static tn_status run(const tn_call *call) {
    const frame_grad_plan *plan = call->plan;
    run_tasks(call->host, divide_up(plan->tiles, plan->tiles_per_task), sum_tiles, (void *)call);
    return TN_OK;
}

SIMD_KERNEL(frame_grad, prepare, run, TN_FLOATS, TN_COMPLEXES);
