/* matmul and matmul_integer. */
#include "op.h"

static tn_status resolve_product(resolution *call, tn_dtype dtype) {
    const tn_tensor *a = input(call, 0), *b = input(call, 1);
    if (a->rank == 0 || b->rank == 0)
        return invalid("a is %s and b is %s; both need rank 1 or more", SHAPE_OF(a), SHAPE_OF(b));
    int64_t columns = a->shape[a->rank - 1], rows = b->shape[b->rank > 1 ? b->rank - 2 : 0];
    if (columns != rows)
        return invalid("a is %s and b is %s: a has %" PRId64 " columns, but b has %" PRId64 " rows",
                       SHAPE_OF(a), SHAPE_OF(b), columns, rows);
    output_shape *y = &call->outputs[0];
    y->dtype = dtype;
    TRY(broadcast(a, b, 2, y));
    if (a->rank > 1)
        y->shape[y->rank++] = a->shape[a->rank - 2];
    if (b->rank > 1)
        y->shape[y->rank++] = b->shape[b->rank - 1];
    return TN_OK;
}

static tn_status resolve_matmul(resolution *call) {
    TRY(require_dtype(input(call, 1), "b", call->dtype, "a"));
    return resolve_product(call, call->dtype);
}

/* One element, or one for each row of a or column of b: as a vector, or in the operand's shape with the inner
 * axis 1. */
static tn_status check_zero_point(const tn_tensor *zero, const tn_tensor *of, bool is_a) {
    const char *name = is_a ? "a_zero_point" : "b_zero_point";
    TRY(require_dtype(zero, name, of->dtype, is_a ? "a" : "b"));
    if (!zero || tn_tensor_count(zero) == 1)
        return TN_OK;
    int32_t inner = of->rank - (is_a ? 1 : 2), outer = of->rank - (is_a ? 2 : 1);
    bool fits =
        of->rank > 1 && (zero->rank == 1 ? zero->shape[0] == of->shape[outer] : zero->rank == of->rank);
    for (int32_t axis = 0; fits && zero->rank > 1 && axis < of->rank; axis++)
        fits = zero->shape[axis] == (axis == inner ? 1 : of->shape[axis]);
    return fits ? TN_OK
                : invalid("%s is %s; it needs one element, or one for each %s %s", name, SHAPE_OF(zero),
                          is_a ? "row of" : "column of", SHAPE_OF(of));
}

static tn_status resolve_integer(resolution *call) {
    const tn_tensor *b = input(call, 1);
    if (b->dtype != TN_I8 && b->dtype != TN_U8)
        return invalid("b is %s; it must be one of i8, u8", tn_dtype_name(b->dtype));
    TRY(resolve_product(call, TN_I32));
    TRY(check_zero_point(input(call, 2), input(call, 0), true));
    return check_zero_point(input(call, 3), b, false);
}

#define FACTORS                                                                                              \
    FIELD(.name = "a", .summary = "[..., M, K] or [K]"), FIELD(.name = "b", .summary = "[..., K, N] or [K]")

const op_type op_matmul = {
    .schema =
        SCHEMA(.name = "matmul", .summary = "Matrix products, as NumPy's matmul",
               .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .inputs = FIELDS(FACTORS),
               .outputs = FIELDS(FIELD(.name = "y", .summary = "[..., M, N]; the leading axes broadcast")),
               .attrs = NO_FIELDS),
    .resolve = resolve_matmul,
};

const op_type op_matmul_integer = {
    .schema =
        SCHEMA(.name = "matmul_integer", .summary = "Exact products of 8-bit matrices",
               .dtypes = TN_DTYPES(TN_I8, TN_U8),
               .inputs = FIELDS(FACTORS,
                                FIELD(.name = "a_zero_point", .flags = TN_FIELD_OPTIONAL,
                                      .summary = "one element, [M] or [..., M, 1]"),
                                FIELD(.name = "b_zero_point", .flags = TN_FIELD_OPTIONAL,
                                      .summary = "one element, [N] or [..., 1, N]")),
               .outputs = FIELDS(FIELD(.name = "y", .summary = "[..., M, N], i32")), .attrs = NO_FIELDS),
    .resolve = resolve_integer,
};

tn_status tn_matmul(tn_context *context, const tn_tensor *a, const tn_tensor *b, const tn_tensor *y,
                    const tn_options *options) {
    return op_run(context, &(op_call){.op = &op_matmul, INPUTS(a, b), OUTPUTS(y)}, options);
}

tn_status tn_matmul_integer(tn_context *context, const tn_tensor *a, const tn_tensor *b,
                            const tn_tensor *a_zero_point, const tn_tensor *b_zero_point, const tn_tensor *y,
                            const tn_options *options) {
    return op_run(context,
                  &(op_call){.op = &op_matmul_integer, INPUTS(a, b, a_zero_point, b_zero_point), OUTPUTS(y)},
                  options);
}
