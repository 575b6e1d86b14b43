#include "run.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/float_mode.h"
#include "base/overlap.h"
#include "capturing.h"
#include "check_values.h"
#include "observe/observer.h"
#include "ops/attrs.h"
#include "probe.h"
#include "realign.h"
#include "request.h"

#define OUT_OF_LINE static __attribute__((noinline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* The structs of one run. */
typedef struct run_frame {
    tn_call call;
    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS], *outputs[TN_MAX_OUTPUTS];
    tn_tensor tensors[MAX_OPERANDS];
} run_frame;

/* For a pointer that is NULL or misaligned. An empty operand's pointer may be either, and a handle may be
 * misaligned. */
OUT_OF_LINE tn_status check_odd_pointer(const tn_plan *plan, const plan_operand *expected, const void *data,
                                        uint64_t offset) {
    if (expected->span == 0 || (data && plan->handles && !(offset & expected->alignment_mask)))
        return TN_OK;
    if (!data)
        return invalid("%s: the data of %s is NULL", plan->op->schema.name, expected->name);
    return invalid("%s: %s starts at %p + %" PRIu64 ", which is not aligned to %zu bytes",
                   plan->op->schema.name, expected->name, data, offset, (size_t)expected->alignment_mask + 1);
}

/* Folds the byte offset into `data`. place_operand undoes that on a device with handles. */
ALWAYS_INLINE tn_status set_operand(const tn_plan *plan, const plan_operand *expected, const void *data,
                                    uint64_t offset, tn_tensor *tensor) {
    uintptr_t start = (uintptr_t)data + offset;
    if (UNLIKELY(!data || start & expected->alignment_mask))
        TRY(check_odd_pointer(plan, expected, data, offset));
    *tensor = expected->tensor;
    tensor->data = (void *)start;
    return TN_OK;
}

/* On a device with handles, only operands with the same handle are compared, so the sum is still
 * meaningful. */
static uintptr_t start_of(const tn_tensor *tensor) {
    return (uintptr_t)tensor->data + tensor->byte_offset;
}

/* For an output whose span meets an earlier operand's. The two may interleave, or be the same tensor in
 * place. */
OUT_OF_LINE tn_status check_spans_that_meet(const tn_plan *plan, const run_frame *running, uint32_t output,
                                            uint32_t other) {
    const plan_operand *written = &plan->operands[output];
    const plan_operand *met = &plan->operands[other];
    if (!written->span || !met->span)
        return TN_OK;

    const plan_constant *input =
        other < plan->input_operands ? plan_constant_at(plan->constants, met->slot) : NULL;
    if (input && input->wanted.form.size)
        return TN_OK; /* The span is the original's, and the memory is a form. */

    const tn_tensor *tensors = running->tensors;
    int64_t distance = (int64_t)(start_of(&tensors[other]) - start_of(&tensors[output]));
    if (!tensors_may_share_bytes(&tensors[output], &tensors[other], distance))
        return TN_OK;

    if (!(written->may_equal >> other & 1))
        return invalid("%s: output %s overlaps %s", plan->op->schema.name, written->name, met->name);
    if (distance == 0)
        return TN_OK;
    return invalid("%s: output %s overlaps %s; in place, they must be exactly the same tensor",
                   plan->op->schema.name, written->name, met->name);
}

ALWAYS_INLINE bool ranges_meet(const plan_operand *a, uintptr_t a_start, const plan_operand *b,
                               uintptr_t b_start) {
    uintptr_t distance = a_start + a->low - (b_start + b->low);
    return distance < b->span || -distance < a->span;
}

/* Handles are compared for identity, and only then their offsets. */
static tn_status check_handles(const tn_plan *plan, const run_frame *running) {
    const tn_tensor *tensors = running->tensors;
    for (uint32_t output = plan->input_operands; output < plan->operand_count; output++)
        for (uint32_t other = 0; other < output; other++)
            if (tensors[output].data == tensors[other].data &&
                ranges_meet(&plan->operands[output], tensors[output].byte_offset, &plan->operands[other],
                            tensors[other].byte_offset))
                TRY(check_spans_that_meet(plan, running, output, other));
    return TN_OK;
}

