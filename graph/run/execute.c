#include "execute.h"

#include <time.h>

#include "graph/ir/folding.h"

enum { MAX_OPERANDS = TN_MAX_INPUT_FIELDS + TN_MAX_OUTPUTS };

typedef struct execution {
    const program *running;
    const tn_tensor *inputs, *outputs;
    const workspace *memory;
    bool has_fills; /* The workspace still holds what this program has filled in its last run. */

    /* The operands of the current step. Only their data and offsets are set. */
    tn_tensor tensors[MAX_OPERANDS];
    const tn_tensor *operands[MAX_OPERANDS];
} execution;

static void locate(const execution *self, const step_operand *operand, tn_tensor *tensor) {
    const program *running = self->running;
    tensor->byte_offset = (uint64_t)dim_value(operand->offset, running->values);
    if (operand->kind == IN_WORKSPACE) {
        tensor->data = self->memory->parts[operand->device].values->data;
        tensor->byte_offset += (uint64_t)running->block_offsets[operand->index];
    } else if (operand->kind == IN_FOLDED) {
        tensor->data = (void *)operand->folded->data;
    } else {
        const tn_tensor *given = (operand->kind == IN_INPUT ? self->inputs : self->outputs) + operand->index;
        tensor->data = given->data;
        tensor->byte_offset += given->byte_offset;
    }
}

/* A plan holds its constants. */
static void locate_operands(execution *self, const step *next) {
    for (int32_t i = 0; i < next->input_count + next->output_count; i++) {
        const step_operand *operand = &next->operands[i];
        self->operands[i] = operand->is_present && operand->kind != IN_WEIGHT ? &self->tensors[i] : NULL;
        if (self->operands[i])
            locate(self, operand, &self->tensors[i]);
    }
}

static tn_status run_call(const execution *self, const step *next, step_plan planned, void *stream) {
    const tn_tensor *const *outputs = self->operands + next->input_count;
    if (next->device == HOST)
        return tn_plan_run_tensors(planned.plan, planned.lender, self->operands, outputs, NULL);

    const workspace_part *part = &self->memory->parts[next->device];
    tn_options options = {.size = sizeof options, .stream = stream};
    if (part->scratch) {
        options.workspace = part->scratch->data;
        options.workspace_size = (uint64_t)part->scratch->shape[0];
    }
    return tn_plan_run_tensors(planned.plan, planned.lender, self->operands, outputs, &options);
}

static tn_status run_transfer(const execution *self, const step *next) {
    const engine *tenon = &self->running->owner->tenon;
    int64_t bytes = dim_value(next->count, self->running->values);
    tn_tensor sides[2];
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        sides[i] = tn_tensor_of(self->tensors[i].data, TN_U8, 1, &bytes);
        sides[i].byte_offset = self->tensors[i].byte_offset;
        sides[i].device = tenon->devices[next->operands[i].device].id;
    }
    return tn_tensor_copy(tenon->context, &sides[0], &sides[1], self->memory->parts[next->device].stream);
}

static void run_fill(const execution *self, const step *next) {
    const int64_t *values = self->running->values;
    const filling *filled = next->filled;
    int64_t count = dim_value(next->count, values);
    if (count == 0 || self->has_fills)
        return;

    char *target = (char *)self->tensors[0].data + self->tensors[0].byte_offset;
    if (!filled->elements)
        fill_range(target, filled->dtype, count, dim_value(filled->start, values),
                   dim_value(filled->step, values));
    for (int64_t i = 0; filled->elements && i < count; i++)
        store_word(target, filled->dtype, i, dim_value(filled->elements[i], values));
}

static void check_step(const step *next, tn_status status) {
    if (status != TN_OK) {
        set_failure_subject(next->origin->subject);
        check(status);
    }
}

static void run_step(execution *self, const step *next, step_plan planned) {
    locate_operands(self, next);
    void *stream = self->memory->parts[next->device].stream;

    tn_status status = TN_OK;
    if (planned.plan)
        status = run_call(self, next, planned, stream);
    else if (next->kind == TRANSFER)
        status = run_transfer(self, next);
    else
        run_fill(self, next);

    const session *owner = self->running->owner;
    if (status == TN_OK && next->device != HOST && owner->waits_after_calls)
        status = tn_synchronize(owner->tenon.context, owner->tenon.devices[next->device].id, stream);
    check_step(next, status);
}

/* ---- Replay. When a program runs a second time on the same memory, each stretch of calls on a device is
 * captured. From then on, a stretch costs one launch. ---- */

enum { SHORTEST_STRETCH = 2 };

/* The core would copy a misaligned operand, and a copy cannot be captured. */
static bool can_capture_step(execution *self, int32_t index) {
    const step *next = &self->running->compiled->steps[index];
    const tn_plan *plan = self->running->plans.steps[index].plan;
    if (!tn_plan_can_capture(plan))
        return false;

    bool has_handles = self->running->owner->tenon.devices[next->device].has_handles;
    uint32_t alignment = tn_plan_alignment(plan);
    locate_operands(self, next);
    for (int32_t i = 0; i < next->input_count + next->output_count; i++) {
        const tn_tensor *operand = self->operands[i];
        if (!operand)
            continue;
        if (has_handles && (next->operands[i].kind == IN_INPUT || next->operands[i].kind == IN_OUTPUT))
            return false;
        if (alignment && ((has_handles ? 0 : (uintptr_t)operand->data) + operand->byte_offset) % alignment)
            return false;
    }
    return true;
}

