/* ConvTranspose as ordinary convolutions. Along an axis of stride s, the output's element q s + r is
 *
 *     the sum over j of x[q - j] w[j s + r]
 *
 * So each phase r is a convolution of stride 1 with its own taps, and all phases with as many taps are the
 * filters of one call. The results are interleaved, and cropped by the pads. No product is wasted on inserted
 * zeros. */
#include <inttypes.h>

#include "graph/ir/precompute.h"
#include "onnx_op.h"

enum { HEIGHT, WIDTH, AXES };
enum { FIRST_SPATIAL_AXIS = 2, MAX_SETTING = 1 << 24 };

typedef struct transposed_axis {
    int64_t taps, stride, dilation;
    int64_t pad_before, extension; /* The elements that are cut from the start, and those added to the end. */
    dim length;                    /* Of the result. */
} transposed_axis;

/* Along one axis, `count` phases from `first` on, which have `taps` each. */
typedef struct phase_set {
    int64_t first, count, taps;
} phase_set;

typedef struct transposed_conv {
    trace *tracer;
    node *x, *bias; /* x has two spatial axes here. */
    node *w;        /* [groups, channels, filters, j, r, j, r], with zeros past the last tap. */
    transposed_axis axes[AXES];
} transposed_conv;

static int64_t setting(const onnx_node *source, const char *name, uint32_t index, int64_t lowest) {
    const int64_t value = entry_of(source, name, index, lowest);
    if (value < lowest || value > MAX_SETTING)
        invalid("%s holds %" PRId64 "; each entry must be from %" PRId64 " to 2^24", name, value, lowest);
    return value;
}

static bool pads_to_same(const onnx_node *source) {
    return attribute_is(source, "auto_pad", "SAME_UPPER") || attribute_is(source, "auto_pad", "SAME_LOWER");
}

/* With output_shape or auto_pad, the pads follow from the length. Only SAME_UPPER cuts an odd element at the
 * end. */
static transposed_axis read_axis(const onnx_node *source, uint32_t index, uint32_t count, dim length,
                                 int64_t taps) {
    const int64_t declared_taps = entry_of(source, "kernel_shape", index, taps);
    if (declared_taps != taps)
        invalid("kernel_shape holds %" PRId64 ", but w has %" PRId64 " taps there", declared_taps, taps);

    transposed_axis axis = {taps, setting(source, "strides", index, 1),
                            .dilation = setting(source, "dilations", index, 1)};
    const int64_t output_padding = setting(source, "output_padding", index, 0);
    const int64_t excess = (taps - 1) * axis.dilation + 1 + output_padding - axis.stride;
    const bool is_upper = attribute_is(source, "auto_pad", "SAME_UPPER");
    const uint32_t given = attribute_value(source, "output_shape").count;

    int64_t cut = 0;
    if (given >= count) {
        cut = specialize(length) * axis.stride + excess -
              setting(source, "output_shape", given - count + index, 0);
    } else if (pads_to_same(source)) {
        cut = excess > 0 ? excess : 0;
    } else if (!has_auto_pad(source)) {
        axis.pad_before = setting(source, "pads", index, 0);
        cut = axis.pad_before + setting(source, "pads", count + index, 0);
    }
    if (cut > 0 && (given >= count || pads_to_same(source)))
        axis.pad_before = is_upper ? cut / 2 : cut - cut / 2;

    axis.extension = output_padding - (cut - axis.pad_before);
    axis.length = dim_add(dim_mul(length, fixed(axis.stride)), fixed(excess - cut));
    if (dim_less(axis.length, fixed(1)) || dim_less(length, fixed(1)) || taps < 1)
        invalid("spatial axis %u is empty, or its pads leave nothing", index);
    return axis;
}

static node *with_zeros_after(trace *tracer, node *x, int64_t axis, int64_t count) {
    if (count == 0)
        return x;
    return call(tracer, OP_WITH("pad", {"pads", tn_list((int64_t[]){0, count}, 2)}, {"axes", tn_i64(axis)}),
                NODES(x));
}