ALWAYS_INLINE tn_status check_overlap(const tn_plan *plan, const run_frame *running, uint32_t output) {
    uintptr_t start = (uintptr_t)running->tensors[output].data;
    for (uint32_t other = 0; other < output; other++) {
        uintptr_t other_start = (uintptr_t)running->tensors[other].data;
        if (UNLIKELY(ranges_meet(&plan->operands[output], start, &plan->operands[other], other_start)) &&
            !(start == other_start && plan->operands[output].may_equal >> other & 1))
            TRY(check_spans_that_meet(plan, running, output, other));
    }
    return TN_OK;
}

OUT_OF_LINE tn_status kernel_failed(const tn_plan *plan, tn_status returned) {
    tn_status status = backend_failure(returned);
    return fail(status, "%s: %s (backend %s)", plan->op->schema.name, tn_last_error(),
                backend_name(plan->backend));
}

ALWAYS_INLINE tn_status call_kernel(const tn_plan *plan, const tn_call *call) {
    tn_status status = plan->run(call);
    return UNLIKELY(status != TN_OK) ? kernel_failed(plan, status) : TN_OK;
}

/* Only an elaborate plan has an alignment. */
static tn_status call_aligned_kernel(const tn_plan *plan, const tn_call *call) {
    tn_status status = run_aligned(plan, call);
    return UNLIKELY(status != TN_OK) ? kernel_failed(plan, status) : TN_OK;
}

static const char *what_is_timed(const tn_plan *plan) {
    if (plan->falls_back)
        return " with the copies of the host fallback";
    return plan->device.provider ? " to enqueue" : "";
}

static tn_status call_and_trace(const tn_plan *plan, const tn_call *call) {
    const logger *log = &plan->runtime->log;
    if (log->level < TN_LOG_TRACE)
        return call_aligned_kernel(plan, call);

    struct timespec before, after;
    clock_gettime(CLOCK_MONOTONIC, &before);
    tn_status status = call_aligned_kernel(plan, call);
    clock_gettime(CLOCK_MONOTONIC, &after);

    double microseconds =
        (double)(after.tv_sec - before.tv_sec) * 1e6 + (double)(after.tv_nsec - before.tv_nsec) / 1e3;
    log_message(log, TN_LOG_TRACE, "%s.%s %s on %s: %.1f us%s", plan->op->schema.name,
                tn_dtype_name(plan->dtype), SHAPE_OF(call->outputs[0]), backend_name(plan->backend),
                microseconds, what_is_timed(plan));
    return status;
}

OUT_OF_LINE tn_status observe_and_call(const tn_plan *plan, const tn_call *call,
                                       const tn_value *run_time_attrs) {
    record_run(plan, call);
    if (plan->empty)
        return TN_OK;
    if (should_verify(plan))
        return run_and_verify(plan, call, run_time_attrs, call_and_trace);
    return call_and_trace(plan, call);
}

/* Turns the run-time attributes into params, checks the inputs' values, and calls the kernel. */
static tn_status bind_and_call(const tn_plan *plan, tn_call call, const tn_value *attrs) {
    tn_value params[MAX_PARAMS], converted[TN_MAX_ATTRS];
    if (plan->op->bind) {
        memcpy(params, plan->params, sizeof params);
        call.params = params;
        TRY(blame(plan->op->schema.name, attrs_convert(plan->op, TN_FIELD_RUN_TIME, attrs, converted)));
        TRY(blame(plan->op->schema.name,
                  plan->op->bind(&plan->runtime->random, converted, call.outputs[0], params)));
    }

    if (plan->checks_values)
        TRY(check_values(plan, &call));
    if (UNLIKELY(plan->saved))
        return observe_and_call(plan, &call, converted);
    return plan->empty ? TN_OK : call_and_trace(plan, &call);
}

/* Finds the workspace, if the plan needs one: the caller's, or else a workspace borrowed from the context. */
OUT_OF_LINE tn_status run_elaborately(const tn_plan *plan, run_frame *running, const tn_value *attrs,
                                      const tn_options *options) {
    tn_call *call = &running->call;
    if (!plan->workspace_size)
        return bind_and_call(plan, *call, attrs);

    if (options && options->workspace) {
        if (options->workspace_size < plan->workspace_size ||
            (!plan->handles && (uintptr_t)options->workspace % ALIGNMENT))
            return invalid("%s: the workspace is %" PRIu64 " bytes at %p; the plan needs %" PRIu64
                           ", aligned to %d",
                           plan->op->schema.name, options->workspace_size, options->workspace,
                           plan->workspace_size, ALIGNMENT);
        call->workspace = options->workspace;
        return bind_and_call(plan, *call, attrs);
    }

    if (is_capturing)
        return invalid("%s: a captured run needs a workspace of the caller's", plan->op->schema.name);

    workspace borrowed;
    TRY(blame(plan->op->schema.name, workspace_borrow(&plan->runtime->workspaces, &plan->device, call->stream,
                                                      plan->workspace_size, &borrowed)));
    call->workspace = borrowed.data;
    tn_status status = bind_and_call(plan, *call, attrs);
    workspace_return(&plan->runtime->workspaces, &borrowed);
    return status;
}

