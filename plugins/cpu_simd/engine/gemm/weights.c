#include "weights.h"

#include <tenon/kernel/loop.h>

#include "pack.h"
#include "zero_points.h"

product_type product_type_of(tn_dtype dtype) {
    switch (dtype) {
    case TN_F16:
        return PRODUCT_F16;
    case TN_BF16:
        return PRODUCT_BF16;
    case TN_F32:
        return PRODUCT_F32;
    case TN_F64:
        return PRODUCT_F64;
    case TN_I32:
        return PRODUCT_I32;
    case TN_I64:
        return PRODUCT_I64;
    default:
        return PRODUCT_BYTES;
    }
}

/* A task packs or unpacks one panel. */
typedef struct weights_job {
    factor_block first_matrix;
    weights_layout layout;
    tn_loop batch;
    int64_t panels; /* In a matrix. */
    char *form;
} weights_job;

static void describe(weights_job *job, const tn_tensor *values, weights_lines lines) {
    int32_t line_back = lines == LINES_ARE_ROWS, inner_back = !line_back;
    product_type type = product_type_of(values->dtype);
    factor_block *matrix = &job->first_matrix;
    *matrix = (factor_block){
        .type = type,
        .dtype = values->dtype,
        .elements = tile_at(values->data, tn_broadcast_stride(values, line_back),
                            tn_broadcast_stride(values, inner_back)),
        .lines = values->shape[values->rank - 1 - line_back],
        .depth = values->shape[values->rank - 1 - inner_back],
    };
    weights_layout *layout = &job->layout;
    *layout = (weights_layout){.type = type, .lines = matrix->lines, .steps = steps_for(type, matrix->depth)};
    layout->sums_offset = whole_cache_lines(packed_panels_size(type, layout->steps, layout->lines));
    layout->matrix_bytes = layout->sums_offset + (is_bytes(type) ? sum_row_stride(type, layout->lines) : 0);
    job->panels = divide_up(layout->lines, panel_columns(type));
    for (int32_t back = 2; back < values->rank; back++)
        if (tn_broadcast_stride(values, back) != 0)
            tn_loop_add(&job->batch, values->shape[values->rank - 1 - back],
                        tn_broadcast_stride(values, back), 0, 0, 0);
    layout->width_offset = tn_loop_count(&job->batch, 0) * layout->matrix_bytes;
}

typedef struct panel_place {
    factor_block lines;
    b_view packed;
    uint32_t *sums;
} panel_place;

static panel_place locate(const weights_job *job, int64_t task) {
    const weights_layout *layout = &job->layout;
    int64_t matrix = task / job->panels, panel = task % job->panels;
    int64_t left = panel * panel_columns(layout->type);
    int64_t offsets[TN_LOOP_OPERANDS];
    tn_loop_offsets(&job->batch, 0, matrix, offsets);
    char *form = job->form + matrix * layout->matrix_bytes;
    panel_place place = {.lines = job->first_matrix,
                         .packed = packed_panels(layout->type, layout->steps, layout->lines, form)};
    place.lines.elements.data += offsets[0] + left * place.lines.elements.row_stride;
    place.lines.lines = min(layout->lines - left, panel_columns(layout->type));
    place.packed.data += panel * place.packed.panel_stride;
    if (is_bytes(layout->type))
        place.sums = (uint32_t *)(form + layout->sums_offset) + left;
    return place;
}

static bool is_narrow(const int8_t *elements, int64_t count) {
    uint8_t highest = 0;
#pragma omp simd reduction(max : highest)
    for (int64_t i = 0; i < count; i++) {
        uint8_t above_lowest = (uint8_t)(elements[i] + LARGEST_NARROW);
        highest = above_lowest > highest ? above_lowest : highest;
    }
    return highest <= 2 * LARGEST_NARROW;
}

static void pack_one(void *argument, int64_t task, UNUSED int32_t worker) {
    const weights_job *job = argument;
    panel_place place = locate(job, task);
    pack_panel(&place.lines, (char *)place.packed.data, place.packed.step_stride);
    if (!place.sums)
        return;
    sum_columns_of_b(place.packed, place.lines.lines, job->layout.steps, false, place.sums);
    if (!is_narrow((const int8_t *)place.packed.data, place.packed.panel_stride))
        __atomic_store_n(job->form + job->layout.width_offset, 1, __ATOMIC_RELAXED);
}

static void unpack_one(void *argument, int64_t task, UNUSED int32_t worker) {
    panel_place place = locate(argument, task);
    unpack_panel(&place.lines, place.packed.data, place.packed.step_stride);
}

static const char *const form_names[] = {
    [LINES_ARE_COLUMNS] = "panels of columns", [LINES_ARE_ROWS] = "panels of rows"};

static void for_each_panel(const tn_host *host, const tn_form *form, const tn_tensor *values,
                           const void *memory, tn_task_fn task) {
    weights_job job = {.form = (char *)memory};
    bool has_rows = strcmp(form->name, form_names[LINES_ARE_ROWS]) == 0;
    describe(&job, values, has_rows ? LINES_ARE_ROWS : LINES_ARE_COLUMNS);
    run_tasks(host, tn_loop_count(&job.batch, 0) * job.panels, task, &job);
}

static tn_status pack(const tn_call *call, const tn_form *form, void *memory) {
    ((char *)memory)[form->bytes - 1] = 0;
    for_each_panel(call->host, form, call->inputs[form->input], memory, pack_one);
    return TN_OK;
}

static tn_status unpack(const tn_host *host, UNUSED void *instance, const tn_form *form, const void *memory,
                        const tn_tensor *values) {
    for_each_panel(host, form, values, memory, unpack_one);
    return TN_OK;
}

tn_status use_packed_weights(const tn_call *call, tn_prepared *prepared, uint32_t input, weights_lines lines,
                             weights_layout *layout) {
    weights_job job = {0};
    describe(&job, call->inputs[input], lines);
    *layout = job.layout;
    tn_form form = {.size = sizeof form,
                    .input = input,
                    .name = form_names[lines],
                    .bytes = (uint64_t)layout->width_offset + 1,
                    .pack = pack,
                    .unpack = unpack};
    return prepared->use_form(prepared, &form);
}

b_view feed_weights(const weights_layout *layout, const char *matrix, const product_block *block,
                    char *buffer) {
    const int64_t per_panel = panel_columns(layout->type);
    b_view b = packed_panels(layout->type, layout->steps, layout->lines, matrix);
    b.data += block->left / per_panel * b.panel_stride + block->first_step * b.step_stride;
    if (buffer)
        return widen_panels(layout->type, b, block->steps, block->columns, buffer);
    int64_t right = block->left + block->columns;
    if (block->first_step + block->steps < layout->steps)
        b.next = b.data + block->steps * b.step_stride;
    else if (right < layout->lines)
        b.next = matrix + right / per_panel * b.panel_stride;
    return b;
}
