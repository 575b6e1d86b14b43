/* Winograd's F(2x2, 3x3) in integers, which is exact. It takes 16 products of i16 where the direct sum takes
 * 36 of bytes, and without VNNI the two kinds cost about the same. Along each axis:
 *
 *   filters:  u = (2 w0, w0 + w1 + w2, w0 - w1 + w2, 2 w2)          |U| <= 9 * 128
 *   input:    v = (x0 - x2, x1 + x2, x2 - x1, x1 - x3)              |V| <= 4 * 255
 *   output:   2 y = (m0 + m1 + m2, m1 - m2 - m3)                    for m = the sum over c of u v
 *
 * The sums wrap at 32 bits, so y is right as long as 4 y fits. The staged x and U order each four channels
 * alike, as the two phases of int8_pmaddwd.c. */
#include "../../../engine/gemm/pack_int8.h"
#include "../../../engine/vec_dot.h"
#include "../conv.h"

enum { SIDE = INTEGER_TILE + TAPS - 1, PHASES = 2 };

bool suits_integer_winograd(const window_shape *shape) {
    enum {
        MAX_CHANNELS = (1 << 29) / (TAPS * TAPS * 255 * 128),
        MIN_LINES = 32, /* With fewer channels or filters, the transforms cost what the products save. */
        MIN_TILES = 30, /* With fewer, reading U costs that. U takes 3.6 times the memory of w. */
    };
    const tn_window *window = &shape->window;
    if (shape->groups != 1 || !suits_winograd(&window->height) || !suits_winograd(&window->width))
        return false;
    if (min(shape->group_channels, shape->group_filters) < MIN_LINES || shape->group_channels > MAX_CHANNELS)
        return false;
    return (window->height.windows / INTEGER_TILE) * (window->width.windows / INTEGER_TILE) >= MIN_TILES;
}

/* ---- From w to U ---- */

typedef struct filters_job {
    const integer_form *form;
    char *memory;
} filters_job;

/* The strides count vectors. */
ALWAYS_INLINE void transform_filter_line(const vi16 *w, int64_t w_stride, vi16 *u, int64_t u_stride) {
    u[0] = 2 * w[0];
    u[u_stride] = w[0] + w[2 * w_stride] + w[w_stride];
    u[2 * u_stride] = w[0] + w[2 * w_stride] - w[w_stride];
    u[3 * u_stride] = 2 * w[2 * w_stride];
}

static void transform_vector_of_filters(void *argument, int64_t vector, UNUSED int32_t worker) {
    const filters_job *job = argument;
    const integer_form *form = job->form;
    const row_view w = vector_of_weights(&form->panels, job->memory, vector);
    const row_view u = vector_of_weights(&form->transformed, job->memory + form->transformed_offset, vector);
    const int64_t tap_k = form->panels.k / TAPS / TAPS, point_k = PHASES * tap_k;

    for (int64_t k = 0; k < point_k; k++) {
        vi16 taps[TAPS * TAPS], rows[TAPS * SIDE], points[INTEGER_POINTS];
        UNROLLED for (int64_t tap = 0; tap < (int64_t)TAPS * TAPS; tap++) {
            taps[tap] = signed_bytes(load(from_row(w, tap * tap_k + k / PHASES).data), k % PHASES);
        }
        UNROLLED for (int64_t i = 0; i < TAPS; i++) {
            transform_filter_line(&taps[i * TAPS], 1, &rows[i * SIDE], 1);
        }
        UNROLLED for (int64_t j = 0; j < SIDE; j++) {
            transform_filter_line(&rows[j], SIDE, &points[j], SIDE);
        }
        UNROLLED for (int64_t point = 0; point < INTEGER_POINTS; point++) {
            store(from_row(u, point * point_k + k).data, (vu8)points[point]);
        }
    }
}

void transform_integer_filters(const tn_host *host, const integer_form *form, char *memory) {
    filters_job job = {.form = form, .memory = memory};
    run_tasks(host, divide_up(form->panels.n, LANES32), transform_vector_of_filters, &job);
}

/* ---- The buffers: V[point][tile][c], and for one panel M[tile][point][f] ---- */

enum { M_TILE_STRIDE = INTEGER_POINTS * NR_BYTES + CACHE_LINE };

static int64_t pixel_bytes(const integer_plan *plan) {
    return plan->pixel_k * INT8_KR * (int64_t)sizeof(int16_t);
}

static int64_t max_tiles(const integer_plan *plan) {
    return plan->down.windows / INTEGER_TILE * (plan->across.windows / INTEGER_TILE);
}

static int64_t v_tile_stride(const integer_plan *plan) {
    return round_up(pixel_bytes(plan), VECTOR_BYTES);
}

/* The padding keeps a tile's points out of each other's cache sets. */
static int64_t v_point_stride(const integer_plan *plan) {
    return whole_cache_lines(max_tiles(plan) * v_tile_stride(plan)) | CACHE_LINE;
}

void reserve_integer_tiles(integer_plan *plan) {
    plan->offsets.v = reserve(&plan->memory, INTEGER_POINTS * v_point_stride(plan));
    plan->offsets.m = reserve(&plan->memory, max_tiles(plan) * M_TILE_STRIDE);
}

/* ---- From x to V ---- */

ALWAYS_INLINE void transform_input_line(const vu16 x[SIDE], vu16 *v, int64_t v_stride) {
    v[0] = x[0] - x[2];
    v[v_stride] = x[1] + x[2];
    v[2 * v_stride] = x[2] - x[1];
    v[3 * v_stride] = x[1] - x[3];
}

