/* An operator: its schema, and the function that resolves a call of it. */
#ifndef CORE_OPS_OP_H
#define CORE_OPS_OP_H

#include <tenon/plugin.h>

#include "base/generator.h"
#include "base/tensor.h"

enum { MAX_PARAMS = 12 };

/* A rule for the values of one input, which the core checks before each run of a kernel. */
typedef struct value_check {
    uint32_t input;

    /* Kernels on the host apply the rule themselves, and so do device kernels with this flag. If the flag is
     * 0, no kernel applies the rule. */
    uint64_t kernel_flag;

    /* Optional. Whether the rule holds for a call with these attributes. */
    bool (*applies)(const tn_resolution *call);

    /* `values` is that input in host memory. */
    tn_status (*check)(const tn_call *call, const tn_tensor *values);
} value_check;

/* A count of 0 stands for all that the operator has today. */
typedef struct call_counts {
    uint32_t inputs, outputs, params;
} call_counts;

typedef struct op_type {
    tn_schema schema; /* If the ranked input is a host input, resolve chooses the dtype. */
    uint32_t param_count;

    /* What a kernel of version 1 and of version 2 gets, where the operator has gained more since. */
    call_counts in_older_version[2];

    /* The first attribute is the output's shape, which a request that has the output may leave out. */
    bool takes_shape_from_output;

    tn_status (*resolve)(tn_resolution *call);

    /* Only for operators with run-time attributes. As the last step before a run, checks those attributes and
     * writes their params. A seed and offset drawn from `random` go into `attrs` too, so that `attrs`
     * reproduce the run. If `random` is NULL, nothing is drawn. */
    tn_status (*bind)(generator *random, tn_value *attrs, const tn_tensor *output, tn_value *params);

    const value_check *value_check; /* Optional. */

    /* The backend that defines a vendor's operator. Such an op_type is the start of a vendor_op. */
    struct backend *definer;
} op_type;

/* A call with its attributes in schema order. Only the counts have been checked. */
typedef struct op_call {
    const op_type *op;
    uint32_t input_count, output_count;
    const tn_tensor *const *inputs, *const *outputs;
    tn_value attrs[TN_MAX_ATTRS];
} op_call;

static inline bool given(tn_value value) {
    return value.type != TN_VALUE_NONE;
}

static inline uint32_t field_count(const tn_field *const *fields) {
    uint32_t count = 0;
    while (fields[count])
        count++;
    return count;
}

/* The schema's field for an input. The repeats of a variadic input share the last field. */
static inline const tn_field *input_field(const op_type *op, uint32_t index) {
    uint32_t count = field_count(op->schema.inputs);
    return op->schema.inputs[index < count ? index : count - 1];
}

/* ---- For writing schemas. The build lists every `const op_type op_NAME` at the start of a line. ---- */

#define SCHEMA_OF_VERSION(number, ...)                                                                       \
    { .size = sizeof(tn_schema), .version = (number), __VA_ARGS__ }
#define SCHEMA(...) SCHEMA_OF_VERSION(1, __VA_ARGS__)
#define ELEMENTWISE .shape_rule = TN_SHAPE_OF_FIRST, .layout = TN_LAYOUT_LIKE_INPUTS
#define BROADCASTING .shape_rule = TN_SHAPE_BROADCAST, .layout = TN_LAYOUT_LIKE_INPUTS
#define INPUT_BIT(index) (1U << (index))
#define NO_FIELDS ((const tn_field *const[]){NULL})
#define DEFAULT(kind, member, value)                                                                         \
    .flags = TN_FIELD_OPTIONAL, .type = (kind), .default_value = {.type = (kind), .member = (value)}
#define HOST_INPUT(field_name, words)                                                                        \
    TN_FIELD(.name = (field_name), .flags = TN_FIELD_OPTIONAL | TN_FIELD_HOST, .summary = (words))
#define OPTIONAL_OPERAND(field_name, words)                                                                  \
    TN_FIELD(.name = (field_name), .flags = TN_FIELD_OPTIONAL, .summary = (words))
#define OPTIONAL(kind) .flags = TN_FIELD_OPTIONAL, .type = (kind)

#endif
