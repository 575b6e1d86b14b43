/* The life of a constant, and of the forms that backends make of it. */
#include <malloc.h>
#include <pthread.h>

#include "support.h"

static _Atomic int given_back;

/* Overwrites the values, as freeing them might. */
static void give_back(void *user) {
    const tn_tensor *values = user;
    memset(values->data, 0xff, (size_t)(tn_tensor_count(values) * tn_dtype_size(values->dtype)));
    given_back++;
}

static tn_tensor *constant_of(tn_tensor *values) {
    tn_tensor *constant;
    given_back = 0;
    assert_ok(tn_constant_create(context, values, give_back, values, &constant));
    return constant;
}

static void open_packer(const char *more) {
    setenv("TENON_LOG", "info", 1);
    assert_ok(reopen(text("[backend.cpu_ref]\nlibrary = cpu_ref.so\npriority = 0\n"
                          "[backend.packer]\nlibrary = %s/tests/packer.so\n%s",
                          build_folder(), more)));
}

static int times_logged(const char *step) {
    int count = 0;
    for (const char *found = warnings; (found = strstr(found, text(" %s\n", step))); found++)
        count++;
    return count;
}

TEST(plans_of_every_shape_share_one_form) {
    open_packer("");
    tn_tensor *b = constant_of(VALUES(TN_F32, 1, 2, 3));
    assert_values(RUN("add", {VALUES(TN_F32, 10, 20, 30), b}), 11, 22, 33);
    assert_values(RUN("add", {zeros(TN_F32, SHAPE(1, 3)), b}), 1, 2, 3);
    assert_values(RUN("add", {zeros(TN_F32, SHAPE(1, 1, 3)), b}), 1, 2, 3);
    assert_int_equal(times_logged("packed"), 1);
    assert_int_equal(given_back, 1);
    assert_int_equal(times_logged("released"), 0);
    tn_tensor_destroy(b);
    assert_int_equal(times_logged("released"), 1);
    assert_int_equal(given_back, 1);
}

TEST(the_original_is_restored_for_whatever_else_needs_it) {
    open_packer("");
    tn_tensor *b = constant_of(VALUES(TN_F32, 1, 2, 3)), *copy = zeros(TN_F32, SHAPE(3));
    RUN("add", {copy, b});
    assert_int_equal(given_back, 1);
    assert_ok(tn_tensor_copy(context, b, copy, NULL));
    assert_values(copy, 1, 2, 3);
    assert_values(RUN("neg", {b}), -1, -2, -3);
    assert_values(RUN("mul", {b, b}), 1, 4, 9);
    assert_int_equal(times_logged("restored"), 2);
    tn_tensor_destroy(b);
}

TEST(without_unpack_the_original_is_kept) {
    open_packer("option.unpack = no\n");
    tn_tensor *b = constant_of(VALUES(TN_F32, 1, 2, 3));
    assert_values(RUN("add", {VALUES(TN_F32, 1, 1, 1), b}), 2, 3, 4);
    assert_int_equal(given_back, 0);
    tn_tensor_destroy(b);
    assert_int_equal(given_back, 1);
}

TEST(a_plan_keeps_its_constant) {
    tn_tensor *b = constant_of(VALUES(TN_F32, 1, 2, 3)), *y = zeros(TN_F32, SHAPE(3));
    call what = {"neg", {b}};
    tn_request request = request_of(&what, (const tn_tensor *const *)&y, 1);
    tn_plan *plan;
    assert_ok(tn_prepare(context, &request, NULL, &plan));
    tn_tensor_destroy(b);
    assert_ok(reopen(NULL));
    assert_ok(tn_plan_run(plan, (const void *[]){NULL}, (void *[]){y->data}, NULL));
    assert_values(y, -1, -2, -3);
    assert_int_equal(given_back, 0);
    tn_plan_destroy(plan);
    assert_int_equal(given_back, 1);
}

