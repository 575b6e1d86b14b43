/* pow. The base and the exponent are brought to one dtype that holds both. */
#include "../../engine/converted.h"
#include "float_power.h"

/* ---- Floats. The commonest exponents have rows of their own. ---- */

typedef struct float_rows {
    row_fn any, square, cube, reciprocal, square_root, inverse_root;
} float_rows;

/* pow gives +0 for -0, and infinity for minus infinity. */
#define ROOT(type, suffix)                                                                                   \
    SELECT((type)load(a) == -INFINITY, -(type)load(a), sqrt_##suffix((type)load(a) + 0))

#define FLOAT_ROWS(type, suffix, size)                                                                       \
    ROW(any_##suffix, BINARY(size), power_##suffix((type)load(a), (type)load(b)))                            \
    ROW(square_##suffix, UNARY(size, size), (type)load(a) * (type)load(a))                                   \
    ROW(cube_##suffix, UNARY(size, size), (type)load(a) * (type)load(a) * (type)load(a))                     \
    ROW(reciprocal_##suffix, UNARY(size, size), 1 / (type)load(a))                                           \
    ROW(square_root_##suffix, UNARY(size, size), ROOT(type, suffix))                                         \
    ROW(inverse_root_##suffix, UNARY(size, size), 1 / ROOT(type, suffix))                                    \
    static const float_rows rows_##suffix = {any_##suffix,         square_##suffix,                          \
                                             cube_##suffix,        reciprocal_##suffix,                      \
                                             square_root_##suffix, inverse_root_##suffix};
FLOAT_ROWS(vf32, f32, 4)
FLOAT_ROWS(vf64, f64, 8)

/* NULL if it has none. */
static row_fn row_for_exponent(tn_dtype dtype, double exponent) {
    const float_rows *rows = dtype == TN_F64 ? &rows_f64 : &rows_f32;
    if (exponent == 2)
        return rows->square;
    if (exponent == 3)
        return rows->cube;
    if (exponent == -1)
        return rows->reciprocal;
    if (exponent == 0.5)
        return rows->square_root;
    return exponent == -0.5 ? rows->inverse_root : NULL;
}

/* ---- Integers. A negative power is 0, unless the base is 1 or -1. ---- */

#define INTEGER_POWER(name, type, signed_type)                                                               \
    ALWAYS_INLINE type name(type base, type exponent) {                                                      \
        signed_type is_negative = (signed_type)exponent < 0;                                                 \
        type result = (type)(~is_negative | (base == 1) | ((signed_type)base == -1)) & 1;                    \
        for (exponent = SELECT(is_negative, exponent & 1, exponent); any_bit((vu8)exponent);                 \
             exponent >>= 1) {                                                                               \
            result = SELECT((exponent & 1) == 0, result, result * base);                                     \
            base *= base;                                                                                    \
        }                                                                                                    \
        return result;                                                                                       \
    }
INTEGER_POWER(power_32, vu32, vi32)
INTEGER_POWER(power_64, vu64, vi64)
ROW(any_i32, BINARY(4), power_32((vu32)load(a), (vu32)load(b)))
ROW(any_i64, BINARY(8), power_64((vu64)load(a), (vu64)load(b)))

/* i64 bases and f64 exponents. The argument is the output's dtype, to which a fractional power saturates. */
static void float_power_of_integers(char *const operands[TN_LOOP_OPERANDS], int64_t count,
                                    const void *arguments, row_mode mode) {
    tn_dtype dtype = (tn_dtype) * (const double *)arguments;
    for (int64_t i = 0; i < count; i++) {
        int64_t base = ((const int64_t *)operands[1])[mode >> 1 & 1 ? 0 : i], *y = (int64_t *)operands[0] + i;
        double exponent = ((const double *)operands[2])[mode >> 2 & 1 ? 0 : i];
        if (exponent == floor(exponent) && fabs(exponent) < 0x1p63)
            *y = (int64_t)power_64(SPLAT(vu64, (uint64_t)base), SPLAT(vu64, (uint64_t)(int64_t)exponent))[0];
        else
            *y = tn_saturate(pow((double)base, isnan(exponent) ? NAN : exponent), dtype);
    }
}

static converted_row row_for(tn_dtype base, tn_dtype exponent) {
    converted_row how = {.given = {base, base, exponent}, .argument = base};
    tn_dtype joint;
    if (tn_dtype_is_float(base)) {
        bool needs_f64 = base == TN_F64 || (tn_dtype_size(exponent) >= 4 && exponent != TN_F32);
        joint = needs_f64 ? TN_F64 : TN_F32;
        how.row = needs_f64 ? rows_f64.any : rows_f32.any;
    } else {
        joint = base == TN_I64 || exponent == TN_I64 || tn_dtype_is_float(exponent) ? TN_I64 : TN_I32;
        how.row = joint == TN_I64 ? any_i64 : any_i32;
    }
    how.wanted[0] = how.wanted[1] = how.wanted[2] = joint;
    if (!tn_dtype_is_float(base) && tn_dtype_is_float(exponent)) {
        how.row = float_power_of_integers;
        how.wanted[2] = TN_F64;
    }
    return how;
}

/* The exponent is the same along the row. An f32 base needs no f64 if that is exact in f32. */
static void row_with_scalar(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                            row_mode mode) {
    const converted_row *general = arguments;
    tn_dtype base = general->given[0];
    double exponent;
    tn_cast_element(&exponent, TN_F64, operands[2], general->given[2]);
    converted_row how = {.row = row_for_exponent(base, exponent),
                         .given = {base, base},
                         .wanted = {working_dtype(base), working_dtype(base)}};
    bool is_exact_in_f32 = (float)exponent == exponent;
    vu8 copies[2];
    copies[0] = copies[1] = is_exact_in_f32 ? (vu8)SPLAT(vf32, (float)exponent) : (vu8)SPLAT(vf64, exponent);
    if (!how.row) {
        how = row_for(base, is_exact_in_f32 ? TN_F32 : TN_F64);
        mode |= 1U << 2;
    }
    run_converted_row(OPERANDS(operands[0], operands[1], (char *)copies), count, &how, mode);
}

typedef struct pow_plan {
    converted_row row;
    map_plan map;
} pow_plan;

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *x = call->inputs[0], *exponent = call->inputs[1];
    pow_plan *NEW_PLAN(plan, call, prepared);
    plan->row = row_for(x->dtype, exponent->dtype);
    plan->map.has_scalars = tn_dtype_is_float(x->dtype);
    map_prepare(&plan->map, call->outputs[0], x, exponent, NULL, 4);
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    const pow_plan *plan = call->plan;
    map_run(call->host, &plan->map, plan->map.has_scalars ? row_with_scalar : run_converted_row, &plan->row,
            OPERANDS(call->outputs[0]->data, call->inputs[0]->data, call->inputs[1]->data));
    return TN_OK;
}

SIMD_KERNEL(pow, prepare, run, TN_I32, TN_I64, TN_FLOATS);