/* Where a phase would have no taps, or uneven taps, zeros go between x's elements and the stride is 1. */
static void insert_zeros(transposed_conv *conv, int index) {
    transposed_axis *axis = &conv->axes[index];
    if (axis->stride == 1 || (axis->dilation == 1 && axis->taps >= axis->stride))
        return;

    const int32_t along = FIRST_SPATIAL_AXIS + index;
    shape to = conv->x->shape;
    shape columns = SHAPE(numel_between(&to, 0, along + 1), fixed(1), numel_between(&to, along + 1, to.rank));
    to.axes[along] = dim_mul(to.axes[along], fixed(axis->stride));
    conv->x = reshaped(
        conv->tracer,
        with_zeros_after(conv->tracer, reshaped(conv->tracer, conv->x, columns), 1, axis->stride - 1), to);
    axis->stride = 1;
}

static int64_t divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

/* The filters are [groups, r, r, filters], and the taps are reversed. */
static node *filters_of(const transposed_conv *conv, const phase_set sets[AXES]) {
    const dim *axes = conv->w->shape.axes;
    const dim zero = fixed(0), down = fixed(sets[HEIGHT].taps), across = fixed(sets[WIDTH].taps);
    node *part = sliced(
        conv->tracer, conv->w,
        SHAPE(axes[0], axes[1], axes[2], down, fixed(sets[HEIGHT].count), across, fixed(sets[WIDTH].count)),
        (dim[]){zero, zero, zero, fixed(sets[HEIGHT].taps - 1), fixed(sets[HEIGHT].first),
                fixed(sets[WIDTH].taps - 1), fixed(sets[WIDTH].first)},
        (int64_t[]){1, 1, 1, -1, 1, -1, 1});
    part = transposed(conv->tracer, part, (int64_t[]){0, 4, 6, 2, 1, 3, 5});
    part = reshaped(conv->tracer, part, SHAPE(numel_between(&part->shape, 0, 4), axes[1], down, across));

    node *packed_once = precomputed(conv->tracer, part, INT64_MAX);
    return packed_once ? packed_once : part;
}

/* [batch, q, r, q, r, groups, filters] */
static node *convolve_phases(const transposed_conv *conv, const phase_set sets[AXES]) {
    trace *tracer = conv->tracer;
    const dim groups = conv->w->shape.axes[0], filters = conv->w->shape.axes[2];
    const shape channels = SHAPE(groups, fixed(sets[HEIGHT].count), fixed(sets[WIDTH].count), filters);
    node *bias = conv->bias;
    if (bias) {
        bias = expanded(tracer, reshaped(tracer, bias, SHAPE(groups, fixed(1), fixed(1), filters)), channels);
        bias = reshaped(tracer, bias, SHAPE(numel(&channels)));
    }

    int64_t pads[2 * AXES], dilations[AXES];
    for (int i = 0; i < AXES; i++) {
        const transposed_axis *axis = &conv->axes[i];
        const int64_t reach =
            (axis->taps - 1) * axis->dilation + 1 + (axis->extension > 0 ? axis->extension : 0);
        dilations[i] = axis->dilation;
        pads[i] = (sets[i].taps - 1) * axis->dilation;
        pads[AXES + i] = divide_up(reach, axis->stride) - 1;
    }
    operation op = OP_WITH("conv", {"pads", tn_list(pads, 2 * AXES)}, {"dilations", tn_list(dilations, AXES)},
                           {"group", tn_i64(specialize(groups))});
    node *y = call(tracer, op, NODES(conv->x, filters_of(conv, sets), bias));

    const dim *axes = y->shape.axes;
    y = reshaped(tracer, y,
                 SHAPE(axes[0], groups, channels.axes[1], channels.axes[2], filters, axes[2], axes[3]));
    return transposed(tracer, y, (int64_t[]){0, 5, 2, 6, 3, 1, 4});
}

