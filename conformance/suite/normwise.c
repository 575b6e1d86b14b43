/* For a sum of n products of the vectors a and b, with u as in sums.c and w = 2^(1 - operand_bits):
 *
 *     any plan:              (n + TRANSFORM_ROUNDINGS) u |a|2 |b|2
 *     NORMWISE with bits:  + w (|a|2 |b|1 + |a|1 |b|2)
 *     MIXES with bits:     + MIXING_GROWTH w |a|2 |b|2
 *
 * In fixed point, each element errs by w times its vector's norm. With MIXES, each factor is rounded after a
 * transform has enlarged it.
 * Under MIXES, the norms are those of the largest vector that the whole image or matrix could give. */
#include "normwise.h"

#include "measures.h"

/* For each sum, of one of its factors. All are f64. The norms leave out the values that are not finite. */
enum { L1, L2, NOT_FINITE, STATISTICS };
typedef struct factor_norms {
    tn_tensor *of[STATISTICS];
} factor_norms;

static void release_norms(factor_norms *norms) {
    for (int i = 0; i < STATISTICS; i++)
        release(norms->of[i]);
}

/* The norms of `count` elements of each block, where a block is all the positions among the axes [first,
 * end). They keep the input's rank. A block of more than `count` elements gives the most that any `count` can
 * have.
 */
static factor_norms norms_of_blocks(const tn_tensor *input, int32_t first, int32_t end, double count) {
    int64_t lengths[TN_MAX_RANK];
    for (int32_t axis = 0; axis < input->rank; axis++)
        lengths[axis] = axis >= first && axis < end ? 1 : input->shape[axis];
    factor_norms norms;
    for (int i = 0; i < STATISTICS; i++)
        norms.of[i] = dense_make(TN_F64, input->rank, lengths);

    int64_t size = count_between(input, first, end), stride = count_between(input, end, input->rank);
    for (int64_t block = 0, blocks = part_count(norms.of[L1]); block < blocks; block++) {
        long double sum = 0, squares = 0;
        double largest = 0;
        for (int64_t i = 0; i < size; i++) {
            double value = get_part(input, (block / stride * size + i) * stride + block % stride);
            double magnitude = finite_magnitude(value);
            sum += magnitude;
            squares += (long double)magnitude * magnitude;
            largest = fmax(largest, magnitude);
            doubles_of(norms.of[NOT_FINITE])[block] += !isfinite(value);
        }
        doubles_of(norms.of[L1])[block] = fmin((double)sum, count * largest);
        doubles_of(norms.of[L2])[block] = fmin((double)sqrtl(squares), sqrt(count) * largest);
    }
    return norms;
}

/* Views the norms with the shape `own`, and broadcasts them to `whole`. */
static factor_norms spread(factor_norms norms, shape own, shape whole) {
    factor_norms wide;
    tn_tensor like = tn_tensor_of(NULL, TN_F64, whole.rank, whole.lengths);
    for (int i = 0; i < STATISTICS; i++) {
        tn_tensor view = tn_tensor_of(norms.of[i]->data, TN_F64, own.rank, own.lengths);
        wide.of[i] = widened_like(&view, &like);
    }
    release_norms(&norms);
    return wide;
}

static shape shape_of(const tn_tensor *tensor) {
    shape dims = {.rank = tensor->rank};
    memcpy(dims.lengths, tensor->shape, (size_t)tensor->rank * sizeof *dims.lengths);
    return dims;
}

/* ---- Matrices ---- */

/* y's shape with an axis for the rows and one for the columns, even where a factor is a vector. */
static shape product_shape(const case_result *result) {
    const tn_tensor *a = result->inputs[0], *b = result->inputs[1];
    shape dims = shape_of(result->actual[0]);
    dims.rank -= (a->rank > 1) + (b->rank > 1);
    dims.lengths[dims.rank++] = a->rank > 1 ? a->shape[a->rank - 2] : 1;
    dims.lengths[dims.rank++] = b->rank > 1 ? b->shape[b->rank - 1] : 1;
    return dims;
}

static factor_norms norms_of_matrix(const case_result *result, int factor, double count) {
    const tn_tensor *input = result->inputs[factor], *b = result->inputs[1];
    int32_t summed = factor == 1 && input->rank > 1 ? input->rank - 2 : input->rank - 1;
    int32_t first = summed, end = summed + 1;

    /* Where the batch shares one b, a kernel may take all the rows of a as one matrix. */
    if (mixes(&result->declared)) {
        bool is_one_matrix = input->rank < 2 || count_between(b, 0, b->rank - 2) == 1;
        first = is_one_matrix ? 0 : input->rank - 2;
        end = input->rank;
    }

    factor_norms norms = norms_of_blocks(input, first, end, count);
    return spread(norms, shape_of(norms.of[L1]), product_shape(result));
}

