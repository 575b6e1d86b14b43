/* Operators that a plugin defines, through the API and the command. */
#include "support.h"

static char *section(const char *name, const char *file, int priority) {
    return text("[backend.%s]\nlibrary = %s/tests/%s.so\npriority = %d\n", name, build_folder(), file,
                priority);
}

/* For the context, and for commands. */
static void configure(const char *more) {
    write_text("vendor.ini", text("%s%s", section("rich", "vendor", 50), more));
    setenv("TENON_CONFIG", "vendor.ini", 1);
    assert_ok(reopen(NULL));
}

static void write_operands(void) {
    assert_command(0, "",
                   "tenon run gaussian shape=4 seed=1 std=0 mean=3 -o x.npy && tenon run cast x.npy to=bool "
                   "-o mask.npy");
}

/* Returns the backend that ran it. */
static const char *run_masked(const call *what, tn_tensor *y) {
    const tn_tensor *outputs[] = {y, zeros(TN_I64, SCALAR)};
    tn_request request = request_of(what, outputs, 2);
    const char *chosen;
    assert_ok(tn_run(context, &request, &(tn_options){.size = sizeof(tn_options), .chosen = &chosen}));
    assert_values(outputs[1], (double)tn_tensor_count(y));
    return chosen;
}

TEST(it_runs_with_defaults_optional_and_host_inputs) {
    configure("");
    tn_tensor *mask = VALUES(TN_BOOL, 1, 0, 1), *x = VALUES(TN_F32, 1, 2, 3), *y = zeros(TN_F32, SHAPE(3));
    assert_string_equal(run_masked(&(call){"rich.masked", {mask, x}}, y), "rich");
    assert_values(y, 2, 0, 6);
    for (int repeat = 1; repeat <= 2; repeat++) {
        run_masked(&(call){"rich.masked",
                           {mask, x, VALUES(TN_F32, 100), VALUES(TN_I64, repeat)},
                           {INT(scale, 5), TEXT(mode, "negate")}},
                   y);
        assert_values(y, 100 - 5 * repeat, 0, 100 - 15 * repeat);
    }
    assert_string_equal(warnings, "");
}

TEST(the_reference_takes_what_no_kernel_does) {
    configure("");
    tn_tensor *mask = VALUES(TN_BOOL, 1, 1), *x = VALUES(TN_F32, 1, 2, 3, 4), every_other = *x;
    every_other.shape = (int64_t[]){2};
    every_other.strides = (int64_t[]){2};
    assert_string_equal(run_masked(&(call){"rich.masked", {mask, &every_other}}, &every_other), "cpu_ref");
    assert_values(x, 2, 2, 6, 4);
    tn_tensor *wide = VALUES(TN_F64, 0.1, 0.2);
    assert_string_equal(run_masked(&(call){"rich.masked", {mask, wide}}, wide), "cpu_ref");
    assert_values(wide, 0.2, 0.4);
    assert_values(RUN("rich.same", {x}), 2, 2, 6, 4);
}

TEST(calls_are_validated_like_ours) {
    configure("");
    tn_tensor *mask = VALUES(TN_BOOL, 1), *x = VALUES(TN_F32, 1);
    assert_invalid("rich.masked: input x is required", "rich.masked", {mask});
    assert_invalid("rich.masked: x is i32; it must be one of f32, f64", "rich.masked",
                   {mask, VALUES(TN_I32, 1)});
    assert_invalid("rich.masked: mask must be bool", "rich.masked", {x, x});
    assert_invalid("unknown attribute 'k'; it has scale, mode, tags, like", "rich.masked", {mask, x},
                   {INT(k, 1)});
    assert_invalid("scale is 'big'; it must be a number", "rich.masked", {mask, x}, {TEXT(scale, "big")});
    assert_invalid("rich.masked: output total is required", "rich.masked", {mask, x});
    assert_invalid("unknown operator 'rich.mask'; backend rich defines rich.masked, rich.same", "rich.mask",
                   {x});
    assert_invalid("a backend named 'poor', and the configuration has none", "poor.masked", {x});
    assert_invalid("backend cpu_ref defines none", "cpu_ref.clip", {x});
    configure("enabled = false\n");
    assert_error(attempt(&(call){"rich.same", {x}}, NULL), TN_UNAVAILABLE,
                 "needs backend rich, which is unavailable: it is disabled");
}