TEST(an_address_is_no_identity) {
    open_packer("");
    tn_tensor *values = zeros(TN_F32, SHAPE(2)), *a = zeros(TN_F32, SHAPE(2));
    for (int round = 0; round < 3; round++) {
        set(values, 0, round);
        set(values, 1, 7);
        tn_tensor *b = constant_of(values);
        assert_values(RUN("add", {a, b}), round, 7);
        tn_tensor_destroy(b);
    }
}

TEST(each_view_has_its_own_form) {
    open_packer("");
    tn_tensor *whole = constant_of(VALUES(TN_F32, 1, 2, 3, 4)), half = *whole, *a = zeros(TN_F32, SHAPE(2));
    half.shape = (int64_t[]){2};
    assert_values(RUN("add", {a, &half}), 1, 2);
    half.byte_offset = 8;
    assert_values(RUN("add", {a, &half}), 3, 4);
    assert_int_equal(times_logged("packed"), 2);
    assert_int_equal(given_back, 0);
    half.byte_offset = 12;
    assert_invalid("reaches outside the 16 bytes of its constant", "add", {a, &half});
    tn_tensor_destroy(whole);
}

static void ignore(void *user, const tn_candidate *candidate) {
    (void)user;
    (void)candidate;
}

TEST(only_a_backend_that_wins_packs) {
    open_packer("priority = -1\n");
    tn_tensor *b = constant_of(VALUES(TN_F32, 1)), *y = zeros(TN_F32, SHAPE(1));
    call what = {"add", {VALUES(TN_F32, 1), b}};
    tn_request request = request_of(&what, (const tn_tensor *const *)&y, 1);
    assert_ok(tn_explain(context, &request, &(tn_options){.size = sizeof(tn_options), .backends = "packer"},
                         ignore, NULL));
    assert_values(result_of(&what), 2);
    assert_int_equal(times_logged("packed"), 0);
    tn_tensor_destroy(b);
}

static void *add_to_zeros(void *b) {
    float values[2] = {0};
    tn_tensor y = tn_tensor_of(values, TN_F32, 1, (int64_t[]){2});
    return tn_add(context, &y, b, &y, NULL) == TN_OK && values[0] == 5 && values[1] == 6 ? b : NULL;
}

TEST(threads_that_race_for_a_form_get_the_same_one) {
    open_packer("");
    for (int round = 0; round < 50; round++) {
        warnings[0] = '\0';
        tn_tensor *b = constant_of(VALUES(TN_F32, 5, 6));
        pthread_t threads[4];
        for (size_t i = 0; i < COUNT_OF(threads); i++)
            assert_int_equal(pthread_create(&threads[i], NULL, add_to_zeros, b), 0);
        for (size_t i = 0; i < COUNT_OF(threads); i++) {
            void *result;
            pthread_join(threads[i], &result);
            assert_non_null(result);
        }
        tn_tensor_destroy(b);
        assert_int_equal(times_logged("packed"), 1);
        assert_int_equal(given_back, 1);
    }
}

TEST(misuse_is_named) {
    open_packer("");
    tn_tensor *values = VALUES(TN_F32, 1, 2), *b = constant_of(values), *made;
    assert_error(tn_neg(context, values, b, NULL), TN_INVALID_ARGUMENT, "output y");
    assert_error(tn_constant_create(context, b, NULL, NULL, &made), TN_INVALID_ARGUMENT,
                 "a constant already");
    tn_tensor empty = tn_tensor_of(NULL, TN_F32, 1, values->shape);
    assert_error(tn_constant_create(context, &empty, give_back, values, &made), TN_INVALID_ARGUMENT,
                 "is NULL");
    setenv("FAULT", "cannot_pack", 1);
    assert_error(attempt(&(call){"add", {values, b}}, NULL), TN_FAILED,
                 "backend packer could not pack a constant: the packer is jammed");
    setenv("FAULT", "form_of_any_input", 1);
    assert_int_not_equal(attempt(&(call){"add", {values, values}}, NULL), TN_OK);
    assert_contains(tn_last_error(), "input 1, which is no constant");
    unsetenv("FAULT");
    assert_int_equal(given_back, 0);
    assert_values(RUN("add", {zeros(TN_F32, SHAPE(2)), b}), 1, 2);
    assert_ok(reopen(NULL));
    assert_invalid("is a constant of another context", "neg", {b});
    tn_tensor_destroy(b);
}

