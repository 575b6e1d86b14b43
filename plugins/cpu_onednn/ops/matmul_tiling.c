#include "matmul_tiling.h"

#include "../engine/primitive.h"

/* In multiply-adds, roughly: the work that repays a task, and the cost of starting a primitive. */
enum { TASK_WORK = 1 << 19, PRIMITIVE_WORK = 1 << 16 };

/* Tiles start on multiples of these, which suit the register blocks of oneDNN's kernels. */
enum { ROW_UNIT = 16, COLUMN_UNIT = 64 };

/* With this many tiles for each thread, an uneven share no longer matters. */
enum { AMPLE_TILES_PER_THREAD = 4 };

static axis_split split_axis(int64_t length, int64_t pieces, int64_t unit) {
    int64_t piece = divide_up(divide_up(length, pieces), unit) * unit;
    if (piece > length)
        piece = length;
    int64_t count = divide_up(length, piece);
    return (axis_split){.count = count, .length = piece, .last_length = length - (count - 1) * piece};
}

/* As many tiles of each matrix as keep the threads evenly busy, if the work repays them. */
static int64_t tiles_per_matrix(const tn_product *axes, int64_t threads) {
    int64_t matrices = tn_loop_count(&axes->batch, 0);
    int64_t tiles = 1;
    while (tiles * matrices % threads != 0 && tiles * matrices < AMPLE_TILES_PER_THREAD * threads)
        tiles++;

    int64_t affordable = divide_up(axes->m * axes->n * axes->k, TASK_WORK);
    return tiles < affordable ? tiles : affordable;
}

/* oneDNN's fastest 8-bit and bf16 kernels take only tiles of whole rows. This is the time that its other
 * kernels take, in percent of the fastest. */
static int64_t part_row_percent(tn_dtype dtype) {
    if (tn_dtype_is_integer(dtype))
        return 300;
    if (dtype == TN_BF16)
        return 140;
    return 100;
}

/* A tile's cost for each k: the arithmetic, and reading the tile's rows of a and columns of b. */
static int64_t tile_cost(axis_split rows, axis_split columns, tn_dtype dtype) {
    enum { READ_COST = 32 };
    int64_t arithmetic = rows.length * columns.length;
    if (columns.count > 1)
        arithmetic = arithmetic * part_row_percent(dtype) / 100;
    return arithmetic + READ_COST * (rows.length + columns.length);
}

static matmul_tiling with_tasks(const tn_product *axes, matmul_tiling tiling) {
    int64_t tile_work = tiling.rows.length * tiling.columns.length * axes->k + PRIMITIVE_WORK;
    tiling.tiles = tn_loop_count(&axes->batch, 0) * tiling.rows.count * tiling.columns.count;
    tiling.tiles_per_task = divide_up(TASK_WORK, tile_work);
    tiling.tasks = divide_up(tiling.tiles, tiling.tiles_per_task);
    return tiling;
}

/* Tries each way to share the tiles between rows and columns, and takes the cheapest tile. */
matmul_tiling choose_tiling(const tn_product *axes, int64_t threads, tn_dtype dtype) {
    matmul_tiling best = {0};
    int64_t best_cost = INT64_MAX;
    int64_t tiles = tiles_per_matrix(axes, threads);
    for (int64_t bands = 1; bands <= tiles; bands++) {
        axis_split rows = split_axis(axes->m, bands, ROW_UNIT);
        axis_split columns = split_axis(axes->n, tiles / bands, COLUMN_UNIT);
        int64_t cost = tile_cost(rows, columns, dtype);
        if (cost < best_cost) {
            best_cost = cost;
            best.rows = rows;
            best.columns = columns;
        }
    }
    return with_tasks(axes, best);
}

axis_split split_into_panels(int64_t columns, int64_t max) {
    return split_axis(columns, divide_up(columns, max), COLUMN_UNIT);
}

matmul_tiling tiling_for_panels(const tn_product *axes, int64_t threads, axis_split panels) {
    enum { MAX_ROWS = 256 };
    int64_t bands = divide_up(axes->m, MAX_ROWS);
    while (bands * panels.count % threads != 0 && bands * panels.count < AMPLE_TILES_PER_THREAD * threads &&
           bands * 2 * ROW_UNIT < axes->m)
        bands++;
    return with_tasks(axes, (matmul_tiling){.rows = split_axis(axes->m, bands, ROW_UNIT), .columns = panels});
}
