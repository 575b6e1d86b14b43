#include "attempt.h"

#include <fenv.h>

#include "../cli/invocation.h"

static const tn_schema *schema_of(const attempt *which) {
    const tn_schema *schema;
    tn_schema_find(which->on->of->op, &schema);
    return schema;
}

static bool same_form(const tn_tensor *a, const tn_tensor *b) {
    return a->dtype == b->dtype && a->rank == b->rank &&
           memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(int64_t)) == 0;
}

static tn_status open_input(attempt *to, uint32_t i, const placement *where) {
    const tn_tensor *dense = to->input_views[i] = to->on->inputs[i];
    to->input_count = i + 1;
    if (is_host_input(schema_of(to), i))
        return TN_OK;
    placed_describe(&to->inputs[i], dense, to->on->of->inputs[i].layout, where);
    tn_status status = placed_allocate(&to->inputs[i]);
    if (status != TN_OK)
        return status;
    placed_write(&to->inputs[i], dense);
    to->input_views[i] = &to->inputs[i].tensor;
    return placed_send(&to->inputs[i], (int)i == to->in_place);
}

static tn_status open_output(attempt *to, uint32_t i, const placement *where) {
    to->output_count = i + 1;
    if (i == 0 && to->in_place >= 0) {
        to->output_views[0] = to->input_views[to->in_place];
        return TN_OK;
    }
    placed_describe(&to->outputs[i], to->on->expected[i], to->on->of->output_layouts[i], where);
    to->output_views[i] = &to->outputs[i].tensor;
    tn_status status = placed_allocate(&to->outputs[i]);
    return status == TN_OK ? placed_send(&to->outputs[i], true) : status;
}

tn_status attempt_open(attempt *to, const trial *on, bool guard_at_end, uint8_t poison) {
    placement where = {.context = on->subject.context,
                       .device = on->subject.device,
                       .guard_at_end = guard_at_end,
                       .poison = poison};
    int wanted = on->of->in_place - 1;
    memset(to, 0, sizeof *to);
    to->on = on;
    to->in_place = wanted >= 0 && same_form(on->inputs[wanted], on->expected[0]) ? wanted : -1;
    to->workspace.where = where;
    tn_status status = guard_at_end ? TN_OK : tn_stream_create(where.context, where.device, &to->stream);
    for (uint32_t i = 0; i < CASE_INPUTS && status == TN_OK; i++)
        status = on->inputs[i] ? open_input(to, i, &where) : TN_OK;
    for (uint32_t i = 0; i < MAX_OUTPUTS && status == TN_OK; i++)
        status = on->expected[i] ? open_output(to, i, &where) : TN_OK;
    return status;
}

void attempt_close(attempt *which) {
    tn_stream_destroy(which->on->subject.context, which->on->subject.device, which->stream);
    for (int i = 0; i < CASE_INPUTS; i++)
        placed_free(&which->inputs[i]);
    for (int i = 0; i < MAX_OUTPUTS; i++)
        placed_free(&which->outputs[i]);
    placed_free(&which->workspace);
}

tn_status attempt_prepare(const attempt *which, bool decoys, tn_plan **plan) {
    const trial *on = which->on;
    tn_attr attrs[CASE_ATTRS];
    tn_request request = {.size = sizeof request,
                          .op = on->of->op,
                          .inputs = which->input_views,
                          .input_count = which->input_count,
                          .outputs = which->output_views,
                          .output_count = which->output_count,
                          .attrs = attrs,
                          .attr_count = case_attrs(on->of, decoys, attrs)};
    return tn_prepare(on->subject.context, &request,
                      &(tn_options){.size = sizeof(tn_options), .backends = on->subject.backend}, plan);
}

/* The rounding mode, and whether subnormals are flushed or exceptions trap. */
static uint64_t floating_point_mode(void) {
    volatile float tiny = 0x1p-140F, one = 1, small = 0x1p-30F;
    uint64_t behaviour = (tiny * one != 0) | (one + small > 1) << 1 | (one - small < 1) << 2;
    return (uint64_t)fegetround() << 32 | (uint64_t)fegetexcept() << 8 | behaviour;
}

