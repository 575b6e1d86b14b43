/* The cases of gaussian. Every backend must give the same bits for a seed, so they catch a counter that
 * carries wrongly, and a slice of the stream that starts at the wrong place. The reference itself is checked
 * by published values and by its distribution. */
#include "conformance/suite/op_check.h"

/* The kind of the cases whose moments and histogram are checked too. */
enum { DISTRIBUTION = 1 };

static test_case drawn(const case_suite *suite, shape dims, uint64_t seed) {
    test_case test = {0};
    set_attr(&test, "shape", tn_list(dims.lengths, (uint32_t)dims.rank));
    set_attr(&test, "dtype", tn_dtype_value(suite->dtype));
    set_attr(&test, "seed", tn_u64(seed));
    set_decoy(&test, "seed", tn_u64(seed + 1));
    return test;
}

static test_case at_position(test_case test, uint64_t offset, int64_t start, int64_t lanes) {
    set_attr(&test, "offset", tn_u64(offset));
    set_decoy(&test, "offset", tn_u64(offset + 5));
    set_attr(&test, "start", tn_i64(start));
    set_decoy(&test, "start", tn_i64(start / 2));
    set_attr(&test, "lanes", tn_i64(lanes));
    return test;
}

static test_case with_moments(test_case test, double mean, double std) {
    set_attr(&test, "mean", tn_f64(mean));
    set_decoy(&test, "mean", tn_f64(5));
    set_attr(&test, "std", tn_f64(std));
    set_decoy(&test, "std", tn_f64(3));
    return test;
}

static test_case make(case_suite *suite, shape dims) {
    test_case test = drawn(suite, dims, random_bits(&suite->random));

    int64_t lanes = 1;
    if (shape_count(dims) < 100000 && one_in(suite, 4))
        lanes = PICK(suite, int64_t, 2, 3, 16, 100, 163840);
    uint64_t offset = one_in(suite, 2) ? 0 : random_bits(&suite->random);
    int64_t start = one_in(suite, 2) ? 0 : random_integer(&suite->random, 1, 1000);
    test = at_position(test, offset, start, lanes);

    double mean = random_between(&suite->random, -3, 3);
    double std = random_between(&suite->random, 0.1, 5);
    return one_in(suite, 3) ? test : with_moments(test, mean, std);
}

static void add_published(case_suite *suite, test_case test, literals values, double absolute,
                          double relative) {
    test.known = values;
    test.known_absolute = absolute;
    test.known_relative = relative;
    add_case(suite, LABEL("known"), test);
}

static void add_published_values(case_suite *suite) {
    test_case v100 = drawn(suite, SHAPE(10), 2021);
    if (suite->dtype == TN_F64) {
        add_published(suite, drawn(suite, SHAPE(2), 10), LITERALS(0.896939834327167, 0.482097987651204),
                      1e-15, 0);
        add_published(suite, at_position(v100, 0, 7865320, 163840),
                      LITERALS(-0.79037829, -0.54411126, -0.32266671, 0.35791815, 1.44169267, -0.87785644,
                               -1.23909874, -2.18194139, 0.49489656, 0.40703062),
                      0, 1e-5);
    } else if (suite->dtype == TN_F32) {
        add_published(suite, drawn(suite, SHAPE(5), 10),
                      LITERALS(-0.102857, -0.150460, 1.017193, 0.546731, -0.367933), 1e-6, 0);
        add_published(suite, at_position(v100, 154, 7865320, 163840),
                      LITERALS(-0.7988942, 1.8644791, 0.02782744, 1.3692524, 0.6419724, 0.12436751,
                               0.12058455, -1.9984808, 1.5635862, 0.18506318),
                      0, 1e-5);
        add_published(suite, at_position(v100, 308, 3606145000, 163840),
                      LITERALS(-1.4770278, -0.637431, -0.41728288, 0.31339037, -1.7627009, 0.4061812,
                               1.0679497, 0.03405872, -0.7271235, -0.42642546),
                      0, 1e-5);
    }

    add_published(suite, with_moments(drawn(suite, SHAPE(2), 0), 7, 0), LITERALS(7, 7), 0, 0);
}

/* Carries between the counter's words, its wrap, and the ends of every range. */
static void add_counters(case_suite *suite) {
    const uint64_t offsets[] = {0, UINT32_MAX - 9, 1ULL << 32, UINT64_MAX - 9};
    const int64_t last = (INT64_MAX >> tn_dtype_is_complex(suite->dtype)) - 299;
    const int64_t starts[] = {0, (1LL << 31) - 70, (1LL << 32) - 70, (1LL << 34) - 70, (1LL << 53) + 1, last};
    const int64_t lanes[] = {1, 7, (1LL << 32) + 5, INT64_MAX / 4};
    for (size_t i = 0; i < COUNT_OF(offsets) * COUNT_OF(starts) * COUNT_OF(lanes); i++) {
        uint64_t seed = PICK(suite, uint64_t, 0, 1ULL << 32, 1ULL << 63, UINT64_MAX);
        add_case(
            suite, LABEL("counters"),
            at_position(drawn(suite, SHAPE(300), seed), offsets[i % 4], starts[i / 16], lanes[i / 4 % 4]));
    }
}

