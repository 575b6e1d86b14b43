#include "api.h"

#include <iconv.h>
#include <stdio.h>
#include <string.h>

#include "../model/onnx_graph.h"

const OrtApi *ort;

void ort_check(OrtStatus *status) {
    if (!status)
        return;
    char message[1024];
    snprintf(message, sizeof message, "%s", ort->GetErrorMessage(status));
    ort->ReleaseStatus(status);
    fail(TN_FAILED, "%s", message);
}

/* A message may be cut inside a character, or quote arbitrary bytes, and Python fails on invalid UTF-8. */
static void copy_valid_utf8(const char *text, char *valid, size_t room) {
    iconv_t filter = iconv_open("UTF-8//IGNORE", "UTF-8");
    size_t length = strlen(text);
    iconv(filter, (char **)&text, &length, &valid, &room);
    iconv_close(filter);
}

/* Never ORT_EP_FAIL, which Python's session answers by moving to another provider for good. */
OrtStatus *ort_status(tn_status status) {
    if (status == TN_OK)
        return NULL;
    char message[MESSAGE_SIZE] = "";
    copy_valid_utf8(failure_message(), message, sizeof message - 1);
    return ort->CreateStatus(status == TN_INVALID_ARGUMENT ? ORT_INVALID_ARGUMENT : ORT_FAIL, message);
}

ort_tensor read_tensor(const OrtValue *tensor) {
    ONNXTensorElementDataType type;
    const int64_t *lengths;
    size_t rank;
    ort_tensor found;
    ort_check(ort->GetTensorElementTypeAndShapeDataReference(tensor, &type, &lengths, &rank));
    if (rank > TN_MAX_RANK)
        fail(TN_UNSUPPORTED, "a tensor has %zu axes, and Tenon allows %d", rank, TN_MAX_RANK);
    found.dtype = dtype_of_onnx(type);
    found.dtype_of_4_bits = dtype_of_4_bits(type);
    found.rank = (int32_t)rank;
    for (size_t axis = 0; axis < rank; axis++)
        found.lengths[axis] = lengths[axis];
    ort_check(ort->GetTensorData(tensor, &found.data));
    return found;
}
