/* TENON_RECORD and TENON_VERIFY. */
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static void reopen_with(const char *variable, const char *value) {
    setenv(variable, value, 1);
    assert_ok(reopen(NULL));
}

/* Without its heading, and the spaces that keep room for a count. */
static const char *recorded(void) {
    assert_command(0, "", "sed '/^#/d; s/ *$//' calls");
    return output;
}

static void stop_recording(void) {
    unsetenv("TENON_RECORD");
    assert_ok(reopen(NULL));
}

TEST(each_distinct_call_is_recorded_once_with_its_count) {
    reopen_with("TENON_RECORD", "calls");
    tn_tensor *x = uniform(TN_F32, SHAPE(2, 3), 9), transposed = *x;
    transposed.strides = (int64_t[]){1, 2};
    for (int i = 0; i < 3; i++) {
        RUN("clip", {x}, {REAL(min, 0.1), REAL(max, 6)});
        RUN("gaussian", {0}, {LIST(shape, 4), INT(seed, i), REAL(mean, -0.0)});
    }
    assert_ok(tn_neg(context, &transposed, &transposed, NULL));
    RUN("clip", {x, NULL, VALUES(TN_F32, 1)});
    RUN("reduce_sum", {x, VALUES(TN_I32, -1)}, {INT(keepdims, 0)});
    RUN("pad", {x}, {LIST(pads, 0, 1, 0, 1), TEXT(mode, "edge")});
    assert_contains(recorded(), "clip f32[2,3] min=0.1 max=6 *2\n");
    stop_recording();
    assert_string_equal(recorded(), "clip f32[2,3] min=0.1 max=6 *3\n"
                                    "gaussian shape=4 dtype=f32 mean=-0.0 *3\n"
                                    "neg f32[2,3]:[1,2] -o x\n"
                                    "clip f32[2,3] - f32[1]\n"
                                    "reduce_sum f32[2,3] i32{-1} keepdims=false\n"
                                    "pad f32[2,3] mode=edge pads=0,1,0,1\n");
    assert_command(0, " 0 failed",
                   "cp calls before; TENON_RECORD=calls tenon conform cpu_simd --calls calls && "
                   "TENON_RECORD=calls tenon bench --seconds 0.001 --calls calls && cmp calls before");
}

TEST(processes_share_the_file) {
    write_text("calls", "abs f32[7]");
    reopen_with("TENON_RECORD", "calls");
    RUN("neg", {VALUES(TN_F32, 1)});
    RUN("neg", {VALUES(TN_F32, 1)});
    pid_t child = fork();
    if (child == 0) {
        RUN("neg", {VALUES(TN_F32, 1)});
        tn_context_destroy(context);
        _exit(0);
    }
    waitpid(child, NULL, 0);
    assert_command(
        0, "",
        "for i in 1 2 3 4 5 6; do (for n in 1 2 3 4 5; do tenon run gaussian shape=$n; done) & done; wait");
    stop_recording();
    assert_command(0, "abs f32[7]\nneg f32[1] *3 ", "cat calls");
    assert_command(0, "5\n7\n", "grep -c 'dtype=f32 \\*6 *$' calls; wc -l <calls");
}

TEST(a_file_that_cannot_be_a_list_is_refused) {
    assert_command(1, "cannot record calls in /nowhere/calls: No such file",
                   "TENON_RECORD=/nowhere/calls tenon run gaussian shape=1");
    assert_command(1, "not a call list",
                   "tenon run gaussian shape=9 std=0 -o x.npy; TENON_RECORD=x.npy tenon run abs x.npy");
    assert_command(1, "not a call list", "echo 'name,size' >a.csv; TENON_RECORD=a.csv tenon run abs x.npy");
    const char *const others[] = {"x = [1, 2]\n",        "import torch; a = 1\n",  "# Notes\n",
                                  "max = f32[3]\n",      "abs f32[3]\nprint(1)\n", "os.environ['A'] = 'b'\n",
                                  "main.c - the code\n", "train.py --lr=3\n",      "max - the largest\n"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        write_text("train.py", others[i]);
        assert_command(1, "not a call list", "TENON_RECORD=train.py tenon run abs x.npy");
        assert_command(0, "", "cat train.py");
        assert_string_equal(output, others[i]);
    }
    write_text("typed",
               "\xef\xbb\xbf# Mine\r\nNeg F32 [2]\r\n\r\ngaussian shape = 3\r\nacme.swish const:f32[2]");
    assert_command(0, "const:f32[2]\nabs f32[9]", "TENON_RECORD=typed tenon run abs x.npy && cat typed");
    assert_command(0, "abs f32[9]", "mkfifo pipe; TENON_RECORD=pipe tenon run abs x.npy -o y.npy & cat pipe");
    assert_command(0, "gaussian shape=1", "TENON_RECORD=/dev/stdout tenon run gaussian shape=1 | cat");
    assert_command(1, "TENON_VERIFY is 'yes'; it must be off, warn or fail",
                   "TENON_VERIFY=yes tenon run abs x.npy");
}

