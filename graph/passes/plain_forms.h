/* The composite operators, spelt with plain calls. A 16-bit call is spelt in f32, so that it still rounds
 * once.
 */
#ifndef GRAPH_PASSES_PLAIN_FORMS_H
#define GRAPH_PASSES_PLAIN_FORMS_H

#include "graph/ir/node.h"

typedef struct plain_form {
    const char *main_op; /* The plain operator that does most of the work. */

    /* Sets a node for each of the composite's outputs. */
    void (*spell)(trace *tracer, const node *composite, node **outputs);
} plain_form;

/* NULL if the call has none. */
const plain_form *plain_form_of(const node *call_node);

static inline tn_dtype working_dtype(const node *composite) {
    return composite->dtype == TN_F64 ? TN_F64 : TN_F32;
}

#endif
