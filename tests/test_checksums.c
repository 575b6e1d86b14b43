/* The gaussian stream is a stored format. These checksums never change. */
#include "support.h"

static uint64_t checksum_of(tn_dtype dtype) {
    uint64_t checksum = 0xcbf29ce484222325; /* FNV-1a. */
    for (int64_t lanes = 1; lanes <= 7; lanes += 6) {
        tn_tensor *y = RUN("gaussian", {0},
                           {LIST(shape, 50001),
                            {"dtype", tn_dtype_value(dtype)},
                            REAL(mean, 0.25),
                            REAL(std, 1.5),
                            INT(seed, 0x123456789abcdef),
                            INT(offset, 0xffffff00),
                            INT(start, 3),
                            INT(lanes, lanes)});
        for (int64_t i = 0; i < 50001 * tn_dtype_size(dtype); i++)
            checksum = (checksum ^ ((const uint8_t *)y->data)[i]) * 0x100000001b3;
    }
    return checksum;
}

TEST(the_stream_is_that_of_version_1) {
    assert_int_equal(checksum_of(TN_F16), 0xd88bba45caa0a8fd);
    assert_int_equal(checksum_of(TN_BF16), 0x79ccf99b6d9bcfaa);
    assert_int_equal(checksum_of(TN_F32), 0x7dcf3b90a7f26598);
    assert_int_equal(checksum_of(TN_F64), 0x34c569be099004cc);
    assert_int_equal(checksum_of(TN_C64), 0x3db8f913f058df1e);
    assert_int_equal(checksum_of(TN_C128), 0xbb518b89c0d4f2a6);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(the_stream_is_that_of_version_1)};
    return run_on_backends(tests, COUNT_OF(tests));
}
