#include "accumulate.h"

#include "tile.h"
#include "vec_convert.h"

/* The input is the operand that comes from memory. */
ALWAYS_INLINE const char *prefetched_at(const char *input, int64_t distance) {
    __builtin_prefetch((const void *)((uintptr_t)input + (uintptr_t)distance), 0, 2);
    return input;
}

ALWAYS_INLINE const char *prefetched(const char *input) {
    return prefetched_at(input, PREFETCH_BYTES);
}

#define WIDENING ((row_sizes){.out = 4, .a = 4, .b = 2})

ROW(sum_i32, BINARY(4), (vu32)load(a) + (vu32)load(prefetched(b)))
ROW(sum_i64, BINARY(8), (vu64)load(a) + (vu64)load(prefetched(b)))

#define FLOAT_SUM(dtype, sizes, sum_type, read)                                                              \
    ROW(sum_##dtype, sizes, (sum_type)load(a) + (sum_type)read(prefetched(b)))                               \
    ROW_WITH(sum_piece_##dtype, int64_t, sizes,                                                              \
             (sum_type)load(a) + (sum_type)read(prefetched_at(b, *arguments)))
FLOAT_SUM(f16, WIDENING, vf32, widen_f16)
FLOAT_SUM(bf16, WIDENING, vf32, widen_bf16)
FLOAT_SUM(f32, BINARY(4), vf32, load)
FLOAT_SUM(f64, BINARY(8), vf64, load)

/* Two streams keep more loads in flight than one. */
#define TWO_LINES(size) ((row_sizes){.out = (size), .a = (size), .b = (size), .c = (size)})
ROW(sum_two_f32, TWO_LINES(4), (vf32)load(a) + ((vf32)load(prefetched(b)) + (vf32)load(prefetched(c))))
ROW(sum_two_f64, TWO_LINES(8), (vf64)load(a) + ((vf64)load(prefetched(b)) + (vf64)load(prefetched(c))))

/* Reads LANES64 elements of f16 or bf16. */
ALWAYS_INLINE vf64 halves_as_f64(const char *source, tn_dtype dtype) {
    VECTOR_OF(uint32_t, 16) lanes = {0};
    memcpy(&lanes, source, VECTOR_BYTES / 4);
    vu32 halves = {lanes[0], lanes[1], lanes[2], lanes[3]};
    vf32 widened = load_as_f32(&halves, dtype);
    return widen_f32(&widened);
}

ALWAYS_INLINE vu8 f64_as_halves(const char *source, tn_dtype dtype) {
    return narrow_to_half(narrow_f64(source), narrow_f64(source + 2 * (int64_t)VECTOR_BYTES), dtype);
}

#define INTO_F64(size) ((row_sizes){.out = 8, .a = 8, .b = (size)})
ROW(total_f16, INTO_F64(2), (vf64)load(a) + halves_as_f64(prefetched(b), TN_F16))
ROW(total_bf16, INTO_F64(2), (vf64)load(a) + halves_as_f64(prefetched(b), TN_BF16))
ROW(total_f32, INTO_F64(4), (vf64)load(a) + widen_f32(prefetched(b)))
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

#define HIGHEST(type) SELECT((type)load(a) > (type)load(b), (type)load(a), (type)load(prefetched(b)))
ROW(max_row_bool, BINARY(1), load(a) | ((vu8)(load(prefetched(b)) != 0) & 1))
ROW(max_row_i8, BINARY(1), HIGHEST(vi8))
ROW(max_row_u8, BINARY(1), HIGHEST(vu8))
ROW(max_row_i32, BINARY(4), HIGHEST(vi32))
ROW(max_row_i64, BINARY(8), HIGHEST(vi64))
ROW(max_row_f16, WIDENING, highest_f32((vf32)load(a), widen_f16(prefetched(b))))
ROW(max_row_bf16, WIDENING, highest_f32((vf32)load(a), widen_bf16(prefetched(b))))
ROW(max_row_f32, BINARY(4), highest_f32((vf32)load(a), (vf32)load(prefetched(b))))
ROW(max_row_f64, BINARY(8), highest_f64((vf64)load(a), (vf64)load(prefetched(b))))

static accumulator_type accumulator_from_rows(tn_dtype dtype, const row_fn rows[SLOT_COUNT], uint64_t start) {
    int64_t size = tn_dtype_size(dtype);
    row_fn fold = rows[slot_of(dtype)];
    accumulator_type accumulator = {.fold = fold, .size = size, .start = start};
    if (size == 2) {
        accumulator.merge = rows[F32];
        accumulator.finish = narrowing_row(dtype);
        accumulator.wide_size = sizeof(float);
    } else {
        accumulator.merge = fold;
        accumulator.finish = copy_row(size);
        accumulator.wide_size = size;
    }
    return accumulator;
}

accumulator_type sum_accumulator(tn_dtype dtype) {
    static const row_fn rows[SLOT_COUNT] = {
        [I32] = sum_i32,   [I64] = sum_i64, [F16] = sum_f16,
        [BF16] = sum_bf16, [F32] = sum_f32, [F64] = sum_f64,
    };
    accumulator_type accumulator = accumulator_from_rows(dtype, rows, 0);
    if (dtype == TN_F32)
        accumulator.fold_two = sum_two_f32;
    if (dtype == TN_F64)
        accumulator.fold_two = sum_two_f64;
    accumulator.rounds = tn_dtype_is_float(dtype);
    static const row_fn pieces[SLOT_COUNT] = {
        [F16] = sum_piece_f16, [BF16] = sum_piece_bf16, [F32] = sum_piece_f32, [F64] = sum_piece_f64};
    accumulator.fold_piece = pieces[slot_of(dtype)];
    return accumulator;
}

accumulator_type scan_accumulator(tn_dtype dtype) {
    static const row_fn folds[SLOT_COUNT] = {[F16] = total_f16, [BF16] = total_bf16, [F32] = total_f32};
    static const row_fn finishes[SLOT_COUNT] = {
        [F16] = total_to_f16, [BF16] = total_to_bf16, [F32] = total_to_f32};
    dtype_slot slot = slot_of(dtype);
    if (!folds[slot])
        return sum_accumulator(dtype);
    return (accumulator_type){.fold = folds[slot],
                              .merge = sum_f64,
                              .finish = finishes[slot],
                              .size = tn_dtype_size(dtype),
                              .wide_size = sizeof(double),
                              .rounds = true};
}

/* The lowest value of a dtype, as its accumulator holds it. */
static uint64_t lowest_bits(tn_dtype dtype) {
    if (dtype == TN_F64)
        return tn_f64_bits(-HUGE_VAL);
    if (tn_dtype_is_float(dtype))
        return tn_f32_bits(-INFINITY);
    if (dtype == TN_BOOL)
        return 0;
    return (uint64_t)tn_integer_min(dtype);
}

accumulator_type max_accumulator(tn_dtype dtype) {
    static const row_fn rows[SLOT_COUNT] = {
        [BOOL] = max_row_bool, [I8] = max_row_i8,   [U8] = max_row_u8,
        [I32] = max_row_i32,   [I64] = max_row_i64, [F16] = max_row_f16,
        [BF16] = max_row_bf16, [F32] = max_row_f32, [F64] = max_row_f64,
    };
    return accumulator_from_rows(dtype, rows, lowest_bits(dtype));
}

void line_start(const accumulator_type *accumulator, char *line, int64_t count) {
    strided_copy(line, accumulator->wide_size, &accumulator->start, 0, count, accumulator->wide_size);
}

void line_fold(const accumulator_type *accumulator, char *line, const char *source, int64_t stride,
               int64_t count) {
    _Alignas(64) char gathered[LINE_BYTES];
    if (stride != accumulator->size) {
        strided_copy(gathered, accumulator->size, source, stride, count, accumulator->size);
        source = gathered;
    }
    accumulator->fold(OPERANDS(line, line, (char *)source), count, NULL, false);
}

void line_store(const accumulator_type *accumulator, char *line, char *target, int64_t stride, int64_t count,
                bool streaming) {
    if (stride == accumulator->size) {
        accumulator->finish(OPERANDS(target, line), count, NULL, streaming);
        return;
    }
    _Alignas(64) char finished[LINE_BYTES];
    accumulator->finish(OPERANDS(finished, line), count, NULL, false);
    strided_copy(target, stride, finished, accumulator->size, count, accumulator->size);
}

int64_t cascade_bytes(const accumulator_type *accumulator, int64_t count, int64_t folds) {
    if (!accumulator->rounds)
        return 0;
    int64_t levels = 0;
    for (int64_t blocks = folds / BLOCK_FOLDS; blocks > 0; blocks /= 2)
        levels++;
    return levels * cascade_pitch(accumulator, count);
}

static char *level_line(const cascade *sums, int64_t level) {
    return sums->levels + level * cascade_pitch(sums->accumulator, sums->count);
}

static void merge_level(const cascade *sums, int64_t level) {
    char *waiting = level_line(sums, level);
    sums->accumulator->merge(OPERANDS(sums->line, sums->line, waiting), sums->count, NULL, false);
}

/* Like adding 1 to a binary number: level k holds the sum of 2^k blocks wherever bit k of `blocks` is set. */
void cascade_carry(cascade *sums) {
    int64_t level = 0;
    for (; sums->blocks >> level & 1; level++)
        merge_level(sums, level);
    size_t bytes = (size_t)(sums->count * sums->accumulator->wide_size);
    memcpy(level_line(sums, level), sums->line, bytes);
    memset(sums->line, 0, bytes);
    sums->blocks++;
    sums->folds = 0;
}

void cascade_finish(const cascade *sums) {
    for (int64_t level = 0; sums->blocks >> level; level++)
        if (sums->blocks >> level & 1)
            merge_level(sums, level);
}