TEST(a_lookup_loads_only_the_vendor) {
    setenv("TENON_LOG", "info", 1);
    configure(section("fast", "vendor_kernel", 60));
    const tn_schema *schema;
    assert_error(tn_schema_find("rich.masked", &schema), TN_INVALID_ARGUMENT, "tn_schema_lookup");
    assert_ok(tn_schema_lookup(context, "rich.masked", &schema));
    assert_string_equal(schema->outputs[0]->summary, "like ?[31mx");
    assert_contains(warnings, "loaded rich");
    assert_null(strstr(strstr(warnings, "loaded ") + 1, "loaded "));
    assert_ok(tn_backend_operator(context, "rich", 1, &schema));
    assert_string_equal(schema->name, "rich.same");
    assert_ok(tn_backend_operator(context, "rich", 2, &schema));
    assert_null(schema);
}

enum { MASK, X, BIAS };

TEST(a_schema_tells_front_ends_about_dtypes_and_shapes) {
    configure("");
    const tn_schema *schema;
    assert_ok(tn_schema_lookup(context, "rich.masked", &schema));
    assert_int_equal(schema->ranked_input, X); /* The plugin sets it only in its tn_operator. */
    assert_int_equal(schema->shape_rule, TN_SHAPE_OF_FIRST);
    assert_int_equal(schema->layout, TN_LAYOUT_LIKE_INPUTS);

    assert_int_equal(schema->inputs[MASK]->flags, TN_FIELD_OWN_DTYPE);
    assert_int_equal(schema->inputs[BIAS]->dtype_like, 1 << X);
    assert_string_equal(schema->inputs[BIAS]->dtype_attr, "like");
    assert_int_equal(schema->inputs[BIAS]->dtype, TN_F64);

    assert_ok(tn_schema_lookup(context, "rich.same", &schema));
    assert_int_equal(schema->ranked_input, 0);
    assert_int_equal(schema->shape_rule, TN_SHAPE_OTHER);
}

/* Loads a copy of the plugin, since posing as a release changes the library for as long as the process lives.
 */
static const tn_schema *load_as_release(const char *release) {
    assert_command(0, "", "cp \"$BUILT/tests/vendor.so\" release_%s.so", release);
    write_text("vendor.ini", text("[backend.rich]\nlibrary = ./release_%s.so\n", release));
    setenv("TENON_CONFIG", "vendor.ini", 1);
    assert_ok(reopen(NULL));

    const tn_schema *schema;
    setenv("RELEASE", release, 1);
    tn_status status = tn_schema_lookup(context, "rich.masked", &schema);
    unsetenv("RELEASE");
    assert_ok(status);
    assert_string_equal(warnings, "");

    tn_tensor *y = zeros(TN_F32, SHAPE(2));
    assert_string_equal(run_masked(&(call){"rich.masked", {VALUES(TN_BOOL, 0, 1), F32(1, 2)}}, y), "rich");
    assert_values(y, 0, 4);
    return schema;
}

TEST(an_older_schema_gets_the_defaults) {
    const tn_schema *schema = load_as_release("1.1");
    assert_int_equal(schema->size, sizeof(tn_schema));
    assert_int_equal(schema->ranked_input, X);
    assert_int_equal(schema->shape_rule, TN_SHAPE_OTHER);
    assert_int_equal(schema->layout, TN_LAYOUT_ROW_MAJOR);

    const tn_field *bias = schema->inputs[BIAS];
    assert_int_equal(bias->size, sizeof(tn_field));
    assert_int_equal(bias->dtype_like, 0);
    assert_null(bias->dtype_attr);
    assert_int_equal(bias->dtype, 0);
}