/* ---- Windows and plain sums, which the reference finds ---- */

static double measure_square(factor_value element) {
    return measure_magnitude(element) * measure_magnitude(element);
}

static double one_if_not_finite(factor_value element) {
    return !isfinite(element.value);
}

/* The reference may fail, and then some of the norms are NULL. */
static factor_norms norms_of_own_terms(const case_result *result, sum_kind kind, double count) {
    const measure_fn measures[STATISTICS] = {measure_magnitude, measure_square, one_if_not_finite};
    factor_norms norms;
    for (int i = 0; i < STATISTICS; i++) {
        tn_tensor *totals = norms.of[i] =
            sum_measures(result, measures[i], kind == CONVOLUTION ? measure_one : NULL);
        for (int64_t k = 0, sums = totals ? part_count(totals) : 0; k < sums; k++) {
            double total = doubles_of(totals)[k] * (kind == MEAN ? count : 1);

            /* The squares of tiny f64 values vanish. */
            doubles_of(totals)[k] = i == L2 ? sqrt(total + count * DBL_TRUE_MIN) : total;
        }
    }
    return norms;
}

static factor_norms norms_of_image(const case_result *result, double count) {
    const tn_tensor *x = result->inputs[0];
    if (!mixes(&result->declared))
        return norms_of_own_terms(result, CONVOLUTION, count);
    factor_norms norms = norms_of_blocks(x, 1, x->rank, count);
    return spread(norms, shape_of(norms.of[L1]), shape_of(result->actual[0]));
}

static factor_norms norms_of_filters(const case_result *result, double count) {
    const tn_tensor *w = result->inputs[1];
    factor_norms norms = norms_of_blocks(w, mixes(&result->declared) ? 0 : 1, w->rank, count);

    /* Without its last axis, the filters line up with y's channels. */
    shape own = shape_of(norms.of[L1]);
    own.rank--;
    return spread(norms, own, shape_of(result->actual[0]));
}

static factor_norms norms_of_ones(const case_result *result, double count) {
    factor_norms norms = {
        {dense_make(TN_F64, 0, NULL), dense_make(TN_F64, 0, NULL), dense_make(TN_F64, 0, NULL)}};
    doubles_of(norms.of[L1])[0] = count;
    doubles_of(norms.of[L2])[0] = sqrt(count);
    return spread(norms, SCALAR, shape_of(result->actual[0]));
}

/* ---- The bound ---- */

static double error_of(const case_result *result, const factor_norms *a, const factor_norms *b, int64_t i,
                       double count) {
    const tn_precision *declared = &result->declared;
    tn_dtype dtype = result->actual[0]->dtype;
    double a1 = doubles_of(a->of[L1])[i], a2 = doubles_of(a->of[L2])[i];
    double b1 = doubles_of(b->of[L1])[i], b2 = doubles_of(b->of[L2])[i];

    /* A transform or a scale turns an infinity into NaN, and under MIXES it reaches other sums. */
    bool may_be_spoiled = doubles_of(a->of[NOT_FINITE])[i] > 0 || doubles_of(b->of[NOT_FINITE])[i] > 0;
    if (may_be_spoiled && !isfinite(get_part(result->actual[0], i)))
        return NAN;
    if (fmax(a2 * b2, fmax(a2, b2)) * TRANSFORM_ROUNDINGS > max_finite_of(dtype))
        return NAN;

    double error = (count + TRANSFORM_ROUNDINGS) * unit_error_of(dtype) * a2 * b2;
    if (is_fixed_point(declared))
        error += operand_unit(declared) * (a2 * b1 + a1 * b2);
    if (mixes(declared))
        error += MIXING_GROWTH * operand_unit(declared) * a2 * b2;

    /* A format with fewer bits has coarser subnormals too. */
    double underflow = fmax(underflow_of(declared, working_dtype(dtype)),
                            operand_unit(declared) * min_normal_of(working_dtype(dtype)));
    return error + MIXING_GROWTH * underflow * (a1 + b1 + count);
}

bool add_normwise_errors(const case_result *result, sum_kind kind, double count, double *errors) {
    factor_norms a, b;
    if (kind == MATRIX_PRODUCT) {
        a = norms_of_matrix(result, 0, count);
        b = norms_of_matrix(result, 1, count);
    } else if (kind == CONVOLUTION) {
        a = norms_of_image(result, count);
        b = norms_of_filters(result, count);
    } else {
        a = norms_of_own_terms(result, kind, count);
        b = norms_of_ones(result, count);
    }

    bool has_norms = a.of[L1] && a.of[L2] && a.of[NOT_FINITE];
    for (int64_t i = 0, sums = part_count(result->actual[0]); has_norms && i < sums; i++)
        errors[i] += error_of(result, &a, &b, i, count) / (kind == MEAN ? count : 1);

    release_norms(&a);
    release_norms(&b);
    return has_norms;
}
