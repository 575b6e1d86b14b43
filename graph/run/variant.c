#include "variant.h"

#include <stdlib.h>

#include "graph/passes/fuse.h"
#include "graph/passes/huge_factors.h"
#include "graph/passes/placement.h"
#include "graph/passes/split.h"
#include "graph/schedule/missing_kernels.h"
#include "graph/schedule/schedule.h"

/* One attempt to compile. */
typedef struct compilation {
    session *owner;
    const graph_source *source;
    const run_key *key;
    variant *result;
    arena scratch;
    dispatcher backends;
    trace tracer;
    bool must_repeat; /* A backend has refused a call that it was assumed to take. */
} compilation;

static const dim *keep_dims(variant *result, const dim *items, int64_t count) {
    return copy_into(&result->memory, items, (size_t)count * sizeof *items);
}

static void trace_only(void *untyped) {
    compilation *job = untyped;
    variant *result = job->result;
    shape_env_start(&result->env, &result->memory, &job->scratch);
    job->backends.env = &result->env;
    job->backends.probed = &result->probed;
    job->tracer = (trace){.tenon = &job->owner->tenon,
                          .memory = &job->scratch,
                          .env = &result->env,
                          .backends = &job->backends,
                          .weights = &job->owner->weights};
    trace_source(&job->tracer, job->source, job->key);

    result->input_exprs = result->env.count;
    result->outputs = NEW(&result->memory, output_type, job->source->output_count);
    for (int32_t i = 0; i < job->source->output_count; i++) {
        const node *value = job->tracer.outputs[i].value;
        result->outputs[i] = (output_type){value->dtype, value->shape.rank,
                                           keep_dims(result, value->shape.axes, value->shape.rank)};
    }
}

/* ---- From the schedule to steps, which keep nothing of the trace ---- */

static block *block_of(variant *result, buffer *storage, int32_t step_index) {
    if (storage->block)
        return storage->block;

    block added = {.device = storage->device, .bytes = storage->bytes};
    if (storage->kind == IN_WORKSPACE) {
        added.index = result->block_count++;
        added.first_step = step_index;
        storage->block = &result->blocks[added.index];
    } else {
        added.weight = storage->weight;
        if (!added.weight)
            added.on_host = copy_into(&result->memory, storage->data, (size_t)specialize(storage->bytes));
        storage->block = &result->folded[result->folded_count++];
    }
    *storage->block = added;
    return storage->block;
}

static step_operand operand_for(variant *result, const buffer_view *view, int32_t step_index) {
    if (!view)
        return (step_operand){0};

    buffer *storage = view->storage;
    step_operand operand = {.is_present = true,
                            .kind = storage->kind,
                            .index = storage->index,
                            .device = storage->device,
                            .offset = dim_add(storage->start, view->layout.offset)};
    if (storage->kind == IN_WEIGHT)
        operand.weight = storage->weight;
    if (storage->kind == IN_FOLDED)
        operand.folded = block_of(result, storage, step_index);
    if (storage->kind == IN_WORKSPACE) {
        block *held = block_of(result, storage, step_index);
        held->last_step = step_index;
        operand.index = held->index;
    }
    return operand;
}

static const filling *filling_for(variant *result, const node *filled) {
    filling *kept = NEW(&result->memory, filling, 1);
    *kept = (filling){.dtype = filled->dtype};
    if (filled->kind == RANGE) {
        kept->start = filled->range.start;
        kept->step = filled->range.step;
    } else {
        kept->elements = keep_dims(result, filled->elements, specialize_shape(&filled->shape));
    }
    return kept;
}

static void probe_step(compilation *job, const scheduled_call *call, step *added) {
    sourced_call described = form_of_scheduled(&job->tracer, call);
    const probed_call *answer =
        probe_call(&job->backends, &described, call->kind == INTERNAL_CALL ? INTERNAL : call->device);
    job->must_repeat = !confirm_dispatch(&job->backends, &described.form, answer);
    added->probe = answer->index;
}

static void add_step(compilation *job, const scheduled_call *call) {
    variant *result = job->result;
    int32_t index = result->step_count++;
    step *added = &result->steps[index];
    *added = (step){.kind = call->kind,
                    .device = call->device,
                    .input_count = (int16_t)call->input_count,
                    .output_count = (int16_t)call->output_count,
                    .operands = NEW(&result->memory, step_operand, call->input_count + call->output_count),
                    .origin = call->origin,
                    .op = call->op.name};
    result->devices |= only_device(call->device);

    for (int32_t i = 0; i < call->input_count; i++) {
        added->operands[i] = operand_for(result, call->inputs[i], index);
        added->has_immutable_input |= call->inputs[i] && is_immutable(call->inputs[i]->storage);
        added->has_moving_constant |=
            added->operands[i].kind == IN_WEIGHT && !is_fixed(added->operands[i].offset);
    }
    for (int32_t i = 0; i < call->output_count; i++)
        added->operands[call->input_count + i] = operand_for(result, call->outputs[i], index);

    set_failure_subject(call->origin->subject);
    if (call->kind == TRANSFER) {
        added->count = dense_bytes(call->outputs[0]->dtype, &call->outputs[0]->shape);
    } else if (call->kind == FILL) {
        added->count = node_numel(call->source);
        added->filled = filling_for(result, call->source);
        call->outputs[0]->storage->block->is_filled = true;
    } else {
        probe_step(job, call, added);
    }
}

