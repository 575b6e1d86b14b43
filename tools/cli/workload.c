#include "workload.h"

#include <stdlib.h>
#include <string.h>

#include "conformance/data/call_text.h"
#include "core/base/pool.h"
#include "timed_call.h"

/* What is timed: a plan's run, or a copy. */
typedef struct timed_work {
    tn_context *context;
    tn_device device;
    const tn_plan *plan;
    const timed_call *call;
    tn_tensor *source, *target; /* For the copy, which has no plan. */
    pool *copiers;
} timed_work;

static void copy_part(void *argument, int64_t part, int32_t worker) {
    (void)worker;
    const timed_work *timed = argument;
    int64_t bytes = timed->source->shape[0], parts = tn_context_threads(timed->context);
    int64_t first = bytes * part / parts, end = bytes * (part + 1) / parts;
    memcpy((char *)timed->target->data + first, (const char *)timed->source->data + first,
           (size_t)(end - first));
}

/* On the host, a large copy gets as many threads as a kernel does. */
static tn_status perform(const timed_work *timed) {
    enum { MIN_PARALLEL_BYTES = 128 << 10 };
    if (!timed->source)
        return tn_plan_run(timed->plan, timed->call->input_data, timed->call->output_data, NULL);
    if (timed->device.type != TN_DEVICE_CPU || timed->source->shape[0] < MIN_PARALLEL_BYTES)
        return tn_tensor_copy(timed->context, timed->source, timed->target, NULL);

    int32_t threads = tn_context_threads(timed->context);
    pool_run(timed->copiers, threads, threads, copy_part, (void *)timed);
    return TN_OK;
}

