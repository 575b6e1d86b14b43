/* What `tenon conform` reports, and how it ends. */
#include "support.h"

#define CONFORM "tenon conform \"$BUILT/tests/faulty.so\" --depth 1 "

TEST(a_failure_is_shrunk_saved_and_replayed) {
    assert_command(1, "case      clip, x f32[65]",
                   "FAULT=tail_skipped " CONFORM
                   "--dtype f32 --fail-fast --save kept >report; status=$?; cat report; exit $status");
    assert_contains(output, "element   y[64]\n  expected  ");
    assert_contains(output, "bound     exact");
    assert_command(1, "element   y[64]",
                   "export FAULT=tail_skipped; eval \"$(sed -n 's/^  replay *//p' report)\"");
    assert_contains(output, ": 0 passed, 1 failed");
    assert_command(0, "y: f32 [65]",
                   "ls kept/*/actual0.npy kept/*/expected0.npy && tenon run clip kept/*/input0.npy");
    assert_command(1, "x u8[65536, 1]", "FAULT=rows_past_65535 " CONFORM "--dtype u8 --fail-fast");
}

TEST(a_failure_shows_its_inputs_and_its_history) {
    assert_command(1, "inputs    x[64] = ", "FAULT=tail_skipped " CONFORM "--dtype f32 --fail-fast");
    assert_contains(output, "history   it also fails alone in a fresh process");
    assert_command(1, "inputs    a[",
                   "FAULT=tf32_product " CONFORM "--dtype f32 --label one-sign --fail-fast");
    assert_contains(output, ", b[");
    assert_command(1, "in place on x", "FAULT=wrong_in_place " CONFORM "--dtype u8 --fail-fast");
    assert_command(1, "so it depends on earlier cases",
                   "FAULT=slots_run_out " CONFORM "--dtype f32 --fail-fast");
    assert_contains(output, "--op neg --seed 1 --depth 1 --jobs 1\n");
}

TEST(attributes_are_shrunk) {
    assert_command(1, "activation=relu",
                   "FAULT=late_channels_linear " CONFORM "--dtype f32 --label combinations "
                   "--fail-fast | grep '^  case' && false");
    assert_null(strstr(output, "strides"));
    assert_null(strstr(output, "dilations"));
    assert_null(strstr(output, "pad"));
    assert_null(strstr(output, "residual"));
}

TEST(a_failure_says_which_run_or_earlier_case_it_needs) {
    assert_command(1, "only in the second run of the plan",
                   "FAULT=first_run_only " CONFORM "--dtype f32 --fail-fast");
    assert_contains(output, "repeats   the replay has failed in 5 of 5 fresh processes");

    assert_command(1, "it fails after neg.f32/",
                   "FAULT=scalar_mode_stays " CONFORM "--dtype f32 --fail-fast >report; cat report; false");
    assert_contains(output, "(neg, x f32[]");
    assert_command(1, ": 0 passed, 1 failed",
                   "export FAULT=scalar_mode_stays; eval \"$(sed -n 's/^  replay *//p' report)\"");
    assert_command(
        0, ": 1 passed, 0 failed",
        "export FAULT=scalar_mode_stays; eval \"$(sed -n 's/--after.*//; s/^  replay *//p' report)\"");
    assert_command(2, "--after needs --case", CONFORM "--after neg.f32/1");
}

TEST(streams_are_checked_on_a_device_that_stages_its_uploads) {
    assert_command(0, " 0 failed",
                   "tenon conform \"$BUILT/tests/lazy_device.so\" --depth 1 --without past-24-bits");
    static const char *const faults[][2] = {
        {"default_stream", "FAIL clip.f32/"},
        {"bound_read_early", "FAIL clip.f32/"},
        {"bound_read_early_and_copies_wait", "still being written by the backend's own kernels"},
        {"first_stream_kept", "FAIL clip.f32/"},
        {"arguments_in_plan", "pending on two streams"},
        {"replay_on_the_captured_stream", "in a replay of the captured run"},
        {"replay_only_once", "in a replay of the captured run"},
        {"device_leak", "256 more bytes of device memory"}};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_command(1, faults[i][1],
                       "FAULT=%s tenon conform \"$BUILT/tests/lazy_device.so\" --depth 1 --fail-fast "
                       "--without concurrent",
                       faults[i][0]);
}

