/* matmul and matmul_integer. */
#include "ops/op.h"
#include "ops/resolve.h"

#define FACTORS                                                                                              \
    TN_FIELD(.name = "a", .dtype_like = INPUT_BIT(0) | INPUT_BIT(1), .summary = "[..., M, K] or [K]"),       \
        TN_FIELD(.name = "b", .dtype_like = INPUT_BIT(0) | INPUT_BIT(1), .summary = "[..., K, N] or [K]")

/* Checks the shapes of the first two inputs, and describes their product in `dtype`. */
static tn_status resolve_product(tn_resolution *call, tn_dtype dtype) {
    const tn_tensor *a = call->inputs[0];
    const tn_tensor *b = call->inputs[1];
    if (a->rank == 0 || b->rank == 0)
        return invalid("a is %s and b is %s; both need rank 1 or more", SHAPE_OF(a), SHAPE_OF(b));

    int64_t columns = a->shape[a->rank - 1];
    int64_t rows = b->shape[b->rank > 1 ? b->rank - 2 : 0];
    if (columns != rows)
        return invalid("a is %s and b is %s: a has %" PRId64 " columns, but b has %" PRId64 " rows",
                       SHAPE_OF(a), SHAPE_OF(b), columns, rows);

    tn_output_shape *y = &call->outputs[0];
    y->dtype = dtype;
    TRY(broadcast(a, b, 2, y));
    if (a->rank > 1)
        y->shape[y->rank++] = a->shape[a->rank - 2];
    if (b->rank > 1)
        y->shape[y->rank++] = b->shape[b->rank - 1];
    return TN_OK;
}

static tn_status resolve_matmul(tn_resolution *call) {
    TRY(resolve_weights_dtype(call, "b", "a"));
    return resolve_product(call, call->dtype);
}

const op_type op_matmul = {
    .schema = SCHEMA_OF_VERSION(
        2, .name = "matmul", .summary = "Matrix products, as NumPy's matmul", .shape_rule = TN_SHAPE_MATMUL,
        .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .inputs = TN_FIELDS(FACTORS),
        .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "[..., M, N]; the leading axes broadcast")),
        .attrs = NO_FIELDS),
    .resolve = resolve_matmul,
};

/* Axes are counted from the end, so that -1 is the last. */
typedef struct factor {
    const char *name, *zero_point_name, *line;
    int32_t inner_axis, outer_axis;
} factor;

static const factor factors[] = {
    {.name = "a", .zero_point_name = "a_zero_point", .line = "row", .inner_axis = -1, .outer_axis = -2},
    {.name = "b", .zero_point_name = "b_zero_point", .line = "column", .inner_axis = -2, .outer_axis = -1},
};

/* Whether there is a zero point for each row of a, or each column of b: as a vector, or in the matrix's shape
 * with an inner axis of length 1. */
static bool has_one_for_each_line(const tn_tensor *zero, const tn_tensor *matrix, const factor *role) {
    if (matrix->rank < 2)
        return false;
    if (zero->rank == 1)
        return zero->shape[0] == matrix->shape[matrix->rank + role->outer_axis];

    tn_output_shape expected;
    tn_output_like(&expected, matrix);
    expected.shape[matrix->rank + role->inner_axis] = 1;
    return same_shape(zero, expected.rank, expected.shape);
}

static tn_status check_zero_point(const tn_tensor *zero, const tn_tensor *matrix, const factor *role) {
    TRY(require_dtype(zero, role->zero_point_name, matrix->dtype, role->name));
    if (!zero || tn_tensor_count(zero) == 1 || has_one_for_each_line(zero, matrix, role))
        return TN_OK;
    return invalid("%s is %s; it needs one element, or one for each %s of %s", role->zero_point_name,
                   SHAPE_OF(zero), role->line, SHAPE_OF(matrix));
}

static tn_status resolve_matmul_integer(tn_resolution *call) {
    const tn_tensor *b = call->inputs[1];
    TRY(require_8_bits(b, "b"));

    TRY(resolve_product(call, TN_I32));
    TRY(check_zero_point(call->inputs[2], call->inputs[0], &factors[0]));
    return check_zero_point(call->inputs[3], b, &factors[1]);
}

const op_type op_matmul_integer = {
    .schema = SCHEMA(.name = "matmul_integer", .summary = "Exact products of 8-bit matrices",
                     .shape_rule = TN_SHAPE_MATMUL, .dtypes = TN_DTYPES(TN_I8, TN_U8),
                     .inputs = TN_FIELDS(FACTORS,
                                         TN_FIELD(.name = "a_zero_point", .flags = TN_FIELD_OPTIONAL,
                                                  .summary = "one element, [M] or [..., M, 1]"),
                                         TN_FIELD(.name = "b_zero_point", .flags = TN_FIELD_OPTIONAL,
                                                  .dtype_like = INPUT_BIT(1),
                                                  .summary = "one element, [N] or [..., 1, N]")),
                     .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "[..., M, N], i32")),
                     .attrs = NO_FIELDS),
    .resolve = resolve_matmul_integer,
};
