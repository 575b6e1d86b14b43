/* Probes, and names such as small:1. */
#include <string.h>

#include "support.h"

static tn_device second;
static const tn_options on_second = {.size = sizeof on_second, .backends = "small:1"};

static void open_small(const char *more) {
    const char *ini = text("[backend.small]\nlibrary = %s/tests/small_devices.so\ndevice = small\n%s",
                           build_folder(), more);
    write_text("small.ini", ini);
    setenv("TENON_CONFIG", "small.ini", 1);
    assert_ok(reopen(NULL));
    assert_ok(tn_device_parse(context, "small:1", &second));
}

static tn_tensor *on_second_device(const tn_tensor *values) {
    tn_tensor *moved;
    assert_ok(tn_tensor_create(context, second, values->dtype, values->rank, values->shape, &moved));
    assert_ok(tn_tensor_copy(context, values, moved, NULL));
    return moved;
}

static void destroy_tensor(void *tensor) {
    tn_tensor_destroy(tensor);
}

static tn_tensor *constant_on_second_device(const tn_tensor *values) {
    tn_tensor *moved = on_second_device(values), *constant;
    assert_ok(tn_constant_create(context, moved, destroy_tensor, moved, &constant));
    return constant;
}

/* For x + b. */
static tn_plan *probe_sum(const tn_tensor *x, const tn_tensor *b) {
    tn_plan *probe;
    call sum = {"add", {x, b}};
    tn_request request = request_of(&sum, &x, 1);
    assert_ok(tn_plan_probe(context, &request, &on_second, second, &probe));
    return probe;
}

static tn_tensor *run_sum(const tn_plan *plan, const tn_plan *lender, tn_tensor *values) {
    const tn_tensor *x = on_second_device(values);
    assert_ok(tn_plan_run_tensors(plan, lender, (const tn_tensor *[]){x, NULL}, &x, NULL));
    assert_ok(tn_tensor_copy(context, x, values, NULL));
    tn_tensor_destroy((tn_tensor *)x);
    return values;
}

static int prepares(void) {
    int count = 0;
    for (const char *rest = warnings; (rest = strstr(rest, "prepare add")); rest++)
        count++;
    return count;
}

/* Returns the number of prepares. */
static int add_two_constants(bool can_lend) {
    setenv("TENON_LOG", "info", 1);
    open_small("");
    tn_tensor *ones = constant_on_second_device(F32(1, 1)), *tens = constant_on_second_device(F32(10, 10));
    tn_plan *probe = probe_sum(F32(0, 0), ones), *longer = probe_sum(zeros(TN_F32, SHAPE(2, 2)), ones);
    tn_plan *plans[2];
    assert_ok(tn_plan_bind(probe, (const tn_tensor *[]){NULL, ones}, &plans[0]));
    assert_ok(tn_plan_bind(probe, (const tn_tensor *[]){NULL, tens}, &plans[1]));
    tn_plan_destroy(probe);
    tn_tensor_destroy(ones);
    tn_tensor_destroy(tens);

    assert_values(run_sum(plans[0], NULL, F32(1, 2)), 2, 3);
    assert_values(run_sum(plans[1], NULL, F32(1, 2)), 11, 12);
    assert_int_equal(tn_plan_can_lend(plans[1], longer), can_lend);
    if (can_lend)
        assert_values(run_sum(longer, plans[1], filled(TN_F32, SHAPE(2, 2), (double[]){1, 2, 3, 4})), 11, 12,
                      13, 14);

    tn_plan_destroy(plans[0]);
    tn_plan_destroy(plans[1]);
    tn_plan_destroy(longer);
    return prepares();
}

TEST(one_prepare_serves_any_constants) {
    assert_int_equal(add_two_constants(true), 2);
}

TEST(a_plan_that_may_remember_a_constant_serves_only_one) {
    setenv("SMALL_KEEPS_CONSTANTS", "1", 1);
    assert_int_equal(add_two_constants(false), 3);
    unsetenv("SMALL_KEEPS_CONSTANTS");
}

