#include "launch.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdio.h>

#include "scheduler.h"

static bool same_dtype_and_shape(const tn_tensor *a, const tn_tensor *b) {
    return a->dtype == b->dtype && a->rank == b->rank &&
           memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(int64_t)) == 0;
}

static tn_status open_buffer(const launch *run, buffer *operand, const tn_tensor *dense,
                             operand_layout chosen, const int64_t *strides) {
    tn_tensor like = *dense;
    like.strides = strides;
    buffer_describe(operand, &like, chosen, &run->where);
    return buffer_allocate(operand);
}

static tn_status open_input(launch *run, uint32_t i) {
    const input_spec *spec = &run->result->test->inputs[i];
    run->input_count = i + 1;
    run->input_views[i] = run->result->inputs[i];
    if (is_host_input(run->result->schema, i))
        return TN_OK;

    buffer *operand = &run->inputs[i];
    run->input_views[i] = &operand->tensor;
    if (!is_alias(run->result->test, i))
        return open_buffer(run, operand, run->result->inputs[i], spec->layout, spec->strides);

    buffer_describe(operand, run->result->inputs[i], spec->layout, &run->where);
    operand->tensor.data = run->inputs[0].tensor.data;
    operand->tensor.byte_offset = run->inputs[0].tensor.byte_offset;
    return TN_OK;
}

static tn_status open_output(launch *run, uint32_t i) {
    const test_case *test = run->result->test;
    run->output_count = i + 1;
    if (i == 0 && run->in_place >= 0) {
        run->output_views[0] = run->input_views[run->in_place];
        return TN_OK;
    }

    run->output_views[i] = &run->outputs[i].tensor;
    return open_buffer(run, &run->outputs[i], run->result->expected[i], test->output_layouts[i],
                       test->output_strides[i]);
}

tn_status launch_open(launch *run, const case_result *result, launch_style style) {
    const backend_ref *subject = &result->subject;
    memset(run, 0, sizeof *run);
    run->result = result;
    run->where = (placement){.context = subject->context,
                             .device = subject->device,
                             .stream = subject->streams[style.stream],
                             .guard_at_end = style.guard_at_end,
                             .poison = style.poison};

    int wanted = result->test->in_place - 1;
    run->in_place =
        wanted >= 0 && same_dtype_and_shape(result->inputs[wanted], result->expected[0]) ? wanted : -1;

    tn_status status = TN_OK;
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS && status == TN_OK; i++)
        if (result->inputs[i])
            status = open_input(run, i);
    for (uint32_t i = 0; i < TN_MAX_OUTPUTS && status == TN_OK; i++)
        if (result->expected[i])
            status = open_output(run, i);

    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS && status == TN_OK && style.has_producers; i++) {
        run->producers[i] = producer_open(subject, &run->inputs[i]);
        run->inputs[i].is_produced = run->producers[i].plan;
    }
    return status;
}

void launch_close(launch *run) {
    for (int i = 0; i < TN_MAX_INPUT_FIELDS; i++) {
        producer_close(&run->producers[i]);
        buffer_free(&run->inputs[i]);
    }
    for (int i = 0; i < TN_MAX_OUTPUTS; i++)
        buffer_free(&run->outputs[i]);
    buffer_free(&run->workspace);
}

static tn_request request_of(const launch *run, tn_attr attrs[TN_MAX_ATTRS]) {
    return (tn_request){.size = sizeof(tn_request),
                        .op = run->result->test->op,
                        .inputs = run->input_views,
                        .input_count = run->input_count,
                        .outputs = run->output_views,
                        .output_count = run->output_count,
                        .attrs = attrs,
                        .attr_count = case_attrs(run->result->test, attrs)};
}

tn_status launch_prepare(const launch *run, tn_plan **plan) {
    const backend_ref *subject = &run->result->subject;
    tn_attr attrs[TN_MAX_ATTRS];
    tn_request request = request_of(run, attrs);
    tn_options options = {.size = sizeof options, .backends = subject->backend};
    return tn_prepare(subject->context, &request, &options, plan);
}

tn_status launch_probe(const launch *run, tn_plan **probe) {
    const backend_ref *subject = &run->result->subject;
    tn_attr attrs[TN_MAX_ATTRS];
    tn_request request = request_of(run, attrs);
    tn_options options = {.size = sizeof options, .backends = subject->backend};
    return tn_plan_probe(subject->context, &request, &options, subject->device, probe);
}

/* A workspace starts on a multiple of 64 bytes, so a guard can touch its end only if its size is such a
 * multiple too. Otherwise the poison finds an overrun. */
static tn_status open_workspace(launch *run, int64_t bytes) {
    if (bytes == run->workspace.shape.lengths[0])
        return TN_OK;
    buffer_free(&run->workspace);
    if (bytes == 0)
        return TN_OK;

    placement where = run->where;
    where.guard_at_end &= bytes % 64 == 0 && where.device.type == TN_DEVICE_CPU;
    tn_tensor like = tn_tensor_of(NULL, TN_U8, 1, &bytes);
    buffer_describe(&run->workspace, &like, WORKSPACE, &where);
    return buffer_allocate(&run->workspace);
}

/* `dense` is NULL for an output. */
static bool load(const launch *run, buffer *operand, const tn_tensor *dense, bool is_written) {
    if (!operand->host)
        return true;

    buffer_poison(operand);
    if (dense)
        buffer_write(operand, dense);
    return buffer_stage(operand, is_written) == TN_OK ||
           reject(run->result, "a copy to the device failed: %s", tn_last_error());
}

