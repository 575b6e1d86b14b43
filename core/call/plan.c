#include "plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/check_entry.h"
#include "base/float_mode.h"
#include "ops/catalog.h"
#include "precision.h"

static size_t words_for(size_t bytes) {
    return (bytes + sizeof(int64_t) - 1) / sizeof(int64_t);
}

/* Copies bytes to the free end of a plan's storage, and returns the copy. */
static void *store(int64_t **free_storage, const void *bytes, size_t size) {
    void *copy = *free_storage;
    if (size > 0)
        memcpy(copy, bytes, size);
    *free_storage += words_for(size);
    return copy;
}

/* The size of the list or string that a value points to. */
static size_t pointee_bytes(tn_value value) {
    if (value.type == TN_VALUE_LIST)
        return value.count * sizeof *value.list;
    return value.type == TN_VALUE_STRING ? strlen(value.string) + 1 : 0;
}

static size_t storage_words(const checked_call *checked) {
    size_t words = 0;
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (checked->resolved.inputs[i])
            words += 2 * (size_t)checked->inputs[i].tensor.rank;
    for (uint32_t i = 0; i < TN_MAX_OUTPUTS; i++)
        if (checked->has_output[i])
            words += 2 * (size_t)checked->outputs[i].tensor.rank;
    for (uint32_t i = 0; i < checked->op->param_count; i++)
        words += words_for(pointee_bytes(checked->resolved.params[i]));
    return words;
}

static void add_operand(tn_plan *plan, const checked_tensor *checked, uint32_t slot, const char *name,
                        int64_t **free_storage) {
    plan_operand *added = &plan->operands[plan->operand_count++];
    *added = (plan_operand){
        .tensor = checked->tensor,
        .slot = slot,
        .byte_offset = checked->tensor.byte_offset,
        .alignment_mask = alignment_mask(checked->tensor.dtype),
        .low = (uintptr_t)checked->low,
        .span = (uintptr_t)(checked->high - checked->low),
        .name = name,
    };

    size_t axes_bytes = (size_t)checked->tensor.rank * sizeof(int64_t);
    added->tensor.data = NULL;
    added->tensor.byte_offset = 0;
    added->tensor.shape = store(free_storage, checked->shape, axes_bytes);
    added->tensor.strides = store(free_storage, checked->strides, axes_bytes);

    plan->row_major &= tensor_is_row_major(checked);
}

static void add_operands(tn_plan *plan, const checked_call *checked, int64_t **free_storage) {
    const tn_schema *schema = &checked->op->schema;
    uint32_t in_place = 0;
    for (uint32_t i = 0; schema->inputs[i]; i++) {
        const tn_field *field = schema->inputs[i];
        if (!checked->resolved.inputs[i] || field->flags & TN_FIELD_HOST)
            continue;
        if (field->flags & TN_FIELD_IN_PLACE && !checked->constants[i] &&
            same_layout(&checked->inputs[i], &checked->outputs[0]))
            in_place |= 1U << plan->operand_count;
        add_operand(plan, &checked->inputs[i], i, field->name, free_storage);
    }
    plan->input_operands = plan->operand_count;

    for (uint32_t i = 0; schema->outputs[i]; i++)
        if (checked->has_output[i])
            add_operand(plan, &checked->outputs[i], i, schema->outputs[i]->name, free_storage);
    plan->operands[plan->input_operands].may_equal = in_place;
}

static void copy_values(tn_plan *plan, const resolved_call *resolved, int64_t **free_storage) {
    for (uint32_t i = 0; i < plan->op->param_count; i++) {
        tn_value param = resolved->params[i];
        if (param.type == TN_VALUE_LIST)
            param.list = store(free_storage, param.list, pointee_bytes(param));
        else if (param.type == TN_VALUE_STRING)
            param.string = store(free_storage, param.string, pointee_bytes(param));
        plan->params[i] = param;
    }

    for (size_t i = 0; plan->op->schema.attrs[i]; i++)
        if (plan->op->schema.attrs[i]->flags & TN_FIELD_RUN_TIME)
            plan->run_time_attrs[i] = resolved->attrs[i];
}

