/* The loops that winograd.h shows. */
#include "../conv.h"

typedef struct winograd_job {
    const tn_call *call;
    const char *form;
} winograd_job;

/* One block of tiles, in one task's memory. */
typedef struct tile_block {
    const tn_call *call;
    const window_shape *shape;
    const winograd_plan *plan;
    const char *form;
    char *memory;
    int64_t group, first, count;
    row_view v, m; /* With a row for each tile. */

    /* The tile has failed the guard, and its row of V holds its pixels as they are. */
    bool is_direct[MAX_BLOCK_TILES];
} tile_block;

/* At most `max_tiles` tiles of one row of tiles, from the block's tile `index` on. No channels are set. */
static window_block tile_run_at(const tile_block *block, int64_t index, int64_t max_tiles) {
    const winograd_plan *plan = block->plan;
    const int64_t m = plan->form.m;
    int64_t tile_row = (block->first + index) / plan->tiles_across;

    window_block run = {.image = tile_row / plan->tiles_down,
                        .top = tile_row % plan->tiles_down * m,
                        .left = (block->first + index - tile_row * plan->tiles_across) * m};
    run.rows = min(m, block->shape->window.height.windows - run.top);
    run.columns = min(max_tiles * m, block->shape->window.width.windows - run.left);
    return run;
}

/* ---- From x to V ---- */

/* Points at a tile's pixels in x, or copies them to the staging buffer. */
static void find_pixels(const tile_block *block, const window_block *place, tile_pixels *pixels) {
    const window_shape *shape = block->shape;
    const winograd_plan *plan = block->plan;
    const int64_t n = input_side(plan->form.m);
    const int64_t top = place->top - shape->window.height.pad_before;
    const int64_t left = place->left - shape->window.width.pad_before;
    const tn_range columns = {max(-left, 0), min(n, shape->window.width.length - left)};
    for (int64_t point = 0; point < n * n; point++)
        pixels->at[point] = block->memory + plan->offsets.zeros;

    const row_view staged = {.data = block->memory + plan->offsets.staged,
                             .stride = plan->padded_channels * (int64_t)sizeof(float)};
    const int64_t end_row = columns.first < columns.end ? min(n, shape->window.height.length - top) : 0;
    for (int64_t row = max(-top, 0); row < end_row; row++) {
        row_view source = {.data = pixel_at(block->call->inputs[X], shape->x, place->image,
                                            block->group * shape->group_channels, top + row,
                                            left + columns.first),
                           .stride = shape->x.column};
        if (plan->stages_x) {
            tile given = tile_at(source.data, shape->x.column, shape->x.channel);
            source = from_row(staged, row * n + columns.first);
            tile_convert(typed_rows(source, TN_F32), typed(given, shape->dtype), columns.end - columns.first,
                         shape->group_channels);
        }
        for (int64_t column = columns.first; column < columns.end; column++)
            pixels->at[row * n + column] = from_row(source, column - columns.first).data;
    }
}

static row_view points_of_tile(const tile_block *block, int64_t index) {
    return (row_view){.data = from_row(block->v, index).data, .stride = block->plan->v_point_stride};
}

static void transform_guarded(tile_block *block, int64_t index, const tile_pixels *pixels) {
    const int64_t m = block->plan->form.m;
    row_view points = points_of_tile(block, index);
    block->is_direct[index] = *has_huge_weight(&block->plan->form, block->form) || !passes_guard(m, pixels);
    if (!block->is_direct[index]) {
        transforms_for(m)->input(pixels, points);
        return;
    }

    for (int64_t point = 0; point < point_count(m); point++)
        memcpy(from_row(points, point).data, pixels->at[point], (size_t)pixels->channels * sizeof(float));
}

static const char *u_of(const tile_block *block) {
    return block->form + u_offset(&block->plan->form, block->group);
}

static void transform_to_fixed(const tile_block *block, int64_t index, const tile_pixels *pixels) {
    const winograd_form *form = &block->plan->form;
    const fixed_format *format = &form->fixed;
    row_quantization job = {
        .source = {.data = block->memory + block->plan->offsets.points,
                   .stride = pixels->channels * (int64_t)sizeof(float) + CACHE_LINE},
        .balance = {.stride = format->chunks * format->chunk_depth * (int64_t)sizeof(float)},
        .target = points_of_tile(block, index),
        .rows = point_count(form->m),
        .chunk_depth = format->chunk_depth};
    transforms_for(form->m)->input(pixels, job.source);

    for (int64_t chunk = 0; chunk < format->chunks; chunk++) {
        job.balance.data = (char *)balance_of(format, u_of(block), chunk);
        job.depth = chunk_length(format, chunk);
        quantize_rows(&job);
        job.source.data += job.depth * (int64_t)sizeof(float);
        job.target.data += chunk_row_bytes(format);
    }
}

static void transform_inputs(tile_block *block) {
    tile_pixels pixels = {.channels = block->plan->padded_channels};
    for (int64_t index = 0; index < block->count; index++) {
        window_block place = tile_run_at(block, index, 1);
        pixels.rows = place.rows;
        pixels.columns = place.columns;
        find_pixels(block, &place, &pixels);

        if (is_fixed_point(&block->plan->form))
            transform_to_fixed(block, index, &pixels);
        else
            transform_guarded(block, index, &pixels);
    }
}

/* ---- From V to y, for one panel of filters. `panel` has its n0 and nc, and the channels as its kc. ---- */

