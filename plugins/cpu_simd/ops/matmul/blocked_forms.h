/* Packing linear_blocked's codes, scales and zero points into the panels of engine/gemm/blocked.h. A constant
 * is packed once, and any other input in each run, into the workspace. */
#ifndef CPU_SIMD_MATMUL_BLOCKED_FORMS_H
#define CPU_SIMD_MATMUL_BLOCKED_FORMS_H

#include "../../engine/gemm/blocked.h"

enum { BLOCKED_CODES = 1, BLOCKED_SCALES, BLOCKED_ZERO_POINTS }; /* The inputs. */

typedef struct blocked_forms {
    int64_t offsets[BLOCKED_ZERO_POINTS + 1]; /* In the workspace, or -1 for a constant. */
} blocked_forms;

/* Asks for the constants' forms, and adds room for the others to the workspace's size. */
#define plan_blocked_forms PER_ISA(plan_blocked_forms)
tn_status plan_blocked_forms(const tn_call *call, tn_prepared *prepared, blocked_forms *forms);

/* Whether gather's data may be the codes of a linear_blocked too, as tied embeddings are. gather then asks
 * for the same form, so that the original can be freed. */
#define may_be_tied_codes PER_ISA(may_be_tied_codes)
bool may_be_tied_codes(const tn_call *gather, const tn_prepared *prepared);
#define use_blocked_form PER_ISA(use_blocked_form)
tn_status use_blocked_form(const tn_call *call, tn_prepared *prepared, uint32_t input);

/* Copies one column's codes out of that form. */
#define read_packed_column PER_ISA(read_packed_column)
void read_packed_column(const tn_tensor *packed, int64_t column, char *target);

/* Packs the inputs that are not constants. */
#define blocked_weights_of PER_ISA(blocked_weights_of)
blocked_weights blocked_weights_of(const tn_call *call, const blocked_forms *forms);

#endif
