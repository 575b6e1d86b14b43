/* Which backend runs a call, while a graph is compiled.
 *
 * To ask a backend is to have it prepare, and for a vendor that is a compile. The passes try many calls that
 * will never run. So they first assume that a backend takes whatever it lists, and only the finished schedule
 * is prepared. If a backend refuses one of those calls, its operator is noted as refused and the compile
 * starts again. For such an operator the backends are really asked. Each real answer is a guard. */
#ifndef GRAPH_BASE_DISPATCH_H
#define GRAPH_BASE_DISPATCH_H

#include "plan_table.h"

/* A signature that has been probed, and the answer that must hold for other sizes too. */
typedef struct probed_call {
    struct probed_call *next;
    int32_t index;
    const dim_list *signature;
    bool is_fixed; /* The signature is the same at all sizes. */
    const tn_tensor *constants[TN_MAX_INPUT_FIELDS];
    const char *backend; /* NULL if none on the device accepts the call. */

    /* Of the first call with this signature. */
    struct source_record *origin;
    int32_t device;
} probed_call;

typedef struct probed_calls {
    probed_call *last; /* The list runs backwards. */
    int32_t count;
} probed_calls;

/* What a device is being asked for. After a failure, it says which device's memory is full. */
typedef struct demand {
    int32_t device;               /* HOST if nothing is being asked. */
    struct source_record *origin; /* Of the call, or NULL for the workspace. */
    int64_t workspace_bytes;      /* Of the one allocation. */
} demand;

typedef struct held_plan {
    struct held_plan *next;
    shared_plan *plan;
    const struct source_record *origin;
} held_plan;

/* What lasts through all the attempts to find a program for one run. */
typedef struct prober {
    engine *tenon;
    plan_table *plans;
    arena *scratch;
    held_plan *held; /* So that no attempt prepares what an earlier one has. */
    struct refused_op *refused_ops;

    demand *pending; /* Is set while a probe is made. */
} prober;

/* The call's probe at some sizes, which are as for dim_value. The prober holds the probe. */
shared_plan *probe_at(prober *self, const probed_call *call, const int64_t *values);

/* Where the prober keeps a plan for a call, and a reference to it, until it is released. */
shared_plan **hold_plan(prober *self, const struct source_record *origin);

void prober_release(prober *self);

/* One attempt to compile. */
typedef struct dispatcher {
    prober *prober;
    shape_env *env;
    probed_calls *probed; /* In the environment's memory. */
} dispatcher;

/* A call, and the node of the source model that it came from. */
typedef struct sourced_call {
    call_form form;
    struct source_record *origin;
} sourced_call;

tn_dtype ranked_dtype(const call_form *call);

/* The first place on some devices that takes the call, or NULL. The search stops at a place that does not
 * outrank `limit`, which may be NULL. */
const ranked *dispatch(dispatcher *self, const sourced_call *call, device_set devices, const ranked *limit);

/* Really asks the backends on a device, or those of the INTERNAL context. */
const probed_call *probe_call(dispatcher *self, const sourced_call *call, int32_t device);

/* Whether the answer is the one that `dispatch` gave. If it is not, the compile must start again. */
bool confirm_dispatch(dispatcher *self, const call_form *call, const probed_call *answer);

bool is_refused_op(const prober *self, const char *op);

/* For a call that no backend takes: the device on which the host fallback would run it. Without the fallback
 * this fails, with each backend's reason. */
int32_t fallback_device(dispatcher *self, const call_form *call);

#endif
