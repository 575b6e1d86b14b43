/* The tenon command, and its .npy files. */
#include <signal.h>

#include "support.h"

static void write_npy(const char *path, int version, const char *header, const void *data, size_t size) {
    uint32_t length = (uint32_t)strlen(header);
    size_t prefix = version == 1 ? 10 : 12;
    char *bytes = keep(prefix + length + size + 1);
    sprintf(bytes, "\x93NUMPY%c", version);
    memcpy(bytes + 8, &length, prefix - 8);
    memcpy(stpcpy(bytes + prefix, header), data, size);
    write_file(path, bytes, prefix + length + size);
}

static char *header(const char *descr, const char *order, const char *dimensions) {
    return text("{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n", descr, order, dimensions);
}

static void write_x(void) {
    write_npy("x.npy", 1, header("'<f4'", "False", "(2, 3)"), (float[]){1, 2, 3, 4, 5, 6}, 24);
}

TEST(run_writes_what_numpy_would) {
    write_x();
    write_npy("expected.npy", 1,
              text("%-117s\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }"),
              (float[]){2, 2, 3, 4, 4.5F, 4.5F}, 24);
    assert_command(0, "backend: cpu_simd\n",
                   "tenon run clip x.npy min=2 max=4.5 -o y.npy -v && cmp y.npy expected.npy");
    assert_command(0, "backend: cpu_ref\n", "TENON_BACKEND=cpu_ref tenon run -v clip x.npy -o x.npy");
    assert_command(0, "y: f32 [2, 3]\n[[2, 2, 3],\n [4, 4.5, 4.5]]\n",
                   "cp y.npy a=b.npy; tenon run clip a=b.npy");
    assert_command(0, "[[2, 2, 3],", "cat y.npy | tenon run clip /dev/stdin");
}

TEST(named_inputs_lists_and_two_outputs) {
    write_x();
    write_npy("high.npy", 1, header("'<f4'", "False", "()"), (float[]){3}, 4);
    assert_command(0, "[[1, 2, 3],\n [3, 3, 3]]", "tenon run clip max=@high.npy x.npy");
    assert_command(
        0, "y: bf16 [2, 1]\n[[-0.103],\n [-0.15]]",
        "tenon run gaussian shape='(2, 1)' seed=10 dtype=bfloat16 -o g.npy && tenon run clip g.npy");
    write_npy("m.npy", 1, header("'<f8'", "False", "(2, 1, 1)"), (double[]){NAN, 2}, 16);
    assert_command(0, "[1, 0]", "tenon run eigvals m.npy -o w.npy -o info.npy && tenon run clip info.npy");
    assert_command(1, "matrix 0 is not finite", "tenon run eigvals m.npy");
}

TEST(every_form_of_npy_reads_alike) {
    write_npy("1.npy", 2, header("'<i4'", "True", "(2, 3)"), (int32_t[]){1, 4, 2, 5, 3, 6}, 24);
    write_npy("2.npy", 3, header("'>f2'", "False", "(2L, 3L)"), "\x3c\0\x40\0\x42\0\x44\0\x45\0\x46\0", 12);
    write_npy("3.npy", 1, "{\"shape\":(2,3),\"fortran_order\":False,\"descr\":\"|V2\"}",
              (uint16_t[]){0x3f80, 0x4000, 0x4040, 0x4080, 0x40a0, 0x40c0}, 12);
    for (int i = 1; i <= 3; i++)
        assert_command(0, "[[1, 2, 3],\n [4, 5, 6]]", "tenon run clip %d.npy", i);
    write_npy("c.npy", 1, header("'>c8'", "False", "(1, 1)"), "\x3f\x80\0\0\xc0\0\0\0", 8);
    assert_command(0, "[1-2j]", "tenon run eigvals c.npy");
    write_npy("empty.npy", 1, header("'|u1'", "True", "(0, 3)"), "", 0);
    assert_command(0, "y: u8 [0, 3]", "tenon run clip empty.npy -o y.npy && tenon run clip y.npy");
}

TEST(files_of_16_bit_integers_are_read_and_written) {
    write_npy("pcm.npy", 1, header("'>i2'", "False", "(2,)"), "\x80\0\x01\x02", 4);
    assert_command(0, "i16 [2]\n[-32768, 258]", "tenon run copy pcm.npy -o y.npy && tenon run copy y.npy");
    assert_command(0, "u16 [2]\n[32768, 258]",
                   "tenon run cast pcm.npy to=u16 -o y.npy && tenon run copy y.npy");
    assert_command(0, "'<u2'", "tail -c +11 y.npy | head -1");
}

