/* Forks, and outside code that runs while a backend loads. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

/* A deadlock ends the program. */
enum { PATIENCE_SECONDS = 120 };

static pid_t start_child(bool (*check)(const void *argument), const void *argument) {
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_SECONDS);
        _exit(!check(argument));
    }
    return child;
}

static void assert_child_passed(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static bool threaded_calls_work(const void *list) {
    tn_tensor *x = zeros(TN_F32, SHAPE(600, 600)), *y = zeros(TN_F32, SHAPE(600, 600));
    tn_options options = {.size = sizeof options, .backends = list};
    return tn_clip(context, x, tn_i64(2), tn_none(), x, &options) == TN_OK &&
           tn_matmul(context, x, x, y, &options) == TN_OK && get(y, 600 * 600 - 1) == 2400;
}

static bool works_on_one_thread(const void *list) {
    bool works = threaded_calls_work(list) && tn_context_threads(context) == 1;
    tn_context_destroy(context);
    return works;
}

TEST(a_forked_child_works_after_threaded_use) {
    const char *const lists[] = {"cpu_ref", "cpu_simd,cpu_ref", "cpu_onednn"};
    setenv("TENON_THREADS", "2", 1);
    assert_ok(reopen(NULL));
    for (size_t i = 0; i < COUNT_OF(lists) - (tn_backend_load(context, "cpu_onednn", NULL) != TN_OK); i++) {
        assert_true(threaded_calls_work(lists[i]));
        assert_child_passed(start_child(works_on_one_thread, lists[i]));
    }
}

static atomic_bool stop_planning;

static bool plans_a_product(const void *rows) {
    tn_tensor a = tn_tensor_of(NULL, TN_F32, 2, (int64_t[]){*(const int64_t *)rows, 16});
    tn_tensor b = tn_tensor_of(NULL, TN_F32, 2, (int64_t[]){16, 16});
    tn_request request = request_of(&(call){"matmul", {&a, &b}}, (const tn_tensor *[]){&a}, 1);
    tn_plan *plan;
    tn_status status = tn_prepare(context, &request, NULL, &plan);
    tn_plan_destroy(plan);
    return status == TN_OK;
}

static void *plan_new_shapes(void *unused) {
    for (int64_t rows = 2; !stop_planning; rows++)
        plans_a_product(&rows);
    return unused;
}

/* A sanitizer's own allocator is not safe across such a fork. */
TEST(a_fork_may_come_while_another_thread_makes_plans) {
    if (SANITIZED)
        skip();
    pthread_t planner;
    assert_true(plans_a_product(&(int64_t){2}));
    assert_int_equal(pthread_create(&planner, NULL, plan_new_shapes, NULL), 0);
    for (int i = 0; i < 100; i++)
        assert_child_passed(start_child(plans_a_product, &(int64_t){1}));
    stop_planning = true;
    pthread_join(planner, NULL);
}

static bool send_a_draw(const void *descriptor) {
    tn_tensor *y = zeros(TN_F64, SCALAR);
    return tn_gaussian(context, 0, 1, tn_none(), y, NULL) == TN_OK &&
           write(*(const int *)descriptor, y->data, sizeof(double)) == sizeof(double);
}

/* The next number of two children, and then of the parent. */
static void draw_three(double draws[3]) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_child_passed(start_child(send_a_draw, &ends[1]));
    assert_child_passed(start_child(send_a_draw, &ends[1]));
    assert_true(send_a_draw(&ends[1]));
    assert_int_equal(read(ends[0], draws, sizeof(double[3])), sizeof(double[3]));
    close(ends[0]);
    close(ends[1]);
}

TEST(children_draw_different_numbers_unless_the_user_seeded) {
    double draws[3];
    for (int round = 0; round < 2; round++) {
        draw_three(draws);
        assert_true(draws[0] != draws[1] && draws[0] != draws[2] && draws[1] != draws[2]);
    }
    assert_ok(tn_generator_set(context, 7, 3));
    draw_three(draws);
    assert_true(draws[0] == draws[2] && draws[1] == draws[2]);
}

static char *two_forking_backends(const char *more_for_b) {
    return text("[backend.a]\nlibrary = %s/tests/odd_forks.so\n"
                "[backend.b]\nlibrary = %s/tests/odd_forks.so\n%s",
                build_folder(), build_folder(), more_for_b);
}

static bool loads(const void *name) {
    return tn_backend_load(context, name, NULL) == TN_OK;
}

TEST(a_plugin_may_fork_as_it_loads) {
    assert_ok(reopen(two_forking_backends("")));
    assert_values(RUN("clip", {VALUES(TN_F32, 1)}), 42);
    assert_string_equal(warnings, "1: a: created\n");
}

static void fork_and_load(void *creations, int32_t level, const char *message) {
    (void)level;
    if (!context)
        return;
    *(int *)creations += strstr(message, "created") != NULL;
    assert_true(loads("a") && loads("b"));
    assert_child_passed(start_child(loads, "a"));
}

TEST(a_log_callback_may_fork_and_load_any_backend) {
    int creations = 0;
    setenv("TENON_LOG", "trace", 1);
    tn_context_destroy(context);
    tn_context_options options = {.size = sizeof options,
                                  .config_text = two_forking_backends(""),
                                  .log = fork_and_load,
                                  .user = &creations};
    assert_ok(tn_context_create(&options, &context));
    assert_values(RUN("clip", {VALUES(TN_F32, 1)}), 42);
    assert_int_equal(creations, 2);
}

static void *load_b(void *loaded) {
    *(bool *)loaded = loads("b");
    return NULL;
}

TEST(a_slow_load_holds_up_neither_other_backends_nor_a_fork) {
    int ends[2];
    char byte;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_ok(reopen(two_forking_backends(text("option.pipe = %d\n", ends[1]))));
    pthread_t threads[2];
    bool loaded[2];
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, load_b, &loaded[i]), 0);
    assert_int_equal(read(ends[0], &byte, 1), 1);

    assert_true(loads("a"));
    pid_t child = start_child(loads, "b");
    assert_int_equal(read(ends[0], &byte, 1), 1);
    assert_int_equal(write(ends[0], "go", 2), 2);
    assert_child_passed(child);
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        assert_true(loaded[i]);
    }
    assert_string_equal(warnings, "1: a: created\n1: b: created\n");
    close(ends[0]);
    close(ends[1]);
}

int main(void) {
    alarm(PATIENCE_SECONDS);
    const struct CMUnitTest tests[] = {
        CASE(a_forked_child_works_after_threaded_use),
        CASE(a_fork_may_come_while_another_thread_makes_plans),
        CASE(children_draw_different_numbers_unless_the_user_seeded),
        CASE(a_plugin_may_fork_as_it_loads),
        CASE(a_log_callback_may_fork_and_load_any_backend),
        CASE(a_slow_load_holds_up_neither_other_backends_nor_a_fork),
    };
    return run_once("fork", tests, COUNT_OF(tests));
}
