/* A constant: values that never change, with the forms that backends have made of them.
 *
 * The original stays the caller's memory. It is given back once no plan reads it and a form can restore it,
 * and is restored into memory of our own for as long as something reads it again. */
#ifndef CORE_CALL_CONSTANT_H
#define CORE_CALL_CONSTANT_H

#include "base/tensor.h"
#include "runtime.h"

typedef struct constant constant;

/* On a device with handles, `data` is one. */
typedef struct location {
    void *data;
    uint64_t offset;
} location;

/* With one reference, which is the caller's handle. Offsets into it count from the lowest byte of `values`.
 */
tn_status constant_create(runtime *shared, const layout *values, void (*release)(void *user), void *user,
                          constant **created);

void constant_retain(constant *self);
void constant_release(constant *self);

/* Releases the handle's reference. No new plan can come after it. */
void constant_close(constant *self);

/* For a descriptor with TN_TENSOR_CONSTANT: checks that it lies within its constant, and makes it an ordinary
 * one without data. */
tn_status constant_of_view(const runtime *shared, layout *view, const char *name, constant **found);

/* Where the original is. It stays there until the matching constant_stop_reading. */
tn_status constant_start_reading(constant *self, location *original);
void constant_stop_reading(constant *self);

/* The same for as long as the constant lives. */
tn_status constant_keep_original(constant *self, location *original);

enum { FORM_NAME_SIZE = 64 };

/* What a kernel has asked for. It points into itself. */
typedef struct form_request {
    tn_form form;
    char name[FORM_NAME_SIZE];
} form_request;

/* Finds or makes a form of the view that is input `form.input` of `call`, at `offset` in the constant. The
 * call has no data. The memory lasts as long as the constant. */
tn_status constant_get_form(constant *self, backend *owner, const form_request *wanted, const tn_call *call,
                            uint64_t offset, void **memory);

#endif
