#include "program.h"

#include <stdlib.h>
#include <time.h>

#include "graph/ir/folding.h"
#include "graph/passes/fuse.h"
#include "graph/schedule/schedule.h"

/* How a run finds an operand's buffer. The operand's offset in the buffer is part of the plan. */
typedef struct address {
    buffer_kind kind;
    int32_t index;     /* Of the input, the output, or the workspace's device. */
    const void *fixed; /* IN_FOLDED. A plan holds its constants, so IN_WEIGHT needs no pointer. */
} address;

/* The operands of a transfer, as vectors. Each run fills in their data. */
typedef struct transfer {
    int64_t count;
    tn_tensor source, target;
} transfer;

typedef struct upload_list {
    struct upload_list *next;
    tn_tensor *tensor;
} upload_list;

/* A call or a transfer, ready to run. */
typedef struct step {
    struct step *next;
    tn_plan *plan; /* NULL for a transfer. */
    transfer *transfer;
    int32_t device;
    const char *subject;
    call_stats *stats;
    int32_t input_count, output_count;
    address inputs[TN_MAX_INPUT_FIELDS], outputs[TN_MAX_OUTPUTS];
} step;

typedef struct compilation {
    session *owner;
    const partition *source;
    const argument *arguments;
    program *result;
    arena scratch;
} compilation;

static void trace_inputs(const compilation *job, trace *tracer, node **nodes) {
    for (int32_t i = 0; i < job->source->input_count; i++) {
        const partition_input *input = &job->source->inputs[i];
        const argument *given = &job->arguments[i];
        node **traced = &nodes[i];
        if (input->decides_shape) {
            *traced = folded(tracer, input->dtype, &given->shape, given->data);
        } else {
            *traced = add_node(tracer, INPUT, input->dtype, &given->shape, (node_list){0});
            (*traced)->input_index = i;
        }
    }
}

node *add_result(trace *tracer, node *value) {
    node *alias = add_node(tracer, RESHAPE, value->dtype, &value->shape, NODES(value));
    alias->use_count = 1;
    return alias;
}

static scheduled_call *trace_and_schedule(compilation *job) {
    const partition *source = job->source;
    trace tracer = {.tenon = &job->owner->tenon, .memory = &job->scratch};
    node **inputs = NEW(&job->scratch, node *, source->input_count);
    node **outputs = NEW(&job->scratch, node *, source->output_count);
    trace_inputs(job, &tracer, inputs);
    source->trace(source, &tracer, inputs, outputs);

    job->result->output_shapes = NEW(&job->result->memory, shape, source->output_count);
    for (int32_t i = 0; i < source->output_count; i++)
        job->result->output_shapes[i] = outputs[i]->shape;

    count_uses(&tracer);
    fuse(&tracer, job->owner->disabled_passes);
    return schedule(&tracer, (node_list){outputs, source->output_count}, job->owner->disabled_passes);
}

/* Returns the data of an IN_FOLDED buffer on its device, in memory that lasts as long as the program. */
static const void *keep_folded(program *result, const buffer *storage) {
    if (storage->weight)
        return plain_weight_on(result->tenon, storage->weight, storage->device);
    if (storage->device == HOST)
        return copy_into(&result->memory, storage->data, (size_t)storage->bytes);

    upload_list *added = NEW(&result->memory, upload_list, 1);
    tn_tensor values = tn_tensor_of((void *)storage->data, TN_U8, 1, &storage->bytes);
    *added = (upload_list){result->uploads, upload(result->tenon, &values, storage->device)};
    result->uploads = added;
    return added->tensor->data;
}

/* Returns the tensor to prepare a plan with, and sets the address that each run resolves. */
static tn_tensor locate(program *result, const buffer_view *operand, address *located) {
    const buffer *storage = operand->storage;
    *located = (address){.kind = storage->kind, .index = storage->index};
    if (storage->kind == IN_WORKSPACE)
        located->index = storage->device;

    if (storage->kind == IN_WEIGHT)
        return weight_view(storage->weight, operand->dtype, &operand->shape, &operand->layout);
    if (storage->kind == IN_FOLDED)
        located->fixed = keep_folded(result, storage);

    tn_tensor tensor = tensor_at(located->fixed, operand->dtype, &operand->shape, &operand->layout);
    tensor.byte_offset += (uint64_t)storage->offset;
    tensor.device = result->tenon->devices[storage->device].id;
    return tensor;
}

static tn_tensor as_vector(const tn_tensor *row_major, const int64_t *count) {
    tn_tensor vector = *row_major;
    vector.rank = 1;
    vector.shape = count;
    vector.strides = NULL;
    return vector;
}

static transfer *prepare_transfer(program *result, const tn_request *request) {
    transfer *prepared = NEW(&result->memory, transfer, 1);
    prepared->count = tn_tensor_count(request->inputs[0]);
    prepared->source = as_vector(request->inputs[0], &prepared->count);
    prepared->target = as_vector(request->outputs[0], &prepared->count);
    return prepared;
}

