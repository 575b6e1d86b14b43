/* The IR. A trace is what a graph computes for one set of input shapes: a list of nodes in topological order.
 * A node is also its value, with an exact dtype and shape. Small nodes are constant-folded as they are added,
 * which is how arithmetic on shapes vanishes. */
#ifndef GRAPH_IR_NODE_H
#define GRAPH_IR_NODE_H

#include "graph/base/engine.h"
#include "graph/base/memory.h"
#include "graph/base/shape.h"
#include "records.h"

/* Unless it decides a shape, a larger initializer becomes a weight, and a larger result is not folded. */
enum { MAX_FOLDED_NUMEL = 64 };

typedef enum node_kind {
    INPUT,
    WEIGHT,       /* A large initializer: see weights.h. */
    FOLDED,       /* A value that is computed while tracing: see folding.h. */
    CALL,         /* A call of one of Tenon's operators, and the call's first output. */
    EXTRA_OUTPUT, /* Another output of the CALL that is the operand. */
    CONCAT,

    /* Views of one operand. */
    RESHAPE,
    TRANSPOSE,
    SLICE,
    EXPAND,
    BITCAST, /* A last axis of pairs as complex numbers, or the reverse. */
} node_kind;

typedef struct node {
    node_kind kind;
    tn_dtype dtype;
    shape shape;
    int32_t operand_count;
    struct node **operands; /* An absent input of a call is NULL. */
    source_record *origin;  /* The node of the source model that this node came from. */
    bool depends_on_inputs; /* The elements depend on the elements of an INPUT. */

    union {
        int32_t input_index;   /* INPUT */
        struct weight *weight; /* WEIGHT */
        const void *data;      /* FOLDED, in row-major order. */
        struct {
            operation op;
            int32_t output_count;
            struct node *outputs[TN_MAX_OUTPUTS];
        } call;
        int32_t axis;         /* CONCAT */
        const int64_t *order; /* TRANSPOSE: axis i is the operand's axis order[i]. */
        struct {
            const int64_t *starts, *steps;
        } slice;
    };

    struct node *previous, *next;
    int32_t use_count; /* Uses as an output of the graph, or by a live node. A node with none is dead. */

    struct node *cached_cast;        /* The front end may keep a cast of this node here. */
    struct node *mask_with_nans;     /* See passes/attention.c. */
    struct buffer_view *buffer_view; /* Where the scheduler has put the elements. */
} node;

typedef struct trace {
    const engine *tenon;
    arena *memory;
    node *first, *last;
    struct dispatch_query *dispatch_queries; /* See passes/ranking.c. */

    /* These apply to the nodes that are added next. */
    source_record *origin;
    node *insert_before;      /* NULL for the end of the list. */
    int64_t max_folded_numel; /* A node with more elements is not folded. */
} trace;

typedef struct node_list {
    node *const *items;
    int32_t count;
} node_list;

#define NODES(...) ((node_list){(node *const[]){__VA_ARGS__}, COUNT_OF(((node *const[]){__VA_ARGS__}))})

node *add_node(trace *tracer, node_kind kind, tn_dtype dtype, const shape *dims, node_list operands);

int64_t node_numel(const node *x);
int64_t node_bytes(const node *x);

/* A node that comes alive adds a use to its operands, and a node that dies drops one. Both accept NULL. */
void add_use(node *x);
void drop_use(node *x);

/* False for NULL. */
bool is_dead(const node *x);

/* Sets every node's use_count, given that the graph's outputs have theirs. */
void count_uses(trace *tracer);

#endif
