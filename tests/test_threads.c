/* Many threads, and forks. The parallel loop is our own, because ThreadSanitizer cannot see into OpenMP's. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum { CALLERS = 16, COUNT = 70000 };

typedef struct share {
    int32_t worker, workers;
    int64_t count;
    tn_task_fn task;
    void *argument;
} share;

static void *run_share(void *argument) {
    const share *own = argument;
    for (int64_t index = own->worker; index < own->count; index += own->workers)
        own->task(own->argument, index, own->worker);
    return NULL;
}

static void on_two_threads(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument) {
    (void)user;
    share first = {0, workers, count, task, argument}, second = {1, workers, count, task, argument};
    pthread_t thread;
    if (workers != 2 || pthread_create(&thread, NULL, run_share, &second) != 0)
        abort();
    run_share(&first);
    pthread_join(thread, NULL);
}

static const tn_context_options two_threads = {
    .size = sizeof two_threads, .threads = 2, .parallel_for = on_two_threads};
static atomic_int wrong;

/* Draws from the shared generator, borrows workspaces, fails, and makes more plans than the cache holds. */
static void *call_many(void *shared) {
    tn_context *own = shared;
    float *values = malloc(sizeof(float[COUNT + 400]));
    if (!values || (!shared && tn_context_create(&two_threads, &own) != TN_OK))
        abort();
    for (int64_t round = 0; round < 100; round++) {
        tn_tensor x = tn_tensor_of(values, TN_F32, 1, (int64_t[]){round % 20 ? 400 : COUNT});
        tn_tensor matrices = tn_tensor_of(values, TN_F32, 3, (int64_t[]){40, 3, 3}),
                  w = tn_tensor_of(values + COUNT, TN_C64, 2, matrices.shape);
        wrong += tn_gaussian(own, 0, 1, tn_none(), &x, NULL) || tn_eigvals(own, &matrices, &w, NULL, NULL);
        double bound = 10 + values[0];
        wrong += tn_clip(own, &x, tn_f64(bound), tn_none(), &x, NULL) || values[0] != (float)bound;
        wrong += tn_clip(own, &x, tn_i64(round + 1), tn_i64(0), &x, NULL) != TN_INVALID_ARGUMENT ||
                 strtol(strchr(tn_last_error(), '(') + 1, NULL, 10) != round + 1;
    }
    free(values);
    tn_context_destroy(shared ? NULL : own);
    return NULL;
}

static void run_callers(tn_context *shared) {
    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, call_many, shared), 0);
    for (int i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(wrong, 0);
}

TEST(sixteen_threads_share_one_context) {
    tn_context *shared;
    uint64_t seed, offset;
    assert_ok(tn_context_create(&two_threads, &shared));
    run_callers(shared);
    assert_ok(tn_generator_get(shared, &seed, &offset));
    assert_int_equal(offset, CALLERS * (95 * 400 + 5 * COUNT) / 4);
    tn_context_destroy(shared);
}

TEST(sixteen_threads_have_a_context_each) {
    run_callers(NULL);
}

static bool threaded_calls_work(const char *list, const tn_tensor *x, const tn_tensor *y) {
    tn_options options = {.size = sizeof options, .backends = list};
    return tn_clip(context, x, tn_i64(2), tn_none(), x, &options) == TN_OK &&
           tn_matmul(context, x, x, y, &options) == TN_OK && get(y, 600 * 600 - 1) == 2400;
}

TEST(a_forked_child_works_after_threaded_use) {
    if (THREAD_SANITIZED)
        skip();
    const char *const lists[] = {"cpu_ref", "cpu_simd,cpu_ref", "cpu_onednn"};
    setenv("TENON_THREADS", "2", 1);
    assert_ok(reopen(NULL));
    for (size_t i = 0; i < COUNT_OF(lists) - (tn_backend_load(context, "cpu_onednn", NULL) != TN_OK); i++) {
        assert_true(
            threaded_calls_work(lists[i], zeros(TN_F32, SHAPE(600, 600)), zeros(TN_F32, SHAPE(600, 600))));
        int status = -1;
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            _exit(!threaded_calls_work(lists[i], zeros(TN_F32, SHAPE(600, 600)),
                                       zeros(TN_F32, SHAPE(600, 600))) ||
                  tn_context_threads(context) != 1);
        }
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(sixteen_threads_share_one_context),
                                       CASE(sixteen_threads_have_a_context_each),
                                       CASE(a_forked_child_works_after_threaded_use)};
    return run_once("threads", tests, COUNT_OF(tests));
}
