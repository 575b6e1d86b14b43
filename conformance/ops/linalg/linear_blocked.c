/* The cases of linear_blocked. They catch swapped halves of a byte, a scale or a zero point from the wrong
 * block, codes read past a short last block, and 8-bit sums that saturate. */
#include <limits.h>

#include "blocked_tolerance.h"
#include "conformance/data/patterns.h"
#include "conformance/ops/activation/epilogue.h"
#include "conformance/suite/combinations.h"
#include "conformance/suite/sums.h"
#include "matmul.h"

typedef enum zero_points { DEFAULT_ZEROS, PACKED_ZEROS, FLOAT_ZEROS } zero_points;

typedef struct weight_format {
    int64_t bits;
    int32_t block_size;
    zero_points zeros;
    bool quantizes_x;
} weight_format;

/* The steps of x and of the scales in the exact cases. */
static const double x_step = 0x1p-6, scale_step = 0x1p-8;

/* A case's kind is its block size. The shapes of the weights follow from that, x and the columns. */
static void fit(test_case *test) {
    if (test->kind == 0)
        return;
    shape x = test->inputs[BLOCKED_X].shape;
    int64_t columns = test->inputs[BLOCKED_W].shape.lengths[0], bits = bits_of(test);
    int64_t blocks = (x.lengths[x.rank - 1] + test->kind - 1) / test->kind;
    test->inputs[BLOCKED_W].shape = SHAPE(columns, blocks, test->kind * bits / CHAR_BIT);
    test->inputs[BLOCKED_SCALES].shape = SHAPE(columns, blocks);

    input_spec *zeros = &test->inputs[BLOCKED_ZERO_POINTS];
    zeros->shape = SHAPE(columns, zeros->dtype == TN_U8 && bits == 4 ? (blocks + 1) / 2 : blocks);
}

/* An x that 8 bits hold exactly: each group has one value of 127 steps, and each block has its own step. In a
 * long row, most groups are zero, so that the sums stay exact. */
static void fill_exact_x(const test_case *test, const tn_tensor *x, random_source *random) {
    int64_t length = x->shape[x->rank - 1], affordable = bits_of(test) == 4 ? 8192 : 512;
    double step = x_step;
    for (int64_t first = 0, count, total = part_count(x); first < total; first += count) {
        int64_t k = first % length;
        count = length - k < MIN_GROUP ? length - k : MIN_GROUP;
        if (k % test->kind == 0)
            step = x_step * (double)random_integer(random, 1, 2);

        bool is_used = k == 0 || k + count == length || random_integer(random, 1, length) <= affordable;
        for (int64_t i = 0; i < count; i++)
            set_part(x, first + i, is_used ? step * (double)random_integer(random, -4, 4) : 0);
        if (is_used)
            set_part(x, first + random_integer(random, 0, count - 1),
                     random_integer(random, 0, 1) ? INT8_MAX * step : -INT8_MAX * step);
    }
}

static input_spec multiples(tn_dtype dtype, shape dims, double step, double steps) {
    return (input_spec){.dtype = dtype, .shape = dims, .filling = STEPS, .low = step, .high = step * steps};
}

static void give_exact_values(test_case *test) {
    input_spec *inputs = test->inputs;
    inputs[BLOCKED_X].filling = CUSTOM;
    inputs[BLOCKED_SCALES] =
        multiples(inputs[BLOCKED_SCALES].dtype, inputs[BLOCKED_SCALES].shape, scale_step, 4);
    inputs[BLOCKED_BIAS] = multiples(inputs[BLOCKED_BIAS].dtype, inputs[BLOCKED_BIAS].shape, 0.125, 15);

    input_spec *zeros = &inputs[BLOCKED_ZERO_POINTS];
    if (zeros->dtype != TN_U8)
        *zeros = multiples(zeros->dtype, zeros->shape, 0.5, 30);
}

