/* Making plans. run.c runs them. */
#include "plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/float_mode.h"
#include "context.h"

static void add_operand(tn_plan *plan, const layout *from, uint32_t slot, const char *name,
                        int64_t **dimensions) {
    operand *added = &plan->operands[plan->operand_count++];
    size_t rank = (size_t)from->tensor.rank;
    *added = (operand){
        .tensor = from->tensor,
        .slot = slot,
        .byte_offset = from->tensor.byte_offset,
        .alignment_mask = alignment_mask(from->tensor.dtype),
        .low = (uintptr_t)from->low,
        .span = (uintptr_t)(from->high - from->low),
        .name = name,
    };
    added->tensor.data = NULL;
    added->tensor.byte_offset = 0;
    added->tensor.shape = memcpy(*dimensions, from->shape, rank * sizeof(int64_t));
    added->tensor.strides = memcpy(*dimensions + rank, from->strides, rank * sizeof(int64_t));
    *dimensions += 2 * rank;
    plan->row_major &= layout_is_row_major(from);
}

static void add_operands(tn_plan *plan, const checked_call *checked) {
    const tn_schema *schema = &checked->op->schema;
    int64_t *dimensions = plan->dimensions;
    uint32_t in_place = 0;
    for (uint32_t i = 0; schema->inputs[i]; i++) {
        const layout *each = checked->resolved.inputs[i];
        if (!each || schema->inputs[i]->flags & TN_FIELD_HOST)
            continue;
        if (schema->inputs[i]->flags & TN_FIELD_IN_PLACE && layout_same(each, &checked->outputs[0]))
            in_place |= 1U << plan->operand_count;
        add_operand(plan, each, i, schema->inputs[i]->name, &dimensions);
    }
    plan->input_operands = plan->operand_count;
    for (uint32_t i = 0; schema->outputs[i]; i++)
        if (checked->has_output[i])
            add_operand(plan, &checked->outputs[i], i, schema->outputs[i]->name, &dimensions);
    plan->operands[plan->input_operands].may_equal = in_place;
}

static void copy_values(tn_plan *plan, const resolution *resolved) {
    memcpy(plan->list, resolved->list, sizeof plan->list);
    memcpy(plan->params, resolved->params, sizeof plan->params);
    for (size_t i = 0; i < MAX_PARAMS; i++)
        if (plan->params[i].type == TN_VALUE_LIST)
            plan->params[i].list = plan->list + (plan->params[i].list - resolved->list);
    for (size_t i = 0; plan->op->schema.attrs[i]; i++)
        if (plan->op->schema.attrs[i]->flags & TN_FIELD_RUN_TIME)
            plan->run_time_attrs[i] = resolved->attrs[i];
}

tn_status plan_draft(tn_context *context, const checked_call *checked, tn_plan **plan) {
    device_ref on;
    TRY(device_open(context, checked->device, &on));
    tn_plan *made = calloc(1, sizeof *made + sizeof(int64_t[MAX_OPERANDS][2][MAX_RANK]));
    if (!made)
        return out_of_memory();
    made->context = context;
    made->op = checked->op;
    made->dtype = checked->resolved.dtype;
    made->default_dtype = checked->resolved.default_dtype;
    made->version = checked->resolved.version;
    made->empty = checked->empty;
    made->row_major = true;
    made->on = on;
    made->handles = on.provider && on.provider->device.flags & TN_DEVICE_HANDLES;
    made->call = (tn_call){
        .size = sizeof(tn_call),
        .input_count = field_count(checked->op->schema.inputs),
        .output_count = field_count(checked->op->schema.outputs),
        .param_count = checked->op->param_count,
        .params = made->params,
        .device = checked->device,
    };
    atomic_init(&made->references, 1);
    add_operands(made, checked);
    copy_values(made, &checked->resolved);
    *plan = made;
    return TN_OK;
}

typedef struct preparation {
    tn_prepared prepared; /* First, so that allocate_plan finds the rest by a cast. */
    void *memory;
} preparation;

static void *allocate_plan(tn_prepared *prepared, uint64_t bytes) {
    preparation *self = (preparation *)prepared;
    free(self->memory);
    if (posix_memalign(&self->memory, ALIGNMENT, bytes ? bytes : 1) == 0)
        memset(self->memory, 0, bytes);
    else
        self->memory = NULL;
    prepared->plan = self->memory;
    return self->memory;
}