TEST(a_kernel_of_version_1_gets_combinations_that_it_can_take) {
    assert_command(0, " 0 failed, 0 refused",
                   "tenon conform \"$BUILT/tests/hardware.so\" --op attention --dtype f32 --depth 1 --label "
                   "combinations");
}

TEST(a_bad_index_must_fail_on_a_device) {
    assert_command(0, " 0 failed",
                   "tenon conform \"$BUILT/tests/device_gather.so\" --label known,bad-indices");
    assert_command(
        1, "FAIL gather.f32/bad-indices",
        "FAULT=unchecked tenon conform \"$BUILT/tests/device_gather.so\" --label known,bad-indices");
}

TEST(the_run_goes_on_after_a_crash) {
    assert_command(1, "it crashed with signal 11",
                   "ASAN_OPTIONS=$ASAN_OPTIONS:handle_segv=0 FAULT=crash " CONFORM "--dtype f32,c128");
    assert_contains(output, "FAIL frame.f32/");
    assert_contains(output, "FAIL frame.c128/");
}

TEST(it_fails_when_no_case_ran) {
    assert_command(1, "no case ran", CONFORM "--op frame");
    assert_command(1, "it claims clip, but refused every case: not today", "FAULT=refuses_all " CONFORM);
    assert_command(1, "unknown backend 'nobody'", "tenon conform nobody");
    assert_command(1, "No such file", "tenon conform missing.so");
    assert_command(2, "unknown operator 'clap'", "tenon conform --op clap");
    assert_command(2, "--seed is '-1'", "tenon conform --seed -1");
}

TEST(a_plugin_file_gets_the_options_of_its_project) {
#define CONFORM_ACME "SMALL_KERNELS=neg tenon conform acme.so --dtype f32 --label lengths"
    assert_command(0, " 0 failed, 0 refused",
                   "cp \"$BUILT/tests/small_devices.so\" acme.so && " CONFORM_ACME);

    write_text("acme.ini", "[backend.other]\nlibrary = other.so\noption.fail_late = 1\n"
                           "[Backend.acme]\r\nlibrary = acme.so\r\ndevice = small\r\n"
                           "option.refuse = 4\r\nOption.Refuse = '3'\r\n");
    write_text("users.ini", "[tenon]\nthreads = 1\n");
    assert_command(0, "It has the options of acme.ini.", "TENON_CONFIG=users.ini " CONFORM_ACME);
    assert_contains(output, "\n  option    refuse=3\n  machine");
    assert_null(strstr(output, " 0 refused"));

    write_text("acme.ini", "[backend.acme]\nlibrary = libacme.so\noptoin.refuse = 3\n");
    assert_command(0, "acme.ini has no enabled section with library = acme.so", CONFORM_ACME);
    assert_contains(output, "optoin.refuse");

    write_text("acme.ini", "[backend.acme]\nlibrary = acme.so\ndevice = large\n");
    assert_command(1, "the plugin is for device small", CONFORM_ACME);

    write_text("acme.ini", "[backend.acme]\nlibrary = acme.so\noption.refuse\n");
    assert_command(1, "acme.ini:3", CONFORM_ACME);
}

TEST(an_unknown_label_is_wrong_usage) {
    assert_command(2, "unknown label 'nosuch' in --label",
                   "tenon conform cpu_ref --op neg --label known,nosuch");
    assert_contains(output, " known, layouts, lengths, ");
    assert_null(strstr(output, " passed"));

    /* It is refused before any backend is loaded. */
    assert_command(2, "unknown label 'past-16' in --without", "tenon conform nobody --without past-16,known");
    assert_command(2, "unknown label '' in --label", "tenon conform nobody --label known,");
    assert_command(2, "unknown label '' in --without", "tenon conform nobody --without ''");
    assert_command(2, "--label is given twice", "tenon conform nobody --label known --label paddle");
}