/* Without an epilogue. The scales keep most results in the range where the activations bend. */
static test_case blocked_case(const case_suite *suite, shape x, int64_t columns, weight_format format) {
    double codes = (double)(1 << format.bits);
    test_case test = {.inputs = {uniform_input(suite->dtype, x, -2, 2),
                                 {.dtype = TN_U8, .shape = SHAPE(columns), .filling = ANY_BITS},
                                 uniform_input(suite->dtype, SCALAR, -1 / codes, 1 / codes)},
                      .kind = format.block_size};
    if (format.zeros == PACKED_ZEROS)
        test.inputs[BLOCKED_ZERO_POINTS] = test.inputs[BLOCKED_W];
    else if (format.zeros == FLOAT_ZEROS)
        test.inputs[BLOCKED_ZERO_POINTS] = uniform_input(suite->dtype, SCALAR, 0, codes);

    set_attr(&test, "bits", tn_i64(format.bits));
    set_attr(&test, "quantize_x", tn_bool(format.quantizes_x));
    fit(&test);
    return test;
}

static weight_format random_format(case_suite *suite) {
    weight_format format = {.bits = PICK(suite, int64_t, 4, 4, 8)};
    format.block_size = PICK(suite, int32_t, 16, 32, 32, 32, 64, 128, 512);
    format.zeros =
        PICK(suite, zero_points, DEFAULT_ZEROS, DEFAULT_ZEROS, PACKED_ZEROS, PACKED_ZEROS, FLOAT_ZEROS);
    format.quantizes_x = one_in(suite, 2);
    return format;
}

static test_case random_case(case_suite *suite, shape x, int64_t columns) {
    test_case test = blocked_case(suite, x, columns, random_format(suite));
    if (one_in(suite, 2))
        test.inputs[BLOCKED_BIAS] = sum_terms(suite, suite->dtype, SHAPE(columns));
    for (int input = BLOCKED_RESIDUAL; input <= BLOCKED_MULTIPLIER; input++)
        if (one_in(suite, 4))
            test.inputs[input] = sum_terms(suite, suite->dtype, with_last_length(x, columns));
    if (one_in(suite, 3))
        set_activation(suite, &test, random_integer(&suite->random, 1, ALL_ACTIVATIONS - 1));

    if (one_in(suite, 2))
        give_exact_values(&test);
    else
        test.inputs[BLOCKED_X] = sum_terms(suite, suite->dtype, x);
    return test;
}

static void add_known_answers(case_suite *suite) {
    tn_dtype dtype = suite->dtype;

    /* 512 (2 - 3) 0.5 + 512 (2 - 3) 0.25 */
    test_case known = {.inputs = {literal_input(dtype, SHAPE(1, 1024), LITERALS(1)),
                                  literal_input(TN_U8, SHAPE(1, 2, 256), LITERALS(0x22)),
                                  literal_input(dtype, SHAPE(1, 2), LITERALS(0.5, 0.25)),
                                  literal_input(TN_U8, SHAPE(1, 1), LITERALS(0x33))}};
    add_known(suite, known, LITERALS(-384), 0);

    /* A byte's low half comes first, and the default zero point is 8: 1 (1 - 8) + 10 (2 - 8) + 3 (3 - 8). */
    test_case halves = {.inputs = {literal_vector(dtype, LITERALS(1, 10, 3)),
                                   literal_input(TN_U8, SHAPE(1, 1, 8), LITERALS(0x21, 0xf3)),
                                   literal_input(dtype, SHAPE(1, 1), LITERALS(1))}};
    add_known(suite, halves, LITERALS(-82), 0);

    test_case identity = halves;
    identity.inputs[BLOCKED_X] = literal_input(dtype, SHAPE(4, 1), LITERALS(-4, -1, 1, 8));
    identity.inputs[BLOCKED_W].literals = LITERALS(9);
    add_known_epilogues(suite, identity, BLOCKED_BIAS);
}

