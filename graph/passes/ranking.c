#include "ranking.h"

#include <string.h>

#include "graph/ir/calls.h"

/* A memoised query to the core. A model repeats its layers, so most queries of a trace are equal. */
typedef struct dispatch_query {
    struct dispatch_query *next;
    node call_copy; /* A copy, since a replaced node changes in place. */

    /* With a NULL `above`, the answer is the backend that would run the call. Otherwise the answer is whether
     * the call would go to a backend that ranks higher than `above`. */
    const char *above;
    const char *backend;
    bool is_above;
} dispatch_query;

static bool same_value(tn_value a, tn_value b) {
    if (a.type != b.type || a.count != b.count)
        return false;
    if (a.type == TN_VALUE_LIST)
        return memcmp(a.list, b.list, a.count * sizeof *a.list) == 0;
    return a.type == TN_VALUE_STRING ? strcmp(a.string, b.string) == 0 : a.u == b.u;
}

static bool same_operation(const operation *a, const operation *b) {
    if (a->attr_count != b->attr_count || strcmp(a->name, b->name) != 0)
        return false;
    for (uint32_t i = 0; i < a->attr_count; i++)
        if (strcmp(a->attrs[i].name, b->attrs[i].name) != 0 ||
            !same_value(a->attrs[i].value, b->attrs[i].value))
            return false;
    return true;
}

/* Whether a backend would see no difference between two operands, which may be NULL. */
static bool same_signature(const node *a, const node *b) {
    if (!a || !b)
        return a == b;
    return a->dtype == b->dtype && !constant_behind(a) == !constant_behind(b) &&
           same_shape(&a->shape, &b->shape);
}

static bool same_call(const node *a, const node *b) {
    if (a->operand_count != b->operand_count || !same_operation(&a->call.op, &b->call.op) ||
        !same_signature(a, b))
        return false;
    for (int32_t i = 0; i < a->operand_count; i++)
        if (!same_signature(a->operands[i], b->operands[i]))
            return false;
    return true;
}

static const dispatch_query *query_dispatch(trace *tracer, const node *call_node, const char *above) {
    for (const dispatch_query *earlier = tracer->dispatch_queries; earlier; earlier = earlier->next)
        if (earlier->above == above && same_call(&earlier->call_copy, call_node))
            return earlier;

    dispatch_query query = {.next = tracer->dispatch_queries, .call_copy = *call_node, .above = above};
    query.call_copy.operands =
        copy_into(tracer->memory, call_node->operands, (size_t)call_node->operand_count * sizeof(node *));

    request_builder builder;
    describe_call(call_node, &builder);
    if (above)
        query.is_above = dispatches_above(tracer->tenon, &builder.request, above);
    else
        query.backend = backend_for(tracer->tenon, &builder.request);

    tracer->dispatch_queries = copy_into(tracer->memory, &query, sizeof query);
    return tracer->dispatch_queries;
}

static bool has_higher_backend(trace *tracer, const node *replaced, const char *above) {
    if (replaced->kind == CALL && query_dispatch(tracer, replaced, above)->is_above)
        return true;
    for (int32_t i = 0; i < replaced->operand_count; i++)
        if (is_dead(replaced->operands[i]) && has_higher_backend(tracer, replaced->operands[i], above))
            return true;
    return false;
}

bool suits_ranking(trace *tracer, const node *root, const node *fused) {
    const char *backend = query_dispatch(tracer, fused, NULL)->backend;
    return backend && !has_higher_backend(tracer, root, backend);
}

bool have_same_backend(trace *tracer, const node *a, const node *b) {
    return query_dispatch(tracer, a, NULL)->backend == query_dispatch(tracer, b, NULL)->backend;
}
