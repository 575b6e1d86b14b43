/* The combinations of conv and the pools: the windows of real networks, on images and channels that reach a
 * backend's fast paths. */
#include "conformance/suite/combinations.h"
#include "conformance/ops/activation/epilogue.h"

#include "window.h"

enum { X, W, BIAS, RESIDUAL };

/* For the height and the width. A window on one axis has a height of 0, and GLOBAL is the image's length. */
typedef struct window_shape {
    int64_t kernel[2], strides[2], dilations[2];
} window_shape;
enum { GLOBAL = -1 };

#define SQUARE(kernel, stride, dilation)                                                                     \
    {                                                                                                        \
        {kernel, kernel}, {stride, stride}, {                                                                \
            dilation, dilation                                                                               \
        }                                                                                                    \
    }
#define LINE(kernel, stride, dilation)                                                                       \
    {                                                                                                        \
        {0, kernel}, {1, stride}, {                                                                          \
            1, dilation                                                                                      \
        }                                                                                                    \
    }

/* A large image has its own batch, channels and filters, where they are not 0. */
typedef struct image_size {
    int64_t lengths[2], batch, channels, filters;
} image_size;

/* Even and odd, square and not, wide and tall. One axis has their product as its length. */
static const image_size images[] = {
    {.lengths = {7, 7}},
    {.lengths = {8, 16}},
    {.lengths = {14, 14}},
    {.lengths = {15, 13}},
    {.lengths = {6, 75}},
    {.lengths = {28, 28}},
    {.lengths = {33, 19}},
    /* The large ones: a wide map, a picture, a long sound, many small maps, and a deep layer. */
    {{56, 56}, 1, 32, 32},
    {{112, 150}, 1, 4, 16},
    {{12, 700}, 1, 16, 16},
    {{4, 4}, 19, 32, 64},
    {{7, 7}, 9, 64, 64},
    {{10, 10}, 1, 256, 128}};
enum { LARGE_IMAGES = 6 };

typedef enum padding { CENTRED, UNPADDED, SAME_UPPER, AT_START, AT_END, SAME_LOWER, GROWING } padding;

/* Of x, of the residual, and of y. */
static const operand_layout image_layouts[][3] = {{DENSE, DENSE, DENSE},
                                                  {DENSE, DENSE, DENSE},
                                                  {CHANNELS_LAST, CHANNELS_LAST, CHANNELS_LAST},
                                                  {CHANNELS_LAST, DENSE, CHANNELS_LAST},
                                                  {CHANNEL_SLICE, CHANNELS_LAST, CHANNEL_SLICE},
                                                  {CHANNELS_LAST, DENSE, DENSE}};

typedef struct placed_window {
    shape x, kernel;
} placed_window;

/* Sets the strides, dilations and pads. An image is made large enough for two windows. */
static placed_window place_window(test_case *test, const window_shape *window, const int64_t image[2],
                                  padding padded) {
    int32_t first = window->kernel[0] == 0, axes = 2 - first;
    placed_window placed = {.x = {.rank = 2}};
    shape strides = SCALAR, dilations = SCALAR, pads = {.rank = 2 * axes};
    for (int32_t i = first; i < 2; i++) {
        int64_t length = axes == 1 ? image[0] * image[1] : image[i];
        int64_t taps = window->kernel[i] == GLOBAL ? length : window->kernel[i];
        int64_t reach = (taps - 1) * window->dilations[i];
        if (window->kernel[i] != GLOBAL &&
            length <= reach / (padded == UNPADDED ? 1 : 2) + window->strides[i])
            length += reach + window->strides[i];
        if (window->kernel[i] == GLOBAL)
            reach = 0;

        placed.x.lengths[placed.x.rank++] = length;
        placed.kernel.lengths[placed.kernel.rank++] = taps;
        strides.lengths[strides.rank++] = window->strides[i];
        dilations.lengths[dilations.rank++] = window->dilations[i];

        const int64_t before[] = {[CENTRED] = reach / 2, [AT_START] = reach, [GROWING] = reach / 2 + 1};
        const int64_t after[] = {
            [CENTRED] = reach / 2, [AT_END] = (reach + 1) / 2, [GROWING] = reach / 2 + 1};
        pads.lengths[i - first] = before[padded];
        pads.lengths[axes + i - first] = after[padded];
    }

    set_list(test, "strides", strides);
    set_list(test, "dilations", dilations);
    bool is_automatic = (padded == SAME_UPPER || padded == SAME_LOWER) && window->kernel[1] != GLOBAL;
    if (is_automatic)
        set_attr(test, "auto_pad", tn_string(padded == SAME_UPPER ? "SAME_UPPER" : "SAME_LOWER"));
    else
        set_list(test, "pads", pads);
    return placed;
}