TEST(a_later_schema_loses_only_what_is_unknown) {
    const tn_schema *schema = load_as_release("later");
    assert_int_equal(schema->shape_rule, TN_SHAPE_OTHER);
    assert_int_equal(schema->layout, TN_LAYOUT_ROW_MAJOR);
    assert_int_equal(schema->inputs[BIAS]->dtype, 0);
    assert_int_equal(schema->inputs[BIAS]->dtype_like, 1 << X);
    assert_int_equal(schema->outputs[0]->dtype, 0);
}

TEST(a_second_plugin_is_ranked_and_checked) {
    configure(section("fast", "vendor_kernel", 60));
    write_operands();
    assert_command(0, "backend: fast", "tenon run rich.masked mask.npy x.npy -v");
    assert_contains(output, "y: f32 [4]\n[6, 6, 6, 6]\ntotal: i64 []\n4\n");
    assert_command(0, "rich         outranked", "tenon explain rich.masked mask.npy x.npy");
    assert_command(0, "backend: rich",
                   "TENON_PREFER=rich.masked=rich tenon run rich.masked mask.npy x.npy -v");
    assert_command(0, "backend: cpu_ref",
                   "TENON_PREFER=rich.masked.f32=cpu_ref tenon run rich.masked mask.npy x.npy -v");
    assert_null(strstr(output, "warning"));
    assert_command(0, "backend: fast",
                   "TENON_PREFER=rich.masked.f64=cpu_ref tenon run rich.masked mask.npy x.npy -v");
    assert_command(0, "\nrich.masked  ", "tenon conform fast");
    assert_command(1, "FAIL rich.masked.f32/samples", "DEFECT=kernel_inexact tenon conform fast");
    assert_command(1, "element   kept[]",
                   "DEFECT=kernel_last_output tenon conform \"$BUILT/tests/vendor_kernel.so\" >report; "
                   "status=$?; cat report; exit $status");
    assert_command(
        1, ": 0 passed, 1 failed",
        "export DEFECT=kernel_last_output; eval \"$(sed -n 's/^  replay *//p' report | head -1)\"");
    assert_command(0, "known failures",
                   "for pattern in rich.masked rich.masked.f32 'rich.masked.*/*'; do echo \"$pattern\" "
                   ">known; DEFECT=kernel_inexact tenon conform fast --known-failures known || exit 1; done");
}

TEST(a_preference_is_checked_when_its_backend_loads) {
    configure("[prefer]\nrich.maskd = rich\nrich.masked.f33 = rich\npoor.masked = rich\n");
    assert_contains(warnings, "vendor.ini:7: unknown operator 'poor.masked'");
    assert_null(strstr(warnings, "rich.maskd"));
    assert_ok(tn_backend_load(context, "rich", NULL));
    assert_contains(warnings, "vendor.ini:5: unknown operator 'rich.maskd'");
    assert_contains(warnings, "vendor.ini:6: unknown dtype 'f33'");
}

TEST(the_commands_list_time_and_check_it) {
    configure("");
    assert_command(0, "\nrich.same ", "tenon ops");
    assert_command(0, "(list, default 1,2)", "tenon ops rich.masked");
    assert_command(0, "[2, 'plain', [1, 2], 'f32']",
                   "tenon ops rich.masked --json | python3 -c 'import json, sys; print([a[\"default\"] for a "
                   "in json.load(sys.stdin)[\"attributes\"]])'");
    assert_command(0, "rich.masked       f32   3x5          rich", "tenon bench rich.masked --seconds 0.01");
    assert_command(0, "rich.masked.f32 = ",
                   "tenon tune rich.masked rich.same --seconds 0.01 -o tuned.ini && cat tuned.ini");
    assert_command(0, "\nrich.same ", "tenon conform cpu_ref --op rich.masked,rich.same");
    assert_command(2, "backend rich defines rich.masked", "tenon conform rich --op rich.mask");
    assert_command(0, "\nrich.masked  ", "env -u TENON_CONFIG tenon conform \"$BUILT/tests/vendor.so\"");
    assert_command(0, "it would be defined by a backend named 'rich'",
                   "env -u TENON_CONFIG tenon conform \"$BUILT/tests/vendor_kernel.so\"; [ $? = 1 ]");
}

