/* clip and clip_grad. */
#include <tenon/kernel/convert.h>

#include "op.h"

static const char *const bound_names[] = {"min", "max"};

static int64_t saturate(tn_value bound, tn_dtype dtype) {
    long double value = exactly(bound);
    if (value >= tn_integer_max(dtype))
        return tn_integer_max(dtype);
    return value <= tn_integer_min(dtype) ? tn_integer_min(dtype) : (int64_t)value;
}

static tn_status check_bound_tensor(const layout *bound, const char *name, tn_dtype dtype) {
    bool is_float = tn_dtype_is_float(dtype);
    if (bound->count != 1)
        return invalid("%s has shape %s; a bound has one element", name, SHAPE_OF(&bound->tensor));
    if (bound->tensor.dtype != dtype && !(is_float && bound->tensor.dtype == TN_F32))
        return invalid("%s is %s; for %s x it must be %s%s", name, tn_dtype_name(bound->tensor.dtype),
                       tn_dtype_name(dtype), tn_dtype_name(dtype),
                       is_float && dtype != TN_F32 ? " or f32" : "");
    return TN_OK;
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

/* The bound tensors are the last two inputs. */
static tn_status resolve_bounds(resolution *call) {
    for (uint32_t which = TN_CLIP_MIN; which <= TN_CLIP_MAX; which++) {
        const layout *tensor = call->inputs[call->input_count - 2 + which];
        if (tensor)
            TRY(check_bound_tensor(tensor, bound_names[which], call->dtype));
        else if (given(call->attrs[which]))
            TRY(resolve_attribute(call->attrs[which], bound_names[which], call->dtype, &call->params[which]));
    }
    tn_value min = call->attrs[TN_CLIP_MIN], max = call->attrs[TN_CLIP_MAX];
    if (given(call->params[TN_CLIP_MIN]) && given(call->params[TN_CLIP_MAX]) && exactly(min) > exactly(max))
        return invalid("min (%s) is greater than max (%s)", value_text(min).chars, value_text(max).chars);
    output_like(call, call->dtype, input(call, 0));
    return TN_OK;
}

static tn_status resolve_clip_grad(resolution *call) {
    const tn_tensor *x = input(call, 0), *dy = input(call, 1);
    TRY(require_dtype(dy, "dy", x->dtype, "x"));
    if (!same_shape(dy, x->rank, x->shape))
        return invalid("dy is %s, but x is %s; they must have one shape", SHAPE_OF(dy), SHAPE_OF(x));
    return resolve_bounds(call);
}

static const tn_field min_input = {.size = sizeof(tn_field),
                                   .name = "min",
                                   .flags = TN_FIELD_OPTIONAL,
                                   .summary = "one element, of x's dtype or f32; replaces the attribute"};
static const tn_field max_input = {.size = sizeof(tn_field),
                                   .name = "max",
                                   .flags = TN_FIELD_OPTIONAL,
                                   .summary = "one element, of x's dtype or f32; replaces the attribute"};
static const tn_field *const bound_attrs[] = {
    FIELD(.name = "min", OPTIONAL(TN_VALUE_NUMBER), .summary = "the lower bound; by default there is none"),
    FIELD(.name = "max", OPTIONAL(TN_VALUE_NUMBER), .summary = "the upper bound; by default there is none"),
    NULL,
};

const op_type op_clip = {
    .schema = SCHEMA(.name = "clip", .summary = "Raises x to min, then lowers it to max",
                     .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS),
                     .inputs = FIELDS(FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .summary = "any shape"),
                                      &min_input, &max_input),
                     .outputs = FIELDS(FIELD(.name = "y", .summary = "like x")), .attrs = bound_attrs),
    .param_count = 2,
    .resolve = resolve_bounds,
};

const op_type op_clip_grad = {
    .schema = SCHEMA(.name = "clip_grad", .summary = "dy where min < x < max, else zero",
                     .dtypes = TN_DTYPES(TN_FLOATS),
                     .inputs = FIELDS(FIELD(.name = "x", .summary = "clip's input"),
                                      FIELD(.name = "dy", .flags = TN_FIELD_IN_PLACE, .summary = "like x"),
                                      &min_input, &max_input),
                     .outputs = FIELDS(FIELD(.name = "dx", .summary = "like x")), .attrs = bound_attrs),
    .param_count = 2,
    .resolve = resolve_clip_grad,
};

tn_status tn_clip(tn_context *context, const tn_tensor *x, tn_value min, tn_value max, const tn_tensor *y,
                  const tn_options *options) {
    op_call call = {.op = &op_clip, INPUTS(x), OUTPUTS(y), .attrs = {min, max}};
    return op_run(context, &call, options);
}

tn_status tn_clip_grad(tn_context *context, const tn_tensor *x, const tn_tensor *dy, tn_value min,
                       tn_value max, const tn_tensor *dx, const tn_options *options) {
    op_call call = {.op = &op_clip_grad, INPUTS(x, dy), OUTPUTS(dx), .attrs = {min, max}};
    return op_run(context, &call, options);
}
