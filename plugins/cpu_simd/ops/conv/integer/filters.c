/* Packing conv_integer's filters, and taking their spills out of the panels. */
#include <stdlib.h>

#include "../../../engine/gemm/pack_int8.h"
#include "../../../engine/gemm/zero_points.h"
#include "../../../engine/vec_dot.h"
#include "../conv.h"

/* With spills for more than one in so many vectors of B, pmaddwd's kernel is as fast. */
enum { VECTORS_PER_SPILL = 4 };

integer_form integer_form_of(const tn_tensor *w, int64_t groups, bool has_spills) {
    const int64_t taps = w->shape[w->rank - 1] * (w->rank == 4 ? w->shape[2] : 1);
    const gemm_kernel *kernel = gemm_kernel_for(TN_I8);
    integer_form form = {
        .panels = {.kernel = kernel, .n = w->shape[0] / groups, .k = taps * k_of_depth(kernel, w->shape[1])},
        .groups = groups};
    form.panels.matrix_bytes = whole_cache_lines(packed_b_size(kernel, form.panels.k, form.panels.n));
    form.vectors = divide_up(form.panels.n, LANES32);
    if (has_spills)
        form.max_spills = min(groups * form.vectors * form.panels.k / VECTORS_PER_SPILL + 1, INT32_MAX);

    task_memory parts = {0};
    reserve(&parts, groups * form.panels.matrix_bytes);
    form.sums_offset = reserve(&parts, groups * form.vectors * VECTOR_BYTES);
    form.starts_offset = reserve(&parts, (groups * form.vectors + 1) * (int64_t)sizeof(int32_t));
    form.ks_offset = reserve(&parts, form.max_spills * (int64_t)sizeof(int32_t));
    form.spills_offset = reserve(&parts, form.max_spills * VECTOR_BYTES);
    form.bytes = parts.part_bytes;
    return form;
}

/* The first start is this if the panels are whole. */
enum { NO_SPILLS = -1 };

spills spills_in(const integer_form *form, const char *memory) {
    const int32_t *starts = (const int32_t *)(memory + form->starts_offset);
    return (spills){.starts = starts[0] == NO_SPILLS ? NULL : starts,
                    .ks = (const int32_t *)(memory + form->ks_offset),
                    .vectors = memory + form->spills_offset};
}

/* A vector of columns, counted through all groups, with a row for each k. */
static row_view vector_of(const integer_form *form, const char *memory, int64_t vector) {
    const int64_t in_group = vector % form->vectors;
    b_view b = packed_b_view(form->panels.kernel, form->panels.k, form->panels.n,
                             memory + vector / form->vectors * form->panels.matrix_bytes);
    return (row_view){.data = (char *)b.data + in_group / NR_VECTORS * b.panel_stride +
                              in_group % NR_VECTORS * VECTOR_BYTES,
                      .stride = b.k_stride};
}

/* The filters of w from a vector's first on, for one tap. */
static gemm_operand tap_of(const tn_tensor *w, const integer_form *form, int64_t vector, int64_t tap) {
    const tn_image_strides strides = tn_image_strides_of(w, w->rank);
    const int64_t width = w->shape[w->rank - 1], n0 = vector % form->vectors * LANES32;
    const char *first =
        pixel_at(w, strides, vector / form->vectors * form->panels.n + n0, 0, tap / width, tap % width);
    return (gemm_operand){.kernel = form->panels.kernel,
                          .dtype = w->dtype,
                          .elements = tile_at(first, strides.batch, strides.channel),
                          .lines = min(form->panels.n - n0, form->panels.kernel->nr),
                          .depth = w->shape[1]};
}

typedef struct pack_job {
    const tn_tensor *w;
    const integer_form *form;
    char *memory;
} pack_job;

static void pack_panel(void *argument, int64_t task, UNUSED int32_t worker) {
    const pack_job *job = argument;
    const integer_form *form = job->form;
    const int64_t panels = divide_up(form->vectors, NR_VECTORS);
    const int64_t vector = task / panels * form->vectors + task % panels * NR_VECTORS;
    const row_view panel = vector_of(form, job->memory, vector);

    const int64_t tap_k = k_of_depth(form->panels.kernel, job->w->shape[1]);
    for (int64_t k = 0; k < form->panels.k; k += tap_k) {
        gemm_operand columns = tap_of(job->w, form, vector, k / tap_k);
        pack_int8_panel(&columns, from_row(panel, k).data, panel.stride);
    }
    sum_columns_of_b((b_view){.data = panel.data, .k_stride = panel.stride},
                     tap_of(job->w, form, vector, 0).lines, form->panels.k, false,
                     (uint32_t *)(job->memory + form->sums_offset + vector * VECTOR_BYTES));
}

