#include "support.h"

#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

tn_context *context;
tn_options on_backend = {.size = sizeof(tn_options)};
char warnings[4096], output[1 << 18];

static const char *isa;
static int32_t threads;
static bool on_cuda_host;
static char folder[2 * PATH_MAX];
static unsigned short random_state[3];

static struct kept {
    struct kept *next;
    _Alignas(16) char bytes[];
} * kept;

void *keep(size_t bytes) {
    struct kept *block = calloc(1, sizeof *block + bytes);
    if (!block)
        abort();
    block->next = kept;
    kept = block;
    return block->bytes;
}

__attribute__((format(printf, 1, 0))) static char *text_v(const char *format, va_list arguments) {
    enum { SIZE = 8192 };
    char *made = keep(SIZE);
    assert_true(vsnprintf(made, SIZE, format, arguments) < SIZE);
    return made;
}

char *text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *made = text_v(format, arguments);
    va_end(arguments);
    return made;
}

const char *build_folder(void) {
    static char path[PATH_MAX];
    if (!path[0] && realpath("/proc/self/exe", path))
        dirname(dirname(path));
    return path;
}

static void note(void *user, int32_t level, const char *message) {
    (void)user;
    static atomic_flag is_busy = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_busy))
        continue;
    size_t used = strlen(warnings);
    snprintf(warnings + used, sizeof warnings - used, "%d: %s\n", level, message);
    atomic_flag_clear(&is_busy);
}

tn_status reopen(const char *config_text) {
    tn_context_destroy(context);
    warnings[0] = '\0';
    tn_context_options options = {
        .size = sizeof options, .threads = threads, .isa = isa, .config_text = config_text, .log = note};
    return tn_context_create(&options, &context);
}

int begin_test(void **state) {
    (void)state;
    static const char *const variables[] = {
        "TENON_CONFIG", "TENON_BACKEND", "TENON_PREFER",    "TENON_THREADS",  "TENON_ISA",      "TENON_LOG",
        "TENON_RECORD", "TENON_VERIFY",  "TENON_PRECISION", "TENON_FALLBACK", "OMP_NUM_THREADS"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        unsetenv(variables[i]);
    snprintf(folder, sizeof folder, "%s/tests/scratch-XXXXXX", build_folder());
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return -1;
    setenv("XDG_CONFIG_HOME", folder, 1);
    memset(random_state, 7, sizeof random_state);
    if (on_cuda_host)
        return reopen(
            text("[backend.host]\nlibrary = %s/tests/cuda_host.so\ndevice = cuda\n", build_folder()));
    return reopen(NULL);
}

int end_test(void **state) {
    (void)state;
    tn_context_destroy(context);
    context = NULL;
    int status = chdir(folder) || shell("rm -rf \"$PWD\"") || chdir("/");
    while (kept) {
        struct kept *next = kept->next;
        free(kept);
        kept = next;
    }
    return status;
}

int run_once(const char *name, const struct CMUnitTest *tests, size_t count) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("== %s\n", name);
    return _cmocka_run_group_tests(name, tests, count, NULL, NULL) != 0;
}

int run_on_backends(const struct CMUnitTest *tests, size_t count) {
    static const struct {
        const char *name, *backend, *isa;
        int32_t threads;
    } setups[] = {
        {"cpu_ref", "cpu_ref", NULL, 2},
        {"cpu_simd, baseline", "cpu_simd", "baseline", 1},
        {"cpu_simd, at most avx2", "cpu_simd", "avx2", 3},
        {"cpu_simd, at most avx512", "cpu_simd", "avx512", 2},
    };
    const char *only = getenv("ONLY_SETUP");
    int failed = 0;
    for (size_t i = 0; i < COUNT_OF(setups); i++) {
        if (only && !strstr(setups[i].name, only))
            continue;
        on_backend.backends = setups[i].backend;
        isa = setups[i].isa;
        threads = setups[i].threads;
        failed |= run_once(setups[i].name, tests, count);
    }
    return failed;
}

int run_on_cuda_host(const struct CMUnitTest *tests, size_t count) {
    on_backend.backends = "host";
    on_cuda_host = true;
    int failed = run_once("cuda, host build", tests, count);
    on_cuda_host = false;
    return failed;
}

