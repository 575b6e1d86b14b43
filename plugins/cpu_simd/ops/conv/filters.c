#include "filters.h"

#include <stdlib.h>

#include <tenon/kernel/window.h>

#include "../../engine/converted.h"
#include "../../engine/gemm/pack.h"

typedef struct panel {
    int64_t first_filter, filters, first_step, steps;
    char *data;
    int64_t step_stride;
    tn_dtype dtype;
} panel;

/* Into the panel, or back into w. */
static void move_panel(const tn_tensor *w, panel part, bool unpacks) {
    tn_image_strides strides = tn_image_strides_of(w, w->rank);
    int64_t channels = w->shape[1], width = w->shape[w->rank - 1], size = tn_dtype_size(part.dtype);
    if (!unpacks && part.filters * size < part.step_stride)
        memset(part.data, 0, (size_t)(part.steps * part.step_stride));
    for (int64_t done = 0, run; done < part.steps; done += run) {
        int64_t tap = (part.first_step + done) / channels, channel = (part.first_step + done) % channels;
        /* With one channel, a run goes along the taps. */
        run = min(part.steps - done, channels > 1 ? channels - channel : width - tap % width);
        char *first = (char *)w->data + part.first_filter * strides.batch + channel * strides.channel +
                      tap / width * strides.row + tap % width * strides.column;
        typed_tile own =
            typed(tile_at(first, channels > 1 ? strides.channel : strides.column, strides.batch), w->dtype);
        typed_tile packed =
            typed(tile_at(part.data + done * part.step_stride, part.step_stride, size), part.dtype);
        tile_convert(unpacks ? own : packed, unpacks ? packed : own, run, part.filters);
    }
}

static weights_layout layout_of(const tn_tensor *w, int64_t groups) {
    weights_layout layout = {.type = product_type_of(w->dtype),
                             .lines = w->shape[0] / groups,
                             .steps = tn_tensor_count(w) / w->shape[0]};
    layout.matrix_bytes = whole_cache_lines(packed_panels_size(layout.type, layout.steps, layout.lines));
    return layout;
}

typedef struct form_job {
    const tn_tensor *w;
    weights_layout layout;
    char *form;
    int64_t panels_per_group;
    bool unpacks;
} form_job;

static void move_whole_panel(void *argument, int64_t task, UNUSED int32_t worker) {
    const form_job *job = argument;
    const weights_layout *layout = &job->layout;
    int64_t group = task / job->panels_per_group, index = task % job->panels_per_group,
            left = index * panel_columns(layout->type);
    b_view panels =
        packed_panels(layout->type, layout->steps, layout->lines, job->form + group * layout->matrix_bytes);
    panel part = {.first_filter = group * layout->lines + left,
                  .filters = min(layout->lines - left, panel_columns(layout->type)),
                  .steps = layout->steps,
                  .data = (char *)panels.data + index * panels.panel_stride,
                  .step_stride = panels.step_stride,
                  .dtype = job->w->dtype};
    move_panel(job->w, part, job->unpacks);
}

/* A form's name starts with its number of groups. */
static void move_form(const tn_host *host, const tn_form *form, const tn_tensor *w, const void *memory,
                      bool unpacks) {
    int64_t groups = strtoll(form->name, NULL, 10);
    form_job job = {.w = w, .layout = layout_of(w, groups), .form = (char *)memory, .unpacks = unpacks};
    job.panels_per_group = divide_up(job.layout.lines, panel_columns(job.layout.type));
    run_tasks(host, groups * job.panels_per_group, move_whole_panel, &job);
}

static tn_status pack(const tn_call *call, const tn_form *form, void *memory) {
    move_form(call->host, form, call->inputs[form->input], memory, false);
    return TN_OK;
}

static tn_status unpack(const tn_host *host, UNUSED void *instance, const tn_form *form, const void *memory,
                        const tn_tensor *values) {
    move_form(host, form, values, memory, true);
    return TN_OK;
}

tn_status use_filter_panels(const tn_call *call, tn_prepared *prepared, int64_t groups,
                            filter_panels *panels) {
    panels->layout = layout_of(call->inputs[1], groups);
    panels->is_packed = tn_input_is_constant(prepared, 1) && panels->layout.steps > 0;
    if (!panels->is_packed)
        return TN_OK;
    char name[64];
    snprintf(name, sizeof name, "%lld groups of filters in panels", (long long)groups);
    tn_form form = {.size = sizeof form,
                    .input = 1,
                    .name = name,
                    .bytes = (uint64_t)(groups * panels->layout.matrix_bytes),
                    .pack = pack,
                    .unpack = unpack};
    return prepared->use_form(prepared, &form);
}

b_view feed_filters(const tn_tensor *w, const filter_panels *panels, const product_block *block,
                    char *buffer) {
    const weights_layout *layout = &panels->layout;
    if (panels->is_packed)
        return feed_weights(layout, (const char *)w->data + block->matrix * layout->matrix_bytes, block,
                            buffer);
    b_view b = packed_panels(widened(layout->type), block->steps, block->columns, buffer);
    for (int64_t done = 0; done < block->columns;
         done += panel_columns(layout->type), buffer += b.panel_stride) {
        panel part = {.first_filter = block->matrix * layout->lines + block->left + done,
                      .filters = min(block->columns - done, panel_columns(layout->type)),
                      .first_step = block->first_step,
                      .steps = block->steps,
                      .data = buffer,
                      .step_stride = b.step_stride,
                      .dtype = working_dtype(w->dtype)};
        move_panel(w, part, false);
    }
    return b;
}
