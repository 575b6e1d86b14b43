/* A plugin and an application that were built against the frozen version 1 headers. */
#include "support.h"

TEST(they_work_with_todays_library) {
    assert_command(0, "0 3 6\n", "\"$BUILT/tests/v1_first\"");
    write_text("old.ini",
               text("[backend.old]\nlibrary = %s/tests/v1_mock.so\noption.tag = 7\n", build_folder()));
    assert_command(0, "7 3 9\n", "TENON_CONFIG=old.ini \"$BUILT/tests/v1_first\"");
}

static void assert_reaches_the_old_kernel(call what) {
    assert_error(attempt(&what, NULL), TN_FAILED, "the old kernel was called");
}

TEST(an_old_kernel_meets_no_new_dtype_or_attribute) {
    assert_ok(reopen(text("[backend.cpu_ref]\nlibrary = cpu_ref.so\npriority = 0\n"
                          "[backend.old]\nlibrary = %s/tests/v1_old_kernels.so\n",
                          build_folder())));
    const tn_tensor *x = VALUES(TN_F32, 1, 2);
    assert_reaches_the_old_kernel((call){"cast", {x}, {TEXT(to, "i32")}});
    assert_values(RUN("cast", {x}, {TEXT(to, "i16")}), 1, 2);
    assert_values(RUN("cast", {VALUES(TN_U16, 65535)}, {TEXT(to, "f32")}), 65535);
    assert_reaches_the_old_kernel((call){"clip_grad", {x, x}, {REAL(max, 2), INT(inclusive, 0)}});
    assert_values(RUN("clip_grad", {x, x}, {REAL(max, 2), INT(inclusive, 1)}), 1, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(they_work_with_todays_library),
                                       CASE(an_old_kernel_meets_no_new_dtype_or_attribute)};
    return run_once("frozen", tests, COUNT_OF(tests));
}