/* ---- conv ---- */

static const window_shape conv_windows[] = {SQUARE(1, 1, 1),
                                            SQUARE(1, 1, 1),
                                            SQUARE(1, 2, 1),
                                            SQUARE(3, 1, 1),
                                            SQUARE(3, 1, 1),
                                            SQUARE(3, 1, 1),
                                            SQUARE(3, 2, 1),
                                            SQUARE(3, 1, 2),
                                            SQUARE(3, 1, 12),
                                            SQUARE(3, 2, 2),
                                            SQUARE(5, 1, 1),
                                            SQUARE(5, 2, 1),
                                            SQUARE(5, 1, 2),
                                            SQUARE(7, 1, 1),
                                            SQUARE(7, 2, 1),
                                            SQUARE(2, 2, 1),
                                            SQUARE(4, 4, 1),
                                            SQUARE(4, 2, 1),
                                            {{3, 3}, {2, 1}, {1, 1}},
                                            {{3, 3}, {1, 2}, {2, 1}},
                                            {{1, 7}, {1, 1}, {1, 1}},
                                            {{7, 1}, {1, 1}, {1, 1}},
                                            LINE(1, 1, 1),
                                            LINE(3, 1, 1),
                                            LINE(3, 2, 1),
                                            LINE(4, 1, 1),
                                            LINE(7, 1, 3),
                                            LINE(31, 1, 1),
                                            LINE(10, 5, 1),
                                            LINE(400, 160, 1)};

/* The channels and the filters. */
static const int64_t widths[][2] = {{4, 16}, {16, 32}, {32, 32}, {64, 128}, {40, 20}, {288, 24}, {12, 264}};

typedef enum grouping { ONE_GROUP, FOUR_GROUPS, DEPTHWISE, DEPTH_MULTIPLIER } grouping;
static const grouping groupings[] = {ONE_GROUP,   ONE_GROUP, DEPTHWISE,
                                     FOUR_GROUPS, DEPTHWISE, DEPTH_MULTIPLIER};

static const padding conv_paddings[] = {CENTRED, CENTRED, UNPADDED, SAME_UPPER, AT_START, GROWING};

enum { NO_RESIDUAL = -1 };
static const int residuals[] = {NO_RESIDUAL, WHOLE_SHAPE, WHOLE_SHAPE, ALL_BUT_FIRST, FIRST_TWO_AXES};

/* A dtype of 0 is that of x. */
static const input_spec weight_kinds[] = {{0},
                                          {.is_constant = true},
                                          {.layout = CHANNELS_LAST},
                                          {.is_constant = true, .layout = CHANNELS_LAST},
                                          {.is_constant = true, .dtype = TN_F16}};

enum {
    PLAIN_VALUES,
    RGB_IMAGE,
    ONE_CHANNEL,
    POISONED_ELEMENT,
    POISONED_PLANE,
    POISONED_FILTER,
    ASSORTED_FILTERS,
    CONV_VALUE_KINDS
};

enum {
    WINDOW,
    IMAGE,
    PADDING,
    LAYOUT,
    BATCH,
    CHANNELS,
    VALUES,
    GROUPING,
    WEIGHTS,
    HAS_BIAS,
    RESIDUAL_KIND,
    ACTIVATION
};

