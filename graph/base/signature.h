/* A call's signature: all that a backend sees of the call when it prepares, as a flat list of dims. Equal
 * calls of a trace have one signature. Evaluated for a run's sizes, a signature is the key of the call's
 * plan, and can be read back as a request. */
#ifndef GRAPH_BASE_SIGNATURE_H
#define GRAPH_BASE_SIGNATURE_H

#include "shape.h"

/* One of Tenon's operators, with its attributes. */
typedef struct operation {
    const char *name;
    const tn_attr *attrs;
    uint32_t attr_count;
    const tn_schema *vendors_schema; /* NULL for one of Tenon's own operators. */
} operation;

const tn_schema *schema_of(operation op);

/* Whether an operator reads an input in host memory, wherever it runs. */
bool is_host_input(operation op, int32_t input);

typedef struct operand_form {
    tn_dtype dtype; /* 0 if the operand is absent. */
    const shape *shape;
    const buffer_layout *layout; /* NULL for row-major. The offset does not count. */
    const dim *elements;       /* For an input whose values count, which has a fixed shape. Otherwise NULL. */
    const tn_tensor *constant; /* For an input that is a view of a constant. Otherwise NULL. */
} operand_form;

typedef struct call_form {
    operation op;
    int32_t input_count, output_count;
    operand_form inputs[TN_MAX_INPUT_FIELDS], outputs[TN_MAX_OUTPUTS];
} call_form;

/* The tag of a call that is to be prepared is its device, from 0. These are the other tags. */
enum {
    INTERNAL = -1,    /* A call that is prepared in the engine's internal context. */
    BOUND_PLAN = -2,  /* Not a signature: see plan_table.c. */
    FOLDED_CALL = -3, /* A call on symbolic elements. */
    OUTPUT_SHAPE =
        -4 /* The question of the first output's shape. Each later output has the next lower tag. */
};

/* The first word is `tag`, which says what the signature is for. */
dim_list *signature_of(shape_env *env, int64_t tag, const call_form *call);

/* The request points into this struct, and into the words that were read. */
typedef struct request_builder {
    tn_request request;
    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS], *outputs[TN_MAX_OUTPUTS];
    tn_tensor tensors[TN_MAX_INPUT_FIELDS + TN_MAX_OUTPUTS];
    tn_attr attrs[TN_MAX_ATTRS];
    int64_t elements[MAX_LIST_WORDS];
} request_builder;

/* Makes a request on host tensors, of which only those with elements have data. `constants` has a constant,
 * large enough for the view, for each input that is one. It may be NULL if none is. */
void read_signature(const int64_t *words, const tn_tensor *const *constants, request_builder *builder);

/* An element as a word: an integer or a bool as itself, and a float as the bits of an f64. No complex number
 * fits. */
int64_t load_word(const void *elements, tn_dtype dtype, int64_t index);
void store_word(void *elements, tn_dtype dtype, int64_t index, int64_t word);

#endif
