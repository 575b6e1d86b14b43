/* The host fallback, borrowed workspaces and the bring-up report. Both devices put their work off for as long
 * as they may: lazy has handles and only clip, and the CUDA backend's host build has addresses. */
#include "support.h"

static tn_device device;

static char *devices_ini(const char *more) {
    return text("[backend.cuda]\nenabled = no\n"
                "[backend.host]\nlibrary = %1$s/tests/cuda_host.so\ndevice = cuda\n"
                "[backend.lazy]\nlibrary = %1$s/tests/lazy_device.so\ndevice = lazy\n%2$s",
                build_folder(), more);
}

static void open_on(const char *name, const char *more) {
    unsetenv("TENON_FALLBACK");
    write_text("devices.ini", devices_ini(more));
    setenv("TENON_CONFIG", "devices.ini", 1);
    assert_ok(reopen(NULL));
    assert_ok(tn_device_parse(context, name, &device));
}

static const char *const FALLING_BACK = "[tenon]\nfallback = host\n";

static tn_tensor *sent(const tn_tensor *host, void *stream) {
    tn_tensor *made;
    assert_ok(tn_tensor_create(context, device, host->dtype, host->rank, host->shape, &made));
    assert_ok(tn_tensor_copy(context, host, made, stream));
    return made;
}

static tn_tensor *fetched(const tn_tensor *vector, void *stream) {
    tn_tensor *host = zeros(vector->dtype, SHAPE(vector->shape[0]));
    assert_ok(tn_tensor_copy(context, vector, host, stream));
    return host;
}

static tn_options on_new_stream(void) {
    tn_options options = {.size = sizeof options};
    assert_ok(tn_stream_create(context, device, &options.stream));
    return options;
}

static int count_in(const char *haystack, const char *needle) {
    int count = 0;
    for (; (haystack = strstr(haystack, needle)); haystack++)
        count++;
    return count;
}

TEST(off_the_error_names_the_variable) {
    open_on("lazy", "");
    tn_tensor *x = sent(F32(1), NULL);
    assert_error(tn_neg(context, x, x, NULL), TN_UNSUPPORTED, "TENON_FALLBACK=host");
    assert_contains(tn_last_error(), "lazy: it has no neg kernel for f32");
    tn_tensor_destroy(x);
    assert_command(1, "TENON_FALLBACK=host", "tenon run gaussian shape=2 --backend lazy");
    assert_command(1, "TENON_FALLBACK is 'yes'; it must be off or host", "TENON_FALLBACK=yes tenon backends");
    assert_error(reopen("[tenon]\nfallback = cpu"), TN_INVALID_ARGUMENT, "fallback is 'cpu'");
}

TEST(a_context_with_its_own_text_ignores_the_variable) {
    setenv("TENON_FALLBACK", "host", 1);
    assert_ok(reopen(devices_ini("[backend.cpu_ref]\nlibrary = cpu_ref.so\n")));
    assert_ok(tn_device_parse(context, "lazy", &device));
    tn_tensor *x = sent(F32(1), NULL);
    assert_int_equal(tn_neg(context, x, x, NULL), TN_UNSUPPORTED);
    tn_tensor_destroy(x);
}

TEST(it_keeps_the_streams_order_and_warns_once_for_each_operator) {
    open_on("lazy", FALLING_BACK);
    tn_options options = on_new_stream();
    const char *chosen;
    options.chosen = &chosen;
    tn_tensor *x = sent(F32(1, 5, 9), options.stream),
              *longer = sent(VALUES(TN_F64, 1, 2, 3, 4), options.stream);
    assert_ok(tn_clip(context, x, tn_f64(4), tn_none(), x, &options));
    assert_string_equal(chosen, "lazy");
    assert_ok(tn_neg(context, x, x, &options));
    assert_string_equal(chosen, "cpu_simd");
    assert_ok(tn_clip(context, x, tn_f64(-8), tn_none(), x, &options));
    assert_ok(tn_mul(context, x, x, x, &options));
    assert_ok(tn_neg(context, longer, longer, &options));
    assert_values(fetched(x, options.stream), 16, 25, 64);
    assert_values(fetched(longer, options.stream), -1, -2, -3, -4);
    assert_contains(warnings, "neg.f32 falls back from lazy:0 to cpu_simd");
    assert_contains(warnings, "lazy: it has no mul kernel");
    assert_int_equal(count_in(warnings, "falls back"), 2);
    tn_tensor_destroy(x);
    tn_tensor_destroy(longer);
}

