/* Packing conv_integer's filters. */
#include <stdlib.h>

#include "../../../engine/gemm/pack_int8.h"
#include "../../../engine/gemm/zero_points.h"
#include "../conv.h"

integer_form integer_form_of(const tn_tensor *w, int64_t groups, bool has_spills, bool has_winograd) {
    const int64_t taps = w->shape[w->rank - 1] * (w->rank == 4 ? w->shape[2] : 1);
    const gemm_kernel *kernel = gemm_kernel_for(TN_I8), *of_pairs = &PER_ISA(gemm_i16);
    const int64_t tap_k = k_of_depth(kernel, w->shape[1]), filters = w->shape[0] / groups;

    integer_form form = {.panels = weights_format_of(kernel, groups, filters, taps * tap_k, has_spills)};
    form.bytes = form.transformed_offset = whole_cache_lines(weights_bytes(&form.panels));
    if (has_winograd) {
        const int64_t point_k = k_of_depth(of_pairs, tap_k * INT8_KR);
        form.transformed = weights_format_of(of_pairs, 1, filters, INTEGER_POINTS * point_k, false);
        form.bytes += form.transformed.matrix_bytes;
    }
    return form;
}

/* A panel of one group's filters, in w and in the form. */
typedef struct filter_panel {
    const tn_tensor *w;
    const weights_format *format;
    char *matrix;
    int64_t group, n0;
} filter_panel;

static int64_t panel_count(const weights_format *format) {
    return format->matrices * divide_up(format->n, format->kernel->nr);
}

static filter_panel panel_at(const tn_tensor *w, const weights_format *format, const char *memory,
                             int64_t index) {
    const int64_t per_group = divide_up(format->n, format->kernel->nr), group = index / per_group;
    return (filter_panel){.w = w,
                          .format = format,
                          .matrix = (char *)memory + group * format->matrix_bytes,
                          .group = group,
                          .n0 = index % per_group * format->kernel->nr};
}

/* The panel's part of w, from that filter and k on, up to the end of the k's tap. */
static gemm_operand part_of_w(const filter_panel *panel, int64_t n0, int64_t k) {
    const tn_tensor *w = panel->w;
    const weights_format *format = panel->format;
    const tn_image_strides strides = tn_image_strides_of(w, w->rank);
    const int64_t width = w->shape[w->rank - 1], tap_k = k_of_depth(format->kernel, w->shape[1]);
    const int64_t tap = k / tap_k, channel = k % tap_k * INT8_KR;

    const char *first =
        pixel_at(w, strides, panel->group * format->n + n0, channel, tap / width, tap % width);
    return (gemm_operand){.kernel = format->kernel,
                          .dtype = w->dtype,
                          .elements = tile_at(first, strides.batch, strides.channel),
                          .lines = min(format->n - n0, format->kernel->nr),
                          .depth = w->shape[1] - channel};
}

typedef struct pack_job {
    const tn_tensor *w;
    const integer_form *form;
    char *memory;
} pack_job;

static void pack_panel(void *argument, int64_t task, UNUSED int32_t worker) {
    const pack_job *job = argument;
    const weights_format *format = &job->form->panels;
    const filter_panel panel = panel_at(job->w, format, job->memory, task);
    const row_view packed = vector_of_weights(format, panel.matrix, panel.n0 / LANES32);

    for (int64_t k = 0; k < format->k; k += k_of_depth(format->kernel, job->w->shape[1])) {
        gemm_operand columns = part_of_w(&panel, panel.n0, k);
        pack_int8_panel(&columns, from_row(packed, k).data, packed.stride);
    }
    sum_columns_of_b((b_view){.data = packed.data, .k_stride = packed.stride},
                     min(format->n - panel.n0, format->kernel->nr), format->k, false,
                     (uint32_t *)(panel.matrix + format->column_sums_offset) + panel.n0);
}

void pack_integer_form(const tn_host *host, const tn_tensor *w, const integer_form *form, char *memory) {
    pack_job job = {.w = w, .form = form, .memory = memory};
    run_tasks(host, panel_count(&form->panels), pack_panel, &job);
    if (form->transformed.kernel)
        transform_integer_filters(host, form, memory);
    take_spills(&form->panels, memory);
}

/* ---- The form of a constant. unpack gets no plan, so the name says what it holds. ---- */

static integer_form named_form(const tn_form *form, const tn_tensor *w) {
    return integer_form_of(w, strtoll(form->name, NULL, 10), strstr(form->name, "spills"),
                           strstr(form->name, "F(2x2"));
}

static tn_status pack(const tn_call *call, const tn_form *form, void *memory) {
    const integer_form named = named_form(form, call->inputs[W]);
    pack_integer_form(call->host, call->inputs[W], &named, memory);
    return TN_OK;
}

static void unpack_panel(const filter_panel *panel) {
    const weights_format *format = panel->format;
    const row_view packed = vector_of_weights(format, panel->matrix, panel->n0 / LANES32);
    for (int64_t k = 0; k < format->k; k += k_of_depth(format->kernel, panel->w->shape[1])) {
        gemm_operand columns = part_of_w(panel, panel->n0, k);
        unpack_int8_panel(&columns, from_row(packed, k).data, packed.stride);
    }
}

static void restore_spills(const filter_panel *panel) {
    const weights_format *format = panel->format;
    for (int64_t n0 = panel->n0; n0 < min(panel->n0 + format->kernel->nr, format->n); n0 += LANES32) {
        const spills listed = spills_from(format, panel->matrix, n0 / LANES32);
        for (int64_t spill = listed.starts[0]; spill < listed.starts[1]; spill++) {
            gemm_operand part = part_of_w(panel, n0, listed.ks[spill]);
            restore_spill(&part, listed.vectors + spill * VECTOR_BYTES);
        }
    }
}

static tn_status unpack(UNUSED const tn_host *host, UNUSED void *instance, const tn_form *form,
                        const void *memory, const tn_tensor *values) {
    const weights_format format = named_form(form, values).panels;
    for (int64_t index = 0; index < panel_count(&format); index++) {
        const filter_panel panel = panel_at(values, &format, memory, index);
        unpack_panel(&panel);
        if (weights_are_narrow(&format, memory))
            restore_spills(&panel);
    }
    return TN_OK;
}

tn_status use_integer_form(tn_prepared *prepared, const integer_form *form) {
    char name[96];
    snprintf(name, sizeof name, "%lld groups of 8-bit filters%s%s", (long long)form->panels.matrices,
             form->panels.max_spills > 0 ? " with spills" : "",
             form->transformed.kernel ? " for F(2x2, 3x3)" : "");
    tn_form request = {.size = sizeof request,
                       .input = W,
                       .name = name,
                       .bytes = (uint64_t)form->bytes,
                       .pack = pack,
                       .unpack = unpack};
    return prepared->use_form(prepared, &request);
}
