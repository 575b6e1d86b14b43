/* What an operator's file provides: a schema, and the function that validates a call and resolves it. */
#ifndef CORE_OPS_OP_H
#define CORE_OPS_OP_H

#include <inttypes.h>

#include <tenon/params.h>

#include "base/tensor.h"

enum { MAX_INPUTS = MAX_RANK, MAX_OUTPUTS = 2, MAX_ATTRS = 8, MAX_PARAMS = 6, MAX_LIST = 2 * MAX_RANK };

typedef struct op_type op_type;

/* A call with its attributes in schema order. Nothing in it has been checked but the counts. */
typedef struct op_call {
    const op_type *op;
    uint32_t input_count, output_count;
    const tn_tensor *const *inputs, *const *outputs;
    tn_value attrs[MAX_ATTRS];
} op_call;

typedef struct output_shape {
    tn_dtype dtype;
    int32_t rank;
    int64_t shape[MAX_RANK];
} output_shape;

typedef struct resolution {
    /* Given to resolve. Required inputs and attributes are present, attributes have their schema's type or
     * default, and the first input's dtype is one of the schema's. */
    tn_dtype default_dtype;
    uint32_t input_count;
    const layout *inputs[MAX_INPUTS];
    tn_value attrs[MAX_ATTRS];

    /* Filled by resolve. */
    tn_dtype dtype;   /* For ranking. It starts as the first input's. */
    uint32_t version; /* The oldest that can express this call. It starts as 1. */
    output_shape outputs[MAX_OUTPUTS];
    tn_value params[MAX_PARAMS];
    int64_t list[MAX_LIST]; /* Room for list params to point into. */
    text warning;
} resolution;

struct op_type {
    tn_schema schema;
    uint32_t param_count;
    tn_status (*resolve)(resolution *call);

    /* Only for operators with run-time attributes: checks those, as the last step before a run, and writes
     * their params. With no context, it only checks. */
    tn_status (*bind)(tn_context *context, const tn_value *attrs, const tn_tensor *output, tn_value *params);
};

#define SCHEMA(...)                                                                                          \
    { .size = sizeof(tn_schema), .version = 1, __VA_ARGS__ }
#define FIELD(...) (&(const tn_field){.size = sizeof(tn_field), __VA_ARGS__})
#define FIELDS(...) ((const tn_field *const[]){__VA_ARGS__, NULL})
#define NO_FIELDS ((const tn_field *const[]){NULL})
#define DEFAULT(kind, member, value)                                                                         \
    .flags = TN_FIELD_OPTIONAL, .type = (kind), .default_value = {.type = (kind), .member = (value)}
#define HOST_INPUT(field_name, words)                                                                        \
    FIELD(.name = (field_name), .flags = TN_FIELD_OPTIONAL | TN_FIELD_HOST, .summary = (words))
#define OPTIONAL(kind) .flags = TN_FIELD_OPTIONAL, .type = (kind)

#define OP(name) extern const op_type op_##name;
#include "list.h"
#undef OP

/* NULL if there is none. */
const op_type *op_named(const char *name);
tn_status op_require(const char *name, const op_type **found);

/* Runs a call through the plan cache. This is what the typed functions and tn_run share. */
tn_status op_run(tn_context *context, op_call *call, const tn_options *options);

#define COUNTED(field, ...)                                                                                  \
    .field##_count = sizeof((const tn_tensor *[]){__VA_ARGS__}) / sizeof(const tn_tensor *),                 \
    .field##s = (const tn_tensor *[]) {                                                                      \
        __VA_ARGS__                                                                                          \
    }
#define INPUTS(...) COUNTED(input, __VA_ARGS__)
#define OUTPUTS(...) COUNTED(output, __VA_ARGS__)

/* ---- Helpers for resolve ---- */

static inline const tn_tensor *input(const resolution *call, int index) {
    return call->inputs[index] ? &call->inputs[index]->tensor : NULL;
}

static inline bool given(tn_value value) {
    return value.type != TN_VALUE_NONE;
}

/* Gives the first output a dtype and another tensor's shape. */
output_shape *output_like(resolution *call, tn_dtype dtype, const tn_tensor *like);

/* Appends the elements of an i32 or i64 host input to a list with room for `capacity`. */
tn_status read_integers(const layout *from, const char *name, int64_t *list, int32_t *count,
                        int32_t capacity);

tn_status require_dtype(const tn_tensor *tensor, const char *name, tn_dtype dtype, const char *whose);

/* A list that is an attribute, or a host input, which wins. `*count` is -1 if there is neither. */
tn_status read_list(const layout *tensor, tn_value attribute, const char *name, int64_t list[MAX_LIST],
                    int32_t *count);

/* Makes axes count from 0, and checks that they exist and differ. */
tn_status normalise_axes(int64_t *axes, int32_t count, const tn_tensor *of);

/* Broadcasts the first axes of two tensors, leaving out the last `skipped` of each. */
tn_status broadcast(const tn_tensor *a, const tn_tensor *b, int32_t skipped, output_shape *to);

/* A number rounded once to a float dtype. */
double round_to_float(tn_value number, tn_dtype dtype);

/* Exact for all three types, since long double has at least 64 bits of precision. */
static inline long double exactly(tn_value number) {
    return number.type == TN_VALUE_F64   ? number.f
           : number.type == TN_VALUE_I64 ? (long double)number.i
                                         : (long double)number.u;
}

/* A number or other value as people would type it. */
text value_text(tn_value value);

#endif