TEST(a_malformed_definition_costs_only_itself) {
    static const char *const defects[][2] = {
        {"other_prefix", "'other.masked': its name must start with the vendor's prefix, 'rich.'"},
        {"our_name", "'clip': its name must start with"},
        {"dtype_name", "ends in that of a dtype"},
        {"odd_name", "lower-case letters, digits and '_'"},
        {"no_name", "its operator 0: its name must start with"},
        {"no_version", "version 0"},
        {"no_size", "its tn_schema has size 0"},
        {"no_dtypes", "lists no dtype"},
        {"no_inputs", "has no input"},
        {"no_outputs", "has no output"},
        {"field_name", "input 0: its name is ''"},
        {"field_twice", "input 1: its name, x, is also that of input 0"},
        {"variadic", "input 1: it follows a variadic input"},
        {"optional_output", "the first output cannot be optional"},
        {"attr_type", "attribute 0: its type is 99"},
        {"attr_default", "scale is 'two'; it must be a number"},
        {"run_time", "the flags 0x10"},
        {"reserved", "its name, stream, is an argument"},
        {"shape_rule", "its shape_rule is 3"},
        {"layout", "its layout is 2"},
        {"ranked_in_schema", "its schema's ranked_input is 2, but its tn_operator's is 1"},
        {"dtype_like", "input 2: its dtype_like is 0x10, but the schema has only 4 inputs"},
        {"dtype_attr_name", "input 2: its dtype_attr is 'likes'"},
        {"dtype_attr_type", "input 2: its dtype_attr is 'scale'"},
        {"output_dtype_flag", "output 0: it has the flags 0x20"},
        {"no_schema", "its schema is NULL"},
        {"no_resolve", "its resolve function is NULL"},
        {"no_reference", "its reference is NULL"},
        {"no_samples", "from 1 to 64 samples"},
        {"bound", "must be finite"},
        {"ranked", "ranked_input is 4"},
        {"params", "param_count is 13"},
        {"range", "sample 0: its range is 2 to 1"},
        {"twice", "it is defined twice"},
    };
    configure("");
    write_operands();
    for (size_t i = 0; i < COUNT_OF(defects); i++) {
        setenv("DEFECT", defects[i][0], 1);
        assert_command(0, defects[i][1],
                       "tenon run rich.same x.npy && tenon run clip x.npy max=1 && ! tenon run rich.masked "
                       "mask.npy x.npy");
        assert_contains(output, "[1, 1, 1, 1]");
        assert_command(1, defects[i][1], "tenon conform \"$BUILT/tests/vendor.so\"");
        assert_contains(output, "FAIL abi");
    }
    unsetenv("DEFECT");
    assert_command(0, "`vendor` is NULL", "DEFECT=no_vendor tenon ops");
}

TEST(a_faulty_resolve_or_sample_is_named) {
    configure("");
    write_operands();
    assert_command(1, "gave output total no dtype",
                   "DEFECT=resolve_forgets_output tenon run rich.masked mask.npy x.npy");
    assert_command(1, "gave output y rank 17", "DEFECT=resolve_rank tenon run rich.masked mask.npy x.npy");
    assert_command(1, "gave param 1 no valid value",
                   "DEFECT=resolve_null_string tenon run rich.masked mask.npy x.npy");
    assert_command(1, "sample 0, 'T(3)' ", "DEFECT=sample_text tenon conform rich");
    assert_command(1, "'T(3)' ", "DEFECT=sample_text tenon bench rich.masked");
    assert_command(1, "the reference does not take this case: rich.masked: mask must be",
                   "DEFECT=sample_refused tenon conform rich");
}

