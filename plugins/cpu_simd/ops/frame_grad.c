/* frame_grad, which is overlap-add. Write a sample's index as q hop + r. Then
 *
 *     dx[q hop + r] = sum over j of dy[frame q - j, entry r + j hop]
 *
 * and j falls, so that the frames are added in rising order. For each j, the terms are a shifted rectangle of
 * dy. So a tile of (q, r) is summed a line at a time, along whichever of q and r is contiguous in dy, and is
 * then copied or transposed into dx. Where r is contiguous and the hop is short, the whole tile is one line.
 */
#include <tenon/kernel/frame.h>

#include "../engine/convert.h"
#include "../engine/tile.h"
#include "../engine/vec_convert.h"

enum {
    TILE_LINE_BYTES = 4096,
    MAX_LINES = 256,
    TILE_BYTES = 512 << 10,
    TASK_BYTES = 256 << 10,
    LINE_COUNT_MULTIPLE = 16, /* A tile's sides suit the vector transposes. */
    LINE_LENGTH_MULTIPLE = 64,
    SHORT_LINE = 8,
    SHORT_HOP = 32,
};

/* Returns `terms`, after a prefetch. The kernels' argument is `distance`: the bytes to the next line's
 * terms. */
ALWAYS_INLINE const char *prefetched(const char *terms, int64_t distance) {
    prefetch_to_l2(terms, distance);
    return terms;
}

#define WIDENING ((row_sizes){.out = 4, .a = 4, .b = 2})
ROW_WITH(add_f16, int64_t, WIDENING, (vf32)load(a) + widen_f16(prefetched(b, *arguments)))
ROW_WITH(add_bf16, int64_t, WIDENING, (vf32)load(a) + widen_bf16(prefetched(b, *arguments)))
ROW_WITH(add_f32, int64_t, BINARY(4), (vf32)load(a) + (vf32)load(prefetched(b, *arguments)))
ROW_WITH(add_f64, int64_t, BINARY(8), (vf64)load(a) + (vf64)load(prefetched(b, *arguments)))

typedef enum line_direction { ALONG_R, ALONG_Q, ALONG_BOTH } line_direction;

typedef struct frame_grad_plan {
    tn_framing axes;
    row_fn add, narrow;     /* Both work on real numbers. `narrow` is only for f16 and bf16. */
    int64_t size, acc_size; /* Bytes of an element, and of its accumulator. */
    int64_t parts;          /* 2 for a complex dtype. */
    line_direction direction;
    int64_t q_count, tile_q, tile_r, q_tiles, r_tiles, tiles, tiles_per_task;
    int64_t pitch, tile_bytes; /* Of a worker's tile in the workspace. */
} frame_grad_plan;

typedef struct span {
    int64_t first, end;
} span;

/* Where channels are interleaved in both tensors, each channel's value counts as a sample, which lengthens
 * the lines. */