void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "w");
    assert_true(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

void write_text(const char *path, const char *content) {
    write_file(path, content, strlen(content));
}

tn_tensor *zeros(tn_dtype dtype, shape of) {
    shape *own = keep(sizeof *own);
    tn_tensor *tensor = keep(sizeof *tensor);
    *own = of;
    *tensor = tn_tensor_of(NULL, dtype, own->rank, own->dimensions);
    tensor->data = keep((size_t)(tn_tensor_count(tensor) * tn_dtype_size(dtype)));
    return tensor;
}

int64_t part_count(const tn_tensor *tensor) {
    return tn_tensor_count(tensor) << tn_dtype_is_complex(tensor->dtype);
}

double get(const tn_tensor *tensor, int64_t part) {
    tn_dtype real = tn_dtype_real(tensor->dtype);
    const char *at = (const char *)tensor->data + part * tn_dtype_size(real);
    return tn_dtype_is_float(real) ? tn_load_float(at, real) : (double)tn_load_integer(at, real);
}

void set(const tn_tensor *tensor, int64_t part, double value) {
    tn_dtype real = tn_dtype_real(tensor->dtype);
    char *at = (char *)tensor->data + part * tn_dtype_size(real);
    if (tn_dtype_is_float(real))
        tn_store_float(at, real, value);
    else
        tn_store_integer(at, real, real == TN_BOOL ? (int64_t)value % 2 : (int64_t)value);
}

tn_tensor *uniform(tn_dtype dtype, shape of, double high) {
    tn_tensor *tensor = zeros(dtype, of);
    for (int64_t i = 0; i < part_count(tensor); i++)
        set(tensor, i, high * erand48(random_state));
    return tensor;
}

tn_tensor *filled(tn_dtype dtype, shape of, const double *values) {
    tn_tensor *tensor = zeros(dtype, of);
    for (int64_t i = 0; i < part_count(tensor); i++)
        set(tensor, i, values[i]);
    return tensor;
}

tn_request request_of(const call *what, const tn_tensor *const *outputs, uint32_t output_count) {
    tn_request request = {.size = sizeof request,
                          .op = what->op,
                          .inputs = what->inputs,
                          .attrs = what->attrs,
                          .outputs = outputs,
                          .output_count = output_count};
    for (uint32_t i = 0; i < COUNT_OF(what->inputs); i++)
        request.input_count = what->inputs[i] ? i + 1 : request.input_count;
    while (request.attr_count < COUNT_OF(what->attrs) && what->attrs[request.attr_count].name)
        request.attr_count++;
    return request;
}

/* A device's copy of all the memory under a tensor whose strides are not negative. */
static tn_tensor *memory_on_device(const tn_tensor *tensor) {
    int64_t span = tensor->strides ? 1 : tn_tensor_count(tensor);
    for (int32_t axis = 0; tensor->strides && axis < tensor->rank; axis++)
        span += (tensor->shape[axis] - 1) * tensor->strides[axis];
    tn_tensor flat = tn_tensor_of(tensor->data, tensor->dtype, 1, &span), *copy;
    assert_ok(tn_tensor_create(context, (tn_device){TN_DEVICE_CUDA, 0}, tensor->dtype, 1, &span, &copy));
    assert_ok(tn_tensor_copy(context, &flat, copy, NULL));
    return copy;
}

/* Returns the device's memory, which the tensor now describes. */
static tn_tensor *move_to_device(tn_tensor *tensor) {
    tn_tensor *memory = memory_on_device(tensor);
    tensor->data = memory->data;
    tensor->device = memory->device;
    return memory;
}

/* For calls of one output, and with no input that must stay on the host. */
static tn_status run_on_device(tn_request request) {
    tn_tensor moved[TN_MAX_INPUT_FIELDS], y = *request.outputs[0], *memory[TN_MAX_INPUT_FIELDS] = {0};
    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS] = {0};
    assert_true(request.input_count <= TN_MAX_INPUT_FIELDS);
    for (uint32_t i = 0; i < request.input_count; i++) {
        if (!request.inputs[i])
            continue;
        moved[i] = *request.inputs[i];
        memory[i] = move_to_device(&moved[i]);
        inputs[i] = &moved[i];
    }
    void *result = y.data;
    tn_tensor *written = move_to_device(&y);
    request.inputs = inputs;
    request.outputs = (const tn_tensor *[]){&y};
    tn_status status = tn_run(context, &request, &on_backend);
    tn_tensor flat = tn_tensor_of(result, written->dtype, 1, written->shape);
    assert_ok(tn_tensor_copy(context, written, &flat, NULL));
    tn_tensor_destroy(written);
    for (int i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        tn_tensor_destroy(memory[i]);
    return status;
}

tn_status attempt(const call *what, tn_tensor **result) {
    tn_tensor *described, *made = NULL;
    tn_request request = request_of(what, (const tn_tensor *const *)&made, 1);
    tn_status status = tn_output_describe(context, &request, 0, &described);
    if (status != TN_OK)
        return status;
    shape of = {.rank = described->rank};
    memcpy(of.dimensions, described->shape, (size_t)of.rank * sizeof(int64_t));
    made = zeros(described->dtype, of);
    tn_tensor_destroy(described);
    memset(made->data, 0x5a, (size_t)(tn_tensor_count(made) * tn_dtype_size(made->dtype)));
    if (result)
        *result = made;
    return on_cuda_host ? run_on_device(request) : tn_run(context, &request, &on_backend);
}

tn_tensor *result_of(const call *what) {
    tn_tensor *result = NULL;
    assert_ok(attempt(what, &result));
    return result;
}

void assert_shape(const tn_tensor *tensor, tn_dtype dtype, shape expected) {
    assert_string_equal(tn_dtype_name(tensor->dtype), tn_dtype_name(dtype));
    assert_int_equal(tensor->rank, expected.rank);
    assert_memory_equal(tensor->shape, expected.dimensions, (size_t)expected.rank * sizeof(int64_t));
}

void assert_parts(const tn_tensor *tensor, const double *expected, size_t count) {
    assert_int_equal(part_count(tensor), count);
    for (size_t i = 0; i < count; i++)
        assert_same(get(tensor, (int64_t)i), expected[i]);
}

int shell(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *command = text_v(format, arguments);
    va_end(arguments);
    setenv("BUILT", build_folder(), 1);
    FILE *pipe = popen(text("exec 2>&1 </dev/null; PATH=\"$BUILT/bin:$PATH\"; %s", command), "r");
    assert_non_null(pipe);
    output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
    int status = pclose(pipe);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

bool open_simd(simd_setup chosen) {
    assert_ok(
        reopen(text("[tenon]\nthreads = %d\n[backend.cpu_simd]\nlibrary = cpu_simd.so\noption.isa = %s\n"
                    "option.vnni = %s\n",
                    chosen.threads, chosen.isa, chosen.vnni)));
    const tn_backend_info *info;
    assert_ok(tn_backend_load(context, "cpu_simd", &info));
    return strcmp(info->isa, "baseline") != 0;
}

tn_tensor *channels_last(const tn_tensor *x) {
    const int64_t channels = x->shape[1], width = x->shape[3], pixels = x->shape[2] * width;
    tn_tensor *copy = zeros(x->dtype, SHAPE(x->shape[0], channels, x->shape[2], width));
    for (int64_t i = 0; i < part_count(x); i++)
        set(copy, i - i % (channels * pixels) + i % pixels * channels + i / pixels % channels, get(x, i));

    const int64_t strides[] = {channels * pixels, 1, width * channels, channels};
    copy->strides = memcpy(keep(sizeof strides), strides, sizeof strides);
    return copy;
}

tn_tensor *signed_values(tn_dtype dtype, shape of, double range) {
    tn_tensor *wide = uniform(TN_F64, of, range), *values = zeros(dtype, of);
    double low = dtype == TN_U8 ? 0 : -range / 2;
    for (int64_t i = 0; i < part_count(wide); i++)
        set(values, i, tn_dtype_is_float(dtype) ? get(wide, i) + low : floor(get(wide, i) + low));
    return values;
}