TEST(constants_must_suit_the_probe) {
    open_small("");
    tn_tensor *pair = constant_on_second_device(F32(1, 1)), *single = constant_on_second_device(F32(1));
    const tn_tensor *x = F32(0, 0);
    tn_plan *probe = probe_sum(x, pair), *other = probe_sum(x, single), *plan, *again;

    assert_error(tn_plan_bind(probe, (const tn_tensor *[]){x, x}, &plan), TN_INVALID_ARGUMENT,
                 "has a constant as b");
    assert_error(tn_plan_bind(probe, (const tn_tensor *[]){x, single}, &plan), TN_INVALID_ARGUMENT,
                 "b differs");
    assert_error(tn_plan_run_tensors(probe, NULL, (const tn_tensor *[]){x, x}, &x, NULL), TN_INVALID_ARGUMENT,
                 "needs tn_plan_bind");
    assert_ok(tn_plan_bind(probe, (const tn_tensor *[]){x, pair}, &plan));
    assert_error(tn_plan_bind(plan, (const tn_tensor *[]){x, pair}, &again), TN_INVALID_ARGUMENT,
                 "tn_plan_probe");
    assert_error(tn_plan_run_tensors(other, plan, (const tn_tensor *[]){x, NULL}, &x, NULL),
                 TN_INVALID_ARGUMENT, "do not suit");
    assert_error(tn_plan_run_tensors(plan, NULL, (const tn_tensor *[]){NULL, NULL}, &x, NULL),
                 TN_INVALID_ARGUMENT, "the tensor a is NULL");

    tn_plan_destroy(plan);
    tn_plan_destroy(other);
    tn_plan_destroy(probe);
    tn_tensor_destroy(pair);
    tn_tensor_destroy(single);
}

static int32_t chosen_index(const char *list) {
    const tn_tensor *x = F32(1);
    call what = {"exp", {x}};
    tn_request request = request_of(&what, &x, 1);
    tn_device chosen;
    assert_ok(tn_choose_device(context, &request, &(tn_options){.size = sizeof(tn_options), .backends = list},
                               &chosen));
    return chosen.type == TN_DEVICE_CPU ? -1 : chosen.index;
}

TEST(a_list_or_a_rule_may_name_a_device) {
    open_small("");
    assert_int_equal(chosen_index("small"), 0);
    assert_int_equal(chosen_index("Small:1, small:0"), 1);

    open_small("[prefer]\nexp = small:1");
    assert_string_equal(warnings, "");
    assert_int_equal(chosen_index("cpu_simd, small"), 1);
    assert_int_equal(chosen_index("cpu_simd, small:0"), -1);

    const tn_tensor *x = on_second_device(F32(1));
    assert_ok(tn_exp(context, x, x, &on_second));
    assert_error(tn_exp(context, x, x, &(tn_options){.size = sizeof(tn_options), .backends = "small:0"}),
                 TN_UNSUPPORTED, "it is named for its device 0, and the tensors are on small:1");
    tn_tensor_destroy((tn_tensor *)x);

    assert_error(tn_backend_load(context, "small:2", NULL), TN_UNAVAILABLE, "no index 2: this machine has 2");
    assert_error(tn_backend_load(context, "small:one", NULL), TN_UNAVAILABLE, "unknown backend 'small:one'");
}

TEST(so_may_every_command) {
    setenv("TENON_LOG", "info", 1);
    open_small("");
    write_text("calls.txt", "exp f32[3]\n");
    assert_command(0, "", "tenon run gaussian shape=3 -o x.npy");
    assert_command(0, "prepare exp on 1", "tenon run exp x.npy --backend small:1");
    assert_command(0, "prepare exp on 1", "TENON_BACKEND=small:1 tenon explain exp x.npy");
    assert_command(0, "prepare exp on 1", "tenon bench --calls calls.txt --backend small:1");
    assert_command(0, "prepare exp on 1", "tenon explain --calls calls.txt --backend small:1");
    assert_command(0, " 0 failed", "tenon conform small:1 --calls calls.txt");
    assert_command(1, "no index 2", "tenon conform small:2 --calls calls.txt");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(one_prepare_serves_any_constants),
        CASE(a_plan_that_may_remember_a_constant_serves_only_one),
        CASE(constants_must_suit_the_probe),
        CASE(a_list_or_a_rule_may_name_a_device),
        CASE(so_may_every_command),
    };
    return run_once("probes", tests, COUNT_OF(tests));
}
