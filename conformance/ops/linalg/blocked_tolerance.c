/* linear_blocked is held to the bound of linear on the weights w = (code - zero_point) scale, with three more
 * errors in each sum of K terms:
 *
 *     cancellation:  (K + 3) u sum |x| (code + |zero_point|) |scale|, as the zero points may be applied last
 *     weights:       sum |x| dw, where dw is what rounding w to x's dtype can lose
 *     quantize_x:    sum dx |w|, where dx is half a step of m / 127, and m the largest magnitude in x's block
 *
 * Each is 0 on data that loses nothing, so such sums must be exact however long they are. */
#include "blocked_tolerance.h"

#include <limits.h>

#include "conformance/ops/activation/epilogue.h"
#include "conformance/suite/sums.h"

typedef struct blocked_call {
    const case_result *result;
    const tn_tensor *x;
    int64_t bits, block_size, depth, columns, blocks;
} blocked_call;

typedef struct weight {
    double code, zero_point, scale;
} weight;

/* Each row of a u8 tensor holds values of `bits`. */
static double packed_value(const tn_tensor *tensor, int64_t row, int64_t index, int64_t bits) {
    const uint8_t *bytes = (const uint8_t *)tensor->data + row * tensor->shape[tensor->rank - 1];
    return bytes[index * bits / CHAR_BIT] >> index * bits % CHAR_BIT & ((1 << bits) - 1);
}

static double zero_point_of(const blocked_call *call, int64_t column, int64_t block) {
    const tn_tensor *zero_points = call->result->inputs[BLOCKED_ZERO_POINTS];
    if (!zero_points)
        return 1 << (call->bits - 1);
    if (zero_points->dtype == TN_U8)
        return packed_value(zero_points, column, block, call->bits);
    return get_part(zero_points, column * call->blocks + block);
}

/* An f64 matrix [K, N], with a function of each weight. */
static tn_tensor *map_weights(const blocked_call *call, double (*of)(const blocked_call *, weight)) {
    tn_tensor *const *inputs = call->result->inputs;
    tn_tensor *matrix = dense_make(TN_F64, 2, (int64_t[]){call->depth, call->columns});
    for (int64_t block = 0; block < call->blocks; block++)
        for (int64_t column = 0; column < call->columns; column++) {
            int64_t row = column * call->blocks + block, first = block * call->block_size;
            weight each = {.zero_point = zero_point_of(call, column, block),
                           .scale = get_part(inputs[BLOCKED_SCALES], row)};
            for (int64_t i = 0; i < call->block_size && first + i < call->depth; i++) {
                each.code = packed_value(inputs[BLOCKED_W], row, i, call->bits);
                doubles_of(matrix)[(first + i) * call->columns + column] = of(call, each);
            }
        }
    return matrix;
}

static double dequantized(const blocked_call *call, weight each) {
    (void)call;
    return (each.code - each.zero_point) * each.scale;
}

/* In the measures below, a NaN counts as 0, since it must show in the result. An infinity makes the measure
 * of its sums infinite or NaN, and then anything passes. */
static double magnitude_of(double value) {
    return isnan(value) ? 0 : fabs(value);
}

static double weight_magnitude(const blocked_call *call, weight each) {
    return magnitude_of(dequantized(call, each));
}

static double uncancelled_magnitude(const blocked_call *call, weight each) {
    double magnitude = (each.code + magnitude_of(each.zero_point)) * magnitude_of(each.scale);
    bool may_overflow =
        isinf(each.scale) || isinf(each.zero_point) || magnitude > max_finite_of(call->x->dtype);
    return may_overflow ? INFINITY : magnitude;
}

static double rounding_loss(const blocked_call *call, weight each) {
    tn_dtype dtype = call->x->dtype;
    double magnitude = weight_magnitude(call, each), rounded = tn_round_float(magnitude, dtype);
    if (rounded == magnitude && !is_subnormal(magnitude, dtype))
        return 0;
    return epsilon_of(dtype) * rounded + underflow_of(&call->result->declared, dtype);
}

/* Whether quantising gives back the values, whichever groups a kernel takes. */
static bool quantizes_exactly(const double *values, int64_t count, double largest) {
    double step = largest / INT8_MAX;
    if (frexp(step, &(int){0}) != 0.5 || step < FLT_EPSILON * FLT_EPSILON)
        return largest == 0;

    for (int64_t first = 0; first < count; first += MIN_GROUP) {
        double group_largest = 0;
        for (int64_t i = first; i < first + MIN_GROUP && i < count; i++) {
            group_largest = fmax(group_largest, values[i]);
            if (fmod(values[i], step) != 0)
                return false;
        }
        if (group_largest != 0 && group_largest != largest)
            return false;
    }
    return true;
}

