/* Config files, the environment and the ranking, on mock backends. */
#include <limits.h>

#include "support.h"

static char *mock_section(const char *name, int priority, const char *more) {
    return text("[backend.%s]\nlibrary = %s/tests/mock.so\npriority = %d\n%s\n", name, build_folder(),
                priority, more);
}

/* Mocks a, b and c outrank the shipped backends, in that order. */
static void open_with(const char *more) {
    assert_int_equal(shell("mkdir -p tenon/tenon.d"), 0);
    write_text("tenon/tenon.d/mocks.ini", text("%s%s%s", mock_section("a", 93, ""), mock_section("b", 92, ""),
                                               mock_section("c", 91, "")));
    write_text("tenon/tenon.ini", more);
    assert_ok(reopen(NULL));
}

static tn_status clip_on(const char *list, tn_dtype dtype, const char **chosen) {
    tn_tensor *x = zeros(dtype, SHAPE(2));
    return tn_clip(context, x, tn_none(), tn_none(), x,
                   &(tn_options){.size = sizeof(tn_options), .backends = list, .chosen = chosen});
}

static const char *winner(const char *list, tn_dtype dtype) {
    const char *chosen = NULL;
    assert_ok(clip_on(list, dtype, &chosen));
    return chosen;
}

TEST(priority_decides_and_then_the_name) {
    assert_string_equal(winner(NULL, TN_F32), "cpu_simd");
    open_with("");
    assert_string_equal(winner(NULL, TN_F32), "a");
    assert_string_equal(winner(NULL, TN_F16), "cpu_simd");
    open_with("[backend.c]\npriority = 99\n[backend.b]\npriority = 99\n");
    assert_string_equal(winner(NULL, TN_F32), "b");
    open_with("[backend.a]\nenabled = no\n");
    assert_string_equal(winner(NULL, TN_F32), "b");
    assert_string_equal(warnings, "");
}

TEST(a_part_ranks_some_calls_of_its_whole_apart) {
    const char *part = "[backend.best_of_c]\npart_of = c\npriority = 99\nonly = exp, Clip.float64\n";
    open_with(part);
    assert_string_equal(winner(NULL, TN_F32), "a");
    assert_string_equal(winner(NULL, TN_F64), "best_of_c");
    open_with(text("%s[backend.c]\nenabled = no\n", part));
    assert_string_equal(winner(NULL, TN_F64), "a");
    open_with("[backend.a]\nonly = *.f64\n");
    assert_string_equal(winner(NULL, TN_F32), "b");
    assert_string_equal(winner(NULL, TN_F64), "a");
    assert_string_equal(warnings, "");
    open_with("[backend.a]\nonly = clip, clap.f32\n");
    assert_contains(warnings, "tenon.ini:2: ");
    assert_contains(warnings, "'clap'");
}

TEST(the_most_specific_rule_wins) {
    open_with("[prefer]\nclip.f32 = c\nclip = b\n*.f32 = a\n*.float64 = cpu_ref\n*.f16 = cpu_ref\n");
    assert_string_equal(winner(NULL, TN_F32), "c");
    assert_string_equal(winner(NULL, TN_F64), "b");
    assert_string_equal(winner(NULL, TN_F16), "cpu_simd");
    setenv("TENON_PREFER", " *.f32 = cpu_ref , a ; eigvals=c;", 1);
    assert_ok(reopen(NULL));
    assert_string_equal(winner(NULL, TN_F32), "cpu_ref");
    assert_string_equal(winner(NULL, TN_F64), "b");
    setenv("TENON_BACKEND", "a, cpu_ref", 1);
    assert_ok(reopen(NULL));
    assert_string_equal(winner(NULL, TN_F32), "cpu_ref");
    assert_string_equal(winner(NULL, TN_F64), "a");
    assert_string_equal(winner("b", TN_F32), "b");
}

TEST(rules_and_only_apply_within_a_list) {
    open_with("[backend.a]\nonly = clip.f64\n[prefer]\nclip.f64 = b\n");
    assert_string_equal(winner("a, c", TN_F32), "c");
    assert_string_equal(winner("a", TN_F32), "a");
    assert_string_equal(winner("a, c", TN_F64), "a");
    assert_string_equal(winner("a, c, b", TN_F64), "b");
}

TEST(later_files_win) {
    open_with("");
    write_text("tenon/tenon.d/2.ini", "[tenon]\nthreads = 2\n");
    write_text("tenon/tenon.d/10.ini", "[tenon]\nthreads = 10\n");
    write_text("tenon/tenon.d/3.ini.bak", "[tenon]\nthreads = 3\n");
    write_text("tenon.ini", "[tenon]\nthreads = 9\n");
    assert_ok(reopen(NULL));
    assert_int_equal(tn_context_threads(context), 2);
    open_with("[tenon]\nthreads = 4\n");
    assert_int_equal(tn_context_threads(context), 4);
    setenv("TENON_CONFIG", "tenon.ini", 1);
    assert_ok(reopen(NULL));
    assert_int_equal(tn_context_threads(context), 9);
    setenv("TENON_THREADS", "5", 1);
    assert_ok(reopen(NULL));
    assert_int_equal(tn_context_threads(context), 5);
}