TEST(a_constant_may_decide_a_shape) {
    tn_tensor *axes = constant_of(VALUES(TN_I64, 1));
    assert_values(RUN("reduce_sum", {filled(TN_F32, SHAPE(2, 2), (double[]){1, 2, 3, 4}), axes}), 3, 7);
    tn_tensor_destroy(axes);
}

TEST(calls_on_constants_are_recorded_and_verified) {
    open_packer("[tenon]\nrecord = calls\nverify = fail\n");
    tn_tensor *b = constant_of(VALUES(TN_F32, 1, 2, 3)), *a = zeros(TN_F32, SHAPE(3));
    setenv("FAULT", "form_as_scratch", 1);
    assert_values(RUN("add", {a, b}), 1, 2, 3);
    unsetenv("FAULT");
    assert_error(attempt(&(call){"add", {a, b}}, NULL), TN_FAILED, "c[2] is 0");
    tn_tensor_destroy(b);
    assert_command(0, "add f32[3] const:f32[3]", "cat calls");
}

TEST(conformance_finds_faults_in_forms) {
    static const char *const faults[][2] = {{"lossy_unpack", "does not give back the bits of constant b"},
                                            {"original_still_read", "FAIL add.f32/constants"},
                                            {"form_as_scratch", "FAIL add.f32/constants"}};
    const char *conform = "tenon conform \"$BUILT/tests/packer.so\" --label constants --fail-fast";
    assert_command(0, " 0 failed", "%s", conform);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_command(1, faults[i][1], "FAULT=%s %s", faults[i][0], conform);
}

static int64_t heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

TEST(weights_take_their_own_size_however_many_shapes_meet_them) {
    enum { SIDE = 2048, BYTES = 4 * SIDE * SIDE, MAX_ROWS = 40 };
    if (SANITIZED)
        skip();
    tn_tensor *x = zeros(TN_F32, SHAPE(MAX_ROWS, SIDE)), *y = zeros(TN_F32, SHAPE(MAX_ROWS, SIDE)), *weights;
    int64_t before = heap_bytes();
    tn_tensor values = tn_tensor_of(calloc(1, BYTES), TN_F32, 2, (int64_t[]){SIDE, SIDE});
    assert_ok(tn_constant_create(context, &values, free, values.data, &weights));
    for (int64_t rows = 1; rows <= MAX_ROWS; rows++) {
        x->shape = y->shape = (int64_t[]){rows, SIDE};
        assert_ok(tn_matmul(context, x, weights, y, NULL));
    }
    assert_in_range(heap_bytes() - before, BYTES, BYTES + BYTES / 4);
    tn_tensor_destroy(weights);
    assert_true(heap_bytes() - before < BYTES / 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(plans_of_every_shape_share_one_form),
                                       CASE(the_original_is_restored_for_whatever_else_needs_it),
                                       CASE(without_unpack_the_original_is_kept),
                                       CASE(a_plan_keeps_its_constant),
                                       CASE(an_address_is_no_identity),
                                       CASE(each_view_has_its_own_form),
                                       CASE(only_a_backend_that_wins_packs),
                                       CASE(threads_that_race_for_a_form_get_the_same_one),
                                       CASE(misuse_is_named),
                                       CASE(a_constant_may_decide_a_shape),
                                       CASE(calls_on_constants_are_recorded_and_verified),
                                       CASE(conformance_finds_faults_in_forms),
                                       CASE(weights_take_their_own_size_however_many_shapes_meet_them)};
    return run_once("constants", tests, COUNT_OF(tests));
}
