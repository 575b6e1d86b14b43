/* Values of 4 bits, two to a byte, with the first in the low half. */
#ifndef CPU_REF_NIBBLES_H
#define CPU_REF_NIBBLES_H

#include "ref.h"

enum { NIBBLE_BITS = 4, NIBBLE_VALUES = 1 << NIBBLE_BITS };

/* Value `index` of a row of an i8 or u8 tensor, whose last axis holds values of 4 or 8 bits. The index may
 * run on into later rows. */
static inline int64_t packed_value(const tn_tensor *tensor, int64_t row, int64_t index, int64_t bits) {
    int64_t first_byte = row > 0 ? row * tensor->shape[tensor->rank - 1] : 0;
    if (bits != NIBBLE_BITS)
        return tn_load_integer(element(tensor, first_byte + index), tensor->dtype);

    uint8_t byte = *(const uint8_t *)element(tensor, first_byte + index / 2);
    int64_t nibble = index % 2 ? byte / NIBBLE_VALUES : byte % NIBBLE_VALUES;
    return tensor->dtype == TN_I8 && nibble >= NIBBLE_VALUES / 2 ? nibble - NIBBLE_VALUES : nibble;
}

#endif
