/* and, or, not and is_nan, which give bool, and where: output = condition ? x : y. The inputs broadcast. */
#include "../engine/ref.h"

static bool is_true(const tn_call *call, uint32_t input, int64_t position) {
    return tn_load_integer(broadcast_element(call->inputs[input], call->outputs[0], position), TN_BOOL);
}

static bool both(const tn_call *call, int64_t position) {
    return is_true(call, 0, position) && is_true(call, 1, position);
}

static bool either(const tn_call *call, int64_t position) {
    return is_true(call, 0, position) || is_true(call, 1, position);
}

static bool is_false(const tn_call *call, int64_t position) {
    return !is_true(call, 0, position);
}

static bool is_nan(const tn_call *call, int64_t position) {
    return isnan(tn_load_float(element(call->inputs[0], position), call->inputs[0]->dtype));
}

typedef struct predicate {
    bool (*holds)(const tn_call *call, int64_t position);
} predicate;

static tn_status evaluate(const tn_call *call) {
    const tn_tensor *y = call->outputs[0];
    const predicate *rule = call->kernel_data;
    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++)
        tn_store_integer(element(y, p), TN_BOOL, rule->holds(call, p));
    return TN_OK;
}

static tn_status where(const tn_call *call) {
    const tn_tensor *output = call->outputs[0];
    for (int64_t p = 0, count = tn_tensor_count(output); p < count; p++) {
        const tn_tensor *chosen = call->inputs[is_true(call, 0, p) ? 1 : 2];
        memmove(element(output, p), broadcast_element(chosen, output, p),
                (size_t)tn_dtype_size(output->dtype));
    }
    return TN_OK;
}

REF_KERNEL(and, .dtypes = TN_DTYPES(TN_BOOL), .run = evaluate, .data = &(const predicate){both});
REF_KERNEL(or, .dtypes = TN_DTYPES(TN_BOOL), .run = evaluate, .data = &(const predicate){either});
REF_KERNEL(not, .dtypes = TN_DTYPES(TN_BOOL), .run = evaluate, .data = &(const predicate){is_false});
REF_KERNEL(is_nan, .dtypes = TN_DTYPES(TN_FLOATS), .run = evaluate, .data = &(const predicate){is_nan});
REF_KERNEL(where, .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .run = where);