enum { SPAN = 40000, MIDDLE = SPAN / 2 };

static tn_tensor view_of(const tn_tensor *memory, const int64_t *strides) {
    static const int64_t lengths[] = {3, 2, 5};
    tn_tensor view = *memory;
    view.rank = COUNT_OF(lengths);
    view.shape = lengths;
    view.strides = strides;
    view.byte_offset = MIDDLE * sizeof(float);
    return view;
}

/* The whole of the output's memory must be as after the same call on the host. */
static void check_strides(const int64_t *x_strides, const int64_t *y_strides) {
    const tn_options on_host = {.size = sizeof on_host, .backends = "cpu_simd"};
    tn_tensor *x = uniform(TN_F32, SHAPE(SPAN), 9), *y = uniform(TN_F32, SHAPE(SPAN), 3);
    tn_tensor *device_x = sent(x, NULL), *device_y = sent(y, NULL);
    tn_tensor views[] = {view_of(x, x_strides), view_of(y, y_strides), view_of(device_x, x_strides),
                         view_of(device_y, y_strides)};
    assert_ok(tn_neg(context, &views[0], &views[1], &on_host));
    assert_ok(tn_neg(context, &views[2], &views[3], &on_host));
    assert_memory_equal(fetched(device_y, NULL)->data, y->data, SPAN * sizeof(float));
    tn_tensor_destroy(device_x);
    tn_tensor_destroy(device_y);
}

TEST(it_takes_any_strides) {
    enum { WRITABLE = 7 };
    static const int64_t strides[][3] = {{10, 5, 1},  {1, 3, 6},     {-10, 5, -1},     {40, 7, 1},
                                         {2, -6, 12}, {-9000, 1, 2}, {1, 6000, -1100}, {0, 0, 0},
                                         {1, 1, 1},   {0, 9000, 1},  {-5000, 5000, 0}};
    for (int handles = 0; handles < 2; handles++) {
        open_on(handles ? "lazy" : "cuda:1", FALLING_BACK);
        for (size_t input = 0; input < COUNT_OF(strides); input++)
            for (size_t output_index = 0; output_index < WRITABLE; output_index++)
                check_strides(strides[input], strides[output_index]);
    }
}

/* Work on the gaps is still pending on another stream when the call reads, and done before its own writes. */
TEST(it_never_writes_the_gaps_of_an_output) {
    open_on("lazy", FALLING_BACK);
    tn_options options = on_new_stream(), other = on_new_stream();
    tn_tensor *stereo = sent(F32(1, 2, 3), options.stream);
    assert_ok(tn_synchronize(context, device, options.stream));
    tn_tensor ends = *stereo, middle = *stereo;
    ends.shape = (int64_t[]){2};
    ends.strides = (int64_t[]){2};
    middle.shape = (int64_t[]){1};
    middle.byte_offset = sizeof(float);
    assert_ok(tn_clip(context, &middle, tn_f64(7), tn_none(), &middle, &other));
    assert_ok(tn_neg(context, &ends, &ends, &options));
    assert_ok(tn_synchronize(context, device, other.stream));
    assert_values(fetched(stereo, options.stream), -1, 7, -3);
    tn_tensor_destroy(stereo);
}

