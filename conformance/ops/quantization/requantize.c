/* The cases of requantize. The result must match bit for bit in both modes, so they catch any arithmetic that
 * rounds differently. */
#include "conformance/suite/op_check.h"

static test_case scaled(input_spec x, double scale_in, double scale_out, int64_t shift_in, int64_t shift_out,
                        bool exact) {
    test_case test = {.inputs = {x}};
    set_attr(&test, "scale_in", tn_f64(scale_in));
    set_attr(&test, "scale_out", tn_f64(scale_out));
    set_decoy(&test, "scale_out", tn_f64(scale_out * 0.37));
    set_attr(&test, "shift_in", tn_i64(x.dtype == TN_U8 ? shift_in : 0));
    set_attr(&test, "shift_out", tn_i64(shift_out));
    set_decoy(&test, "shift_out", tn_i64(shift_out ? shift_out % 255 + 1 : 0));
    set_attr(&test, "mode", tn_string(exact ? "exact" : "paddle"));
    return test;
}

static input_spec bytes(const case_suite *suite, shape dims, filling values) {
    return (input_spec){.dtype = suite->dtype, .shape = dims, .filling = values};
}

static test_case make(case_suite *suite, shape dims) {
    double scale_in = random_between(&suite->random, 60, 130);
    double scale_out = random_between(&suite->random, 40, 200);
    int64_t shift_in = random_integer(&suite->random, 0, 128);
    int64_t shift_out = one_in(suite, 2) ? 0 : random_integer(&suite->random, 1, 200);
    return scaled(bytes(suite, dims, ANY_BITS), scale_in, scale_out, shift_in, shift_out, one_in(suite, 2));
}

/* Ratios of small whole numbers put results on ties, or one rounding error from them. That is where a fused,
 * a wider or a reordered computation shows. */
static void add_near_ties(case_suite *suite) {
    const double ratios[][2] = {{2, 1},    {4, 1},          {2, 3},   {6, 1},   {6, 5},  {6, 7},
                                {10, 1},   {10, 3},         {10, 7},  {10, 11}, {12, 5}, {14, 3},
                                {14, 9},   {18, 7},         {20, 13}, {22, 15}, {26, 9}, {1, 1e-30},
                                {1, 3e38}, {1e300, 1e-300}, {1, 1e7}, {1, 1e9}};
    const int64_t shifts[][2] = {{0, 0}, {0, 1}, {3, 128}, {200, 255}, {128, 61}};

    for (size_t i = 0; i < COUNT_OF(ratios); i++)
        for (size_t k = 0; k < 2 * COUNT_OF(shifts); k++)
            add_case(suite, LABEL("ties"),
                     scaled(bytes(suite, SHAPE(256), COUNTING), ratios[i][0], ratios[i][1], shifts[k / 2][0],
                            shifts[k / 2][1], k % 2));
}

static void add_known_answer(case_suite *suite) {
    bool is_signed = suite->dtype == TN_I8;
    literals x = is_signed ? LITERALS(-128, -3, -1, 1, 3, 127) : LITERALS(0, 127, 128, 129, 131, 255);
    test_case known = scaled(literal_vector(suite->dtype, x), 2, 3, 128, is_signed ? 0 : 60, true);
    known.known = is_signed ? LITERALS(-128, -4, -2, 2, 4, 127) : LITERALS(0, 58, 60, 62, 64, 250);
    add_case(suite, LABEL("known"), known);
}

static void add_paddle_cases(case_suite *suite) {
    const double scales[][2] = {{127, 127}, {127, 100}, {100, 127}, {127, 60}, {100, 120}};
    const int64_t shifts[][2] = {{0, 0}, {128, 128}, {60, 128}, {128, 60}, {0, 120}};
    const shape shapes[] = {SHAPE(1, 1, 10, 10), SHAPE(10, 20), SHAPE(256)};
    for (size_t i = 0; i < COUNT_OF(scales); i++)
        for (size_t k = 0; k < COUNT_OF(shifts) * COUNT_OF(shapes); k++)
            add_case(suite, LABEL("paddle"),
                     scaled(bytes(suite, shapes[k % 3], k % 3 == 2 ? COUNTING : ANY_BITS), scales[i][0],
                            scales[i][1], shifts[k / 3][0], shifts[k / 3][1], false));
}

static void generate(case_suite *suite) {
    add_known_answer(suite);
    add_paddle_cases(suite);
    add_near_ties(suite);
    add_stateful(suite, scaled(bytes(suite, SHAPE(10, 2000), ANY_BITS), 100, 120, 60, 128, false));
    add_layouts(suite, scaled(bytes(suite, SHAPE(3, 131), ANY_BITS), 127, 100, 0, 0, false));
    add_elementwise(suite, make);
}

OP_CHECK(requantize, .generate = generate,
         .benchmarks = BENCHMARKS({"u8", "T[16777216] scale_in=127 scale_out=100"}),
         .tuning_call = "T[1048576] scale_in=127 scale_out=100");
