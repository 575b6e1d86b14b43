/* top_k. */
#include "ops/resolve.h"

enum { X, K_INPUT };
enum { K, AXIS, LARGEST };
enum { VALUES, INDICES };

static tn_status read_k(const tn_resolution *call, int64_t *k) {
    const tn_tensor *tensor = call->inputs[K_INPUT];
    if (!tensor && !given(call->attrs[K]))
        return invalid("it needs k, as an attribute or an input");
    TRY(require_one_element(tensor, "k"));

    *k = call->attrs[K].i;
    return tensor ? read_integers(tensor, "k", k, &(int32_t){0}, 1) : TN_OK;
}

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *x = call->inputs[X];
    int64_t k = 0;
    TRY(read_k(call, &k));
    TRY(resolve_axis(call->attrs[AXIS], x, &call->params[TN_TOP_K_AXIS]));
    call->params[TN_TOP_K_LARGEST] = call->attrs[LARGEST];

    int64_t axis = call->params[TN_TOP_K_AXIS].i;
    if (k < 0 || k > x->shape[axis])
        return invalid("k is %" PRId64 "; on axis %" PRId64 " of %s it must be from 0 to %" PRId64, k, axis,
                       SHAPE_OF(x), x->shape[axis]);

    output_like(call, x->dtype, x)->shape[axis] = k;
    call->outputs[INDICES] = call->outputs[VALUES];
    call->outputs[INDICES].dtype = TN_I64;
    return TN_OK;
}

const op_type op_top_k = {
    .schema =
        SCHEMA(.name = "top_k", .summary = "The k largest or smallest along an axis, in order",
               .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS),
               .inputs = TN_FIELDS(TN_FIELD(.name = "x", .summary = "rank 1 or more"),
                                   HOST_INPUT("k", "one i32 or i64; replaces the attribute")),
               .outputs =
                   TN_FIELDS(TN_FIELD(.name = "values", .summary = "like x, with k on the axis"),
                             TN_FIELD(.name = "indices", .summary = "i64: where each value is on the axis")),
               .attrs =
                   TN_FIELDS(TN_FIELD(.name = "k", OPTIONAL(TN_VALUE_I64), .summary = "how many it takes"),
                             TN_FIELD(.name = "axis", DEFAULT(TN_VALUE_I64, i, -1),
                                      .summary = "that along which it searches"),
                             TN_FIELD(.name = "largest", DEFAULT(TN_VALUE_BOOL, i, 1),
                                      .summary = "whether it takes the largest, and not the smallest"),
                             TN_FIELD(.name = "sorted", DEFAULT(TN_VALUE_BOOL, i, 1),
                                      .summary = "ONNX's; the results are in order either way"))),
    .param_count = 2,
    .resolve = resolve,
};