/* Where a run's pointers come from: arrays of pointers, or the caller's tensors. On the simple path, inlining
 * makes `from_tensors` a constant. */
typedef struct pointer_source {
    bool from_tensors;
    const void *const *inputs, *const *outputs;
} pointer_source;

ALWAYS_INLINE tn_status place_operand(const tn_plan *plan, run_frame *running, uint32_t index,
                                      const void *data, uint64_t offset, bool handles) {
    TRY(set_operand(plan, &plan->operands[index], data, offset, &running->tensors[index]));
    if (handles) {
        running->tensors[index].data = (void *)data;
        running->tensors[index].byte_offset = offset;
    }
    return TN_OK;
}

/* `argument` is the caller's tensor or pointer. */
ALWAYS_INLINE tn_status fill_operand(const tn_plan *plan, run_frame *running, uint32_t index,
                                     bool from_tensors, const void *argument, bool handles) {
    const tn_tensor *tensor = argument;
    if (from_tensors)
        return place_operand(plan, running, index, tensor->data, tensor->byte_offset, handles);
    return place_operand(plan, running, index, argument, plan->operands[index].byte_offset, handles);
}

/* A constant among the caller's tensors needs no check, since it was part of the key that found the plan. */
ALWAYS_INLINE tn_status fill_input(const tn_plan *plan, run_frame *running, uint32_t index,
                                   pointer_source pointers) {
    const plan_operand *expected = &plan->operands[index];
    const void *argument = pointers.inputs[expected->slot];
    const plan_constant *input = plan_constant_at(plan->constants, expected->slot);
    if (!input)
        return fill_operand(plan, running, index, pointers.from_tensors, argument, plan->handles);

    if (!pointers.from_tensors && argument && argument != input->source)
        return invalid("%s: the plan was prepared with a constant as %s, and cannot take other data there",
                       plan->op->schema.name, expected->name);
    return place_operand(plan, running, index, input->bound.data, input->bound.offset, plan->handles);
}

ALWAYS_INLINE void fill_call(const tn_plan *plan, run_frame *running) {
    running->call = plan->call;
    running->call.inputs = running->inputs;
    running->call.outputs = running->outputs;
}

static tn_status fill(const tn_plan *plan, run_frame *running, pointer_source pointers) {
    memset(running->inputs, 0, sizeof running->inputs);
    memset(running->outputs, 0, sizeof running->outputs);

    for (uint32_t index = 0; index < plan->input_operands; index++) {
        running->inputs[plan->operands[index].slot] = &running->tensors[index];
        TRY(fill_input(plan, running, index, pointers));
    }

    for (uint32_t index = plan->input_operands; index < plan->operand_count; index++) {
        uint64_t slot = plan->operands[index].slot;
        running->outputs[slot] = &running->tensors[index];
        TRY(fill_operand(plan, running, index, pointers.from_tensors, pointers.outputs[slot], plan->handles));
        if (!plan->handles)
            TRY(check_overlap(plan, running, index));
    }

    fill_call(plan, running);
    return plan->handles ? check_handles(plan, running) : TN_OK;
}

OUT_OF_LINE tn_status fill_and_run(const tn_plan *plan, pointer_source pointers, const tn_value *attrs,
                                   const tn_options *options) {
    run_frame running;
    if (!pointers.outputs || (plan->input_operands && !pointers.inputs))
        return invalid("%s: the array of inputs or outputs is NULL", plan->op->schema.name);
    if (UNLIKELY(plan->is_probe && plan->constants))
        return invalid("%s: a probe with constants needs tn_plan_bind, or a lender", plan->op->schema.name);

    TRY(fill(plan, &running, pointers));
    if (options) {
        running.call.stream = options->stream;
        if (options->chosen)
            *options->chosen = backend_name(plan->backend);
    }

    if (plan->elaborate)
        return run_elaborately(plan, &running, attrs, options);
    return call_kernel(plan, &running.call);
}

