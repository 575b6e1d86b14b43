/* A value is a buffer together with its copies on other devices. It needs a transfer for each device that
 * touches it, unless that device is the only one. So a saving is the difference that it makes to this count
 * when the calls of one kernel move to the device. Only those calls move that touch a value which is there.
 */
#include "missing_kernels.h"

typedef struct moved_value {
    struct moved_value *next;
    device_set home;    /* Where the caller has the value, if it is an input or an output. */
    device_set touched; /* In the latest count. */
} moved_value;

typedef struct tally {
    trace *tracer;
    const scheduled_call *calls;
    moved_value *values;
    int32_t *devices; /* For each call, where it runs in the latest count. */
} tally;

/* NULL for an absent or immutable operand, which needs no transfer in a run. */
static moved_value *value_of(tally *self, const buffer_view *view) {
    if (!view || is_immutable(view->storage))
        return NULL;

    buffer *storage = view->storage;
    if (!storage->value) {
        storage->value = NEW(self->tracer->memory, moved_value, 1);
        storage->value->next = self->values;
        self->values = storage->value;
    }
    if (storage->kind != IN_WORKSPACE)
        storage->value->home |= only_device(storage->device);
    return storage->value;
}

static const buffer_view *operand_at(const scheduled_call *call, int32_t index) {
    return index < call->input_count ? call->inputs[index] : call->outputs[index - call->input_count];
}

static void find_values(tally *self) {
    for (const scheduled_call *call = self->calls; call; call = call->next) {
        if (call->kind == TRANSFER)
            call->outputs[0]->storage->value = value_of(self, call->inputs[0]);
        for (int32_t i = 0; i < call->input_count + call->output_count; i++)
            value_of(self, operand_at(call, i));
    }
}

static int32_t count_transfers(tally *self) {
    for (moved_value *value = self->values; value; value = value->next)
        value->touched = value->home;

    const int32_t *device = self->devices;
    for (const scheduled_call *call = self->calls; call; call = call->next, device++)
        for (int32_t i = 0; call->kind != TRANSFER && i < call->input_count + call->output_count; i++) {
            moved_value *value = value_of(self, operand_at(call, i));
            if (value)
                value->touched |= only_device(*device);
        }

    int32_t transfers = 0;
    for (const moved_value *value = self->values; value; value = value->next)
        if (__builtin_popcount(value->touched) > 1)
            transfers += __builtin_popcount(value->touched & ~only_device(HOST));
    return transfers;
}

static bool touches(tally *self, const scheduled_call *call, int32_t device) {
    for (int32_t i = 0; i < call->input_count + call->output_count; i++) {
        const moved_value *value = value_of(self, operand_at(call, i));
        if (value && value->touched & only_device(device))
            return true;
    }
    return false;
}

/* The operator is NULL for a transfer or a fill. */
static saving kernel_of(const scheduled_call *call) {
    if (call->kind != RANKED_CALL && call->kind != INTERNAL_CALL)
        return (saving){0};
    const tn_schema *schema = schema_of(call->op);
    const buffer_view *ranked_input = call->inputs[schema->ranked_input];
    return (saving){.op = schema->name,
                    .dtype = ranked_input ? ranked_input->dtype : call->outputs[0]->dtype};
}

static saving kernel_of_fusion(const declined_fusion *declined) {
    const tn_schema *schema = schema_of(declined->fused->call.op);
    return (saving){.op = schema->name, .dtype = declined->fused->operands[schema->ranked_input]->dtype};
}

static const declined_fusion *declined_for(const scheduled_call *call) {
    return call->source ? call->source->declined : NULL;
}

static bool same_kernel(saving a, const saving *b) {
    return a.op == b->op && a.dtype == b->dtype;
}

/* Whether the kernel would run the call, alone or fused with others. */
static bool would_run(const saving *kernel, const scheduled_call *call) {
    for (const declined_fusion *each = declined_for(call); each; each = each->next)
        if (same_kernel(kernel_of_fusion(each), kernel))
            return true;
    return same_kernel(kernel_of(call), kernel);
}

/* Returns whether any call has moved. */
static bool move_calls(tally *self, const saving *kernel) {
    bool has_moved = false;
    int32_t wanted = kernel->place->device;
    int32_t *device = self->devices;
    for (const scheduled_call *call = self->calls; call; call = call->next, device++) {
        bool has_room = devices_with_room(self->tracer, call->origin) & only_device(wanted);
        if (would_run(kernel, call) && *device != wanted && has_room && touches(self, call, wanted)) {
            *device = wanted;
            has_moved = true;
        }
    }
    return has_moved;
}

static int32_t transfers_saved_by(tally *self, const saving *kernel) {
    int32_t *device = self->devices;
    for (const scheduled_call *call = self->calls; call; call = call->next)
        *device++ = call->device;

    int32_t before = count_transfers(self), after = before;
    while (move_calls(self, kernel))
        after = count_transfers(self);
    return before - after;
}

static bool is_counted(const saving *savings, const saving *kernel) {
    for (; savings; savings = savings->next)
        if (savings->place->device == kernel->place->device && same_kernel(*savings, kernel))
            return true;
    return false;
}

/* A device lacks a kernel if it lists none, or has refused a call of the operator. */
static bool lacks(const trace *tracer, const saving *kernel) {
    return is_refused_op(tracer->backends->prober, kernel->op) ||
           !first_with_kernel(tracer->tenon, kernel->op, kernel->dtype, only_device(kernel->place->device));
}

/* Adds the kernel for each device that lacks it, and that ranks above the device that runs a call. */
static void add_savings(tally *self, saving kernel, int32_t runs_on, saving **savings) {
    engine *tenon = self->tracer->tenon;
    kernel.place = first_ranked(tenon, kernel.op, kernel.dtype);
    for (; kernel.place && kernel.place->device != runs_on; kernel.place = next_ranked(tenon, kernel.place)) {
        if (kernel.place->device == HOST || is_counted(*savings, &kernel) || !lacks(self->tracer, &kernel))
            continue;
        kernel.transfers = transfers_saved_by(self, &kernel);
        kernel.next = *savings;
        *savings = copy_into(self->tracer->memory, &kernel, sizeof kernel);
    }
}

const saving *count_savings(trace *tracer, const scheduled_call *calls) {
    if (!tracer->tenon->uses_devices)
        return NULL;

    int32_t call_count = 0;
    for (const scheduled_call *call = calls; call; call = call->next)
        call_count++;
    tally self = {tracer, calls, .devices = NEW(tracer->memory, int32_t, call_count)};
    find_values(&self);

    saving *savings = NULL;
    for (const scheduled_call *call = calls; call; call = call->next) {
        if (kernel_of(call).op)
            add_savings(&self, kernel_of(call), call->device, &savings);
        for (const declined_fusion *each = declined_for(call); each; each = each->next)
            add_savings(&self, kernel_of_fusion(each), call->device, &savings);
    }
    return savings;
}