/* The last vector may reach past the pixel, into lanes of V that no product reads. Those may hold anything,
 * so the arithmetic is unsigned. */
ALWAYS_INLINE void transform_input(row_view staged, int64_t pixel_stride, row_view points) {
    for (int64_t offset = 0; offset < pixel_stride; offset += VECTOR_BYTES) {
        vu16 rows[SIDE][SIDE];
        UNROLLED for (int64_t j = 0; j < SIDE; j++) {
            vu16 column[SIDE];
            UNROLLED for (int64_t i = 0; i < SIDE; i++) {
                column[i] = (vu16)load(from_row(staged, i).data + j * pixel_stride + offset);
            }
            transform_input_line(column, &rows[0][0] + j, SIDE);
        }

        UNROLLED for (int64_t i = 0; i < SIDE; i++) {
            vu16 v[SIDE];
            transform_input_line(rows[i], v, 1);
            UNROLLED for (int64_t j = 0; j < SIDE; j++) {
                store(from_row(points, i * SIDE + j).data + offset, (vu8)v[j]);
            }
        }
    }
}

void transform_staged(const integer_tiles *tiles, row_view staged) {
    const integer_plan *plan = tiles->plan;
    const int64_t pixel_stride = pixel_bytes(plan), tile_stride = v_tile_stride(plan);
    row_view points = {.data = tiles->memory + plan->offsets.v, .stride = v_point_stride(plan)};

    for (int64_t top = 0; top < tiles->block->rows; top += INTEGER_TILE)
        for (int64_t left = 0; left < tiles->block->columns; left += INTEGER_TILE) {
            row_view corner = from_row(staged, top);
            corner.data += left * pixel_stride;
            transform_input(corner, pixel_stride, points);
            points.data += tile_stride;
        }
}

/* ---- From V to the sums ---- */

/* For one vector of filters. */
ALWAYS_INLINE void transform_output(const char *points, vi32 y[INTEGER_TILE][INTEGER_TILE]) {
    vu32 rows[INTEGER_TILE][SIDE];
    UNROLLED for (int64_t j = 0; j < SIDE; j++) {
        vu32 m[SIDE];
        UNROLLED for (int64_t i = 0; i < SIDE; i++) {
            m[i] = (vu32)load(points + (i * SIDE + j) * NR_BYTES);
        }
        rows[0][j] = m[0] + m[1] + m[2];
        rows[1][j] = m[1] - m[2] - m[3];
    }

    UNROLLED for (int64_t i = 0; i < INTEGER_TILE; i++) {
        y[i][0] = (vi32)(rows[i][0] + rows[i][1] + rows[i][2]) >> 2;
        y[i][1] = (vi32)(rows[i][1] - rows[i][2] - rows[i][3]) >> 2;
    }
}

static void store_tiles(const window_block *block, const char *m, int64_t vectors, row_view c) {
    const int64_t rows = block->rows, columns = block->columns;
    for (int64_t top = 0; top < rows; top += INTEGER_TILE)
        for (int64_t left = 0; left < columns; left += INTEGER_TILE, m += M_TILE_STRIDE)
            for (int64_t offset = 0; offset < vectors * VECTOR_BYTES; offset += VECTOR_BYTES) {
                vi32 y[INTEGER_TILE][INTEGER_TILE];
                transform_output(m + offset, y);
                UNROLLED for (int64_t pixel = 0; pixel < (int64_t)INTEGER_TILE * INTEGER_TILE; pixel++) {
                    const int64_t i = pixel / INTEGER_TILE, j = pixel % INTEGER_TILE;
                    if (top + i < rows && left + j < columns)
                        store(from_row(c, (top + i) * columns + left + j).data + offset, (vu8)y[i][j]);
                }
            }
}

static void multiply_points(const integer_tiles *tiles, const gemm_block *panel) {
    const integer_plan *plan = tiles->plan;
    const weights_format *u = &plan->form.transformed;
    macrokernel_args args = {.kernel = u->kernel,
                             .mc = divide_up(tiles->block->rows, INTEGER_TILE) *
                                   divide_up(tiles->block->columns, INTEGER_TILE),
                             .nc = panel->nc,
                             .kc = panel->kc,
                             .a = {.data = tiles->memory + plan->offsets.v, .stride = v_tile_stride(plan)},
                             .b = weights_block(u, tiles->form + plan->form.transformed_offset, panel, NULL),
                             .c = {.data = tiles->memory + plan->offsets.m, .stride = M_TILE_STRIDE}};

    for (int64_t point = 0; point < INTEGER_POINTS; point++) {
        if (point > 0)
            next_weights_block(&args.b, panel->kc);
        gemm_tiled(&args);
        args.a.data += v_point_stride(plan);
        args.c.data += NR_BYTES;
    }
}

void multiply_tiles(const integer_tiles *tiles, int64_t n0, int64_t nc, row_view c) {
    const integer_plan *plan = tiles->plan;
    const int64_t nr = plan->form.transformed.kernel->nr;
    for (int64_t done = 0; done < nc; done += nr, c.data += NR_BYTES) {
        const int64_t vectors = divide_up(min(nc - done, nr), LANES32);
        multiply_points(
            tiles, &(gemm_block){.n0 = n0 + done, .nc = vectors * LANES32, .kc = PHASES * plan->pixel_k});
        store_tiles(tiles->block, tiles->memory + plan->offsets.m, vectors, c);
    }
}
