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
    {TN_BOOL, "b1"},  {TN_I8, "i1"},   {TN_U8, "u1"},  {TN_I32, "i4"}, {TN_I64, "i8"},
    {TN_F16, "f2"},   {TN_BF16, "V2"}, {TN_F32, "f4"}, {TN_F64, "f8"}, {TN_C64, "c8"},
    {TN_C128, "c16"}, {TN_I16, "i2"},  {TN_U16, "u2"},
};

typedef struct header {
    const char *name, *next; /* The file's name, and the parser's place. */
    tn_dtype dtype;
    bool big_endian, fortran;
    int32_t rank;
    int64_t shape[TN_MAX_RANK];
} header;

/* Skips white space, and then takes `token` if that comes next. */
static bool accept(header *parsed, const char *token) {
    parsed->next += strspn(parsed->next, " \t\r\n");
    if (strncmp(parsed->next, token, strlen(token)) != 0)
        return false;
    parsed->next += strlen(token);
    return true;
}

static bool read_string(header *parsed, char *text, size_t size) {
    const char *quote = accept(parsed, "'") ? "'" : "\"";
    if (*quote == '"' && !accept(parsed, quote))
        return false;

    size_t length = strcspn(parsed->next, quote);
    if (length >= size)
        return false;
    snprintf(text, size, "%.*s", (int)length, parsed->next);
    parsed->next += length;
    return accept(parsed, quote);
}

static int malformed(const header *parsed, const char *expected) {
    return failure("%s: malformed .npy header: expected %s at '%.20s'", parsed->name, expected, parsed->next);
}

static int read_dtype(header *parsed) {
    char descr[32];
    if (accept(parsed, "["))
        return failure("%s holds records (a structured dtype); save one numeric field", parsed->name);
    if (!read_string(parsed, descr, sizeof descr))
        return malformed(parsed, "a dtype");

    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    parsed->big_endian = descr[0] == '>';
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (strcmp(code, codes[i].code) == 0) {
            parsed->dtype = codes[i].dtype;
            return SUCCESS;
        }

    if (code[0] == 'O' || code[0] == 'U' || code[0] == 'S')
        return failure("%s holds %s (dtype '%s'), not numbers", parsed->name,
                       code[0] == 'O' ? "Python objects" : "text", descr);
    return failure("%s has unsupported dtype '%s'; Tenon reads bool, int8, uint8, int16, uint16, int32, "
                   "int64, float16, bfloat16, "
                   "float32, float64, complex64 and complex128",
                   parsed->name, descr);
}

static int read_shape(header *parsed) {
    if (!accept(parsed, "("))
        return malformed(parsed, "a shape");
    for (parsed->rank = 0; !accept(parsed, ")"); parsed->rank++) {
        if (parsed->rank == TN_MAX_RANK)
            return failure("%s has more than %d axes, which is the rank limit", parsed->name, TN_MAX_RANK);

        char *end;
        errno = 0;
        parsed->shape[parsed->rank] = strtoll(parsed->next, &end, 10);
        if (errno)
            return malformed(parsed, "a dimension that does not overflow");
        if (end == parsed->next || parsed->shape[parsed->rank] < 0)
            return malformed(parsed, "a dimension that is not negative");

        parsed->next = end;
        accept(parsed, "L"); /* As Python 2 wrote long integers. */
        if (!accept(parsed, ",") && *parsed->next != ')')
            return malformed(parsed, "',' or ')'");
    }
    return SUCCESS;
}

static int read_order(header *parsed) {
    parsed->fortran = accept(parsed, "True");
    return parsed->fortran || accept(parsed, "False") ? SUCCESS : malformed(parsed, "True or False");
}

static int parse_header(header *parsed) {
    static const struct {
        const char *key;
        int (*read)(header *parsed);
    } keys[] = {{"descr", read_dtype}, {"fortran_order", read_order}, {"shape", read_shape}};
    bool seen[COUNT_OF(keys)] = {0};

    if (!accept(parsed, "{"))
        return malformed(parsed, "'{'");
    while (!accept(parsed, "}")) {
        char key[32];
        if (!read_string(parsed, key, sizeof key) || !accept(parsed, ":"))
            return malformed(parsed, "a key");

        size_t i = 0;
        while (i < COUNT_OF(keys) && strcmp(key, keys[i].key) != 0)
            i++;
        if (i == COUNT_OF(keys) || seen[i])
            return failure("%s: malformed .npy header: unknown or repeated key '%s'", parsed->name, key);
        seen[i] = true;

        CHECK(keys[i].read(parsed));
        if (!accept(parsed, ",") && *parsed->next != '}')
            return malformed(parsed, "',' or '}'");
    }

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!seen[i])
            return failure("%s: malformed .npy header: it has no '%s'", parsed->name, keys[i].key);
    return SUCCESS;
}

static int cut_short(FILE *file, const char *name, const char *part, uint64_t wanted, uint64_t got) {
    if (ferror(file))
        return failure("cannot read %s: %s", name, strerror(errno));
    return failure("%s is truncated: its %s takes %" PRIu64 " bytes, and the file has only %" PRIu64 " left",
                   name, part, wanted, got);
}

