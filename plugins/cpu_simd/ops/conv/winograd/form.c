/* Packing and transforming the filters. */
#include <stdlib.h>

#include "../../../engine/gemm/pack.h"
#include "../conv.h"

winograd_form winograd_form_of(const tn_tensor *w, int64_t groups, int64_t m) {
    weights_format transformed = weights_format_of(&PER_ISA(gemm_f32), groups, w->shape[0] / groups,
                                                   point_count(m) * w->shape[1], false);
    return (winograd_form){.m = m, .direct = filters_format(w, groups), .transformed = transformed};
}

typedef struct transform_job {
    winograd_form form;
    char *memory;
} transform_job;

/* One panel of a format, with a row for each k. */
static row_view panel_of(const weights_format *format, const char *matrix, int64_t panel) {
    b_view panels = packed_b_view(format->kernel, format->k, format->n, matrix);
    return (row_view){.data = (char *)panels.data + panel * panels.panel_stride, .stride = panels.k_stride};
}

static int64_t panels_per_group(const winograd_form *form) {
    return divide_up(form->direct.n, form->direct.kernel->nr);
}

static void transform_panel(void *argument, int64_t task, UNUSED int32_t worker) {
    const transform_job *job = argument;
    const winograd_form *form = &job->form;
    const gemm_kernel *direct = form->direct.kernel;
    const int64_t channels = form->direct.k / TAPS / TAPS;
    const int64_t group = task / panels_per_group(form), panel = task % panels_per_group(form);
    const row_view w = panel_of(&form->direct, job->memory + group * form->direct.matrix_bytes, panel);
    const row_view u = panel_of(&form->transformed, job->memory + u_offset(form, group), panel);

    for (int64_t c = 0; c < channels; c++)
        for (int64_t filter = 0; filter * direct->b_unit_size < w.stride; filter += LANES32) {
            row_view taps = {.data = from_row(w, c).data + filter * direct->b_unit_size,
                             .stride = channels * w.stride};
            row_view points = {.data = from_row(u, c).data + filter * (int64_t)sizeof(float),
                               .stride = channels * u.stride};
            if (!transforms_for(form->m)->filters(taps, direct->b_dtype, points))
                *has_huge_weight(form, job->memory) = true;
        }
}

void pack_winograd_form(const tn_host *host, const tn_tensor *w, const winograd_form *form, char *memory) {
    transform_job job = {.form = *form, .memory = memory};
    copy_filter_panels(host, w, group_count(form), memory, false);
    *has_huge_weight(form, memory) = false;
    run_tasks(host, group_count(form) * panels_per_group(form), transform_panel, &job);
}

typedef struct rounding_job {
    const fixed_format *format;
    b_view u;
    char *target;
} rounding_job;

static void round_chunk(void *argument, int64_t chunk, UNUSED int32_t worker) {
    const rounding_job *job = argument;
    pack_fixed_chunk(job->format, &(panel_source){.pack_b = block_of_panels, .state = &job->u}, chunk,
                     job->target);
}

/* The balance needs all the filters of a point, so the form is first made in f32. */
static tn_status pack_fixed(const tn_call *call, const winograd_form *form, char *memory) {
    const winograd_form plain = winograd_form_of(call->inputs[W], group_count(form), form->m);
    char *floats = malloc((size_t)winograd_form_bytes(&plain));
    if (!floats)
        return out_of_memory(call);
    pack_winograd_form(call->host, call->inputs[W], &plain, floats);
    memcpy(memory, floats, (size_t)u_offset(form, 0));

    const weights_format *u = &form->transformed;
    for (int64_t group = 0; group < group_count(form); group++) {
        rounding_job job = {.format = &form->fixed,
                            .u = packed_b_view(u->kernel, u->k, u->n, floats + u_offset(&plain, group)),
                            .target = memory + u_offset(form, group)};
        run_tasks(call->host, point_count(form->m) * form->fixed.chunks, round_chunk, &job);
    }
    free(floats);
    return TN_OK;
}

static tn_status pack(const tn_call *call, UNUSED const tn_form *request, void *memory) {
    const winograd_form *form = &((const conv_plan *)call->plan)->winograd.form;
    if (is_fixed_point(form))
        return pack_fixed(call, form, memory);
    pack_winograd_form(call->host, call->inputs[W], form, memory);
    return TN_OK;
}

/* unpack gets no plan, so the form's name starts with the number of groups. */
static tn_status unpack(const tn_host *host, UNUSED void *instance, const tn_form *form, const void *memory,
                        const tn_tensor *values) {
    copy_filter_panels(host, values, strtoll(form->name, NULL, 10), memory, true);
    return TN_OK;
}

tn_status use_winograd_form(tn_prepared *prepared, const winograd_form *form) {
    char name[96];
    snprintf(name, sizeof name, "%lld groups of filters for F(%dx%d, 3x3)%s", (long long)group_count(form),
             (int)form->m, (int)form->m, is_fixed_point(form) ? " in fixed point" : "");
    tn_form request = {.size = sizeof request,
                       .input = W,
                       .name = name,
                       .bytes = (uint64_t)winograd_form_bytes(form),
                       .pack = pack,
                       .unpack = unpack};
    return prepared->use_form(prepared, &request);
}
