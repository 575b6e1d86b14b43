#include "workload.h"

#include <stdlib.h>
#include <string.h>

#include <tenon/kernel/convert.h>

#include "base/pool.h"

const workload workloads[] = {
    {"frame", "f32", "16x480000 frame_length=400 hop_length=160"},
    {"frame_grad", "f32", "16x400x2998 hop_length=160"},
    {"clip", "f32 bf16", "16777216 min=1 max=2"},
    {"clip", "f32", "65536 min=1 max=2"},
    {"clip_grad", "f32", "16777216 16777216 min=1 max=2"},
    {"requantize", "u8", "16777216 scale_in=127 scale_out=100"},
    {"gaussian", "f32 f64", "shape=16777216 seed=1 dtype=%s"},
    {"eigvals", "f32 f64 c64", "10000x8x8"},
    {"eigvals", "f32", "1000x32x32"},
    {"eigvals", "f64", "128x128"},
    {"add", "f32", "16777216 16777216"},
    {"sub", "f32", "4096x4096 4096"},
    {"mul", "f32", "4096x4096 4096x1"},
    {"div", "f32", "16777216 16777216"},
    {"abs", "f32", "16777216"},
    {"sqrt", "f32", "16777216"},
    {"exp", "f32", "16777216"},
    {"log", "f32", "16777216"},
    {"cast", "f32", "16777216 to=bf16"},
    {"pad", "f32", "4096x4096 pads=3,3,3,3 mode=reflect"},
    {"reduce_sum", "f32", "4096x4096 axes=0"},
    {"reduce_max", "f32", "4096x4096 axes=1"},
    {"cumsum", "f32", "4096x4096 axis=1"},
    {"matmul", "f32 bf16", "1024x1024 1024x1024"},
    {"matmul_integer", "u8", "1024x1024 i8:1024x1024"},
    {"quantize_linear", "f32", "16777216 f32:1"},
    {"dequantize_linear", "u8", "16777216 f32:1"},
    {"frame", NULL, "2x100000 frame_length=400 hop_length=160"},
    {"frame_grad", NULL, "2x400x623 hop_length=160"},
    {"clip", NULL, "1048576 min=1 max=2"},
    {"clip_grad", NULL, "1048576 1048576 min=1 max=2"},
    {"requantize", NULL, "1048576 scale_in=127 scale_out=100"},
    {"gaussian", NULL, "shape=262144 seed=1 dtype=%s"},
    {"eigvals", NULL, "1000x8x8"},
    {"add", NULL, "262144 262144"},
    {"sub", NULL, "262144 262144"},
    {"mul", NULL, "262144 262144"},
    {"div", NULL, "262144 262144"},
    {"abs", NULL, "262144"},
    {"sqrt", NULL, "262144"},
    {"exp", NULL, "262144"},
    {"log", NULL, "262144"},
    {"cast", NULL, "262144 to=f32"},
    {"pad", NULL, "512x512 pads=3,3,3,3"},
    {"reduce_sum", NULL, "512x512 axes=1"},
    {"reduce_max", NULL, "512x512 axes=1"},
    {"cumsum", NULL, "512x512 axis=1"},
    {"matmul", NULL, "256x256 256x256"},
    {"matmul_integer", NULL, "256x256 i8:256x256"},
    {"quantize_linear", NULL, "262144 f32:1"},
    {"dequantize_linear", NULL, "262144 f32:1"},
    {0},
};

bool workload_is_named(const workload *work, char **ops, int op_count) {
    bool named = op_count == 0;
    for (int i = 0; i < op_count; i++)
        named |= strcmp(ops[i], work->op) == 0;
    return named;
}

/* Floats from 0.5 to 2.5 and integers from 1 to 100, on which every operator takes its usual path. */
static void fill(const tn_tensor *tensor) {
    tn_dtype real = tn_dtype_real(tensor->dtype);
    int64_t size = tn_dtype_size(real), bytes = tn_tensor_count(tensor) * tn_dtype_size(tensor->dtype);
    unsigned short state[3] = {1, 2, 3};
    for (char *at = tensor->data; at < (char *)tensor->data + bytes; at += size)
        if (tn_dtype_is_float(real))
            tn_store_float(at, real, 0.5 + 2 * erand48(state));
        else
            tn_store_integer(at, real, real == TN_BOOL ? nrand48(state) % 2 : 1 + nrand48(state) % 100);
}

static int add_input(invocation *call, char *word, tn_dtype dtype) {
    if (strchr(word, ':'))
        CHECK(library(tn_dtype_parse(strsep(&word, ":"), &dtype)));
    int64_t shape[MAX_RANK];
    int32_t rank = 0;
    while (word)
        shape[rank++] = strtoll(strsep(&word, "x"), NULL, 10);
    tn_tensor **input = &call->inputs[call->request.input_count++];
    CHECK(library(tn_tensor_create(call->context, (tn_device){0}, dtype, rank, shape, input)));
    fill(*input);
    return SUCCESS;
}

