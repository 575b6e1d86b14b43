/* Call lists: reading them, and --calls. */
#include "support.h"

#define EVERY_FORM "\"$BUILT/tests/calls.txt\""

TEST(every_form_is_checked_timed_and_tuned) {
    assert_command(0, " 0 failed, 0 refused",
                   "tenon conform cpu_ref \"$BUILT/tests/cuda_host.so\" --calls " EVERY_FORM);
    assert_command(0, "refused matmul.f32, 14: it has no kernel",
                   "tenon conform \"$BUILT/tests/faulty.so\" --calls " EVERY_FORM);
    assert_command(0, "for the 15 of 15 calls that it takes",
                   "tenon bench --seconds 0.001 --calls " EVERY_FORM);
    assert_command(0, "\"line\": 2, \"count\": 12",
                   "tenon bench matmul --json --seconds 0.001 --calls " EVERY_FORM);
    assert_null(strstr(output, "clip"));
    assert_command(0, "\ncumsum.f16 = ",
                   "tenon tune --seconds 0.001 -o tuned.ini --calls " EVERY_FORM " && cat tuned.ini");
    assert_null(strstr(output, "cumsum.f32"));
}

TEST(a_failure_names_its_line_and_is_replayed) {
    write_text("calls", "clip f32[64]\n\nclip f32[129] min=0\n");
    assert_command(1, "call      calls:3: clip f32[129] min=0",
                   "FAULT=tail_skipped tenon conform \"$BUILT/tests/faulty.so\" --calls calls >report; "
                   "status=$?; cat report; exit $status");
    assert_command(1, ": 0 passed, 1 failed",
                   "export FAULT=tail_skipped; eval \"$(sed -n 's/^  replay *//p' report)\"");
}

static char *rows_of(const char *list) {
    write_text("calls", list);
    assert_command(0, "",
                   "tenon bench --calls calls --seconds 0.001 --backend cpu_ref --json | grep -o "
                   "'\"op.*\"backend\\|count\": [0-9]*'");
    return text("%s", output);
}

TEST(a_typed_list_reads_like_a_clean_one) {
    char *clean = rows_of("clip f32[2,3] min=0 *3\nreduce_sum bf16[4,5]:[1,4] axes=0,1\n");
    assert_contains(clean, "4x5");
    const char *const typed[] = {
        "\xef\xbb\xbf# ours\r\n\r\nclip\tF32[2, 3]\tmin=0  * 3 # why\r\n  reduce_sum BFloat16[ 4 ,5 ]:[1, 4] "
        "axes=0, 1",
        "CLIP float32 [2,3,] min = 0 *3\rreduce_sum\xc2\xa0"
        "bf16[4,5] : [1,4] axes=(0, 1)\r",
    };
    for (size_t i = 0; i < COUNT_OF(typed); i++)
        assert_string_equal(rows_of(typed[i]), clean);
}

TEST(a_bad_line_is_named_before_any_work) {
    static const char *const bad[][2] = {
        {"clap f32[3]", "unknown operator 'clap'"},
        {"clip", "clip: input x is required"},
        {"clip f33[3]", "'f33[3]' does not start with a dtype"},
        {"clip x.npy", "'x.npy' is no description of a tensor"},
        {"clip f32[3 4]", "'f32[3 4]' needs a shape of whole numbers"},
        {"clip f32[3x4]", "'f32[3x4]' needs a shape"},
        {"clip f32[3 min=0", "'f32[3 min=0' names no attribute"},
        {"clip f32[1,000]", "'f32[1,000]' has a length with a leading zero"},
        {"clip u8{300}", "'u8{300}' has a value that its dtype cannot hold"},
        {"clip f32[-3]", "'f32[-3]' has a negative length"},
        {"clip f32[3]:[1,1]", "'f32[3]:[1,1]' needs one stride for each axis"},
        {"clip f32[3] low=1", "'low=1' names no attribute of clip, which has min, max"},
        {"clip f32[3] min=1 min=2", "'min=2' gives attribute min a second time"},
        {"clip f32[3] min=a", "'min=a' must have a number"},
        {"clip f32[3] min=2 max=1", "clip: "},
        {"abs f32[3] f32[3]", "'f32[3]' is one input too many"},
        {"abs f32[3] -o f32[4]", "output y is given as f32[4], but the result is f32[3]"},
        {"abs f32[3,3] -o f32[3,3]:[1,1]", "the strides of output y make its elements overlap"},
        {"matmul f32[3,3] f32[3,3] -o a", "'a' cannot be this output"},
        {"abs f32[3] -o const:f32[3]", "'const:f32[3]' "},
        {"abs const:f32[3] -o x", "-o names a constant"},
        {"abs f32[3] *0", "'*0' must end the line"},
        {"reduce_sum f32[3] i64[1]", "'i64[1]' is input axes, which decides a shape"},
        {"abs f32[1000000,1000000]", "it is too large for memory"},
        {"abs f32[2]:[1000000000000]", "it is too large for memory"},
        {"add f32[1000000,1] f32[1000000]", "it is too large for memory"},
        {"abs f32[9999999999,9999999999]", "'f32[9999999999,9999999999]' is too large for memory"},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        write_text("calls", text("# first\nabs f32[3]\n%s\n", bad[i][0]));
        assert_command(1, text("calls:3: %s", bad[i][1]), "tenon conform cpu_ref --calls calls");
        assert_null(strstr(output, "passed"));
    }
    assert_command(1, "calls:3: ", "tenon bench --calls calls");
    assert_null(strstr(output, "abs "));
    assert_command(1,
                   "calls:3: ", "tenon tune --calls calls -o tuned.ini || { test ! -e tuned.ini && false; }");
    assert_command(1, "has no call of the operators",
                   "echo 'abs f32[3]' >calls; tenon tune neg --calls calls -o tuned.ini");
    assert_command(1, "has no calls", "echo '# none' >calls; tenon bench --calls calls");
    assert_command(1, "it is UTF-16",
                   "echo 'abs f32[3]' | iconv -t UTF-16 >calls; tenon bench --calls calls");
    assert_command(1, "limit of 16 MiB", "tenon bench --calls /dev/zero");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(every_form_is_checked_timed_and_tuned), CASE(a_failure_names_its_line_and_is_replayed),
        CASE(a_typed_list_reads_like_a_clean_one), CASE(a_bad_line_is_named_before_any_work)};
    return run_once("call lists", tests, COUNT_OF(tests));
}
