/* A plan: a checked call, bound to one kernel of one backend. Constant once prepared. */
#ifndef CORE_PLAN_H
#define CORE_PLAN_H

#include "observe/saved_call.h"
#include "plan_constants.h"
#include "validate.h"

enum { MAX_OPERANDS = TN_MAX_INPUT_FIELDS + TN_MAX_OUTPUTS };

/* The most inputs that the schema of a plan that is `simple` may have. */
enum { SIMPLE_INPUTS = 4 };

/* An operand that the kernel gets. */
typedef struct plan_operand {
    tn_tensor tensor; /* Without data. */
    uint64_t slot;    /* Its index among the inputs, or among the outputs. */
    uint64_t byte_offset;
    uintptr_t alignment_mask;
    uintptr_t low, span; /* Its bytes start `low` (wrapping) after the first element. */
    uint32_t may_equal;  /* Bit k: it may be exactly operand k. */
    const char *name;
} plan_operand;

struct tn_plan {
    tn_call call; /* What every run starts from. */
    tn_status (*run)(const tn_call *call);
    uint32_t input_operands, operand_count;
    plan_operand operands[MAX_OPERANDS]; /* Inputs first. */

    /* The run needs more than its operands: run-time attributes, a workspace, handles, a check of values, a
     * trace or an observer. */
    bool elaborate;

    /* It is not elaborate, and its operands are the first input and the only output. */
    bool simple;

    bool handles, waits, row_major, empty;
    bool has_value_rule; /* The operator's value_check applies to this call. */
    bool checks_values;  /* It does, and the kernel leaves it to the core. */
    bool falls_back;     /* `backend` is on the host, and the operands are not. */
    uint64_t workspace_size;
    device_ref device;

    const op_type *op;
    tn_dtype dtype, default_dtype;
    uint32_t version;
    runtime *runtime;
    tn_context *retained; /* Only in a plan that tn_prepare gave out. */
    backend *backend;
    const tn_kernel *kernel; /* NULL until a prepare has succeeded. */
    void *plan_memory;
    plan_constants *constants; /* NULL if it has none. */
    saved_call *saved;         /* NULL unless calls are recorded or verified. */
    atomic_long references;

    tn_value run_time_attrs[TN_MAX_ATTRS], params[MAX_PARAMS];
    int64_t storage[]; /* The operands' shapes and strides, and the params' lists and strings. */
};

/* A plan with no backend yet, and one reference. */
tn_status plan_draft(runtime *shared, const checked_call *checked, tn_plan **plan);

/* Asks one backend to take a draft. Anything but TN_VERDICT_CHOSEN leaves the reason in tn_last_error. A
 * status other than TN_OK ends the search. */
tn_status plan_offer(tn_plan *plan, backend *candidate, uint32_t *verdict);

/* Completes a draft with a kernel of the core's own, which uses `helper`. The plan frees `memory`. */
void plan_fall_back(tn_plan *plan, backend *helper, const tn_kernel *kernel, void *memory);

/* The last step, once a backend has won: gets the forms and originals of its constants. */
tn_status plan_bind_constants(tn_plan *plan);

/* Makes a plan whose constants are not bound a draft again. */
void plan_withdraw(tn_plan *plan);

void plan_release(tn_plan *plan);

#endif