/* `words` is cut up, and must outlive the call. */
static int build(invocation *call, char *words, tn_dtype dtype) {
    while (words) {
        char *word = strsep(&words, " ");
        CHECK(strchr(word, '=') ? invocation_add_word(call, word) : add_input(call, word, dtype));
    }
    return invocation_describe_outputs(call, 1);
}

typedef struct subject {
    tn_context *context;
    tn_device device;
    const tn_plan *plan;
    const void *inputs[MAX_INPUTS];
    void *output;
    tn_tensor *from, *to; /* For the copy, which has no plan. */
    pool *copiers;
} subject;

static void copy_part(void *argument, int64_t part, int32_t worker) {
    (void)worker;
    const subject *timed = argument;
    int64_t bytes = timed->from->shape[0], parts = tn_context_threads(timed->context);
    int64_t first = bytes * part / parts, end = bytes * (part + 1) / parts;
    memcpy((char *)timed->to->data + first, (const char *)timed->from->data + first, (size_t)(end - first));
}

/* On the host the copy gets as many threads as a kernel does. */
static tn_status perform(const subject *timed) {
    if (!timed->from)
        return tn_plan_run(timed->plan, timed->inputs, &timed->output, NULL);
    if (timed->device.type != TN_DEVICE_CPU || timed->from->shape[0] < 128 << 10)
        return tn_tensor_copy(timed->context, timed->from, timed->to, NULL);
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

static int time_copy(const invocation *call, tn_device device, double budget, double *seconds) {
    int64_t bytes = tn_tensor_count(call->outputs[0]) * tn_dtype_size(call->outputs[0]->dtype);
    for (uint32_t i = 0; i < call->request.input_count; i++)
        bytes += tn_tensor_count(call->inputs[i]) * tn_dtype_size(call->inputs[i]->dtype);
    bytes /= 2;
    subject timed = {.context = call->context,
                     .device = device,
                     .copiers = pool_create(tn_context_threads(call->context))};
    if (!timed.copiers)
        return failure("out of memory");
    int status = library(tn_tensor_create(call->context, device, TN_U8, 1, &bytes, &timed.from));
    if (status == SUCCESS)
        status = library(tn_tensor_create(call->context, device, TN_U8, 1, &bytes, &timed.to));
    if (status == SUCCESS && device.type == TN_DEVICE_CPU)
        memset(timed.from->data, 1, (size_t)bytes); /* Untouched pages would all be one page of zeros. */
    if (status == SUCCESS)
        status = median_time(&timed, budget, seconds);
    tn_tensor_destroy(timed.from);
    tn_tensor_destroy(timed.to);
    pool_destroy(timed.copiers);
    return status;
}

static int time_backend(invocation *call, const member *backend, double budget, timing *result) {
    subject timed = {.context = call->context, .device = backend->info->device};
    CHECK(invocation_move(call, timed.device, true));
    tn_plan *plan;
    tn_status prepared =
        tn_prepare(call->context, &call->request,
                   &(tn_options){.size = sizeof(tn_options), .backends = backend->config->name}, &plan);
    if (prepared != TN_OK)
        return prepared == TN_UNSUPPORTED ? SUCCESS : library(prepared);
    timed.plan = plan;
    timed.output = call->outputs[0]->data;
    for (uint32_t i = 0; i < call->request.input_count; i++)
        timed.inputs[i] = call->inputs[i]->data;
    int status = median_time(&timed, budget, &result->seconds);
    tn_plan_destroy(plan);
    return status == SUCCESS ? time_copy(call, timed.device, budget / 2, &result->copy_seconds) : status;
}

int workload_time(const roster *all, const workload *work, tn_dtype dtype, double budget,
                  timing results[MAX_BACKENDS]) {
    memset(results, 0, MAX_BACKENDS * sizeof *results);
    const char *hole = strstr(work->words, "%s");
    char *words =
        hole ? format("%.*s%s%s", (int)(hole - work->words), work->words, tn_dtype_name(dtype), hole + 2)
             : format("%s", work->words);
    invocation call;
    int status = invocation_start(&call, all->context, work->op);
    if (status == SUCCESS)
        status = build(&call, words, dtype);
    for (uint32_t i = 0; i < all->count && status == SUCCESS; i++)
        if (all->members[i].info &&
            tn_backend_claims(all->context, all->members[i].config->name, work->op, dtype))
            status = time_backend(&call, &all->members[i], budget, &results[i]);
    invocation_free(&call);
    free(words);
    return status;
}
