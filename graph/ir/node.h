/* The IR. A trace is what a graph computes: a list of nodes in topological order. A node is also its value,
 * with a dtype and a symbolic shape. Small nodes are constant-folded as they are added, which is how
 * arithmetic on shapes vanishes. */
#ifndef GRAPH_IR_NODE_H
#define GRAPH_IR_NODE_H

#include "graph/base/dispatch.h"
#include "records.h"

/* Unless it decides a shape, a larger initializer becomes a weight, and a larger result is not folded. */
enum { MAX_FOLDED_NUMEL = 64 };

typedef enum node_kind {
    INPUT,
    WEIGHT,       /* A large initializer: see weights.h. */
    FOLDED,       /* A value that is computed while tracing: see folding.h. */
    RANGE,        /* start, start + step, ..., which each run writes. */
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
        struct {
            const void *data;    /* FOLDED, in row-major order, as traced. The shape is fixed. */
            const dim *elements; /* The same as words, if any depends on the inputs' sizes. Otherwise NULL. */
        };
        struct {
            dim start, step; /* As words: see load_word. */
        } range;
        struct {
            operation op;
            int32_t output_count;
            struct node *outputs[TN_MAX_OUTPUTS];
        } call;
        int32_t axis;         /* CONCAT */
        const int64_t *order; /* TRANSPOSE: axis i is the operand's axis order[i]. */
        struct {
            const dim *starts;
            const int64_t *steps;
        } slice;
    };

    struct node *previous, *next;
    int32_t use_count; /* Uses as an output of the graph, or by a live node. A node with none is dead. */

    device_set barred;                  /* For a CALL: see passes/placement.h. */
    device_set ruled_out;               /* For a fused CALL: see passes/ranking.h. */
    struct declined_fusion *declined;   /* For a CALL: the fused calls that would have replaced it. */
    struct group *group;                /* See passes/placement.c. */
    bool views_input;                   /* See schedule/in_place.c. */
    struct node *cached_cast;           /* The front end may keep a cast of this node here. */
    const struct blocked_rows *blocked; /* See blocked.h. */
    struct node *mask_with_nans;        /* See passes/attention.c. */
    struct node *whole;                 /* See schedule/concat.h. */
    struct buffer_view *buffer_view;    /* Where the scheduler has put the elements. */
} node;

/* A fusion that was not made, since it would have taken work from a higher-ranked backend. */
typedef struct declined_fusion {
    struct declined_fusion *next;
    const node *fused;
} declined_fusion;

enum { NO_ALIAS = -1, PARTIAL_ALIAS = -2 };

/* An input or an output, as the caller holds it. */
typedef struct graph_argument {
    node *value;
    int32_t device;
    buffer_layout layout; /* With an offset of 0. */

    /* For an input: the output that is exactly the same tensor, PARTIAL_ALIAS if it overlaps outputs in any
     * other way, or NO_ALIAS. For an output: the input that has it as its alias, or NO_ALIAS. */
    int32_t alias;
} graph_argument;

typedef enum fold_mode {
    FOLD_SMALL,  /* A node of a fixed shape, with at most MAX_FOLDED_NUMEL elements. */
    FOLD_ALWAYS, /* The elements decide a shape, so whatever hinders folding is specialised. */
    FOLD_NEVER,
} fold_mode;

typedef struct trace {
    engine *tenon;
    arena *memory;
    shape_env *env;
    dispatcher *backends;
    struct weight **weights; /* The session's list. */
    node *first, *last;
    int32_t input_count, output_count;
    graph_argument *inputs, *outputs;
    device_set full_devices; /* Those that have no room for the workspace of these runs. */

    /* These apply to the nodes that are added next. */
    source_record *origin;
    node *insert_before; /* NULL for the end of the list. */
    fold_mode folding;
} trace;

typedef struct node_list {
    node *const *items;
    int32_t count;
} node_list;

#define NODES(...) ((node_list){(node *const[]){__VA_ARGS__}, COUNT_OF(((node *const[]){__VA_ARGS__}))})

node *add_node(trace *tracer, node_kind kind, tn_dtype dtype, const shape *dims, node_list operands);

/* Marks a value as an output of the graph. If the output needs a copy, as an input that is passed through
 * does, the report charges that copy to the tracer's origin. */
node *add_result(trace *tracer, node *value);

static inline device_set devices_with_room(const trace *tracer, const source_record *origin) {
    return ~(tracer->full_devices | origin->full_devices);
}

static inline bool is_view(const node *x) {
    return x->kind >= RESHAPE;
}

dim node_numel(const node *x);

/* A node that comes alive adds a use to its operands, and a node that dies drops one. Both accept NULL. */
void add_use(node *x);
void drop_use(node *x);

/* False for NULL. */
bool is_dead(const node *x);

/* Sets every node's use_count, given that the graph's outputs have theirs. */
void count_uses(trace *tracer);

#endif