static tn_status hold_constants(tn_plan *plan, const checked_call *checked) {
    for (const plan_operand *input = plan->operands; input < plan->operands + plan->input_operands; input++)
        if (checked->constants[input->slot])
            TRY(plan_constants_add(&plan->constants, (uint32_t)input->slot, checked->constants[input->slot],
                                   input->byte_offset));
    return TN_OK;
}

static bool has_value_rule(const checked_call *checked) {
    const value_check *rule = checked->op->value_check;
    return rule && (!rule->applies || rule->applies(&checked->resolved.resolution));
}

tn_status plan_draft(runtime *shared, const checked_call *checked, tn_plan **plan) {
    device_ref device;
    TRY(device_open(&shared->registry, checked->device, &device));
    tn_plan *draft = calloc(1, sizeof *draft + storage_words(checked) * sizeof(int64_t));
    if (!draft)
        return out_of_memory();

    draft->runtime = shared;
    draft->op = checked->op;
    draft->dtype = checked->resolved.resolution.dtype;
    draft->default_dtype = checked->resolved.resolution.default_dtype;
    draft->version = checked->resolved.resolution.version;
    draft->empty = checked->empty;
    draft->has_value_rule = has_value_rule(checked);
    draft->row_major = true;
    draft->device = device;
    draft->precision = undeclared;
    draft->handles = device_has_handles(&device);
    draft->call = (tn_call){
        .size = sizeof(tn_call),
        .input_count = field_count(checked->op->schema.inputs),
        .output_count = field_count(checked->op->schema.outputs),
        .param_count = checked->op->param_count,
        .params = draft->params,
        .device = checked->device,
    };
    atomic_init(&draft->references, 1);

    int64_t *free_storage = draft->storage;
    add_operands(draft, checked, &free_storage);
    copy_values(draft, &checked->resolved, &free_storage);

    tn_status status = hold_constants(draft, checked);
    if (status == TN_OK && (shared->config.record || shared->config.verify != VERIFY_OFF))
        status = saved_call_make(checked, &draft->saved);
    if (status == TN_OK)
        *plan = draft;
    else
        plan_release(draft);
    return status;
}

typedef struct preparation {
    tn_prepared prepared; /* First, so that allocate_plan finds the rest by a cast. */
    void *memory;
    tn_plan *plan;
    const backend *candidate;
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

static tn_status use_form(tn_prepared *prepared, const tn_form *form) {
    preparation *self = (preparation *)prepared;
    tn_status status = plan_constants_want(self->plan->constants, form);
    return as_kernel_status(&self->plan->call, status);
}

static int32_t may_reduce_precision(tn_prepared *prepared) {
    preparation *self = (preparation *)prepared;
    self->plan->depends_on_precision = true;
    return allows_reduced_precision(self->candidate);
}

static tn_status admit_precision(tn_plan *plan, const backend *candidate, const tn_precision *declared) {
    TRY(precision_read(declared, &plan->precision));
    if (!precision_is_reduced(&plan->precision))
        return TN_OK;
    plan->depends_on_precision = true;
    return allows_reduced_precision(candidate)
               ? TN_OK
               : refuse_reduced_precision(plan->runtime, candidate, &plan->precision);
}

/* A kernel gets as many operands and params as its version of the operator had. A call that it may take has
 * none of the others. */
static void set_counts(tn_plan *plan, uint32_t version) {
    const op_type *op = plan->op;
    call_counts known = {0};
    if (version >= 1 && version <= COUNT_OF(op->in_older_version))
        known = op->in_older_version[version - 1];

    plan->call.input_count = known.inputs ? known.inputs : field_count(op->schema.inputs);
    plan->call.output_count = known.outputs ? known.outputs : field_count(op->schema.outputs);
    plan->call.param_count = known.params ? known.params : op->param_count;
}

/* A plan's call, with operands that have no data. The struct points into itself. */
typedef struct described_call {
    tn_call call;
    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS], *outputs[TN_MAX_OUTPUTS];
} described_call;