/* Replaces each magnitude of x with its dx. A kernel may keep its scale away from the subnormals. */
static void to_quantization_losses(const blocked_call *call, const tn_tensor *magnitudes) {
    const double min_largest = 0x1p-100, half_step = 0.5 / INT8_MAX + 4 * FLT_EPSILON;
    for (int64_t start = 0, total = part_count(magnitudes); start < total; start += call->depth)
        for (int64_t first = 0; first < call->depth; first += call->block_size) {
            double *values = doubles_of(magnitudes) + start + first, largest = 0;
            int64_t count = call->depth - first < call->block_size ? call->depth - first : call->block_size;
            for (int64_t i = 0; i < count; i++)
                largest = fmax(largest, values[i]);

            double loss =
                quantizes_exactly(values, count, largest) ? 0 : half_step * fmax(largest, min_largest);
            for (int64_t i = 0; i < count; i++)
                values[i] = loss;
        }
}

/* The product of `rows` and a measure of the weights. NULL if the reference fails. */
static tn_tensor *times_weights(const blocked_call *call, tn_tensor *rows,
                                double (*measure)(const blocked_call *, weight)) {
    case_result plain = *call->result;
    plain.test = &(test_case){0};
    tn_tensor *inputs[TN_MAX_INPUT_FIELDS] = {rows, map_weights(call, measure)};
    tn_tensor *product = call_like_case(&plain, &plain.reference, shipped_schema("linear"), inputs);
    release(inputs[1]);
    return product;
}

static double cancellation_error(const blocked_call *call, double magnitude, double step) {
    if (step >= FLT_MIN && magnitude < step * 2 / FLT_EPSILON)
        return 0;
    if (!(magnitude <= FLT_MAX / 4))
        return NAN;

    /* A product of two scales may underflow. */
    double terms = (double)call->depth + 3;
    return terms *
           (unit_error_of(TN_F32) * magnitude + 0x1p16 * underflow_of(&call->result->declared, TN_F32));
}

/* The three errors of each sum together. NULL if the reference fails. */
static tn_tensor *factor_errors(const blocked_call *call) {
    tn_tensor *const *inputs = call->result->inputs;
    tn_tensor *x = widened_like(call->x, call->x);
    for (int64_t i = 0, count = part_count(x); i < count; i++)
        doubles_of(x)[i] = magnitude_of(doubles_of(x)[i]);

    tn_tensor *errors = times_weights(call, x, rounding_loss);
    tn_tensor *magnitudes = times_weights(call, x, uncancelled_magnitude);
    tn_tensor *quantizing = widened_like(NULL, call->result->expected[0]);
    if (number_of(call->result->test, "quantize_x", 0) != 0) {
        to_quantization_losses(call, x);
        release(quantizing);
        quantizing = times_weights(call, x, weight_magnitude);
    }

    double step = common_step(call->x) * common_step(inputs[BLOCKED_SCALES]) *
                  fmin(1, common_step(inputs[BLOCKED_ZERO_POINTS]));
    bool has_all = errors && magnitudes && quantizing;
    for (int64_t i = 0, count = has_all ? part_count(errors) : 0; i < count; i++) {
        double lost = doubles_of(quantizing)[i];
        doubles_of(errors)[i] +=
            lost + cancellation_error(call, doubles_of(magnitudes)[i], lost == 0 ? step : 0);
    }

    release(x);
    release(magnitudes);
    release(quantizing);
    if (has_all)
        return errors;
    release(errors);
    return NULL;
}

bool compare_linear_blocked(const case_result *result) {
    enum { LINEAR_BIAS = 2 };
    tn_tensor *const *inputs = result->inputs;
    const tn_tensor *x = inputs[BLOCKED_X], *w = inputs[BLOCKED_W];
    if (is_identical(result, 0))
        return true;

    blocked_call call = {.result = result,
                         .x = x,
                         .bits = bits_of(result->test),
                         .depth = x->shape[x->rank - 1],
                         .columns = w->shape[0],
                         .blocks = w->shape[1]};
    call.block_size = w->shape[2] * CHAR_BIT / call.bits;
    tn_tensor *errors = factor_errors(&call);
    if (!errors)
        return false;

    /* The same call, as one of linear. */
    test_case test = *result->test;
    memset(test.attrs, 0, sizeof test.attrs);
    for (const tn_field *const *attr = shipped_schema("linear")->attrs; *attr; attr++)
        set_attr(&test, (*attr)->name, get_attr(result->test, (*attr)->name));
    case_result linear = *result;
    linear.test = &test;
    linear.schema = shipped_schema("linear");
    tn_tensor *operands[TN_MAX_INPUT_FIELDS] = {inputs[BLOCKED_X], map_weights(&call, dequantized),
                                                inputs[BLOCKED_BIAS], inputs[BLOCKED_RESIDUAL],
                                                inputs[BLOCKED_MULTIPLIER]};
    memcpy(linear.inputs, operands, sizeof operands);

    bool passed = compare_with_epilogue(&linear, (epilogue_spec){.kind = MATRIX_PRODUCT,
                                                                 .terms = fmax(1, (double)call.depth),
                                                                 .bias_input = LINEAR_BIAS,
                                                                 .factor_errors = doubles_of(errors)});
    release(linear.inputs[1]);
    release(errors);
    return passed;
}
