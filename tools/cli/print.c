#include "print.h"

/* A tensor with more than PRINTED_WHOLE elements shows only EDGE entries at each end of each axis. */
enum { PRINTED_WHOLE = 1000, EDGE = 3 };

static void print_axis(FILE *stream, const tn_tensor *tensor, int32_t axis, const char *at, bool abridged) {
    if (axis == tensor->rank) {
        fputs(element_words(at, tensor->dtype).text, stream);
        return;
    }

    int64_t length = tensor->shape[axis];
    fputc('[', stream);
    for (int64_t i = 0; i < length; i++) {
        if (i > 0 && axis + 1 == tensor->rank)
            fputs(", ", stream);
        else if (i > 0)
            fprintf(stream, ",\n%*s", axis + 1, "");

        if (abridged && i == EDGE && length > 2L * EDGE) {
            fputs("...", stream);
            i = length - EDGE - 1;
        } else {
            print_axis(stream, tensor, axis + 1,
                       at + i * tensor->strides[axis] * tn_dtype_size(tensor->dtype), abridged);
        }
    }
    fputc(']', stream);
}

void print_tensor(FILE *stream, const char *name, const tn_tensor *tensor) {
    int64_t count = tn_tensor_count(tensor);
    fprintf(stream, "%s: %s %s\n", name, tn_dtype_name(tensor->dtype),
            list_words(tensor->shape, tensor->rank).text);
    if (count)
        print_axis(stream, tensor, 0, tensor->data, count > PRINTED_WHOLE);
    fputs(count ? "\n" : "[]\n", stream);
}