/* Catches 16-bit partial sums that saturate or wrap. Every code of x and of w is at an end of its range. */
static void add_extreme_codes(case_suite *suite) {
    for (int i = 0; i < 24; i++) {
        weight_format format = {
            .bits = i % 2 ? 8 : 4, .block_size = i / 8 ? 32 << i / 8 : 32, .quantizes_x = true};
        format.zeros = i / 4 % 2 ? PACKED_ZEROS : DEFAULT_ZEROS;
        test_case test = blocked_case(suite, SHAPE(1 + i % 3 * 8, 256), 35, format);
        give_exact_values(&test);

        input_spec *inputs = test.inputs;
        inputs[BLOCKED_X] = literal_input(suite->dtype, inputs[BLOCKED_X].shape,
                                          LITERALS((i / 2 % 2 ? INT8_MAX : -INT8_MAX) * x_step));
        inputs[BLOCKED_W] = literal_input(TN_U8, inputs[BLOCKED_W].shape, LITERALS(UINT8_MAX));
        add_case(suite, LABEL("one-sign"), test);
    }
}

/* Rows of x with zeros, tiny and huge values, and with an outlier that must cost only its own block. */
static void add_ranges(case_suite *suite) {
    const double magnitudes[] = {0, 100 * min_subnormal_of(suite->dtype), 1e-33, 1e-4, 3e3, 1e30};
    for (size_t i = 0; i < 2 * COUNT_OF(magnitudes); i++) {
        weight_format format = {.bits = 4, .block_size = 32, .quantizes_x = i % 2};
        test_case test = blocked_case(suite, SHAPE(3, 96), 20, format);
        test.inputs[BLOCKED_X].low = -magnitudes[i / 2];
        test.inputs[BLOCKED_X].high = magnitudes[i / 2];
        add_case(suite, LABEL("ranges"), test);
    }

    /* The outlier's block has weights of 0, so the other blocks make the whole result. */
    for (int64_t rows = 1; rows < 100; rows *= 7) {
        weight_format format = {.bits = 4, .block_size = 32, .quantizes_x = true};
        test_case test = blocked_case(suite, SHAPE(rows, 128), 20, format);
        test.inputs[BLOCKED_X] = needle_input(test.inputs[BLOCKED_X], 1, 4000, 0);
        test.inputs[BLOCKED_SCALES] =
            literal_input(suite->dtype, SHAPE(20, 4), LITERALS(0, 0.0625, -0.125, 0));
        add_case(suite, LABEL("outliers"), test);
    }
}

/* In each, a block has as many bytes as x has columns, so that the only axes are m, k and n. */
static void add_base_cases(case_suite *suite) {
    const weight_format formats[] = {{4, 32, DEFAULT_ZEROS, true}, {4, 32, DEFAULT_ZEROS, false},
                                     {4, 128, PACKED_ZEROS, true}, {4, 64, FLOAT_ZEROS, false},
                                     {8, 32, DEFAULT_ZEROS, true}, {8, 64, PACKED_ZEROS, false}};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        int64_t bytes = formats[i].block_size * formats[i].bits / CHAR_BIT;
        test_case test = blocked_case(suite, SHAPE(3, bytes), 7, formats[i]);
        give_exact_values(&test);
        add_base_case(suite, test);
    }
}

