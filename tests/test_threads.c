/* Many threads on one library: callers, the pool and its budget, and the floating-point mode. */
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "core/base/cpu_limits.h"
#include "core/base/pool.h"
#include "support.h"

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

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
static const tn_context_options own_pool = {.size = sizeof own_pool, .threads = 3};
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
    assert_ok(tn_context_create(&own_pool, &shared));
    run_callers(shared);
    assert_ok(tn_generator_get(shared, &seed, &offset));
    assert_int_equal(offset, CALLERS * (95 * 400 + 5 * COUNT) / 4);
    tn_context_destroy(shared);
}

TEST(sixteen_threads_have_a_context_each) {
    run_callers(NULL);
}

enum { POOL_THREADS = 5, MAX_TASKS = 40 };

typedef struct tally {
    int32_t threads;
    int runs[MAX_TASKS];
    atomic_bool busy[POOL_THREADS];
} tally;

static void count_task(void *argument, int64_t task, int32_t worker) {
    tally *seen = argument;
    wrong += worker >= seen->threads || atomic_exchange(&seen->busy[worker], true);
    seen->runs[task]++;
    if (task % 7 == 0)
        sched_yield();
    seen->busy[worker] = false;
}

static void *run_many_loops(void *workers) {
    for (int round = 0; round < 3000; round++) {
        int count = 1 + round % MAX_TASKS;
        tally seen = {.threads = count < POOL_THREADS ? count : 1 + round % POOL_THREADS};
        pool_run(workers, seen.threads, count, count_task, &seen);
        for (int task = 0; task < MAX_TASKS; task++)
            wrong += seen.runs[task] != (task < count);
    }
    return NULL;
}

TEST(each_task_runs_once_and_no_worker_index_is_shared) {
    pool *workers = pool_create(POOL_THREADS);
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, run_many_loops, workers), 0);
    run_many_loops(workers);
    pthread_join(other, NULL);
    pool_destroy(workers);
    assert_int_equal(wrong, 0);
}

static pthread_t worker_thread;
static atomic_bool worker_met, worker_held, worker_freed;

/* Task 0 lasts until the worker has come. */
static void meet_worker(void *argument, int64_t task, int32_t worker) {
    (void)argument;
    if (worker == 1) {
        worker_thread = pthread_self();
        worker_met = true;
    }
    while (task == 0 && !worker_met)
        sched_yield();
}

static void hold_worker(int number) {
    (void)number;
    worker_held = true;
    while (!worker_freed)
        continue;
}

/* A signal handler stands in for a system that does not schedule the worker. */
TEST(a_loop_does_not_wait_for_a_worker_that_has_not_begun) {
    if (THREAD_SANITIZED)
        skip();
    pool *workers = pool_create(2);
    pool_run(workers, 2, 2, meet_worker, NULL);
    signal(SIGTRAP, hold_worker);
    pthread_kill(worker_thread, SIGTRAP);
    while (!worker_held)
        sched_yield();
    alarm(60);
    tally seen = {.threads = 1};
    pool_run(workers, 2, 3, count_task, &seen);
    alarm(0);
    worker_freed = true;
    pool_destroy(workers);
    assert_memory_equal(seen.runs, ((int[]){1, 1, 1, 0}), sizeof(int[4]));
    assert_int_equal(wrong, 0);
}

static void set_odd_mode(void) {
    fesetround(FE_UPWARD);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
}

/* The threads start, and the plans are made, while the caller has the odd mode. */
TEST(results_ignore_the_callers_floating_point_mode) {
    setenv("TENON_THREADS", "3", 1);
    assert_ok(reopen(NULL));
    const int64_t counts[] = {2, 1 << 20};
    for (size_t size = 0; size < COUNT_OF(counts); size++) {
        tn_tensor *x = zeros(TN_F32, SHAPE(counts[size])), *tiny = VALUES(TN_F32, 0x1p-140);
        for (int64_t i = 0; i < counts[size]; i += 2)
            set(x, i, 1);
        for (int round = 0; round < 4; round++) {
            if (round == 0)
                set_odd_mode();
            tn_tensor *sum = RUN("add", {x, tiny}), *clipped = RUN("clip", {x}, {REAL(min, 0x1.0001p-140)});
            assert_int_equal(fegetround(), round == 0 ? FE_UPWARD : FE_TONEAREST);
            fesetenv(FE_DFL_ENV);
            for (int64_t i = 0; i < counts[size]; i++)
                assert_same(get(sum, i), i % 2 ? 0x1p-140 : 1);
            assert_memory_equal(clipped->data, sum->data, (size_t)counts[size] * sizeof(float));
        }
    }
}

