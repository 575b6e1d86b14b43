#include "constant.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/float_mode.h"
#include "ops/op.h"

typedef struct stored_form {
    struct stored_form *next;
    backend *owner;
    form_request request;
    checked_tensor view; /* Its byte_offset counts from the constant's lowest byte. */
    slab_piece memory;
    bool is_packed;
} stored_form;

/* How to release the original: through the caller's function, or by freeing a restored copy. */
typedef struct borrowed_original {
    void (*release)(void *user);
    void *user;
    void *restored;
} borrowed_original;

struct constant {
    runtime *shared;
    device_ref device;
    uint64_t span;
    uintptr_t alignment_mask; /* Of the original's dtype. No view may need a stricter alignment. */
    atomic_long references;

    /* The runtime's gate for constants guards the rest. */
    bool has_original;
    bool is_kept;   /* The original stays for as long as the constant lives. */
    bool is_closed; /* The caller has destroyed its handle. */
    location original;
    borrowed_original borrowed;
    int64_t readers;
    stored_form *forms;
    const stored_form *restorer; /* NULL, or a form that can unpack every byte of the original. */
};

tn_status constant_create(runtime *shared, const checked_tensor *values, void (*release)(void *user),
                          void *user, constant **created) {
    const tn_tensor *tensor = &values->tensor;
    device_ref device;
    TRY(device_open(&shared->registry, tensor->device, &device));

    if (tensor->flags & TN_TENSOR_CONSTANT)
        return invalid("the values are a constant already");
    if (values->count > 0 && !tensor->data)
        return invalid("the data of the values is NULL");
    uintptr_t start = tensor->byte_offset + (device_has_handles(&device) ? 0 : (uintptr_t)tensor->data);
    if (values->count > 0 && start & alignment_mask(tensor->dtype))
        return invalid("the values are not aligned to their element size");

    constant *self = malloc(sizeof *self);
    if (!self)
        return out_of_memory();
    *self = (constant){
        .shared = shared,
        .device = device,
        .span = (uint64_t)(values->high - values->low),
        .alignment_mask = alignment_mask(values->tensor.dtype),
        .references = 1,
        .has_original = true,
        .original = {.data = values->tensor.data,
                     .offset = values->tensor.byte_offset + (uint64_t)values->low},
        .borrowed = {.release = release, .user = user},
    };
    *created = self;
    return TN_OK;
}

static void release_original(const device_ref *device, borrowed_original borrowed) {
    if (borrowed.release)
        borrowed.release(borrowed.user);
    if (borrowed.restored)
        device_free(device, borrowed.restored);
}

/* Returns what to pass to leave_gate: false if this thread is inside already, where a plugin's log message
 * may bring it. */
static bool enter_gate(constant *self) {
    return gate_close(&self->shared->constants);
}

/* Releases the original if nothing needs it. That happens outside the gate, since the caller's release
 * function may do anything. */
static void leave_gate(constant *self, bool entered) {
    if (!entered)
        return;

    borrowed_original unneeded = {0};
    bool is_needed = self->readers > 0 || self->is_kept || !(self->restorer || self->is_closed);
    if (!is_needed && (self->borrowed.release || self->borrowed.restored)) {
        unneeded = self->borrowed;
        self->borrowed = (borrowed_original){0};
        self->has_original = false;
    }

    gate_open(&self->shared->constants, &self->shared->log);
    release_original(&self->device, unneeded);
}

void constant_retain(constant *self) {
    atomic_fetch_add(&self->references, 1);
}

static void free_form(const constant *self, stored_form *stored) {
    const tn_form *form = &stored->request.form;
    if (form->release && stored->is_packed)
        form->release(&stored->owner->host, stored->owner->instance, form, stored->memory.data);
    slab_free(&self->device, stored->memory);
    free(stored);
}

void constant_release(constant *self) {
    if (atomic_fetch_sub(&self->references, 1) != 1)
        return;

    while (self->forms) {
        stored_form *first = self->forms;
        self->forms = first->next;
        free_form(self, first);
    }
    release_original(&self->device, self->borrowed);
    free(self);
}

void constant_close(constant *self) {
    bool entered = enter_gate(self);
    self->is_closed = true;
    leave_gate(self, entered);
    constant_release(self);
}

tn_status constant_of_view(const runtime *shared, checked_tensor *view, const char *name, constant **found) {
    tn_tensor *tensor = &view->tensor;
    constant *self = tensor->data;
    if (!self)
        return invalid("%s is marked as a constant, but its data is NULL", name);
    if (self->shared != shared)
        return invalid("%s is a constant of another context", name);
    if (!same_device(tensor->device, self->device.id))
        return invalid("%s is a view of a constant on another device", name);

    uint64_t offset = tensor->byte_offset;
    bool is_inside =
        offset <= self->span && offset >= (uint64_t)-view->low && (uint64_t)view->high <= self->span - offset;
    if (view->count > 0 && !is_inside)
        return invalid("%s, which is %s at byte %" PRIu64 ", reaches outside the %" PRIu64
                       " bytes of its constant",
                       name, SHAPE_OF(tensor), offset, self->span);
    if (offset & alignment_mask(tensor->dtype) || alignment_mask(tensor->dtype) > self->alignment_mask)
        return invalid("%s is not aligned to its element size within its constant", name);

    tensor->flags = TN_TENSOR_READ_ONLY;
    tensor->data = NULL;
    *found = self;
    return TN_OK;
}

