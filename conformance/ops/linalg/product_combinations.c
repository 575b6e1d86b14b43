/* The combinations of matmul, linear and their integer forms: the gemv, skinny and tiled shapes of models,
 * with each way to lay out, batch, quantise and finish a product. */
#include "conformance/suite/combinations.h"

#include "conformance/ops/activation/epilogue.h"
#include "matmul.h"

static const int64_t row_counts[] = {1, 4, 16, 49, 64, 130};
static const int64_t depths[] = {16, 32, 64, 77, 128, 400, 700, 1100, 4224};
static const int64_t column_counts[] = {8, 32, 39, 64, 128, 197, 640, 1};

/* The large products, as rows, depth and columns. They are further levels of the rows. */
static const int64_t large_products[][3] = {{197, 192, 200}, {1, 1536, 1000}, {5, 576, 1100},
                                            {1100, 64, 80},  {72, 1280, 136}, {9, 32, 8451}};

static const operand_layout first_layouts[] = {DENSE,           DENSE,        SWAPPED,       PADDED_ROWS,
                                               PADDED_MATRICES, HEADS_INSIDE, PADDED_COLUMNS};
static const operand_layout second_layouts[] = {DENSE,       DENSE,        SWAPPED,        SWAPPED,
                                                PADDED_ROWS, HEADS_INSIDE, PADDED_COLUMNS, SWAPPED_HEADS};
static const operand_layout output_layouts[] = {DENSE, DENSE, PADDED_ROWS, HEADS_INSIDE, SWAPPED};

/* The batch axes of the two factors. */
static const shape batches[][2] = {{{0}, {0}},
                                   {{1, {2}}, {0}},
                                   {{2, {2, 2}}, {0}},
                                   {{1, {3}}, {1, {3}}},
                                   {{2, {2, 3}}, {2, {2, 3}}},
                                   {{2, {2, 3}}, {2, {2, 1}}},
                                   {{0}, {1, {2}}},
                                   {{2, {50, 6}}, {2, {50, 6}}}};
enum { BATCHES_OF_LINEAR = 3 };

enum {
    PLAIN_VALUES,
    ASSORTED_ROWS,
    POISONED_ROW,
    POISONED_COLUMN,
    POISONED_MATRIX,
    ASSORTED_COLUMNS,
    GRAM_MATRIX, /* The second factor is the first one's own memory, transposed. */
    VALUE_KINDS
};

/* For floats: the dtype of the second factor, in an f32 call. For integers: its sign. */
static const tn_dtype narrow_weights[] = {0, 0, TN_F16, TN_BF16};

enum {
    ROWS,
    DEPTH,
    COLUMNS,
    BATCH,
    FIRST_LAYOUT,
    SECOND_LAYOUT,
    OUTPUT_LAYOUT,
    IS_CONSTANT,
    WEIGHT_DTYPE,
    VALUES,
    SHARED_FACTORS
};

static shape matrices(shape batch, int64_t rows, int64_t columns) {
    batch.lengths[batch.rank++] = rows;
    batch.lengths[batch.rank++] = columns;
    return batch;
}

static bool is_quantized(const case_suite *suite) {
    return tn_dtype_size(suite->dtype) == 1;
}

static input_spec factor(tn_dtype dtype, shape dims) {
    input_spec input = special_input(dtype, dims, tn_dtype_is_float(dtype) ? 2 : 256);
    input.filling = tn_dtype_size(dtype) == 1 ? ANY_BITS : UNIFORM;
    return input;
}

static tn_dtype second_dtype(const case_suite *suite, int level) {
    if (is_quantized(suite))
        return level % 2 ? TN_U8 : TN_I8;
    return takes_narrow_weights(suite) && narrow_weights[level] ? narrow_weights[level] : suite->dtype;
}