TEST(plans_constants_seeds_and_failures_work_as_on_the_host) {
    open_on("lazy", "[tenon]\nfallback = host\nverify = fail\n");
    tn_tensor *values = sent(F32(10, 20, 30), NULL), *indices = sent(VALUES(TN_I64, 2, 0), NULL);
    tn_tensor *bad = sent(VALUES(TN_I64, 2, 3), NULL), *y = sent(F32(0, 0), NULL), *constant;
    assert_ok(tn_constant_create(context, values, NULL, NULL, &constant));
    call gather = {"gather", {constant, indices}};
    tn_request request = request_of(&gather, (const tn_tensor *const *)&y, 1);
    tn_plan *plan;
    assert_ok(tn_prepare(context, &request, NULL, &plan));
    assert_true(tn_plan_waits(plan));
    assert_error(tn_plan_run(plan, (const void *[]){NULL, bad->data}, &y->data, NULL), TN_FAILED,
                 "indices holds 3");
    assert_ok(tn_plan_run(plan, (const void *[]){NULL, indices->data}, &y->data, NULL));
    assert_values(fetched(y, NULL), 30, 10);
    tn_plan_destroy(plan);

    for (int64_t seed = 1; seed < 3; seed++) {
        call draw = {"gaussian", {0}, {LIST(shape, 2), INT(seed, seed)}};
        request = request_of(&draw, (const tn_tensor *const *)&y, 1);
        assert_ok(tn_run(context, &request, NULL));
        assert_memory_equal(fetched(y, NULL)->data, result_of(&draw)->data, 2 * sizeof(float));
    }
    tn_tensor *made[] = {constant, values, indices, bad, y};
    for (size_t i = 0; i < COUNT_OF(made); i++)
        tn_tensor_destroy(made[i]);
}

TEST(the_tools_show_it_and_do_not_count_it_for_the_backend) {
    open_on("lazy", "");
    setenv("TENON_FALLBACK", "host", 1);
    assert_command(0, "backend: cpu_simd", "tenon run gaussian shape=3 -o x.npy --backend lazy -v");
    assert_command(0, "us with the copies of the host fallback",
                   "TENON_LOG=trace tenon run exp x.npy --backend lazy");
    assert_command(0, "cpu_simd     chosen: no backend on lazy:0 accepts",
                   "tenon explain exp x.npy --backend lazy");
    assert_contains(output, "fallback = host  (TENON_FALLBACK)");
    assert_null(strstr(output, "falls back"));
    assert_command(0, "backend: cpu_ref",
                   "TENON_PREFER=exp=cpu_ref TENON_BACKEND=lazy tenon run exp x.npy -v");
    write_text("calls.txt", "clip f32[4,5]:[1,4] min=0\n");
    assert_command(0, "lazy takes 0 of 1 calls", "tenon explain --calls calls.txt --backend lazy");
    shell("tenon conform lazy --calls calls.txt");
    assert_contains(output, "takes only contiguous");
}

TEST(a_refused_call_is_explained_on_the_device) {
    open_on("lazy", "");
    assert_command(0, "", "tenon run gaussian shape=3 -o x.npy");
    assert_command(1, "refused: it has no exp kernel for f32", "tenon explain exp x.npy --backend lazy");
    assert_contains(output, "TENON_FALLBACK=host");
}

TEST(the_backend_for_a_device_is_found_without_data_and_without_the_fallback) {
    open_on("lazy", text("option.refuse = variable\n%s", FALLING_BACK));
    tn_tensor *x = F32(1, 2), *constant;
    assert_ok(tn_constant_create(context, x, NULL, NULL, &constant));
    const tn_tensor outline = tn_tensor_of(NULL, TN_F32, 1, x->shape), *input = constant, *y = &outline;
    tn_request clip = {.size = sizeof clip,
                       .op = "clip",
                       .input_count = 1,
                       .inputs = &input,
                       .output_count = 1,
                       .outputs = &y};
    const char *name;
    assert_ok(tn_choose_backend(context, &clip, NULL, device, &name));
    assert_string_equal(name, "lazy");
    input = &outline;
    assert_ok(tn_choose_backend(context, &clip, NULL, device, &name));
    assert_null(name);
    tn_options options = {.size = sizeof options, .backends = "lazy,cpu_ref"};
    assert_ok(tn_choose_backend(context, &clip, &options, x->device, &name));
    assert_string_equal(name, "cpu_ref");
    assert_int_not_equal(tn_choose_backend(context, &clip, NULL, (tn_device){device.type, 9}, &name), TN_OK);
    tn_tensor_destroy(constant);
}