static void describe_step(program *result, const scheduled_call *call, step *prepared,
                          request_builder *builder) {
    request_start(builder, call->op);
    for (int32_t i = 0; i < call->input_count; i++)
        if (call->inputs[i]) {
            request_add_input(builder, locate(result, call->inputs[i], &prepared->inputs[i]));
        } else {
            request_skip_input(builder);
            prepared->inputs[i].kind = IN_FOLDED; /* With a NULL pointer. */
        }
    for (int32_t i = 0; i < call->output_count; i++)
        request_add_output(builder, locate(result, call->outputs[i], &prepared->outputs[i]));
}

static void prepare_step(compilation *job, const scheduled_call *call, step *prepared) {
    const engine *tenon = &job->owner->tenon;
    prepared->subject = call->origin->subject;
    prepared->device = call->device;
    prepared->input_count = call->input_count;
    prepared->output_count = call->output_count;
    set_failure_subject(prepared->subject);

    request_builder builder;
    describe_step(job->result, call, prepared, &builder);
    if (call->kind == TRANSFER)
        prepared->transfer = prepare_transfer(job->result, &builder.request);
    else if (call->kind == INTERNAL_CALL)
        check(tn_prepare(tenon->internal_context, &builder.request, NULL, &prepared->plan));
    else
        check(tn_prepare(tenon->context, &builder.request, &tenon->options, &prepared->plan));

    /* The report lists a transfer under its device. */
    const char *runner = prepared->plan ? tn_plan_backend(prepared->plan) : tenon->devices[call->device].name;
    prepared->stats = call_stats_for(&job->owner->records, call->origin, call->op.name, runner);
}

static void compile(void *untyped) {
    compilation *job = untyped;
    const scheduled_call *calls = trace_and_schedule(job);

    for (int32_t device = 0; device < job->owner->tenon.device_count; device++)
        job->result->workspace_bytes[device] = plan_workspace(calls, device);

    step **end = &job->result->steps;
    for (const scheduled_call *call = calls; call; call = call->next) {
        *end = NEW(&job->result->memory, step, 1);
        prepare_step(job, call, *end);
        end = &(*end)->next;
    }
}

program *program_create(session *owner, const partition *source, const argument *arguments) {
    compilation job = {owner, source, arguments, .result = allocate_or_fail(sizeof(program))};
    atomic_init(&job.result->references, 1);
    job.result->tenon = &owner->tenon;

    tn_status status = with_session_locked(owner, compile, &job);
    arena_free(&job.scratch);
    if (status == TN_OK)
        return job.result;

    program_release(job.result);
    rethrow(status);
}

void program_release(program *self) {
    if (!self || atomic_fetch_sub(&self->references, 1) != 1)
        return;

    for (const step *each = self->steps; each; each = each->next)
        tn_plan_destroy(each->plan);
    for (const upload_list *each = self->uploads; each; each = each->next)
        tn_tensor_destroy(each->tensor);
    arena_free(&self->memory);
    free(self);
}

static void *pointer_to(address located, const argument *arguments, void *const *outputs,
                        const workspace *memory) {
    switch (located.kind) {
    case IN_WORKSPACE:
        return memory->blocks[located.index]->data;
    case IN_INPUT:
        return (void *)arguments[located.index].data;
    case IN_OUTPUT:
        return outputs[located.index];
    default:
        return (void *)located.fixed;
    }
}

static int64_t now_in_nanoseconds(void) {
    enum { NANOSECONDS_PER_SECOND = 1000000000 };
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

static tn_status run_step(const program *self, const step *next, const void *const *inputs,
                          void *const *outputs, void *stream) {
    tn_options options = {.size = sizeof options, .stream = stream};
    if (next->plan)
        return tn_plan_run(next->plan, inputs, outputs, stream ? &options : NULL);

    tn_tensor source = next->transfer->source;
    tn_tensor target = next->transfer->target;
    source.data = (void *)inputs[0];
    target.data = outputs[0];
    return tn_tensor_copy(self->tenon->context, &source, &target, stream);
}

/* Every output is downloaded or is computed on the host, so no device has work left after the last step. */
void program_run(const program *self, const argument *arguments, void *const *outputs,
                 const workspace *memory) {
    int64_t started = now_in_nanoseconds();
    for (const step *each = self->steps; each; each = each->next) {
        const void *read[TN_MAX_INPUT_FIELDS] = {0};
        void *written[TN_MAX_OUTPUTS] = {0};
        for (int32_t i = 0; i < each->input_count; i++)
            read[i] = pointer_to(each->inputs[i], arguments, outputs, memory);
        for (int32_t i = 0; i < each->output_count; i++)
            written[i] = pointer_to(each->outputs[i], arguments, outputs, memory);

        set_failure_subject(each->subject);
        check(run_step(self, each, read, written, memory->streams[each->device]));

        int64_t ended = now_in_nanoseconds();
        call_stats_add(each->stats, ended - started);
        started = ended;
    }
    set_failure_subject(NULL);
}
