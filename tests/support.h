/* What the tests share. Memory from here lasts until the test ends. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include <tenon/kernel/convert.h>
#include <tenon/tenon.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define TEST(name) static void name(__attribute__((unused)) void **state)
#define CASE(name) cmocka_unit_test_setup_teardown(name, begin_test, end_test)
#define FOR_EACH_DTYPE(name, ...) for (const tn_dtype *name = TN_DTYPES(__VA_ARGS__); *name; name++)

/* A sanitizer keeps freed memory, so memory use cannot be measured under one. */
#ifndef SANITIZED
#define SANITIZED 0
#endif
#ifndef THREAD_SANITIZED
#define THREAD_SANITIZED 0
#endif

/* Each test starts in an empty folder, with no TENON_ variable set and a fresh context. */
int begin_test(void **state);
int end_test(void **state);

extern tn_context *context;
extern tn_options on_backend; /* Names the backend under test, if there is one. */
extern char warnings[4096];   /* What the context has logged. */

/* Runs a group on cpu_ref, and on cpu_simd at each ISA ceiling with its own thread count. ONLY_SETUP=baseline
 * picks one. */
int run_on_backends(const struct CMUnitTest *tests, size_t count);

/* Runs a group on the CUDA backend's host build. attempt and RUN move their tensors there and back. */
int run_on_cuda_host(const struct CMUnitTest *tests, size_t count);

int run_once(const char *name, const struct CMUnitTest *tests, size_t count);

/* Replaces the context. `config_text` may be NULL for the files and the environment. */
tn_status reopen(const char *config_text);

typedef struct simd_setup {
    const char *isa;
    int threads;
    const char *vnni;
} simd_setup;

/* Replaces the context by one with only cpu_simd. False where the processor has no fused multiply-add. */
bool open_simd(simd_setup chosen);

void *keep(size_t bytes);
TN_PRINTF(1) char *text(const char *format, ...);

/* The absolute path of the build. */
const char *build_folder(void);

void write_file(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *content);

/* ---- Tensors ---- */

typedef struct shape {
    int32_t rank;
    int64_t dimensions[17];
} shape;
#define SHAPE(...) ((shape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
#define SCALAR ((shape){0})

tn_tensor *zeros(tn_dtype dtype, shape of);

/* Uniform in [0, high), the same in every run. */
tn_tensor *uniform(tn_dtype dtype, shape of, double high);

/* The same over a range that is centred on 0, unless the dtype is u8. */
tn_tensor *signed_values(tn_dtype dtype, shape of, double range);

/* A copy of an image of rank 4, with its channels innermost in memory. */
tn_tensor *channels_last(const tn_tensor *x);

/* Values are counted in parts, of which a complex element has two. */
tn_tensor *filled(tn_dtype dtype, shape of, const double *values);
#define VALUES(dtype, ...)                                                                                   \
    filled(dtype, SHAPE(sizeof((double[]){__VA_ARGS__}) / sizeof(double) >> tn_dtype_is_complex(dtype)),     \
           (double[]){__VA_ARGS__})
#define F32(...) VALUES(TN_F32, __VA_ARGS__)
int64_t part_count(const tn_tensor *tensor);
double get(const tn_tensor *tensor, int64_t part);
void set(const tn_tensor *tensor, int64_t part, double value);

/* ---- Calls ---- */

typedef struct call {
    const char *op;
    const tn_tensor *inputs[4];
    tn_attr attrs[8];
} call;
#define INT(name, value)                                                                                     \
    { #name, tn_i64(value) }
#define REAL(name, value)                                                                                    \
    { #name, tn_f64(value) }
#define TEXT(name, value)                                                                                    \
    { #name, tn_string(value) }
#define LIST(name, ...)                                                                                      \
    { #name, tn_list((int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)) }

tn_request request_of(const call *what, const tn_tensor *const *outputs, uint32_t output_count);

/* Allocates the first output and runs. */
tn_status attempt(const call *what, tn_tensor **result);
tn_tensor *result_of(const call *what);
#define RUN(...) result_of(&(call){__VA_ARGS__})

/* ---- Assertions ---- */

#define assert_ok(status)                                                                                    \
    do {                                                                                                     \
        if ((status) != TN_OK)                                                                               \
            fail_msg("%s", tn_last_error());                                                                 \
    } while (0)

#define assert_contains(haystack, needle)                                                                    \
    do {                                                                                                     \
        if (!strstr(haystack, needle))                                                                       \
            fail_msg("expected '%s' in '%s'", needle, haystack);                                             \
    } while (0)

#define assert_error(status, expected, message)                                                              \
    do {                                                                                                     \
        assert_int_equal(status, expected);                                                                  \
        assert_contains(tn_last_error(), message);                                                           \
    } while (0)

#define assert_invalid(message, ...)                                                                         \
    assert_error(attempt(&(call){__VA_ARGS__}, NULL), TN_INVALID_ARGUMENT, message)

#define assert_near(actual, expected, bound)                                                                 \
    do {                                                                                                     \
        double actual_ = (actual), expected_ = (expected);                                                   \
        if (!(actual_ == expected_ || fabs(actual_ - expected_) <= (bound) ||                                \
              (isnan(actual_) && isnan(expected_))))                                                         \
            fail_msg("%.17g is not within %g of %.17g", actual_, (double)(bound), expected_);                \
    } while (0)

/* Equal as numbers, with NaN equal to NaN. */
#define assert_same(actual, expected) assert_near(actual, expected, 0)

void assert_shape(const tn_tensor *tensor, tn_dtype dtype, shape expected);
void assert_parts(const tn_tensor *tensor, const double *expected, size_t count);
#define assert_values(tensor, ...)                                                                           \
    assert_parts(tensor, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

/* ---- The command line ---- */

extern char output[1 << 18]; /* The last command's stdout and stderr. */

/* Runs a shell command with the build's bin/ first on the PATH, and returns its exit status. */
TN_PRINTF(1) int shell(const char *format, ...);

#define assert_command(status, message, ...)                                                                 \
    do {                                                                                                     \
        int status_ = shell(__VA_ARGS__);                                                                    \
        if (status_ != (status))                                                                             \
            fail_msg("exit status %d, not %d: %s", status_, status, output);                                 \
        assert_contains(output, message);                                                                    \
    } while (0)

#endif
