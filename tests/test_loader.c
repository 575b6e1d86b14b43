/* Plugins that are broken, older or newer. */
#include "support.h"

static void configure(const char *library) {
    write_text("odd.ini", text("[backend.odd]\nlibrary = %s\n", library));
    setenv("TENON_CONFIG", "odd.ini", 1);
    assert_ok(reopen(NULL));
}

static char *odd(const char *name) {
    return text("%s/tests/odd_%s.so", build_folder(), name);
}

static void assert_skipped(const char *library, const char *reason) {
    configure(library);
    assert_values(RUN("clip", {VALUES(TN_F32, 1)}), 1);
    assert_contains(warnings, "backend odd (library set at odd.ini:2) is skipped");
    assert_contains(warnings, reason);
    assert_error(tn_backend_load(context, "odd", NULL), TN_UNAVAILABLE, reason);
}

TEST(a_file_that_is_no_plugin_is_skipped_with_the_reason) {
    assert_int_equal(
        shell(
            "head -c 5000 \"$BUILT/tests/mock.so\" >cut.so; head -c 20 cut.so >stub.so; mkfifo pipe.so; "
            "cp \"$BUILT/tests/mock.so\" other.so; printf '\\24' | dd of=other.so bs=1 seek=18 conv=notrunc"),
        0);
    assert_skipped("./missing.so", "No such file");
    assert_skipped("./cut.so", "is truncated");
    assert_skipped("./stub.so", "is truncated");
    assert_skipped("./other.so", "another architecture");
    assert_skipped("./pipe.so", "not a regular file");
    assert_skipped("./odd.ini", "not a shared library");
    assert_skipped(odd("no_entry"), "does not export tn_plugin_entry");
    assert_skipped(odd("unresolved"), "undefined symbol: defined_nowhere");
}

TEST(a_bad_table_is_skipped_with_the_reason) {
    assert_skipped(odd("null_kernels"), "list of kernels is NULL");
    assert_skipped(odd("null_run"), "kernel 3 (clip) has a NULL run");
    assert_skipped(odd("null_op"), "kernel 3 has a NULL op");
    assert_skipped(odd("null_device"), "device extension has a NULL");
    assert_skipped(odd("no_size"), "tn_kernel has size 0");
    assert_skipped(odd("future"), "no ABI version in common");
}

/* Each also lists an unknown operator, version, flag, dtype and extension. */
TEST(shorter_and_longer_structs_load) {
    const char *const names[] = {"shorter", "longer"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        configure(odd(names[i]));
        assert_values(RUN("clip", {VALUES(TN_F32, 1)}), 42);
        assert_string_equal(warnings, "");
    }
}

TEST(the_tools_survive_a_crash_or_hang_while_loading) {
    configure(odd("crash"));
    assert_command(0, "it crashed with signal 11 (Segmentation fault) while loading",
                   "ASAN_OPTIONS=$ASAN_OPTIONS:handle_segv=0 tenon backends");
    assert_contains(output, "cpu_ref");
    assert_command(1, "odd: failed, unavailable: it crashed",
                   "ASAN_OPTIONS=$ASAN_OPTIONS:handle_segv=0 tenon conform --op clip --dtype i64");
    assert_contains(output, "cpu_simd: ");
    configure(odd("hang"));
    assert_command(0, "it hung while loading", "tenon backends --timeout 1");
    assert_command(1, "it hung: no answer after 1 s while loading", "tenon conform odd --timeout 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(a_file_that_is_no_plugin_is_skipped_with_the_reason),
                                       CASE(a_bad_table_is_skipped_with_the_reason),
                                       CASE(shorter_and_longer_structs_load),
                                       CASE(the_tools_survive_a_crash_or_hang_while_loading)};
    return run_once("loader", tests, COUNT_OF(tests));
}
