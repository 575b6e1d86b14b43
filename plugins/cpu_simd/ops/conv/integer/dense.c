/* Planning and running the loops that integer.h shows. */
#include "../../../engine/gemm/pack_int8.h"
#include "../../../engine/vec_bytes.h"
#include "../conv.h"

enum {
    STAGED_BYTES = 96 << 10, /* The aim for a block's part of x, and for a set of panels. Both stay in L2. */
    SET_BYTES = 96 << 10,
    MAX_SET_FILTERS = 256,
    WINOGRAD_SET_FILTERS = 64,  /* The sums of a whole block stay in L2, and fill cache lines of y. */
    BAND_PIXELS = 4 * DENSE_MR, /* A band's sums stay in L1. */
};

typedef struct integer_job {
    const tn_call *call;
    const char *form;
} integer_job;

/* One task's state. */
typedef struct integer_work {
    const tn_call *call;
    const conv_plan *conv;
    const char *form;
    const gemm_kernel *kernel;
    char *memory;
    filter_terms terms;
    bool has_w_zeros;
    row_view staged;
    int64_t pixel_bytes;
    int32_t *table; /* The offset of each k from a window's first staged pixel. */
} integer_work;

/* Some pixels of a block, in row-major order from `first` on, for a set of one group's filters. */
typedef struct band {
    const window_block *block;
    int64_t first, pixels;
    int64_t group, n0, nc;
    b_view b;
    const char *rows[BAND_PIXELS];
} band;

/* ---- Running ---- */

static const char *matrix_of(const integer_work *work, int64_t group) {
    return work->form + group * work->conv->integer.form.panels.matrix_bytes;
}

static void fill_table(const integer_work *work) {
    const integer_plan *plan = &work->conv->integer;
    const tn_window *window = &work->conv->shape.window;
    int32_t *offset = work->table;
    for (int64_t kh = 0; kh < window->height.taps; kh++)
        for (int64_t kw = 0; kw < window->width.taps; kw++) {
            int64_t of_tap = kh * plan->down.tap_step * work->staged.stride +
                             kw * plan->across.tap_step * work->pixel_bytes;
            for (int64_t k = 0; k < plan->pixel_k; k++)
                *offset++ = (int32_t)(of_tap + k * work->kernel->a_unit_size);
        }
}

/* Adds to each filter's offset the terms that are the same for every pixel: q depth p - p sum(w). */
static void fold_zero_points(integer_work *work) {
    const window_shape *shape = &work->conv->shape;
    const integer_form *form = &work->conv->integer.form;
    const tn_call *call = work->call;
    const uint32_t p = (uint32_t)(zero_point_in(call->inputs[X_ZERO_POINT]) - tn_integer_min(shape->dtype));
    const uint32_t w_shift = call->inputs[W]->dtype == TN_U8 ? -INT8_MIN : 0;
    const uint32_t depth = (uint32_t)window_depth(shape);

    uint32_t any_q = 0;
    for (int64_t group = 0; group < shape->groups; group++) {
        const uint32_t *sums = (const uint32_t *)(matrix_of(work, group) + form->panels.column_sums_offset);
        uint32_t *offsets = work->terms.offsets + group * shape->group_filters;
        uint32_t *q = work->terms.w_zeros + group * shape->group_filters;
#pragma omp simd reduction(| : any_q)
        for (int64_t i = 0; i < form->panels.n; i++) {
            q[i] -= w_shift;
            offsets[i] += p * (q[i] * depth - sums[i]);
            any_q |= q[i];
        }
    }
    work->has_w_zeros = any_q != 0;
}

/* C -= q sum(x). The sums of x are its product with a B of ones. */
static void subtract_w_zeros(const integer_work *work, const band *part, row_view c) {
    static const int32_t no_spills[2];
    const vu8 ones = SPLAT(vu8, 1);
    vu32 x_sums[BAND_PIXELS];
    offset_args args = {.offsets = work->table,
                        .k = work->conv->integer.form.panels.k,
                        .b = (const char *)&ones,
                        .spilled.starts = no_spills};
    for (int64_t row = 0, mr; row < part->pixels; row += mr) {
        mr = next_mr(part->pixels - row, DENSE_MR);
        args.rows = part->rows + row;
        args.c = (row_view){.data = (char *)&x_sums[row], .stride = VECTOR_BYTES};
        work->kernel->by_offsets->by_shape[mr - 1][0](&args);
    }

    const uint32_t *q = work->terms.w_zeros + part->group * work->conv->shape.group_filters + part->n0;
    for (int64_t row = 0; row < part->pixels; row++)
        for (int64_t done = 0; done < part->nc; done += LANES32) {
            char *sums = from_row(c, row).data + done * (int64_t)sizeof(int32_t);
            store(sums, (vu8)((vu32)load(sums) - x_sums[row] * (vu32)load(q + done)));
        }
}

