/* quantize_linear and dequantize_linear. */
#include "../suite.h"

static bool quantizes(const suite *to) {
    return strcmp(to->op, "quantize_linear") == 0;
}

static test_case make(suite *to, shape of) {
    int64_t axis = of.rank && one_in(to, 2) ? random_whole(&to->random, 0, of.rank - 1) : -1;
    shape channels = axis >= 0 ? SHAPE(of.of[axis]) : one_in(to, 2) ? SCALAR : SHAPE(1);
    tn_dtype scale =
        quantizes(to) ? PICK(to, tn_dtype, TN_F32, to->dtype) : PICK(to, tn_dtype, TN_F32, TN_F16, TN_BF16);
    tn_dtype stored = quantizes(to) ? PICK(to, tn_dtype, TN_I8, TN_U8) : to->dtype;
    test_case made = {.inputs = {special_input(to->dtype, of, 200),
                                 uniform_input(scale, channels, scale == TN_I32 ? 1 : 0.3, 4)}};
    if (one_in(to, 3))
        made.inputs[1] = literal_input(scale, channels, LITERALS(2, 1, 6));
    else if (one_in(to, 5))
        made.inputs[1].filling = SPECIAL;
    if (!one_in(to, 4))
        made.inputs[2] = special_input(stored, channels, 128);
    if (quantizes(to))
        set_attr(&made, "output_dtype", tn_dtype_value(stored));
    set_attr(&made, "axis", tn_i64(axis >= 0 && one_in(to, 2) ? axis - of.rank : axis));
    return made;
}

static void generate(suite *to) {
    test_case known = {.inputs = {literal_vector(to->dtype, LITERALS(1, 3, 5, 120)),
                                  literal_input(TN_F32, SCALAR, LITERALS(2)),
                                  literal_input(quantizes(to) ? TN_I8 : to->dtype, SCALAR, LITERALS(99))}};
    known.known = quantizes(to) ? LITERALS(99, 101, 101, 127) : LITERALS(-196, -192, -188, 42);
    add_case(to, "known", known);
    /* Whole numbers over these scales fall on ties, where a reciprocal or an early zero point shows. */
    const double scales[] = {2, 6, 14, 0.4, 82, 0};
    for (size_t i = 0; i < 2 * COUNT_OF(scales); i++) {
        test_case made = {
            .inputs = {{.dtype = to->dtype, .shape = SHAPE(1500), .filling = CUSTOM, .high = scales[i / 2]},
                       literal_input(TN_F32, SCALAR, LITERALS(scales[i / 2])),
                       literal_input(quantizes(to) ? (i % 2 ? TN_I8 : TN_U8) : to->dtype, SCALAR,
                                     LITERALS(i % 2 ? -7 : 131))}};
        add_case(to, "ties", made);
    }
    add_elementwise(to, make);
}

static void fill(const test_case *of, const tn_tensor *x, random_source *random) {
    for (int64_t i = 0; i < part_count(x); i++)
        set_part(x, i, (double)random_whole(random, -300, 300) / 2 * (float)of->inputs[0].high);
}

OP_CASES(quantize_linear, .generate = generate, .fill = fill);
OP_CASES(dequantize_linear, .generate = generate, .fill = fill);
