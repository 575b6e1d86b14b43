#include "../suite.h"

enum { DISTRIBUTION = 1 };

static test_case drawn(const suite *to, shape of, uint64_t seed) {
    test_case made = {0};
    set_attr(&made, "shape", tn_list(of.of, (uint32_t)of.rank));
    set_attr(&made, "dtype", tn_dtype_value(to->dtype));
    set_attr(&made, "seed", tn_u64(seed));
    set_decoy(&made, "seed", tn_u64(seed + 1));
    return made;
}

static test_case placed_at(test_case made, uint64_t offset, int64_t start, int64_t lanes) {
    set_attr(&made, "offset", tn_u64(offset));
    set_decoy(&made, "offset", tn_u64(offset + 5));
    set_attr(&made, "start", tn_i64(start));
    set_decoy(&made, "start", tn_i64(start / 2));
    set_attr(&made, "lanes", tn_i64(lanes));
    return made;
}

static test_case with_moments(test_case made, double mean, double std) {
    set_attr(&made, "mean", tn_f64(mean));
    set_decoy(&made, "mean", tn_f64(5));
    set_attr(&made, "std", tn_f64(std));
    set_decoy(&made, "std", tn_f64(3));
    return made;
}

static test_case make(suite *to, shape of) {
    test_case made = drawn(to, of, random_bits(&to->random));
    int64_t lanes = shape_count(of) < 100000 && one_in(to, 4) ? PICK(to, int64_t, 2, 3, 16, 100, 163840) : 1;
    uint64_t offset = one_in(to, 2) ? 0 : random_bits(&to->random);
    made = placed_at(made, offset, one_in(to, 2) ? 0 : random_whole(&to->random, 1, 1000), lanes);
    double mean = random_between(&to->random, -3, 3), std = random_between(&to->random, 0.1, 5);
    return one_in(to, 3) ? made : with_moments(made, mean, std);
}

static void add_known(suite *to, test_case made, literals values, double absolute, double relative) {
    made.known = values;
    made.known_absolute = absolute;
    made.known_relative = relative;
    add_case(to, "known", made);
}

static void add_published_values(suite *to) {
    test_case v100 = drawn(to, SHAPE(10), 2021);
    if (to->dtype == TN_F64) {
        add_known(to, drawn(to, SHAPE(2), 10), LITERALS(0.896939834327167, 0.482097987651204), 1e-15, 0);
        add_known(to, placed_at(v100, 0, 7865320, 163840),
                  LITERALS(-0.79037829, -0.54411126, -0.32266671, 0.35791815, 1.44169267, -0.87785644,
                           -1.23909874, -2.18194139, 0.49489656, 0.40703062),
                  0, 1e-5);
    } else if (to->dtype == TN_F32) {
        add_known(to, drawn(to, SHAPE(5), 10), LITERALS(-0.102857, -0.150460, 1.017193, 0.546731, -0.367933),
                  1e-6, 0);
        add_known(to, placed_at(v100, 154, 7865320, 163840),
                  LITERALS(-0.7988942, 1.8644791, 0.02782744, 1.3692524, 0.6419724, 0.12436751, 0.12058455,
                           -1.9984808, 1.5635862, 0.18506318),
                  0, 1e-5);
        add_known(to, placed_at(v100, 308, 3606145000, 163840),
                  LITERALS(-1.4770278, -0.637431, -0.41728288, 0.31339037, -1.7627009, 0.4061812, 1.0679497,
                           0.03405872, -0.7271235, -0.42642546),
                  0, 1e-5);
    }
    add_known(to, with_moments(drawn(to, SHAPE(2), 0), 7, 0), LITERALS(7, 7), 0, 0);
}

