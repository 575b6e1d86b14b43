#include "fused.h"

#include "ops/resolve.h"

const tn_field activation_attr = {.size = sizeof(tn_field),
                                  .name = "activation",
                                  DEFAULT(TN_VALUE_STRING, string, "none"),
                                  .summary = "none, relu, gelu or gelu_tanh"};

tn_status resolve_activation(tn_value attribute, tn_value *param) {
    static const char *const names[] = {[TN_ACTIVATION_NONE] = "none",
                                        [TN_ACTIVATION_RELU] = "relu",
                                        [TN_ACTIVATION_GELU] = "gelu",
                                        [TN_ACTIVATION_GELU_TANH] = "gelu_tanh",
                                        NULL};
    return resolve_choice(attribute, activation_attr.name, names, param);
}
