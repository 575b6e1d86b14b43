/* The device, with its memory and its queues, and the plugin's table. */
#include <stdlib.h>
#include <string.h>

#include "opencl.h"

#define UNUSED __attribute__((unused))

/* The assembler puts the text of the kernels into the library. */
extern const char kernel_source[] __attribute__((visibility("hidden")));
__asm__(".pushsection .rodata\n kernel_source: .incbin \"kernels.cl\"\n .byte 0\n .popsection");

tn_status check(const tn_host *host, cl_int error, const char *function) {
    switch (error) {
    case CL_SUCCESS:
        return TN_OK;
    case CL_INVALID_BUFFER_SIZE:
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
        return tn_fail(host, TN_OUT_OF_MEMORY, "%s: out of memory (OpenCL error %d)", function, error);
    default:
        return tn_fail(host, TN_FAILED, "%s: OpenCL error %d", function, error);
    }
}

/* ---- Memory and streams. There is one device, so the index is always 0. ---- */

static tn_status count_devices(UNUSED const tn_host *host, UNUSED void *instance, int32_t *count) {
    *count = 1;
    return TN_OK;
}

static tn_status allocate(const tn_host *host, void *instance, UNUSED int32_t index, uint64_t bytes,
                          void **data) {
    const backend *self = instance;
    cl_int error;
    *data = clCreateBuffer(self->context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    return check(host, error, "clCreateBuffer");
}

/* OpenCL keeps a buffer until the work that uses it is done, as Tenon requires. */
static tn_status free_buffer(const tn_host *host, UNUSED void *instance, UNUSED int32_t index, void *data) {
    return CL(host, clReleaseMemObject, data);
}

/* A copy to or from the host blocks, since the host's memory may go away afterwards. */
static tn_status copy(const tn_host *host, void *instance, UNUSED int32_t index, const tn_copy_request *job) {
    cl_command_queue queue = queue_of(instance, job->stream);
    switch (job->direction) {
    case TN_COPY_TO_DEVICE:
        return CL(host, clEnqueueWriteBuffer, queue, job->to, CL_TRUE, job->to_offset, job->bytes,
                  (const char *)job->from + job->from_offset, 0, NULL, NULL);
    case TN_COPY_TO_HOST:
        return CL(host, clEnqueueReadBuffer, queue, (cl_mem)job->from, CL_TRUE, job->from_offset, job->bytes,
                  (char *)job->to + job->to_offset, 0, NULL, NULL);
    default:
        return CL(host, clEnqueueCopyBuffer, queue, (cl_mem)job->from, job->to, job->from_offset,
                  job->to_offset, job->bytes, 0, NULL, NULL);
    }
}

static tn_status synchronize(const tn_host *host, void *instance, UNUSED int32_t index, void *stream) {
    return CL(host, clFinish, queue_of(instance, stream));
}

static tn_status create_stream(const tn_host *host, void *instance, UNUSED int32_t index, void **stream) {
    const backend *self = instance;
    cl_int error;
    *stream = clCreateCommandQueue(self->context, self->device, 0, &error);
    return check(host, error, "clCreateCommandQueue");
}

static tn_status destroy_stream(const tn_host *host, UNUSED void *instance, UNUSED int32_t index,
                                void *stream) {
    return CL(host, clReleaseCommandQueue, stream);
}

static const void *extension(UNUSED const tn_host *host, UNUSED void *instance, const char *name) {
    static const tn_device_extension device = {
        .size = sizeof device,
        .flags = TN_DEVICE_HANDLES, /* A cl_mem is no address, so kernels get each byte_offset apart. */
        .count = count_devices,
        .allocate = allocate,
        .free = free_buffer,
        .copy = copy,
        .synchronize = synchronize,
        .stream_create = create_stream,
        .stream_destroy = destroy_stream,
    };
    return strcmp(name, TN_DEVICE_EXTENSION) == 0 ? &device : NULL;
}

/* ---- The instance. TN_UNAVAILABLE makes Tenon skip the backend, and `tenon backends` shows why. ---- */

enum { MAX_CHOICES = 16 };

/* Reads `option.NAME` of the ini section as an index below `count`. */
static tn_status choose(const tn_host *host, const char *name, cl_uint count, unsigned long *index) {
    const char *option = host->option(host, name);
    const char *text = option ? option : "0";
    char *end;
    *index = strtoul(text, &end, 10);
    if (end == text || *end || *index >= count || *index >= MAX_CHOICES)
        return tn_fail(host, TN_UNAVAILABLE, "there is no OpenCL %s '%s': this machine has %u", name, text,
                       count);
    return TN_OK;
}

static tn_status find_device(const tn_host *host, backend *self) {
    cl_platform_id platforms[MAX_CHOICES];
    cl_device_id devices[MAX_CHOICES];
    cl_uint platform_count = 0, device_count = 0; /* Finding none is an error that leaves these alone. */
    unsigned long platform, device;
    clGetPlatformIDs(MAX_CHOICES, platforms, &platform_count);
    TRY(choose(host, "platform", platform_count, &platform));
    clGetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, MAX_CHOICES, devices, &device_count);
    TRY(choose(host, "device", device_count, &device));
    self->device = devices[device];

    size_t group_axes[MAX_CHOICES];
    TRY(CL(host, clGetDeviceInfo, self->device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof group_axes, group_axes,
           NULL));
    self->max_group_axis = group_axes[0];
    return CL(host, clGetDeviceInfo, self->device, CL_DEVICE_NAME, sizeof self->device_name,
              self->device_name, NULL);
}