/* Means and deviations whose results are zero, subnormal or infinite. */
static void add_special_moments(case_suite *suite) {
    double tiny = min_subnormal_of(suite->dtype);
    const double moments[][2] = {{0, 0},      {-0.0, 0}, {0, 20 * tiny}, {3 * tiny, 0},
                                 {1e4, 1e-3}, {0, 3e4},  {0, 2e38},      {-3e38, 1e38}};
    for (size_t i = 0; i < COUNT_OF(moments); i++)
        add_case(suite, LABEL("special-values"),
                 with_moments(drawn(suite, SHAPE(301), i), moments[i][0], moments[i][1]));
}

/* Counter blocks of seed 0, found by search, where Box-Muller's uniform u is at an end of its range. That
 * gives the far tail, or a radius of zero. */
static void add_extremes(case_suite *suite) {
    const uint64_t blocks[] = {163350662, 187591507, 160371008, 38471471, 281667144};
    for (size_t i = 0; i < 2 * COUNT_OF(blocks); i++)
        add_case(suite, LABEL("tails"),
                 at_position(drawn(suite, SHAPE(i % 2 ? 400 : 4), 0), blocks[i / 2] - i % 2 * 21, 0, 1));
}

static void add_paddle_cases(case_suite *suite) {
    test_case test = with_moments(drawn(suite, SHAPE(123, 92), 10), 1, 2);
    test.kind = DISTRIBUTION;
    add_case(suite, LABEL("paddle"), test);

    test = with_moments(
        drawn(suite, suite->full || suite->dtype == TN_F32 ? SHAPE(2000, 500) : SHAPE(100, 500), 0), 0, 1);
    test.kind = DISTRIBUTION;
    add_case(suite, LABEL("paddle"), test);

    /* Lengths that come from inputs. */
    test = drawn(suite, SHAPE(-1, 5, -1), 10);
    test.inputs[0] = literal_vector(TN_I32, LITERALS(3));
    test.inputs[1] = literal_vector(TN_I64, LITERALS(4));
    add_case(suite, LABEL("paddle"), test);
}

static void generate(case_suite *suite) {
    add_published_values(suite);
    add_paddle_cases(suite);
    add_counters(suite);
    add_special_moments(suite);
    add_extremes(suite);
    add_stateful(suite, with_moments(at_position(drawn(suite, SHAPE(3001), 1), 2, 3, 1), 1, 2));
    add_elementwise(suite, make);
}

/* Compares the moments, and each bin's count, with those of the true distribution. Six standard deviations,
 * and a margin for rare bins, pass a perfect generator on any seed that anyone will try. Bins end at values
 * that every dtype can hold. */
static bool compare_distribution(const case_result *result) {
    const double edges[] = {-INFINITY, -4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, INFINITY};
    const tn_tensor *y = result->actual[0];
    double mean = get_attr(result->test, "mean").f;
    double std = get_attr(result->test, "std").f * (tn_dtype_is_complex(y->dtype) ? M_SQRT1_2 : 1);

    double count = (double)part_count(y), bins[COUNT_OF(edges)] = {0}, sum = 0, squares = 0;
    for (int64_t i = 0; i < part_count(y); i++) {
        double z = (get_part(y, i) - mean) / std;
        size_t bin = 0;
        while (bin + 2 < COUNT_OF(edges) && z > edges[bin + 1])
            bin++;

        /* A value on an edge was rounded to it from either side. */
        bins[bin] += z == edges[bin + 1] ? 0.5 : 1;
        bins[bin + 1] += z == edges[bin + 1] ? 0.5 : 0;
        sum += z;
        squares += z * z;
    }

    if (!(fabs(sum / count) <= 6 / sqrt(count) && fabs(squares / count - 1) <= 6 * sqrt(2 / count)))
        return reject(result, "the standardised values have mean %g and variance %g", sum / count,
                      squares / count);

    for (size_t bin = 0; bin + 1 < COUNT_OF(edges); bin++) {
        double expected = count * (erfc(edges[bin] * M_SQRT1_2) - erfc(edges[bin + 1] * M_SQRT1_2)) / 2;
        if (fabs(bins[bin] - expected) > 6 * sqrt(expected) + 3)
            return reject(result, "%g values lie from %g to %g standard deviations, where %g are expected",
                          bins[bin], edges[bin], edges[bin + 1], expected);
    }
    return true;
}

static bool compare(const case_result *result) {
    return compare_exact(result, 0, false) &&
           (result->test->kind != DISTRIBUTION || compare_distribution(result));
}

static double work(const test_case *test, const call_outline *outline) {
    return outline->output_elements * (tn_dtype_is_complex(test->dtype) ? 8 : 4);
}

OP_CHECK(gaussian, .work = work, .generate = generate, .compare = compare, .seed_attr = "seed",
         .benchmarks = BENCHMARKS({"f32 f64", "shape=16777216 seed=1 dtype=T"}),
         .tuning_call = "shape=262144 seed=1 dtype=T");
