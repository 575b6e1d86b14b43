/* mod: the remainder of a / b. No ISA has it for vectors, so these rows are scalar. */
#include "../engine/converted.h"

/* The work per byte, relative to a copy. */
enum { COST = 16 };

/* Each takes the remainder of the truncated quotient, and with `floors` moves it to the side of b. */
ALWAYS_INLINE int64_t integer_mod(int64_t a, int64_t b, bool floors) {
    int64_t remainder = b == 0 || b == -1 ? 0 : a % b;
    return floors && remainder != 0 && (remainder ^ b) < 0 ? remainder + b : remainder;
}

ALWAYS_INLINE double float_mod(double remainder, double b, bool floors) {
    if (!floors)
        return remainder;
    bool has_other_sign = remainder != 0 && signbit(remainder) != signbit(b);
    return copysign(has_other_sign ? remainder + b : remainder, b);
}

/* The arguments point to `floors`, as a double. */
#define MOD_ROW(name, type, result)                                                                          \
    static void name(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,           \
                     row_mode mode) {                                                                        \
        const bool floors = *(const double *)arguments != 0;                                                 \
        for (int64_t i = 0; i < count; i++) {                                                                \
            const __typeof__(type) a = ((const __typeof__(type) *)operands[1])[mode & BROADCAST(1) ? 0 : i]; \
            const __typeof__(type) b = ((const __typeof__(type) *)operands[2])[mode & BROADCAST(2) ? 0 : i]; \
            ((__typeof__(type) *)operands[0])[i] = (__typeof__(type))(result);                               \
        }                                                                                                    \
    }

MOD_ROW(mod_i64, int64_t, integer_mod(a, b, floors))
MOD_ROW(mod_f32, float, float_mod(fmodf(a, b), b, floors))
MOD_ROW(mod_f64, double, float_mod(fmod(a, b), b, floors))

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    static const row_fn rows[SLOT_COUNT] = {[I64] = mod_i64, [F32] = mod_f32, [F64] = mod_f64};
    const tn_dtype dtype = call->inputs[0]->dtype;
    const tn_dtype wide = tn_dtype_is_integer(dtype) ? TN_I64 : working_dtype(dtype);
    return prepare_converted_row(call, prepared, rows[slot_of(wide)], wide, !call->params[TN_MOD_TRUNCATES].i,
                                 COST);
}

SIMD_KERNEL(mod, prepare, run_converted_rows, TN_INTEGERS, TN_FLOATS);
