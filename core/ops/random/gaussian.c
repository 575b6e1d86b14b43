/* gaussian: its shape, its moments, and the run-time attributes that place it in the random stream. */
#include <math.h>

#include "ops/resolve.h"

enum { SHAPE, DTYPE, MEAN, STD, SEED, OFFSET, START, LANES };

static const tn_dtype dtypes[] = {TN_FLOATS, TN_COMPLEXES, 0};

/* A Philox block has 128 bits. */
static int64_t values_per_block(tn_dtype dtype) {
    return tn_dtype_real(dtype) == TN_F64 ? 2 : 4;
}

/* The elements of the shape tensors are the whole shape, or else they fill the attribute's entries of -1. */
static tn_status merge_shape(tn_output_shape *y, const int64_t *elements, int32_t count) {
    text asked = shape_text(y->rank, y->shape);
    int32_t holes = 0;
    for (int32_t axis = 0; axis < y->rank; axis++)
        holes += y->shape[axis] == -1;
    if (count != y->rank && count != holes)
        return invalid("the shape tensors hold %s, which is neither all of shape %s nor its %d entries of -1",
                       shape_text(count, elements).chars, asked.chars, holes);

    int32_t next = 0;
    for (int32_t axis = 0; axis < y->rank; axis++) {
        bool is_hole = y->shape[axis] == -1;
        if (!is_hole && count != y->rank)
            continue;
        if (!is_hole && y->shape[axis] != elements[next])
            return invalid("the shape tensors hold %s, which disagrees with shape %s",
                           shape_text(count, elements).chars, asked.chars);
        y->shape[axis] = elements[next++];
    }
    return TN_OK;
}

static tn_status resolve_shape(tn_resolution *call, tn_output_shape *y) {
    int64_t elements[TN_MAX_RANK];
    int32_t count = 0;
    bool has_tensors = false;
    for (uint32_t i = 0; i < call->input_count; i++)
        if (call->inputs[i]) {
            has_tensors = true;
            TRY(read_integers(call->inputs[i], "the shape tensor", elements, &count, TN_MAX_RANK));
        }

    tn_value shape = call->attrs[SHAPE];
    if (!given(shape) && !has_tensors)
        return invalid("it needs the attribute shape, or shape tensors");
    if (!given(shape))
        shape = tn_list(elements, (uint32_t)count);
    if (shape.count > TN_MAX_RANK)
        return invalid("shape has %u entries; the rank limit is %d", shape.count, TN_MAX_RANK);

    y->rank = (int32_t)shape.count;
    for (int32_t axis = 0; axis < y->rank; axis++)
        y->shape[axis] = shape.list[axis];
    return has_tensors ? merge_shape(y, elements, count) : TN_OK;
}

static tn_status resolve_moments(tn_resolution *call) {
    /* Adding 0 turns -0 into +0. */
    double mean = call->attrs[MEAN].f + 0.0;
    double std = call->attrs[STD].f + 0.0;
    if (std < 0)
        return invalid("std is %s; it cannot be negative", value_text(call->attrs[STD]).chars);
    if (tn_dtype_is_complex(call->dtype))
        std *= M_SQRT1_2; /* Each part has half the variance. */

    bool single = values_per_block(call->dtype) == 4;
    if (single) {
        mean = (float)mean + 0.0F;
        std = (float)std;
    }

    const char *precision = single ? "f32" : "f64";
    if (!isfinite(mean))
        return invalid("mean is %s, which is not finite in %s", value_text(call->attrs[MEAN]).chars,
                       precision);
    if (!isfinite(std))
        return invalid("std is %s, which is not finite in %s", value_text(call->attrs[STD]).chars, precision);

    call->params[TN_GAUSSIAN_MEAN] = tn_f64(mean);
    call->params[TN_GAUSSIAN_STD] = tn_f64(std);
    return TN_OK;
}