/* The longest stretch from `first`, which may be empty. */
static stretch stretch_from(execution *self, int32_t first) {
    const variant *compiled = self->running->compiled;
    int32_t end = first;
    while (end < compiled->step_count && compiled->steps[end].device == compiled->steps[first].device &&
           can_capture_step(self, end))
        end++;
    return (stretch){.first = first, .end = end};
}

typedef struct capture_job {
    execution *state;
    const stretch *wanted;
    void *stream;
} capture_job;

static tn_status enqueue_stretch(void *untyped) {
    const capture_job *job = untyped;
    const program *running = job->state->running;
    tn_status status = TN_OK;
    for (int32_t i = job->wanted->first; i < job->wanted->end && status == TN_OK; i++) {
        locate_operands(job->state, &running->compiled->steps[i]);
        status = run_call(job->state, &running->compiled->steps[i], running->plans.steps[i], job->stream);
    }
    return status;
}

/* The run's own stream may be the caller's, which others may use meanwhile. So a capture has a stream to
 * itself. */
static bool capture_stretch(execution *self, stretch *wanted) {
    const engine *tenon = &self->running->owner->tenon;
    tn_device device = tenon->devices[self->running->compiled->steps[wanted->first].device].id;
    capture_job job = {.state = self, .wanted = wanted};
    if (tn_stream_create(tenon->context, device, &job.stream) != TN_OK)
        return false;

    tn_capture_create(tenon->context, device, job.stream, enqueue_stretch, &job, &wanted->capture);
    tn_stream_destroy(tenon->context, device, job.stream);
    return wanted->capture != NULL;
}

static void capture_stretches(execution *self, capture_set *captures) {
    int32_t step_count = self->running->compiled->step_count;
    captures->stretches = allocate_or_fail((size_t)(step_count / SHORTEST_STRETCH + 1) * sizeof(stretch));
    captures->state = CAPTURED;

    for (int32_t first = 0; first < step_count;) {
        stretch found = stretch_from(self, first);
        if (found.end - first >= SHORTEST_STRETCH && capture_stretch(self, &found))
            captures->stretches[captures->stretch_count++] = found;
        first = found.end > first ? found.end : first + 1;
    }
}

static void replay(const execution *self, const stretch *captured) {
    const step *first = &self->running->compiled->steps[captured->first];
    check_step(first, tn_capture_replay(captured->capture, self->memory->parts[first->device].stream));
}

/* ---- A whole run ---- */

static int64_t now_in_nanoseconds(void) {
    enum { NANOSECONDS_PER_SECOND = 1000000000 };
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

static void count_notes(const program *self) {
    tn_context *context = self->owner->tenon.context;
    for (const transfer_note *note = self->compiled->notes; note; note = note->next) {
        if (note->missing)
            atomic_fetch_add_explicit(&note->missing->transfers, note->transfers, memory_order_relaxed);
        for (int32_t i = 0; i < note->transfers && tn_context_records(context); i++)
            tn_context_count_note(context, note->text);
    }
}

/* A model's weights push all else out of the caches between two runs of a step. */
static void prefetch_step(const program *running, int32_t index) {
    enum { CACHE_LINE = 64, PLAN_BYTES = 768 };
    if (index >= running->compiled->step_count)
        return;

    const step *later = &running->compiled->steps[index];
    const char *operands = (const char *)later->operands;
    for (; operands < (const char *)(later->operands + later->input_count + later->output_count);
         operands += CACHE_LINE)
        __builtin_prefetch(operands);
    for (uintptr_t offset = 0; offset < PLAN_BYTES && running->plans.steps[index].plan; offset += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)running->plans.steps[index].plan + offset));
    __builtin_prefetch(later->stats);
}

/* The first call of a stretch is charged with the time of its launch. */
static void run_steps(execution *self, const stretch *stretches, int32_t stretch_count) {
    const program *running = self->running;
    int32_t replayed = 0, replayed_until = 0;
    int64_t started = now_in_nanoseconds();
    for (int32_t i = 0; i < running->compiled->step_count; i++) {
        const step *next = &running->compiled->steps[i];
        prefetch_step(running, i + 1);
        if (replayed < stretch_count && stretches[replayed].first == i) {
            replay(self, &stretches[replayed]);
            replayed_until = stretches[replayed++].end;
        } else if (i >= replayed_until) {
            run_step(self, next, running->plans.steps[i]);
        }

        int64_t ended = now_in_nanoseconds();
        call_stats_add(next->stats, ended - started);
        started = ended;
    }
}

/* A value leaves a device by a download, which waits. So only the caller's own stream can have work left. */
void execute(const program *self, const run_memory *memory, capture_set *captures) {
    workspace *borrowed = memory->borrowed;
    execution state = {
        .running = self, .inputs = memory->inputs, .outputs = memory->outputs, .memory = borrowed};
    state.has_fills = borrowed->filled_for == self->number;
    borrowed->filled_for = 0;
    if (captures && captures->state == RUN_ONCE)
        capture_stretches(&state, captures);

    run_steps(&state, captures ? captures->stretches : NULL, captures ? captures->stretch_count : 0);

    if (captures && captures->state == NEVER_RUN)
        captures->state = RUN_ONCE;
    borrowed->filled_for = self->number;
    count_notes(self);
}