static void describe_call(const tn_plan *plan, described_call *described) {
    *described = (described_call){.call = plan->call};
    for (uint32_t i = 0; i < plan->input_operands; i++)
        described->inputs[plan->operands[i].slot] = &plan->operands[i].tensor;
    for (uint32_t i = plan->input_operands; i < plan->operand_count; i++)
        described->outputs[plan->operands[i].slot] = &plan->operands[i].tensor;
    described->call.inputs = described->inputs;
    described->call.outputs = described->outputs;
}

static tn_status prepare_kernel(tn_plan *plan, backend *candidate, const tn_kernel *kernel) {
    if (kernel->version < plan->version)
        return fail(TN_UNSUPPORTED, OLDER_KERNEL_REASON " %u of the operator, and this call needs %u",
                    kernel->version, plan->version);
    if (plan->empty)
        return TN_OK;
    if (kernel->flags & TN_KERNEL_CONTIGUOUS && !plan->row_major)
        return fail(TN_UNSUPPORTED, "its kernel takes only contiguous row-major tensors");

    plan->call.host = &candidate->host;
    plan->call.instance = candidate->instance;
    plan->call.kernel_data = kernel->data;
    set_counts(plan, kernel->version);

    described_call described;
    describe_call(plan, &described);
    plan_constants_forget_wants(plan->constants);
    preparation result = {.prepared = {.size = sizeof(tn_prepared),
                                       .allocate_plan = allocate_plan,
                                       .constant_inputs = plan->constants ? plan->constants->mask : 0,
                                       .use_form = use_form,
                                       .may_reduce_precision = may_reduce_precision},
                          .plan = plan,
                          .candidate = candidate};

    femode_t callers_mode = float_mode_set_default();
    tn_status status = kernel->prepare ? kernel->prepare(&described.call, &result.prepared) : TN_OK;
    float_mode_restore(callers_mode);
    if (status != TN_OK) {
        free(result.memory);
        return backend_failure(status);
    }

    plan->kernel = kernel;
    plan->run = kernel->run;
    plan->alignment = kernel->alignment;
    plan->call.plan = result.prepared.plan;
    plan->plan_memory = result.memory;
    plan->workspace_size = result.prepared.workspace_size;
    plan->waits = (kernel->flags | result.prepared.flags) & TN_KERNEL_WAITS;

    status = admit_precision(plan, candidate, result.prepared.precision);
    if (status != TN_OK)
        plan_withdraw(plan);
    return status;
}

static tn_status prepare_on(tn_plan *plan, backend *candidate) {
    uint32_t cursor = 0;
    const tn_kernel *kernel = catalog_next_kernel(candidate, plan->op, plan->dtype, &cursor);
    if (!kernel)
        return fail(TN_UNSUPPORTED, "it has no %s kernel for %s", plan->op->schema.name,
                    tn_dtype_name(plan->dtype));

    for (; kernel; kernel = catalog_next_kernel(candidate, plan->op, plan->dtype, &cursor)) {
        tn_status status = prepare_kernel(plan, candidate, kernel);
        if (status != TN_UNSUPPORTED)
            return status;
    }
    return TN_UNSUPPORTED;
}

static bool core_checks_values(const tn_plan *plan) {
    if (!plan->has_value_rule || plan->empty)
        return false;
    uint64_t flag = plan->op->value_check->kernel_flag;
    bool runs_on_host = !plan->device.provider || plan->falls_back;
    return !flag || !(runs_on_host || plan->kernel->flags & flag);
}

