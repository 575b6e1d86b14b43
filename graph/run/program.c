#include "program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

/* Beyond any memory, and low enough that sums of offsets and sizes cannot overflow. */
#define MAX_OFFSET (1LL << 60)

/* What a call with constants can take from the variant's first program. */
typedef enum reuse { NOTHING, ITS_PLAN, ITS_CONSTANTS } reuse;

typedef struct binding {
    program *result;
    prober *asker;
    const int64_t *values;
    reuse *reuses; /* For each probed_call. */
    bool has_same_answers;
    uint32_t alignments[MAX_DEVICES]; /* The strictest that a kernel on each device has. */
} binding;

/* ---- Memory planning ---- */

typedef struct live_block {
    struct live_block *next;
    int64_t offset, end;
    int32_t last_step;
} live_block;

static int64_t checked_offset(int64_t offset) {
    if (offset > MAX_OFFSET)
        fail(TN_OUT_OF_MEMORY, "the tensors are too large for any memory");
    return offset;
}

/* Puts a block in the lowest gap that is wide enough. The list of live blocks is sorted by offset. */
static void allocate_first_fit(live_block **live, live_block *added, int64_t bytes, int32_t first_step) {
    while (*live) {
        if ((*live)->last_step < first_step) {
            *live = (*live)->next;
        } else if ((*live)->offset < added->offset + bytes) {
            added->offset = (*live)->end;
            live = &(*live)->next;
        } else {
            break;
        }
    }

    added->end = checked_offset(added->offset + bytes);
    added->next = *live;
    *live = added;
}

static int64_t rounded_bytes(const binding *job, const block *planned) {
    int64_t alignment =
        job->alignments[planned->device] > CACHE_LINE ? job->alignments[planned->device] : CACHE_LINE;
    return (dim_value(planned->bytes, job->values) + alignment - 1) / alignment * alignment;
}

/* Gives each block an offset on its device, so that blocks overlap only if their lifetimes do not. The filled
 * blocks come first, and live from before the first step until after the last. */
static void plan_memory(const binding *job) {
    program *self = job->result;
    const variant *compiled = self->compiled;
    live_block *live[MAX_DEVICES] = {0};
    live_block *placed = NEW(job->asker->scratch, live_block, compiled->block_count);
    self->block_offsets = NEW(&self->memory, int64_t, compiled->block_count);

    for (int32_t i = 0; i < compiled->block_count; i++)
        if (compiled->blocks[i].is_filled) {
            self->block_offsets[i] = self->sizes[HOST].values;
            self->sizes[HOST].values =
                checked_offset(self->block_offsets[i] + rounded_bytes(job, &compiled->blocks[i]));
        }
    int64_t filled_bytes = self->sizes[HOST].values;

    for (int32_t i = 0; i < compiled->block_count; i++) {
        const block *next = &compiled->blocks[i];
        if (next->is_filled)
            continue;
        placed[i] =
            (live_block){.offset = next->device == HOST ? filled_bytes : 0, .last_step = next->last_step};
        allocate_first_fit(&live[next->device], &placed[i], rounded_bytes(job, next), next->first_step);

        self->block_offsets[i] = placed[i].offset;
        if (placed[i].end > self->sizes[next->device].values)
            self->sizes[next->device].values = placed[i].end;
    }
}

/* ---- Plans ---- */

static reuse reuse_of(const variant *compiled, int32_t index, const shared_plan *probe) {
    if (!compiled->first.held)
        return NOTHING;
    const shared_plan *first = compiled->first.held[index];
    if (first == probe)
        return ITS_PLAN;
    return tn_plan_can_lend(first->plan, probe->plan) ? ITS_CONSTANTS : NOTHING;
}

static shared_plan *probe_for(binding *job, const probed_call *call) {
    const program_plans *first = &job->result->compiled->first;
    if (call->is_fixed && first->held)
        return first->held[call->index];
    set_failure_subject(call->origin->subject);
    return probe_at(job->asker, call, job->values);
}