/* The view at `offset` from `start`, described as a kernel gets it. */
static tn_tensor view_at(const constant *self, const tn_tensor *view, location start, uint64_t offset) {
    tn_tensor placed = *view;
    placed.data = start.data;
    placed.byte_offset = start.offset + offset;
    if (!device_has_handles(&self->device)) {
        placed.data = (void *)((uintptr_t)placed.data + placed.byte_offset);
        placed.byte_offset = 0;
    }
    return placed;
}

/* Follows a plugin's pack or unpack, which may have left work enqueued on the device. */
static tn_status finish_work(const constant *self, const backend *owner, tn_status returned,
                             const char *work) {
    tn_status status =
        returned == TN_OK ? device_synchronize(&self->device, NULL) : backend_failure(returned);
    if (status == TN_OK)
        return TN_OK;
    if (status == TN_UNSUPPORTED)
        status = TN_FAILED; /* It is too late to refuse. */
    return fail(status, "backend %s could not %s a constant: %s", backend_name(owner), work, tn_last_error());
}

static tn_status restore_original(constant *self) {
    if (self->has_original)
        return TN_OK;

    const stored_form *source = self->restorer;
    location restored = {0};
    TRY(device_allocate(&self->device, self->span, &restored.data));
    tn_tensor values = view_at(self, &source->view.tensor, restored, source->view.tensor.byte_offset);
    values.flags = 0;

    const tn_form *form = &source->request.form;
    femode_t callers_mode = float_mode_set_default();
    tn_status status =
        form->unpack(&source->owner->host, source->owner->instance, form, source->memory.data, &values);
    float_mode_restore(callers_mode);

    status = finish_work(self, source->owner, status, "unpack");
    if (status != TN_OK) {
        device_free(&self->device, restored.data);
        return status;
    }

    self->original = restored;
    self->borrowed.restored = restored.data;
    self->has_original = true;
    return TN_OK;
}

static tn_status read_original(constant *self, bool keep, location *original) {
    bool entered = enter_gate(self);
    tn_status status = restore_original(self);
    if (status == TN_OK && keep)
        self->is_kept = true;
    else if (status == TN_OK)
        self->readers++;
    *original = self->original;
    leave_gate(self, entered);
    return status;
}

tn_status constant_start_reading(constant *self, location *original) {
    return read_original(self, false, original);
}

tn_status constant_keep_original(constant *self, location *original) {
    return read_original(self, true, original);
}

void constant_stop_reading(constant *self) {
    bool entered = enter_gate(self);
    self->readers--;
    leave_gate(self, entered);
}

static bool is_form_of(const stored_form *stored, const backend *owner, const form_request *wanted,
                       const checked_tensor *view) {
    return stored->owner == owner && strcmp(stored->request.name, wanted->name) == 0 &&
           stored->request.form.bytes == wanted->form.bytes &&
           stored->view.tensor.byte_offset == view->tensor.byte_offset && same_layout(&stored->view, view);
}

static tn_status pack(constant *self, stored_form *stored, tn_call call) {
    const tn_form *form = &stored->request.form;

    /* Only the packed input gets data. */
    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS];
    memcpy(inputs, call.inputs, call.input_count * sizeof(const tn_tensor *));
    tn_tensor values = view_at(self, inputs[form->input], self->original, stored->view.tensor.byte_offset);
    inputs[form->input] = &values;
    call.inputs = inputs;

    TRY(slab_cut(&self->shared->form_slab, &self->device, form->bytes, &stored->memory));
    femode_t callers_mode = float_mode_set_default();
    tn_status returned = form->pack(&call, form, stored->memory.data);
    float_mode_restore(callers_mode);

    stored->is_packed = returned == TN_OK;
    return finish_work(self, stored->owner, returned, "pack");
}

static tn_status add_form(constant *self, backend *owner, const form_request *wanted, const tn_call *call,
                          const checked_tensor *view, stored_form **added) {
    TRY(restore_original(self));

    stored_form *stored = malloc(sizeof *stored);
    if (!stored)
        return out_of_memory();
    *stored = (stored_form){.owner = owner, .request = *wanted};
    stored->request.form.name = stored->request.name;
    tensor_check(&stored->view, &view->tensor, "");

    tn_status status = pack(self, stored, *call);
    if (status != TN_OK) {
        free_form(self, stored);
        return status;
    }

    bool is_whole = (uint64_t)(view->high - view->low) == self->span && tensor_is_dense(view);
    if (is_whole && stored->request.form.unpack && self->span > 0)
        self->restorer = stored;
    stored->next = self->forms;
    *added = self->forms = stored;
    return TN_OK;
}

tn_status constant_get_form(constant *self, backend *owner, const form_request *wanted, const tn_call *call,
                            uint64_t offset, void **memory) {
    checked_tensor view;
    TRY(tensor_check(&view, call->inputs[wanted->form.input], "a constant"));
    view.tensor.byte_offset = offset;

    bool entered = enter_gate(self);
    stored_form *stored = self->forms;
    while (stored && !is_form_of(stored, owner, wanted, &view))
        stored = stored->next;
    tn_status status = stored ? TN_OK : add_form(self, owner, wanted, call, &view, &stored);
    leave_gate(self, entered);

    if (status == TN_OK)
        *memory = stored->memory.data;
    return status;
}
