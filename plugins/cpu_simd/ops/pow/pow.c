/* pow: y = base^exponent. Both inputs are converted to a dtype that holds them both. */
#include "../../engine/converted.h"
#include "float_power.h"

/* ---- Floats. The commonest exponents have special kernels. ---- */

typedef struct float_rows {
    row_fn general, square, cube, reciprocal, square_root, rsqrt;
} float_rows;

/* Unlike sqrt, x^0.5 is +0 for -0, and infinity for minus infinity. */
#define SQRT_AS_POW(type, suffix)                                                                            \
    SELECT((type)load(a) == -INFINITY, -(type)load(a), sqrt_##suffix((type)load(a) + 0))

#define FLOAT_ROWS(type, suffix, size)                                                                       \
    ROW(general_##suffix, BINARY(size), power_##suffix((type)load(a), (type)load(b)))                        \
    ROW(square_##suffix, UNARY(size, size), (type)load(a) * (type)load(a))                                   \
    ROW(cube_##suffix, UNARY(size, size), (type)load(a) * (type)load(a) * (type)load(a))                     \
    ROW(reciprocal_##suffix, UNARY(size, size), 1 / (type)load(a))                                           \
    ROW(square_root_##suffix, UNARY(size, size), SQRT_AS_POW(type, suffix))                                  \
    ROW(rsqrt_##suffix, UNARY(size, size), 1 / SQRT_AS_POW(type, suffix))                                    \
    static const float_rows rows_##suffix = {general_##suffix,    square_##suffix,      cube_##suffix,       \
                                             reciprocal_##suffix, square_root_##suffix, rsqrt_##suffix};
FLOAT_ROWS(vf32, f32, 4)
FLOAT_ROWS(vf64, f64, 8)

/* Returns NULL if the exponent has no special kernel. */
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
    if (exponent == -0.5)
        return rows->rsqrt;
    return NULL;
}

/* ---- Integers, by repeated squaring. A negative power is 0, unless the base is 1 or -1. ---- */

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
ROW(general_i32, BINARY(4), power_32((vu32)load(a), (vu32)load(b)))
ROW(general_i64, BINARY(8), power_64((vu64)load(a), (vu64)load(b)))

/* For i64 bases and f64 exponents. The argument is the output's dtype, to which a fractional power
 * saturates. */
static void float_power_of_integers(char *const operands[TN_LOOP_OPERANDS], int64_t count,
                                    const void *arguments, row_mode mode) {
    tn_dtype dtype = (tn_dtype) * (const double *)arguments;
    for (int64_t i = 0; i < count; i++) {
        int64_t base = ((const int64_t *)operands[1])[(mode & BROADCAST(1)) ? 0 : i];
        double exponent = ((const double *)operands[2])[(mode & BROADCAST(2)) ? 0 : i];
        int64_t *y = (int64_t *)operands[0] + i;
        if (exponent == floor(exponent) && fabs(exponent) < 0x1p63)
            *y = (int64_t)power_64(SPLAT(vu64, (uint64_t)base), SPLAT(vu64, (uint64_t)(int64_t)exponent))[0];
        else
            *y = tn_saturate(pow((double)base, isnan(exponent) ? NAN : exponent), dtype);
    }
}

/* ---- Choosing a kernel ---- */

static converted_row row_for(tn_dtype base, tn_dtype exponent) {
    converted_row spec = {.given = {base, base, exponent}, .argument = base};
    tn_dtype common;
    if (tn_dtype_is_float(base)) {
        bool needs_f64 = base == TN_F64 || (tn_dtype_size(exponent) >= 4 && exponent != TN_F32);
        common = needs_f64 ? TN_F64 : TN_F32;
        spec.row = needs_f64 ? rows_f64.general : rows_f32.general;
    } else {
        bool needs_i64 = base == TN_I64 || exponent == TN_I64 || tn_dtype_is_float(exponent);
        common = needs_i64 ? TN_I64 : TN_I32;
        spec.row = needs_i64 ? general_i64 : general_i32;
    }
    spec.wanted[0] = spec.wanted[1] = spec.wanted[2] = common;

    if (!tn_dtype_is_float(base) && tn_dtype_is_float(exponent)) {
        spec.row = float_power_of_integers;
        spec.wanted[2] = TN_F64;
    }
    return spec;
}

/* For a float base, and an exponent that is constant along the row. */
static void row_with_scalar(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                            row_mode mode) {
    const converted_row *general = arguments;
    tn_dtype base = general->given[0];
    double exponent;
    tn_cast_element(&exponent, TN_F64, operands[2], general->given[2]);

    converted_row spec = {.row = row_for_exponent(base, exponent),
                          .given = {base, base},
                          .wanted = {working_dtype(base), working_dtype(base)}};

    /* Without a special kernel, broadcast the exponent. It is an f32 if that is exact, which spares an f32
     * base the f64 kernel. */
    bool is_exact_in_f32 = (float)exponent == exponent;
    vu8 copies[2];
    copies[0] = copies[1] = is_exact_in_f32 ? (vu8)SPLAT(vf32, (float)exponent) : (vu8)SPLAT(vf64, exponent);
    if (!spec.row) {
        spec = row_for(base, is_exact_in_f32 ? TN_F32 : TN_F64);
        mode |= BROADCAST(2);
    }

    run_converted_row(OPERANDS(operands[0], operands[1], (char *)copies), count, &spec, mode);
}

typedef struct pow_plan {
    converted_row row;
    map_plan map;
} pow_plan;

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    enum { COST = 4 }; /* The work per byte, relative to a copy. */
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *exponent = call->inputs[1];
    pow_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    plan->row = row_for(x->dtype, exponent->dtype);
    plan->map.scalar_operands = tn_dtype_is_float(x->dtype);
    map_prepare(&plan->map, call->outputs[0], x, exponent, NULL, COST);
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    const pow_plan *plan = call->plan;
    map_run(call->host, &plan->map, plan->map.scalar_operands ? row_with_scalar : run_converted_row,
            &plan->row, OPERANDS(call->outputs[0]->data, call->inputs[0]->data, call->inputs[1]->data));
    return TN_OK;
}

SIMD_KERNEL(pow, prepare, run, TN_I32, TN_I64, TN_FLOATS);
