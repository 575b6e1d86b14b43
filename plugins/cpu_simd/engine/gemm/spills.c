/* A matrix's spills follow its column sums: first the vectors, then their ks, and then the starts. */
#include "spills.h"

#include "../vec_dot.h"
#include "pack_int8.h"

/* With spills for more than one in so many vectors of B, pmaddwd's kernel is as fast. */
enum { VECTORS_PER_SPILL = 4 };

/* 255 times this still fits i16. */
enum { MAX_PAIR_SUM = 128 };

static int64_t vector_count(const weights_format *format) {
    return divide_up(format->n, LANES32);
}

int64_t make_room_for_spills(weights_format *format) {
    format->max_spills = min(vector_count(format) * format->k / VECTORS_PER_SPILL + 1, INT32_MAX);
    const int64_t indices = format->max_spills + vector_count(format) + 1;
    return whole_cache_lines(format->max_spills * VECTOR_BYTES + indices * (int64_t)sizeof(int32_t));
}

spills spills_from(const weights_format *format, const char *matrix, int64_t vector) {
    const char *vectors = matrix + format->spills_offset;
    const int32_t *ks = (const int32_t *)(vectors + format->max_spills * VECTOR_BYTES);
    return (spills){.starts = ks + format->max_spills + vector, .ks = ks, .vectors = vectors};
}

/* The second byte of each pair that might saturate, and zeros elsewhere. */
static vu8 spill_of(vu8 weights) {
    enum { SECOND_BYTE = -256 };
    vi16 sums = signed_bytes(weights, false) + signed_bytes(weights, true);
    return weights & (vu8)(((sums > MAX_PAIR_SUM) | (sums < -MAX_PAIR_SUM)) & SECOND_BYTE);
}

/* Leaves the panels as they are. Returns whether all spills had room. */
static bool list_spills(const weights_format *format, char *matrix) {
    const spills room = spills_from(format, matrix, 0);
    int32_t *starts = (int32_t *)room.starts, *ks = (int32_t *)room.ks;
    int64_t count = starts[0] = 0;

    for (int64_t vector = 0; vector < vector_count(format); vector++) {
        const row_view weights = vector_of_weights(format, matrix, vector);
        for (int64_t k = 0; k < format->k; k++) {
            const vu8 spill = spill_of(load(from_row(weights, k).data));
            if (!any_bit(spill))
                continue;
            if (count == format->max_spills)
                return false;
            store((char *)room.vectors + count * VECTOR_BYTES, spill);
            ks[count++] = (int32_t)k;
        }
        starts[vector + 1] = (int32_t)count;
    }
    return true;
}

static void clear_listed(const weights_format *format, char *matrix) {
    const spills listed = spills_from(format, matrix, 0);
    for (int64_t vector = 0; vector < vector_count(format); vector++)
        for (int64_t spill = listed.starts[vector]; spill < listed.starts[vector + 1]; spill++) {
            char *weights = from_row(vector_of_weights(format, matrix, vector), listed.ks[spill]).data;
            store(weights, load(weights) ^ load(listed.vectors + spill * VECTOR_BYTES));
        }
}

void take_spills(const weights_format *format, char *form) {
    bool have_room = format->max_spills > 0;
    for (int64_t matrix = 0; have_room && matrix < format->matrices; matrix++)
        have_room = list_spills(format, form + matrix * format->matrix_bytes);

    form[wide_flag_offset(format)] = (char)!have_room;
    for (int64_t matrix = 0; have_room && matrix < format->matrices; matrix++)
        clear_listed(format, form + matrix * format->matrix_bytes);
}

void restore_spill(const gemm_operand *b, const char *spill) {
    for (int64_t line = 0; line < min(b->lines, LANES32); line++)
        for (int64_t inner = 0; inner < min(b->depth, INT8_KR); inner++) {
            char *weight = tile_from(b->elements, line, inner).data;
            *weight = (char)(*weight ^ spill[line * INT8_KR + inner]);
        }
}

#ifdef __AVX2__
/* For one vector of C's columns, and the spills from `first` up to `end`. */
static void add_to_vector(const macrokernel_args *args, int64_t vector, int64_t first, int64_t end) {
    const spills spilled = args->b.spilled;
    const int64_t bytes = min(args->nc * (int64_t)sizeof(int32_t) - vector * VECTOR_BYTES, VECTOR_BYTES);

    for (int64_t row = 0; row < args->mc; row++) {
        const char *a = from_row(args->a, row).data;
        vu32 acc = {0};
        for (int64_t spill = first; spill < end; spill++) {
            const vu8 a_value = broadcast_element(a + (spilled.ks[spill] - args->b.k0) * INT8_KR, INT8_KR);
            acc += add_pairs(dot_byte_pairs(a_value, load(spilled.vectors + spill * VECTOR_BYTES)));
        }

        char *c = from_row(args->c, row).data + vector * VECTOR_BYTES;
        if (bytes == VECTOR_BYTES)
            store(c, (vu8)((vu32)load(c) + acc));
        else
            store_words(c, (vu8)((vu32)load_words(c, bytes) + acc), bytes);
    }
}

static void add_spills(const macrokernel_args *args) {
    const spills spilled = args->b.spilled;
    for (int64_t vector = 0; vector < divide_up(args->nc, LANES32); vector++) {
        int64_t first = spilled.starts[vector], end = spilled.starts[vector + 1];
        while (first < end && spilled.ks[first] < args->b.k0)
            first++;
        while (first < end && spilled.ks[end - 1] >= args->b.k0 + args->kc)
            end--;
        if (first < end)
            add_to_vector(args, vector, first, end);
    }
}

void gemm_tiled_with_spills(const macrokernel_args *args) {
    gemm_tiled(args);
    add_spills(args);
}

void gemv_with_spills(const macrokernel_args *args) {
    gemv_row_major(args);
    add_spills(args);
}
#endif