TEST(the_keys_work_and_own_text_ignores_the_variables) {
    assert_command(0, "gaussian shape=2",
                   "mkdir etc; printf '[tenon]\\nrecord = made\\nverify = fail\\n' >etc/a.ini; "
                   "TENON_CONFIG=etc/a.ini tenon run gaussian shape=2 && cat etc/made");
    setenv("TENON_RECORD", "calls", 1);
    setenv("TENON_VERIFY", "nonsense", 1);
    assert_ok(reopen("[backend.cpu_ref]\nlibrary = cpu_ref.so\n"));
    RUN("neg", {VALUES(TN_F32, 1)});
    assert_int_not_equal(access("calls", F_OK), 0);
}

static void add_backend(const char *file) {
    write_text("more.ini",
               text("[backend.acme]\nlibrary = %s/tests/%s.so\ndevice = auto\n", build_folder(), file));
    setenv("TENON_CONFIG", "more.ini", 1);
}

TEST(a_mismatch_warns_or_fails) {
    add_backend("mock");
    reopen_with("TENON_VERIFY", "warn");
    tn_tensor *x = VALUES(TN_F32, 7);
    assert_ok(tn_clip(context, x, tn_f64(0), tn_f64(6), x, NULL));
    assert_values(x, 0);
    assert_contains(warnings, "clip: the result of backend acme is wrong: ");
    assert_contains(warnings, "y[0] is 0 (0x00000000), and should be 6 (0x40c00000), with the bound exact; "
                              "the call is: clip f32[1] min=0 max=6 -o x");
    reopen_with("TENON_VERIFY", "FAIL");
    call clip = {"clip", {x}, {INT(max, 6)}};
    tn_tensor *y = VALUES(TN_F32, 9);
    tn_request request = request_of(&clip, (const tn_tensor *[]){y}, 1);
    tn_plan *plan;
    assert_ok(tn_prepare(context, &request, NULL, &plan));
    assert_ok(tn_plan_run(plan, (const void *[]){x->data}, &y->data, NULL));
    set(x, 0, 5);
    assert_error(tn_plan_run(plan, (const void *[]){x->data}, &y->data, NULL), TN_FAILED, "should be 5");
    tn_plan_destroy(plan);
}

TEST(an_unseeded_gaussian_advances_the_generator_once) {
    uint64_t seed, offsets[2];
    tn_tensor *drawn[2];
    for (int i = 0; i < 2; i++) {
        reopen_with("TENON_VERIFY", i ? "fail" : "off");
        assert_ok(tn_generator_set(context, 5, 0));
        RUN("gaussian", {0}, {LIST(shape, 100)});
        drawn[i] = RUN("gaussian", {VALUES(TN_I64, 50)});
        assert_ok(tn_generator_get(context, &seed, &offsets[i]));
    }
    assert_int_equal(offsets[0], offsets[1]);
    assert_memory_equal(drawn[0]->data, drawn[1]->data, 50 * sizeof(float));
    add_backend("faulty");
    assert_command(1, "gaussian shape=64 dtype=bf16 seed=",
                   "FAULT=truncation TENON_VERIFY=fail tenon run gaussian shape=64 dtype=bf16");
}

TEST(devices_and_whole_jobs_are_verified) {
    add_backend("lazy_device");
    assert_command(0, "",
                   "tenon run gaussian shape=9 seed=1 -o x.npy && tenon run reduce_max x.npy -o high.npy");
    assert_command(0, "", "TENON_VERIFY=fail tenon run clip x.npy max=@high.npy --backend acme");
    assert_command(1, "backend acme is wrong",
                   "FAULT=no_upper_bound TENON_VERIFY=fail tenon run clip x.npy max=0 --backend acme");
    add_backend("cuda_host");
    assert_command(
        0, "",
        "export TENON_VERIFY=fail; \"$BUILT/examples/int8_network\" acme && \"$BUILT/examples/roots\" "
        "cpu_simd,cpu_ref 500 && \"$BUILT/examples/asian_option\" acme 2000");
}

TEST(an_eigenvalue_that_overflows_is_no_mismatch) {
    reopen_with("TENON_VERIFY", "fail");
    tn_tensor *w = RUN("eigvals", {filled(TN_F32, SHAPE(2, 2), (double[]){3e38, 3e38, 3e38, 3e38})});
    assert_true(isinf(get(w, 0)) || isinf(get(w, 2)));
}

TEST(without_a_reference_it_says_so) {
    assert_ok(reopen("[tenon]\nverify = fail\n[backend.cpu_simd]\nlibrary = cpu_simd.so\n"));
    assert_error(attempt(&(call){"neg", {VALUES(TN_F32, 1)}}, NULL), TN_FAILED,
                 "could not be verified: the reference did not run: neg: unknown backend 'cpu_ref'");
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(each_distinct_call_is_recorded_once_with_its_count),
                                       CASE(processes_share_the_file),
                                       CASE(a_file_that_cannot_be_a_list_is_refused),
                                       CASE(the_keys_work_and_own_text_ignores_the_variables),
                                       CASE(a_mismatch_warns_or_fails),
                                       CASE(an_unseeded_gaussian_advances_the_generator_once),
                                       CASE(devices_and_whole_jobs_are_verified),
                                       CASE(an_eigenvalue_that_overflows_is_no_mismatch),
                                       CASE(without_a_reference_it_says_so)};
    return run_once("observe", tests, COUNT_OF(tests));
}