/* Tenon's division is exact, and by default OpenCL's is not. */
static tn_status build_program(const tn_host *host, backend *self) {
    cl_int error;
    self->program =
        clCreateProgramWithSource(self->context, 1, (const char *[]){kernel_source}, NULL, &error);
    TRY(check(host, error, "clCreateProgramWithSource"));
    error = clBuildProgram(self->program, 0, NULL, "-cl-fp32-correctly-rounded-divide-sqrt", NULL, NULL);
    if (error == CL_SUCCESS)
        return TN_OK;

    char log[16384] = "";
    clGetProgramBuildInfo(self->program, self->device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    return tn_fail(host, TN_UNAVAILABLE, "the kernels do not build (OpenCL error %d): %s", error, log);
}

static tn_status start(const tn_host *host, backend *self) {
    TRY(find_device(host, self));
    cl_int error;
    self->context = clCreateContext(NULL, 1, &self->device, NULL, NULL, &error);
    TRY(check(host, error, "clCreateContext"));
    TRY(create_stream(host, self, 0, (void **)&self->default_queue));
    return build_program(host, self);
}

static void destroy(UNUSED const tn_host *host, void *instance) {
    backend *self = instance;
    if (self->program)
        clReleaseProgram(self->program);
    if (self->default_queue)
        clReleaseCommandQueue(self->default_queue);
    if (self->context)
        clReleaseContext(self->context);
    free(self);
}

static tn_status create(const tn_host *host, void **instance) {
    *instance = calloc(1, sizeof(backend));
    if (!*instance)
        return tn_fail(host, TN_OUT_OF_MEMORY, "out of memory");
    tn_status status = start(host, *instance);
    if (status != TN_OK)
        destroy(host, *instance);
    return status;
}

static const char *device_name(UNUSED const tn_host *host, void *instance) {
    return ((const backend *)instance)->device_name;
}

static const tn_plugin plugin = {
    .size = sizeof(tn_plugin),
    .abi_version = TN_ABI_VERSION,
    .version = "1.0.0",
    .device = "opencl",
    .kernels = kernels,
    .create = create,
    .destroy = destroy,
    .isa = device_name,
    .extension = extension,
    .flags = TN_PLUGIN_SHARES_PLANS,
};

const tn_plugin *tn_plugin_entry(uint32_t oldest_abi, uint32_t newest_abi) {
    return tn_plugin_offer(&plugin, oldest_abi, newest_abi);
}
