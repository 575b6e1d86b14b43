/* div and mod, and their check for an integer divisor of zero. */
#include <string.h>

#include <tenon/kernel/loop.h>

#include "binary.h"
#include "ops/resolve.h"

enum { ZERO_DIVISOR, FMOD };

static tn_status resolve(tn_resolution *call) {
    tn_value choice;
    TRY(resolve_choice(call->attrs[ZERO_DIVISOR], "zero_divisor",
                       (const char *const[]){"zero", "error", NULL}, &choice));
    return resolve_binary(call);
}

static bool forbids_zeros(const tn_resolution *call) {
    return tn_dtype_is_integer(call->dtype) && strcmp(call->attrs[ZERO_DIVISOR].string, "error") == 0;
}

ALWAYS_INLINE bool row_has_zero(const char *row, const tn_loop_axis *along, size_t size) {
    bool has_zero = false;
    for (int64_t i = 0; i < along->length; i++)
        has_zero |= memcmp(row + i * along->stride[0], &(int64_t){0}, size) == 0;
    return has_zero;
}

static tn_status check_divisors(const tn_call *call, const tn_tensor *b) {
    tn_loop elements = {0};
    tn_loop_add_all(&elements, b, NULL, NULL, NULL);
    tn_loop_sort(&elements, 0);
    tn_loop_merge(&elements);

    for (int64_t row = 0, rows = tn_loop_count(&elements, 1); row < rows; row++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&elements, 1, row, offsets);
        const char *start = (const char *)b->data + offsets[0];

        bool has_zero;
        if (b->dtype == TN_I64)
            has_zero = row_has_zero(start, elements.axes, sizeof(int64_t));
        else if (b->dtype == TN_I32)
            has_zero = row_has_zero(start, elements.axes, sizeof(int32_t));
        else
            has_zero = row_has_zero(start, elements.axes, sizeof(int8_t));
        if (has_zero)
            return tn_fail(call->host, TN_FAILED, "integer division by zero");
    }
    return TN_OK;
}

static const value_check divisor_check = {.input = 1, .applies = forbids_zeros, .check = check_divisors};

#define ZERO_DIVISOR_ATTR                                                                                    \
    TN_FIELD(.name = "zero_divisor", DEFAULT(TN_VALUE_STRING, string, "zero"),                               \
             .summary = "what an integer b of 0 gives: zero, or error")

const op_type op_div = {
    .schema = SCHEMA(.name = "div", .summary = "a / b; integers truncate", BROADCASTING,
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .inputs = binary_inputs,
                     .outputs = binary_outputs, .attrs = TN_FIELDS(ZERO_DIVISOR_ATTR)),
    .resolve = resolve,
    .value_check = &divisor_check,
};

static tn_status resolve_mod(tn_resolution *call) {
    call->params[TN_MOD_TRUNCATES] = call->attrs[FMOD];
    return resolve(call);
}

const op_type op_mod = {
    .schema = SCHEMA(.name = "mod", .summary = "The remainder of a / b", BROADCASTING,
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .inputs = binary_inputs,
                     .outputs = binary_outputs,
                     .attrs = TN_FIELDS(ZERO_DIVISOR_ATTR,
                                        TN_FIELD(.name = "fmod", DEFAULT(TN_VALUE_BOOL, i, 0),
                                                 .summary = "whether it has the sign of a, and not of b"))),
    .param_count = 1,
    .resolve = resolve_mod,
    .value_check = &divisor_check,
};
