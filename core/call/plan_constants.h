/* The constants among a plan's inputs. The plan holds a reference to each, and binds each to a form or to the
 * original. */
#ifndef CORE_CALL_PLAN_CONSTANTS_H
#define CORE_CALL_PLAN_CONSTANTS_H

#include "constant.h"
#include "ops/op.h"

typedef struct plan_constant {
    constant *source;    /* NULL for any other input. */
    uint64_t offset;     /* Of the input's view within the constant. */
    form_request wanted; /* `wanted.form.size` is 0 if the kernel reads the original. */
    bool is_reading;
    location original;  /* Where the view is in the original, while `is_reading`. */
    location bound;     /* What the kernel gets. */
    void *aligned_copy; /* NULL, or the memory that `bound` is in. See realign.h. */
} plan_constant;

typedef struct plan_constants {
    uint32_t mask; /* A bit for each input that is a constant. */
    plan_constant inputs[TN_MAX_INPUT_FIELDS];
} plan_constants;

/* `*constants` is NULL until the first is added. */
tn_status plan_constants_add(plan_constants **constants, uint32_t input, constant *source, uint64_t offset);

/* Notes what a kernel's prepare asks for. */
tn_status plan_constants_want(plan_constants *constants, const tn_form *form);
void plan_constants_forget_wants(plan_constants *constants);
void plan_constants_copy_wants(plan_constants *constants, const plan_constants *source);

/* For a probe: releases the constants, which must not be bound, and keeps the mask and the wants. */
void plan_constants_let_go(plan_constants *constants);

/* For the backend that has won. `call` has no data. With `reads_all`, the plan reads the original even of an
 * input that has a form. */
tn_status plan_constants_bind(plan_constants *constants, backend *owner, const tn_call *call, bool reads_all);

/* These take NULL too. */
bool plan_constants_hold(const plan_constants *constants, const constant *source);
void plan_constants_free(plan_constants *constants);

/* NULL unless that input is a constant. */
static inline const plan_constant *plan_constant_at(const plan_constants *constants, uint64_t input) {
    return constants && constants->inputs[input].source ? &constants->inputs[input] : NULL;
}

/* Points a kernel's tensor at the original values. The plan must be reading the original. */
static inline void point_at_original(const plan_constant *input, bool has_handles, tn_tensor *tensor) {
    location original = input->original;
    tensor->data = has_handles ? original.data : (void *)((uintptr_t)original.data + original.offset);
    tensor->byte_offset = has_handles ? original.offset : 0;
}

#endif
