#include "launch.h"

#include <fenv.h>
#include <inttypes.h>

static bool same_form(const tn_tensor *a, const tn_tensor *b) {
    return a->dtype == b->dtype && a->rank == b->rank &&
           memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(int64_t)) == 0;
}

static tn_status open_input(launch *run, uint32_t i, const placement *where) {
    const tn_tensor *dense = run->input_views[i] = run->result->inputs[i];
    run->input_count = i + 1;
    if (is_host_input(run->result->schema, i))
        return TN_OK;
    buffer_describe(&run->inputs[i], dense, run->result->test->inputs[i].layout, where);
    tn_status status = buffer_allocate(&run->inputs[i]);
    if (status != TN_OK)
        return status;
    buffer_write(&run->inputs[i], dense);
    run->input_views[i] = &run->inputs[i].tensor;
    return buffer_send(&run->inputs[i], (int)i == run->in_place);
}

static tn_status open_output(launch *run, uint32_t i, const placement *where) {
    run->output_count = i + 1;
    if (i == 0 && run->in_place >= 0) {
        run->output_views[0] = run->input_views[run->in_place];
        return TN_OK;
    }
    buffer_describe(&run->outputs[i], run->result->expected[i], run->result->test->output_layouts[i], where);
    run->output_views[i] = &run->outputs[i].tensor;
    tn_status status = buffer_allocate(&run->outputs[i]);
    return status == TN_OK ? buffer_send(&run->outputs[i], true) : status;
}

tn_status launch_open(launch *run, const case_result *result, bool guard_at_end, uint8_t poison) {
    placement where = {.context = result->subject.context,
                       .device = result->subject.device,
                       .guard_at_end = guard_at_end,
                       .poison = poison};
    int wanted = result->test->in_place - 1;
    memset(run, 0, sizeof *run);
    run->result = result;
    run->in_place = wanted >= 0 && same_form(result->inputs[wanted], result->expected[0]) ? wanted : -1;
    run->workspace.where = where;
    tn_status status = guard_at_end ? TN_OK : tn_stream_create(where.context, where.device, &run->stream);
    for (uint32_t i = 0; i < CASE_INPUTS && status == TN_OK; i++)
        if (result->inputs[i])
            status = open_input(run, i, &where);
    for (uint32_t i = 0; i < MAX_OUTPUTS && status == TN_OK; i++)
        if (result->expected[i])
            status = open_output(run, i, &where);
    return status;
}

void launch_close(launch *run) {
    tn_stream_destroy(run->result->subject.context, run->result->subject.device, run->stream);
    for (int i = 0; i < CASE_INPUTS; i++)
        buffer_free(&run->inputs[i]);
    for (int i = 0; i < MAX_OUTPUTS; i++)
        buffer_free(&run->outputs[i]);
    buffer_free(&run->workspace);
}

tn_status launch_prepare(const launch *run, bool decoys, tn_plan **plan) {
    const case_result *result = run->result;
    tn_attr attrs[MAX_ATTRS];
    tn_request request = {.size = sizeof request,
                          .op = result->test->op,
                          .inputs = run->input_views,
                          .input_count = run->input_count,
                          .outputs = run->output_views,
                          .output_count = run->output_count,
                          .attrs = attrs,
                          .attr_count = case_attrs(result->test, decoys, attrs)};
    return tn_prepare(result->subject.context, &request,
                      &(tn_options){.size = sizeof(tn_options), .backends = result->subject.backend}, plan);
}

/* The rounding mode, and whether subnormals are flushed or exceptions trap. */
static uint64_t floating_point_mode(void) {
    volatile float tiny = 0x1p-140F, one = 1, small = 0x1p-30F;
    uint64_t behaviour = (tiny * one != 0) | (one + small > 1) << 1 | (one - small < 1) << 2;
    return (uint64_t)fegetround() << 32 | (uint64_t)fegetexcept() << 8 | behaviour;
}

