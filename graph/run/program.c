#include "program.h"

#include <stdlib.h>
#include <time.h>

#include "graph/ir/known.h"
#include "graph/passes/fuse.h"
#include "graph/schedule/schedule.h"

/* Where an operand's buffer is in a run. Its offset in that is part of the plan. */
typedef struct address {
    buffer_kind kind;
    int32_t index; /* Of the input, the output, or the workspace's device. */
    const void *fixed;
} address;

/* Vectors without data. */
typedef struct transfer {
    int64_t count;
    tn_tensor source, target;
} transfer;

typedef struct uploaded {
    struct uploaded *next;
    tn_tensor *tensor;
} uploaded;

typedef struct step {
    struct step *next;
    tn_plan *plan; /* NULL for a transfer. */
    transfer *transferred;
    int32_t device;
    const char *subject;
    tally *counted;
    int32_t input_count, output_count;
    address inputs[TN_MAX_INPUT_FIELDS], outputs[TN_MAX_OUTPUTS];
} step;

typedef struct compilation {
    session *owner;
    const partition *source;
    const argument *arguments;
    program *built;
    arena scratch;
} compilation;

static void trace_inputs(const compilation *job, trace *tracer, term **terms) {
    for (int32_t i = 0; i < job->source->input_count; i++) {
        const partition_input *input = &job->source->inputs[i];
        const argument *given = &job->arguments[i];
        term **traced = &terms[i];
        if (input->decides_shape) {
            *traced = known(tracer, input->dtype, &given->shape, given->data);
        } else {
            *traced = add_term(tracer, INPUT, input->dtype, &given->shape, (term_list){0});
            (*traced)->input_index = i;
        }
    }
}

term *add_result(trace *tracer, term *value) {
    term *alias = add_term(tracer, RESHAPE, value->dtype, &value->shape, TERMS(value));
    alias->uses = 1;
    return alias;
}

static scheduled_call *trace_and_schedule(compilation *job) {
    const partition *source = job->source;
    trace tracer = {.tenon = &job->owner->tenon, .memory = &job->scratch};
    term **inputs = NEW(&job->scratch, term *, source->input_count);
    term **outputs = NEW(&job->scratch, term *, source->output_count);
    trace_inputs(job, &tracer, inputs);
    source->trace(source, &tracer, inputs, outputs);

    job->built->output_shapes = NEW(&job->built->memory, shape, source->output_count);
    for (int32_t i = 0; i < source->output_count; i++)
        job->built->output_shapes[i] = outputs[i]->shape;

    count_uses(&tracer);
    fuse(&tracer);
    return schedule(&tracer, (term_list){outputs, source->output_count});
}

static const void *keep_known(program *built, const buffer *home) {
    if (home->weight)
        return plain_weight_on(built->tenon, home->weight, home->device);
    if (home->device == HOST)
        return copy_into(&built->memory, home->data, (size_t)home->bytes);
    uploaded *added = NEW(&built->memory, uploaded, 1);
    tn_tensor values = tn_tensor_of((void *)home->data, TN_U8, 1, &home->bytes);
    *added = (uploaded){built->uploads, upload(built->tenon, &values, home->device)};
    built->uploads = added;
    return added->tensor->data;
}

static tn_tensor locate(program *built, const placement *operand, address *located) {
    const buffer *home = operand->home;
    *located =
        (address){.kind = home->kind, .index = home->kind == IN_WORKSPACE ? home->device : home->index};
    if (home->kind == IN_WEIGHT)
        return weight_view(home->weight, operand->dtype, &operand->shape, &operand->layout);
    if (home->kind == IN_KNOWN)
        located->fixed = keep_known(built, home);
    tn_tensor tensor = tensor_at(located->fixed, operand->dtype, &operand->shape, &operand->layout);
    tensor.byte_offset += (uint64_t)home->offset;
    tensor.device = built->tenon->devices[home->device].id;
    return tensor;
}

static tn_tensor as_vector(const tn_tensor *row_major, const int64_t *count) {
    tn_tensor vector = *row_major;
    vector.rank = 1;
    vector.shape = count;
    vector.strides = NULL;
    return vector;
}

static transfer *prepare_transfer(program *built, const tn_request *described) {
    transfer *prepared = NEW(&built->memory, transfer, 1);
    prepared->count = tn_tensor_count(described->inputs[0]);
    prepared->source = as_vector(described->inputs[0], &prepared->count);
    prepared->target = as_vector(described->outputs[0], &prepared->count);
    return prepared;
}

