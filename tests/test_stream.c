/* <tenon/kernel/gaussian.h>, against published values and the formula in long double. */
#include <tenon/kernel/gaussian.h>

#include "support.h"

TEST(philox_gives_the_published_words) {
    uint32_t words[4];
    tn_philox(0, 0, 0, words);
    assert_memory_equal(words, ((uint32_t[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}), sizeof words);
    tn_philox(0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e, words);
    assert_memory_equal(words, ((uint32_t[]){0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}), sizeof words);
}

static void check_pair(double sine, double cosine, long double u, long double v, double bound) {
    long double radius = sqrtl(-2 * logl(u)), angle = 2 * M_PIl * v;
    assert_near((double)(sine - radius * sinl(angle)), 0, bound * (double)radius);
    assert_near((double)(cosine - radius * cosl(angle)), 0, bound * (double)radius);
}

/* Random bits, or bits near a multiple of an eighth of the range, where the reductions change branch. */
static uint64_t probe(uint64_t bits, int kind) {
    uint64_t near = bits >> (bits % 61 + 3), eighth = bits << 61;
    return kind == 0 ? bits : kind == 1 ? eighth + near : kind == 2 ? eighth - near - 1 : near;
}

TEST(values_lie_within_the_stated_bounds) {
    for (uint64_t i = 0; i < 400000; i++) {
        uint32_t w[4];
        tn_philox(1, i, 0, w);
        uint64_t a = probe((uint64_t)w[0] << 32 | w[1], (int)(i % 4)),
                 b = probe((uint64_t)w[2] << 32 | w[3], (int)(i / 4 % 4));
        float single[2];
        double wide[2];
        tn_gaussian_pair_f32((uint32_t)(a >> 32), (uint32_t)(b >> 32), single);
        check_pair(single[0], single[1], fmaf((float)(a >> 32), 0x1p-32F, 0x1p-33F),
                   ((b >> 32) + 0.5L) / 0x1p32L, 5e-7);
        tn_gaussian_pair_f64(a >> 11, b >> 11, wide);
        check_pair(wide[0], wide[1], fma((double)(a >> 11), 0x1p-53, 0x1p-54), ((b >> 11) + 0.5L) / 0x1p53L,
                   1e-15);
    }
}

TEST(the_radius_is_plus_zero_where_u_rounds_to_one) {
    float single[2];
    double wide[2];
    tn_gaussian_pair_f32(UINT32_MAX, 1 << 20, single);
    tn_gaussian_pair_f64((1ULL << 53) - 1, 1 << 20, wide);
    assert_int_equal(tn_f32_bits(single[0]) | tn_f32_bits(single[1]), 0);
    assert_int_equal(tn_f64_bits(wide[0]) | tn_f64_bits(wide[1]), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(philox_gives_the_published_words),
                                       CASE(values_lie_within_the_stated_bounds),
                                       CASE(the_radius_is_plus_zero_where_u_rounds_to_one)};
    return run_once("stream", tests, COUNT_OF(tests));
}
