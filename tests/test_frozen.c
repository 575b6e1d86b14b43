/* A plugin and an application that were built against the frozen version 1 headers. */
#include "support.h"

TEST(they_work_with_todays_library) {
    assert_command(0, "0 3 6\n", "\"$BUILT/tests/v1_first\"");
    write_text("old.ini",
               text("[backend.old]\nlibrary = %s/tests/v1_mock.so\noption.tag = 7\n", build_folder()));
    assert_command(0, "7 3 9\n", "TENON_CONFIG=old.ini \"$BUILT/tests/v1_first\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(they_work_with_todays_library)};
    return run_once("frozen", tests, COUNT_OF(tests));
}