static void multiply_band(const integer_work *work, const band *part, row_view c) {
    const weights_format *format = &work->conv->integer.form.panels;
    const b_view b = part->b;
    const int64_t vectors = divide_up(part->nc, LANES32);
    offset_args args = {
        .offsets = work->table, .k = format->k, .b_stride = b.k_stride, .spilled = b.spilled, .c = c};

    for (int64_t row = 0, mr; row < part->pixels; row += mr) {
        mr = next_mr(part->pixels - row, DENSE_MR);
        args.rows = part->rows + row;
        for (int64_t vector = 0; vector < vectors; vector += NR_VECTORS) {
            args.b = b.data + vector / NR_VECTORS * b.panel_stride;
            args.c.data = from_row(c, row).data + vector * VECTOR_BYTES;
            if (b.spilled.starts)
                args.spilled.starts = b.spilled.starts + vector;
            work->kernel->by_offsets->by_shape[mr - 1][min(vectors - vector, NR_VECTORS) - 1](&args);
        }
    }
}

static void locate_rows(const integer_work *work, band *part) {
    const integer_plan *plan = &work->conv->integer;
    int64_t row = part->first / part->block->columns, column = part->first % part->block->columns;
    for (int64_t i = 0; i < part->pixels; i++) {
        part->rows[i] = from_row(work->staged, row * plan->down.window_step).data +
                        column * plan->across.window_step * work->pixel_bytes;
        if (++column == part->block->columns) {
            column = 0;
            row++;
        }
    }
}

static void store_band(const integer_work *work, const band *part, row_view c) {
    const window_block *block = part->block;
    const bool joins = output_rows_join(work->conv, block->rows, block->columns);
    window_block run = {.image = block->image,
                        .channel = part->group * work->conv->shape.group_filters + part->n0,
                        .channels = part->nc,
                        .rows = 1};

    for (int64_t done = 0; done < part->pixels; done += run.columns) {
        const int64_t column = (part->first + done) % block->columns;
        run.top = block->top + (part->first + done) / block->columns;
        run.left = block->left + column;
        run.columns = joins ? part->pixels : min(part->pixels - done, block->columns - column);
        store_sums(work->call, &work->terms, &run, from_row(c, done));
    }
}

/* For all pixels of the block. With Winograd, the buffer of C has all their sums already. */
static void run_bands(const integer_work *work, band *part, row_view buffer) {
    const bool has_sums = uses_winograd(&work->conv->integer);
    const int64_t pixels = part->block->rows * part->block->columns;
    part->first = 0;
    for (int64_t left = divide_up(pixels, BAND_PIXELS); left > 0; left--, part->first += part->pixels) {
        /* The last two bands share their pixels evenly. */
        part->pixels = left > 2 ? BAND_PIXELS : divide_up(pixels - part->first, left);
        const row_view c = from_row(buffer, has_sums ? part->first : 0);
        locate_rows(work, part);
        if (!has_sums)
            multiply_band(work, part, c);
        if (work->has_w_zeros)
            subtract_w_zeros(work, part, c);
        store_band(work, part, c);
    }
}

/* Blocks start at multiples of this, and are staged up to one. */
static int64_t block_unit(const integer_plan *plan) {
    return uses_winograd(plan) ? INTEGER_TILE : 1;
}

/* Blocks are numbered in the order of image, group, row and column. */
static window_block block_at(const window_shape *shape, const integer_plan *plan, int64_t index) {
    const int64_t row_block = index / plan->column_blocks % plan->row_blocks;
    const int64_t matrix = index / plan->column_blocks / plan->row_blocks;
    const int64_t height = shape->window.height.windows;

    window_block block = {.image = matrix / shape->groups,
                          .channel = matrix % shape->groups * shape->group_channels,
                          .top = piece_start(height, block_unit(plan), plan->row_blocks, row_block),
                          .left = index % plan->column_blocks * plan->across.windows};
    block.rows = piece_start(height, block_unit(plan), plan->row_blocks, row_block + 1) - block.top;
    block.columns = min(plan->across.windows, shape->window.width.windows - block.left);
    return block;
}