static void repeat_probes(void *untyped) {
    binding *job = untyped;
    program *self = job->result;
    self->plans.held_count = self->compiled->probed.count;
    for (const probed_call *call = self->compiled->probed.last; call; call = call->next) {
        shared_plan *probe = self->plans.held[call->index] = probe_for(job, call);
        probe->references++;
        if (tn_plan_backend(probe->plan) != call->backend)
            return;
        job->reuses[call->index] = reuse_of(self->compiled, call->index, probe);
    }
    job->has_same_answers = true;
}

static const void *upload_folded(const engine *tenon, block *folded) {
    if (folded->weight)
        return plain_weight_on(tenon, folded->weight, folded->device);
    if (folded->device == HOST)
        return folded->on_host;

    tn_tensor values = tn_tensor_of((void *)folded->on_host, TN_U8, 1, &folded->bytes.traced);
    folded->uploaded = upload(tenon, &values, folded->device);
    return folded->uploaded->data;
}

/* Brings a step's immutable inputs to its device. Returns whether any is a constant. */
static bool bring_immutable_inputs(const program *self, const step *next, constant_view *constants) {
    const engine *tenon = &self->owner->tenon;
    bool has_constant = false;
    for (int32_t i = 0; i < next->input_count; i++) {
        const step_operand *input = &next->operands[i];
        if (input->kind == IN_FOLDED && !input->folded->data)
            input->folded->data = upload_folded(tenon, input->folded);
        if (input->kind != IN_WEIGHT)
            continue;
        constants[i] = (constant_view){weight_on(tenon, input->weight, input->device, next->origin),
                                       dim_value(input->offset, self->values)};
        has_constant = true;
    }
    return has_constant;
}

/* `probe` is NULL for a transfer. */
static const tn_plan *plan_with_constants(binding *job, const step *next, shared_plan *probe) {
    program *self = job->result;
    set_failure_subject(next->origin->subject);
    *job->asker->pending = (demand){.device = next->device, .origin = next->origin};
    next->origin->is_lookup |= strcmp(next->op, "gather") == 0 && next->operands[0].kind == IN_WEIGHT;

    constant_view constants[TN_MAX_INPUT_FIELDS] = {0};
    bool has_constant = bring_immutable_inputs(self, next, constants);
    if (probe && (has_constant || !probe->plan)) {
        shared_plan **held = hold_plan(job->asker, next->origin);
        probe = *held = share_plan(&self->owner->plans, &self->owner->tenon, probe, constants);
        probe->references++;
        self->plans.held[self->plans.held_count++] = probe;
    }

    job->asker->pending->device = HOST;
    return probe ? probe->plan : NULL;
}

static step_plan plan_step(binding *job, int32_t index) {
    const variant *compiled = job->result->compiled;
    const step *next = &compiled->steps[index];
    bool is_call = next->kind == RANKED_CALL || next->kind == INTERNAL_CALL;
    shared_plan *probe = is_call ? job->result->plans.held[next->probe] : NULL;
    if (!next->has_immutable_input && (!probe || probe->plan))
        return (step_plan){.plan = probe ? probe->plan : NULL};

    reuse reused = is_call && !next->has_moving_constant ? job->reuses[next->probe] : NOTHING;
    if (reused == ITS_PLAN)
        return compiled->first.steps[index];
    if (reused == ITS_CONSTANTS)
        return (step_plan){probe->plan, compiled->first.steps[index].plan};
    return (step_plan){.plan = plan_with_constants(job, next, probe)};
}

/* The report lists a call under its backend, with the index of any device but the first, and anything else
 * under its device. */
static call_stats *stats_for(session *owner, const step *next, const tn_plan *plan) {
    const engine_device *device = &owner->tenon.devices[next->device];
    const char *runner = plan ? tn_plan_backend(plan) : device->name;
    char named[128];
    if (plan && device->id.index > 0 && snprintf(named, sizeof named, "%s:%d", runner, device->id.index) > 0)
        runner = named;

    call_stats *stats = call_stats_for(&owner->records, next->origin, next->op, runner);
    stats->omits_the_wait = plan && next->device != HOST && !owner->waits_after_calls && !tn_plan_waits(plan);
    return stats;
}