static uint32_t run_time_attrs(const attempt *which, bool decoys, tn_attr *attrs) {
    tn_attr all[CASE_ATTRS];
    uint32_t count = 0, given = case_attrs(which->on->of, decoys, all);
    for (const tn_field *const *field = schema_of(which)->attrs; *field; field++)
        for (uint32_t i = 0; i < given; i++)
            if ((*field)->flags & TN_FIELD_RUN_TIME && strcmp(all[i].name, (*field)->name) == 0)
                attrs[count++] = all[i];
    return count;
}

/* A workspace starts on 64 bytes, so a guard can touch its end only if it is rounded up. The poison checks
 * the rest. */
static tn_status open_workspace(attempt *which, const tn_plan *plan, tn_options *options) {
    int64_t bytes = (int64_t)tn_plan_workspace_size(plan);
    if (!bytes)
        return TN_OK;
    placement where = which->workspace.where;
    where.guard_at_end &= bytes % 64 == 0 && where.device.type == TN_DEVICE_CPU;
    tn_tensor like = tn_tensor_of(NULL, TN_U8, 1, &bytes);
    placed_describe(&which->workspace, &like, WORKSPACE, &where);
    tn_status status = placed_allocate(&which->workspace);
    options->workspace = which->workspace.tensor.data;
    options->workspace_size = (uint64_t)bytes;
    return status == TN_OK ? placed_send(&which->workspace, true) : status;
}

static bool check_memory(const attempt *which, placed *operand, const char *name, const tn_tensor *result) {
    int64_t offset;
    if (!operand->host)
        return true;
    if (placed_fetch(operand) != TN_OK)
        return reject(which->on, "cannot read %s back from the device: %s", name, tn_last_error());
    if (result)
        placed_read(operand, result);
    if (!placed_find_damage(operand, &offset))
        return true;
    if (operand->snapshot)
        return reject(which->on, "it changed input %s, at byte %" PRId64 " from its first element", name,
                      offset);
    return reject(which->on, "it wrote outside the elements of %s, at byte %" PRId64 " from the first", name,
                  offset);
}

static bool check_operands(attempt *which, tn_tensor *const outputs[MAX_OUTPUTS]) {
    const tn_schema *schema = schema_of(which);
    bool intact = check_memory(which, &which->workspace, "the workspace", NULL);
    for (uint32_t i = 0; intact && i < which->input_count; i++)
        if (which->inputs[i].host)
            intact = check_memory(which, &which->inputs[i], schema->inputs[i]->name,
                                  (int)i == which->in_place ? outputs[0] : NULL);
    for (uint32_t i = 0; intact && i < which->output_count; i++)
        intact = check_memory(which, &which->outputs[i], schema->outputs[i]->name, outputs[i]);
    return intact;
}

bool attempt_run(attempt *which, const tn_plan *plan, bool decoys, tn_tensor *const outputs[MAX_OUTPUTS],
                 tn_status *status) {
    const venue *subject = &which->on->subject;
    tn_attr attrs[CASE_ATTRS];
    tn_options options = {.size = sizeof options,
                          .stream = which->stream,
                          .attrs = attrs,
                          .attr_count = run_time_attrs(which, decoys, attrs)};
    if (open_workspace(which, plan, &options) != TN_OK)
        return reject(which->on, "cannot allocate its workspace of %" PRIu64 " bytes",
                      tn_plan_workspace_size(plan));
    const void *inputs[CASE_INPUTS] = {0};
    void *results[MAX_OUTPUTS] = {0};
    for (uint32_t i = 0; i < which->input_count; i++)
        inputs[i] = which->input_views[i] ? which->input_views[i]->data : NULL;
    for (uint32_t i = 0; i < which->output_count; i++)
        results[i] = which->output_views[i]->data;

    fenv_t saved;
    fegetenv(&saved);
    uint64_t mode = floating_point_mode();
    if (which->before_run)
        which->before_run(which->argument);
    *status = tn_plan_run(plan, inputs, results, &options);
    bool mode_kept = floating_point_mode() == mode;
    fesetenv(&saved);
    if (!mode_kept)
        return reject(which->on, "it changed the floating-point mode (rounding, flushing or traps)");
    if (tn_synchronize(subject->context, subject->device, which->stream) != TN_OK)
        return reject(which->on, "the stream failed: %s", tn_last_error());
    return check_operands(which, outputs);
}