static int threads_with_folders(const char *folders) {
    tn_context *made;
    assert_ok(tn_context_create(
        &(tn_context_options){.size = sizeof(tn_context_options), .config_folders = folders}, &made));
    int threads = tn_context_threads(made);
    tn_context_destroy(made);
    return threads;
}

TEST(further_folders_come_before_the_users) {
    open_with("");
    const char *here = getenv("XDG_CONFIG_HOME");
    assert_int_equal(system("mkdir first second"), 0);
    write_text("first/tenon.ini", "[tenon]\nthreads = 11\n");
    write_text("second/tenon.ini", "[tenon]\nthreads = 12\n");
    assert_int_equal(threads_with_folders(text("%s/second::%s/missing:%s/first", here, here, here)), 11);
    setenv("TENON_CONFIG_FOLDERS", text("%s/second", here), 1);
    assert_int_equal(threads_with_folders(text("%s/first", here)), 12);
    open_with("[tenon]\nthreads = 4\n");
    assert_int_equal(threads_with_folders(text("%s/first", here)), 4);
    setenv("TENON_CONFIG_FOLDERS", "first", 1);
    assert_error(reopen(NULL), TN_INVALID_ARGUMENT,
                 "TENON_CONFIG_FOLDERS has 'first', which is no absolute path");
    unsetenv("TENON_CONFIG_FOLDERS");
}

TEST(config_text_stands_alone) {
    setenv("TENON_BACKEND", "cpu_ref", 1);
    assert_ok(reopen(
        text("%s%s", mock_section("one", 1, "option.tag = 1"), mock_section("two", 2, "OPTION.Tag = 2"))));
    assert_null(tn_backend_at(context, 2));
    tn_tensor *x = zeros(TN_F32, SHAPE(1));
    assert_values(RUN("clip", {x}), 2);
    assert_ok(tn_clip(context, x, tn_none(), tn_none(), x,
                      &(tn_options){.size = sizeof(tn_options), .backends = "one"}));
    assert_values(x, 1);
}

TEST(a_relative_library_starts_at_its_file) {
    open_with("[backend.a]\nlibrary = ./it's here.so\n");
    assert_int_equal(shell("cp \"$BUILT/tests/mock.so\" \"tenon/it's here.so\""), 0);
    assert_string_equal(winner("a", TN_F32), "a");
}

TEST(files_as_people_save_them) {
    const char *const files[] = {
        "\xef\xbb\xbf[prefer]\r\nclip.f32 = c\r\n",
        "[prefer]\rclip.f32 = c",
        "[tenon]\n  threads = 1\n  [prefer]\n\tclip.f32 = c\n",
        "[ PREFER ] # mine\nClip . Float32=C ; why\n",
        "[prefer]\nclip.f32 = \"c\" # why\n",
        "[prefer]\nclip.f32 : 'c', 'b'\n",
        "[prefer]\nclip.f32\u00a0=\u00a0c\n",
        "[Backend. A ]\nEnabled = OFF\n[backend.b]\nenabled = 'no'\n",
        text("[prefer]\nclip.f32 = c\n; %0200d clip.f32 = a\n", 0),
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        open_with(files[i]);
        assert_string_equal(winner(NULL, TN_F32), "c");
        assert_string_equal(warnings, "");
    }
    open_with("[backend.a]\noption.note = \"x ; y # z\" ; comment\n");
    winner(NULL, TN_F32);
    assert_string_equal(warnings, "1: a: x ; y # z\n");
}

TEST(a_library_may_have_the_longest_path_that_the_system_takes) {
    char *folder = text("%s", getenv("XDG_CONFIG_HOME"));
    while (strlen(folder) < PATH_MAX - 200)
        folder = text("%s/%0150d", folder, 0);
    char *library = text("%s/%0*d.so", folder, (int)(PATH_MAX - strlen(folder) - sizeof "/.so"), 0);
    assert_int_equal(strlen(library), PATH_MAX - 1);
    open_with(text("[backend.a]\nlibrary = \"%s\" ; far away\n", library));
    assert_error(tn_backend_load(context, "a", NULL), TN_UNAVAILABLE, "0.so: No such file or directory");
    assert_contains(tn_last_error(), "backend a is unavailable: /");

    assert_int_equal(shell("L=%s; mkdir -p \"${L%%/*}\" && cp \"$BUILT/tests/mock.so\" \"$L\"", library), 0);
    assert_ok(reopen(NULL));
    assert_string_equal(winner(NULL, TN_F32), "a");
    assert_string_equal(warnings, "");
}