static void give_conv_values(test_case *test, int kind) {
    input_spec *x = &test->inputs[X], *w = &test->inputs[W];
    if (kind == POISONED_ELEMENT)
        poison(x, 0);
    else if (kind == POISONED_PLANE)
        poison(x, last_axes(x->shape, x->shape.rank - 2));
    else if (kind == POISONED_FILTER)
        poison(test->inputs[BIAS].dtype ? &test->inputs[BIAS] : w, last_axes(w->shape, w->shape.rank - 1));
    else if (kind == ASSORTED_FILTERS)
        assort(w, last_axes(w->shape, w->shape.rank - 1));
}

static void add_residual(case_suite *suite, test_case *test, int pattern, operand_layout chosen) {
    call_outline outline;
    if (pattern == NO_RESIDUAL || outline_case(suite->context, suite->schema, test, &outline) != TN_OK)
        return;
    test->inputs[RESIDUAL] =
        uniform_input(suite->dtype, broadcast_of(outline.outputs[0], (broadcast_pattern)pattern), -2, 2);
    test->inputs[RESIDUAL].layout = chosen;
}

static test_case make_conv(case_suite *suite, const int *level) {
    test_case test = {0};
    placed_window placed = place_window(&test, &conv_windows[level[WINDOW]], images[level[IMAGE]].lengths,
                                        conv_paddings[level[PADDING]]);

    const image_size *image = &images[level[IMAGE]];
    int64_t channels = image->channels ? image->channels : widths[level[CHANNELS]][0];
    int64_t filters = image->filters ? image->filters : widths[level[CHANNELS]][1];

    /* A network's first layer has one group, and the channels of a picture or of a sound. */
    grouping grouped = groupings[level[GROUPING]];
    if (grouped == ONE_GROUP && channels == widths[0][0] && level[VALUES] <= ONE_CHANNEL)
        channels = placed.kernel.rank == 2 && level[VALUES] != ONE_CHANNEL ? 3 : 1;

    int64_t groups = grouped == FOUR_GROUPS ? 4 : 1;
    if (grouped >= DEPTHWISE) {
        groups = channels;
        filters = grouped == DEPTHWISE ? channels : 2 * channels;
    }
    set_attr(&test, "group", tn_i64(groups));
    set_activation(suite, &test, level[ACTIVATION]);

    placed.x.lengths[0] = image->batch ? image->batch : 1 + level[BATCH];
    placed.x.lengths[1] = channels;
    test.inputs[X] = uniform_input(suite->dtype, placed.x, -2, 2);
    test.inputs[X].layout = image_layouts[level[LAYOUT]][0];
    test.output_layouts[0] = image_layouts[level[LAYOUT]][2];

    const input_spec *kind = &weight_kinds[level[WEIGHTS]];
    shape w = {placed.x.rank,
               {filters, channels / groups, placed.kernel.lengths[0], placed.kernel.lengths[1]}};
    test.inputs[W] =
        uniform_input(kind->dtype && takes_narrow_weights(suite) ? kind->dtype : suite->dtype, w, -1, 1);
    test.inputs[W].layout = kind->layout;
    test.inputs[W].is_constant = kind->is_constant;

    if (level[HAS_BIAS])
        test.inputs[BIAS] = uniform_input(suite->dtype, SHAPE(filters), -2, 2);
    if (is_op(suite, "conv_integer"))
        return as_conv_integer(suite, test);
    add_residual(suite, &test, residuals[level[RESIDUAL_KIND]], image_layouts[level[LAYOUT]][1]);
    give_conv_values(&test, level[VALUES]);
    return test;
}

/* as_conv_integer draws its own values and epilogue. */
void add_conv_combinations(case_suite *suite) {
    const bool has_floats = is_op(suite, "conv");
    add_combinations(suite, &(combination_space){
                                .levels = {[WINDOW] = COUNT_OF(conv_windows),
                                           [IMAGE] = COUNT_OF(images) - LARGE_IMAGES,
                                           [PADDING] = COUNT_OF(conv_paddings),
                                           [LAYOUT] = COUNT_OF(image_layouts),
                                           [BATCH] = 2,
                                           [CHANNELS] = COUNT_OF(widths),
                                           [VALUES] = has_floats ? CONV_VALUE_KINDS : ONE_CHANNEL + 1,
                                           [GROUPING] = COUNT_OF(groupings),
                                           [WEIGHTS] = COUNT_OF(weight_kinds),
                                           [HAS_BIAS] = 2,
                                           [RESIDUAL_KIND] = has_floats ? COUNT_OF(residuals) : 1,
                                           [ACTIVATION] = has_floats ? (size_t)activation_count(suite) : 1},
                                .make = make_conv,
                                .cases = 2000,
                                .max_work = 0x1p20,
                                .large = {IMAGE, LARGE_IMAGES, .cases = COUNT_OF(conv_windows)}});
}

