/* The ONNX operators that the provider claims, and how each is lowered to the IR. Each family of operators
 * has a file with a table. */
#ifndef PROVIDER_ONNX_OP_H
#define PROVIDER_ONNX_OP_H

#include <limits.h>

#include "../model/onnx_graph.h"
#include "graph/ir/calls.h"
#include "graph/ir/folding.h"
#include "graph/ir/views.h"

/* An operator whose definition is newer is left to ONNX Runtime. */
enum { NEWEST_OPSET = 28 };

/* The most inputs that an operator names. */
enum { MAX_NAMED_INPUTS = 18 };

/* ONNX Runtime's own operators. */
#define MICROSOFT "com.microsoft"

/* The state while one ONNX node is lowered. */
typedef struct lowering {
    trace *tracer;
    const onnx_node *source;
    node **inputs; /* An absent input is NULL, at any index below MAX_NAMED_INPUTS. */
    node **outputs;
    struct cache_positions **positions; /* What the layers of one trace share: see cached_attention.c. */
} lowering;

typedef struct onnx_op {
    const char *type;
    int64_t oldest_opset;

    /* Returns the first output, and puts any others in `outputs`. */
    node *(*lower)(lowering *ctx);

    /* Tenon's operators that the lowering calls. Each needs a backend for the dtype of `ranked_input`. */
    const char *kernels[5];
    int64_t ranked_input;
    const char *(*also_calls)(const onnx_node *candidate); /* One more that only some nodes need, or NULL. */

    const char *f32_kernels[4]; /* Those that it calls on dequantised values. */
    const char *domain;         /* NULL for ONNX's. */
    const char *index_kernel;   /* One that the lowering calls on i32 or i64, or NULL. */

    const char *attributes; /* The names that the lowering knows, with spaces between them. */
    uint32_t shape_inputs;  /* A bit for each input whose elements decide a shape. */
    uint32_t unread_inputs; /* A bit for each input of which only the dtype or the shape counts. */

    /* Why a node is unsupported although it passes the checks in claim.c, or NULL. */
    const char *(*unsupported_reason)(const onnx_node *candidate);

    /* Whether the node's calls would round more than once, or round an attribute. See precision.h. */
    bool (*rounds_repeatedly)(engine *tenon, const onnx_node *candidate);

    /* The input whose dtype the node computes in, or 0 for `ranked_input`. */
    int32_t precision_input;

    bool takes_4_bits;     /* Its constants may be 4-bit integers. */
    bool is_data_movement; /* The kernels do no arithmetic. Implied if there are no kernels. */
    bool
        wants_declared_dtypes; /* The inputs' rounding defines the result, or a cache is too large to cast. */
} onnx_op;

#define BIT(input) (1U << (input))

static inline bool has_bit(uint32_t bits, int32_t input) {
    return input < CHAR_BIT * (int32_t)sizeof bits && (bits & BIT(input));
}

/* Each table ends with an entry whose type is NULL. */
extern const onnx_op attention_ops[], blocked_ops[], cached_attention_ops[], elementwise_ops[],
    embedding_ops[], indexing_ops[], movement_ops[], normalization_ops[], product_ops[], qlinear_ops[],
    quantization_ops[], reduction_ops[], resampling_ops[], rotary_ops[], shape_ops[], signal_ops[],
    window_ops[];

/* NULL if no table has the operator. */
const onnx_op *find_onnx_op(const char *domain, const char *type);

/* Whether a word is in a space-separated list. A NULL list is empty. */
bool has_word(const char *words, const char *word);

/* Whether the input is present, and the node reads its elements. */
bool reads_input(const onnx_node *reader, int32_t input);

/* Tenon's operator `op`, with each attribute of the ONNX node that `op` has too, except empty strings. */
operation with_attributes(const lowering *ctx, const char *op);

/* The same without the attributes in a space-separated list, which may be NULL. */
operation with_attributes_but(const lowering *ctx, const char *op, const char *ignored);

/* An entry of a list attribute. */
static inline int64_t entry_of(const onnx_node *owner, const char *name, uint32_t index, int64_t otherwise) {
    tn_value list = attribute_value(owner, name);
    return index < list.count ? list.list[index] : otherwise;
}

/* For a float attribute whose 0 stands for the default. TN_VALUE_NONE then. */
static inline tn_value nonzero_attribute(const onnx_node *owner, const char *name) {
    return real_attribute(owner, name, 0) != 0 ? attribute_value(owner, name) : tn_none();
}

/* Lowers to one call of the first kernel, with the node's own inputs, outputs and attributes. */
node *lower_directly(lowering *ctx);

/* As lower_directly, but drops the attribute `ignored`, which may be NULL. */
node *lower_without(lowering *ctx, const char *ignored);

/* A list that is an attribute in older opsets and an input in newer ones. TN_VALUE_NONE if absent. */
tn_value list_argument(const lowering *ctx, const char *attribute_name, int32_t input);

/* The same for a list of sizes, which may be symbolic. */
size_list sizes_argument(const lowering *ctx, const char *attribute_name, int32_t input);

/* A bit for each axis in a list. */
uint32_t axis_bits(tn_value axes, int32_t rank);

/* The number of outputs, without the absent ones at the end. */
int32_t wanted_outputs(const onnx_node *producer);

/* The first of the operator's kernels that no backend has, or NULL. */
const char *missing_kernel(engine *tenon, const onnx_op *op, tn_dtype dtype);

/* ---- Lowerings that the quantised form of an operator shares with the plain one ---- */

/* The operator of window_ops with that type, on x and the node's attributes. */
node *lower_as_pool(const lowering *ctx, const char *type, node *x);

/* As in ONNX Runtime, auto_pad wins over pads. */
bool has_auto_pad(const onnx_node *candidate);

/* Tenon's `op`, with the node's attributes of a window. */
operation with_window(const lowering *ctx, const char *op);
const char *unsupported_window_reason(const onnx_node *candidate);

/* See conv_transpose.c. */
node *lower_conv_transpose(lowering *ctx);

/* Along the axis, or before opset 13 over all the axes from that one on. */
node *softmax_of(trace *tracer, const char *op, node *x, int64_t axis, int64_t opset);

/* A batch times one matrix is flattened to a product of two matrices, which even the simplest backend has. */
node *matrix_product(trace *tracer, node *a, node *b);

/* alpha * matmul(a, b), with the transposes that the node's attributes ask for. */
node *gemm_product(const lowering *ctx, node *a, node *b);

/* With one scale, or one for each index of `axis` unless that is PER_TENSOR. The zero point may be NULL. */
enum { PER_TENSOR = TN_MAX_RANK };
node *dequantized(trace *tracer, node *x, node *scale, node *zero_point, int64_t axis);

/* Whether linear_blocked takes blocks of that size. */
static inline bool is_block_size(int64_t size) {
    enum { SHORTEST = 16, LONGEST = 1 << 20 };
    return size >= SHORTEST && size <= LONGEST && (size & (size - 1)) == 0;
}
enum { DEFAULT_GATHER_BLOCK = 128 };

/* Whether the node has any input from `first` to `last`. */
bool has_input_among(const onnx_node *candidate, int32_t first, int32_t last);

/* For `rounds_repeatedly`. */
bool always(engine *tenon, const onnx_node *candidate);

/* Unsupported reasons that several operators share. */
const char *non_float_reason(const onnx_node *candidate);
const char *mixed_dtypes_reason(const onnx_node *candidate);

#endif
