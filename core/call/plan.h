/* A plan: a checked call, bound to one kernel of one backend. Constant once prepared. */
#ifndef CORE_PLAN_H
#define CORE_PLAN_H

#include "observe/saved_call.h"
#include "plan_constants.h"
#include "validate.h"

enum { MAX_OPERANDS = TN_MAX_INPUT_FIELDS + TN_MAX_OUTPUTS };

/* A plan can be `simple` only if its schema has at most this many inputs. */
enum { SIMPLE_INPUTS = 4 };

/* An operand that the kernel gets. */
typedef struct plan_operand {
    tn_tensor tensor; /* Without data. */
    uint64_t slot;    /* The index among the schema's inputs, or among its outputs. */
    uint64_t byte_offset;
    uintptr_t alignment_mask;
    uintptr_t low, span; /* The operand's `span` bytes start at the first element + `low`, which wraps. */
    uint32_t may_equal;  /* Bit k: this output may be exactly operand k. */
    const char *name;
} plan_operand;

struct tn_plan {
    tn_call call; /* What every run starts from. */
    tn_status (*run)(const tn_call *call);
    uint32_t input_operands, operand_count;
    plan_operand operands[MAX_OPERANDS]; /* Inputs first. */

    /* The run needs more than its operands: run-time attributes, a workspace, handles, a check of values,
     * alignment, a trace or an observer. */
    bool elaborate;

    /* The plan is not elaborate, has no constants, and has two operands: the first input and the only
     * output. */
    bool simple;

    bool handles;        /* The device's `data` are handles, not addresses. */
    bool waits;          /* A run waits for its stream. */
    bool row_major;      /* Every operand is row-major. */
    bool empty;          /* Every output is empty, so no kernel runs. */
    bool has_value_rule; /* The operator's value_check applies to this call. */
    bool checks_values;  /* The value_check applies, and the kernel leaves it to the core. */
    bool falls_back;     /* `backend` is on the host, and the operands are not. */
    bool is_probe;       /* See probe.h. */
    bool
        depends_on_precision; /* A prepare has asked for that setting, or has declared a reduced precision. */
    uint32_t alignment;       /* The kernel's, or 0. */
    uint64_t workspace_size;
    device_ref device;
    tn_precision precision;

    const op_type *op;
    tn_dtype dtype, default_dtype;
    uint32_t version;
    runtime *runtime;
    tn_context *retained; /* Only in a plan that the API gave out. */
    backend *backend;
    const tn_kernel *kernel; /* NULL until a prepare has succeeded, and if the plan shares a probe's. */
    tn_plan *probe;          /* NULL, or the probe that this plan was made from, and that owns `saved`. */
    void *plan_memory;
    plan_constants *constants; /* NULL if no input is a constant. */
    saved_call *saved;         /* NULL unless calls are recorded or verified. */
    tn_value run_time_attrs[TN_MAX_ATTRS], params[MAX_PARAMS];

    /* A plan that is made from a probe starts as a copy of the fields above. */
    atomic_long references;
    atomic_bool is_claimed; /* In a probe: a plan has taken the kernel's preparation for itself. */
    int64_t storage[];      /* The operands' shapes and strides, and the params' lists and strings. */
};

/* For the core's own steps inside a kernel's run. A kernel gives its reasons through the host. */
static inline tn_status as_kernel_status(const tn_call *call, tn_status status) {
    if (status != TN_OK)
        call->host->set_error(call->host, tn_last_error());
    return status;
}

/* A plan with no backend yet, and one reference. */
tn_status plan_draft(runtime *shared, const checked_call *checked, tn_plan **plan);

/* Asks one backend to take a draft. Anything but TN_VERDICT_CHOSEN leaves the reason in tn_last_error. A
 * status other than TN_OK ends the search. */
tn_status plan_offer(tn_plan *plan, backend *candidate, uint32_t *verdict);

/* Completes a draft with the host fallback's kernel, which runs the plan `on_host`. The draft frees
 * `memory`. */
void plan_fall_back(tn_plan *plan, const tn_plan *on_host, const tn_kernel *kernel, void *memory);

/* Gives a plan that was made from a probe a preparation of its own, by the same kernel. */
tn_status plan_prepare_again(tn_plan *plan);

/* The last step, once a backend has won: binds each constant to its form or its original. */
tn_status plan_bind_constants(tn_plan *plan);

/* Undoes plan_offer, so that the plan is a draft again. For a plan that lives on, the constants must not be
 * bound yet. */
void plan_withdraw(tn_plan *plan);

void plan_release(tn_plan *plan);

#endif