static bool load_workspace(launch *run, const tn_plan *plan) {
    if (open_workspace(run, (int64_t)tn_plan_workspace_size(plan)) != TN_OK)
        return reject(run->result, "cannot allocate its workspace of %" PRIu64 " bytes",
                      tn_plan_workspace_size(plan));
    return load(run, &run->workspace, NULL, true);
}

bool launch_load(launch *run, const tn_plan *plan) {
    bool loaded = load_workspace(run, plan);
    for (int i = 0; loaded && i < TN_MAX_INPUT_FIELDS; i++)
        loaded = load(run, &run->inputs[i], run->result->inputs[i], i == run->in_place);
    for (int i = 0; loaded && i < TN_MAX_OUTPUTS; i++)
        loaded = load(run, &run->outputs[i], NULL, true);
    return loaded;
}

/* Enqueues the copies and the producers, so that they are still pending when the kernel is called. */
static tn_status deliver(launch *run) {
    tn_status status = buffer_deliver(&run->workspace);
    for (int i = 0; i < TN_MAX_OUTPUTS && status == TN_OK; i++)
        status = buffer_deliver(&run->outputs[i]);
    for (int i = 0; i < TN_MAX_INPUT_FIELDS && status == TN_OK; i++)
        status = buffer_deliver(&run->inputs[i]);
    for (int i = 0; i < TN_MAX_INPUT_FIELDS && status == TN_OK; i++)
        if (run->producers[i].plan)
            status = producer_run(&run->producers[i], &run->inputs[i]);
    return status;
}

static uint32_t run_time_attrs(const launch *run, tn_attr *attrs) {
    uint32_t count = 0;
    for (const tn_field *const *field = run->result->schema->attrs; *field; field++)
        if ((*field)->flags & TN_FIELD_RUN_TIME)
            attrs[count++] =
                (tn_attr){.name = (*field)->name, .value = get_attr(run->result->test, (*field)->name)};
    return count;
}

tn_status launch_enqueue(const launch *run, const tn_plan *plan, void *stream) {
    tn_attr attrs[TN_MAX_ATTRS];
    tn_options options = {.size = sizeof options,
                          .stream = stream,
                          .attrs = attrs,
                          .attr_count = run_time_attrs(run, attrs),
                          .workspace = run->workspace.tensor.data,
                          .workspace_size = tn_plan_workspace_size(plan)};

    const void *inputs[TN_MAX_INPUT_FIELDS] = {0};
    void *outputs[TN_MAX_OUTPUTS] = {0};
    for (uint32_t i = 0; i < run->input_count; i++)
        inputs[i] = run->input_views[i] ? run->input_views[i]->data : NULL;
    for (uint32_t i = 0; i < run->output_count; i++)
        outputs[i] = run->output_views[i] ? run->output_views[i]->data : NULL;
    return tn_plan_run(plan, inputs, outputs, &options);
}

bool launch_start(launch *run, const tn_plan *plan) {
    if (deliver(run) != TN_OK)
        return reject(run->result, "a copy on the device failed: %s", tn_last_error());

    femode_t saved;
    fegetmode(&saved);
    uint64_t mode = floating_point_mode();
    if (run->before_run)
        run->before_run(run->argument);
    run->declared = *tn_plan_precision(plan);
    run->status = run->capture ? tn_capture_replay(run->capture, run->where.stream)
                               : launch_enqueue(run, plan, run->where.stream);
    bool mode_kept = floating_point_mode() == mode;
    fesetmode(&saved);

    snprintf(run->error, sizeof run->error, "%s", run->status == TN_OK ? "" : tn_last_error());
    if (!mode_kept)
        return reject(run->result, "it changed the floating-point mode (rounding, flushing or traps)");
    if (a_task_changed_the_mode())
        return reject(run->result,
                      "one of its tasks left the floating-point mode changed (rounding, flushing or traps)");
    return true;
}

/* Reads an operand back into `dense`, unless that is NULL, and looks for bytes that must not have changed. */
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

static bool synchronize(const launch *run) {
    return tn_synchronize(run->where.context, run->where.device, run->where.stream) == TN_OK ||
           reject(run->result, "the stream failed: %s", tn_last_error());
}

/* Only the copies wait for the stream, as in an application. The stream is synchronised after the operands
 * are read. */
bool launch_finish(launch *run) {
    const case_result *result = run->result;
    const tn_schema *schema = result->schema;

    bool intact = true;
    for (uint32_t i = 0; intact && i < run->output_count; i++)
        intact = check_memory(run, &run->outputs[i], schema->outputs[i]->name, result->actual[i]);
    for (uint32_t i = 0; intact && i < run->input_count; i++)
        intact = check_memory(run, &run->inputs[i], input_field(schema, i)->name,
                              (int)i == run->in_place ? result->actual[0] : NULL);

    return intact && check_memory(run, &run->workspace, "the workspace", NULL) && synchronize(run);
}

/* A kernel that wrongly keeps something from this run, such as transformed filters, then keeps zeros. */
static bool run_on_zeros(launch *run, const tn_plan *plan) {
    bool loaded = load_workspace(run, plan);
    for (buffer *input = run->inputs; loaded && input < run->inputs + TN_MAX_INPUT_FIELDS; input++) {
        input->where.poison = 0;
        loaded = load(run, input, NULL, true);
        input->where.poison = run->where.poison;
    }
    return loaded && launch_start(run, plan) && synchronize(run);
}

bool launch_run(launch *run, const tn_plan *plan) {
    if (run->result->test->scenario == AFTER_ZEROS && !run_on_zeros(run, plan))
        return false;
    return launch_load(run, plan) && launch_start(run, plan) && launch_finish(run);
}
