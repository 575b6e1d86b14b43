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

static tn_status run_call(const execution *self, const step *next, step_plan planned) {
    const tn_tensor *const *outputs = self->operands + next->input_count;
    if (next->device == HOST)
        return tn_plan_run_tensors(planned.plan, planned.lender, self->operands, outputs, NULL);

    const workspace_part *part = &self->memory->parts[next->device];
    tn_options options = {.size = sizeof options, .stream = part->stream};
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

static void run_step(execution *self, const step *next, step_plan planned) {
    /* A plan holds its constants. */
    for (int32_t i = 0; i < next->input_count + next->output_count; i++) {
        const step_operand *operand = &next->operands[i];
        self->operands[i] = operand->is_present && operand->kind != IN_WEIGHT ? &self->tensors[i] : NULL;
        if (self->operands[i])
            locate(self, operand, &self->tensors[i]);
    }

    tn_status status = TN_OK;
    if (planned.plan)
        status = run_call(self, next, planned);
    else if (next->kind == TRANSFER)
        status = run_transfer(self, next);
    else
        run_fill(self, next);

    const session *owner = self->running->owner;
    if (status == TN_OK && next->device != HOST && owner->waits_after_calls)
        status = tn_synchronize(owner->tenon.context, owner->tenon.devices[next->device].id,
                                self->memory->parts[next->device].stream);
    if (status != TN_OK) {
        set_failure_subject(next->origin->subject);
        check(status);
    }
}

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

/* A value leaves a device by a download, which waits. So only the caller's own stream can have work left. */
void execute(const program *self, const tn_tensor *inputs, const tn_tensor *outputs, workspace *memory) {
    execution state = {.running = self, .inputs = inputs, .outputs = outputs, .memory = memory};
    state.has_fills = memory->filled_for == self->number;
    memory->filled_for = 0;

    int64_t started = now_in_nanoseconds();
    for (int32_t i = 0; i < self->compiled->step_count; i++) {
        const step *next = &self->compiled->steps[i];
        run_step(&state, next, self->plans.steps[i]);

        int64_t ended = now_in_nanoseconds();
        call_stats_add(next->stats, ended - started);
        started = ended;
    }

    memory->filled_for = self->number;
    count_notes(self);
}