TEST(a_bad_file_gets_its_cause_and_the_output_stays) {
    const char *const faults[][2] = {
        {header("'|O'", "False", "(1,)"), "Python objects"},
        {header("'<U3'", "False", "(1,)"), "holds text"},
        {header("[('a', '<f4')]", "False", "(1,)"), "records"},
        {header("'<u4'", "False", "(1,)"), "unsupported dtype '<u4'"},
        {header("'<f4'", "False", "(1000000000000,)"),
         "its data takes 4000000000000 bytes, and the file has only 4 left"},
        {header("'<f4'", "False", "(4294967296, 4294967296)"), "overflows"},
        {header("'<f4'", "False", "(-1,)"), "not negative"},
        {header("'<f4'", "False", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)"), "more than 16 axes"},
        {"{'descr': '<f4', 'shape': ()}", "it has no 'fortran_order'"},
    };
    write_text("y.npy", "precious");
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        write_npy("x.npy", 1, faults[i][0], "1234", 4);
        assert_command(1, faults[i][1], "tenon run clip x.npy -o y.npy");
    }
    assert_command(1, "its header takes", "truncate -s 20 x.npy; tenon run clip x.npy -o y.npy");
    assert_command(
        1, "the limit is 65535",
        "printf '\\223NUMPY\\2\\0\\0\\0\\2\\0' >x.npy; truncate -s 1M x.npy; tenon run clip x.npy");
    assert_command(1, "not a .npy file", "tenon run clip y.npy -o y.npy");
    assert_command(1, "Is a directory", "tenon run clip . -o y.npy");
    assert_command(1, "No such file", "tenon run clip missing.npy -o y.npy");
    assert_command(0, "precious", "cat y.npy");
}

TEST(a_failed_write_leaves_nothing_behind) {
    write_text("y.npy", "precious");
    assert_command(1, "cannot write y.npy: File too large",
                   "ulimit -f 8; tenon run gaussian shape=100000 -o y.npy");
    assert_command(1, "No space left", "tenon run gaussian shape=10 -o /dev/full");
    assert_command(
        1, "cannot write no/info.npy",
        "tenon run gaussian shape=2,2 -o /dev/stdout | tenon run eigvals /dev/stdin -o y.npy -o no/info.npy");
    assert_int_equal(shell("ls -A; cat y.npy"), 0);
    assert_string_equal(output, "y.npy\nprecious");
}

TEST(an_open_descriptor_is_written_where_it_stands) {
    assert_int_equal(shell("tenon run gaussian shape=9000 seed=1 -o x.npy; ln -s /dev/stdout link; "
                           "{ echo before; cat x.npy; echo after; } >expected"),
                     0);
    const char *const paths[] = {"/dev/stdout", "/dev/fd/1", "/dev/fd/7", "/proc/self/fd/7", "link"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char *command = text("tenon run clip x.npy -o %s 7>&1", paths[i]);
        assert_command(0, "", "echo before >log; %s >>log 7>>log; echo after >>log; cmp log expected",
                       command);
        assert_command(0, "", "{ echo before; %s; echo after; } >log; cmp log expected", command);
    }
    assert_command(0, "",
                   "exec 7>>log; echo before >log; tenon run clip x.npy -o /proc/$$/fd/7; "
                   "echo after >&7; cmp log expected");
    assert_command(1, "Bad file descriptor", "tenon run clip x.npy -o /dev/stdin <log");
    assert_command(0, "", "cmp log expected");
    assert_command(0, "",
                   "tenon run gaussian shape=3000,2,2 -o m.npy; tenon run eigvals m.npy -o w -o info; "
                   "tenon run eigvals m.npy -o /dev/stdout -o /dev/stdout >both; cat w info | cmp both");
    assert_command(0, "before\n; ",
                   "echo before >log; tenon tune requantize --seconds 0.001 -o /dev/fd/7 7>>log; cat log");
}

TEST(a_link_is_written_through) {
    assert_command(0, "y: f32 [3]",
                   "mkdir real; ln -s real/x.npy link; tenon run gaussian shape=3 -o link; "
                   "test -L link && tenon run clip real/x.npy");
    assert_command(1, "Too many levels", "ln -s loop loop; tenon run gaussian shape=3 -o loop");
}