static void give_values(test_case *test, int kind) {
    input_spec *a = &test->inputs[0], *b = &test->inputs[1];
    if (kind == ASSORTED_ROWS)
        assort(a, last_axes(a->shape, 1));
    else if (kind == POISONED_ROW)
        poison(a, last_axes(a->shape, 1));
    else if (kind == POISONED_COLUMN)
        poison(b, 1U << (b->shape.rank - 2));
    else if (kind == ASSORTED_COLUMNS)
        assort(b, 1U << (b->shape.rank - 2));
    else if (kind == GRAM_MATRIX && a->shape.rank == b->shape.rank)
        view_first_input(test, 1, true);
    else if (kind == POISONED_MATRIX)
        poison(b->shape.rank > 2 ? b : a, last_axes(b->shape.rank > 2 ? b->shape : a->shape, 2));
}

static shape rows_depth_columns(const int *level) {
    if (level[ROWS] < (int)COUNT_OF(row_counts))
        return SHAPE(row_counts[level[ROWS]], depths[level[DEPTH]], column_counts[level[COLUMNS]]);
    const int64_t *large = large_products[level[ROWS] - (int)COUNT_OF(row_counts)];
    return SHAPE(large[0], large[1], large[2]);
}

static test_case make_product(case_suite *suite, const int *level) {
    shape size = rows_depth_columns(level);
    int64_t m = size.lengths[0], k = size.lengths[1], n = size.lengths[2];
    test_case test = {.inputs = {factor(suite->dtype, matrices(batches[level[BATCH]][0], m, k)),
                                 factor(second_dtype(suite, level[WEIGHT_DTYPE]),
                                        matrices(batches[level[BATCH]][1], k, n))},
                      .output_layouts = {output_layouts[level[OUTPUT_LAYOUT]]}};
    test.inputs[0].layout = first_layouts[level[FIRST_LAYOUT]];
    test.inputs[1].layout = second_layouts[level[SECOND_LAYOUT]];
    test.inputs[1].is_constant = level[IS_CONSTANT];
    give_values(&test, level[VALUES]);
    return test;
}

static combination_space product_space(size_t batch_count) {
    return (combination_space){.levels = {[ROWS] = COUNT_OF(row_counts),
                                          [DEPTH] = COUNT_OF(depths),
                                          [COLUMNS] = COUNT_OF(column_counts),
                                          [BATCH] = batch_count,
                                          [FIRST_LAYOUT] = COUNT_OF(first_layouts),
                                          [SECOND_LAYOUT] = COUNT_OF(second_layouts),
                                          [OUTPUT_LAYOUT] = COUNT_OF(output_layouts),
                                          [IS_CONSTANT] = 2,
                                          [WEIGHT_DTYPE] = COUNT_OF(narrow_weights),
                                          [VALUES] = VALUE_KINDS},
                               .cases = 1000,
                               .large = {ROWS, COUNT_OF(large_products), .cases = 14}};
}

/* A scale or a zero point is absent, a scalar, or has a value for each row of a or column of b. */
enum { ABSENT, SINGLE, PER_LINE, PARAMETER_KINDS };

static shape parameter_shape(const test_case *test, int which, int kind) {
    if (kind != PER_LINE)
        return SCALAR;
    shape dims = test->inputs[which].shape;
    if (which == 1 && dims.rank == 2)
        return SHAPE(dims.lengths[1]);
    dims.lengths[dims.rank - 1 - which] = 1;
    return dims;
}

static void add_zero_points(test_case *test, int first_input, const int kinds[2]) {
    for (int k = 0; k < 2; k++)
        if (kinds[k] != ABSENT)
            test->inputs[first_input + k] = factor(test->inputs[k].dtype, parameter_shape(test, k, kinds[k]));
}

/* ---- matmul and matmul_integer ---- */

enum { MATMUL_ZERO_POINTS = SHARED_FACTORS };

static test_case make_matmul(case_suite *suite, const int *level) {
    test_case test = make_product(suite, level);
    if (is_quantized(suite))
        add_zero_points(&test, 2, &level[MATMUL_ZERO_POINTS]);
    return test;
}