static void choose_run_path(tn_plan *plan) {
    plan->checks_values = core_checks_values(plan);
    plan->waits |= plan->checks_values && plan->device.provider;
    plan->elaborate = plan->op->bind || plan->checks_values || plan->workspace_size || plan->handles ||
                      plan->alignment || plan->empty || plan->saved ||
                      plan->runtime->log.level >= TN_LOG_TRACE;

    bool first_input_alone = plan->input_operands == 1 && plan->operands[0].slot == 0;
    plan->simple = !plan->elaborate && !plan->constants && first_input_alone &&
                   plan->call.input_count <= SIMPLE_INPUTS && plan->call.output_count == 1;
}

tn_status plan_offer(tn_plan *plan, backend *candidate, uint32_t *verdict) {
    *verdict = TN_VERDICT_OTHER_DEVICE;
    if (!backend_serves(candidate, plan->device.id.type)) {
        set_error("it runs on %s, and the tensors are on %s", backend_device_name(candidate),
                  device_text(&plan->runtime->registry, plan->device.id).chars);
        return TN_OK;
    }

    *verdict = TN_VERDICT_UNAVAILABLE;
    tn_status status = backend_load_or_warn(candidate);
    if (status == TN_UNAVAILABLE)
        return TN_OK;
    TRY(status);

    *verdict = TN_VERDICT_REFUSED;
    status = prepare_on(plan, candidate);
    if (status == TN_UNSUPPORTED)
        return TN_OK;
    TRY(blame(backend_name(candidate), status));

    *verdict = TN_VERDICT_CHOSEN;
    plan->backend = candidate;
    choose_run_path(plan);
    return TN_OK;
}

void plan_fall_back(tn_plan *plan, const tn_plan *on_host, const tn_kernel *kernel, void *memory) {
    plan_constants_forget_wants(plan->constants);
    plan->backend = on_host->backend;
    plan->precision = on_host->precision;
    plan->depends_on_precision |= on_host->depends_on_precision;
    plan->kernel = kernel;
    plan->run = kernel->run;
    plan->call.host = &on_host->backend->host;
    plan->call.plan = plan->plan_memory = memory;
    plan->waits = plan->falls_back = true;
    choose_run_path(plan);
}

tn_status plan_prepare_again(tn_plan *plan) {
    TRY(blame(backend_name(plan->backend), prepare_kernel(plan, plan->backend, plan->probe->kernel)));
    choose_run_path(plan);
    return TN_OK;
}

tn_status plan_bind_constants(tn_plan *plan) {
    if (!plan->constants)
        return TN_OK;
    described_call described;
    describe_call(plan, &described);
    bool reads_originals = plan->checks_values || plan->runtime->config.verify != VERIFY_OFF;
    return plan_constants_bind(plan->constants, plan->backend, &described.call, reads_originals);
}

void plan_withdraw(tn_plan *plan) {
    if (plan->kernel && plan->kernel->release)
        plan->kernel->release(plan->call.host, plan->call.instance, (void *)plan->call.plan);
    free(plan->plan_memory);
    plan->kernel = NULL;
    plan->plan_memory = NULL;
    plan->call.plan = NULL;
    plan->workspace_size = plan->alignment = 0;
    plan->waits = false;
    plan->precision = undeclared;
}

static void free_aligned_constants(tn_plan *plan) {
    for (uint32_t i = 0; plan->alignment && plan->constants && i < TN_MAX_INPUT_FIELDS; i++)
        if (plan->constants->inputs[i].aligned_copy)
            device_free(&plan->device, plan->constants->inputs[i].aligned_copy);
}

void plan_release(tn_plan *plan) {
    if (atomic_fetch_sub(&plan->references, 1) != 1)
        return;
    plan_withdraw(plan);
    free_aligned_constants(plan);
    plan_constants_free(plan->constants);
    if (plan->probe)
        plan_release(plan->probe);
    else
        saved_call_free(plan->saved);
    free(plan);
}
