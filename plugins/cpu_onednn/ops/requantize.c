/* requantize: y = saturate(rint((x - a) * r + b)). That is a oneDNN reorder with a scale and zero points,
 * which rounds each step as the operator does. */
#include <math.h>
#include <string.h>

#include "../engine/chunks.h"

/* From here on every scale saturates alike, and a huge scale would overflow oneDNN's conversion to i32. */
enum { MAX_SCALE = 512 };

typedef struct requantize_plan {
    chunking chunks;
    piece_primitives reorders;
    rescaling rescale;
    dnnl_data_type_t input_type, output_type;
    int64_t length; /* For describe. */
} requantize_plan;

static dnnl_status_t describe(primitive_setup setup, const void *parameters,
                              dnnl_primitive_desc_t *descriptor) {
    const requantize_plan *plan = parameters;
    memory_desc input = vector_layout(plan->input_type, plan->length);
    memory_desc output = vector_layout(plan->output_type, plan->length);
    return compat_reorder(setup, &input, &output, plan->rescale, descriptor);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    requantize_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    plan->input_type = type_of(call->inputs[0]->dtype);
    plan->output_type = type_of(call->outputs[0]->dtype);
    plan->rescale = (rescaling){.scale = (float)fmin(call->params[TN_REQUANTIZE_R].f, MAX_SCALE),
                                .zero_in = (int32_t)call->params[TN_REQUANTIZE_A].f,
                                .zero_out = (int32_t)call->params[TN_REQUANTIZE_B].f};

    tn_status status = chunks_prepare(call, call->inputs[0], NULL, &plan->chunks);
    if (status != TN_OK)
        return status;
    dnnl_status_t creation =
        chunks_create(call, &plan->chunks, describe, plan, &plan->length, &plan->reorders);
    prepared->workspace_size = chunks_workspace(call, &plan->chunks, &plan->reorders);
    return translate_status(call, creation, "reorder");
}

/* The primitive expects no argument for a zero point of 0. */
static const int32_t *zero_point_data(const int32_t *zero_point) {
    return *zero_point ? zero_point : NULL;
}

static dnnl_status_t run_piece(const row_piece *piece, const void *shared) {
    const requantize_plan *plan = shared;
    const rescaling *rescale = &plan->rescale;
    const char *x = piece->a;
    /* oneDNN does not promise a reorder in place. */
    if (x == piece->out) {
        memcpy(piece->copy, x, (size_t)piece->length);
        x = piece->copy;
    }

    memory_desc input = vector_layout(plan->input_type, piece->length);
    memory_desc output = vector_layout(plan->output_type, piece->length);
    memory_desc scale = vector_layout(dnnl_f32, 1);
    memory_desc zero = vector_layout(dnnl_s32, 1);
    const argument arguments[] = {
        {.id = DNNL_ARG_FROM, .tensor = &input, .data = x},
        {.id = DNNL_ARG_TO, .tensor = &output, .data = piece->out},
        {.id = SCALE_ARGUMENT, .tensor = &scale, .data = ONEDNN_3 ? &rescale->scale : NULL},
        {.id = DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC,
         .tensor = &zero,
         .data = zero_point_data(&rescale->zero_in)},
        {.id = DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_DST,
         .tensor = &zero,
         .data = zero_point_data(&rescale->zero_out)},
        {0},
    };
    return primitive_execute(piece->primitive, arguments, piece->scratch);
}

static tn_status run(const tn_call *call) {
    const requantize_plan *plan = call->plan;
    dnnl_status_t status = chunks_run(call, &plan->chunks, &plan->reorders, run_piece, plan);
    return translate_status(call, status, "reorder");
}

static void release(const tn_host *host, void *instance, void *memory) {
    (void)host;
    (void)instance;
    requantize_plan *plan = memory;
    chunks_destroy(&plan->reorders);
}

ONEDNN_KERNEL(requantize, TN_I8, TN_U8);
