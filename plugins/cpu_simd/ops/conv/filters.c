#include "filters.h"

#include <stdlib.h>

#include <tenon/kernel/window.h>

#include "../../engine/converted.h"
#include "../../engine/gemm/pack.h"

enum { W_INPUT = 1 };

/* At most nr filters, for kc from k0. */
typedef struct panel {
    int64_t first_filter, filters, k0, kc;
    char *data;
    int64_t k_stride;
    tn_dtype dtype;
} panel;

/* From w into the panel, or with `unpacks` back into w. */
static void copy_panel(const tn_tensor *w, panel part, bool unpacks) {
    tn_image_strides strides = tn_image_strides_of(w, w->rank);
    int64_t channels = w->shape[1];
    int64_t width = w->shape[w->rank - 1];
    int64_t size = tn_dtype_size(part.dtype);
    if (!unpacks && part.filters * size < part.k_stride)
        memset(part.data, 0, (size_t)(part.kc * part.k_stride));

    /* A run of k is evenly spaced in w: the channels of one tap, or with a single channel a row of taps. */
    int64_t run_stride = channels > 1 ? strides.channel : strides.column;
    for (int64_t done = 0, run; done < part.kc; done += run) {
        int64_t tap = (part.k0 + done) / channels;
        int64_t channel = (part.k0 + done) % channels;
        run = min(part.kc - done, channels > 1 ? channels - channel : width - tap % width);

        char *first = (char *)w->data + part.first_filter * strides.batch + channel * strides.channel +
                      tap / width * strides.row + tap % width * strides.column;
        typed_tile in_w = typed(tile_at(first, run_stride, strides.batch), w->dtype);
        typed_tile in_panel =
            typed(tile_at(part.data + done * part.k_stride, part.k_stride, size), part.dtype);
        if (unpacks)
            tile_convert(in_w, in_panel, run, part.filters);
        else
            tile_convert(in_panel, in_w, run, part.filters);
    }
}

weights_format filters_format(const tn_tensor *w, int64_t groups) {
    const gemm_kernel *kernel = gemm_kernel_for(tn_dtype_is_integer(w->dtype) ? TN_F32 : w->dtype);
    return weights_format_of(kernel, groups, w->shape[0] / groups, tn_tensor_count(w) / w->shape[0], false);
}

/* ---- The form of constant filters. A task packs or unpacks one panel. ---- */

typedef struct form_job {
    const tn_tensor *w;
    weights_format format;
    char *form;
    int64_t panels_per_group;
    bool unpacks;
} form_job;

static void copy_panel_task(void *argument, int64_t task, UNUSED int32_t worker) {
    const form_job *job = argument;
    const weights_format *format = &job->format;
    int64_t group = task / job->panels_per_group;
    int64_t index = task % job->panels_per_group;
    int64_t n0 = index * format->kernel->nr;

    b_view panels =
        packed_b_view(format->kernel, format->k, format->n, job->form + group * format->matrix_bytes);
    panel part = {.first_filter = group * format->n + n0,
                  .filters = min(format->n - n0, format->kernel->nr),
                  .kc = format->k,
                  .data = (char *)panels.data + index * panels.panel_stride,
                  .k_stride = panels.k_stride,
                  .dtype = format->kernel->b_dtype};
    copy_panel(job->w, part, job->unpacks);
}

void copy_filter_panels(const tn_host *host, const tn_tensor *w, int64_t groups, const void *memory,
                        bool unpacks) {
    form_job job = {.w = w, .format = filters_format(w, groups), .form = (char *)memory, .unpacks = unpacks};
    job.panels_per_group = divide_up(job.format.n, job.format.kernel->nr);

    run_tasks(host, groups * job.panels_per_group, copy_panel_task, &job);
}

/* The form's name starts with that number. */
static int64_t groups_of(const tn_form *form) {
    return strtoll(form->name, NULL, 10);
}

static tn_status pack(const tn_call *call, const tn_form *form, void *memory) {
    copy_filter_panels(call->host, call->inputs[form->input], groups_of(form), memory, false);
    return TN_OK;
}

static tn_status unpack(const tn_host *host, UNUSED void *instance, const tn_form *form, const void *memory,
                        const tn_tensor *values) {
    copy_filter_panels(host, values, groups_of(form), memory, true);
    return TN_OK;
}

tn_status use_filter_panels(const tn_call *call, tn_prepared *prepared, int64_t groups,
                            filter_panels *panels) {
    panels->format = filters_format(call->inputs[W_INPUT], groups);
    panels->is_prepacked = tn_input_is_constant(prepared, W_INPUT) && panels->format.k > 0;
    if (!panels->is_prepacked)
        return TN_OK;

    char name[64];
    snprintf(name, sizeof name, "%lld groups of filters in panels", (long long)groups);
    tn_form form = {.size = sizeof form,
                    .input = W_INPUT,
                    .name = name,
                    .bytes = (uint64_t)(groups * panels->format.matrix_bytes),
                    .pack = pack,
                    .unpack = unpack};
    return prepared->use_form(prepared, &form);
}

/* ---- A block ---- */

b_view pack_filters(const tn_tensor *w, const filter_panels *panels, const gemm_block *block, char *buffer) {
    const weights_format *format = &panels->format;
    if (panels->is_prepacked)
        return weights_block(format, (const char *)w->data + block->matrix * format->matrix_bytes, block,
                             buffer);

    const int64_t nr = format->kernel->nr;
    b_view b = packed_b_view(format->kernel->widened, block->kc, block->nc, buffer);
    for (int64_t done = 0; done < block->nc; done += nr, buffer += b.panel_stride) {
        panel part = {.first_filter = block->matrix * format->n + block->n0 + done,
                      .filters = min(block->nc - done, nr),
                      .k0 = block->k0,
                      .kc = block->kc,
                      .data = buffer,
                      .k_stride = b.k_stride,
                      .dtype = working_dtype(w->dtype)};
        copy_panel(w, part, false);
    }
    return b;
}