static void multiply_points(const tile_block *block, gemm_block panel) {
    const winograd_form *form = &block->plan->form;
    panel.mc = block->count;
    panel.nc = round_up(panel.nc, LANES32);
    if (is_fixed_point(form)) {
        multiply_fixed(&form->fixed, u_of(block), &panel, block->v, block->m);
        return;
    }

    macrokernel_args args = {.kernel = form->transformed.kernel,
                             .mc = panel.mc,
                             .nc = panel.nc,
                             .kc = panel.kc,
                             .a = block->v,
                             .b = weights_block(&form->transformed, u_of(block), &panel, NULL),
                             .c = block->m};
    for (int64_t point = 0; point < point_count(form->m); point++) {
        if (point > 0)
            next_weights_block(&args.b, panel.kc);
        gemm_tiled(&args);
        args.a.data += block->plan->v_point_stride;
        args.c.data += NR_BYTES;
    }
}

/* A gemv for each row of the tile and each tap. */
static void sum_directly(const tile_block *block, int64_t index, gemm_block panel, row_view acc) {
    const winograd_form *form = &block->plan->form;
    macrokernel_args args = {.kernel = form->direct.kernel, .mc = form->m, .nc = panel.nc, .kc = panel.kc};
    for (int64_t tap = 0; tap < (int64_t)TAPS * TAPS; tap++, panel.k0 += panel.kc) {
        args.b = weights_block(&form->direct, block->form + block->group * form->direct.matrix_bytes, &panel,
                               NULL);
        args.accumulates = tap > 0;
        for (int64_t row = 0; row < form->m; row++) {
            args.a =
                from_row(points_of_tile(block, index), (row + tap / TAPS) * input_side(form->m) + tap % TAPS);
            args.c = (row_view){.data = from_row(acc, row).data, .stride = NR_BYTES};
            gemv_row_major(&args);
        }
    }
}

static void store_tiles(const tile_block *block, gemm_block panel) {
    const int64_t m = block->plan->form.m;
    char *acc = block->memory + block->plan->offsets.acc;
    const int64_t acc_stride = MAX_RUN_TILES * m * NR_BYTES;

    for (int64_t index = 0; index < block->count;) {
        window_block run = tile_run_at(block, index, min(block->count - index, MAX_RUN_TILES));
        for (int64_t column = 0; column < run.columns; column += m, index++) {
            row_view of_tile = {.data = acc + column * NR_BYTES, .stride = acc_stride};
            if (block->is_direct[index])
                sum_directly(block, index, panel, of_tile);
            else
                transforms_for(m)->output(from_row(block->m, index).data, panel.nc, of_tile);
        }

        window_block line = {.image = run.image,
                             .channel = block->group * block->shape->group_filters + panel.n0,
                             .channels = panel.nc,
                             .rows = 1,
                             .left = run.left,
                             .columns = run.columns};
        for (int64_t row = 0; row < run.rows; row++) {
            line.top = run.top + row;
            store_pixels(block->call, &line, (row_view){.data = acc + row * acc_stride, .stride = NR_BYTES});
        }
    }
}

/* ---- The tasks ---- */

static void run_piece(tile_block *block, int64_t piece) {
    const winograd_plan *plan = block->plan;
    const int64_t tiles_index = piece / plan->filter_ranges % plan->tile_blocks;
    const int64_t filters_index = piece % plan->filter_ranges;
    block->group = piece / plan->filter_ranges / plan->tile_blocks;
    block->first = piece_start(plan->tiles, 1, plan->tile_blocks, tiles_index);
    block->count = piece_start(plan->tiles, 1, plan->tile_blocks, tiles_index + 1) - block->first;
    transform_inputs(block);

    const int64_t filters = block->shape->group_filters, nr = plan->form.transformed.kernel->nr;
    const int64_t end = piece_start(filters, nr, plan->filter_ranges, filters_index + 1);
    for (int64_t n0 = piece_start(filters, nr, plan->filter_ranges, filters_index); n0 < end; n0 += nr) {
        gemm_block panel = {.n0 = n0, .nc = min(nr, end - n0), .kc = block->shape->group_channels};
        multiply_points(block, panel);
        store_tiles(block, panel);
    }
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const winograd_job *job = argument;
    const conv_plan *conv = job->call->plan;
    const winograd_plan *plan = &conv->winograd;
    char *memory = memory_of_task(&plan->memory, job->call->workspace, task, worker);
    tile_block block = {.call = job->call,
                        .shape = &conv->shape,
                        .plan = plan,
                        .form = job->form,
                        .memory = memory,
                        .v = {.data = memory + plan->offsets.v, .stride = plan->v_tile_stride},
                        .m = {.data = memory + plan->offsets.m, .stride = plan->m_tile_stride}};

    /* The pixel of zeros, and the padding channels of the staged pixels. */
    memset(memory + plan->offsets.zeros, 0, (size_t)(plan->offsets.points - plan->offsets.zeros));
    for (piece_range pieces = pieces_of_task(plan->tasks, task); pieces.first < pieces.end; pieces.first++)
        run_piece(&block, pieces.first);
}

void run_winograd(const tn_call *call) {
    const winograd_plan *plan = &((const conv_plan *)call->plan)->winograd;
    winograd_job job = {.call = call, .form = call->inputs[W]->data};
    if (plan->form_offset >= 0) {
        char *form = (char *)call->workspace + plan->form_offset;
        pack_winograd_form(call->host, call->inputs[W], &plan->form, form);
        job.form = form;
    }
    run_tasks(call->host, plan->tasks.count, run_task, &job);
}
