/* A plan: a checked call, bound to one kernel of one backend. Constant once prepared. */
#ifndef CORE_PLAN_H
#define CORE_PLAN_H

#include "backend/device.h"
#include "backend/ranking.h"
#include "validate.h"

/* Kernels never see host inputs, so these are fewer than MAX_INPUTS. */
enum { MAX_KERNEL_INPUTS = 4, MAX_OPERANDS = MAX_KERNEL_INPUTS + MAX_OUTPUTS };

/* An operand that the kernel gets. */
typedef struct operand {
    tn_tensor tensor; /* Without data. */
    uint64_t slot;    /* Its index among the inputs, or among the outputs. */
    uint64_t byte_offset;
    uintptr_t alignment_mask;
    uintptr_t low, span; /* Its bytes start `low` (wrapping) after the first element. */
    uint32_t may_equal;  /* Bit k: it may be exactly operand k. */
    const char *name;
} operand;

struct tn_plan {
    tn_call call; /* What every run starts from. */
    tn_status (*run)(const tn_call *call);
    uint32_t input_operands, operand_count;
    operand operands[MAX_OPERANDS]; /* Inputs first. */

    /* The run needs more than its operands: run-time attributes, a workspace, handles or a trace. */
    bool elaborate;
    bool handles, waits, row_major, empty;
    uint64_t workspace_size;
    device_ref on;

    const op_type *op;
    tn_dtype dtype, default_dtype;
    uint32_t version;
    tn_context *context;
    backend *backend;
    const tn_kernel *kernel; /* NULL until a prepare has succeeded. */
    void *plan_memory;
    atomic_long references;

    tn_value run_time_attrs[MAX_ATTRS], params[MAX_PARAMS];
    int64_t list[MAX_LIST];
    int64_t dimensions[]; /* The operands' shapes and strides. */
};

/* A plan with no backend yet, and one reference. */
tn_status plan_draft(tn_context *context, const checked_call *checked, tn_plan **plan);

/* Asks one backend to take a draft. Anything but TN_VERDICT_CHOSEN leaves the reason in tn_last_error. A
 * status other than TN_OK ends the search. */
tn_status plan_offer(tn_plan *plan, backend *to, uint32_t *verdict);

/* Makes a plan a draft again. */
void plan_withdraw(tn_plan *plan);

/* Validates, ranks and prepares. `list` may be NULL. */
tn_status plan_prepare(tn_context *context, const op_call *call, const char *list, tn_plan **plan);

/* Runs a plan that was prepared for a call like this one. Only its data, byte offsets and run-time attributes
 * are read. `options` is today's struct, or NULL. */
tn_status plan_run_tensors(const tn_plan *plan, const op_call *call, const tn_options *options);

void plan_release(tn_plan *plan);

#endif
