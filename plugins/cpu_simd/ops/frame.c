/* frame: y[frame f, entry l] = x[f hop + l]. That is a copy from a strided view of x whose frames overlap, so
 * the elementwise engine does all the work. */
#include <tenon/kernel/frame.h>

#include "../engine/map.h"

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    map_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    tn_framing axes = {0};
    tn_framing_of(call->inputs[0], call->outputs[0], call->params, &axes);
    plan->loop = axes.rest;
    tn_loop_add(&plan->loop, axes.length, axes.entry_stride, axes.sample_stride, 0, 0);
    tn_loop_add(&plan->loop, axes.frames, axes.frame_stride, axes.hop * axes.sample_stride, 0, 0);

    plan->size[0] = plan->size[1] = tn_dtype_size(call->inputs[0]->dtype);
    map_finish(plan, 1);
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    const map_plan *plan = call->plan;
    map_run(call->host, plan, copy_row(plan->size[0]), NULL,
            OPERANDS(call->outputs[0]->data, call->inputs[0]->data));
    return TN_OK;
}

SIMD_KERNEL(frame, prepare, run, EVERY_DTYPE);
