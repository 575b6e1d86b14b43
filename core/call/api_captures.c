/* The API's captures, which the device's provider records and replays. */
#include <stdlib.h>

#include "capturing.h"
#include "context.h"
#include "plan.h"

_Thread_local bool is_capturing;

struct tn_capture {
    tn_context *retained;
    device_ref device;
    void *captured;
};

/* Another plugin's kernel on the same device has never promised that its runs can be recorded. */
int32_t tn_plan_can_capture(const tn_plan *plan) {
    if (!plan || !device_can_replay(&plan->device) ||
        plan->backend->table.kernels != plan->device.provider->table.kernels)
        return false;

    bool works_on_host =
        plan->waits || plan->op->bind || plan->saved || plan->runtime->log.level >= TN_LOG_TRACE;
    return !works_on_host;
}

uint32_t tn_plan_alignment(const tn_plan *plan) {
    return plan ? plan->alignment : 0;
}

/* The capture is ended whatever `enqueue` returns, or the stream would stay unusable. */
static tn_status record(tn_capture *made, void *stream, tn_status (*enqueue)(void *user), void *user) {
    TRY(device_begin_capture(&made->device, stream));

    is_capturing = true;
    tn_status enqueued = enqueue(user);
    is_capturing = false;

    text reason = {""};
    text_append(&reason, "%s", enqueued == TN_OK ? "" : tn_last_error());
    tn_status ended = device_end_capture(&made->device, stream, &made->captured);
    if (enqueued == TN_OK)
        return ended;

    if (ended == TN_OK)
        device_free_capture(&made->device, made->captured);
    return fail(enqueued, "%s", reason.chars);
}

tn_status tn_capture_create(tn_context *context, tn_device device, void *stream,
                            tn_status (*enqueue)(void *user), void *user, tn_capture **capture) {
    TRY(not_null(context));
    TRY(not_null(enqueue));
    TRY(not_null(capture));
    *capture = NULL;

    device_ref opened;
    TRY(device_open(&context->runtime.registry, device, &opened));
    if (!device_can_replay(&opened))
        return fail(TN_UNSUPPORTED, "%s cannot capture work",
                    device_text(&context->runtime.registry, device).chars);
    if (!stream)
        return invalid("the default stream cannot be captured; make one with tn_stream_create");

    tn_capture *made = malloc(sizeof *made);
    if (!made)
        return out_of_memory();
    *made = (tn_capture){.retained = context, .device = opened};
    tn_status status = record(made, stream, enqueue, user);
    if (status != TN_OK) {
        free(made);
        return status;
    }

    context_retain(context);
    *capture = made;
    return TN_OK;
}

tn_status tn_capture_replay(const tn_capture *capture, void *stream) {
    TRY(not_null(capture));
    return device_replay(&capture->device, capture->captured, stream);
}

void tn_capture_destroy(tn_capture *capture) {
    if (!capture)
        return;
    device_free_capture(&capture->device, capture->captured);
    tn_context_destroy(capture->retained);
    free(capture);
}
