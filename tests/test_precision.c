/* Declared precision in the configuration, the ranking, explain and TENON_VERIFY. */
#include "support.h"

#define NPU_WORDS "FLUSH, operand_bits = 8, function_error = 0.0007"

/* Installs a design of hardware.so above cpu_ref. `general` and `own` are lines of [tenon] and of its
 * section. */
static tn_status install(const char *design, const char *general, const char *own) {
    setenv("HARDWARE", design, 1);
    write_text("npu.ini",
               text("[tenon]\n%s\n[backend.npu]\nlibrary = %s/tests/hardware.so\npriority = 900\n%s\n",
                    general, build_folder(), own));
    setenv("TENON_CONFIG", "npu.ini", 1);
    warnings[0] = '\0';
    return reopen(NULL);
}

static tn_plan *plan_product(void) {
    const tn_tensor *x = zeros(TN_F32, SHAPE(4, 4)), *y = zeros(TN_F32, SHAPE(4, 4));
    tn_request request = request_of(&(call){"matmul", {x, x}}, &y, 1);
    tn_plan *plan;
    assert_ok(tn_prepare(context, &request, NULL, &plan));
    return plan;
}

static void assert_product(bool is_on_npu, const char *declared) {
    tn_plan *plan = plan_product();
    char words[96];
    tn_precision_describe(tn_plan_precision(plan), words, sizeof words);
    assert_int_equal(strcmp(tn_plan_backend(plan), "npu") == 0, is_on_npu);
    assert_string_equal(words, declared);
    tn_plan_destroy(plan);
}

TEST(a_reduced_plan_is_passed_over_by_default_with_one_warning) {
    assert_ok(install("npu", "", ""));
    assert_product(false, "");
    assert_contains(warnings, "npu is passed over where it declares a reduced precision (" NPU_WORDS ")");
    warnings[0] = '\0';
    assert_product(false, "");
    assert_string_equal(warnings, "");

    tn_tensor *x = F32(1);
    assert_error(tn_exp(context, x, x, &(tn_options){.size = sizeof(tn_options), .backends = "npu"}),
                 TN_UNSUPPORTED, "which needs precision = reduced");

    assert_ok(install("npu", "precision = full", ""));
    assert_product(false, "");
    assert_string_equal(warnings, "");
}

TEST(the_general_key_wins_over_a_backends_own) {
    const struct {
        const char *general, *own;
        bool runs;
    } settings[] = {{"precision = reduced", "", true},
                    {"", "Precision = \"Reduced\" ; for the NPU", true},
                    {"precision = reduced", "precision = full", true},
                    {"precision = full", "precision = reduced", false}};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        assert_ok(install("npu", settings[i].general, settings[i].own));
        assert_product(settings[i].runs, settings[i].runs ? NPU_WORDS : "");
    }
}

TEST(the_variable_wins_over_the_files_and_a_contexts_option_over_both) {
    setenv("TENON_PRECISION", "reduced", 1);
    assert_ok(install("npu", "precision = full", ""));
    assert_product(true, NPU_WORDS);

    tn_context_destroy(context);
    assert_ok(tn_context_create(
        &(tn_context_options){.size = sizeof(tn_context_options), .precision = "full"}, &context));
    assert_product(false, "");
}

TEST(another_value_of_the_key_is_refused) {
    assert_error(install("npu", "precision = bf16", ""), TN_INVALID_ARGUMENT, "npu.ini:2");
    assert_contains(tn_last_error(), "it must be full or reduced");
    assert_ok(install("npu", "", ""));

    tn_context *refused;
    assert_error(tn_context_create(
                     &(tn_context_options){.size = sizeof(tn_context_options), .precision = "low"}, &refused),
                 TN_INVALID_ARGUMENT, "it must be full or reduced");
}

TEST(prepare_sees_the_setting) {
    assert_ok(install("optional", "", ""));
    assert_product(true, "");
    assert_string_equal(warnings, "");
    tn_plan *plan = plan_product();
    assert_true(tn_plan_depends_on_precision(plan));
    tn_plan_destroy(plan);

    assert_ok(install("optional", "precision = reduced", ""));
    assert_product(true, "operand_bits = 8");
}

TEST(normwise_alone_is_full_precision) {
    assert_ok(install("guarded_winograd", "", ""));
    assert_product(true, "NORMWISE");
}

