/* add, sub, mul, div, abs, sqrt, exp, log and cast. */
#include <stdlib.h>

#include "../suite.h"

/* Some axes become 1, and some leading ones go. */
static shape shrunk_for_broadcast(suite *to, shape of) {
    shape made = {0};
    for (int32_t axis = (int32_t)random_whole(&to->random, 0, of.rank) / 2; axis < of.rank; axis++)
        made.of[made.rank++] = one_in(to, 2) ? 1 : of.of[axis];
    return made;
}

static test_case make_binary(suite *to, shape of) {
    return (test_case){.inputs = {special_input(to->dtype, of, 100), special_input(to->dtype, of, 12)}};
}

static void add_known(suite *to, test_case made, literals values, double relative) {
    made.known = values;
    made.known_relative = relative;
    add_case(to, "known", made);
}

static void generate_binary(suite *to) {
    bool is_complex = tn_dtype_is_complex(to->dtype), whole = tn_dtype_is_integer(to->dtype);
    test_case known = {
        .inputs = {literal_vector(to->dtype, LITERALS(7, 9)), literal_vector(to->dtype, LITERALS(2, 0))}};
    add_known(to, known,
              is(to->op, "add")   ? LITERALS(9, 9)
              : is(to->op, "sub") ? LITERALS(5, 9)
              : is(to->op, "mul") ? LITERALS(14, is_complex ? 18 : 0)
              : whole             ? LITERALS(3, 0)
                                  : LITERALS(3.5, INFINITY),
              0);
    const shape pairs[][2] = {
        {SHAPE(5, 5), SHAPE(5)},          {SHAPE(5, 1), SHAPE(1, 5)},     {SHAPE(4, 4, 4), SHAPE(4, 1)},
        {SHAPE(3, 70), SCALAR},           {SHAPE(3, 1, 67), SHAPE(5, 1)}, {SHAPE(0, 3), SHAPE(1, 3)},
        {SHAPE(150, 131), SHAPE(150, 1)}, {SHAPE(7001, 3), SHAPE(3)},     {SHAPE(20011), SHAPE(1)}};
    for (size_t i = 0; i < 2 * COUNT_OF(pairs); i++) {
        test_case made = make_binary(to, pairs[i / 2][i % 2]);
        made.inputs[1].shape = pairs[i / 2][1 - i % 2];
        add_case(to, "broadcast", made);
    }
    for (int i = 0; i < (to->full ? 400 : 24); i++) {
        shape whole_shape = random_shape(to, 1, 5, 40);
        test_case made = make_binary(to, one_in(to, 2) ? whole_shape : shrunk_for_broadcast(to, whole_shape));
        made.inputs[1].shape = shrunk_for_broadcast(to, whole_shape);
        add_case(to, "broadcast", with_random_layouts(to, made));
    }
    add_case(to, "special-values", make_binary(to, SHAPE(8000)));
    add_elementwise(to, make_binary);
}

static test_case make_unary(suite *to, shape of) {
    test_case made = {.inputs = {special_input(to->dtype, of, is(to->op, "exp") ? 12 : 100)}};
    made.inputs[0].low = is(to->op, "sqrt") || is(to->op, "log") ? 0 : made.inputs[0].low;
    return made;
}

