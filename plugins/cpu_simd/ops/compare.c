/* The comparisons and is_nan. a > b runs as b < a, and a >= b as b <= a. */
#include "../engine/map.h"
#include "../engine/vec_convert.h"
#include "../engine/vec_transpose.h"

typedef enum relation { EQUAL, LESS, LESS_OR_EQUAL, IS_NAN, RELATION_COUNT } relation;

/* The mask of a relation between vectors of any type. `wanted` is a constant, so only its comparison is
 * compiled. */
#define RELATE(wanted, a, b)                                                                                 \
    ({                                                                                                       \
        const __typeof__(a) left_ = (a), right_ = (b);                                                       \
        const vu8 masks_[] = {[EQUAL] = (vu8)(left_ == right_),                                              \
                              [LESS] = (vu8)(left_ < right_),                                                \
                              [LESS_OR_EQUAL] = (vu8)(left_ <= right_),                                      \
                              [IS_NAN] = (vu8)(left_ != left_)};                                             \
        masks_[wanted];                                                                                      \
    })

/* Compares f16 or bf16 by order keys, without widening. */
ALWAYS_INLINE vu8 relate_halves(relation wanted, vi16 a, vi16 b, tn_dtype dtype) {
    if (wanted == IS_NAN)
        return (vu8)half_is_nan(a, dtype);
    return RELATE(wanted, order_key(a), order_key(b)) & ~(vu8)(half_is_nan(a, dtype) | half_is_nan(b, dtype));
}

/* All ones in each element where the relation holds. */
ALWAYS_INLINE vu8 relate(relation wanted, vu8 a, vu8 b, tn_dtype dtype) {
    switch (dtype) {
    case TN_BOOL:
        /* Bools have only EQUAL, and any nonzero byte is true. */
        return RELATE(wanted, (vu8)(a == 0), (vu8)(b == 0));
    case TN_I8:
        return RELATE(wanted, (vi8)a, (vi8)b);
    case TN_U8:
        return RELATE(wanted, a, b);
    case TN_I32:
        return RELATE(wanted, (vi32)a, (vi32)b);
    case TN_I64:
        return RELATE(wanted, (vi64)a, (vi64)b);
    case TN_F32:
        return RELATE(wanted, (vf32)a, (vf32)b);
    case TN_F64:
        return RELATE(wanted, (vf64)a, (vf64)b);
    default:
        return relate_halves(wanted, (vi16)a, (vi16)b, dtype);
    }
}

/* Returns a vector of bools, which takes as many vectors of each input as an element has bytes. */
ALWAYS_INLINE vu8 compare(relation wanted, const char *a, const char *b, tn_dtype dtype) {
    const int64_t size = tn_dtype_size(dtype);
    vu8 masks[MAX_INPUT_VECTORS];
    UNROLLED for (int64_t i = 0; i < size; i++) {
        masks[i] = relate(wanted, load(a + i * VECTOR_BYTES), load(b + i * VECTOR_BYTES), dtype);
    }

    /* Narrow the masks to bytes of 0 or 1. */
    if (size == 1)
        return masks[0] & 1;
    if (size == 2)
        return unzip_lanes(masks[0], masks[1], 1, false) & 1;
    vu32 words[4];
    UNROLLED for (int64_t i = 0; i < 4; i++) {
        words[i] = (vu32)(size == 4 ? masks[i] : unzip_lanes(masks[2 * i], masks[2 * i + 1], 4, false));
    }
    return narrow_to_8(words) & 1;
}

#define SIZES(slot) ((row_sizes){.out = 1, .a = tn_dtype_size(TN_##slot), .b = tn_dtype_size(TN_##slot)})
#define COMPARISON(wanted, slot) ROW(wanted##_##slot, SIZES(slot), compare(wanted, a, b, TN_##slot))
#define DEFINE_ORDER(slot) COMPARISON(EQUAL, slot) COMPARISON(LESS, slot) COMPARISON(LESS_OR_EQUAL, slot)
#define DEFINE_IS_NAN(slot)                                                                                  \
    ROW(IS_NAN_##slot, UNARY(1, tn_dtype_size(TN_##slot)), compare(IS_NAN, a, a, TN_##slot))
#define EACH_FLOAT(each) each(F16) each(BF16) each(F32) each(F64)
#define EACH_NUMBER(each) each(I8) each(U8) each(I32) each(I64) EACH_FLOAT(each)
COMPARISON(EQUAL, BOOL)
EACH_NUMBER(DEFINE_ORDER)
EACH_FLOAT(DEFINE_IS_NAN)

#define LIST_ORDER(slot)                                                                                     \
    [EQUAL][slot] = EQUAL_##slot, [LESS][slot] = LESS_##slot, [LESS_OR_EQUAL][slot] = LESS_OR_EQUAL_##slot,
#define LIST_IS_NAN(slot) [IS_NAN][slot] = IS_NAN_##slot,
static const row_fn rows[RELATION_COUNT][SLOT_COUNT] = {[EQUAL][BOOL] = EQUAL_BOOL,
                                                        EACH_NUMBER(LIST_ORDER) EACH_FLOAT(LIST_IS_NAN)};

/* Returns a copy of the call with its inputs swapped. The copy points into `inputs`. */
static tn_call with_inputs_swapped(const tn_call *call, const tn_tensor *inputs[2]) {
    tn_call other = *call;
    inputs[0] = call->inputs[1];
    inputs[1] = call->inputs[0];
    other.inputs = inputs;
    return other;
}

#define PREPARE(name, wanted)                                                                                \
    static tn_status prepare_##name(const tn_call *call, tn_prepared *prepared) {                            \
        return map_prepare_row(call, prepared, rows[wanted][slot_of(call->inputs[0]->dtype)], 1);            \
    }
PREPARE(equal, EQUAL)
PREPARE(less, LESS)
PREPARE(less_or_equal, LESS_OR_EQUAL)
PREPARE(is_nan, IS_NAN)

static tn_status prepare_greater(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *inputs[2];
    tn_call less = with_inputs_swapped(call, inputs);
    return prepare_less(&less, prepared);
}

static tn_status prepare_greater_or_equal(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *inputs[2];
    tn_call less = with_inputs_swapped(call, inputs);
    return prepare_less_or_equal(&less, prepared);
}

static tn_status run_swapped(const tn_call *call) {
    const tn_tensor *inputs[2];
    tn_call less = with_inputs_swapped(call, inputs);
    return map_run_row(&less);
}

SIMD_KERNEL(equal, prepare_equal, map_run_row, TN_BOOL, TN_INTEGERS, TN_FLOATS);
SIMD_KERNEL(less, prepare_less, map_run_row, TN_INTEGERS, TN_FLOATS);
SIMD_KERNEL(less_or_equal, prepare_less_or_equal, map_run_row, TN_INTEGERS, TN_FLOATS);
SIMD_KERNEL(greater, prepare_greater, run_swapped, TN_INTEGERS, TN_FLOATS);
SIMD_KERNEL(greater_or_equal, prepare_greater_or_equal, run_swapped, TN_INTEGERS, TN_FLOATS);
SIMD_KERNEL(is_nan, prepare_is_nan, map_run_row, TN_FLOATS);
