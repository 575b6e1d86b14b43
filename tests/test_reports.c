/* What a conformance report states, and its comparison with a baseline. */
#include "support.h"

#define FAULTY "tenon conform \"$BUILT/tests/faulty.so\" --depth 1 "
#define SMALL_CLIPS FAULTY "--dtype f32 --label known,rank-0,paddle "
#define HARDWARE "tenon conform \"$BUILT/tests/hardware.so\" --dtype f32 --label known,ranges "
#define ALL_FORMATS "--junit r.xml --html r.html >r.txt"

static void assert_in_each(const char *files, const char *words) {
    assert_command(0, "",
                   "for file in %s; do grep -qF -e '%s' $file || { echo $file lacks it; exit 1; }; done",
                   files, words);
}

TEST(each_format_states_what_was_tested) {
    write_text("known", "exp.f64 # ticket 7\n");
    assert_command(0, "",
                   "export HARDWARE=npu; " HARDWARE "--op exp --known-failures known " ALL_FORMATS
                   " && " HARDWARE "--op exp --known-failures known --json >r.json");
    const char *all = "r.txt r.xml r.html r.json";
    assert_command(0, "", "sha256sum \"$BUILT/tests/hardware.so\" | head -c 64");
    assert_in_each(all, text("%s", output));
    assert_command(0, "", "uname -r | tr -d '\\n'");
    assert_in_each(all, text("%s", output));
    assert_in_each(all, "--label known,ranges");
    assert_in_each(all, "partial pass");
    assert_in_each("r.txt r.xml r.html", "FLUSH, operand_bits = 8, function_error = 0.0007");
    assert_in_each("r.txt r.xml r.html", "seed 1, depth 2");
    assert_in_each("r.txt r.xml r.html", "97%");
    assert_in_each("r.json", "\"operand_bits\": 8, \"function_error\": 0.0007");
    assert_in_each("r.json", "\"worst_error_share\": 0.9");
    assert_command(0, "", "grep -qE '\"date\": \"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}Z\"' r.json");
}

TEST(only_a_whole_run_without_waivers_is_a_plain_pass) {
#define ONE_KERNEL "tenon conform \"$BUILT/tests/faulty.so\" --depth 1 --json"
    assert_command(0, "{\"ok\": true, \"status\": \"passed\"", "FAULT=negative_zero_gradient " ONE_KERNEL);
    assert_command(0, "{\"ok\": true, \"status\": \"partial pass\"",
                   "FAULT=negative_zero_gradient TENON_ISA=baseline " ONE_KERNEL);

    write_text("known", "clip.f32/rank-0 # ticket 7\nclip.f32/paddle\n");
    assert_command(0, "", "FAULT=rank_0_skipped " SMALL_CLIPS "--known-failures known " ALL_FORMATS);
    assert_in_each("r.txt r.xml r.html", "partial pass with waivers");
    assert_in_each("r.txt r.xml r.html", "clip.f32/rank-0");
    assert_command(0, "<skipped", "cat r.xml");
}

TEST(a_baseline_shows_what_is_worse_and_what_is_better) {
    assert_command(0, "", "FAULT=other_zero " SMALL_CLIPS "--json >right.json");
    assert_command(1, "", "FAULT=rank_0_skipped " SMALL_CLIPS "--json >wrong.json");
    assert_command(0, "Since right.json", "FAULT=other_zero " SMALL_CLIPS "--baseline right.json");
    assert_null(strstr(output, "WORSE"));
    assert_command(0, "better clip.f32 no longer fails",
                   "FAULT=other_zero " SMALL_CLIPS "--baseline wrong.json");
    assert_command(1, "WORSE  clip.f32 now fails",
                   "FAULT=rank_0_skipped " SMALL_CLIPS "--baseline right.json");

    write_text("known", "clip\n");
    assert_command(1, "WORSE  clip.f32 now has failures, which are waived",
                   "FAULT=rank_0_skipped " SMALL_CLIPS "--baseline right.json --known-failures known");
    assert_contains(output, "something is worse than in right.json");
    assert_command(1, "WORSE  clip.f32 is no longer claimed",
                   "FAULT=negative_zero_gradient " SMALL_CLIPS "--baseline right.json");
}