TEST(explain_shows_the_declaration_and_the_key) {
#define EXPLAIN "tenon run gaussian shape=4 -o x.npy && tenon explain exp x.npy"
    assert_ok(install("npu", "", ""));
    assert_command(0, "its plan declares " NPU_WORDS ", which needs precision = reduced", EXPLAIN);
    assert_ok(install("npu", "precision = full", ""));
    assert_command(0, "npu.ini:2 sets full", EXPLAIN);
    assert_ok(install("npu", "precision = reduced", ""));
    assert_command(0, "it is the first that accepts the call; its plan declares " NPU_WORDS, EXPLAIN);
}

TEST(bench_says_why_a_named_backend_has_no_row) {
    assert_ok(install("npu", "precision = full", ""));
    assert_command(0, "which needs precision = reduced", "tenon bench exp --backend npu --seconds 0.001");
}

TEST(a_plan_that_is_passed_over_leaves_nothing_to_the_host_fallback) {
    write_text("small.ini", text("[backend.small]\nlibrary = %s/tests/small_devices.so\ndevice = small\n"
                                 "option.bf16 = 1\n",
                                 build_folder()));
    assert_command(0, "backend: cpu_simd",
                   "TENON_CONFIG=small.ini TENON_FALLBACK=host "
                   "tenon run gaussian shape=2 --backend small -v");
}

TEST(a_bad_declaration_is_named) {
    tn_tensor *x = F32(1);
    assert_ok(install("one_bit", "precision = reduced", ""));
    assert_error(tn_exp(context, x, x, NULL), TN_INVALID_ARGUMENT,
                 "operand_bits = 1; it must be 0, or from 2");
    assert_ok(install("coarse_mixing", "precision = reduced", ""));
    assert_error(tn_exp(context, x, x, NULL), TN_INVALID_ARGUMENT,
                 "with NORMWISE or MIXES it must be at least 8");
    assert_ok(install("nan_error", "precision = reduced", ""));
    assert_error(tn_exp(context, x, x, NULL), TN_INVALID_ARGUMENT, "function_error = nan");

    assert_ok(install("future_flag", "precision = reduced", ""));
    assert_product(false, "");
}

static tn_status verified_product(const char *design, int64_t terms) {
    setenv("TENON_VERIFY", "fail", 1);
    assert_ok(install(design, "precision = reduced", ""));
    const tn_tensor *a = uniform(TN_F32, SHAPE(4, terms), 1), *b = uniform(TN_F32, SHAPE(terms, 5), 1);
    tn_tensor *y;
    return attempt(&(call){"matmul", {a, b}}, &y);
}

TEST(verify_holds_a_plan_to_its_declaration) {
    assert_ok(verified_product("npu", 1536));
    assert_ok(verified_product("fixed_point", 1536));
    assert_error(verified_product("npu_stops_at_1024", 1536), TN_FAILED, "matmul");
    assert_error(verified_product("silent_npu", 16), TN_FAILED, "matmul");
    assert_error(verified_product("bf16_for_tf32", 2), TN_FAILED, "matmul");
}

TEST(a_result_is_verified_against_a_given_declaration) {
    const tn_tensor *x = F32(1), *y = F32(M_E * 1.0005);
    tn_request request = request_of(&(call){"exp", {x}}, &y, 1);
    tn_precision table = {.size = sizeof table, .function_error = 1e-3};
    assert_ok(tn_verify_declared(context, &request, &table));
    assert_error(tn_verify_declared(context, &request, NULL), TN_FAILED, "exp");
    table.function_error = 1e-4;
    assert_error(tn_verify_declared(context, &request, &table), TN_FAILED, "exp");
    table.function_error = 0.5;
    assert_error(tn_verify_declared(context, &request, &table), TN_INVALID_ARGUMENT, "from 0 to 0.125");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(a_reduced_plan_is_passed_over_by_default_with_one_warning),
        CASE(the_general_key_wins_over_a_backends_own),
        CASE(the_variable_wins_over_the_files_and_a_contexts_option_over_both),
        CASE(another_value_of_the_key_is_refused),
        CASE(prepare_sees_the_setting),
        CASE(normwise_alone_is_full_precision),
        CASE(explain_shows_the_declaration_and_the_key),
        CASE(bench_says_why_a_named_backend_has_no_row),
        CASE(a_plan_that_is_passed_over_leaves_nothing_to_the_host_fallback),
        CASE(a_bad_declaration_is_named),
        CASE(verify_holds_a_plan_to_its_declaration),
        CASE(a_result_is_verified_against_a_given_declaration),
    };
    return run_once("precision", tests, COUNT_OF(tests));
}
