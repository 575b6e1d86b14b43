/* A constant factor, packed once into panels that every plan and every method can read. Its elements keep
 * their size, so the form is hardly larger than the constant, and can give it back. */
#ifndef CPU_SIMD_ENGINE_GEMM_WEIGHTS_H
#define CPU_SIMD_ENGINE_GEMM_WEIGHTS_H

#include "gemm.h"

/* Of one matrix of the form. Those of a batch follow one another in row-major order, and a broadcast axis has
 * only one. */
typedef struct weights_layout {
    product_type type;
    int64_t lines, steps;
    int64_t sums_offset; /* 8-bit weights end with the sum of each line. */
    int64_t matrix_bytes;
    int64_t width_offset; /* The form's last byte says whether any 8-bit element is not narrow. */
} weights_layout;

/* Which of the constant's last two axes has the lines that become the columns of b. */
typedef enum weights_lines { LINES_ARE_COLUMNS, LINES_ARE_ROWS } weights_lines;

/* The dtype's own type, which for 8 bits is PRODUCT_BYTES. All 8-bit types read one form. */
#define product_type_of PER_ISA(product_type_of)
product_type product_type_of(tn_dtype dtype);

/* Asks the core to pack a constant input of rank 2 or more. In a run, that input's data is then the form. */
#define use_packed_weights PER_ISA(use_packed_weights)
tn_status use_packed_weights(const tn_call *call, tn_prepared *prepared, uint32_t input, weights_lines lines,
                             weights_layout *layout);

static inline bool weights_are_narrow(const weights_layout *layout, const char *form) {
    return !form[layout->width_offset];
}

/* Feeds a block from one matrix of the form. With a buffer, it widens the block. */
#define feed_weights PER_ISA(feed_weights)
b_view feed_weights(const weights_layout *layout, const char *matrix, const product_block *block,
                    char *buffer);

#endif
