/* The template of the microkernels that follow a table of offsets. They share rank1_update with tiles.h. */
#include "../offsets.h"

ALWAYS_INLINE void add_spills(int mr, int vectors, acc_tile acc, const char *const rows[MR],
                              const offset_args *args) {
    const spills *spilled = &args->spilled;
    UNROLLED for (int j = 0; j < vectors; j++) {
        for (int64_t spill = spilled->starts[j]; spill < spilled->starts[j + 1]; spill++) {
            const int64_t offset = args->offsets[spilled->ks[spill]];
            const vu8 b = load(spilled->vectors + spill * VECTOR_BYTES);
            UNROLLED for (int i = 0; i < mr; i++) {
                acc[i][j] = multiply_add(acc[i][j], broadcast_a(rows[i] + offset, 0), b);
            }
        }
    }
}

ALWAYS_INLINE void offset_microkernel(int mr, int vectors, const offset_args *args) {
    acc_tile acc;
    clear_tile(mr, vectors, acc);
    const char *rows[MR];
    UNROLLED for (int i = 0; i < mr; i++) {
        rows[i] = args->rows[i];
    }

    const char *b = args->b;
    const int64_t b_stride = args->b_stride;
    for (const int32_t *offset = args->offsets, *end = offset + args->k; offset != end;
         offset++, b += b_stride)
        rank1_update(multiply_add, mr, vectors, acc, rows, *offset, b);
    if (HAS_SPILLS)
        add_spills(mr, vectors, acc, rows, args);

    const row_view c = args->c;
    UNROLLED for (int i = 0; i < mr; i++) {
        UNROLLED for (int64_t j = 0; j < vectors; j++) {
            store(from_row(c, i).data + j * VECTOR_BYTES, acc[i][j]);
        }
    }
}

#define DEFINE_OFFSET_TILE(mr, vectors)                                                                      \
    static void offset_gemm_##mr##x##vectors(const offset_args *args) {                                      \
        offset_microkernel(mr, vectors, args);                                                               \
    }
EACH_TILE_SHAPE(DEFINE_OFFSET_TILE)

#define LIST_OFFSET_TILE(mr, vectors) [(mr)-1][(vectors)-1] = offset_gemm_##mr##x##vectors,
static const offset_microkernels offset_tiles = {{EACH_TILE_SHAPE(LIST_OFFSET_TILE)}};
