#include "weights.h"

#include <tenon/kernel/loop.h>

#include "pack_int8.h"
#include "spills.h"
#include "zero_points.h"

weights_format weights_format_of(const gemm_kernel *kernel, int64_t matrices, int64_t n, int64_t k,
                                 bool has_spills) {
    weights_format format = {.kernel = kernel, .matrices = matrices, .n = n, .k = k};
    format.column_sums_offset = whole_cache_lines(packed_b_size(kernel, k, n));
    format.spills_offset = format.column_sums_offset + (is_int8(kernel) ? buffered_c_stride(kernel, n) : 0);
    format.matrix_bytes = format.spills_offset + (has_spills ? make_room_for_spills(&format) : 0);
    return format;
}

/* A task packs or unpacks one panel. */
typedef struct weights_job {
    gemm_operand first_matrix;
    weights_format format;
    tn_loop batch;
    int64_t panels_per_matrix;
    char *form;
} weights_job;

static void describe(weights_job *job, const tn_tensor *values, weights_order order, bool has_spills) {
    /* Axes are counted back from the last. */
    int32_t n_back = order == WEIGHTS_NK;
    int32_t k_back = !n_back;
    const gemm_kernel *kernel = gemm_kernel_for(values->dtype);
    gemm_operand *matrix = &job->first_matrix;
    *matrix = (gemm_operand){
        .kernel = kernel,
        .dtype = values->dtype,
        .elements =
            tile_at(values->data, tn_broadcast_stride(values, n_back), tn_broadcast_stride(values, k_back)),
        .lines = values->shape[values->rank - 1 - n_back],
        .depth = values->shape[values->rank - 1 - k_back],
    };

    for (int32_t back = 2; back < values->rank; back++)
        if (tn_broadcast_stride(values, back) != 0)
            tn_loop_add(&job->batch, values->shape[values->rank - 1 - back],
                        tn_broadcast_stride(values, back), 0, 0, 0);

    job->format = weights_format_of(kernel, tn_loop_count(&job->batch, 0), matrix->lines,
                                    k_of_depth(kernel, matrix->depth), has_spills);
    job->panels_per_matrix = divide_up(matrix->lines, kernel->nr);
}

/* Where a panel lies in the constant and in the form. */
typedef struct panel_place {
    gemm_operand columns;
    b_view packed;
    uint32_t *column_sums; /* NULL unless the kernel is int8. */
    const char *matrix;
    int64_t first_vector;
} panel_place;

static panel_place locate(const weights_job *job, int64_t task) {
    const weights_format *format = &job->format;
    int64_t matrix = task / job->panels_per_matrix;
    int64_t panel = task % job->panels_per_matrix;
    int64_t n0 = panel * format->kernel->nr;
    int64_t offsets[TN_LOOP_OPERANDS];
    tn_loop_offsets(&job->batch, 0, matrix, offsets);

    char *form = job->form + matrix * format->matrix_bytes;
    panel_place place = {.columns = job->first_matrix,
                         .packed = packed_b_view(format->kernel, format->k, format->n, form),
                         .matrix = form,
                         .first_vector = panel * NR_VECTORS};
    place.columns.elements.data += offsets[0] + n0 * place.columns.elements.row_stride;
    place.columns.lines = min(format->n - n0, format->kernel->nr);
    place.packed.data += panel * place.packed.panel_stride;
    if (is_int8(format->kernel))
        place.column_sums = (uint32_t *)(form + format->column_sums_offset) + n0;
    return place;
}

/* A NaN counts as wide, since converting it might change its bits. */
ALWAYS_INLINE bool are_exact_in_bf16(const char *values, int64_t stride, int64_t count) {
    enum { INFINITY_BITS = 0x7f800000 };
    uint32_t lost = 0;
#pragma omp simd reduction(| : lost)
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, values + i * stride, sizeof bits);
        lost |= (bits & UINT16_MAX) | ((bits & INT32_MAX) > INFINITY_BITS);
    }
    return lost == 0;
}

static void mark_wide(const weights_job *job) {
    __atomic_store_n(job->form + wide_flag_offset(&job->format), 1, __ATOMIC_RELAXED);
}

static bool is_marked_wide(const weights_job *job) {
    return __atomic_load_n(job->form + wide_flag_offset(&job->format), __ATOMIC_RELAXED);
}

/* Reads a panel's f32 values in the order of their memory, until any is found wide. */
static void inspect_task(void *argument, int64_t task, UNUSED int32_t worker) {
    const weights_job *job = argument;
    gemm_operand columns = locate(job, task).columns;
    tile values = columns.elements;
    int64_t rows = columns.lines, length = columns.depth;
    if (values.row_stride == sizeof(float)) {
        values = tile_at(values.data, values.column_stride, values.row_stride);
        rows = columns.depth;
        length = columns.lines;
    }

    for (int64_t row = 0; row < rows && !is_marked_wide(job); row++) {
        const char *first = tile_from(values, row, 0).data;
        bool are_exact = values.column_stride == sizeof(float)
                             ? are_exact_in_bf16(first, sizeof(float), length)
                             : are_exact_in_bf16(first, values.column_stride, length);
        if (!are_exact)
            mark_wide(job);
    }
}

