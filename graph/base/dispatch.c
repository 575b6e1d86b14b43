#include "dispatch.h"

#include <string.h>

typedef struct refused_op {
    struct refused_op *next;
    const char *name;
} refused_op;

shared_plan **hold_plan(prober *self, const struct source_record *origin) {
    held_plan added = {.next = self->held, .origin = origin};
    self->held = copy_into(self->scratch, &added, sizeof added);
    return &self->held->plan;
}

shared_plan *probe_at(prober *self, const probed_call *call, const int64_t *values) {
    shared_plan **held = hold_plan(self, call->origin);
    int64_t words[MAX_LIST_WORDS];
    evaluate_list(call->signature, values, words);
    *self->pending =
        (demand){.device = call->device == INTERNAL ? HOST : call->device, .origin = call->origin};
    *held = share_probe(self->plans, self->tenon, words, call->signature->count, call->constants);
    self->pending->device = HOST;
    return *held;
}

void prober_release(prober *self) {
    for (; self->held; self->held = self->held->next)
        release_plan(self->plans, self->held->plan);
}

static void list_constants(const call_form *call, const tn_tensor **constants) {
    for (int32_t i = 0; i < call->input_count; i++)
        constants[i] = call->inputs[i].constant;
}

const probed_call *probe_call(dispatcher *self, const sourced_call *call, int32_t device) {
    dim_list *signature = signature_of(self->env, device, &call->form);
    if (signature->memo)
        return signature->memo;

    probed_call *added = NEW(self->env->memory, probed_call, 1);
    *added = (probed_call){.next = self->probed->last,
                           .index = self->probed->count++,
                           .signature = signature,
                           .is_fixed = is_fixed_list(signature),
                           .origin = call->origin,
                           .device = device};
    list_constants(&call->form, added->constants);
    added->backend = tn_plan_backend(probe_at(self->prober, added, NULL)->plan);

    self->probed->last = added;
    signature->memo = added;
    return added;
}

bool is_refused_op(const prober *self, const char *op) {
    const refused_op *each = self->refused_ops;
    while (each && strcmp(each->name, op) != 0)
        each = each->next;
    return each != NULL;
}

tn_dtype ranked_dtype(const call_form *call) {
    return call->inputs[schema_of(call->op)->ranked_input].dtype;
}

const ranked *dispatch(dispatcher *self, const sourced_call *call, device_set devices, const ranked *limit) {
    engine *tenon = self->prober->tenon;
    const char *op = call->form.op.name;
    const ranked *place = first_ranked(tenon, op, ranked_dtype(&call->form));

    for (; place; place = next_ranked(tenon, place)) {
        if (limit && !outranks(place, limit))
            return NULL;
        if (!place->has_kernel || !(devices & only_device(place->device)))
            continue;
        if (!is_refused_op(self->prober, op) ||
            probe_call(self, call, place->device)->backend == place->backend)
            return place;
    }
    return NULL;
}

bool confirm_dispatch(dispatcher *self, const call_form *call, const probed_call *answer) {
    prober *asker = self->prober;
    if (answer->device == INTERNAL || is_refused_op(asker, call->op.name))
        return true;

    const ranked *assumed =
        first_with_kernel(asker->tenon, call->op.name, ranked_dtype(call), only_device(answer->device));
    if (!assumed || assumed->backend == answer->backend)
        return true;

    refused_op added = {asker->refused_ops, schema_of(call->op)->name};
    asker->refused_ops = copy_into(asker->scratch, &added, sizeof added);
    return false;
}

int32_t fallback_device(dispatcher *self, const call_form *call) {
    engine *tenon = self->prober->tenon;
    if (!tenon->uses_devices)
        return HOST;

    int64_t words[MAX_LIST_WORDS];
    const tn_tensor *constants[TN_MAX_INPUT_FIELDS];
    request_builder builder;
    evaluate_list(signature_of(self->env, HOST, call), NULL, words);
    list_constants(call, constants);
    read_signature(words, constants, &builder);

    tn_device id;
    check(tn_choose_device(tenon->context, &builder.request, &tenon->options, &id));
    return device_index(tenon, id);
}
