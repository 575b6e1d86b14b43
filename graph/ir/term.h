/* A trace: what a graph computes for one set of input shapes, as a list of terms. Every term has its dtype
 * and shape. Small ones whose operands are known are computed at once, which is how arithmetic on shapes
 * vanishes. */
#ifndef GRAPH_IR_TERM_H
#define GRAPH_IR_TERM_H

#include "graph/base/engine.h"
#include "graph/base/memory.h"
#include "graph/base/shape.h"
#include "records.h"

/* The most elements of an initializer or a result that is kept as known, unless it decides a shape. */
enum { SMALL_COUNT = 64 };

typedef enum term_kind {
    INPUT,
    WEIGHT,
    KNOWN,
    CALL,         /* The first output of one of Tenon's operators. */
    LATER_OUTPUT, /* Of the call that is its operand. */
    JOIN,         /* Its operands, one after another along an axis. */

    /* Views of one operand. */
    RESHAPE,
    TRANSPOSE,
    SLICE,
    EXPAND,
    RETYPE, /* A last axis of pairs as complex numbers, or the reverse. */
} term_kind;

typedef struct term {
    term_kind kind;
    tn_dtype dtype;
    shape shape;
    int32_t operand_count;
    struct term **operands; /* An absent input of a call is NULL. */
    node_record *origin;
    bool follows_inputs; /* Its elements depend on those of an INPUT. */

    union {
        int32_t input_index;
        struct weight *weight;
        const void *data; /* KNOWN, in row-major order. */
        struct {
            operation op;
            int32_t output_count;
            struct term *outputs[TN_MAX_OUTPUTS];
        } call;
        int32_t axis;         /* JOIN */
        const int64_t *order; /* TRANSPOSE: the operand's axis for each of its own. */
        struct {
            const int64_t *starts, *steps;
        } slice;
    };

    struct term *previous, *next; /* Each comes after its operands. */
    int32_t uses;                 /* By the graph's outputs, and by terms that have uses. */
    struct term *other_precision; /* The front end may keep a cast of the term here. */
    struct term *mask_with_nans;  /* See passes/attention.c. */
    struct placement *placement;  /* See schedule/schedule.c. */
} term;

typedef struct trace {
    const engine *tenon;
    arena *memory;
    term *first, *last;
    struct verdict *verdicts; /* See passes/ranking.c. */

    /* How new terms are made. */
    node_record *origin;
    term *insert_before; /* NULL for the end. */
    int64_t max_known;   /* The most elements of one that is computed at once. */
} trace;

typedef struct term_list {
    term *const *items;
    int32_t count;
} term_list;

#define TERMS(...) ((term_list){(term *const[]){__VA_ARGS__}, COUNT_OF(((term *const[]){__VA_ARGS__}))})

term *add_term(trace *tracer, term_kind kind, tn_dtype dtype, const shape *of, term_list operands);

int64_t elements_in(const term *counted);
int64_t bytes_in(const term *counted);

/* A term that gains its first use, or loses its last, passes that on to its operands. */
void retain(term *used);
void release(term *unused);

/* False for NULL. */
bool is_unused(const term *tested);

/* Gives every term its uses, once the outputs have theirs. */
void count_uses(trace *tracer);

#endif
