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

/* Leaves `*name` unchanged if no backend on the device accepts the call. */
tn_status choose_backend(runtime *shared, const op_call *call, const char *list, tn_device device,
                         const char **name);

#endif