TEST(a_run_of_other_cases_shows_only_what_it_can) {
    assert_command(1, "", "FAULT=rank_0_skipped " SMALL_CLIPS "--json >wrong.json");
    assert_command(0, "0 worse, 0 better",
                   "FAULT=rank_0_skipped " FAULTY "--dtype f32 --label known --baseline wrong.json");

#define SMALL_NEG "SMALL_KERNELS=neg tenon conform acme.so --dtype f32 --label rank-16,layouts "
    assert_command(0, "", "cp \"$BUILT/tests/small_devices.so\" acme.so && " SMALL_NEG "--json >all.json");
    assert_command(0, "0 worse", SMALL_NEG "--seed 2 --baseline all.json");
    write_text("acme.ini", "[backend.acme]\nlibrary = acme.so\ndevice = small\noption.refuse = 2\n");
    assert_command(1, "of its cases, and refused 0%", SMALL_NEG "--seed 2 --baseline all.json");
}

/* The freed memory that AddressSanitizer holds back would look like a leak. */
TEST(a_device_without_room_for_some_cases_gets_a_partial_pass) {
    write_text("acme.ini", "[backend.acme]\nlibrary = acme.so\ndevice = small\noption.mebibytes = 1\n");
    assert_command(0, "; partial pass",
                   "cp \"$BUILT/tests/small_devices.so\" acme.so && "
                   "ASAN_OPTIONS=$ASAN_OPTIONS:quarantine_size_mb=0 "
                   "SMALL_KERNELS=not tenon conform acme.so --depth 1 --junit r.xml");
    assert_contains(output, "no room for the operands");
    assert_in_each("r.xml", "some cases were skipped");
}

TEST(a_looser_declaration_is_a_regression) {
    assert_command(0, "", "HARDWARE=none " HARDWARE "--op exp --json >exact.json");
    assert_command(0, "", "HARDWARE=npu " HARDWARE "--op exp --json >npu.json");
    assert_command(1, "{\"ok\": false, \"status\": \"regressed\"",
                   "HARDWARE=npu " HARDWARE "--op exp --baseline exact.json --json");
    assert_contains(output,
                    "exp.f32 declares FLUSH, operand_bits = 8, function_error = 0.0007, and declared");
    assert_command(0, "", "HARDWARE=optional " HARDWARE "--op exp --json >optional.json");
    assert_command(1, "WORSE  exp.f32 now needs precision = reduced",
                   "HARDWARE=bf16 " HARDWARE "--op exp --baseline optional.json");
    assert_command(0, "better exp.f32 declares", "HARDWARE=none " HARDWARE "--op exp --baseline npu.json");
}

/* As Tenon 1.1 wrote it, and then as an editor on Windows saved it. */
TEST(a_report_of_1_1_is_a_baseline) {
    assert_command(
        0, "", "{ printf '\\357\\273\\277'; sed 's/$/\\r/' \"$BUILT/tests/report_1_1.json\"; } >old.json");
    assert_command(1, "WORSE  clip.f32 now fails", "FAULT=rank_0_skipped " SMALL_CLIPS "--baseline old.json");
    assert_command(0, "Since old.json", "FAULT=other_zero " SMALL_CLIPS "--baseline old.json");
}

TEST(a_file_that_is_no_report_is_refused_before_the_run) {
    static const char *const files[][2] = {
        {"", "old.json:1: not a report"},
        {"{\"backends\": [\n", "old.json:2: not a report"},
        {"[]", "it lacks backends with groups"},
        {"{\"backends\": [{\"name\": \"a\", \"groups\": [7]}]}", "it lacks"},
        {"\xff\xfe{", "it is UTF-16"}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        write_text("old.json", files[i][0]);
        assert_command(1, files[i][1], "tenon conform cpu_ref --baseline old.json");
    }
    assert_command(1, "cannot read missing.json", "tenon conform cpu_ref --baseline missing.json");
    assert_command(1, "cannot read .: Is a directory", "tenon conform cpu_ref --baseline .");
    assert_command(1, "larger than the limit", "truncate -s 1G huge; tenon conform cpu_ref --baseline huge");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(each_format_states_what_was_tested),
        CASE(only_a_whole_run_without_waivers_is_a_plain_pass),
        CASE(a_baseline_shows_what_is_worse_and_what_is_better),
        CASE(a_run_of_other_cases_shows_only_what_it_can),
        CASE(a_device_without_room_for_some_cases_gets_a_partial_pass),
        CASE(a_looser_declaration_is_a_regression),
        CASE(a_report_of_1_1_is_a_baseline),
        CASE(a_file_that_is_no_report_is_refused_before_the_run),
    };
    return run_once("reports", tests, COUNT_OF(tests));
}
