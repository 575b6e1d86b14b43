/* Walking the ranking: to prepare a call, to explain the choice, or to find its device or backend. `list`
 * names the backends to ask, or is NULL. */
#ifndef CORE_CALL_CHOOSE_H
#define CORE_CALL_CHOOSE_H

#include "plan.h"

/* Validates, ranks and prepares. */
tn_status choose_plan(runtime *shared, const op_call *call, const char *list, tn_plan **plan);

typedef struct candidate_visitor {
    void (*visit)(void *user, const tn_candidate *candidate);
    void *user;
} candidate_visitor;

/* Asks every backend, and returns what choose_plan would. */
tn_status explain_choice(runtime *shared, const op_call *call, const char *list, candidate_visitor visitor);

tn_status choose_device(runtime *shared, const op_call *call, const char *list, tn_device *device);

/* As choose_plan, as if the operands were on `device`, without the fallback, and with no constant bound.
 * Leaves `*probe` unchanged if no backend accepts the call. */
tn_status probe_plan(runtime *shared, const op_call *call, const char *list, tn_device device,
                     tn_plan **probe);

#endif
