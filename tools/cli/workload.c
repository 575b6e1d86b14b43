#include "workload.h"

#include <stdlib.h>
#include <string.h>

#include "base/pool.h"
#include "invocation.h"

/* The call points into the case. */
static int build(invocation *call, const test_case *test) {
    random_source random = {1};
    for (uint32_t i = 0; i < CASE_INPUTS; i++) {
        const input_spec *input = &test->inputs[i];
        if (!input->dtype)
            continue;
        CHECK(library(tn_tensor_create(call->context, (tn_device){0}, input->dtype, input->shape.rank,
                                       input->shape.lengths, &call->inputs[i])));
        fill_input(call->inputs[i], input, &random);
        call->request.input_count = i + 1;
    }
    call->request.attr_count = case_attrs(test, false, call->attrs);
    return invocation_describe_outputs(call, 0);
}

typedef struct subject {
    tn_context *context;
    tn_device device;
    const tn_plan *plan;
    const void *inputs[MAX_INPUTS];
    void *outputs[MAX_OUTPUTS];
    tn_tensor *source, *target; /* For the copy, which has no plan. */
    pool *copiers;
} subject;

static void copy_part(void *argument, int64_t part, int32_t worker) {
    (void)worker;
    const subject *timed = argument;
    int64_t bytes = timed->source->shape[0], parts = tn_context_threads(timed->context);
    int64_t first = bytes * part / parts, end = bytes * (part + 1) / parts;
    memcpy((char *)timed->target->data + first, (const char *)timed->source->data + first,
           (size_t)(end - first));
}

/* On the host the copy gets as many threads as a kernel does. */
static tn_status perform(const subject *timed) {
    if (!timed->source)
        return tn_plan_run(timed->plan, timed->inputs, timed->outputs, NULL);
    if (timed->device.type != TN_DEVICE_CPU || timed->source->shape[0] < 128 << 10)
        return tn_tensor_copy(timed->context, timed->source, timed->target, NULL);
    int32_t threads = tn_context_threads(timed->context);
    pool_run(timed->copiers, threads, threads, copy_part, (void *)timed);
    return TN_OK;
}

static int time_repeats(const subject *timed, int repeats, double *seconds) {
    double start = now_seconds();
    for (int i = 0; i < repeats; i++)
        CHECK(library(perform(timed)));
    CHECK(library(tn_synchronize(timed->context, timed->device, NULL)));
    *seconds = (now_seconds() - start) / repeats;
    return SUCCESS;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The first call warms up and is not counted, unless it took the whole budget on the host. */
static int median_time(const subject *timed, double budget, double *seconds) {
    enum { MOST_SAMPLES = 101 };
    double samples[MOST_SAMPLES];
    CHECK(time_repeats(timed, 1, seconds));
    if (*seconds > budget && timed->device.type == TN_DEVICE_CPU)
        return SUCCESS;
    CHECK(time_repeats(timed, 1, seconds));
    int repeats = 1 + (int)(budget / MOST_SAMPLES / fmax(*seconds, 1e-7)), count = 0;
    for (double end = now_seconds() + budget; count < MOST_SAMPLES && (count < 3 || now_seconds() < end);
         count++)
        CHECK(time_repeats(timed, repeats, &samples[count]));
    qsort(samples, (size_t)count, sizeof *samples, by_value);
    *seconds = samples[count / 2];
    return SUCCESS;
}

static int64_t total_bytes(tn_tensor *const *tensors, uint32_t count) {
    int64_t bytes = 0;
    for (uint32_t i = 0; i < count; i++)
        if (tensors[i])
            bytes += (int64_t)dense_bytes(tensors[i]);
    return bytes;
}

static int time_copy(const invocation *call, tn_device device, double budget, double *seconds) {
    int64_t bytes = (total_bytes(call->inputs, MAX_INPUTS) + total_bytes(call->outputs, MAX_OUTPUTS)) / 2;
    subject timed = {.context = call->context,
                     .device = device,
                     .copiers = pool_create(tn_context_threads(call->context))};
    if (!timed.copiers)
        return failure("out of memory");
    int status = library(tn_tensor_create(call->context, device, TN_U8, 1, &bytes, &timed.source));
    if (status == SUCCESS)
        status = library(tn_tensor_create(call->context, device, TN_U8, 1, &bytes, &timed.target));
    if (status == SUCCESS && device.type == TN_DEVICE_CPU)
        memset(timed.source->data, 1, (size_t)bytes); /* Untouched pages would all be one page of zeros. */
    if (status == SUCCESS)
        status = median_time(&timed, budget, seconds);
    tn_tensor_destroy(timed.source);
    tn_tensor_destroy(timed.target);
    pool_destroy(timed.copiers);
    return status;
}

static int time_backend(invocation *call, const listed_backend *backend, double budget, timing *result) {
    subject timed = {.context = call->context, .device = backend->info->device};
    CHECK(invocation_move(call, timed.device, true));
    tn_plan *plan;
    tn_status prepared =
        tn_prepare(call->context, &call->request,
                   &(tn_options){.size = sizeof(tn_options), .backends = backend->config->name}, &plan);
    if (prepared != TN_OK)
        return prepared == TN_UNSUPPORTED ? SUCCESS : library(prepared);
    timed.plan = plan;
    for (uint32_t i = 0; i < call->request.output_count; i++)
        timed.outputs[i] = call->outputs[i]->data;
    for (uint32_t i = 0; i < call->request.input_count; i++)
        timed.inputs[i] = call->inputs[i] ? call->inputs[i]->data : NULL;
    int status = median_time(&timed, budget, &result->seconds);
    tn_plan_destroy(plan);
    return status == SUCCESS ? time_copy(call, timed.device, budget / 2, &result->copy_seconds) : status;
}

int workload_time(const backend_list *all, const workload *work, double budget,
                  timing results[MAX_BACKENDS]) {
    memset(results, 0, MAX_BACKENDS * sizeof *results);
    const char *op = work->op->schema->name;
    test_case test;
    words problem;
    if (!read_timed_call(work->op, work->call, work->dtype, &test, &problem))
        return failure("cannot time %s: in its call, %s", op, problem.text);
    invocation call;
    int status = invocation_start(&call, all->context, op);
    if (status == SUCCESS)
        status = build(&call, &test);
    for (uint32_t i = 0; i < all->count && status == SUCCESS; i++)
        if (backend_claims(all, &all->backends[i], op, work->dtype))
            status = time_backend(&call, &all->backends[i], budget, &results[i]);
    invocation_free(&call);
    return status;
}
