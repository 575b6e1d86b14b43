#include "npy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/kernel/loop.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the codes below are written for little-endian machines");

static const char magic[] = "\x93NUMPY";

/* ml_dtypes saves bf16 as two-byte void. */
static const struct {
    tn_dtype dtype;
    const char *code;
} codes[] = {
    {TN_BOOL, "b1"}, {TN_I8, "i1"},  {TN_U8, "u1"},  {TN_I32, "i4"}, {TN_I64, "i8"},   {TN_F16, "f2"},
    {TN_BF16, "V2"}, {TN_F32, "f4"}, {TN_F64, "f8"}, {TN_C64, "c8"}, {TN_C128, "c16"},
};

typedef struct header {
    const char *name, *next; /* The file's name, and the parser's place. */
    tn_dtype dtype;
    bool big_endian, fortran;
    int32_t rank;
    int64_t shape[MAX_RANK];
} header;

static bool accept(header *in, const char *token) {
    in->next += strspn(in->next, " \t\r\n");
    if (strncmp(in->next, token, strlen(token)) != 0)
        return false;
    in->next += strlen(token);
    return true;
}

static bool read_string(header *in, char *to, size_t size) {
    const char *quote = accept(in, "'") ? "'" : accept(in, "\"") ? "\"" : NULL;
    size_t length = quote ? strcspn(in->next, quote) : 0;
    if (!quote || length >= size)
        return false;
    snprintf(to, size, "%.*s", (int)length, in->next);
    in->next += length;
    return accept(in, quote);
}

static int malformed(const header *in, const char *expected) {
    return failure("%s: malformed .npy header: expected %s at '%.20s'", in->name, expected, in->next);
}

static int read_dtype(header *in) {
    char descr[32];
    if (accept(in, "["))
        return failure("%s holds records (a structured dtype); save one numeric field", in->name);
    if (!read_string(in, descr, sizeof descr))
        return malformed(in, "a dtype");
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    in->big_endian = descr[0] == '>';
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (strcmp(code, codes[i].code) == 0) {
            in->dtype = codes[i].dtype;
            return SUCCESS;
        }
    if (code[0] == 'O' || code[0] == 'U' || code[0] == 'S')
        return failure("%s holds %s (dtype '%s'), not numbers", in->name,
                       code[0] == 'O' ? "Python objects" : "text", descr);
    return failure(
        "%s has unsupported dtype '%s'; Tenon reads bool, int8, uint8, int32, int64, float16, bfloat16, "
        "float32, float64, complex64 and complex128",
        in->name, descr);
}

static int read_shape(header *in) {
    if (!accept(in, "("))
        return malformed(in, "a shape");
    for (in->rank = 0; !accept(in, ")"); in->rank++) {
        if (in->rank == MAX_RANK)
            return failure("%s has more than %d axes, which is the rank limit", in->name, MAX_RANK);
        char *end;
        errno = 0;
        in->shape[in->rank] = strtoll(in->next, &end, 10);
        if (end == in->next || errno || in->shape[in->rank] < 0)
            return malformed(in, errno ? "a dimension that does not overflow"
                                       : "a dimension that is not negative");
        in->next = end;
        accept(in, "L"); /* As Python 2 wrote long integers. */
        if (!accept(in, ",") && *in->next != ')')
            return malformed(in, "',' or ')'");
    }
    return SUCCESS;
}

static int read_order(header *in) {
    in->fortran = accept(in, "True");
    return in->fortran || accept(in, "False") ? SUCCESS : malformed(in, "True or False");
}

static int parse_header(header *in) {
    static const struct {
        const char *key;
        int (*read)(header *in);
    } keys[] = {{"descr", read_dtype}, {"fortran_order", read_order}, {"shape", read_shape}};
    bool seen[COUNT_OF(keys)] = {0};
    if (!accept(in, "{"))
        return malformed(in, "'{'");
    while (!accept(in, "}")) {
        char key[32];
        if (!read_string(in, key, sizeof key) || !accept(in, ":"))
            return malformed(in, "a key");
        size_t i = 0;
        while (i < COUNT_OF(keys) && strcmp(key, keys[i].key) != 0)
            i++;
        if (i == COUNT_OF(keys) || seen[i])
            return failure("%s: malformed .npy header: unknown or repeated key '%s'", in->name, key);
        seen[i] = true;
        CHECK(keys[i].read(in));
        if (!accept(in, ",") && *in->next != '}')
            return malformed(in, "',' or '}'");
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!seen[i])
            return failure("%s: malformed .npy header: it has no '%s'", in->name, keys[i].key);
    return SUCCESS;
}

static int cut_short(FILE *file, const char *name, const char *part, uint64_t wanted, uint64_t got) {
    if (ferror(file))
        return failure("cannot read %s: %s", name, strerror(errno));
    return failure("%s is truncated: its %s takes %" PRIu64 " bytes, and the file has only %" PRIu64 " left",
                   name, part, wanted, got);
}

static int read_exactly(FILE *file, const char *name, const char *part, void *to, size_t bytes) {
    size_t got = bytes ? fread(to, 1, bytes, file) : 0;
    return got == bytes ? SUCCESS : cut_short(file, name, part, bytes, got);
}

/* UINT64_MAX for a pipe. */
static uint64_t bytes_left(FILE *file) {
    off_t here = ftello(file);
    if (here < 0 || fseeko(file, 0, SEEK_END) != 0)
        return UINT64_MAX;
    off_t end = ftello(file);
    fseeko(file, here, SEEK_SET);
    return (uint64_t)(end - here);
}