static void pack_task(void *argument, int64_t task, UNUSED int32_t worker) {
    const weights_job *job = argument;
    panel_place place = locate(job, task);
    job->format.kernel->packers.pack_panel(&place.columns, (char *)place.packed.data, place.packed.k_stride);
    if (place.column_sums)
        sum_columns_of_b(place.packed, place.columns.lines, job->format.k, false, place.column_sums);
}

static void restore_spills(const weights_format *format, const panel_place *place) {
    const spills listed = spills_from(format, place->matrix, place->first_vector);
    for (int64_t vector = 0; vector * LANES32 < place->columns.lines; vector++)
        for (int64_t spill = listed.starts[vector]; spill < listed.starts[vector + 1]; spill++) {
            const int64_t first = (int64_t)listed.ks[spill] * INT8_KR;
            gemm_operand part = place->columns;
            part.elements = tile_from(part.elements, vector * LANES32, first);
            part.lines -= vector * LANES32;
            part.depth -= first;
            restore_spill(&part, listed.vectors + spill * VECTOR_BYTES);
        }
}

static void unpack_task(void *argument, int64_t task, UNUSED int32_t worker) {
    const weights_job *job = argument;
    panel_place place = locate(job, task);
    place.columns.kernel->packers.unpack_panel(&place.columns, place.packed.data, place.packed.k_stride);
    if (place.column_sums && weights_are_narrow(&job->format, job->form))
        restore_spills(&job->format, &place);
}

/* unpack gets no plan, so the form's name has the order, and whether there is room for spills. */
static const char *const form_names[][2] = {
    [WEIGHTS_KN] = {"panels of columns", "panels of columns with spills"},
    [WEIGHTS_NK] = {"panels of rows", "panels of rows with spills"}};

static weights_job job_for(const tn_form *form, const tn_tensor *values, const void *memory) {
    weights_job job = {.form = (char *)memory};
    describe(&job, values, strstr(form->name, "rows") ? WEIGHTS_NK : WEIGHTS_KN,
             strstr(form->name, "spills"));
    return job;
}

static void for_each_panel(const tn_host *host, weights_job *job, tn_task_fn task) {
    run_tasks(host, job->format.matrices * job->panels_per_matrix, task, job);
}

static void choose_f32_panels(weights_job *job) {
    if (job->first_matrix.dtype == TN_F32 && !is_marked_wide(job))
        job->first_matrix.kernel = job->format.kernel = kernel_for_narrow_weights(job->format.kernel);
}

static tn_status pack(const tn_call *call, const tn_form *form, void *memory) {
    weights_job job = job_for(form, call->inputs[form->input], memory);
    job.form[wide_flag_offset(&job.format)] = 0;
    if (job.first_matrix.dtype == TN_F32)
        for_each_panel(call->host, &job, inspect_task);

    choose_f32_panels(&job);
    for_each_panel(call->host, &job, pack_task);
    if (is_int8(job.format.kernel))
        take_spills(&job.format, job.form);
    return TN_OK;
}

static tn_status unpack(const tn_host *host, UNUSED void *instance, const tn_form *form, const void *memory,
                        const tn_tensor *values) {
    weights_job job = job_for(form, values, memory);
    choose_f32_panels(&job);
    for_each_panel(host, &job, unpack_task);
    return TN_OK;
}

tn_status use_packed_weights(const tn_call *call, tn_prepared *prepared, uint32_t input, weights_order order,
                             weights_format *format) {
    weights_job job = {0};
    const bool has_spills = wants_spills(call, call->inputs[input]->dtype);
    describe(&job, call->inputs[input], order, has_spills);
    *format = job.format;

    tn_form form = {.size = sizeof form,
                    .input = input,
                    .name = form_names[order][has_spills],
                    .bytes = (uint64_t)weights_bytes(format),
                    .pack = pack,
                    .unpack = unpack};
    return prepared->use_form(prepared, &form);
}

b_view weights_block(const weights_format *format, const char *matrix, const gemm_block *block,
                     char *buffer) {
    const int64_t nr = format->kernel->nr;
    b_view b = packed_b_view(format->kernel, format->k, format->n, matrix);
    b.data += block->n0 / nr * b.panel_stride + block->k0 * b.k_stride;
    b_view block_view = buffer ? widen_panels(format->kernel, b, block->kc, block->nc, buffer) : b;
    block_view.k0 = block->k0;
    if (format->max_spills > 0)
        block_view.spilled = spills_from(format, matrix, block->n0 / LANES32);

    /* The block to prefetch is the next along k, or else the first of the next columns. */
    int64_t next_n0 = block->n0 + block->nc;
    if (block->k0 + block->kc < format->k)
        block_view.next.data = b.data + block->kc * b.k_stride;
    else if (next_n0 < format->n)
        block_view.next.data = matrix + next_n0 / nr * b.panel_stride;
    block_view.next.k_stride = b.k_stride;
    block_view.next.panel_stride = b.panel_stride;
    return block_view;
}
