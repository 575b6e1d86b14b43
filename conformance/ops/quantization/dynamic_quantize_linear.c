#include "conformance/data/patterns.h"
#include "conformance/suite/sums.h"

static test_case of_input(input_spec x) {
    return (test_case){.inputs = {x}, .extra_outputs = 2};
}

static test_case make(case_suite *suite, shape dims) {
    input_spec x = terms(suite, TN_F32, dims);
    x.high = 5;
    return of_input(x);
}

static void generate(case_suite *suite) {
    test_case known = of_input(literal_vector(TN_F32, LITERALS(0, 2, -3, -2.5, 1.34, 0.5)));
    add_known(suite, known, LITERALS(153, 255, 0, 26, 221, 179), 0);
    add_known(suite, of_input(literal_vector(TN_F32, LITERALS(0, 0, 0))), LITERALS(0, 0, 0), 0);
    /* The scale is then 1, so these are ties. */
    add_case(suite, "ties",
             of_input(literal_input(TN_F32, SHAPE(200), LITERALS(-100.5, 154.5, 0.5, 1.5, 2.5, -0.5, -1.5))));
    const double ranges[][2] = {{1, 9}, {-9, -1}, {0, 0}, {-1e-44, 1e-44}, {-1e-40, 1e-39}, {-3e38, 3e38}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        add_case(suite, "ranges", of_input(uniform_input(TN_F32, SHAPE(301), ranges[i][0], ranges[i][1])));
    for (int32_t place = 0; place < NEEDLE_PLACES; place++) {
        test_case test = of_input((input_spec){.dtype = TN_F32,
                                               .shape = SHAPE(66001),
                                               .filling = NEEDLE,
                                               .low = -1,
                                               .high = 1,
                                               .needle = place});
        test.inputs[0].literals = LITERALS(PICK(suite, double, 7, -7, 7, -7, NAN));
        test.scenario = place % 4 ? PLAIN : EVERY_BUDGET;
        add_case(suite, "needles", test);
    }
    add_elementwise(suite, make);
}

OP_CHECK(dynamic_quantize_linear, .generate = generate,
         .benchmarks = BENCHMARKS({"f32", "T[128,1536]"}, {"f32", "T[16777216]"}),
         .tuning_call = "T[262144]");