static uint32_t run_time_attrs(const launch *run, bool decoys, tn_attr *attrs) {
    tn_attr all[MAX_ATTRS];
    uint32_t count = 0, given = case_attrs(run->result->test, decoys, all);
    for (const tn_field *const *field = run->result->schema->attrs; *field; field++)
        for (uint32_t i = 0; i < given; i++)
            if ((*field)->flags & TN_FIELD_RUN_TIME && strcmp(all[i].name, (*field)->name) == 0)
                attrs[count++] = all[i];
    return count;
}

/* A workspace starts on 64 bytes, so a guard can touch its end only if it is rounded up. The poison checks
 * the rest. */
static tn_status open_workspace(launch *run, const tn_plan *plan, tn_options *options) {
    int64_t bytes = (int64_t)tn_plan_workspace_size(plan);
    if (!bytes)
        return TN_OK;
    placement where = run->workspace.where;
    where.guard_at_end &= bytes % 64 == 0 && where.device.type == TN_DEVICE_CPU;
    tn_tensor like = tn_tensor_of(NULL, TN_U8, 1, &bytes);
    buffer_describe(&run->workspace, &like, WORKSPACE, &where);
    tn_status status = buffer_allocate(&run->workspace);
    options->workspace = run->workspace.tensor.data;
    options->workspace_size = (uint64_t)bytes;
    return status == TN_OK ? buffer_send(&run->workspace, true) : status;
}

static bool check_memory(const launch *run, buffer *operand, const char *name, const tn_tensor *dense) {
    int64_t offset;
    if (!operand->host)
        return true;
    if (buffer_fetch(operand) != TN_OK)
        return reject(run->result, "cannot read %s back from the device: %s", name, tn_last_error());
    if (dense)
        buffer_read(operand, dense);
    if (!buffer_find_damage(operand, &offset))
        return true;
    if (operand->snapshot)
        return reject(run->result, "it changed input %s, at byte %" PRId64 " from its first element", name,
                      offset);
    return reject(run->result, "it wrote outside the elements of %s, at byte %" PRId64 " from the first",
                  name, offset);
}

static bool check_operands(launch *run, tn_tensor *const outputs[MAX_OUTPUTS]) {
    const tn_schema *schema = run->result->schema;
    bool intact = check_memory(run, &run->workspace, "the workspace", NULL);
    for (uint32_t i = 0; intact && i < run->input_count; i++)
        if (run->inputs[i].host)
            intact = check_memory(run, &run->inputs[i], schema->inputs[i]->name,
                                  (int)i == run->in_place ? outputs[0] : NULL);
    for (uint32_t i = 0; intact && i < run->output_count; i++)
        intact = check_memory(run, &run->outputs[i], schema->outputs[i]->name, outputs[i]);
    return intact;
}

bool launch_run(launch *run, const tn_plan *plan, bool decoys, tn_tensor *const outputs[MAX_OUTPUTS],
                tn_status *status) {
    const backend_ref *subject = &run->result->subject;
    tn_attr attrs[MAX_ATTRS];
    tn_options options = {.size = sizeof options,
                          .stream = run->stream,
                          .attrs = attrs,
                          .attr_count = run_time_attrs(run, decoys, attrs)};
    if (open_workspace(run, plan, &options) != TN_OK)
        return reject(run->result, "cannot allocate its workspace of %" PRIu64 " bytes",
                      tn_plan_workspace_size(plan));
    const void *inputs[CASE_INPUTS] = {0};
    void *output_data[MAX_OUTPUTS] = {0};
    for (uint32_t i = 0; i < run->input_count; i++)
        inputs[i] = run->input_views[i] ? run->input_views[i]->data : NULL;
    for (uint32_t i = 0; i < run->output_count; i++)
        output_data[i] = run->output_views[i]->data;

    fenv_t saved;
    fegetenv(&saved);
    uint64_t mode = floating_point_mode();
    if (run->before_run)
        run->before_run(run->argument);
    *status = tn_plan_run(plan, inputs, output_data, &options);
    bool mode_kept = floating_point_mode() == mode;
    fesetenv(&saved);
    if (!mode_kept)
        return reject(run->result, "it changed the floating-point mode (rounding, flushing or traps)");
    if (tn_synchronize(subject->context, subject->device, run->stream) != TN_OK)
        return reject(run->result, "the stream failed: %s", tn_last_error());
    return check_operands(run, outputs);
}
