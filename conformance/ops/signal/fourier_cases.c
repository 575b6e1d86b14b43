#include "fourier_cases.h"

void add_known_transform(case_suite *suite, literals x, int64_t n, literals known) {
    test_case test = {.inputs = {literal_vector(suite->dtype, x)},
                      .known_absolute = 40 * epsilon_of(suite->dtype)};
    set_attr(&test, "n", tn_i64(n));
    add_known(suite, test, known, 0);
}

/* irfft needs an n where its input has one element. */
static test_case make(case_suite *suite, shape dims) {
    static const char *const norms[] = {"backward", "backward", "ortho", "forward"};
    test_case test = along_random_axis(suite, uniform_input(suite->dtype, dims, -2, 2));
    dims = test.inputs[0].shape;
    int64_t length = dims.lengths[axis_of(&test, dims.rank, -1)];
    if (length < 2 || one_in(suite, 4))
        set_attr(&test, "n", tn_i64(random_whole(&suite->random, 1, 2 * length + 2)));
    set_attr(&test, "norm", tn_string(norms[random_whole(&suite->random, 0, COUNT_OF(norms) - 1)]));
    return test;
}

static test_case of_length(case_suite *suite, int64_t lines, int64_t n) {
    test_case test = {
        .inputs = {uniform_input(suite->dtype, SHAPE(lines, is_op(suite, "irfft") ? n / 2 + 1 : n), -1, 2)}};
    set_attr(&test, "n", tn_i64(n));
    return test;
}

void add_fourier_cases(case_suite *suite) {
    /* Audio's frames, powers of each small prime, primes, and their doubles. Alone, and enough to fill a
     * vector. */
    const int64_t lengths[] = {400,  441,  480,  512,  625,  729,   1009,  1331,  2018,  2048,
                               2310, 4096, 4097, 6000, 8191, 16000, 32768, 44100, 65537, 2L * 3 * 10007};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        add_case(suite, "factors", of_length(suite, 1, lengths[i]));
        if (lengths[i] <= by_tier(suite, 4096, 70000))
            add_case(suite, "factors", of_length(suite, 17, lengths[i]));
    }
    for (int64_t n = 1; n <= by_tier(suite, 66, 300); n++)
        add_case(suite, "factors", of_length(suite, 19, n));
    if (suite->full || suite->dtype == primary_dtype(suite->schema))
        add_case(suite, "past-20-bits", of_length(suite, 1, 1 << 21));
    /* A bad line must not reach its neighbours, nor a large one drown them. */
    for (int i = 0; i < 6; i++) {
        test_case test = of_length(suite, 19, i % 2 ? 64 : 37);
        test.inputs[0].spoiled = 1U << i / 2;
        add_case(suite, "special-values", test);
        test = of_length(suite, 6, is_op(suite, "irfft") ? 14 : 8);
        test.inputs[0] = literal_input(suite->dtype, test.inputs[0].shape,
                                       (literals){.count = 16 << tn_dtype_is_complex(suite->dtype)});
        for (int32_t part = 0; part < test.inputs[0].literals.count; part++)
            test.inputs[0].literals.values[part] = random_between(&suite->random, -1, 1) *
                                                   (2 * part < test.inputs[0].literals.count ? 1e25 : 1e-25);
        add_case(suite, "ranges", test);
    }
    add_elementwise(suite, make);
}

static int64_t parts_in(tensor_line row) {
    return row.length << tn_dtype_is_complex(row.tensor->dtype);
}

static int64_t place_of(tensor_line row, int64_t part) {
    int is_complex = tn_dtype_is_complex(row.tensor->dtype);
    return ((row.first + (part >> is_complex) * row.stride) << is_complex) + (part & is_complex);
}

static bool may_overflow(tensor_line x, double n) {
    long double sizes = 0;
    for (int64_t part = 0; part < parts_in(x); part++)
        if (isfinite(get_part(x.tensor, place_of(x, part))))
            sizes += fabs(get_part(x.tensor, place_of(x, part)));
    return sizes * 8 * n > greatest_of(x.tensor->dtype);
}

/* Where the reference has a part that is not finite, the result needs one too. */
static bool judge_line(const case_result *result, tensor_line x, tensor_line y, double n) {
    long double squares = 0, errors = 0, worst_error = -1;
    int64_t worst = 0;
    bool is_finite = true;
    for (int64_t part = 0; part < parts_in(y); part++) {
        int64_t place = place_of(y, part);
        long double expected = get_part(y.tensor, place), actual = get_part(result->actual[0], place);
        long double error = isfinite(actual) ? (actual - expected) * (actual - expected) : INFINITY;
        squares += expected * expected;
        errors += error;
        is_finite &= isfinite(actual);
        if (!(error <= worst_error)) {
            worst = place;
            worst_error = error;
        }
    }
    tn_dtype dtype = y.tensor->dtype;
    double bound = 3 * (log2(n) + 1) * (epsilon_of(dtype) * (double)sqrtl(squares) + n * tiniest_of(dtype));
    bool is_right = isfinite(squares) ? sqrtl(errors) <= bound : !is_finite;
    if (is_right || may_overflow(x, n))
        return true;
    return reject_part(result, 0, worst, NULL, bound, "the norm of a transform's errors is past the bound");
}

bool judge_fourier(const case_result *result) {
    const tn_tensor *x = result->inputs[0], *y = result->expected[0];
    if (is_identical(result, 0))
        return true;
    int32_t axis = axis_of(result->test, x->rank, -1);
    double n = number_of(result->test, "n", fmax((double)x->shape[axis], (double)y->shape[axis]));
    for (int64_t number = 0; number < tn_tensor_count(y) / y->shape[axis]; number++)
        if (!judge_line(result, line_of(x, axis, number), line_of(y, axis, number), n))
            return false;
    return true;
}

/* The reference takes three longer transforms for a length that is no power of two. */
double fourier_work(const test_case *test, const call_outline *outline) {
    shape y = outline->outputs[0];
    double length = (double)y.lengths[axis_of(test, y.rank, -1)];
    return fmax(outline->input_elements, outline->output_elements) * (4 + log2(length));
}