static tn_status prepare_kernel(tn_plan *plan, backend *by, const tn_kernel *kernel) {
    if (kernel->version < plan->version)
        return fail(TN_UNSUPPORTED, "its kernel is for version %u of the operator, and this call needs %u",
                    kernel->version, plan->version);
    if (plan->empty)
        return TN_OK;
    if (kernel->flags & TN_KERNEL_CONTIGUOUS && !plan->row_major)
        return fail(TN_UNSUPPORTED, "its kernel takes only contiguous row-major tensors");

    const tn_tensor *inputs[MAX_KERNEL_INPUTS] = {0}, *outputs[MAX_OUTPUTS] = {0};
    for (uint32_t i = 0; i < plan->operand_count; i++)
        (i < plan->input_operands ? inputs : outputs)[plan->operands[i].slot] = &plan->operands[i].tensor;
    plan->call.host = &by->host;
    plan->call.instance = by->instance;
    plan->call.kernel_data = kernel->data;
    tn_call call = plan->call;
    call.inputs = inputs;
    call.outputs = outputs;
    preparation result = {.prepared = {.size = sizeof(tn_prepared), .allocate_plan = allocate_plan}};
    femode_t callers_mode = float_mode_set_default();
    tn_status status = kernel->prepare ? kernel->prepare(&call, &result.prepared) : TN_OK;
    float_mode_restore(callers_mode);
    if (status != TN_OK) {
        free(result.memory);
        return backend_failure(status);
    }
    plan->kernel = kernel;
    plan->run = kernel->run;
    plan->call.plan = result.prepared.plan;
    plan->plan_memory = result.memory;
    plan->workspace_size = result.prepared.workspace_size;
    plan->waits = (kernel->flags | result.prepared.flags) & TN_KERNEL_WAITS;
    return TN_OK;
}

static tn_status prepare_on(tn_plan *plan, backend *by) {
    bool listed = false;
    for (uint32_t i = 0; i < by->kernel_count; i++) {
        const tn_kernel *kernel = &by->kernels[i];
        if (strcmp(kernel->op, plan->op->schema.name) != 0 || !dtype_in(plan->dtype, kernel->dtypes))
            continue;
        listed = true;
        tn_status status = prepare_kernel(plan, by, kernel);
        if (status != TN_UNSUPPORTED)
            return status;
    }
    if (!listed)
        set_error("it has no %s kernel for %s", plan->op->schema.name, tn_dtype_name(plan->dtype));
    return TN_UNSUPPORTED;
}

tn_status plan_offer(tn_plan *plan, backend *to, uint32_t *verdict) {
    if (!backend_serves(to, plan->on.device.type)) {
        *verdict = TN_VERDICT_OTHER_DEVICE;
        const char *device =
            strcmp(to->section->keys.device, "auto") == 0 ? to->info.device_name : to->section->keys.device;
        set_error("it runs on %s, and the tensors are on %s", device,
                  device_text(plan->context, plan->on.device).chars);
        return TN_OK;
    }
    tn_status status = backend_load_or_warn(to);
    *verdict = TN_VERDICT_UNAVAILABLE;
    if (status != TN_OK)
        return status == TN_UNAVAILABLE ? TN_OK : status;
    status = prepare_on(plan, to);
    *verdict = status == TN_OK ? TN_VERDICT_CHOSEN : TN_VERDICT_REFUSED;
    if (status != TN_OK)
        return status == TN_UNSUPPORTED ? TN_OK : fail(status, "%s: %s", backend_name(to), tn_last_error());
    plan->backend = to;
    plan->elaborate = plan->op->bind || plan->workspace_size || plan->handles || plan->empty ||
                      plan->context->log.level >= TN_LOG_TRACE;
    return TN_OK;
}

void plan_withdraw(tn_plan *plan) {
    if (plan->kernel && plan->kernel->release)
        plan->kernel->release(plan->call.host, plan->call.instance, (void *)plan->call.plan);
    free(plan->plan_memory);
    plan->kernel = NULL;
    plan->plan_memory = NULL;
    plan->call.plan = NULL;
}

void plan_release(tn_plan *plan) {
    if (atomic_fetch_sub(&plan->references, 1) != 1)
        return;
    plan_withdraw(plan);
    free(plan);
}

const char *tn_plan_backend(const tn_plan *plan) {
    return plan ? backend_name(plan->backend) : NULL;
}

uint64_t tn_plan_workspace_size(const tn_plan *plan) {
    return plan ? plan->workspace_size : 0;
}

int32_t tn_plan_waits(const tn_plan *plan) {
    return plan && plan->waits;
}

void tn_plan_destroy(tn_plan *plan) {
    if (!plan)
        return;
    tn_context *context = plan->context;
    plan_release(plan);
    tn_context_destroy(context);
}