static void bind_steps(binding *job) {
    program *self = job->result;
    self->plans.steps = NEW(&self->memory, step_plan, self->compiled->step_count);
    for (int32_t i = 0; i < self->compiled->step_count; i++) {
        step *next = &self->compiled->steps[i];
        self->plans.steps[i] = plan_step(job, i);
        const tn_plan *plan = self->plans.steps[i].plan;
        if (!next->stats)
            next->stats = stats_for(self->owner, next, plan);
        if (tn_plan_alignment(plan) > job->alignments[next->device])
            job->alignments[next->device] = tn_plan_alignment(plan);
        self->can_replay |=
            next->device != HOST && !self->owner->waits_after_calls && tn_plan_can_capture(plan);

        /* A kernel's workspace on a device is reserved before the run, so that a full device shows in time.
         */
        int64_t *scratch = &self->sizes[next->device].scratch;
        if (next->device != HOST && (int64_t)tn_plan_workspace_size(plan) > *scratch)
            *scratch = (int64_t)tn_plan_workspace_size(plan);
    }
    set_failure_subject(NULL);
}

static void keep_as_first(variant *compiled, const program_plans *plans) {
    program_plans kept = {
        copy_into(&compiled->memory, plans->steps, (size_t)compiled->step_count * sizeof *plans->steps),
        plans->held_count,
        copy_into(&compiled->memory, plans->held, (size_t)plans->held_count * sizeof(shared_plan *))};
    for (int32_t i = 0; i < kept.held_count; i++)
        kept.held[i]->references++;
    compiled->first = kept;
}

static void bind(void *untyped) {
    binding *job = untyped;
    program *self = job->result;
    variant *compiled = self->compiled;
    self->plans.held = NEW(&self->memory, shared_plan *, compiled->probed.count + compiled->step_count);
    job->reuses = NEW(job->asker->scratch, reuse, compiled->probed.count);

    /* For a call that is invalid at these sizes, a new trace gives the better message. */
    tn_status status = catch_failure(repeat_probes, job);
    if (status != TN_OK && status != TN_INVALID_ARGUMENT)
        rethrow(status);
    if (!job->has_same_answers)
        return;

    self->values = copy_into(&self->memory, job->values, (size_t)compiled->env.count * sizeof(int64_t));
    self->key.words = copy_into(&self->memory, self->key.words, (size_t)self->key.count * sizeof(int64_t));
    bind_steps(job);
    plan_memory(job);
    if (!compiled->first.held)
        keep_as_first(compiled, &self->plans);
}

program *program_bind(session *owner, variant *compiled, const run_key *key, prober *asker) {
    int64_t *values = NEW(asker->scratch, int64_t, compiled->env.count);
    if (!shape_env_evaluate(&compiled->env, compiled->env.count, key->words, values))
        return NULL;

    binding job = {.result = allocate_or_fail(sizeof(program)), .asker = asker, .values = values};
    atomic_init(&job.result->references, 1);
    job.result->owner = owner;
    job.result->number = ++owner->program_count;
    job.result->compiled = compiled;
    job.result->key = *key;
    compiled->references++;

    tn_status status = catch_failure(bind, &job);
    if (status == TN_OK && job.has_same_answers)
        return job.result;

    program_release_locked(job.result);
    if (status != TN_OK)
        rethrow(status);
    return NULL;
}

static void destroy(void *untyped) {
    program *self = untyped;
    free_capture_sets(self->capture_sets);
    release_plans(&self->owner->plans, &self->plans);
    variant_release(self->compiled);
    arena_free(&self->memory);
    free(self);
}

void program_release_locked(program *self) {
    if (self && atomic_fetch_sub(&self->references, 1) == 1)
        destroy(self);
}

void program_release(program *self) {
    if (self && atomic_fetch_sub(&self->references, 1) == 1)
        with_session_locked(self->owner, destroy, self);
}