static tn_status resolve(tn_resolution *call) {
    call->dtype = given(call->attrs[DTYPE]) ? (tn_dtype)call->attrs[DTYPE].u : call->default_dtype;
    if (!dtype_in(call->dtype, dtypes))
        return invalid("dtype is %s; it must be one of %s", tn_dtype_name(call->dtype),
                       dtypes_text(dtypes).chars);

    int64_t lanes = call->attrs[LANES].i;
    int64_t max_lanes = INT64_MAX / values_per_block(call->dtype);
    if (lanes < 1 || lanes > max_lanes)
        return invalid("lanes is %" PRId64 "; it must be from 1 to %" PRId64, lanes, max_lanes);
    call->params[TN_GAUSSIAN_LANES] = tn_i64(lanes);

    call->outputs[0].dtype = call->dtype;
    TRY(resolve_shape(call, &call->outputs[0]));
    return resolve_moments(call);
}

static tn_status bind(generator *random, tn_value *attrs, const tn_tensor *y, tn_value *params) {
    int64_t start = attrs[START].i;
    int64_t count = tn_tensor_count(y);
    int log2_parts = tn_dtype_is_complex(y->dtype); /* A complex element takes two values. */
    if (start < 0)
        return invalid("start is %" PRId64 "; it cannot be negative", start);
    if (count && (uint64_t)start + (uint64_t)count > (1ULL << 63) >> log2_parts)
        return invalid("start %" PRId64 " with %" PRId64 " elements takes a value index past 2^63 - 1", start,
                       count);
    if (given(attrs[OFFSET]) && !given(attrs[SEED]))
        return invalid("offset is given without seed; the context's generator supplies both or neither");

    uint64_t seed = attrs[SEED].u;
    uint64_t offset = given(attrs[OFFSET]) ? attrs[OFFSET].u : 0;
    if (random && !given(attrs[SEED])) {
        /* The generator advances past every block that this call reads. */
        uint64_t end = ((uint64_t)start + (uint64_t)count) << log2_parts;
        uint64_t per_step = (uint64_t)(params[TN_GAUSSIAN_LANES].i * values_per_block(y->dtype));
        uint64_t blocks = count ? (end - 1) / per_step + 1 : 0;
        generator_take(random, blocks, &seed, &offset);
        attrs[SEED] = tn_u64(seed);
        attrs[OFFSET] = tn_u64(offset);
    }

    params[TN_GAUSSIAN_SEED] = tn_u64(seed);
    params[TN_GAUSSIAN_OFFSET] = tn_u64(offset);
    params[TN_GAUSSIAN_START] = tn_i64(start);
    return TN_OK;
}

enum { RUN_TIME = TN_FIELD_OPTIONAL | TN_FIELD_RUN_TIME };

const op_type op_gaussian = {
    .schema =
        SCHEMA(.name = "gaussian", .summary = "Draws normal values from a counter-based stream",
               .dtypes = dtypes,
               .inputs = TN_FIELDS(TN_FIELD(.name = "shape",
                                            .flags = TN_FIELD_OPTIONAL | TN_FIELD_HOST | TN_FIELD_VARIADIC,
                                            .summary = "i32 or i64; all of the shape, or its -1 entries")),
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "the values, in row-major order")),
               .attrs = TN_FIELDS(
                   TN_FIELD(.name = "shape", OPTIONAL(TN_VALUE_LIST),
                            .summary = "required unless shape tensors give it"),
                   TN_FIELD(.name = "dtype", OPTIONAL(TN_VALUE_DTYPE),
                            .summary = "by default the context's, at first f32"),
                   TN_FIELD(.name = "mean", DEFAULT(TN_VALUE_F64, f, 0),
                            .summary = "for complex output, of both parts"),
                   TN_FIELD(.name = "std", DEFAULT(TN_VALUE_F64, f, 1), .summary = "the standard deviation"),
                   TN_FIELD(.name = "seed", .flags = RUN_TIME, .type = TN_VALUE_U64,
                            .summary = "without it, the context's generator is used"),
                   TN_FIELD(.name = "offset", .flags = RUN_TIME, .type = TN_VALUE_U64,
                            .summary = "the first Philox block, by default 0; needs seed"),
                   TN_FIELD(.name = "start", .flags = RUN_TIME, .type = TN_VALUE_I64,
                            .default_value = {.type = TN_VALUE_I64},
                            .summary = "the first element's place in the stream"),
                   TN_FIELD(.name = "lanes", DEFAULT(TN_VALUE_I64, i, 1),
                            .summary = "the number of cuRAND threads to replay"))),
    .param_count = 6,
    .resolve = resolve,
    .bind = bind,
};
