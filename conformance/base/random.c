#include "random.h"

/* SplitMix64. */
uint64_t random_bits(random_source *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

double random_between(random_source *random, double low, double high) {
    return low + (high - low) * ((double)(int64_t)(random_bits(random) >> 11) * 0x1p-53);
}

int64_t random_integer(random_source *random, int64_t low, int64_t high) {
    return low + (int64_t)(random_bits(random) % (uint64_t)(high - low + 1));
}