TEST(a_definition_is_checked_where_it_has_no_kernel) {
    configure(section("fast", "vendor_kernel", 60));
    static const char *const defects[][2] = {
        {"reference_crashes_in_f64", "the operator's own reference is at fault: it crashed"},
        {"reference_fails", "the reference does not take this case: rich.masked: an index is out of range"},
        {"resolve_forgets_output", "gave output total no dtype"},
        {"benchmark_text", "in the operator's benchmark, 'T[3' "},
        {"kernel_misspelt", "a kernel for 'rich.maskd'"},
        {"kernel_without_prefix", "a kernel for 'masked'"},
    };
    for (size_t i = 0; i < COUNT_OF(defects); i++)
        assert_command(1, defects[i][1], "DEFECT=%s tenon conform rich --fail-fast", defects[i][0]);
    assert_command(1, "own reference is at fault", "DEFECT=reference_crashes tenon conform fast --fail-fast");
    assert_command(
        0, "known:1: rich.maskd.f32 matches no case",
        "printf 'rich.maskd.f32\\nrich.m*\\nrich.same/x' >known; tenon conform rich --known-failures known");
    assert_null(strstr(output, "known:2: rich.m* matches"));
    assert_contains(output, "known:3: rich.same/x matches no case");
    assert_contains(output, "\nrich.same ");
    assert_command(1, "cannot time rich.masked",
                   "DEFECT=benchmark_text tenon tune rich.masked abs --seconds 0.001 -o tuned.ini");
    assert_command(0, "abs.f32 = ", "cat tuned.ini");
    write_operands();
    assert_command(0, "rich.same ",
                   "echo 'rich.same f32[300]' >calls; tenon bench --seconds 0.001 --calls calls");
    assert_command(
        1, "calls:1: the call could not be timed",
        "printf 'rich.same f32[3]@9:9\\nneg f32[9]' >calls; tenon tune --calls calls -o tuned.ini");
    assert_command(0, "neg.f32 = ", "cat tuned.ini");
    assert_command(2, "give -o for each", "tenon run rich.masked mask.npy x.npy -o y.npy");
}

TEST(a_vendor_that_crashes_takes_no_listing_down) {
    configure(section("fast", "vendor_kernel", 60));
    assert_command(0, "\nclip ", "DEFECT=crash tenon ops");
    assert_command(1, "needs backend rich, which is unavailable: it crashed",
                   "DEFECT=crash tenon ops rich.masked");
    assert_command(1, "while its operators were looked up", "DEFECT=crash tenon conform fast");
}

TEST(one_library_is_one_definition_and_a_copy_is_a_second) {
    configure(section("again", "vendor", 60));
    write_operands();
    assert_command(0, "backend: again", "tenon run rich.masked mask.npy x.npy -v");
    assert_null(strstr(output, "warning"));
    assert_command(0, "", "cp \"$BUILT/tests/vendor.so\" copy.so");
    configure("[backend.copy]\nlibrary = ./copy.so\npriority = 60\n");
    assert_command(0, "backend copy cannot define 'rich.masked': only backend rich",
                   "tenon run rich.masked mask.npy x.npy -v");
    assert_contains(output, "backend: rich");
    write_text("vendor.ini", section("renamed", "vendor", 50));
    assert_command(0, "the section [backend.rich], and there is none", "tenon backends");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(it_runs_with_defaults_optional_and_host_inputs),
        CASE(the_reference_takes_what_no_kernel_does),
        CASE(calls_are_validated_like_ours),
        CASE(a_lookup_loads_only_the_vendor),
        CASE(a_schema_tells_front_ends_about_dtypes_and_shapes),
        CASE(an_older_schema_gets_the_defaults),
        CASE(a_later_schema_loses_only_what_is_unknown),
        CASE(a_second_plugin_is_ranked_and_checked),
        CASE(a_preference_is_checked_when_its_backend_loads),
        CASE(the_commands_list_time_and_check_it),
        CASE(a_malformed_definition_costs_only_itself),
        CASE(a_faulty_resolve_or_sample_is_named),
        CASE(a_definition_is_checked_where_it_has_no_kernel),
        CASE(a_vendor_that_crashes_takes_no_listing_down),
        CASE(one_library_is_one_definition_and_a_copy_is_a_second),
    };
    return run_once("vendor", tests, COUNT_OF(tests));
}
