#include "fused.h"

#include <math.h>

#include "ops/resolve.h"

const tn_field activation_attr = {.size = sizeof(tn_field),
                                  .name = "activation",
                                  DEFAULT(TN_VALUE_STRING, string, "none"),
                                  .summary = "none, relu, gelu, gelu_tanh, silu, hard_swish or clip"};
const tn_field activation_min_attr = {.size = sizeof(tn_field),
                                      .name = "min",
                                      OPTIONAL(TN_VALUE_F64),
                                      .summary = "clip's lower bound; by default there is none"};
const tn_field activation_max_attr = {.size = sizeof(tn_field),
                                      .name = "max",
                                      OPTIONAL(TN_VALUE_F64),
                                      .summary = "clip's upper bound; by default there is none"};

static tn_status resolve_bound(const tn_resolution *call, tn_value bound, const char *name, double by_default,
                               tn_value *param) {
    if (given(bound) && isnan(bound.f))
        return invalid("%s is NaN", name);
    *param = tn_f64(given(bound) ? round_to_float(bound, call->outputs[0].dtype) : by_default);
    return TN_OK;
}

tn_status resolve_activation(tn_resolution *call, const tn_value *attrs, tn_value *params) {
    static const char *const names[] = {
        [TN_ACTIVATION_NONE] = "none", [TN_ACTIVATION_RELU] = "relu",
        [TN_ACTIVATION_GELU] = "gelu", [TN_ACTIVATION_GELU_TANH] = "gelu_tanh",
        [TN_ACTIVATION_SILU] = "silu", [TN_ACTIVATION_HARD_SWISH] = "hard_swish",
        [TN_ACTIVATION_CLIP] = "clip", NULL};
    TRY(resolve_choice(attrs[TN_ACTIVATION], activation_attr.name, names, &params[TN_ACTIVATION]));

    bool has_bounds = given(attrs[TN_ACTIVATION_MIN]) || given(attrs[TN_ACTIVATION_MAX]);
    if (has_bounds && params[TN_ACTIVATION].i != TN_ACTIVATION_CLIP)
        return invalid("min and max are for activation=clip, but the activation is %s",
                       names[params[TN_ACTIVATION].i]);
    TRY(resolve_bound(call, attrs[TN_ACTIVATION_MIN], "min", -INFINITY, &params[TN_ACTIVATION_MIN]));
    return resolve_bound(call, attrs[TN_ACTIVATION_MAX], "max", INFINITY, &params[TN_ACTIVATION_MAX]);
}