/* Runs a clip, and returns the number of the workspace that it has got. */
static long workspace_of_clip(tn_tensor *x, const tn_options *options) {
    warnings[0] = '\0';
    assert_ok(tn_clip(context, x, tn_f64(4), tn_none(), x, options));
    assert_contains(warnings, "workspace ");
    return strtol(strstr(warnings, "workspace ") + strlen("workspace "), NULL, 10);
}

TEST(a_workspace_is_lent_in_the_order_of_its_stream) {
    open_on("lazy", "option.workspace = yes\n");
    tn_options first = on_new_stream(), second = on_new_stream();
    tn_tensor *x = sent(F32(1), NULL);
    assert_ok(tn_synchronize(context, device, NULL));
    long borrowed = workspace_of_clip(x, &first);
    assert_int_not_equal(workspace_of_clip(x, &second), borrowed);
    assert_int_equal(workspace_of_clip(x, &first), borrowed);
    assert_values(fetched(x, NULL), 1); /* Nothing has waited for either stream. */
    assert_values(fetched(x, first.stream), 4);

    for (int i = 0; i < 32; i++) {
        tn_options another = on_new_stream();
        workspace_of_clip(x, &another);
    }
    long renewed = workspace_of_clip(x, &first);
    assert_int_not_equal(renewed, borrowed);
    assert_ok(tn_stream_destroy(context, device, first.stream));
    assert_int_not_equal(workspace_of_clip(x, &first), renewed);
    tn_tensor_destroy(x);
}

TEST(the_report_lists_what_is_refused_by_its_time) {
    open_on("lazy", "");
    write_text("calls.txt", "exp f32[9]\nclip f32[8] min=0 *3\n# \x1b\nclip f32[4,5]:[1,4] *1000000000\n");
    assert_command(0, "lazy takes 1 of 3 calls", "tenon explain --calls calls.txt --backend LAZY");
    const char *parts[] = {"It does not take",       "4  clip f32[4,5]:[1,4]",       "takes only contiguous",
                           "1  exp f32[9]",          "it has no exp kernel for f32", "It takes:",
                           "2  clip f32[8] min=0 *3"};
    const char *rest = output;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        assert_contains(rest, parts[i]);
        rest = strstr(rest, parts[i]);
    }
    assert_command(
        0, "\"line\": 1, \"count\": 1, \"taken\": false, \"reason\": \"it has no exp kernel for f32\"",
        "tenon explain --calls calls.txt --backend lazy --json");
    assert_command(0, "cpu_simd takes 3 of 3", "tenon explain --calls calls.txt --backend cpu_simd");
    assert_command(2, "needs one backend", "tenon explain --calls calls.txt");
    assert_command(2, "takes the place of an operator", "tenon explain exp --calls calls.txt --backend lazy");
    assert_command(1, "unknown backend 'acme'", "tenon explain --calls calls.txt --backend acme");
    assert_command(1, "bad.txt:2: ",
                   "printf 'exp f32[9]\\nexp f33[9]' >bad.txt; tenon explain --calls bad.txt --backend lazy");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(off_the_error_names_the_variable),
        CASE(a_context_with_its_own_text_ignores_the_variable),
        CASE(it_keeps_the_streams_order_and_warns_once_for_each_operator),
        CASE(it_takes_any_strides),
        CASE(it_never_writes_the_gaps_of_an_output),
        CASE(plans_constants_seeds_and_failures_work_as_on_the_host),
        CASE(the_tools_show_it_and_do_not_count_it_for_the_backend),
        CASE(a_refused_call_is_explained_on_the_device),
        CASE(the_backend_for_a_device_is_found_without_data_and_without_the_fallback),
        CASE(a_workspace_is_lent_in_the_order_of_its_stream),
        CASE(the_report_lists_what_is_refused_by_its_time)};
    return run_once("fallback", tests, COUNT_OF(tests));
}