/* The second output is a pipe that nobody reads, which holds the command while the first is unfinished. */
TEST(a_signal_leaves_nothing_behind) {
    assert_int_equal(shell("tenon run gaussian shape=2,2 -o m.npy; mkfifo pipe; echo precious >w.npy"), 0);
    const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGUSR1, SIGALRM};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        assert_command(128 + signals[i], "",
                       "env --default-signal tenon run eigvals m.npy -o w.npy -o pipe & "
                       "until ls -A | grep -q '^[.]tenon-' || ! kill -0 $!; do sleep 0.01; done; "
                       "kill -%d $!; wait $!",
                       signals[i]);
        assert_int_equal(shell("ls -A; cat w.npy"), 0);
        assert_string_equal(output, "m.npy\npipe\nw.npy\nprecious\n");
    }
}

TEST(wrong_usage_is_status_2) {
    write_x();
    assert_command(2, "Usage", "tenon");
    assert_command(2, "unknown command 'walk'", "tenon walk");
    assert_command(2, "name an operator", "tenon run");
    assert_command(2, "unknown operator 'clap'", "tenon run clap x.npy");
    assert_command(2, "unknown option --fast", "tenon run clip x.npy --fast");
    assert_command(2, "-o needs a value", "tenon run clip x.npy -o");
    assert_command(2, "min is '7,2'; it must be a number", "tenon run clip x.npy min=7,2");
    assert_command(2, "no attribute 'low'", "tenon run clip x.npy low=1");
    assert_command(2, "one too many", "tenon run eigvals x.npy x.npy");
    assert_command(2, "are one file",
                   "tenon run gaussian shape=2,2 -o m.npy; tenon run eigvals m.npy -o w.npy -o ./w.npy");
    assert_command(2, "/dev/stdout", "tenon run clip x.npy -o -");
    assert_command(2, "has 1 output", "tenon run clip x.npy -o a.npy -o b.npy");
    assert_command(1, "min (3) is greater than max (2)", "tenon run clip x.npy min=3 max=2");
    assert_command(1, "unknown backend 'gpu' in TENON_BACKEND", "TENON_BACKEND=gpu tenon run clip x.npy");
}

TEST(every_command_has_help_with_an_example) {
    assert_command(0, "done",
                   "for c in $(tenon --help | sed -n 's/^  \\([a-z-]*\\)  .*/\\1/p'); do "
                   "tenon $c --help | grep -q Example || exit 1; echo done; done");
}

TEST(listings) {
    write_x();
    write_text("mine.ini", "[prefer]\nclip.f32 = cpu_ref\n[backend.text]\nlibrary = ./mine.ini\n");
    assert_command(0, " 1. cpu_ref      chosen", "TENON_CONFIG=mine.ini tenon explain clip x.npy");
    assert_contains(output, "[prefer] clip.f32 = cpu_ref  (mine.ini:2)");
    assert_command(0, "unavailable: ", "TENON_CONFIG=mine.ini TENON_ISA=baseline tenon backends");
    assert_contains(output, "mine.ini is not a shared library");
    assert_contains(output, "baseline");
    assert_command(0, "{\"name\": \"cpu_ref\", \"available\": true", "tenon backends --json");
    assert_command(0, "\"verdict\": \"not listed\"", "tenon explain clip x.npy --json --backend cpu_ref");
    assert_command(0, "frame_grad         cpu_", "tenon ops");
    assert_command(0, "default exact", "tenon ops requantize");
    assert_command(0, "\"default\": -1", "tenon ops frame --json");
    assert_command(0, "\"copy_seconds\"", "tenon bench requantize --json --seconds 0.01 --backend cpu_simd");
}

static double number_after(const char *key) {
    assert_contains(output, key);
    return strtod(strstr(output, key) + strlen(key), NULL);
}

/* The product has 2 million operations, and its three operands have 120,000 bytes. */
TEST(bench_gives_rates) {
    write_text("calls", "matmul f32[100,100] f32[100,100]\nneg f32[9]\n");
    assert_command(0, "GFLOP/s    GB/s", "tenon bench --calls calls --seconds 0.001 --backend cpu_ref");
    assert_command(0, "\"gflop_per_second\": null",
                   "tenon bench --calls calls --seconds 0.001 --backend cpu_ref --json");
    double seconds = number_after("\"seconds\":");
    assert_near(number_after("\"gflop_per_second\":") * seconds, 2e-3, 1e-5);
    assert_near(number_after("\"gigabytes_per_second\":") * seconds, 12e-5, 1e-6);
}

