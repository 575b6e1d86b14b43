#include "producer.h"

typedef struct identity {
    const char *op;
    bool is_binary;
    double scalar;
} identity;

static const identity identities[] = {{.op = "clip"},
                                      {.op = "cast"},
                                      {.op = "add", .is_binary = true, .scalar = 0},
                                      {.op = "sub", .is_binary = true, .scalar = 0},
                                      {.op = "mul", .is_binary = true, .scalar = 1},
                                      {.op = "div", .is_binary = true, .scalar = 1}};

static tn_status upload_scalar(const buffer *operand, double value, tn_tensor **scalar) {
    const placement *where = &operand->where;
    tn_tensor *host = dense_make(operand->tensor.dtype, 0, NULL);
    memset(host->data, 0, dense_bytes(host));
    set_part(host, 0, value);

    tn_status status = tn_tensor_create(where->context, where->device, host->dtype, 0, NULL, scalar);
    if (status == TN_OK)
        status = tn_tensor_copy(where->context, host, *scalar, where->stream);
    release(host);
    return status;
}

static bool try_identity(const backend_ref *subject, const buffer *operand, const identity *call,
                         producer *made) {
    if (!tn_backend_claims(subject->context, subject->backend, call->op, operand->tensor.dtype))
        return false;
    if (call->is_binary && upload_scalar(operand, call->scalar, &made->scalar) != TN_OK)
        return false;

    tn_tensor staged = operand->tensor;
    staged.data = operand->staging->data;
    tn_attr to = {.name = "to", .value = tn_dtype_value(staged.dtype)};
    tn_request request = {.size = sizeof request,
                          .op = call->op,
                          .inputs = (const tn_tensor *[]){&staged, made->scalar},
                          .input_count = 1 + call->is_binary,
                          .outputs = (const tn_tensor *[]){&operand->tensor},
                          .output_count = 1,
                          .attrs = &to,
                          .attr_count = strcmp(call->op, "cast") == 0};

    tn_options options = {.size = sizeof options, .backends = subject->backend};
    if (tn_prepare(subject->context, &request, &options, &made->plan) != TN_OK)
        return false;
    return !tn_plan_waits(made->plan) && tn_plan_workspace_size(made->plan) == 0;
}

producer producer_open(const backend_ref *subject, const buffer *operand) {
    producer made = {0};
    for (size_t i = 0; operand->staging && operand->islands == 1 && i < COUNT_OF(identities); i++) {
        if (try_identity(subject, operand, &identities[i], &made))
            break;
        producer_close(&made);
    }
    return made;
}

tn_status producer_run(const producer *self, const buffer *operand) {
    const void *inputs[] = {operand->staging->data, self->scalar ? self->scalar->data : NULL};
    tn_options options = {.size = sizeof options, .stream = operand->where.stream};
    return tn_plan_run(self->plan, inputs, &operand->tensor.data, &options);
}

void producer_close(producer *self) {
    tn_plan_destroy(self->plan);
    tn_tensor_destroy(self->scalar);
    *self = (producer){0};
}