/* Pieces are numbered in the order of block and filters. */
static void run_piece(const integer_work *work, int64_t piece) {
    const window_shape *shape = &work->conv->shape;
    const integer_plan *plan = &work->conv->integer;
    const int64_t range = piece % plan->filter_ranges, index = piece / plan->filter_ranges;
    const window_block block = block_at(shape, plan, index);

    window_block whole = block;
    whole.rows = round_up(block.rows, block_unit(plan));
    whole.columns = round_up(block.columns, block_unit(plan));
    stage_block(work->call, work->kernel, &whole, work->memory + plan->offsets.raw, work->staged);

    const integer_tiles tiles = {.plan = plan, .form = work->form, .block = &block, .memory = work->memory};
    if (uses_winograd(plan))
        transform_staged(&tiles, work->staged);

    band part = {.block = &block, .group = index / plan->column_blocks / plan->row_blocks % shape->groups};
    const int64_t end = piece_start(shape->group_filters, work->kernel->nr, plan->filter_ranges, range + 1);
    part.n0 = piece_start(shape->group_filters, work->kernel->nr, plan->filter_ranges, range);
    for (; part.n0 < end; part.n0 += part.nc) {
        part.nc = min(plan->set_filters, end - part.n0);
        const row_view c = {.data = work->memory + plan->offsets.c,
                            .stride = buffered_c_stride(work->kernel, part.nc)};
        if (uses_winograd(plan))
            multiply_tiles(&tiles, part.n0, part.nc, c);
        else
            part.b = weights_block(&plan->form.panels, matrix_of(work, part.group),
                                   &(gemm_block){.n0 = part.n0}, NULL);
        run_bands(work, &part, c);
    }
}

static void run_task(void *argument, int64_t task, int32_t worker) {
    const integer_job *job = argument;
    const conv_plan *conv = job->call->plan;
    const integer_plan *plan = &conv->integer;
    char *memory = memory_of_task(&plan->memory, job->call->workspace, task, worker);

    integer_work work = {.call = job->call,
                         .conv = conv,
                         .form = job->form,
                         .kernel = fastest_gemm_kernel(job->call, TN_I8),
                         .memory = memory,
                         .terms = read_filter_terms(job->call, memory + plan->offsets.terms),
                         .table = (int32_t *)(memory + plan->offsets.table)};
    if (weights_are_narrow(&plan->form.panels, job->form))
        work.kernel = kernel_for_narrow_weights(work.kernel);
    work.pixel_bytes = plan->pixel_k * work.kernel->a_unit_size;
    work.staged = (row_view){.data = memory + plan->offsets.staged,
                             .stride = whole_cache_lines(plan->across.length * work.pixel_bytes)};
    fill_table(&work);
    fold_zero_points(&work);

    for (piece_range pieces = pieces_of_task(plan->tasks, task); pieces.first < pieces.end; pieces.first++)
        run_piece(&work, pieces.first);
}

static void run(const tn_call *call) {
    const integer_plan *plan = &((const conv_plan *)call->plan)->integer;
    integer_job job = {.call = call, .form = call->inputs[W]->data};
    if (plan->form_offset >= 0) {
        char *form = (char *)call->workspace + plan->form_offset;
        pack_integer_form(call->host, call->inputs[W], &plan->form, form);
        job.form = form;
    }
    run_tasks(call->host, plan->tasks.count, run_task, &job);
}

/* ---- Planning ---- */

/* How many windows can be staged within so many pixels. At least 1. */
static int64_t windows_in(const tn_window_axis *axis, int64_t pixels) {
    return min(axis->windows, max(windows_within(axis, pixels), pixels / axis->taps));
}

/* Blocks are as wide as one row of windows allows, and then as tall as that width allows. */
static void choose_blocks(const window_shape *shape, integer_plan *plan, int64_t pixel_bytes,
                          int64_t threads) {
    const tn_window_axis *height = &shape->window.height, *width = &shape->window.width;
    const int64_t pixels = STAGED_BYTES / max(pixel_bytes, 1), matrices = shape->images * shape->groups;
    int64_t columns =
        even_piece(width->windows, max(windows_in(width, pixels / height->taps), BAND_PIXELS), 1);
    const int64_t row_pixels = staged_axis_of(width, columns).length;
    plan->row_blocks = divide_up(
        height->windows, max(windows_in(height, pixels / row_pixels), divide_up(BAND_PIXELS, columns)));

    /* With too few blocks to share evenly, each thread reads all of the smaller of w and x. */
    plan->filter_ranges = 1;
    const int64_t blocks = matrices * plan->row_blocks * divide_up(width->windows, columns);
    const bool w_is_larger =
        plan->form.panels.matrix_bytes > height->length * width->length * shape->group_channels;
    if (blocks % threads != 0 && blocks < 8 * threads) {
        if (w_is_larger && shape->group_filters >= plan->form.panels.kernel->nr * threads)
            plan->filter_ranges = threads;
        else if (height->windows >= threads)
            plan->row_blocks = min(round_up(plan->row_blocks, threads), height->windows);
        else
            columns = divide_up(width->windows, round_up(divide_up(width->windows, columns), threads));
    }

    plan->column_blocks = divide_up(width->windows, columns);
    plan->across = staged_axis_of(width, columns);
    plan->down = staged_axis_of(height, divide_up(height->windows, plan->row_blocks));
}

/* Each block of tiles reads all of U. So where U does not stay in L2, a block takes more tiles, and threads
 * that lack blocks share the filters. */
