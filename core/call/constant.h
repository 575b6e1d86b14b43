/* A constant: values that never change, and the forms (such as packed weights) that backends have made of
 * them.
 *
 * The original values are borrowed from the caller. They are released once no plan reads them and some form
 * can restore them. If something reads the original again, it is unpacked into memory that Tenon allocates,
 * for as long as it is read. */
#ifndef CORE_CALL_CONSTANT_H
#define CORE_CALL_CONSTANT_H

#include "base/tensor.h"
#include "runtime.h"

typedef struct constant constant;

/* On a device with handles, `data` is a handle. */
typedef struct location {
    void *data;
    uint64_t offset;
} location;

/* The constant starts with one reference, for the caller's handle. Offsets into the constant count from the
 * lowest byte of `values`. */
tn_status constant_create(runtime *shared, const checked_tensor *values, void (*release)(void *user),
                          void *user, constant **created);

void constant_retain(constant *self);
void constant_release(constant *self);

/* Releases the handle's reference. No new plan can use the constant afterwards. */
void constant_close(constant *self);

/* For a view with TN_TENSOR_CONSTANT: finds the constant, checks that the view lies within it, and makes the
 * view an ordinary read-only tensor without data. */
tn_status constant_of_view(const runtime *shared, checked_tensor *view, const char *name, constant **found);

/* Gives the place of the original, which stays there until the matching constant_stop_reading. */
tn_status constant_start_reading(constant *self, location *original);
void constant_stop_reading(constant *self);

/* As constant_start_reading, but the original stays for as long as the constant lives. */
tn_status constant_keep_original(constant *self, location *original);

enum { FORM_NAME_SIZE = 64 };

/* The form that a kernel has asked for. `form.name` points to `name`. */
typedef struct form_request {
    tn_form form;
    char name[FORM_NAME_SIZE];
} form_request;

/* Finds or makes a form of the view that is input `form.input` of `call`, at `offset` in the constant. The
 * call has no data. The memory lasts as long as the constant. */
tn_status constant_get_form(constant *self, backend *owner, const form_request *wanted, const tn_call *call,
                            uint64_t offset, void **memory);

#endif
