#include "weights.h"

#include <stdlib.h>
#include <string.h>

weight *weight_create(const engine *tenon, weight **list, borrowed_values values) {
    tn_tensor *constant;
    tn_status status =
        tn_constant_create(tenon->context, &values.tensor, values.release, values.owner, &constant);
    if (status != TN_OK)
        values.release(values.owner);
    check(status);

    weight *added = calloc(1, sizeof *added);
    if (!added) {
        tn_tensor_destroy(constant);
        fail(TN_OUT_OF_MEMORY, "out of memory");
    }
    *added = (weight){.next = *list, .constant = constant};
    *list = added;
    return added;
}

static void destroy_tensor(void *tensor) {
    tn_tensor_destroy(tensor);
}

static borrowed_values row_major_copy(const engine *tenon, const tn_tensor *view) {
    tn_tensor *copy;
    check(
        tn_tensor_create(tenon->internal_context, view->device, view->dtype, view->rank, view->shape, &copy));

    tn_status status = tn_copy(tenon->internal_context, view, copy, NULL);
    if (status != TN_OK)
        tn_tensor_destroy(copy);
    check(status);
    return (borrowed_values){*copy, destroy_tensor, copy};
}

int64_t weight_bytes(const weight *source) {
    return tn_tensor_count(source->constant) * tn_dtype_size(source->constant->dtype);
}

void weight_read(const engine *tenon, const weight *source, void *values) {
    const tn_tensor *constant = source->constant;
    tn_tensor target = tn_tensor_of(values, constant->dtype, constant->rank, constant->shape);
    check(tn_tensor_copy(tenon->context, constant, &target, NULL));
}

bool have_same_bytes(const engine *tenon, const weight *a, const weight *b) {
    enum { CHUNK = 16 << 10 };
    const weight *sides[] = {a, b};
    bool are_equal = weight_bytes(a) == weight_bytes(b);
    for (int64_t done = 0; are_equal && done < weight_bytes(a); done += CHUNK) {
        char chunks[2][CHUNK];
        int64_t count = weight_bytes(a) - done < CHUNK ? weight_bytes(a) - done : CHUNK;
        for (size_t i = 0; i < COUNT_OF(sides); i++) {
            tn_tensor part = tn_tensor_of(sides[i]->constant->data, TN_U8, 1, &count);
            part.flags = sides[i]->constant->flags;
            part.byte_offset = (uint64_t)done;
            tn_tensor target = tn_tensor_of(chunks[i], TN_U8, 1, &count);
            check(tn_tensor_copy(tenon->context, &part, &target, NULL));
        }
        are_equal = memcmp(chunks[0], chunks[1], (size_t)count) == 0;
    }
    return are_equal;
}

static bool is_copy_of(const weight *copy, const tn_tensor *view, const tensor_axes *axes) {
    return copy->constant->dtype == view->dtype && copy->constant->rank == view->rank &&
           copy->view_offset == view->byte_offset && memcmp(&copy->view_axes, axes, sizeof *axes) == 0;
}

typedef struct copy_job {
    const engine *tenon;
    weight *source;
    tn_tensor view; /* A view of a scratch buffer, which copy_view fills with the source's values. */
    weight *copy;
} copy_job;

static void copy_view(void *argument) {
    copy_job *job = argument;
    weight_read(job->tenon, job->source, job->view.data);
    job->copy = weight_create(job->tenon, &job->source->copies, row_major_copy(job->tenon, &job->view));
}

weight *row_major_weight(const engine *tenon, weight *source, tn_dtype dtype, const shape *dims,
                         const buffer_layout *view) {
    specialize_shape(dims);
    specialize(view->offset);
    for (int32_t axis = 0; axis < dims->rank; axis++)
        specialize(view->strides[axis]);

    tensor_axes axes = {0};
    copy_job job = {tenon, source, .view = traced_tensor(NULL, dtype, dims, view, &axes)};
    for (weight *copy = source->copies; copy; copy = copy->next)
        if (is_copy_of(copy, &job.view, &axes))
            return copy;

    /* The source's values may by now exist only in packed form, so read them back first. */
    job.view.data = allocate_or_fail((size_t)weight_bytes(source));
    tn_status status = catch_failure(copy_view, &job);
    free(job.view.data);
    if (status != TN_OK)
        rethrow(status);

    job.copy->view_axes = axes;
    job.copy->view_offset = job.view.byte_offset;
    return job.copy;
}

tn_tensor *upload(const engine *tenon, const tn_tensor *values, int32_t device) {
    tn_device id = tenon->devices[device].id;
    tn_tensor *copy;
    check(tn_tensor_create(tenon->context, id, values->dtype, values->rank, values->shape, &copy));

    tn_status status = tn_tensor_copy(tenon->context, values, copy, NULL);
    if (status == TN_OK)
        status = tn_synchronize(tenon->context, id, NULL);
    if (status != TN_OK)
        tn_tensor_destroy(copy);
    check(status);
    return copy;
}

const tn_tensor *weight_on(const engine *tenon, weight *source, int32_t device, const source_record *reader) {
    if (device == HOST)
        return source->constant;

    if (!source->device_copies[device]) {
        tn_tensor *values = upload(tenon, source->constant, device);
        weight_create(tenon, &source->device_copies[device],
                      (borrowed_values){*values, destroy_tensor, values});
        source->device_readers[device] = reader;
    }
    return source->device_copies[device]->constant;
}

void weight_leave_device(weight *source, int32_t device) {
    weights_free(source->device_copies[device]);
    source->device_copies[device] = NULL;
}

const void *plain_weight_on(const engine *tenon, weight *source, int32_t device) {
    if (!source->plain[device])
        source->plain[device] = upload(tenon, source->constant, device);
    source->plain_users[device]++;
    return source->plain[device]->data;
}

void release_plain_weight(weight *source, int32_t device) {
    if (--source->plain_users[device] > 0)
        return;
    tn_tensor_destroy(source->plain[device]);
    source->plain[device] = NULL;
}

void weight_remove(weight **list, weight *removed) {
    while (*list != removed)
        list = &(*list)->next;
    *list = removed->next;
    removed->next = NULL;
    weights_free(removed);
}

void weights_free(weight *list) {
    while (list) {
        weight *next = list->next;
        weights_free(list->copies);
        for (int32_t device = 0; device < MAX_DEVICES; device++)
            weights_free(list->device_copies[device]);
        tn_tensor_destroy(list->constant);
        free(list->recipe);
        free(list);
        list = next;
    }
}