static int read_exactly(FILE *file, const char *name, const char *part, void *buffer, size_t bytes) {
    size_t got = bytes ? fread(buffer, 1, bytes, file) : 0;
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

static int read_header(FILE *file, header *parsed) {
    /* The file starts with the magic bytes, a major and a minor version, and the header's length. */
    enum { MAGIC_BYTES = sizeof magic - 1, MAJOR = MAGIC_BYTES, MINOR, START_BYTES };
    unsigned char start[START_BYTES] = {0};
    size_t got = fread(start, 1, sizeof start, file);
    if (got == 0 && !ferror(file))
        return failure("%s is empty, not a .npy file", parsed->name);
    if (memcmp(start, "PK", 2) == 0)
        return failure("%s is a zip archive (.npz), not a .npy file; save one array with numpy.save",
                       parsed->name);
    if (memcmp(start, magic, got < MAGIC_BYTES ? got : MAGIC_BYTES) != 0)
        return failure("%s is not a .npy file: it does not start with NumPy's magic bytes", parsed->name);
    if (got < sizeof start)
        return cut_short(file, parsed->name, "header", sizeof start, got);
    if (start[MAJOR] < 1 || start[MAJOR] > 3)
        return failure("%s has .npy version %d.%d; Tenon reads versions 1 to 3", parsed->name, start[MAJOR],
                       start[MINOR]);

    uint32_t length = 0;
    CHECK(read_exactly(file, parsed->name, "header's length", &length, start[MAJOR] == 1 ? 2 : 4));
    if (length > bytes_left(file))
        return cut_short(file, parsed->name, "header", length, bytes_left(file));
    if (length > MAX_NPY_HEADER)
        return failure("%s has a header of %u bytes; the limit is %d", parsed->name, length, MAX_NPY_HEADER);

    char *text = allocate(length + 1);
    parsed->next = text;
    int status = read_exactly(file, parsed->name, "header", text, length);
    if (status == SUCCESS)
        status = parse_header(parsed);
    free(text);
    return status;
}

static void swap_bytes(const tn_tensor *tensor) {
    int64_t size = tn_dtype_size(tn_dtype_real(tensor->dtype));
    int64_t bytes = tn_tensor_count(tensor) * tn_dtype_size(tensor->dtype);
    char *data = tensor->data;
    for (int64_t start = 0; start < bytes; start += size)
        for (int64_t low = start, high = start + size - 1; low < high; low++, high--) {
            char kept = data[low];
            data[low] = data[high];
            data[high] = kept;
        }
}

/* In Fortran order the first axis is the innermost. */
static int read_fortran(FILE *file, const char *name, const tn_tensor *tensor, uint64_t bytes) {
    tn_loop loop = {0};
    int64_t size = tn_dtype_size(tensor->dtype), position = 0;
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        tn_loop_add(&loop, tensor->shape[axis], tensor->strides[axis] * size, 0, 0, 0);

    char chunk[1 << 16];
    for (uint64_t done = 0; done < bytes; done += sizeof chunk) {
        size_t wanted = bytes - done < sizeof chunk ? bytes - done : sizeof chunk;
        size_t got = fread(chunk, 1, wanted, file);
        if (got != wanted)
            return cut_short(file, name, "data", bytes, done + got);

        for (const char *element = chunk; element < chunk + got; element += size) {
            int64_t offsets[TN_LOOP_OPERANDS];
            tn_loop_offsets(&loop, 0, position++, offsets);
            memcpy((char *)tensor->data + offsets[0], element, (size_t)size);
        }
    }
    return SUCCESS;
}

int npy_read(tn_context *context, FILE *file, const char *name, tn_tensor **tensor) {
    header parsed = {.name = name};
    CHECK(read_header(file, &parsed));

    /* The size is checked against the file before anything is allocated. */
    int64_t bytes = tn_dtype_size(parsed.dtype);
    for (int32_t axis = 0; axis < parsed.rank; axis++)
        if (__builtin_mul_overflow(bytes, parsed.shape[axis], &bytes))
            return failure("%s has a shape that is too large: its size overflows 63 bits", name);
    if ((uint64_t)bytes > bytes_left(file))
        return cut_short(file, name, "data", (uint64_t)bytes, bytes_left(file));

    tn_tensor *loaded;
    if (tn_tensor_create(context, (tn_device){0}, parsed.dtype, parsed.rank, parsed.shape, &loaded) != TN_OK)
        return failure("%s: %s", name, tn_last_error());
    int status = parsed.fortran ? read_fortran(file, name, loaded, (uint64_t)bytes)
                                : read_exactly(file, name, "data", loaded->data, (size_t)bytes);
    if (status != SUCCESS) {
        tn_tensor_destroy(loaded);
        return status;
    }

    if (fgetc(file) != EOF)
        complain("warning: %s goes on after its first array; the rest is ignored", name);
    if (parsed.big_endian)
        swap_bytes(loaded);
    *tensor = loaded;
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

    /* Version 1.0. Spaces and a newline pad the header, so that the data is aligned. */
    int length = (int)(strlen(text) + PREFIX + ALIGNMENT) / ALIGNMENT * ALIGNMENT - PREFIX;
    fprintf(file, "%s%c%c%c%c%-*s\n", magic, 1, 0, length & 255, length >> 8, length - 1, text);

    if (count)
        fwrite(tensor->data, size, count, file);
}

static bool is_npy(const char *content) {
    return strncmp(content, "\x93NUMPY", strlen("\x93NUMPY")) == 0;
}

const file_kind npy_file = {.name = "a .npy file", .extension = ".npy", .recognises = is_npy};
