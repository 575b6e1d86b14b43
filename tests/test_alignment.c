/* A kernel's `alignment`. The mock aborts on an operand that lacks it, and conformance has every layout. */
#include "support.h"

#define MOCK "\"$BUILT/tests/small_devices.so\""
#define CONFORM "tenon conform " MOCK " --depth 1 --dtype f32,u8 "

TEST(misaligned_operands_are_copied) {
    static const char *const setups[] = {"SMALL_ALIGNMENT=16", "SMALL_ALIGNMENT=256 SMALL_ON_HOST=1"};
    for (size_t i = 0; i < COUNT_OF(setups); i++)
        assert_command(0, " 0 failed, 0 refused",
                       "%s SMALL_KERNELS='add copy matmul gather' " CONFORM
                       "--label known,empty,layouts,in-place,bad-indices",
                       setups[i]);
}

TEST(a_bad_alignment_is_named) {
    assert_command(1, "has alignment 24, which is no power of two", "SMALL_ALIGNMENT=24 " CONFORM);
    assert_command(1, "has alignment 8192", "SMALL_ALIGNMENT=8192 " CONFORM);
}

/* The mock is on the host, so the test can place the operands. */
static void use_aligned_host(void) {
    setenv("SMALL_ALIGNMENT", "64", 1);
    setenv("SMALL_ON_HOST", "1", 1);
    assert_int_equal(reopen(text("[backend.small]\nlibrary = %s/tests/small_devices.so\n", build_folder())),
                     TN_OK);
}

TEST(interleaved_operands_keep_each_others_elements) {
    use_aligned_host();
    tn_tensor *memory = F32(0, 1, 2, 3, 4, 5, 6, 7);
    int64_t length = 3, stride = 2;
    tn_tensor odd = tn_tensor_of((float *)memory->data + 1, TN_F32, 1, &length);
    odd.strides = &stride;
    tn_tensor even = odd;
    even.byte_offset = sizeof(float);

    assert_int_equal(tn_neg(context, &odd, &even, NULL), TN_OK);
    const double expected[] = {0, 1, -1, 3, -3, 5, -5, 7};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_true(get(memory, (int64_t)i) == expected[i]);
}

TEST(a_kernel_that_fails_leaves_the_output_as_it_was) {
    use_aligned_host();
    tn_tensor *memory = F32(9, 9);
    tn_tensor y = tn_tensor_of((float *)memory->data + 1, TN_F32, 1, (int64_t[]){1});
    assert_int_equal(tn_gather(context, F32(1, 2), VALUES(TN_I64, 2), 0, &y, NULL), TN_FAILED);
    assert_contains(tn_last_error(), "backend small");
    assert_true(get(memory, 1) == 9);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(misaligned_operands_are_copied),
        CASE(a_bad_alignment_is_named),
        CASE(interleaved_operands_keep_each_others_elements),
        CASE(a_kernel_that_fails_leaves_the_output_as_it_was),
    };
    return run_once("alignment", tests, COUNT_OF(tests));
}
