/* A float sum may be taken in any order, so it is judged by the bound that holds for all of them. */
#include <float.h>
#include <stdlib.h>

#include "sums.h"

/* The same operator in f64, on the finite magnitudes. With `flushable`, one input keeps only its bf16
 * subnormals. */
static tn_tensor *on_magnitudes(const trial *on, int flushable) {
    tn_tensor *inputs[CASE_INPUTS] = {NULL, on->inputs[1]};
    int count = is(on->of->op, "matmul") ? 2 : 1;
    for (int k = 0; k < count; k++) {
        inputs[k] = dense_make(TN_F64, on->inputs[k]->rank, on->inputs[k]->shape);
        for (int64_t i = 0, parts = part_count(inputs[k]); i < parts; i++) {
            double size = fabs(get_part(on->inputs[k], i));
            ((double *)inputs[k]->data)[i] =
                !isfinite(size) || (k == flushable && size >= FLT_MIN) ? 0 : size;
        }
    }
    tn_tensor *sums = call_like_case(on, &on->reference, on->of->op, inputs);
    for (int k = 0; k < count; k++)
        free(inputs[k]);
    return sums;
}

static double term_count(const trial *on) {
    const tn_tensor *x = on->inputs[0];
    if (is(on->of->op, "reduce_sum"))
        return (double)tn_tensor_count(x) / (double)tn_tensor_count(on->expected[0]);
    int64_t axis = is(on->of->op, "matmul") ? -1
                   : on->inputs[1]          ? (int64_t)get_part(on->inputs[1], 0)
                                            : get_attr(on->of, "axis").i;
    return (double)x->shape[axis < 0 ? axis + x->rank : axis];
}

/* n terms summed in any order, in f32 or f64, err by at most n u sum|t|, where u is eps / 2. An f64 reference
 * errs as much again, both sides round once more, and a product may underflow. Where sum|t| overflows the
 * accumulator, anything goes. A bf16 product may also lose what is subnormal in f32, as the instructions for
 * it do. */
bool judge_sum(const trial *on) {
    const tn_tensor *y = on->expected[0];
    if (!tn_dtype_is_float(y->dtype) || !tn_tensor_count(y))
        return judge_exact(on, 0, false);
    bool is_product = is(on->of->op, "matmul"), flushes = is_product && y->dtype == TN_BF16,
         wide = y->dtype == TN_F64;
    tn_tensor *sizes_of[] = {on_magnitudes(on, -1), flushes ? on_magnitudes(on, 0) : NULL,
                             flushes ? on_magnitudes(on, 1) : NULL};
    double n = term_count(on), unit = wide ? DBL_EPSILON : FLT_EPSILON / 2,
           *bounds = allocate((size_t)part_count(y) * sizeof *bounds);
    double underflow = !is_product ? 0
                       : flushes   ? (2 * n + 1) * FLT_MIN
                                   : n * tiniest_of(wide ? TN_F64 : TN_F32) + tiniest_of(y->dtype);
    bool passed = sizes_of[0] && (!flushes || (sizes_of[1] && sizes_of[2]));
    for (int64_t i = 0, count = part_count(y); passed && i < count; i++) {
        double size = get_part(sizes_of[0], i), value = get_part(y, i),
               lost = flushes ? get_part(sizes_of[1], i) + get_part(sizes_of[2], i) : 0;
        double bound = n * unit * size + lost + underflow;
        /* Rounding to the dtype can turn any error at all into a whole step, or into infinity. */
        bound += epsilon_of(y->dtype) * (fabs(value) + bound) + (is_product ? 0
                                                                 : bound >= tiniest_of(y->dtype) / 2
                                                                     ? tiniest_of(y->dtype)
                                                                     : 0);
        bool may_overflow = size > (wide ? DBL_MAX : FLT_MAX) / 2 ||
                            (isfinite(value) && isinf(tn_round_float(fabs(value) + bound, y->dtype)));
        /* A flushed subnormal times infinity is NaN. */
        bounds[i] = may_overflow || (flushes && isinf(value) && isnan(get_part(on->actual[0], i))) ? NAN
                    : isfinite(value)                                                              ? bound
                                                                                                   : 0;
    }
    passed = passed && judge_within(on, bounds);
    for (size_t i = 0; i < COUNT_OF(sizes_of); i++)
        free(sizes_of[i]);
    free(bounds);
    return passed;
}