/* Carries between the counter's words, its wrap, and the ends of every range. */
static void add_counters(suite *to) {
    const uint64_t offsets[] = {0, UINT32_MAX - 9, 1ULL << 32, UINT64_MAX - 9};
    const int64_t last = (INT64_MAX >> tn_dtype_is_complex(to->dtype)) - 299;
    const int64_t starts[] = {0, (1LL << 31) - 70, (1LL << 32) - 70, (1LL << 34) - 70, (1LL << 53) + 1, last};
    const int64_t lanes[] = {1, 7, (1LL << 32) + 5, INT64_MAX / 4};
    for (size_t i = 0; i < COUNT_OF(offsets) * COUNT_OF(starts) * COUNT_OF(lanes); i++)
        add_case(to, "counters",
                 placed_at(drawn(to, SHAPE(300), PICK(to, uint64_t, 0, 1ULL << 32, 1ULL << 63, UINT64_MAX)),
                           offsets[i % 4], starts[i / 16], lanes[i / 4 % 4]));
    double tiny = tiniest_of(to->dtype);
    const double moments[][2] = {{0, 0},      {-0.0, 0}, {0, 20 * tiny}, {3 * tiny, 0},
                                 {1e4, 1e-3}, {0, 3e4},  {0, 2e38},      {-3e38, 1e38}};
    for (size_t i = 0; i < COUNT_OF(moments); i++)
        add_case(to, "special-values", with_moments(drawn(to, SHAPE(301), i), moments[i][0], moments[i][1]));
}

/* Blocks of seed 0, found by search, where u is at an end of its range: the far tail, or a radius of zero. */
static void add_extremes(suite *to) {
    const uint64_t blocks[] = {163350662, 187591507, 160371008, 38471471, 281667144};
    for (size_t i = 0; i < 2 * COUNT_OF(blocks); i++)
        add_case(to, "tails",
                 placed_at(drawn(to, SHAPE(i % 2 ? 400 : 4), 0), blocks[i / 2] - i % 2 * 21, 0, 1));
}

static void generate(suite *to) {
    add_published_values(to);
    test_case made = with_moments(drawn(to, SHAPE(123, 92), 10), 1, 2);
    made.kind = DISTRIBUTION;
    add_case(to, "paddle", made);
    made = with_moments(drawn(to, to->full || to->dtype == TN_F32 ? SHAPE(2000, 500) : SHAPE(100, 500), 0), 0,
                        1);
    made.kind = DISTRIBUTION;
    add_case(to, "paddle", made);
    made = drawn(to, SHAPE(-1, 5, -1), 10);
    made.inputs[0] = literal_vector(TN_I32, LITERALS(3));
    made.inputs[1] = literal_vector(TN_I64, LITERALS(4));
    add_case(to, "paddle", made);
    add_counters(to);
    add_extremes(to);
    add_stateful(to, with_moments(placed_at(drawn(to, SHAPE(3001), 1), 2, 3, 1), 1, 2));
    add_elementwise(to, make);
}

/* Each bin's count is compared with the true distribution's. Six standard deviations and a margin for rare
 * bins pass a perfect generator on any seed that anyone will try. Bins end at values that every dtype has. */
static bool judge_distribution(const trial *on) {
    const double edges[] = {-INFINITY, -4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, INFINITY};
    const tn_tensor *y = on->actual[0];
    double mean = get_attr(on->of, "mean").f,
           std = get_attr(on->of, "std").f * (tn_dtype_is_complex(y->dtype) ? M_SQRT1_2 : 1);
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
        return reject(on, "the standardised values have mean %g and variance %g", sum / count,
                      squares / count);
    for (size_t bin = 0; bin + 1 < COUNT_OF(edges); bin++) {
        double expected = count * (erfc(edges[bin] * M_SQRT1_2) - erfc(edges[bin + 1] * M_SQRT1_2)) / 2;
        if (fabs(bins[bin] - expected) > 6 * sqrt(expected) + 3)
            return reject(on, "%g values lie from %g to %g standard deviations, where %g are expected",
                          bins[bin], edges[bin], edges[bin + 1], expected);
    }
    return true;
}

static bool judge(const trial *on) {
    return judge_exact(on, 0, false) && (on->of->kind != DISTRIBUTION || judge_distribution(on));
}

OP_CASES(gaussian, .generate = generate, .judge = judge);