static void generate(case_suite *suite) {
    add_known_answers(suite);
    add_base_cases(suite);
    add_extreme_codes(suite);
    add_ranges(suite);

    /* Every remainder in m, k and n. */
    for (int64_t length = 1; length <= by_tier(suite, 66, 260); length++) {
        add_case(suite, LABEL("lengths"), random_case(suite, SHAPE(length, 40), 5));
        add_case(suite, LABEL("lengths"), random_case(suite, SHAPE(1 + length % 11, 64 + length), 5));
        add_case(suite, LABEL("lengths"), random_case(suite, SHAPE(1 + length % 11, 40), length));
    }

    const shape inputs[] = {SHAPE(5),      SHAPE(3, 0),      SHAPE(0, 3),
                            deep_shape(8), SHAPE(2, 1, 300), SHAPE(259, 30)};
    for (size_t i = 0; i < 4 * COUNT_OF(inputs); i++)
        add_case(suite, LABEL("shapes"), random_case(suite, inputs[i / 4], i % 2 ? 1 : 37));

    for (int i = 0; i < 2; i++) {
        weight_format format = {.bits = 4, .block_size = 32, .zeros = PACKED_ZEROS, .quantizes_x = i};
        test_case test = blocked_case(suite, SHAPE(2, 5, 70), 19, format);
        give_exact_values(&test);
        add_layout_cases(suite, test);
        add_far(suite, blocked_case(suite, SHAPE(2, 70), 3, format));
        add_stateful(suite, blocked_case(suite, SHAPE(33, 200), 35, format));
    }

    for (int i = 0; i < by_tier(suite, 20, 300); i++) {
        shape x = random_shape(suite, 1, 4, 150);
        test_case test = random_case(suite, x, random_integer(&suite->random, 1, 70));
        add_case(suite, LABEL("random"), with_random_layouts(suite, test));
    }
}

/* ---- Combinations: decoding, batches and prompts, with each format of weights ---- */

static const int64_t row_counts[] = {1, 1, 2, 4, 7, 16, 70};
static const int64_t depths[] = {64, 128, 200, 576, 1100, 4224};
static const int64_t column_counts[] = {8, 32, 39, 64, 197};
static const int32_t block_sizes[] = {32, 32, 16, 64, 128, 256};

/* As rows, depth and columns. They are further levels of the rows. */
static const int64_t large_products[][3] = {
    {1, 576, 1536}, {1, 11008, 64}, {3, 64, 8451}, {197, 576, 192}, {530, 96, 70}};

static const operand_layout layouts[] = {DENSE, DENSE, PADDED_ROWS, HEADS_INSIDE};

enum { EXACT, ALSO_EXACT, RANDOM, ASSORTED_ROWS, POISONED_ROW, POISONED_COLUMN, VALUE_KINDS };
enum { NO_EPILOGUE, WITH_BIAS, WITH_RESIDUAL, GATED, WITH_ALL, EPILOGUE_KINDS };
enum {
    ROWS,
    DEPTH,
    COLUMNS,
    BLOCK_SIZE,
    HAS_8_BITS,
    ZEROS,
    QUANTIZES_X,
    VALUES,
    EPILOGUE,
    IS_CONSTANT,
    LAYOUT,
    HAS_BATCH,
    HAS_NARROW_SCALES
};

static void give_epilogue(case_suite *suite, test_case *test, shape y, int kind) {
    if (kind == WITH_BIAS || kind == WITH_ALL)
        test->inputs[BLOCKED_BIAS] = uniform_input(suite->dtype, broadcast_of(y, LAST_AXIS), -2, 2);
    if (kind == WITH_RESIDUAL || kind == WITH_ALL)
        test->inputs[BLOCKED_RESIDUAL] = uniform_input(suite->dtype, y, -2, 2);
    if (kind == GATED || kind == WITH_ALL) {
        test->inputs[BLOCKED_MULTIPLIER] = uniform_input(suite->dtype, y, -2, 2);
        set_activation(suite, test,
                       kind == GATED ? TN_ACTIVATION_SILU
                                     : random_integer(&suite->random, 0, ALL_ACTIVATIONS - 1));
    }
}

static void give_values(test_case *test, int kind) {
    input_spec *x = &test->inputs[BLOCKED_X], *scales = &test->inputs[BLOCKED_SCALES];
    if (kind == EXACT || kind == ALSO_EXACT)
        give_exact_values(test);
    else if (kind == ASSORTED_ROWS)
        assort(x, last_axes(x->shape, 1));
    else if (kind == POISONED_ROW)
        poison(x, last_axes(x->shape, 1));
    else if (kind == POISONED_COLUMN)
        poison(scales, last_axes(scales->shape, 1));
}