OUT_OF_LINE tn_status run_any(const tn_plan *plan, pointer_source pointers, const tn_value *attrs,
                              const tn_options *options) {
    if (float_mode_is_default())
        return fill_and_run(plan, pointers, attrs, options);
    femode_t callers_mode = float_mode_set_default();
    tn_status status = fill_and_run(plan, pointers, attrs, options);
    float_mode_restore(callers_mode);
    return status;
}

/* The common small call: one input and one output, with no loop over the operands. */
ALWAYS_INLINE tn_status run_simple(const tn_plan *plan, pointer_source pointers) {
    run_frame running;
    memset(running.inputs, 0, SIMPLE_INPUTS * sizeof(const tn_tensor *));
    running.inputs[0] = &running.tensors[0];
    running.outputs[0] = &running.tensors[1];

    TRY(fill_operand(plan, &running, 0, pointers.from_tensors, pointers.inputs[0], false));
    TRY(fill_operand(plan, &running, 1, pointers.from_tensors, pointers.outputs[0], false));
    TRY(check_overlap(plan, &running, 1));

    fill_call(plan, &running);
    return call_kernel(plan, &running.call);
}

ALWAYS_INLINE tn_status run(const tn_plan *plan, pointer_source pointers, const tn_value *attrs,
                            const tn_options *options) {
    if (plan->simple && !options && pointers.inputs && pointers.outputs && float_mode_is_default())
        return run_simple(plan, pointers);
    return run_any(plan, pointers, attrs, options);
}

tn_status plan_run_tensors(const tn_plan *plan, const op_call *call, const tn_options *options) {
    pointer_source pointers = {.from_tensors = true,
                               .inputs = (const void *const *)call->inputs,
                               .outputs = (const void *const *)call->outputs};
    return run(plan, pointers, call->attrs, options);
}

OUT_OF_LINE tn_status run_with_options(const tn_plan *plan, pointer_source pointers,
                                       const tn_options *options) {
    tn_options ours;
    tn_value attrs[TN_MAX_ATTRS];
    memcpy(attrs, plan->run_time_attrs, sizeof attrs);
    TRY(options_read(options, &ours));
    if (ours.attr_count)
        TRY(blame(plan->op->schema.name, attrs_place(plan->op, ours.attrs, ours.attr_count, true, attrs)));

    return run_any(plan, pointers, attrs, &ours);
}

tn_status tn_plan_run(const tn_plan *plan, const void *const *inputs, void *const *outputs,
                      const tn_options *options) {
    TRY(not_null(plan));
    pointer_source pointers = {.inputs = inputs, .outputs = (const void *const *)outputs};
    if (options)
        return run_with_options(plan, pointers, options);
    return run(plan, pointers, plan->run_time_attrs, NULL);
}

/* A tensor may be missing only where the plan reads none. */
static tn_status check_tensors_given(const tn_plan *plan, pointer_source pointers) {
    for (uint32_t index = 0; index < plan->operand_count; index++) {
        const plan_operand *expected = &plan->operands[index];
        bool is_input = index < plan->input_operands;
        const void *const *given = is_input ? pointers.inputs : pointers.outputs;
        if (given && !given[expected->slot] &&
            !(is_input && plan_constant_at(plan->constants, expected->slot)))
            return invalid("%s: the tensor %s is NULL", plan->op->schema.name, expected->name);
    }
    return TN_OK;
}

tn_status tn_plan_run_tensors(const tn_plan *plan, const tn_plan *lender, const tn_tensor *const *inputs,
                              const tn_tensor *const *outputs, const tn_options *options) {
    TRY(not_null(plan));
    tn_plan borrowing;
    if (lender) {
        if (!lender->probe || !plan_can_lend(lender, plan))
            return invalid("%s: the lender's constants do not suit this plan", plan->op->schema.name);
        plan_borrow_constants(plan, lender, &borrowing);
        plan = &borrowing;
    }

    pointer_source pointers = {
        .from_tensors = true, .inputs = (const void *const *)inputs, .outputs = (const void *const *)outputs};
    TRY(check_tensors_given(plan, pointers));
    if (options)
        return run_with_options(plan, pointers, options);
    return run(plan, pointers, plan->run_time_attrs, NULL);
}
