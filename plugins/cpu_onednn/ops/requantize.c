/* requantize is a reorder with a scale and zero points, which rounds each step as the operator does. */
#include <math.h>
#include <string.h>

#include "../engine/chunks.h"

typedef struct plan {
    chunking cut;
    primitives reorders;
    rescaling by;
    dnnl_data_type_t from, to;
    int64_t length; /* For describe. */
} plan;

static dnnl_status_t describe(recipe with, const void *what, dnnl_primitive_desc_t *made) {
    const plan *of = what;
    form from = vector_form(of->from, of->length), to = vector_form(of->to, of->length);
    return compat_reorder(with, &from, &to, of->by, made);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    plan *made = prepared->allocate_plan(prepared, sizeof *made);
    if (!made)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    made->from = type_of(call->inputs[0]->dtype);
    made->to = type_of(call->outputs[0]->dtype);
    /* From 512 on, every scale saturates alike, and a huge one would overflow oneDNN's conversion to i32. */
    made->by = (rescaling){.scale = (float)fmin(call->params[TN_REQUANTIZE_R].f, 512),
                           .zero_in = (int32_t)call->params[TN_REQUANTIZE_A].f,
                           .zero_out = (int32_t)call->params[TN_REQUANTIZE_B].f};
    tn_status status = chunks_prepare(call, call->inputs[0], NULL, &made->cut);
    if (status == TN_OK)
        status = translate(
            call, chunks_create(call, &made->cut, describe, made, &made->length, &made->reorders), "reorder");
    prepared->workspace_size = chunks_workspace(call, &made->cut, &made->reorders);
    return status;
}

/* oneDNN does not promise a reorder in place. */
static dnnl_status_t run_piece(const piece *one, const void *shared) {
    const plan *made = shared;
    const rescaling *by = &made->by;
    form from = vector_form(made->from, one->length), to = vector_form(made->to, one->length);
    form scale = vector_form(dnnl_f32, 1), zero = vector_form(dnnl_s32, 1);
    const argument arguments[] = {
        {DNNL_ARG_FROM, &from, one->a == one->out ? memcpy(one->copy, one->a, (size_t)one->length) : one->a},
        {DNNL_ARG_TO, &to, one->out},
        {SCALE_ARGUMENT, &scale, ONEDNN_3 ? &by->scale : NULL},
        {DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC, &zero, by->zero_in ? &by->zero_in : NULL},
        {DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_DST, &zero, by->zero_out ? &by->zero_out : NULL},
        {0},
    };
    return primitive_execute(one->primitive, arguments, one->scratch);
}

static tn_status run(const tn_call *call) {
    const plan *made = call->plan;
    return translate(call, chunks_run(call, &made->cut, &made->reorders, run_piece, made), "reorder");
}

static void release(const tn_host *host, void *instance, void *made) {
    (void)host;
    (void)instance;
    chunks_destroy(&((plan *)made)->reorders);
}

ONEDNN_KERNEL(requantize, TN_I8, TN_U8);