/* Counts the operands of a kind, which is at least the number of their buffers. */
static int32_t count_operands(const scheduled_call *calls, buffer_kind kind) {
    int32_t count = 0;
    for (const scheduled_call *call = calls; call; call = call->next) {
        for (int32_t i = 0; i < call->input_count; i++)
            count += call->inputs[i] && call->inputs[i]->storage->kind == kind;
        for (int32_t i = 0; i < call->output_count; i++)
            count += call->outputs[i]->storage->kind == kind;
    }
    return count;
}

static void add_steps(compilation *job, const scheduled_call *calls) {
    variant *result = job->result;
    int32_t count = 0;
    for (const scheduled_call *call = calls; call; call = call->next)
        count++;
    result->steps = NEW(&result->memory, step, count);
    result->blocks = NEW(&result->memory, block, count_operands(calls, IN_WORKSPACE));
    result->folded = NEW(&result->memory, block, count_operands(calls, IN_FOLDED));

    for (const scheduled_call *call = calls; call && !job->must_repeat; call = call->next)
        add_step(job, call);
    set_failure_subject(NULL);
}

/* ---- Notes. tools/cli/transfer_notes.c reads their texts. ---- */

static void add_note(variant *result, transfer_note note) {
    note.next = result->notes;
    if (note.transfers > 0)
        result->notes = copy_into(&result->memory, &note, sizeof note);
}

static void add_notes(compilation *job, const scheduled_call *calls) {
    variant *result = job->result;
    engine *tenon = &job->owner->tenon;
    for (const saving *each = count_savings(&job->tracer, calls); each; each = each->next) {
        if (each->transfers <= 0)
            continue;
        const char *backend = each->place->backend;
        add_note(result,
                 (transfer_note){
                     .missing = missing_kernel_for(&job->owner->records, backend, each->op, each->dtype),
                     .text = format_into(&result->memory, "A transfer that %s would save with %s.%s", backend,
                                         each->op, tn_dtype_name(each->dtype)),
                     .transfers = each->transfers});
    }

    int32_t transfers = 0;
    for (const scheduled_call *call = calls; call; call = call->next)
        transfers +=
            call->kind == TRANSFER && call->inputs[0]->storage->device != call->outputs[0]->storage->device;
    if (tn_context_records(tenon->context))
        add_note(result,
                 (transfer_note){.text = "A transfer between the host and a device", .transfers = transfers});
}

static void compile(void *untyped) {
    compilation *job = untyped;
    trace *tracer = &job->tracer;
    trace_only(job);
    trace_outputs(tracer, job->key);
    count_uses(tracer);

    /* Placement comes before fusion, so that a device stops no fusion for the sake of calls that it will not
     * get. */
    split_composites(tracer);
    place_calls(tracer);
    fuse(tracer, job->owner->disabled_passes);
    halve_huge_factors(tracer);
    place_calls(tracer);

    const scheduled_call *calls = schedule(tracer, job->owner->disabled_passes);
    add_steps(job, calls);
    if (!job->must_repeat)
        add_notes(job, calls);
}

/* NULL if the attempt must be repeated. */
static variant *attempt(void (*work)(void *job), compilation job) {
    job.result = allocate_or_fail(sizeof(variant));
    job.result->references = 1;
    job.result->table = &job.owner->plans;
    tn_status status = catch_failure(work, &job);
    arena_free(&job.scratch);
    if (status == TN_OK && !job.must_repeat)
        return job.result;

    variant_release(job.result);
    if (status != TN_OK)
        rethrow(status);
    return NULL;
}

variant *variant_trace(session *owner, const graph_source *source, const run_key *key) {
    return attempt(trace_only, (compilation){owner, source, .key = key});
}

/* Each repeat has one more refused operator, so the loop ends. */
variant *variant_compile(session *owner, const graph_source *source, const run_key *key, prober *asker) {
    variant *compiled = NULL;
    while (!compiled)
        compiled = attempt(compile, (compilation){owner, source, key, .backends = {.prober = asker}});
    return compiled;
}

void release_plans(plan_table *table, program_plans *plans) {
    while (plans->held_count > 0)
        release_plan(table, plans->held[--plans->held_count]);
}

void variant_release(variant *self) {
    if (!self || --self->references > 0)
        return;
    release_plans(self->table, &self->first);
    for (const block *each = self->folded; each < self->folded + self->folded_count; each++) {
        tn_tensor_destroy(each->uploaded);
        if (each->weight && each->data)
            release_plain_weight(each->weight, each->device);
    }
    arena_free(&self->memory);
    free(self);
}

void describe_outputs(const variant *self, int32_t count, const int64_t *values, tn_output_shape *shapes) {
    for (int32_t i = 0; i < count; i++) {
        const output_type *output = &self->outputs[i];
        shapes[i].dtype = output->dtype;
        shapes[i].rank = output->rank;
        for (int32_t axis = 0; axis < output->rank; axis++)
            shapes[i].shape[axis] = dim_value(output->lengths[axis], values);
    }
}
