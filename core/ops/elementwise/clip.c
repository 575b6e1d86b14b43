/* clip and clip_grad. */
#include <tenon/kernel/convert.h>

#include "ops/op.h"
#include "ops/resolve.h"

static const tn_field min_input = {.size = sizeof(tn_field),
                                   .name = "min",
                                   .flags = TN_FIELD_OPTIONAL,
                                   .summary = "one element, of x's dtype or f32; replaces the attribute"};
static const tn_field max_input = {.size = sizeof(tn_field),
                                   .name = "max",
                                   .flags = TN_FIELD_OPTIONAL,
                                   .summary = "one element, of x's dtype or f32; replaces the attribute"};
static const tn_field min_attr = {.size = sizeof(tn_field),
                                  .name = "min",
                                  OPTIONAL(TN_VALUE_NUMBER),
                                  .summary = "the lower bound; by default there is none"};
static const tn_field max_attr = {.size = sizeof(tn_field),
                                  .name = "max",
                                  OPTIONAL(TN_VALUE_NUMBER),
                                  .summary = "the upper bound; by default there is none"};

static int64_t saturate(tn_value bound, tn_dtype dtype) {
    long double value = exactly(bound);
    if (value >= tn_integer_max(dtype))
        return tn_integer_max(dtype);
    if (value <= tn_integer_min(dtype))
        return tn_integer_min(dtype);
    return (int64_t)value;
}

static tn_status check_bound_tensor(const tn_tensor *bound, const char *name, tn_dtype dtype) {
    if (tn_tensor_count(bound) != 1)
        return invalid("%s has shape %s; a bound has one element", name, SHAPE_OF(bound));
    bool f32_also_fits = tn_dtype_is_float(dtype) && dtype != TN_F32;
    if (bound->dtype == dtype || (f32_also_fits && bound->dtype == TN_F32))
        return TN_OK;
    return invalid("%s is %s; for %s x it must be %s%s", name, tn_dtype_name(bound->dtype),
                   tn_dtype_name(dtype), tn_dtype_name(dtype), f32_also_fits ? " or f32" : "");
}

static tn_status resolve_attribute(tn_value bound, const char *name, tn_dtype dtype, tn_value *param) {
    if (bound.type == TN_VALUE_F64 && isnan(bound.f))
        return invalid("%s is NaN", name);

    if (tn_dtype_is_float(dtype)) {
        *param = tn_f64(round_to_float(bound, dtype));
        return TN_OK;
    }

    if (bound.type == TN_VALUE_F64 && bound.f != floor(bound.f))
        return invalid("%s is %s; for %s x it must be whole or infinite", name, value_text(bound).chars,
                       tn_dtype_name(dtype));
    *param = tn_i64(saturate(bound, dtype));
    return TN_OK;
}

/* The bound tensors are the last two inputs. The output is like the first input. */
static tn_status resolve_bounds(tn_resolution *call) {
    for (uint32_t side = TN_CLIP_MIN; side <= TN_CLIP_MAX; side++) {
        const tn_tensor *tensor = call->inputs[call->input_count - 2 + side];
        const char *name = side == TN_CLIP_MIN ? "min" : "max";
        if (tensor)
            TRY(check_bound_tensor(tensor, name, call->dtype));
        else if (given(call->attrs[side]))
            TRY(resolve_attribute(call->attrs[side], name, call->dtype, &call->params[side]));
    }

    tn_value min = call->attrs[TN_CLIP_MIN];
    tn_value max = call->attrs[TN_CLIP_MAX];
    if (given(call->params[TN_CLIP_MIN]) && given(call->params[TN_CLIP_MAX]) && exactly(min) > exactly(max))
        return invalid("min (%s) is greater than max (%s)", value_text(min).chars, value_text(max).chars);

    output_like(call, call->dtype, call->inputs[0]);
    return TN_OK;
}

const op_type op_clip = {
    .schema =
        SCHEMA(.name = "clip", .summary = "Raises x to min, then lowers it to max", ELEMENTWISE,
               .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_INTEGERS_16),
               .inputs = TN_FIELDS(TN_FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .summary = "any shape"),
                                   &min_input, &max_input),
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "like x")),
               .attrs = TN_FIELDS(&min_attr, &max_attr)),
    .param_count = 2,
    .resolve = resolve_bounds,
};

enum { MIN, MAX, INCLUSIVE };

static tn_status resolve_clip_grad(tn_resolution *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *dy = call->inputs[1];
    TRY(require_dtype(dy, "dy", x->dtype, "x"));
    if (!same_shape(dy, x->rank, x->shape))
        return invalid("dy is %s, but x is %s; they must have one shape", SHAPE_OF(dy), SHAPE_OF(x));

    call->params[TN_CLIP_INCLUSIVE] = call->attrs[INCLUSIVE];
    if (call->attrs[INCLUSIVE].i)
        call->version = 2;
    return resolve_bounds(call);
}

const op_type op_clip_grad = {
    .schema = SCHEMA_OF_VERSION(
        2, .name = "clip_grad", .summary = "dy where min < x < max, else zero", ELEMENTWISE,
        .dtypes = TN_DTYPES(TN_FLOATS),
        .inputs = TN_FIELDS(TN_FIELD(.name = "x", .summary = "clip's input"),
                            TN_FIELD(.name = "dy", .flags = TN_FIELD_IN_PLACE, .summary = "like x"),
                            &min_input, &max_input),
        .outputs = TN_FIELDS(TN_FIELD(.name = "dx", .summary = "like x")),
        .attrs = TN_FIELDS(&min_attr, &max_attr,
                           TN_FIELD(.name = "inclusive", DEFAULT(TN_VALUE_BOOL, i, 0),
                                    .summary = "whether dy also passes where x equals a bound"))),
    .param_count = 3,
    .in_older_version = {{.params = 2}},
    .resolve = resolve_clip_grad,
};
