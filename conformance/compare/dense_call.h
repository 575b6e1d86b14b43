/* Running an operator on dense host tensors, which are moved to the backend's device and back. */
#ifndef CONFORMANCE_COMPARE_DENSE_CALL_H
#define CONFORMANCE_COMPARE_DENSE_CALL_H

#include "compare.h"

typedef struct dense_call {
    const tn_schema *schema;
    tn_tensor *const *inputs; /* TN_MAX_INPUT_FIELDS of them, with NULL for an absent one. */
    const tn_attr *attrs;
    uint32_t attr_count, output_count;
    uint32_t skipped_outputs; /* As in test_case. */
} dense_call;

/* `outputs` gets new dense tensors. Release them even if the call fails. */
tn_status call_dense(const backend_ref *backend, const dense_call *call, tn_tensor **outputs);

/* The call of a case on the given inputs. The result points into `attrs`. */
dense_call call_of_case(const tn_schema *schema, const test_case *test,
                        tn_tensor *const inputs[TN_MAX_INPUT_FIELDS], tn_attr attrs[TN_MAX_ATTRS]);

/* The schema of one of Tenon's own operators. */
const tn_schema *shipped_schema(const char *op);

/* Runs an operator with the case's attributes, and returns its first output. If the call fails, the case is
 * rejected and the result is NULL. */
tn_tensor *call_like_case(const case_result *result, const backend_ref *backend, const tn_schema *schema,
                          tn_tensor *const inputs[TN_MAX_INPUT_FIELDS]);

#endif
