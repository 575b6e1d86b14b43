#include "job.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include <tenon/kernel/convert.h>

static tn_context *context;
static tn_options options = {.size = sizeof(tn_options)};
static tn_device device = {TN_DEVICE_CPU, 0};
static tn_tensor *made[256];
static size_t made_count;

void job_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(1);
}

static void check(tn_status status) {
    if (status != TN_OK)
        job_fail("%s", tn_last_error());
}

void job_start(const char *backends) {
    check(tn_context_create(NULL, &context));
    options.backends = backends;
    if (!backends)
        return;

    char first[64];
    const tn_backend_info *info;
    snprintf(first, sizeof first, "%.*s", (int)strcspn(backends, ", "), backends);
    check(tn_backend_load(context, first, &info));
    device = info->device;
}

void job_release(void) {
    while (made_count)
        tn_tensor_destroy(made[--made_count]);
}

void job_end(void) {
    job_release();
    tn_context_destroy(context);
}

int64_t count_argument(const char *text, int64_t max) {
    char *end;
    errno = 0;
    long long count = strtoll(text, &end, 10);
    if (errno || *end || count < 2 || count > max)
        job_fail("the count is '%s'; it must be a whole number from 2 to %lld", text, (long long)max);
    return count;
}

static tn_tensor *create(tn_device on, tn_dtype dtype, int32_t rank, const int64_t *shape) {
    if (made_count == sizeof made / sizeof(tn_tensor *))
        job_fail("too many tensors since the last job_release");
    check(tn_tensor_create(context, on, dtype, rank, shape, &made[made_count]));
    return made[made_count++];
}

tn_tensor *host_tensor(tn_dtype dtype, int32_t rank, const int64_t *shape) {
    return create((tn_device){TN_DEVICE_CPU, 0}, dtype, rank, shape);
}

static tn_tensor *moved(tn_tensor *tensor, tn_device to) {
    if (tensor->device.type == to.type)
        return tensor;
    tn_tensor *copy = create(to, tensor->dtype, tensor->rank, tensor->shape);
    check(tn_tensor_copy(context, tensor, copy, NULL));
    return copy;
}

tn_tensor *to_device(tn_tensor *tensor) {
    return moved(tensor, device);
}

tn_tensor *to_host(tn_tensor *tensor) {
    return moved(tensor, (tn_device){TN_DEVICE_CPU, 0});
}

tn_tensor *scalar(tn_dtype dtype, double value) {
    tn_tensor *tensor = host_tensor(dtype, 0, NULL);
    tn_cast_element(tensor->data, dtype, &value, TN_F64);
    return to_device(tensor);
}

tn_tensor *run_step(const step *what) {
    tn_request request = {
        .size = sizeof request, .op = what->op, .inputs = what->inputs, .attrs = what->attrs};
    for (uint32_t i = 0; i < MAX_STEP_INPUTS; i++)
        if (what->inputs[i])
            request.input_count = i + 1;
    while (request.attr_count < MAX_STEP_ATTRS && what->attrs[request.attr_count].name)
        request.attr_count++;

    tn_tensor *described;
    check(tn_output_describe(context, &request, 0, &described));
    tn_tensor *result = create(device, described->dtype, described->rank, described->shape);
    tn_tensor_destroy(described);

    request.outputs = (const tn_tensor *const *)&result;
    request.output_count = 1;
    check(tn_run(context, &request, &options));
    return result;
}
