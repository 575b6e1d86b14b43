/* Whatever the reader accepts must come back the same through the writer. */
#include "conformance/io/npy.h"
#include "fuzz.h"

static tn_tensor *read_bytes(const void *bytes, size_t size) {
    static tn_context *context;
    context = context ? context : quiet_context("");
    tn_tensor *tensor = NULL;
    FILE *file = fmemopen((void *)bytes, size, "r");
    npy_read(context, file, "input", &tensor);
    fclose(file);
    return tensor;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    tn_tensor *tensor = size ? read_bytes(bytes, size) : NULL;
    if (!tensor)
        return 0;

    char *written;
    FILE *file = open_memstream(&written, &size);
    npy_write(file, tensor);
    fclose(file);

    tn_tensor *again = read_bytes(written, size);
    size = (size_t)(tn_tensor_count(tensor) * tn_dtype_size(tensor->dtype));
    if (!again || again->dtype != tensor->dtype || again->rank != tensor->rank ||
        (size && memcmp(again->data, tensor->data, size) != 0))
        abort();

    free(written);
    tn_tensor_destroy(tensor);
    tn_tensor_destroy(again);
    return 0;
}
