#include "tensor_combinations.h"

static const operand_layout layouts[] = {DENSE,   DENSE,       CHANNELS_LAST,   HEADS_INSIDE,
                                         SWAPPED, PADDED_ROWS, PADDED_MATRICES, HALF_ROWS};

enum { DENSE_OUTPUT, LIKE_THE_INPUT, IN_PLACE, OUTPUT_KINDS };

/* The worker runs the case out of place after all, if the input's shape or dtype is not the output's. */
static void lay_out(const case_suite *suite, test_case *test, uint32_t input, const int *level) {
    test->inputs[input].layout = layouts[level[TENSOR_LAYOUT]];
    if (level[TENSOR_OUTPUT] != DENSE_OUTPUT)
        test->output_layouts[0] = test->inputs[input].layout;
    if (level[TENSOR_OUTPUT] == IN_PLACE && suite->schema->inputs[input]->flags & TN_FIELD_IN_PLACE)
        test->in_place = (int32_t)input + 1;
}

/* ---- Elementwise operators ---- */

static const shape elementwise_shapes[] = {{2, {6, 256}},
                                           {3, {2, 17, 96}},
                                           {4, {1, 15, 13, 13}},
                                           {4, {2, 32, 7, 7}},
                                           {4, {2, 4, 10, 64}},
                                           {4, {2, 3, 4, 77}},
                                           /* The large ones. */
                                           {2, {130, 260}},
                                           {3, {2, 9, 3072}},
                                           {4, {2, 3, 72, 136}}};
enum { LARGE_ELEMENTWISE_SHAPES = 3 };

/* A scalar's value, where NaN leaves it to the maker. Kernels have shortcuts for the others. */
static const struct {
    broadcast_pattern pattern;
    double value;
} broadcasts[] = {{WHOLE_SHAPE, NAN},    {WHOLE_SHAPE, NAN},  {LAST_AXIS, NAN},      {LAST_TWO_AXES, NAN},
                  {FIRST_AND_LAST, NAN}, {ALL_BUT_LAST, NAN}, {ALL_BUT_SECOND, NAN}, {SECOND_AXIS, NAN},
                  {FIRST_TWO_AXES, NAN}, {NO_AXES, NAN},      {NO_AXES, 2},          {NO_AXES, 3},
                  {NO_AXES, 0.5}};

/* The layout of the input that broadcasts. */
enum { DENSE_OTHER, OTHER_LIKE_THE_WHOLE, PADDED_OTHER, OTHER_LAYOUT_KINDS };

enum { BROADCAST_KIND = TENSOR_OUTPUT + 1, OTHER_LAYOUT, IS_CONSTANT, ROLES };

static void broadcast_input(input_spec *input, shape whole, const int *level) {
    input->shape = broadcast_of(whole, broadcasts[level[BROADCAST_KIND]].pattern);
    double value = broadcasts[level[BROADCAST_KIND]].value;
    if (!isnan(value))
        *input = literal_input(input->dtype, SCALAR,
                               tn_dtype_is_complex(input->dtype) ? LITERALS(value, 0) : LITERALS(value));

    const operand_layout choices[OTHER_LAYOUT_KINDS] = {DENSE, layouts[level[TENSOR_LAYOUT]], PADDED_ROWS};
    input->layout = choices[level[OTHER_LAYOUT]];
    input->is_constant = level[IS_CONSTANT];
}

static test_case make_unary(case_suite *suite, const int *level) {
    test_case test = suite->make(suite, elementwise_shapes[level[TENSOR_SHAPE]]);
    lay_out(suite, &test, 0, level);
    return test;
}

/* Which input of two broadcasts. With BOTH, the first is a column. */
enum { SECOND, SECOND_AGAIN, FIRST, BOTH, ROLE_KINDS };

static test_case make_binary(case_suite *suite, const int *level) {
    shape whole = elementwise_shapes[level[TENSOR_SHAPE]];
    test_case test = suite->make(suite, whole);
    uint32_t other = level[ROLES] != FIRST;
    broadcast_input(&test.inputs[other], whole, level);
    if (level[ROLES] == BOTH)
        test.inputs[0].shape = broadcast_of(whole, ALL_BUT_LAST);
    lay_out(suite, &test, !other, level);
    return test;
}

/* The condition broadcasts. One of the values has the whole shape, and the other is often a scalar. */
static test_case make_selection(case_suite *suite, const int *level) {
    shape whole = elementwise_shapes[level[TENSOR_SHAPE]];
    test_case test = suite->make(suite, whole);
    broadcast_input(&test.inputs[0], whole, level);

    uint32_t kept = level[ROLES] == 0 ? 1 : 2;
    test.inputs[kept].shape = whole;
    if (level[ROLES] < 2)
        test.inputs[3 - kept].shape = SCALAR;
    lay_out(suite, &test, kept, level);
    return test;
}