static int read_header(FILE *file, header *in) {
    unsigned char start[8] = {0};
    size_t got = fread(start, 1, sizeof start, file);
    if (got == 0 && !ferror(file))
        return failure("%s is empty, not a .npy file", in->name);
    if (memcmp(start, "PK", 2) == 0)
        return failure("%s is a zip archive (.npz), not a .npy file; save one array with numpy.save",
                       in->name);
    if (memcmp(start, magic, got < 6 ? got : 6) != 0)
        return failure("%s is not a .npy file: it does not start with NumPy's magic bytes", in->name);
    if (got < sizeof start)
        return cut_short(file, in->name, "header", sizeof start, got);
    if (start[6] < 1 || start[6] > 3)
        return failure("%s has .npy version %d.%d; Tenon reads versions 1 to 3", in->name, start[6],
                       start[7]);
    uint32_t length = 0;
    CHECK(read_exactly(file, in->name, "header's length", &length, start[6] == 1 ? 2 : 4));
    if (length > bytes_left(file))
        return cut_short(file, in->name, "header", length, bytes_left(file));
    if (length > MAX_NPY_HEADER)
        return failure("%s has a header of %u bytes; the limit is %d", in->name, length, MAX_NPY_HEADER);
    char *text = allocate(length + 1);
    in->next = text;
    int status = read_exactly(file, in->name, "header", text, length);
    if (status == SUCCESS)
        status = parse_header(in);
    free(text);
    return status;
}

static void swap_bytes(const tn_tensor *tensor) {
    int64_t size = tn_dtype_size(tn_dtype_real(tensor->dtype)),
            bytes = tn_tensor_count(tensor) * tn_dtype_size(tensor->dtype);
    char *data = tensor->data;
    for (int64_t start = 0; start < bytes; start += size)
        for (int64_t low = start, high = start + size - 1; low < high; low++, high--) {
            char kept = data[low];
            data[low] = data[high];
            data[high] = kept;
        }
}

/* In Fortran order the first axis is the innermost. */
static int read_fortran(FILE *file, const char *name, const tn_tensor *to, uint64_t bytes) {
    tn_loop loop = {0};
    int64_t size = tn_dtype_size(to->dtype), position = 0;
    for (int32_t axis = 0; axis < to->rank; axis++)
        tn_loop_add(&loop, to->shape[axis], to->strides[axis] * size, 0, 0, 0);
    char chunk[1 << 16];
    for (uint64_t done = 0; done < bytes; done += sizeof chunk) {
        size_t wanted = bytes - done < sizeof chunk ? bytes - done : sizeof chunk,
               got = fread(chunk, 1, wanted, file);
        if (got != wanted)
            return cut_short(file, name, "data", bytes, done + got);
        for (const char *from = chunk; from < chunk + got; from += size) {
            int64_t offsets[TN_LOOP_OPERANDS];
            tn_loop_offsets(&loop, 0, position++, offsets);
            memcpy((char *)to->data + offsets[0], from, (size_t)size);
        }
    }
    return SUCCESS;
}

int npy_read(tn_context *context, FILE *file, const char *name, tn_tensor **tensor) {
    header in = {.name = name};
    CHECK(read_header(file, &in));
    int64_t bytes = tn_dtype_size(in.dtype);
    for (int32_t axis = 0; axis < in.rank; axis++)
        if (__builtin_mul_overflow(bytes, in.shape[axis], &bytes))
            return failure("%s has a shape that is too large: its size overflows 63 bits", name);
    if ((uint64_t)bytes > bytes_left(file))
        return cut_short(file, name, "data", (uint64_t)bytes, bytes_left(file));
    tn_tensor *made;
    if (tn_tensor_create(context, (tn_device){0}, in.dtype, in.rank, in.shape, &made) != TN_OK)
        return failure("%s: %s", name, tn_last_error());
    int status = in.fortran ? read_fortran(file, name, made, (uint64_t)bytes)
                            : read_exactly(file, name, "data", made->data, (size_t)bytes);
    if (status != SUCCESS) {
        tn_tensor_destroy(made);
        return status;
    }
    if (fgetc(file) != EOF)
        complain("warning: %s goes on after its first array; the rest is ignored", name);
    if (in.big_endian)
        swap_bytes(made);
    *tensor = made;
    return SUCCESS;
}

int npy_load(tn_context *context, const char *path, tn_tensor **tensor) {
    FILE *file = fopen(path, "r");
    if (!file)
        return failure("cannot read %s: %s", path, strerror(errno));
    int status = npy_read(context, file, path, tensor);
    fclose(file);
    return status;
}

void npy_write(FILE *file, const tn_tensor *tensor) {
    enum { PREFIX = 10, ALIGNMENT = 64 };
    size_t i = 0, size = (size_t)tn_dtype_size(tensor->dtype), count = (size_t)tn_tensor_count(tensor);
    while (codes[i].dtype != tensor->dtype)
        i++;
    char text[512] = "";
    APPEND(text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (", size == 1 ? '|' : '<',
           codes[i].code);
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        APPEND(text, "%s%" PRId64, axis ? ", " : "", tensor->shape[axis]);
    APPEND(text, "%s), }", tensor->rank == 1 ? "," : "");
    int length = (int)(strlen(text) + PREFIX + ALIGNMENT) / ALIGNMENT * ALIGNMENT - PREFIX;
    fprintf(file, "%s%c%c%c%c%-*s\n", magic, 1, 0, length & 255, length >> 8, length - 1, text);
    if (count)
        fwrite(tensor->data, size, count, file);
}