void add_matmul_combinations(case_suite *suite) {
    combination_space space = product_space(COUNT_OF(batches));
    if (is_quantized(suite))
        space.levels[MATMUL_ZERO_POINTS] = space.levels[MATMUL_ZERO_POINTS + 1] = PARAMETER_KINDS;
    space.make = make_matmul;
    space.max_work = 0x1p17;
    add_combinations(suite, &space);
}

/* ---- linear and linear_integer ---- */

enum { NO_ADDEND = -1 };
static const int biases[] = {NO_ADDEND, LAST_AXIS, LAST_AXIS, LAST_AXIS, WHOLE_SHAPE, ALL_BUT_LAST};
static const int residuals[] = {NO_ADDEND,      NO_ADDEND,     WHOLE_SHAPE, WHOLE_SHAPE,
                                FIRST_AND_LAST, LAST_TWO_AXES, LAST_AXIS};
static const int multipliers[] = {NO_ADDEND, NO_ADDEND, WHOLE_SHAPE, LAST_AXIS};

enum { BIAS = SHARED_FACTORS, RESIDUAL, ACTIVATION, LINEAR_ZERO_POINTS, SCALES = LINEAR_ZERO_POINTS + 2 };
enum { MULTIPLIER = ACTIVATION + 1 }; /* For floats. */

static input_spec addend(tn_dtype dtype, shape y, int pattern) {
    if (pattern == NO_ADDEND)
        return (input_spec){0};
    return uniform_input(dtype, broadcast_of(y, (broadcast_pattern)pattern), -2, 2);
}

static bool has_multiplier(const case_suite *suite) {
    return !is_quantized(suite) && suite->kernel_version >= 3;
}

static test_case make_linear(case_suite *suite, const int *level) {
    enum { X_SCALE = 2, X_ZERO_POINT = 4 };
    test_case test = make_product(suite, level);
    input_spec *bias = &test.inputs[2];
    if (is_quantized(suite)) {
        for (int k = 0; k < 2; k++)
            test.inputs[X_SCALE + k] = uniform_input(
                TN_F32, parameter_shape(&test, k, level[SCALES] >> k & 1 ? PER_LINE : SINGLE), 0.002, 0.02);
        add_zero_points(&test, X_ZERO_POINT, &level[LINEAR_ZERO_POINTS]);
        bias = &test.inputs[X_ZERO_POINT + 2];
    }

    shape y = test.inputs[0].shape;
    y.lengths[y.rank - 1] = test.inputs[1].shape.lengths[1];
    tn_dtype dtype = is_quantized(suite) ? TN_F32 : suite->dtype;
    bias[0] = addend(dtype, y, biases[level[BIAS]]);
    bias[0].is_constant = bias[0].dtype && level[IS_CONSTANT] && level[BIAS] % 2;
    bias[1] = addend(dtype, y, residuals[level[RESIDUAL]]);
    bias[1].layout = level[RESIDUAL] % 2 ? test.inputs[0].layout : DENSE;
    if (has_multiplier(suite))
        bias[2] = addend(dtype, y, multipliers[level[MULTIPLIER]]);
    set_activation(suite, &test, level[ACTIVATION]);
    return test;
}

void add_linear_combinations(case_suite *suite) {
    combination_space space = product_space(BATCHES_OF_LINEAR);
    space.levels[BIAS] = COUNT_OF(biases);
    space.levels[RESIDUAL] = COUNT_OF(residuals);
    space.levels[ACTIVATION] = (size_t)activation_count(suite);
    if (has_multiplier(suite))
        space.levels[MULTIPLIER] = COUNT_OF(multipliers);
    if (is_quantized(suite)) {
        space.levels[LINEAR_ZERO_POINTS] = space.levels[LINEAR_ZERO_POINTS + 1] = PARAMETER_KINDS;
        space.levels[SCALES] = 4;
    }
    space.make = make_linear;
    space.max_work = 0x1p18 * 1.25;
    add_combinations(suite, &space);
}