/* From the axis `index` on. The first phases have one tap more than the others. */
static node *convolve_all_phases(const transposed_conv *conv, phase_set sets[AXES], int index) {
    if (index == AXES)
        return convolve_phases(conv, sets);

    const int64_t stride = conv->axes[index].stride, taps = conv->axes[index].taps;
    const phase_set kinds[] = {{0, taps % stride, taps / stride + 1},
                               {taps % stride, stride - taps % stride, taps / stride}};
    node *parts[COUNT_OF(kinds)];
    int32_t count = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        sets[index] = kinds[i];
        if (kinds[i].count > 0)
            parts[count++] = convolve_all_phases(conv, sets, index + 1);
    }
    return concatenated(conv->tracer, (node_list){parts, count}, 2 + 2 * index);
}

/* [N, C, W] gets a height of 1. */
static node *as_image(trace *tracer, node *x) {
    const dim *axes = x->shape.axes;
    return x->shape.rank == 3 ? reshaped(tracer, x, SHAPE(axes[0], axes[1], fixed(1), axes[2])) : x;
}

static node *split_into_phases(const transposed_conv *conv, node *w, dim groups) {
    shape to = SHAPE(groups, dim_div(w->shape.axes[0], groups), w->shape.axes[1]);
    for (int i = 0; i < AXES; i++) {
        const transposed_axis *axis = &conv->axes[i];
        const int64_t steps = divide_up(axis->taps, axis->stride);
        w = with_zeros_after(conv->tracer, w, FIRST_SPATIAL_AXIS + i, steps * axis->stride - axis->taps);
        shape_append(&to, fixed(steps));
        shape_append(&to, fixed(axis->stride));
    }
    return reshaped(conv->tracer, w, to);
}

node *lower_conv_transpose(lowering *ctx) {
    trace *tracer = ctx->tracer;
    const shape *x = &ctx->inputs[0]->shape, *w = &ctx->inputs[1]->shape;
    const dim groups = fixed(integer_attribute(ctx->source, "group", 1));
    if (x->rank < 3 || x->rank > 4 || w->rank != x->rank || !dim_equal(x->axes[1], w->axes[0]) ||
        dim_less(groups, fixed(1)) || !dim_divides(groups, x->axes[1]))
        invalid("x is %s and w is %s, which do not fit each other in %" PRId64 " groups", SHAPE_TEXT(x),
                SHAPE_TEXT(w), groups.traced);
    if (has_auto_pad(ctx->source) && !pads_to_same(ctx->source) &&
        !attribute_is(ctx->source, "auto_pad", "VALID"))
        invalid("auto_pad must be NOTSET, SAME_UPPER, SAME_LOWER or VALID");

    const transposed_axis unit = {.taps = 1, .stride = 1, .dilation = 1, .length = fixed(1)};
    transposed_conv conv = {tracer, as_image(tracer, ctx->inputs[0]), ctx->inputs[2], .axes = {unit, unit}};
    const uint32_t count = (uint32_t)x->rank - FIRST_SPATIAL_AXIS;
    for (uint32_t i = 0; i < count; i++) {
        conv.axes[AXES - count + i] = read_axis(ctx->source, i, count, x->axes[FIRST_SPATIAL_AXIS + i],
                                                specialize(w->axes[FIRST_SPATIAL_AXIS + i]));
        insert_zeros(&conv, (int)(AXES - count + i));
    }
    conv.w = split_into_phases(&conv, as_image(tracer, ctx->inputs[1]), groups);

    node *y = convolve_all_phases(&conv, (phase_set[AXES]){0}, 0);
    const shape phases = y->shape;
    y = reshaped(tracer, y,
                 SHAPE(phases.axes[0], numel_between(&phases, 1, 3), numel_between(&phases, 3, 5),
                       numel_between(&phases, 5, 7)));
    y = transposed(tracer, y, (int64_t[]){0, 3, 1, 2});
    for (int i = 0; i < AXES; i++)
        y = narrowed(tracer, y, FIRST_SPATIAL_AXIS + i, fixed(conv.axes[i].pad_before), conv.axes[i].length);
    return count == AXES ? y
                         : reshaped(tracer, y, SHAPE(y->shape.axes[0], y->shape.axes[1], y->shape.axes[3]));
}
