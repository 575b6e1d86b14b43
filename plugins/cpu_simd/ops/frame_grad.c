/* Write a sample's index as q * hop + r. Then dx[q, r] is the sum over j of dy[frame q - j, entry r + j *
 * hop], and falling j is rising f. Each term is a shifted copy of a rectangle of dy, so a tile of (q, r) is
 * summed a line at a time, along whichever of the two is contiguous in dy, and then copied or transposed into
 * dx. */
#include <tenon/kernel/frame.h>

#include "../engine/accumulate.h"
#include "../engine/tile.h"

enum { TILE_LINE_BYTES = 4096, MOST_LINES = 256, TILE_BYTES = 512 << 10, TASK_BYTES = 256 << 10 };

typedef struct plan {
    tn_framing axes;
    accumulator sums; /* Of real parts. */
    int64_t size, sum_size, parts;
    bool along_q;
    int64_t q_count, tile_q, tile_r, q_tiles, r_tiles, tiles, tiles_per_task;
    int64_t pitch, tile_bytes; /* Of a worker's tile in the workspace. */
} plan;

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
    tn_dtype dtype = call->inputs[0]->dtype, real = tn_dtype_real(dtype);
    plan *NEW_PLAN(made, call, prepared);
    tn_framing *axes = &made->axes;
    tn_framing_of(call->inputs[0], call->outputs[0], call->params, axes);
    tn_loop_sort(&axes->rest, 0);
    tn_loop_merge(&axes->rest);
    absorb_channels(axes);
    made->size = tn_dtype_size(dtype);
    made->sum_size = greater(made->size, 4);
    made->parts = tn_dtype_is_complex(dtype) ? 2 : 1;
    made->sums = summing(real);

    made->q_count = divide_up(axes->samples, axes->hop);
    made->along_q = made->q_count >= 8 &&
                    (tn_magnitude(axes->frame_stride) < tn_magnitude(axes->entry_stride) || axes->hop < 8);
    int64_t line_length = made->along_q ? made->q_count : axes->hop,
            line_count = made->along_q ? axes->hop : made->q_count;
    int64_t lines = even_piece(line_count, MOST_LINES, 16);
    int64_t line = even_piece(
        line_length, lesser(TILE_LINE_BYTES / made->sum_size, TILE_BYTES / made->size / lines / 64 * 64), 64);
    made->tile_q = made->along_q ? line : lines;
    made->tile_r = made->along_q ? lines : line;
    made->q_tiles = divide_up(made->q_count, made->tile_q);
    made->r_tiles = divide_up(axes->hop, made->tile_r);
    made->tiles = made->q_tiles * made->r_tiles * tn_loop_count(&axes->rest, 0);
    made->tiles_per_task = divide_up(TASK_BYTES, line * lines * made->size);
    /* An odd number of cache lines, so that a column spreads over the cache's sets. */
    made->pitch = (divide_up(line * made->size, 64) | 1) * 64;
    made->tile_bytes = made->pitch * lines;
    prepared->workspace_size = (uint64_t)(made->tile_bytes * call->host->threads(call->host));
    return TN_OK;
}

static void add_terms(const plan *made, char *sums, const char *terms, int64_t stride, int64_t count) {
    _Alignas(64) char gathered[TILE_LINE_BYTES];
    if (stride != made->size) {
        tile_copy((tile){gathered, 0, made->size}, (tile){(char *)terms, 0, stride}, 1, count, made->size);
        terms = gathered;
    }
    made->sums.fold(OPERANDS(sums, sums, (char *)terms), count * made->parts, NULL, false);
}

/* One of `q` and `r` has a single value, and the other is the line. */
static void sum_line(const plan *made, const char *dy, span q, span r, char *line) {
    const tn_framing *axes = &made->axes;
    _Alignas(64) char wide[TILE_LINE_BYTES];
    bool narrows = made->sum_size > made->size;
    char *sums = narrows ? wide : line;
    int64_t count = (q.end - q.first) * (r.end - r.first);
    memset(sums, 0, (size_t)(count * made->sum_size));
    int64_t last_j =
        r.first < axes->length ? lesser((axes->length - 1 - r.first) / axes->hop, q.end - 1) : -1;
    for (int64_t j = last_j; j >= greater(0, q.first - axes->frames + 1); j--) {
        int64_t first_q = greater(q.first, j), end_q = lesser(q.end, axes->frames + j);
        int64_t end_r = lesser(r.end, axes->length - j * axes->hop);
        add_terms(made, sums + (first_q - q.first) * made->sum_size,
                  dy + (first_q - j) * axes->frame_stride + (r.first + j * axes->hop) * axes->entry_stride,
                  made->along_q ? axes->frame_stride : axes->entry_stride,
                  (end_q - first_q) * (end_r - r.first));
    }
    if (narrows)
        made->sums.finish(OPERANDS(line, wide), count, NULL, false);
}

/* The signal may end inside the last q. */
static void write_tile(const plan *made, char *dx, span q, span r, char *lines) {
    const tn_framing *axes = &made->axes;
    int64_t whole = lesser(q.end, axes->samples / axes->hop) - q.first;
    int64_t rest = lesser(r.end, axes->samples % axes->hop) - r.first;
    if (whole == 0 && rest <= 0)
        return;
    tile from =
        made->along_q ? (tile){lines, made->size, made->pitch} : (tile){lines, made->pitch, made->size};
    tile to = {dx + (q.first * axes->hop + r.first) * axes->sample_stride, axes->hop * axes->sample_stride,
               axes->sample_stride};
    tile_copy(to, from, whole, r.end - r.first, made->size);
    if (q.first + whole < q.end && rest > 0) {
        to.data += whole * to.row_stride;
        from.data += whole * from.row_stride;
        tile_copy(to, from, 1, rest, made->size);
    }
}

static void sum_tiles(void *argument, int64_t task, int32_t worker) {
    const tn_call *call = argument;
    const plan *made = call->plan;
    char *lines = (char *)call->workspace + worker * made->tile_bytes;
    int64_t first = task * made->tiles_per_task;
    for (int64_t index = first; index < lesser(first + made->tiles_per_task, made->tiles); index++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&made->axes.rest, 0, index / made->r_tiles / made->q_tiles, offsets);
        span q = {.first = index / made->r_tiles % made->q_tiles * made->tile_q},
             r = {.first = index % made->r_tiles * made->tile_r};
        q.end = lesser(q.first + made->tile_q, made->q_count);
        r.end = lesser(r.first + made->tile_r, made->axes.hop);
        const char *dy = (const char *)call->inputs[0]->data + offsets[1];
        span across = made->along_q ? r : q;
        for (int64_t at = across.first; at < across.end; at++) {
            span one = {at, at + 1};
            sum_line(made, dy, made->along_q ? q : one, made->along_q ? one : r,
                     lines + (at - across.first) * made->pitch);
        }
        write_tile(made, (char *)call->outputs[0]->data + offsets[0], q, r, lines);
    }
}

static tn_status run(const tn_call *call) {
    const plan *made = call->plan;
    run_tasks(call->host, divide_up(made->tiles, made->tiles_per_task), sum_tiles, (void *)call);
    return TN_OK;
}

SIMD_KERNEL(frame_grad, prepare, run, TN_FLOATS, TN_COMPLEXES);