/* x with itself, and with its own transpose. */
static void add_aliased_operands(case_suite *suite) {
    const shape squares[] = {SHAPE(8, 8), SHAPE(2, 33, 33), SHAPE(130, 130)};
    for (size_t i = 0; i < 2 * COUNT_OF(squares); i++) {
        test_case test = suite->make(suite, squares[i / 2]);
        test.inputs[0].shape = squares[i / 2];
        view_first_input(&test, 1, i % 2);
        add_case(suite, LABEL("combinations"), test);
    }
}

void add_elementwise_combinations(case_suite *suite) {
    combination_space space = {
        .levels = {[TENSOR_SHAPE] = COUNT_OF(elementwise_shapes) - LARGE_ELEMENTWISE_SHAPES,
                   [TENSOR_LAYOUT] = COUNT_OF(layouts),
                   [TENSOR_OUTPUT] = OUTPUT_KINDS},
        .make = make_unary,
        .max_work = 0x1p15,
        .large = {TENSOR_SHAPE, LARGE_ELEMENTWISE_SHAPES, .cases = 8}};
    uint32_t inputs = count_fields(suite->schema->inputs);
    if (suite->schema->shape_rule == TN_SHAPE_BROADCAST && inputs > 1) {
        space.levels[BROADCAST_KIND] = COUNT_OF(broadcasts);
        space.levels[OTHER_LAYOUT] = OTHER_LAYOUT_KINDS;
        space.levels[IS_CONSTANT] = 2;
        space.levels[ROLES] = inputs == 2 ? ROLE_KINDS : 3;
        space.large.cases = 26;
        space.cases = 1500;
        space.make = inputs == 2 ? make_binary : make_selection;
        if (inputs == 2)
            add_aliased_operands(suite);
    }
    add_combinations(suite, &space);
}

/* ---- Operators along axes ---- */

/* Many short rows, the widths of models and lengths that fit no tile, and heads, tokens and images. */
static const shape row_shapes[] = {{2, {13, 128}},
                                   {2, {300, 24}},
                                   {2, {70, 2}},
                                   {3, {2, 35, 4}},
                                   {2, {41, 8}},
                                   {2, {14, 320}},
                                   {2, {34, 512}},
                                   {2, {13, 896}},
                                   {2, {3, 3072}},
                                   {2, {2, 4300}},
                                   {3, {2, 16, 64}},
                                   {3, {3, 5, 100}},
                                   {3, {1, 64, 96}},
                                   {3, {2, 160, 64}},
                                   {3, {2, 7, 1100}},
                                   {4, {1, 4, 10, 64}},
                                   {4, {2, 32, 6, 10}},
                                   {4, {2, 3, 49, 49}},
                                   {4, {1, 272, 7, 7}},
                                   {4, {2, 64, 5, 9}},
                                   {3, {3, 13, 40}},
                                   /* The large ones. */
                                   {2, {1100, 136}},
                                   {3, {2, 300, 384}},
                                   {2, {5, 17000}},
                                   {4, {2, 32, 40, 48}},
                                   {4, {2, 3, 140, 200}}};
enum { LARGE_ROW_SHAPES = 5 };

/* From the end if negative. */
static const int32_t axes[] = {-1, -1, -1, -2, 1, 0};

combination_space space_along_axes(void) {
    return (combination_space){.levels = {[TENSOR_SHAPE] = COUNT_OF(row_shapes) - LARGE_ROW_SHAPES,
                                          [TENSOR_LAYOUT] = COUNT_OF(layouts),
                                          [TENSOR_OUTPUT] = OUTPUT_KINDS,
                                          [TENSOR_VALUES] = 3,
                                          [TENSOR_AXIS] = COUNT_OF(axes)},
                               .cases = 1200,
                               .max_work = 0x1p17,
                               .large = {TENSOR_SHAPE, LARGE_ROW_SHAPES, .cases = 16}};
}

test_case case_along_axes(const case_suite *suite, const int *level) {
    test_case test = {.inputs = {special_input(suite->dtype, row_shapes[level[TENSOR_SHAPE]],
                                               tn_dtype_is_float(suite->dtype) ? 2 : 100)}};
    test.inputs[0].filling = UNIFORM;
    lay_out(suite, &test, 0, level);
    return test;
}

int32_t chosen_axis(const int *level) {
    int32_t axis = axes[level[TENSOR_AXIS]];
    return axis < 0 ? axis + row_shapes[level[TENSOR_SHAPE]].rank : axis;
}

void assort_if_chosen(test_case *test, const int *level, uint32_t spanned_axes) {
    if (level[TENSOR_VALUES] > 0)
        assort(&test->inputs[0], spanned_axes);
}