static void generate_unary(suite *to) {
    if (is(to->op, "abs")) {
        test_case known = {.inputs = {literal_vector(to->dtype, LITERALS(to->dtype == TN_U8 ? 3 : -3, 4))}};
        add_known(to, known, tn_dtype_is_complex(to->dtype) ? LITERALS(5) : LITERALS(3, 4),
                  tn_dtype_is_complex(to->dtype) ? 2 * epsilon_of(to->dtype) : 0);
    } else {
        test_case known = {.inputs = {literal_vector(to->dtype, LITERALS(0, 1, 2, INFINITY, -INFINITY))}};
        add_known(to, known,
                  is(to->op, "sqrt")  ? LITERALS(0, 1, M_SQRT2, INFINITY, NAN)
                  : is(to->op, "exp") ? LITERALS(1, M_E, 7.38905609893065, INFINITY, 0)
                                      : LITERALS(-INFINITY, 0, M_LN2, INFINITY, NAN),
                  3 * epsilon_of(to->dtype));
        const double ranges[][2] = {
            {0.5, 2}, {0.999, 1.001}, {-110, 95}, {-750, 715}, {0, 100 * tiniest_of(to->dtype)}};
        for (size_t i = 0; i < COUNT_OF(ranges); i++)
            add_case(to, "ranges",
                     (test_case){.inputs = {uniform_input(to->dtype, SHAPE(to->full ? 500000 : 5000),
                                                          ranges[i][0], ranges[i][1])}});
    }
    add_case(to, "special-values",
             (test_case){.inputs = {{.dtype = to->dtype, .shape = SHAPE(5000), .filling = ANY_BITS}}});
    add_elementwise(to, make_unary);
}

/* The function's own 2 ulp, half an ulp for the reference, and as much again since an ulp is up to eps |y|.
 * In f16 and bf16 that error can only move the final rounding by one step. */
static bool judge_function(const trial *on) {
    const tn_tensor *y = on->expected[0];
    if (is(on->of->op, "abs") && !tn_dtype_is_complex(on->of->dtype))
        return judge_exact(on, 0, false);
    double *bounds = allocate((size_t)part_count(y) * sizeof *bounds),
           relative = (tn_dtype_size(y->dtype) == 2 ? 1 : 3) * epsilon_of(y->dtype);
    for (int64_t i = 0, count = part_count(y); i < count; i++)
        bounds[i] = isfinite(get_part(y, i)) ? relative * fabs(get_part(y, i)) + tiniest_of(y->dtype) : 0;
    bool passed = judge_within(on, bounds);
    free(bounds);
    return passed;
}

static const tn_dtype cast_targets[] = {TN_BOOL, TN_INTEGERS, TN_FLOATS};

/* The literals are the ends of the integer ranges, and values that rounding twice gets wrong. */
static test_case cast_to(const suite *to, shape of, tn_dtype target) {
    test_case made = {.inputs = {special_input(to->dtype, of, 300)}};
    made.inputs[0].literals = LITERALS(127, -128, 255, 256, -129, 65520, 0x1p31, -0x1p31, 0x1p63, -0x1p63,
                                       0x1.01p24, 0x1.000001p60, 0x1.01p60, 0x1.002p0, 0x1.01p0, 0x1p-25);
    set_attr(&made, "to", tn_dtype_value(target));
    return made;
}

static test_case make_cast(suite *to, shape of) {
    return cast_to(to, of, cast_targets[random_whole(&to->random, 0, COUNT_OF(cast_targets) - 1)]);
}

static void generate_cast(suite *to) {
    if (tn_dtype_is_float(to->dtype)) {
        test_case known = cast_to(to, SCALAR, TN_I8);
        known.inputs[0] = literal_vector(to->dtype, LITERALS(-2.75, 2.5, 300, -INFINITY, NAN));
        add_known(to, known, LITERALS(-2, 2, 127, -128, 0), 0);
    }
    for (size_t i = 0; i < COUNT_OF(cast_targets); i++) {
        add_case(to, "special-values", cast_to(to, SHAPE(3001), cast_targets[i]));
        test_case every = cast_to(to, SHAPE(tn_dtype_size(to->dtype) == 2 ? 65536 : 256), cast_targets[i]);
        every.inputs[0].filling = COUNTING;
        add_case(to, "every-value", every);
    }
    add_elementwise(to, make_cast);
}

OP_CASES(add, .generate = generate_binary);
OP_CASES(sub, .generate = generate_binary);
OP_CASES(mul, .generate = generate_binary);
OP_CASES(div, .generate = generate_binary);
OP_CASES(abs, .generate = generate_unary, .judge = judge_function);
OP_CASES(sqrt, .generate = generate_unary);
OP_CASES(exp, .generate = generate_unary, .judge = judge_function);
OP_CASES(log, .generate = generate_unary, .judge = judge_function);
OP_CASES(cast, .generate = generate_cast);