TEST(a_real_label_that_the_run_lacks_is_allowed) {
    const char *neg = "tenon conform cpu_ref --op neg --dtype f32";
    assert_command(0, ": 2 passed", "%s --label known,jordan,bad-indices,samples,past-24-bits", neg);
    assert_command(0, ": 2 passed", "%s --label known --without narrow-weights", neg);
    assert_command(1, "no case ran", "%s --label windows", neg);
}

TEST(the_lines_of_a_call_list_are_labels) {
    write_text("calls", "# Two calls.\nneg f32[5]\nabs f32[5]\n");
    assert_command(0, ": 4 passed", "tenon conform cpu_ref --label line-2 --calls calls");
    assert_command(0, ": 4 passed", "tenon conform cpu_ref --calls calls --without line-3,production");
    assert_command(2, "unknown label 'line-1'", "tenon conform cpu_ref --calls calls --label line-1,line-2");
    assert_command(2, "unknown label 'line-2'", "tenon conform cpu_ref --label line-2");
}

TEST(the_ranking_is_ignored_and_nothing_falls_back) {
    assert_command(1, "FAIL clip.f32",
                   "TENON_BACKEND=cpu_ref FAULT=nan_swallowed " CONFORM "--dtype f32 --fail-fast");
}

TEST(known_failures_are_honoured_and_unexpected_passes_reported) {
    write_text(
        "known",
        "\xef\xbb\xbf# Ours\r\n  clip.f32/rank-0  # ticket 7\r\nclip.f32/paddle\r\nclip.*/lengths\r\n");
    assert_command(0, "UNEXPECTED PASS known:4: clip.*/lengths",
                   "FAULT=rank_0_skipped " CONFORM "--dtype f32 --known-failures known");
    assert_contains(output, " 0 failed, 0 refused, 0 skipped, 7 known failures");
    assert_command(1, "known:1: expected one pattern",
                   "echo 'clip f32' >known; " CONFORM "--known-failures known");
}

TEST(a_plugins_text_stays_text) {
    assert_command(1, "<script>\"'&\\?[2J\xef\xbf\xbd]]>",
                   "FAULT=markup " CONFORM "--dtype f32,i8 --junit r.xml --html r.html");
    assert_null(strchr(output, '\033'));
    assert_contains(output, "refused clip.i8, ");
    assert_command(0, "&#60;script&#62;&#34;&#39;&#38;", "cat r.xml r.html");
    assert_null(strstr(output, "<script"));
    assert_command(1, "\"version\": \"<script>\\\"'&\\\\\\u001b[2J\xef\xbf\xbd]]>\"",
                   "FAULT=markup " CONFORM "--dtype f32 --json");
}

TEST(a_plugin_that_exports_more_fails) {
    assert_command(1, "it exports helper", "tenon conform \"$BUILT/tests/odd_exports.so\" --dtype i8");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(a_failure_is_shrunk_saved_and_replayed),
        CASE(a_failure_shows_its_inputs_and_its_history),
        CASE(attributes_are_shrunk),
        CASE(a_failure_says_which_run_or_earlier_case_it_needs),
        CASE(streams_are_checked_on_a_device_that_stages_its_uploads),
        CASE(a_kernel_of_version_1_gets_combinations_that_it_can_take),
        CASE(a_bad_index_must_fail_on_a_device),
        CASE(the_run_goes_on_after_a_crash),
        CASE(it_fails_when_no_case_ran),
        CASE(a_plugin_file_gets_the_options_of_its_project),
        CASE(an_unknown_label_is_wrong_usage),
        CASE(a_real_label_that_the_run_lacks_is_allowed),
        CASE(the_lines_of_a_call_list_are_labels),
        CASE(the_ranking_is_ignored_and_nothing_falls_back),
        CASE(known_failures_are_honoured_and_unexpected_passes_reported),
        CASE(a_plugins_text_stays_text),
        CASE(a_plugin_that_exports_more_fails),
    };
    return run_once("conform", tests, COUNT_OF(tests));
}
