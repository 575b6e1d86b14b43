#include "accumulate.h"

#include "tile.h"
#include "vec_convert.h"

/* The input is the operand that comes from memory. */
ALWAYS_INLINE const char *ahead(const char *input) {
    __builtin_prefetch((const void *)((uintptr_t)input + PREFETCH_BYTES), 0, 2);
    return input;
}

#define WIDENING ((row_sizes){.out = 4, .a = 4, .b = 2})

ROW(sum_i32, BINARY(4), (vu32)load(a) + (vu32)load(ahead(b)))
ROW(sum_i64, BINARY(8), (vu64)load(a) + (vu64)load(ahead(b)))
ROW(sum_f16, WIDENING, (vf32)load(a) + widen_f16(ahead(b)))
ROW(sum_bf16, WIDENING, (vf32)load(a) + widen_bf16(ahead(b)))
ROW(sum_f32, BINARY(4), (vf32)load(a) + (vf32)load(ahead(b)))
ROW(sum_f64, BINARY(8), (vf64)load(a) + (vf64)load(ahead(b)))

/* Two streams keep more loads in flight than one. */
#define TWO_LINES(size) ((row_sizes){size, size, size, size})
ROW(sum_two_f32, TWO_LINES(4), (vf32)load(a) + ((vf32)load(ahead(b)) + (vf32)load(ahead(c))))
ROW(sum_two_f64, TWO_LINES(8), (vf64)load(a) + ((vf64)load(ahead(b)) + (vf64)load(ahead(c))))

/* Reads LANES64 elements of f16 or bf16. */
ALWAYS_INLINE vf64 halves_as_f64(const char *from, tn_dtype dtype) {
    VECTOR_OF(uint32_t, 16) lanes = {0};
    memcpy(&lanes, from, VECTOR_BYTES / 4);
    vu32 halves = {lanes[0], lanes[1], lanes[2], lanes[3]};
    vf32 widened = load_as_f32(&halves, dtype);
    return widen_f32(&widened);
}

ALWAYS_INLINE vu8 f64_as_halves(const char *from, tn_dtype dtype) {
    return narrow_to_half(narrow_f64(from), narrow_f64(from + 2 * (int64_t)VECTOR_BYTES), dtype);
}

#define INTO_F64(size) ((row_sizes){.out = 8, .a = 8, .b = (size)})
ROW(total_f16, INTO_F64(2), (vf64)load(a) + halves_as_f64(ahead(b), TN_F16))
ROW(total_bf16, INTO_F64(2), (vf64)load(a) + halves_as_f64(ahead(b), TN_BF16))
ROW(total_f32, INTO_F64(4), (vf64)load(a) + widen_f32(ahead(b)))
ROW(total_to_f16, UNARY(2, 8), f64_as_halves(a, TN_F16))
ROW(total_to_bf16, UNARY(2, 8), f64_as_halves(a, TN_BF16))
ROW(total_to_f32, UNARY(4, 8), narrow_f64(a))

/* The two orders differ only on zeros, where AND picks +0, and on NaN, where all ones is a NaN. */
ALWAYS_INLINE vi32 highest_f32(vf32 a, vf32 b) {
    return ((vi32)max_f32(a, b) & (vi32)max_f32(b, a)) | (a != a) | (b != b);
}

ALWAYS_INLINE vi64 highest_f64(vf64 a, vf64 b) {
    return ((vi64)max_f64(a, b) & (vi64)max_f64(b, a)) | (a != a) | (b != b);
}

#define HIGHEST(type) SELECT((type)load(a) > (type)load(b), (type)load(a), (type)load(ahead(b)))
ROW(top_bool, BINARY(1), load(a) | ((vu8)(load(ahead(b)) != 0) & 1))
ROW(top_i8, BINARY(1), HIGHEST(vi8))
ROW(top_u8, BINARY(1), HIGHEST(vu8))
ROW(top_i32, BINARY(4), HIGHEST(vi32))
ROW(top_i64, BINARY(8), HIGHEST(vi64))
ROW(top_f16, WIDENING, highest_f32((vf32)load(a), widen_f16(ahead(b))))
ROW(top_bf16, WIDENING, highest_f32((vf32)load(a), widen_bf16(ahead(b))))
ROW(top_f32, BINARY(4), highest_f32((vf32)load(a), (vf32)load(ahead(b))))
ROW(top_f64, BINARY(8), highest_f64((vf64)load(a), (vf64)load(ahead(b))))