/* ---- The pools ---- */

static const window_shape pool_windows[] = {SQUARE(2, 2, 1),
                                            SQUARE(2, 2, 1),
                                            SQUARE(3, 2, 1),
                                            SQUARE(3, 2, 1),
                                            SQUARE(3, 1, 1),
                                            SQUARE(2, 1, 1),
                                            SQUARE(5, 1, 1),
                                            SQUARE(9, 1, 1),
                                            SQUARE(17, 4, 1),
                                            SQUARE(5, 1, 2),
                                            SQUARE(3, 1, 2),
                                            SQUARE(4, 4, 1),
                                            SQUARE(5, 3, 1),
                                            SQUARE(GLOBAL, 1, 1),
                                            SQUARE(GLOBAL, 1, 1),
                                            {{2, 4}, {2, 4}, {1, 1}},
                                            {{3, 2}, {1, 2}, {1, 1}},
                                            LINE(2, 2, 1),
                                            LINE(3, 2, 1),
                                            LINE(25, 1, 1),
                                            LINE(GLOBAL, 1, 1),
                                            SQUARE(1, 2, 1),
                                            {{GLOBAL, 1}, {1, 1}, {1, 1}},
                                            {{1, GLOBAL}, {1, 1}, {1, 1}}};

static const int64_t pool_channels[] = {4, 16, 32, 96, 1280};
static const padding pool_paddings[] = {UNPADDED, CENTRED, CENTRED, SAME_UPPER, SAME_LOWER, AT_END};

enum { CEIL_MODE = VALUES + 1, COUNTS_PADS };

static test_case make_pool(case_suite *suite, const int *level) {
    test_case test = {0};
    placed_window placed = place_window(&test, &pool_windows[level[WINDOW]], images[level[IMAGE]].lengths,
                                        pool_paddings[level[PADDING]]);
    set_list(&test, "kernel_shape", placed.kernel);
    set_attr(&test, "ceil_mode", tn_bool(level[CEIL_MODE]));
    if (is_op(suite, "average_pool"))
        set_attr(&test, "count_include_pad", tn_bool(level[COUNTS_PADS]));

    const image_size *image = &images[level[IMAGE]];
    placed.x.lengths[0] = image->batch ? image->batch : 1 + level[BATCH];
    placed.x.lengths[1] = image->channels ? image->channels : pool_channels[level[CHANNELS]];
    input_spec *x = &test.inputs[X];
    *x = special_input(suite->dtype, placed.x, tn_dtype_is_float(suite->dtype) ? 2 : 100);
    x->filling = UNIFORM;
    x->layout = image_layouts[level[LAYOUT]][0];
    test.output_layouts[0] = image_layouts[level[LAYOUT]][2];
    if (level[VALUES] > 0)
        assort(x, last_axes(placed.x, placed.kernel.rank));
    return test;
}

void add_pool_combinations(case_suite *suite) {
    add_combinations(suite,
                     &(combination_space){.levels = {[WINDOW] = COUNT_OF(pool_windows),
                                                     [IMAGE] = COUNT_OF(images) - LARGE_IMAGES,
                                                     [PADDING] = COUNT_OF(pool_paddings),
                                                     [LAYOUT] = COUNT_OF(image_layouts),
                                                     [BATCH] = 2,
                                                     [CHANNELS] = COUNT_OF(pool_channels),
                                                     [VALUES] = 3,
                                                     [CEIL_MODE] = 2,
                                                     [COUNTS_PADS] = 2},
                                          .make = make_pool,
                                          .cases = 2400,
                                          .max_work = 0x1p18,
                                          .large = {IMAGE, LARGE_IMAGES, .cases = COUNT_OF(pool_windows)}});
}
