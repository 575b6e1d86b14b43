#include "ranking.h"

#include <string.h>

#include "graph/ir/calls.h"

/* A model repeats its layers, so each question is put to Tenon once in a trace. */
typedef struct verdict {
    struct verdict *next;
    term asked;        /* A copy, since a call that is replaced changes. */
    const char *rival; /* NULL if the question was which backend wins. */
    const char *winner;
    bool goes_higher;
} verdict;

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

static bool look_alike(const term *a, const term *b) {
    if (!a || !b)
        return a == b;
    return a->dtype == b->dtype && !constant_behind(a) == !constant_behind(b) &&
           same_shape(&a->shape, &b->shape);
}

static bool same_call(const term *a, const term *b) {
    if (a->operand_count != b->operand_count || !same_operation(&a->call.op, &b->call.op) ||
        !look_alike(a, b))
        return false;
    for (int32_t i = 0; i < a->operand_count; i++)
        if (!look_alike(a->operands[i], b->operands[i]))
            return false;
    return true;
}

static const verdict *verdict_on(trace *tracer, const term *called, const char *rival) {
    for (const verdict *earlier = tracer->verdicts; earlier; earlier = earlier->next)
        if (earlier->rival == rival && same_call(&earlier->asked, called))
            return earlier;
    verdict given = {.next = tracer->verdicts, .asked = *called, .rival = rival};
    given.asked.operands =
        copy_into(tracer->memory, called->operands, (size_t)called->operand_count * sizeof(term *));
    call_request described;
    describe_call(called, &described);
    if (rival)
        given.goes_higher = goes_higher_than(tracer->tenon, &described.request, rival);
    else
        given.winner = winner_of(tracer->tenon, &described.request);
    return tracer->verdicts = copy_into(tracer->memory, &given, sizeof given);
}

static bool has_higher_backend(trace *tracer, const term *replaced, const char *rival) {
    if (replaced->kind == CALL && verdict_on(tracer, replaced, rival)->goes_higher)
        return true;
    for (int32_t i = 0; i < replaced->operand_count; i++)
        if (is_unused(replaced->operands[i]) && has_higher_backend(tracer, replaced->operands[i], rival))
            return true;
    return false;
}

bool suits_ranking(trace *tracer, const term *root, const term *fused) {
    const char *winner = verdict_on(tracer, fused, NULL)->winner;
    return winner && !has_higher_backend(tracer, root, winner);
}

bool have_same_winner(trace *tracer, const term *a, const term *b) {
    return verdict_on(tracer, a, NULL)->winner == verdict_on(tracer, b, NULL)->winner;
}
