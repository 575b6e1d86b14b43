/* Elementwise operators from 8 bits to 8 bits: qlinear_add, qlinear_mul and look_up. */
#include "ops/resolve.h"

enum { A, A_SCALE, A_ZERO_POINT, B, B_SCALE, B_ZERO_POINT, C_SCALE, C_ZERO_POINT };

#define SCALE_INPUT(field_name) TN_FIELD(.name = (field_name), .dtype = TN_F32, .summary = "an f32 of rank 0")

static const tn_field *const qlinear_inputs[] = {
    TN_FIELD(.name = "a", .flags = TN_FIELD_IN_PLACE, .summary = "any shape"),
    SCALE_INPUT("a_scale"),
    OPTIONAL_OPERAND("a_zero_point", "of rank 0 and a's dtype"),
    TN_FIELD(.name = "b", .flags = TN_FIELD_IN_PLACE, .summary = "i8 or u8; a and b broadcast"),
    SCALE_INPUT("b_scale"),
    TN_FIELD(.name = "b_zero_point", .flags = TN_FIELD_OPTIONAL, .dtype_like = INPUT_BIT(B),
             .summary = "of rank 0 and b's dtype"),
    SCALE_INPUT("c_scale"),
    OPTIONAL_OPERAND("c_zero_point", "an i8 or u8 of rank 0"),
    NULL,
};
static const tn_field *const qlinear_outputs[] = {
    TN_FIELD(.name = "c", .summary = "of the joint shape, and of c_zero_point's dtype or else a's"), NULL};

/* For the scale at that index, and the zero point after it. */
static tn_status check_quantization(const tn_resolution *call, int scale) {
    TRY(require_f32(call->inputs[scale], qlinear_inputs[scale]->name));
    TRY(require_8_bits(call->inputs[scale + 1], qlinear_inputs[scale + 1]->name));
    for (int input = scale; input <= scale + 1; input++)
        if (call->inputs[input] && call->inputs[input]->rank > 0)
            return invalid("%s is %s; it must have rank 0", qlinear_inputs[input]->name,
                           SHAPE_OF(call->inputs[input]));
    return TN_OK;
}

static tn_status resolve_qlinear(tn_resolution *call) {
    const tn_tensor *const *inputs = call->inputs;
    TRY(require_8_bits(inputs[B], "b"));
    TRY(require_dtype(inputs[A_ZERO_POINT], "a_zero_point", inputs[A]->dtype, "a"));
    TRY(require_dtype(inputs[B_ZERO_POINT], "b_zero_point", inputs[B]->dtype, "b"));
    TRY(check_quantization(call, A_SCALE));
    TRY(check_quantization(call, B_SCALE));
    TRY(check_quantization(call, C_SCALE));

    call->outputs[0].dtype = inputs[C_ZERO_POINT] ? inputs[C_ZERO_POINT]->dtype : call->dtype;
    return broadcast(inputs[A], inputs[B], 0, &call->outputs[0]);
}

const op_type op_qlinear_add = {
    .schema =
        SCHEMA(.name = "qlinear_add", .summary = "Dequantises a and b, adds them, and quantises the sum",
               BROADCASTING, .dtypes = TN_DTYPES(TN_U8, TN_I8), .inputs = qlinear_inputs,
               .outputs = qlinear_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_qlinear,
};

const op_type op_qlinear_mul = {
    .schema = SCHEMA(.name = "qlinear_mul",
                     .summary = "Dequantises a and b, multiplies them, and quantises the product",
                     BROADCASTING, .dtypes = TN_DTYPES(TN_U8, TN_I8), .inputs = qlinear_inputs,
                     .outputs = qlinear_outputs, .attrs = NO_FIELDS),
    .resolve = resolve_qlinear,
};

static tn_status resolve_look_up(tn_resolution *call) {
    const tn_tensor *table = call->inputs[1];
    TRY(require_8_bits(table, "table"));
    if (!same_shape(table, 1, (int64_t[]){UINT8_MAX + 1}))
        return invalid("table is %s; it must be [256]", SHAPE_OF(table));
    output_like(call, table->dtype, call->inputs[0]);
    return TN_OK;
}

const op_type op_look_up = {
    .schema =
        SCHEMA(.name = "look_up", .summary = "Any function of 8 bits, from a table", ELEMENTWISE,
               .dtypes = TN_DTYPES(TN_U8, TN_I8),
               .inputs = TN_FIELDS(TN_FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .summary = "any shape"),
                                   TN_FIELD(.name = "table", .flags = TN_FIELD_OWN_DTYPE,
                                            .summary = "i8 or u8 [256], from the lowest x to the highest")),
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "like x, of the table's dtype")),
               .attrs = NO_FIELDS),
    .resolve = resolve_look_up,
};