static int time_repeats(const timed_work *timed, int repeats, double *seconds) {
    /* A call in place feeds on its own results, which would soon be subnormal or infinite. */
    enum { MAX_IN_PLACE = 4 };
    if (timed->call && timed->call->pristine) {
        CHECK(library(tn_tensor_copy(timed->context, timed->call->pristine, timed->call->overwritten, NULL)));
        CHECK(library(tn_synchronize(timed->context, timed->device, NULL)));
        repeats = repeats < MAX_IN_PLACE ? repeats : MAX_IN_PLACE;
    }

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
static int median_time(const timed_work *timed, double budget, double *seconds) {
    enum { MIN_SAMPLES = 3, MAX_SAMPLES = 101 };
    double samples[MAX_SAMPLES];
    CHECK(time_repeats(timed, 1, seconds));
    if (*seconds > budget && timed->device.type == TN_DEVICE_CPU)
        return SUCCESS;

    /* A sample repeats a short call, so that MAX_SAMPLES of them fill the budget. */
    CHECK(time_repeats(timed, 1, seconds));
    int repeats = 1 + (int)(budget / MAX_SAMPLES / fmax(*seconds, 1e-7));

    double deadline = now_seconds() + budget;
    int count = 0;
    for (; count < MAX_SAMPLES && (count < MIN_SAMPLES || now_seconds() < deadline); count++)
        CHECK(time_repeats(timed, repeats, &samples[count]));

    qsort(samples, (size_t)count, sizeof *samples, by_value);
    *seconds = samples[count / 2];
    return SUCCESS;
}

static int time_copy(const timed_call *call, tn_device device, double budget, double *seconds) {
    int64_t bytes = call->bytes / 2;
    timed_work timed = {.context = call->context,
                        .device = device,
                        .copiers = pool_create(tn_context_threads(call->context))};
    if (!timed.copiers)
        return failure("out of memory");

    int status = library(tn_tensor_create(call->context, device, TN_U8, 1, &bytes, &timed.source));
    if (status == SUCCESS)
        status = library(tn_tensor_create(call->context, device, TN_U8, 1, &bytes, &timed.target));

    /* The source's untouched pages would all be one page of zeros, and the target's would cost faults. */
    if (status == SUCCESS && device.type == TN_DEVICE_CPU) {
        memset(timed.source->data, 1, (size_t)bytes);
        memset(timed.target->data, 1, (size_t)bytes);
    }
    if (status == SUCCESS)
        status = median_time(&timed, budget, seconds);

    tn_tensor_destroy(timed.source);
    tn_tensor_destroy(timed.target);
    pool_destroy(timed.copiers);
    return status;
}

static int verify_plan(const timed_work *timed, const listed_backend *backend, timing *result) {
    CHECK(library(perform(timed)));
    CHECK(timed_call_verify(timed->call, timed->plan, &result->is_wrong));
    if (result->is_wrong)
        complain("%s is not ranked for %s.%s, since its result is wrong: %s", backend->config->name,
                 timed->call->request.op, tn_dtype_name(timed->call->dtype), tn_last_error());
    return SUCCESS;
}

static int time_plan(const timed_work *timed, const listed_backend *backend, timing_rules rules,
                     timing *result) {
    if (rules.verifies && strcmp(backend->config->name, REFERENCE) != 0)
        CHECK(verify_plan(timed, backend, result));
    if (result->is_wrong)
        return SUCCESS;

    CHECK(median_time(timed, rules.budget, &result->seconds));
    return time_copy(timed->call, timed->device, rules.budget / 2, &result->copy_seconds);
}

static int prepare_and_time(const timed_call *call, const listed_backend *backend, timing_rules rules,
                            timing *result) {
    tn_plan *plan;
    tn_status prepared =
        tn_prepare(call->context, &call->request,
                   &(tn_options){.size = sizeof(tn_options), .backends = backend->config->name}, &plan);
    if (prepared == TN_UNSUPPORTED && rules.tells_refusals)
        complain("%s", tn_last_error());
    if (prepared != TN_OK)
        return prepared == TN_UNSUPPORTED ? SUCCESS : library(prepared);

    timed_work timed = {
        .context = call->context, .device = backend->info->device, .plan = plan, .call = call};
    int status = time_plan(&timed, backend, rules, result);
    tn_plan_destroy(plan);
    return status;
}

int workload_time_on(const backend_list *all, const workload *work, const listed_backend *backend,
                     timing_rules rules, timing *result) {
    *result = (timing){0};
    if (!backend_claims(all, backend, work->op->schema->name, work->test.dtype))
        return SUCCESS;

    test_case test = work->test;
    const char *seed = work->op->check->seed_attr;
    if (seed && get_attr(&test, seed).type == TN_VALUE_NONE)
        set_attr(&test, seed, tn_u64(1)); /* So that the reference can repeat the call. */

    timed_call call;
    int status = timed_call_open(&call, all->context, work->op->schema, &test, backend->info->device);
    if (status == SUCCESS && work->op->check->untouched_bytes)
        call.bytes -= work->op->check->untouched_bytes(&test, &call.outline);
    if (status == SUCCESS)
        status = prepare_and_time(&call, backend, rules, result);
    if (status == SUCCESS && work->op->check->operations)
        result->operations = work->op->check->operations(&test, &call.outline);
    result->bytes = call.bytes;
    timed_call_close(&call);
    return status;
}

int workload_read(workload *work, const checked_op *op, const char *call, tn_dtype dtype) {
    words problem;
    work->op = op;
    if (!read_call_text(op->schema, call, dtype, &work->test, &problem))
        return failure("cannot time %s: in its call, %s", op->schema->name, problem.text);

    work->test.dtype = dtype;
    give_usual_values(op, &work->test);
    return SUCCESS;
}

int workload_time(const backend_list *all, const workload *work, timing_rules rules,
                  timing results[TN_MAX_BACKENDS]) {
    memset(results, 0, TN_MAX_BACKENDS * sizeof *results);
    for (uint32_t i = 0; i < all->count; i++)
        CHECK(workload_time_on(all, work, &all->backends[i], rules, &results[i]));
    return SUCCESS;
}
