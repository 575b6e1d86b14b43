/* ONNX's operators that we claim, and how each becomes terms. A file here has a table for one family. */
#ifndef PROVIDER_ONNX_OP_H
#define PROVIDER_ONNX_OP_H

#include "../model/graph.h"
#include "graph/ir/calls.h"
#include "graph/ir/known.h"
#include "graph/ir/views.h"

/* An operator that has changed since is left to ONNX Runtime. */
enum { NEWEST_OPSET = 28 };

/* A node that is being traced. An absent input is NULL, up to TN_MAX_INPUT_FIELDS. */
typedef struct site {
    trace *tracer;
    const node *node;
    term **inputs, **outputs;
} site;

typedef struct onnx_op {
    const char *type;
    int64_t oldest_opset;

    /* Returns the first output, and puts any others in `outputs`. */
    term *(*trace)(site *at);

    /* Tenon's operators that it calls. Each needs a backend for the dtype of `ranked_input`. */
    const char *kernels[5];
    int64_t ranked_input;
    const char *(*also_calls)(const node *tested); /* One that only some nodes call, or NULL. */

    const char *attributes; /* Those that it knows, with spaces between them. */
    uint32_t shape_inputs;  /* A bit for each input whose elements decide a shape. */
    uint32_t unread_inputs; /* And for each of which only the dtype or the shape counts. */

    /* Why a node must be left although all else fits, or NULL. */
    const char *(*objection)(const node *tested);

    /* Whether a node's calls would round more than once, or round an attribute. See precision.h. */
    bool (*rounds_often)(const engine *tenon, const node *tested);
    int32_t precision_input;    /* That whose dtype the node computes in, if it is not the ranked one. */
    bool only_moves;            /* Its kernels change no value. One without kernels need not say so. */
    bool wants_declared_dtypes; /* Its result is defined by how its inputs are rounded. */
} onnx_op;

#define BIT(input) (1U << (input))

static inline bool has_bit(uint32_t bits, int32_t input) {
    return input < 32 && bits & BIT(input);
}

/* Each ends with an entry that has no type. */
extern const onnx_op elementwise_ops[], movement_ops[], normalization_ops[], product_ops[],
    quantization_ops[], reduction_ops[], shape_ops[], signal_ops[], window_ops[];

/* NULL if it is in no table. */
const onnx_op *find_onnx_op(const char *type);

/* `words` has spaces between them, and may be NULL. */
bool has_word(const char *words, const char *word);

/* Whether the input is there, and its elements count. */
bool reads_input(const node *reader, int32_t input);

/* Tenon's operator with those of the node's attributes that it has too. An empty string is absent. */
operation with_attributes(const site *at, const char *op);

/* For an operator whose inputs, outputs and attributes are those of its first kernel. */
term *trace_directly(site *at);

/* The same without one attribute, which the node may have. NULL names none. */
term *trace_without(site *at, const char *ignored);

/* A list that is an attribute in older opsets and an input in newer ones. TN_VALUE_NONE if it is absent. */
tn_value list_argument(const site *at, const char *attribute_name, int32_t input);

/* A bit for each axis in a list. */
uint32_t axis_bits(tn_value axes, int32_t rank);

/* Up to the last that is wanted. */
int32_t wanted_outputs(const node *producer);

/* The first of its kernels that no backend has, or NULL. */
const char *missing_kernel(const engine *tenon, const onnx_op *op, tn_dtype dtype);

/* For `rounds_often`. */
bool always(const engine *tenon, const node *tested);

/* Objections that several operators have. */
const char *unless_float(const node *tested);
const char *unless_one_dtype(const node *tested);

#endif