/* The second byte of each pair that might saturate, and zeros elsewhere. */
static vu8 spill_of(vu8 weights) {
    enum { SECOND_BYTE = -256 };
    vi16 sums = signed_bytes(weights, false) + signed_bytes(weights, true);
    return weights & (vu8)(((sums > 2 * MAX_NARROW_WEIGHT) | (sums < -2 * MAX_NARROW_WEIGHT)) & SECOND_BYTE);
}

/* Lists the spills and leaves the panels as they are. Returns whether all had room. */
static bool list_spills(const integer_form *form, char *memory) {
    int32_t *starts = (int32_t *)(memory + form->starts_offset), *ks = (int32_t *)(memory + form->ks_offset);
    int64_t count = starts[0] = 0;
    for (int64_t vector = 0; vector < form->groups * form->vectors; vector++) {
        const row_view weights = vector_of(form, memory, vector);
        for (int64_t k = 0; k < form->panels.k; k++) {
            const vu8 spill = spill_of(load(from_row(weights, k).data));
            if (!any_bit(spill))
                continue;
            if (count == form->max_spills)
                return false;
            store(memory + form->spills_offset + count * VECTOR_BYTES, spill);
            ks[count++] = (int32_t)k;
        }
        starts[vector + 1] = (int32_t)count;
    }
    return true;
}

void pack_integer_form(const tn_host *host, const tn_tensor *w, const integer_form *form, char *memory) {
    pack_job job = {.w = w, .form = form, .memory = memory};
    run_tasks(host, form->groups * divide_up(form->vectors, NR_VECTORS), pack_panel, &job);
    if (form->max_spills == 0 || !list_spills(form, memory)) {
        *(int32_t *)(memory + form->starts_offset) = NO_SPILLS;
        return;
    }

    const spills listed = spills_in(form, memory);
    for (int64_t vector = 0; vector < form->groups * form->vectors; vector++)
        for (int64_t spill = listed.starts[vector]; spill < listed.starts[vector + 1]; spill++) {
            char *weights = from_row(vector_of(form, memory, vector), listed.ks[spill]).data;
            store(weights, load(weights) ^ load(listed.vectors + spill * VECTOR_BYTES));
        }
}

/* ---- The form of a constant. unpack gets no plan, so the name says what it holds. ---- */

static integer_form named_form(const tn_form *form, const tn_tensor *w) {
    return integer_form_of(w, strtoll(form->name, NULL, 10), strstr(form->name, "spills"));
}

static tn_status pack(const tn_call *call, const tn_form *form, void *memory) {
    const integer_form named = named_form(form, call->inputs[W]);
    pack_integer_form(call->host, call->inputs[W], &named, memory);
    return TN_OK;
}

static void unpack_vector(const tn_tensor *w, const integer_form *form, const char *memory, int64_t vector) {
    const spills listed = spills_in(form, memory);
    const int64_t tap_k = k_of_depth(form->panels.kernel, w->shape[1]);
    int64_t spill = listed.starts ? listed.starts[vector] : 0;
    const int64_t end = listed.starts ? listed.starts[vector + 1] : 0;

    for (int64_t k = 0; k < form->panels.k; k++) {
        vu8 weights = load(from_row(vector_of(form, memory, vector), k).data);
        if (spill < end && listed.ks[spill] == k)
            weights ^= load(listed.vectors + spill++ * VECTOR_BYTES);

        gemm_operand part = tap_of(w, form, vector, k / tap_k);
        part.elements = tile_from(part.elements, 0, k % tap_k * INT8_KR);
        part.depth = min(part.depth - k % tap_k * INT8_KR, INT8_KR);
        part.lines = min(part.lines, LANES32);
        unpack_int8_panel(&part, (const char *)&weights, VECTOR_BYTES);
    }
}

static tn_status unpack(UNUSED const tn_host *host, UNUSED void *instance, const tn_form *form,
                        const void *memory, const tn_tensor *values) {
    const integer_form named = named_form(form, values);
    for (int64_t vector = 0; vector < named.groups * named.vectors; vector++)
        unpack_vector(values, &named, memory, vector);
    return TN_OK;
}

tn_status use_integer_form(tn_prepared *prepared, const integer_form *form) {
    char name[64];
    snprintf(name, sizeof name, "%lld groups of 8-bit filters%s", (long long)form->groups,
             form->max_spills > 0 ? " with spills" : "");
    tn_form request = {.size = sizeof request,
                       .input = W,
                       .name = name,
                       .bytes = (uint64_t)form->bytes,
                       .pack = pack,
                       .unpack = unpack};
    return prepared->use_form(prepared, &request);
}