static test_case make_combination(case_suite *suite, const int *level) {
    int large = level[ROWS] - (int)COUNT_OF(row_counts);
    const int64_t *size = large >= 0 ? large_products[large]
                                     : (int64_t[]){row_counts[level[ROWS]], depths[level[DEPTH]],
                                                   column_counts[level[COLUMNS]]};
    shape x = level[HAS_BATCH] ? SHAPE(2, size[0], size[1]) : SHAPE(size[0], size[1]);
    test_case test = blocked_case(suite, x, size[2],
                                  (weight_format){.bits = level[HAS_8_BITS] ? 8 : 4,
                                                  .block_size = block_sizes[level[BLOCK_SIZE]],
                                                  .zeros = (zero_points)level[ZEROS],
                                                  .quantizes_x = level[QUANTIZES_X]});
    give_epilogue(suite, &test, with_last_length(x, size[2]), level[EPILOGUE]);
    give_values(&test, level[VALUES]);

    test.inputs[BLOCKED_X].layout = test.output_layouts[0] = layouts[level[LAYOUT]];
    tn_dtype narrow = PICK(suite, tn_dtype, TN_F16, TN_BF16);
    for (input_spec *input = &test.inputs[BLOCKED_W]; input < &test.inputs[BLOCKED_BIAS]; input++) {
        input->is_constant = input->dtype && level[IS_CONSTANT];
        if (input->dtype == TN_F32 && level[HAS_NARROW_SCALES])
            input->dtype = narrow;
    }
    return test;
}

static void combine(case_suite *suite) {
    add_combinations(suite, &(combination_space){.levels = {[ROWS] = COUNT_OF(row_counts),
                                                            [DEPTH] = COUNT_OF(depths),
                                                            [COLUMNS] = COUNT_OF(column_counts),
                                                            [BLOCK_SIZE] = COUNT_OF(block_sizes),
                                                            [HAS_8_BITS] = 2,
                                                            [ZEROS] = FLOAT_ZEROS + 1,
                                                            [QUANTIZES_X] = 2,
                                                            [VALUES] = VALUE_KINDS,
                                                            [EPILOGUE] = EPILOGUE_KINDS,
                                                            [IS_CONSTANT] = 2,
                                                            [LAYOUT] = COUNT_OF(layouts),
                                                            [HAS_BATCH] = 2,
                                                            [HAS_NARROW_SCALES] = 2},
                                                 .make = make_combination,
                                                 .cases = 600,
                                                 .max_work = 0x1p18,
                                                 .large = {ROWS, COUNT_OF(large_products), .cases = 6}});
}

/* The reference sums in a plain loop, and the comparison expands the weights several times. */
static double work(const test_case *test, const call_outline *outline) {
    shape x = test->inputs[BLOCKED_X].shape;
    double weights = (double)test->inputs[BLOCKED_W].shape.lengths[0] * (double)x.lengths[x.rank - 1];
    return 3 * (weights + outline->input_elements + 2 * outline->output_elements) +
           matmul_operations(test, outline) / 20;
}

OP_CHECK(linear_blocked, .generate = generate, .combine = combine, .compare = compare_linear_blocked,
         .fit = fit, .fill = fill_exact_x, .work = work, .operations = matmul_operations, .has_weights = true,
         .factor_inputs = 1 << BLOCKED_X | 1 << BLOCKED_SCALES, .scaled_factors = 1 << BLOCKED_SCALES,
         .benchmarks = BENCHMARKS({"f32", "T[1,1536] const:u8[576,48,16] const:T[576,48] quantize_x=true"},
                                  {"f32",
                                   "T[256,576] const:u8[1536,18,16] const:T[1536,18] quantize_x=true"}),
         .tuning_call = "T[16,512] const:u8[512,16,16] const:T[512,16]");