static void prepare_step(compilation *job, const scheduled_call *call, step *prepared) {
    const engine *tenon = &job->owner->tenon;
    node_record *record = call->origin;
    set_failure_subject(prepared->subject = record->subject);
    prepared->device = call->device;
    prepared->input_count = call->input_count;
    prepared->output_count = call->output_count;
    call_request described;
    request_start(&described, call->op);
    for (int32_t i = 0; i < call->input_count; i++)
        if (call->inputs[i]) {
            request_add_input(&described, locate(job->built, call->inputs[i], &prepared->inputs[i]));
        } else {
            request_skip_input(&described);
            prepared->inputs[i].kind = IN_KNOWN;
        }
    for (int32_t i = 0; i < call->output_count; i++)
        request_add_output(&described, locate(job->built, call->outputs[i], &prepared->outputs[i]));
    if (call->kind == TRANSFER)
        prepared->transferred = prepare_transfer(job->built, &described.request);
    else if (call->kind == HOUSEKEEPING_CALL)
        check(tn_prepare(tenon->housekeeping, &described.request, NULL, &prepared->plan));
    else
        check(tn_prepare(tenon->context, &described.request, &tenon->options, &prepared->plan));
    const char *runner = prepared->plan ? tn_plan_backend(prepared->plan) : tenon->devices[call->device].name;
    prepared->counted = tally_for(&job->owner->records, record, call->op.name, runner);
}

static void compile(void *untyped) {
    compilation *job = untyped;
    const scheduled_call *calls = trace_and_schedule(job);
    for (int32_t device = 0; device < job->owner->tenon.device_count; device++)
        job->built->workspace_bytes[device] = lay_out_workspace(calls, device);
    step **end = &job->built->steps;
    for (const scheduled_call *call = calls; call; call = call->next) {
        *end = NEW(&job->built->memory, step, 1);
        prepare_step(job, call, *end);
        end = &(*end)->next;
    }
}

program *program_create(session *owner, const partition *source, const argument *arguments) {
    compilation job = {owner, source, arguments, .built = allocate_or_fail(sizeof(program))};
    atomic_init(&job.built->references, 1);
    job.built->tenon = &owner->tenon;
    tn_status status = with_session_locked(owner, compile, &job);
    arena_free(&job.scratch);
    if (status == TN_OK)
        return job.built;
    program_release(job.built);
    fail_again(status);
}

void program_release(program *released) {
    if (!released || atomic_fetch_sub(&released->references, 1) != 1)
        return;
    for (const step *each = released->steps; each; each = each->next)
        tn_plan_destroy(each->plan);
    for (const uploaded *each = released->uploads; each; each = each->next)
        tn_tensor_destroy(each->tensor);
    arena_free(&released->memory);
    free(released);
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
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static tn_status run_step(const program *compiled, const step *next, const void *const *inputs,
                          void *const *outputs, void *stream) {
    tn_options options = {.size = sizeof options, .stream = stream};
    if (next->plan)
        return tn_plan_run(next->plan, inputs, outputs, stream ? &options : NULL);
    tn_tensor source = next->transferred->source, target = next->transferred->target;
    source.data = (void *)inputs[0];
    target.data = outputs[0];
    return tn_tensor_copy(compiled->tenon->context, &source, &target, stream);
}

/* Every output ends with a download, or is made on the host. So no device has work left afterwards. */
void program_run(const program *compiled, const argument *arguments, void *const *outputs,
                 const workspace *memory) {
    int64_t started = now_in_nanoseconds();
    for (const step *each = compiled->steps; each; each = each->next) {
        const void *read[TN_MAX_INPUT_FIELDS] = {0};
        void *written[TN_MAX_OUTPUTS] = {0};
        for (int32_t i = 0; i < each->input_count; i++)
            read[i] = pointer_to(each->inputs[i], arguments, outputs, memory);
        for (int32_t i = 0; i < each->output_count; i++)
            written[i] = pointer_to(each->outputs[i], arguments, outputs, memory);
        set_failure_subject(each->subject);
        check(run_step(compiled, each, read, written, memory->streams[each->device]));
        int64_t ended = now_in_nanoseconds();
        tally_add(each->counted, ended - started);
        started = ended;
    }
    set_failure_subject(NULL);
}
