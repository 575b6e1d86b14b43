/* Allocation: none in a repeated call, a bounded amount over many, and a clean error when any one fails. This
 * program replaces malloc, so it has nothing to measure under a sanitizer. */
#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>

#include "support.h"

static atomic_long made, live_bytes, doomed = -1;

#if !SANITIZED
extern void *__libc_memalign(size_t alignment, size_t bytes), __libc_free(void *memory);

static void *counted(size_t alignment, size_t bytes) {
    void *memory = made++ == doomed ? NULL : __libc_memalign(alignment, bytes);
    errno = memory ? errno : ENOMEM;
    live_bytes += (long)malloc_usable_size(memory);
    return memory;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
TN_EXPORT void *malloc(size_t bytes) {
    return counted(16, bytes);
}

TN_EXPORT void free(void *memory) {
    live_bytes -= (long)malloc_usable_size(memory);
    __libc_free(memory);
}

TN_EXPORT void *calloc(size_t count, size_t size) {
    void *memory = counted(16, count * size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

TN_EXPORT void *realloc(void *old, size_t bytes) {
    void *memory = counted(16, bytes);
    if (memory && old) {
        memcpy(memory, old, bytes < malloc_usable_size(old) ? bytes : malloc_usable_size(old));
        free(old);
    }
    return memory;
}

TN_EXPORT int posix_memalign(void **memory, size_t alignment, size_t bytes) {
    *memory = counted(alignment, bytes);
    return *memory ? 0 : ENOMEM;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
#endif

static float values[1 << 20];

static tn_status whole_life(void) {
    tn_context *own;
    tn_tensor *x = NULL, *w = NULL;
    tn_status status =
        tn_context_create(&(tn_context_options){.size = sizeof(tn_context_options), .threads = 1}, &own);
    status = status ? status : tn_tensor_create(own, (tn_device){0}, TN_F32, 2, (int64_t[]){3, 3}, &x);
    status = status ? status : tn_tensor_create(own, (tn_device){0}, TN_C64, 1, x->shape, &w);
    status = status ? status : tn_gaussian(own, 0, 1, tn_none(), x, NULL);
    status = status ? status : tn_eigvals(own, x, w, NULL, NULL);
    status = status ? status
                    : tn_eigvals(own, x, w, NULL,
                                 &(tn_options){.size = sizeof(tn_options), .backends = "cpu_ref"});
    tn_tensor_destroy(x);
    tn_tensor_destroy(w);
    tn_context_destroy(own);
    return status;
}

/* The C library gets by without a few of its own, such as a stream's buffer. */
TEST(each_allocation_may_fail) {
    if (SANITIZED)
        skip();
    setenv("TENON_PREFER", "gaussian=cpu_simd", 1);
    assert_ok(whole_life());
    long before = live_bytes, start = made, refused = 0;
    assert_ok(whole_life());
    long allocations = made - start;
    for (long which = allocations - 1; which >= 0; which--) {
        doomed = made + which;
        tn_status status = whole_life();
        doomed = -1;
        if (status != TN_OK)
            assert_error(status, TN_OUT_OF_MEMORY, "out of memory");
        refused += status != TN_OK;
        assert_int_equal(live_bytes, before);
    }
    assert_true(refused > allocations / 2);
}

TEST(a_cached_call_allocates_nothing) {
    if (SANITIZED)
        skip();
    tn_tensor *x = uniform(TN_F32, SHAPE(10, 10), 1), *w = zeros(TN_C64, SHAPE(10));
    long before = 0;
    for (int round = 0; round < 2; round++) {
        before = made;
        assert_ok(tn_clip(context, x, tn_f64(0), tn_f64(6), x, NULL));
        assert_ok(tn_eigvals(context, x, w, NULL, NULL));
    }
    assert_int_equal(made, before);
}

TEST(a_million_calls_with_changing_shapes_take_bounded_memory) {
    if (SANITIZED)
        skip();
    long before = live_bytes;
    for (int64_t i = 0; i < 1000000; i++) {
        tn_tensor x = tn_tensor_of(values, TN_F32, 2, (int64_t[]){1 + i % 31, 1 + i % 37});
        assert_ok(tn_clip(context, &x, tn_i64(-i), tn_none(), &x, NULL));
    }
    assert_in_range(live_bytes - before, 0, 8 << 20);
}

TEST(a_limit_on_address_space_gives_the_result_or_our_own_error) {
    if (SANITIZED)
        skip();
    assert_int_equal(shell("tenon run gaussian shape=2,300,300 std=9 -o x.npy && tenon run cast x.npy to=i8 "
                           "-o x.npy && tenon run cast x.npy to=f32 -o x.npy"),
                     0);
    const char *const calls[] = {"eigvals x.npy --backend cpu_ref", "matmul x.npy x.npy --backend cpu_ref",
                                 "matmul x.npy x.npy"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        char *command = text("TENON_THREADS=2 timeout 60 tenon run %s -o", calls[i]);
        assert_command(0, "", "%s right.npy", command);
        for (int megabytes = 20; megabytes <= 200; megabytes += megabytes < 80 ? 2 : 20) {
            int status = shell("ulimit -v %d; %s y.npy && cmp y.npy right.npy", megabytes << 10, command);
            bool in_our_words = status == 1 && strncmp(output, "tenon: ", strlen("tenon: ")) == 0;
            if (status != 0 && !(in_our_words && megabytes < 200))
                fail_msg("%s in %d MiB: status %d: %s", calls[i], megabytes, status, output);
        }
    }
}

/* It needs 4 GiB, so `make test-full` asks for it. */
TEST(more_than_2_to_the_32_elements) {
    if (!getenv("HUGE"))
        skip();
    tn_tensor *x;
    const int64_t count = (1LL << 32) + 77, places[] = {0, INT32_MAX + 1LL, 1LL << 32, count - 1};
    assert_ok(tn_tensor_create(context, (tn_device){0}, TN_U8, 1, &count, &x));
    memset(x->data, 200, (size_t)count);
    set(x, count - 2, 10);
    assert_ok(tn_clip(context, x, tn_none(), tn_i64(100), x, NULL));
    assert_ok(tn_requantize(context, x, 2, 1, 0, 0, NULL, x, NULL));
    for (size_t i = 0; i < COUNT_OF(places); i++)
        assert_same(get(x, places[i]), 50);
    assert_same(get(x, count - 2), 5);
    tn_tensor_destroy(x);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(each_allocation_may_fail), CASE(a_cached_call_allocates_nothing),
                                       CASE(a_million_calls_with_changing_shapes_take_bounded_memory),
                                       CASE(a_limit_on_address_space_gives_the_result_or_our_own_error),
                                       CASE(more_than_2_to_the_32_elements)};
    return run_once("memory", tests, COUNT_OF(tests));
}
