/* A Tenon backend for one OpenCL 1.2 device. A tensor's `data` is a cl_mem, and a stream is a
 * cl_command_queue. device.c has the memory and the queues, ops.c turns calls into launches, and kernels.cl
 * runs on the device. */
#ifndef OPENCL_H
#define OPENCL_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <tenon/plugin.h>

/* The backend's instance. Each of Tenon's contexts has one. */
typedef struct backend {
    cl_device_id device;
    char device_name[256];
    size_t max_group_axis; /* The limit of a work group's first axis, the only axis that launches use. */
    cl_context context;
    cl_command_queue default_queue;
    cl_program program;
} backend;

extern const tn_kernel *const kernels[];

/* Turns the result of an OpenCL function into a status with a reason. */
tn_status check(const tn_host *host, cl_int error, const char *function);

#define TRY(expression)                                                                                      \
    do {                                                                                                     \
        tn_status tried = (expression);                                                                      \
        if (tried != TN_OK)                                                                                  \
            return tried;                                                                                    \
    } while (0)

#define CL(host, function, ...) check(host, function(__VA_ARGS__), #function)

static inline cl_command_queue queue_of(const backend *self, void *stream) {
    return stream ? stream : self->default_queue;
}

#endif