static accumulator with_rows(tn_dtype dtype, const row_fn rows[SLOT_COUNT], uint64_t start) {
    int64_t size = tn_dtype_size(dtype);
    return (accumulator){.fold = rows[slot_of(dtype)],
                         .merge = rows[size == 2 ? F32 : slot_of(dtype)],
                         .finish = size == 2 ? narrowing_row(dtype) : copy_row(size),
                         .size = size,
                         .wide_size = size == 2 ? 4 : size,
                         .start = start};
}

accumulator summing(tn_dtype dtype) {
    static const row_fn rows[SLOT_COUNT] = {[I32] = sum_i32, sum_i64, sum_f16, sum_bf16, sum_f32, sum_f64};
    accumulator made = with_rows(dtype, rows, 0);
    made.fold_two = dtype == TN_F32 ? sum_two_f32 : dtype == TN_F64 ? sum_two_f64 : NULL;
    made.rounds = tn_dtype_is_float(dtype);
    return made;
}

accumulator running_total(tn_dtype dtype) {
    static const row_fn folds[SLOT_COUNT] = {[F16] = total_f16, total_bf16, total_f32};
    static const row_fn finishes[SLOT_COUNT] = {[F16] = total_to_f16, total_to_bf16, total_to_f32};
    accumulator made = summing(dtype);
    if (!folds[slot_of(dtype)])
        return made;
    return (accumulator){.fold = folds[slot_of(dtype)],
                         .merge = sum_f64,
                         .finish = finishes[slot_of(dtype)],
                         .size = made.size,
                         .wide_size = sizeof(double),
                         .rounds = true};
}

accumulator maximising(tn_dtype dtype) {
    static const row_fn rows[SLOT_COUNT] = {top_bool, top_i8,   top_u8,  top_i32, top_i64,
                                            top_f16,  top_bf16, top_f32, top_f64};
    uint64_t lowest = dtype == TN_F64            ? tn_f64_bits(-HUGE_VAL)
                      : tn_dtype_is_float(dtype) ? tn_f32_bits(-INFINITY)
                      : dtype == TN_BOOL         ? 0
                                                 : (uint64_t)tn_integer_min(dtype);
    return with_rows(dtype, rows, lowest);
}

void line_start(const accumulator *with, char *line, int64_t count) {
    tile_copy((tile){line, 0, with->wide_size}, (tile){(char *)&with->start, 0, 0}, 1, count,
              with->wide_size);
}

void line_fold(const accumulator *with, char *line, const char *from, int64_t stride, int64_t count) {
    _Alignas(64) char gathered[LINE_BYTES];
    if (stride != with->size) {
        tile_copy((tile){gathered, 0, with->size}, (tile){(char *)from, 0, stride}, 1, count, with->size);
        from = gathered;
    }
    with->fold(OPERANDS(line, line, (char *)from), count, NULL, false);
}

void line_store(const accumulator *with, char *line, char *to, int64_t stride, int64_t count,
                bool streaming) {
    _Alignas(64) char finished[LINE_BYTES];
    with->finish(OPERANDS(stride == with->size ? to : finished, line), count, NULL,
                 streaming && stride == with->size);
    if (stride != with->size)
        tile_copy((tile){to, 0, stride}, (tile){finished, 0, with->size}, 1, count, with->size);
}

int64_t cascade_bytes(const accumulator *with, int64_t count, int64_t folds) {
    int64_t levels = 0;
    for (int64_t blocks = with->rounds ? folds / BLOCK_FOLDS : 0; blocks > 0; blocks /= 2)
        levels++;
    return levels * cascade_pitch(with, count);
}

static void merge_level(const cascade *sums, int64_t level) {
    char *waiting = sums->levels + level * cascade_pitch(sums->with, sums->count);
    sums->with->merge(OPERANDS(sums->line, sums->line, waiting), sums->count, NULL, false);
}

/* Like adding 1 to a binary number: level k holds the sum of 2^k blocks wherever bit k of `blocks` is set. */
void cascade_carry(cascade *sums) {
    int64_t level = 0;
    for (; sums->blocks >> level & 1; level++)
        merge_level(sums, level);
    memcpy(sums->levels + level * cascade_pitch(sums->with, sums->count), sums->line,
           (size_t)(sums->count * sums->with->wide_size));
    memset(sums->line, 0, (size_t)(sums->count * sums->with->wide_size));
    sums->blocks++;
    sums->folds = 0;
}

void cascade_finish(const cascade *sums) {
    for (int64_t level = 0; sums->blocks >> level; level++)
        if (sums->blocks >> level & 1)
            merge_level(sums, level);
}