static void choose_tile_blocks(const window_shape *shape, integer_plan *plan, int64_t threads) {
    enum { U_IN_L2 = 256 << 10, FEW_TILES = 5 * DENSE_MR, MANY_TILES = 10 * DENSE_MR };
    const tn_window_axis *height = &shape->window.height, *width = &shape->window.width;
    const bool u_is_small = plan->form.transformed.matrix_bytes <= U_IN_L2;
    const int64_t max_tiles = u_is_small ? FEW_TILES : MANY_TILES;
    const int64_t down = divide_up(height->windows, INTEGER_TILE);
    const int64_t across = even_piece(divide_up(width->windows, INTEGER_TILE), max_tiles, 1);
    plan->column_blocks = divide_up(width->windows, across * INTEGER_TILE);
    plan->row_blocks = divide_up(down, max_tiles / across);

    const int64_t blocks = shape->images * plan->row_blocks * plan->column_blocks;
    plan->filter_ranges = 1;
    if (blocks % threads != 0 && blocks < 8 * threads)
        plan->filter_ranges = min(threads, divide_up(shape->group_filters, plan->form.panels.kernel->nr));

    plan->across = staged_axis_of(width, across * INTEGER_TILE);
    plan->down = staged_axis_of(height, divide_up(down, plan->row_blocks) * INTEGER_TILE);
}

static tn_status reserve_buffers(const tn_call *call, const gemm_kernel *kernel, conv_plan *conv) {
    integer_plan *plan = &conv->integer;
    const int64_t row_bytes = whole_cache_lines(plan->across.length * plan->pixel_k * kernel->a_unit_size);
    if (plan->down.length * row_bytes > INT32_MAX)
        return tn_fail(call->host, TN_UNSUPPORTED, "a few windows cover more than 2 GiB");

    const int64_t c_rows = uses_winograd(plan) ? plan->down.windows * plan->across.windows : BAND_PIXELS;
    plan->offsets.raw = reserve(&plan->memory, plan->across.length * plan->pixel_k * INT8_KR);
    plan->offsets.staged = reserve(&plan->memory, plan->down.length * row_bytes + VECTOR_BYTES);
    plan->offsets.table = reserve(&plan->memory, plan->form.panels.k * (int64_t)sizeof(int32_t));
    plan->offsets.terms = reserve(&plan->memory, filter_terms_bytes(y_channels(&conv->shape)));
    plan->offsets.c =
        reserve(&plan->memory, (c_rows + SPARE_ROWS) * buffered_c_stride(kernel, plan->set_filters));
    if (uses_winograd(plan))
        reserve_integer_tiles(plan);
    return TN_OK;
}

tn_status prepare_dense_integer(const tn_call *call, tn_prepared *prepared, conv_plan *conv) {
    const window_shape *shape = &conv->shape;
    const gemm_kernel *kernel = fastest_gemm_kernel(call, TN_I8);
    const bool has_winograd = kernel == &PER_ISA(gemm_int8_pmaddwd) && tn_input_is_constant(prepared, W) &&
                              suits_integer_winograd(shape);
    const bool has_spills = !has_winograd && wants_spills(call, TN_I8);

    integer_plan *plan = &conv->integer;
    *plan = (integer_plan){.form = integer_form_of(call->inputs[W], shape->groups, has_spills, has_winograd),
                           .form_offset = -1,
                           .pixel_k = k_of_depth(kernel, shape->group_channels)};
    const int64_t k = plan->form.panels.k;
    plan->set_filters = min(max(SET_BYTES / max(k * NR_BYTES, 1), 1) * kernel->nr, MAX_SET_FILTERS);
    if (has_winograd)
        plan->set_filters = WINOGRAD_SET_FILTERS;

    const double work = (double)tn_tensor_count(call->outputs[0]) * (double)(k + 4) / LANES32 / MIN_TASK_WORK;
    const int64_t threads = (int64_t)fmax(1, fmin(call->host->threads(call->host), work));
    if (has_winograd)
        choose_tile_blocks(shape, plan, threads);
    else
        choose_blocks(shape, plan, plan->pixel_k * kernel->a_unit_size, threads);
    const int64_t blocks = shape->images * shape->groups * plan->row_blocks * plan->column_blocks;
    plan->tasks = split_for_threads(threads, blocks * plan->filter_ranges, fmin(work, (double)threads));

    tn_status status = reserve_buffers(call, kernel, conv);
    if (status != TN_OK)
        return status;
    prepared->workspace_size =
        share_memory(&plan->memory, plan->tasks.count, call->host->threads(call->host));

    conv->run = run;
    if (tn_input_is_constant(prepared, W))
        return use_integer_form(prepared, &plan->form);
    plan->form_offset = (int64_t)prepared->workspace_size;
    prepared->workspace_size += (uint64_t)plan->form.bytes;
    return TN_OK;
}