static int32_t budget_with(const char *variable, const char *value, const char *config_text) {
    setenv(variable, value, 1);
    assert_ok(reopen(config_text));
    return tn_context_threads(context);
}

TEST(the_default_budget_honours_omp_num_threads_and_a_setting_wins) {
    int32_t cpus = usable_cpus();
    assert_int_equal(tn_context_threads(context), cpus);
    assert_int_equal(budget_with("OMP_NUM_THREADS", "99999", NULL), cpus);
    assert_int_equal(budget_with("OMP_NUM_THREADS", "many", NULL), cpus);
    assert_contains(warnings, "OMP_NUM_THREADS is 'many'");
    assert_int_equal(budget_with("OMP_NUM_THREADS", " 1 ,4", NULL), 1);
    assert_int_equal(budget_with("OMP_NUM_THREADS", "1", ""), cpus);
    assert_int_equal(budget_with("TENON_THREADS", "0", NULL), 1);
    assert_int_equal(budget_with("TENON_THREADS", "5", NULL), 5);
}

static int32_t quota_with(const char *membership, const char *mount) {
    write_text("membership", membership);
    write_text("mountinfo", text("22 1 8:1 / / rw - ext4 /dev/sda rw\n30 22 0:27 %s\n", mount));
    return cgroup_cpus("membership", "mountinfo");
}

TEST(the_tightest_cgroup_quota_counts) {
    assert_int_equal(shell("mkdir -p 'v 2/pod/box/task' 'v 2/free' cpu,cpuacct/job cpu,cpuacct/free"), 0);
    write_text("v 2/pod/cpu.max", "250000 100000\n");
    write_text("v 2/pod/box/cpu.max", "max 100000\n");
    write_text("v 2/pod/box/task/cpu.max", "800000 100000\n");
    const char *version_2 = "/ v\\0402 rw shared:4 - cgroup2 cgroup2 rw";
    assert_int_equal(quota_with("0::/pod/box/task\n", version_2), 3);
    assert_int_equal(quota_with("0::/free\n", version_2), INT32_MAX);
    write_text("v 2/cpu.max", "5000 100000\n");
    assert_int_equal(quota_with("0::/\n", version_2), 1);

    /* In a container, the mount shows the container's own group, under the host's name for it. */
    write_text("cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
    write_text("cpu,cpuacct/cpu.cfs_period_us", "50000\n");
    write_text("cpu,cpuacct/job/cpu.cfs_quota_us", "150000\n");
    write_text("cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
    const char *version_1 = "/docker/abc cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct";
    assert_int_equal(quota_with("2:cpu,cpuacct:/docker/abc\n", version_1), 4);
    assert_int_equal(quota_with("2:cpu,cpuacct:/docker/abc/free\n", version_1), 4);
    assert_int_equal(quota_with("3:cpuset:/\n2:cpuacct,cpu:/docker/abc/job\n", version_1), 2);
    assert_int_equal(quota_with("2:cpu:/docker/abcd/job\n", version_1), INT32_MAX);
    assert_int_equal(quota_with("3:cpuset:/docker/abc/job\nnonsense\n", version_1), INT32_MAX);
    assert_int_equal(quota_with("2:cpu:/job\n", "/ cpu,cpuacct rw - cgroup cgroup rw,cpuacct"), INT32_MAX);
    assert_int_equal(cgroup_cpus("missing", "mountinfo"), INT32_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(sixteen_threads_share_one_context),
                                       CASE(sixteen_threads_have_a_context_each),
                                       CASE(each_task_runs_once_and_no_worker_index_is_shared),
                                       CASE(a_loop_does_not_wait_for_a_worker_that_has_not_begun),
                                       CASE(results_ignore_the_callers_floating_point_mode),
                                       CASE(the_default_budget_honours_omp_num_threads_and_a_setting_wins),
                                       CASE(the_tightest_cgroup_quota_counts)};
    return run_once("threads", tests, COUNT_OF(tests));
}