TEST(a_bad_line_loses_only_itself) {
    const char *const faults[][2] = {
        {"what is this", "tenon.ini:3: expected [section] or key = value"},
        {"[backend.b]\npriority = high", "tenon.ini:4: priority is 'high'"},
        {"[backend.b]\nenabled = maybe", "tenon.ini:4: enabled is 'maybe'"},
        {"[tenon]\nthreads = -1", "tenon.ini:4: threads is '-1'"},
        {"[tenon]\nverify = always", "tenon.ini:4: verify is 'always'"},
        {"clip = \1b", "tenon.ini:3: the line holds control character 1"},
        {"[prefer", "tenon.ini:3: expected [section]"},
        {"clip = \"b", "tenon.ini:3: the quote \" is not closed"},
        {text("[backend.%050d]", 0), "tenon.ini:3: the section name is longer than"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        open_with(text("[prefer]\nclip = c\n%s\n", faults[i][0]));
        assert_contains(warnings, faults[i][1]);
        assert_string_equal(winner(NULL, TN_F32), "c");
        open_with(text("\n[prefer]\n%s\n[backend.a]\nenabled = false\n", faults[i][0]));
        assert_string_equal(winner(NULL, TN_F32), "b");
    }
    open_with("[backend.c]\npriority = 99\npriority = high\nenabled = maybe\n");
    assert_string_equal(winner(NULL, TN_F32), "c");

    const char *const with_brackets[] = {"option.list[0] = 3", "see note [1]", "priority[0] = 3"};
    for (size_t i = 0; i < COUNT_OF(with_brackets); i++) {
        open_with(text("[backend.a]\n%s\nenabled = false\n", with_brackets[i]));
        assert_string_equal(winner(NULL, TN_F32), "b");
    }

    const char *const bad_headings[] = {"[backend.b", "backend.b]", "[backend.b] x", "[backend.\1b]"};
    for (size_t i = 0; i < COUNT_OF(bad_headings); i++) {
        open_with(text("[backend.a]\n%s\nenabled = false\n", bad_headings[i]));
        assert_contains(warnings, "tenon.ini:3: its section is not known, because of line 2");
        assert_string_equal(winner(NULL, TN_F32), "a");
    }
    open_with("\xff\xfe[");
    assert_contains(warnings, "UTF-16");
}

TEST(unknown_names_get_a_warning_with_file_and_line) {
    open_with("[tenon]\nthread = 1\n[prefer]\nclap = a\nclip.f33 = a\nclip = d, c\n[other]\nx = "
              "1\n[backend.e]\nprio = 1\n");
    const char *const expected[] = {"ini:2: unknown key 'thread'",    "ini:4: unknown operator 'clap'",
                                    "ini:5: unknown dtype 'f33'",     "ini:6: unknown backend 'd'",
                                    "ini:8: unknown section [other]", "ini:10: unknown key 'prio'",
                                    "ini:10: unknown backend 'e'"};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_contains(warnings, expected[i]);
    assert_string_equal(winner(NULL, TN_F32), "c");
}

TEST(a_bad_variable_is_an_error) {
    const char *const faults[][3] = {
        {"TENON_CONFIG", "missing.ini", "TENON_CONFIG: missing.ini: No such file"},
        {"TENON_CONFIG", ".", "Is a directory"},
        {"TENON_CONFIG", "/dev/zero", "larger than the limit"},
        {"TENON_THREADS", "many", "TENON_THREADS is 'many'"},
        {"TENON_ISA", "sse9", "TENON_ISA is 'sse9'"},
        {"TENON_LOG", "loud", "TENON_LOG is 'loud'"},
        {"TENON_PREFER", "cpu_ref", "TENON_PREFER: expected a rule"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        setenv(faults[i][0], faults[i][1], 1);
        assert_error(reopen(NULL), TN_INVALID_ARGUMENT, faults[i][2]);
        unsetenv(faults[i][0]);
    }
}

TEST(only_a_refusal_moves_on) {
    open_with("[backend.a]\noption.fault = refuse\n[backend.b]\noption.fault = create\n");
    assert_string_equal(winner(NULL, TN_F32), "c");
    assert_contains(warnings, "the mock has no driver");
    assert_error(clip_on("c,b", TN_F32, NULL), TN_UNAVAILABLE,
                 "backend b is unavailable: the mock has no driver");
    assert_error(clip_on("c,d", TN_F32, NULL), TN_UNAVAILABLE, "unknown backend 'd'");
    assert_error(clip_on("a", TN_F32, NULL), TN_UNSUPPORTED, "a: the mock refuses");
    assert_error(clip_on("a,c", TN_I8, NULL), TN_UNSUPPORTED, "c: it has no clip kernel for i8");
    open_with("[backend.a]\noption.fault = run\n[backend.b]\noption.fault = "
              "prepare\n[backend.c]\noption.fault = silent\n");
    assert_error(clip_on(NULL, TN_F32, NULL), TN_FAILED, "the mock ?[31mbroke (backend a)");
    assert_error(clip_on("b,cpu_ref", TN_F32, NULL), TN_FAILED, "the mock cannot prepare");
    assert_error(clip_on("c", TN_F32, NULL), TN_FAILED, "status 77 and gave no reason");
}

TEST(a_plugin_loads_only_when_the_ranking_reaches_it) {
    open_with("[backend.b]\nlibrary = missing.so\n[backend.gpu]\nlibrary = missing.so\ndevice = "
              "npu\npriority = 99\n");
    assert_string_equal(winner(NULL, TN_F32), "a");
    assert_string_equal(warnings, "");
}

TEST(a_contiguous_only_kernel_is_refused_the_rest) {
    open_with("");
    tn_tensor *x = VALUES(TN_F32, 1, 2, 3, 4);
    x->shape = (int64_t[]){2};
    x->strides = (int64_t[]){2};
    assert_values(RUN("clip", {x}), 1, 3);
}

TEST(the_cache_prepares_each_call_once) {
    setenv("TENON_LOG", "info", 1);
    open_with("");
    winner(NULL, TN_F32);
    assert_contains(warnings, "a: prepared");
    warnings[0] = '\0';
    winner(NULL, TN_F32);
    assert_string_equal(warnings, "");
}

static void collect(void *user, const tn_candidate *each) {
    char **all = user;
    *all = text("%s%s %u: %s | %s | %s\n", *all, each->backend, each->verdict, each->reason, each->rule,
                each->origin);
}

TEST(explain_gives_each_verdict_and_its_line) {
    open_with("[backend.c]\noption.fault = refuse\n[prefer]\nclip = c, b\n");
    const tn_tensor *x = zeros(TN_F32, SHAPE(2));
    call what = {"clip", {x}};
    tn_request request = request_of(&what, &x, 1);
    char *all = "";
    assert_ok(tn_explain(context, &request, NULL, collect, &all));
    assert_contains(all, "c 3: the mock refuses | [prefer] clip = c, b | ");
    assert_contains(all, "tenon.ini:4\nb 1: ");
    assert_contains(all, "a 2: it accepts the call, but b comes first | priority = 93 | ");
}

TEST(the_ranking_can_be_read_without_a_call) {
    assert_ok(reopen("[backend.a]\nlibrary = missing.so\npriority = 9\n[backend.b]\nlibrary = cpu_ref.so\n"
                     "priority = 1\n[prefer]\nexp.f64 = b\n"));
    const tn_options listed = {.size = sizeof listed, .backends = "b"};
    const tn_backend_config *found;
    assert_ok(tn_backend_ranked(context, "exp", TN_F32, NULL, 0, &found));
    assert_string_equal(found->name, "a");
    assert_ok(tn_backend_ranked(context, "exp", TN_F64, NULL, 0, &found));
    assert_string_equal(found->name, "b");
    assert_ok(tn_backend_ranked(context, "exp", TN_F32, &listed, 1, &found));
    assert_null(found);
    assert_error(tn_backend_ranked(context, "expo", TN_F32, NULL, 0, &found), TN_INVALID_ARGUMENT, "expo");
    assert_string_equal(warnings, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(the_ranking_can_be_read_without_a_call),
        CASE(priority_decides_and_then_the_name),
        CASE(a_part_ranks_some_calls_of_its_whole_apart),
        CASE(the_most_specific_rule_wins),
        CASE(rules_and_only_apply_within_a_list),
        CASE(later_files_win),
        CASE(further_folders_come_before_the_users),
        CASE(config_text_stands_alone),
        CASE(a_relative_library_starts_at_its_file),
        CASE(files_as_people_save_them),
        CASE(a_library_may_have_the_longest_path_that_the_system_takes),
        CASE(a_bad_line_loses_only_itself),
        CASE(unknown_names_get_a_warning_with_file_and_line),
        CASE(a_bad_variable_is_an_error),
        CASE(only_a_refusal_moves_on),
        CASE(a_plugin_loads_only_when_the_ranking_reaches_it),
        CASE(a_contiguous_only_kernel_is_refused_the_rest),
        CASE(the_cache_prepares_each_call_once),
        CASE(explain_gives_each_verdict_and_its_line),
    };
    return run_once("config", tests, COUNT_OF(tests));
}