/* Two rows of 40 bytes are read and written, and their indices have 16. */
TEST(bench_counts_only_the_rows_that_a_lookup_takes) {
    write_text("calls", "gather f32[1000,10] i64[2]\n");
    assert_command(0, "gather", "tenon bench --calls calls --seconds 0.001 --backend cpu_ref --json");
    assert_near(number_after("\"gigabytes_per_second\":") * number_after("\"seconds\":"), 176e-9, 1e-9);
}

TEST(tune_writes_a_ranking_that_loads) {
    write_x();
    assert_command(0, "[prefer]\n", "tenon tune clip --seconds 0.01 -o tuned.ini && cat tuned.ini");
    assert_contains(output, "\nclip.i64 = cpu_");
    assert_command(0, "(tuned.ini:", "TENON_CONFIG=tuned.ini tenon explain clip x.npy");
    assert_null(strstr(output, "warning"));
    assert_command(0, "neg.f32 = ", "tenon tune neg --seconds 0.001 -o tuned.ini && cat tuned.ini");
}

TEST(tune_does_not_rank_a_wrong_backend) {
    write_text("mine.ini",
               text("[backend.idle]\nlibrary = %s/tests/faulty.so\n[backend.cpu_simd]\nenabled = no\n",
                    build_folder()));
    write_text("calls", "frame_grad c128[4,9] hop_length=2\n");
    for (int with_list = 0; with_list < 2; with_list++) {
        assert_command(1, "idle is not ranked for frame_grad.c128, since its result is wrong",
                       "FAULT=nothing_written TENON_CONFIG=mine.ini tenon tune frame_grad --seconds 0.001 -o "
                       "tuned.ini %s",
                       with_list ? "--calls calls" : "");
        assert_command(0, "frame_grad.c128 = cpu_ref ", "cat tuned.ini");
    }
}

TEST(an_output_replaces_only_a_file_of_its_kind) {
    write_x();
    const char *const writers[] = {"tune neg --seconds 0.001 -o", "run neg x.npy -o",
                                   "conform cpu_ref --op neg --label known --html",
                                   "conform cpu_ref --op neg --label known --junit"};
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        assert_command(0, "", "tenon %s own%zu && tenon %s own%zu", writers[i], i, writers[i], i);
        assert_command(1, "mine would be replaced, and is not", "echo 'neg f32[2]' >mine; tenon %s mine",
                       writers[i]);
        assert_command(0, "neg f32[2]", "cat mine");
    }
    assert_command(1, "would be replaced", "cp \"$BUILT/tests/mock.so\" .; tenon conform --html ./mock.so");
    assert_command(1, "is not known to be as tenon tune wrote it",
                   "sed -i 's/^neg.i8 = /neg.i8 = cpu_ref, /' own0; tenon %s own0", writers[0]);
    assert_command(0, "neg.i8 = cpu_ref, cpu_", "cat own0");
}

TEST(the_build_can_be_moved) {
    assert_command(
        0, "/moved/lib/tenon/cpu_simd.so",
        "mkdir moved; cp -a \"$BUILT/bin\" \"$BUILT/lib\" \"$BUILT/etc\" moved; moved/bin/tenon backends");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(run_writes_what_numpy_would),
        CASE(named_inputs_lists_and_two_outputs),
        CASE(every_form_of_npy_reads_alike),
        CASE(files_of_16_bit_integers_are_read_and_written),
        CASE(a_bad_file_gets_its_cause_and_the_output_stays),
        CASE(a_failed_write_leaves_nothing_behind),
        CASE(an_open_descriptor_is_written_where_it_stands),
        CASE(a_link_is_written_through),
        CASE(a_signal_leaves_nothing_behind),
        CASE(wrong_usage_is_status_2),
        CASE(every_command_has_help_with_an_example),
        CASE(listings),
        CASE(bench_gives_rates),
        CASE(bench_counts_only_the_rows_that_a_lookup_takes),
        CASE(tune_writes_a_ranking_that_loads),
        CASE(tune_does_not_rank_a_wrong_backend),
        CASE(an_output_replaces_only_a_file_of_its_kind),
        CASE(the_build_can_be_moved),
    };
    return run_once("cli", tests, COUNT_OF(tests));
}