static void coalesce_channels(tn_framing *axes) {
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

static line_direction choose_direction(const frame_grad_plan *plan) {
    const tn_framing *axes = &plan->axes;
    if (plan->q_count < SHORT_LINE)
        return ALONG_R;
    if (tn_magnitude(axes->frame_stride) < tn_magnitude(axes->entry_stride))
        return ALONG_Q;
    return axes->hop <= SHORT_HOP ? ALONG_BOTH : ALONG_R;
}

static void choose_tiles(frame_grad_plan *plan) {
    const tn_framing *axes = &plan->axes;
    plan->q_count = divide_up(axes->samples, axes->hop);
    plan->direction = choose_direction(plan);
    const bool along_q = plan->direction == ALONG_Q;
    int64_t line_length = along_q ? plan->q_count : axes->hop;
    int64_t line_count = along_q ? axes->hop : plan->q_count;

    /* A tile has `lines` lines of `line` elements. */
    int64_t lines = even_piece(line_count, MAX_LINES, LINE_COUNT_MULTIPLE);
    int64_t max_line_length =
        min(TILE_LINE_BYTES / plan->acc_size,
            TILE_BYTES / plan->size / lines / LINE_LENGTH_MULTIPLE * LINE_LENGTH_MULTIPLE);
    int64_t line = even_piece(line_length, max_line_length, LINE_LENGTH_MULTIPLE);
    plan->tile_q = along_q ? line : lines;
    plan->tile_r = along_q ? lines : line;
    if (plan->direction == ALONG_BOTH) {
        plan->tile_q = min(TILE_LINE_BYTES / plan->acc_size / axes->hop, plan->q_count);
        plan->tile_r = axes->hop;
        line = plan->tile_q * plan->tile_r;
        lines = 1;
    }

    plan->q_tiles = divide_up(plan->q_count, plan->tile_q);
    plan->r_tiles = divide_up(axes->hop, plan->tile_r);
    plan->tiles = plan->q_tiles * plan->r_tiles * tn_loop_count(&axes->rest, 0);
    plan->tiles_per_task = divide_up(TASK_BYTES, line * lines * plan->size);

    /* The pitch is an odd number of cache lines, so that a column spreads over the cache's sets. */
    plan->pitch = (divide_up(line * plan->size, CACHE_LINE) | 1) * CACHE_LINE;
    plan->tile_bytes = plan->pitch * lines;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    static const row_fn adds[SLOT_COUNT] = {
        [F16] = add_f16, [BF16] = add_bf16, [F32] = add_f32, [F64] = add_f64};
    frame_grad_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    tn_framing *axes = &plan->axes;
    tn_framing_of(call->inputs[0], call->outputs[0], call->params, axes);
    tn_loop_sort(&axes->rest, 0);
    tn_loop_merge(&axes->rest);
    coalesce_channels(axes);

    tn_dtype dtype = call->inputs[0]->dtype;
    plan->size = tn_dtype_size(dtype);
    plan->acc_size = max(plan->size, sizeof(float));
    plan->parts = tn_dtype_is_complex(dtype) ? 2 : 1;
    plan->add = adds[slot_of(tn_dtype_real(dtype))];
    plan->narrow = plan->size == 2 ? converting_row(dtype, TN_F32) : NULL;

    choose_tiles(plan);
    prepared->workspace_size = (uint64_t)(plan->tile_bytes * call->host->threads(call->host));
    return TN_OK;
}

/* acc[q][r] += terms[q][r], for `rows` of q and `columns` of r. A row of acc has `width` elements. */
static void add_terms(const frame_grad_plan *plan, char *acc, tile terms, int64_t rows, int64_t columns,
                      int64_t width) {
    _Alignas(CACHE_LINE) char packed[TILE_LINE_BYTES];
    const int64_t count = (rows - 1) * width + columns;
    const bool along_q = plan->direction == ALONG_Q;
    int64_t to_next_line = along_q ? terms.column_stride : terms.row_stride;

    if (plan->direction == ALONG_BOTH || (along_q ? terms.row_stride : terms.column_stride) != plan->size) {
        /* A sum that starts from +0 is never -0, so these zeros change nothing. */
        if (columns < width)
            memset(packed, 0, (size_t)(count * plan->size));
        tile_copy(tile_at(packed, width * plan->size, plan->size), terms, rows, columns, plan->size);
        terms.data = packed;
        to_next_line = 0;
    }

    plan->add(OPERANDS(acc, acc, terms.data), count * plan->parts, &to_next_line, 0);
}

/* Computes a line of a tile. A span that the line does not run along has a single value. */
static void sum_line(const frame_grad_plan *plan, const char *dy, span q, span r, char *line) {
    const tn_framing *axes = &plan->axes;
    _Alignas(CACHE_LINE) char wide[TILE_LINE_BYTES];
    bool narrows = plan->acc_size > plan->size;
    char *acc = narrows ? wide : line;
    const int64_t width = r.end - r.first, count = (q.end - q.first) * width;
    memset(acc, 0, (size_t)(count * plan->acc_size));

    /* The j for which frame q - j and entry r + j hop exist, somewhere on the line. */
    int64_t first_j = max(0, q.first - axes->frames + 1);
    int64_t last_j = -1;
    if (r.first < axes->length)
        last_j = min((axes->length - 1 - r.first) / axes->hop, q.end - 1);

    for (int64_t j = last_j; j >= first_j; j--) {
        int64_t first_q = max(q.first, j);
        int64_t end_q = min(q.end, axes->frames + j);
        int64_t end_r = min(r.end, axes->length - j * axes->hop);
        tile terms = tile_from(tile_at(dy, axes->frame_stride, axes->entry_stride), first_q - j,
                               r.first + j * axes->hop);
        add_terms(plan, acc + (first_q - q.first) * width * plan->acc_size, terms, end_q - first_q,
                  end_r - r.first, width);
    }

    if (narrows)
        plan->narrow(OPERANDS(line, wide), count, NULL, 0);
}

/* Copies a finished tile to dx. The signal may end inside the last q, which is then copied separately. */
static void write_tile(const frame_grad_plan *plan, char *dx, span q, span r, char *lines) {
    const tn_framing *axes = &plan->axes;
    int64_t whole_q = min(q.end, axes->samples / axes->hop) - q.first;
    int64_t tail_r = min(r.end, axes->samples % axes->hop) - r.first;
    if (whole_q == 0 && tail_r <= 0)
        return;

    tile source =
        tile_at(lines, plan->direction == ALONG_BOTH ? axes->hop * plan->size : plan->pitch, plan->size);
    if (plan->direction == ALONG_Q)
        source = transposed(source);
    tile target = {.data = dx + (q.first * axes->hop + r.first) * axes->sample_stride,
                   .row_stride = axes->hop * axes->sample_stride,
                   .column_stride = axes->sample_stride};

    tile_copy(target, source, whole_q, r.end - r.first, plan->size);
    if (q.first + whole_q < q.end && tail_r > 0) {
        target.data += whole_q * target.row_stride;
        source.data += whole_q * source.row_stride;
        tile_copy(target, source, 1, tail_r, plan->size);
    }
}

static void sum_tile(const frame_grad_plan *plan, const char *dy, span q, span r, char *lines) {
    if (plan->direction == ALONG_BOTH) {
        sum_line(plan, dy, q, r, lines);
        return;
    }

    const bool along_q = plan->direction == ALONG_Q;
    const span across = along_q ? r : q;
    for (int64_t position = across.first; position < across.end; position++, lines += plan->pitch) {
        span single = {.first = position, .end = position + 1};
        sum_line(plan, dy, along_q ? q : single, along_q ? single : r, lines);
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
        sum_tile(plan, dy, q, r, lines);
        write_tile(plan, (char *)call->outputs[0]->data + offsets[0], q, r, lines);
    }
}

static tn_status run(const tn_call *call) {
    const frame_grad_plan *plan = call->plan;
    run_tasks(call->host, divide_up(plan->tiles, plan->tiles_per_task), sum_tiles, (void *)call);
    return TN_OK;
}

SIMD_KERNEL(frame_grad, prepare, run, TN_FLOATS, TN_COMPLEXES);
