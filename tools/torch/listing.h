/* A partition of a PyTorch graph, as tenon/torch/compiler/listing.py writes it: a list of instructions, each
 * of which adds a node to the trace. So tracing again for other sizes needs no Python. */
#ifndef TORCH_LISTING_H
#define TORCH_LISTING_H

#include "graph/ir/weights.h"
#include "graph/run/source.h"

/* listing.py has the same numbers. The comments say what the sizes are. */
typedef enum instruction_kind {
    TAKE_INPUT,   /* The shape. The inputs come in their order. */
    TAKE_WEIGHT,  /* The shape. */
    MAKE_SCALAR,  /* The word: see load_word. */
    MAKE_VECTOR,  /* The words. */
    MAKE_RANGE,   /* The count, the start and the step. */
    MAKE_CALL,    /* The number of outputs. */
    PICK_OUTPUT,  /* Which output of the operand's call. */
    MAKE_CONCAT,  /* The axis. */
    MAKE_RESHAPE, /* The shape. */
    MAKE_EXPAND,  /* The shape. */
    MAKE_PERMUTE, /* The order. */
    MAKE_SLICE,   /* The shape, the starts and the steps. */
} instruction_kind;

/* A number, or one of those that each run is given. */
typedef struct listed_size {
    bool is_given;
    int64_t value; /* The number, or its index. */
} listed_size;

enum { ABSENT_OPERAND = -1 };

typedef struct instruction {
    instruction_kind kind;
    source_record *origin;
    tn_dtype dtype;
    int32_t operand_count, size_count;
    const int64_t *operands; /* Indices of earlier instructions. */
    const listed_size *sizes;
    operation op;
    weight *values;
} instruction;

/* The sizes that a run is given are the graph's last input. */
typedef struct listing {
    graph_source source; /* First, so that a cast finds the rest. */
    int32_t instruction_count, tensor_inputs, size_count;
    const instruction *instructions;
    const int64_t *outputs;
} listing;

/* Completes the source, given its number of outputs and the fields from the instructions on. */
void describe_listing(listing *self, arena *memory);

/* Inputs without data, for these sizes. */
tn_tensor *outline_inputs(const listing *self, const int64_t *sizes, arena *memory);

/* The last input. `length` is for its shape, and must outlive it. */
tn_tensor input_of_sizes(const listing *self, const int64_t *sizes, int64_t *length);

#endif
