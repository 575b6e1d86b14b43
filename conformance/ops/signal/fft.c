/* The cases and the tolerance of fft, ifft, rfft and irfft. They catch a wrong radix, inaccurate twiddle
 * factors, a wrong sign or norm, and lines that leak into each other. */
#include "conformance/suite/combinations.h"

/* Adds a known answer: the transform of `x` to length n must start with `known`. Complex values are pairs. */
static void add_known_transform(case_suite *suite, literals x, int64_t n, literals known) {
    test_case test = {.inputs = {literal_vector(suite->dtype, x)},
                      .known_absolute = 40 * epsilon_of(suite->dtype)};
    set_attr(&test, "n", tn_i64(n));
    add_known(suite, test, known, 0);
}

static const char *const norms[] = {"backward", "backward", "ortho", "forward"};

static test_case make(case_suite *suite, shape dims) {
    test_case test = along_random_axis(suite, uniform_input(suite->dtype, dims, -2, 2));
    dims = test.inputs[0].shape;
    int64_t length = dims.lengths[axis_of(&test, dims.rank, -1)];

    /* An n cuts or pads the input. irfft needs one where its input has a single element. */
    if (length < 2 || one_in(suite, 4))
        set_attr(&test, "n", tn_i64(random_integer(&suite->random, 1, 2 * length + 2)));
    set_attr(&test, "norm", tn_string(norms[random_integer(&suite->random, 0, COUNT_OF(norms) - 1)]));
    return test;
}

static test_case of_length(case_suite *suite, int64_t lines, int64_t n) {
    test_case test = {
        .inputs = {uniform_input(suite->dtype, SHAPE(lines, is_op(suite, "irfft") ? n / 2 + 1 : n), -1, 2)}};
    set_attr(&test, "n", tn_i64(n));
    return test;
}

/* Reaches each radix, and the path for large primes. The lengths are audio's frames, powers of each small
 * prime, primes, and their doubles. Each comes as one line, and as enough lines to fill a vector. */
static void add_factors(case_suite *suite) {
    const int64_t lengths[] = {400,  441,  480,  512,  625,  729,   1009,  1331,  2018,  2048,
                               2310, 4096, 4097, 6000, 8191, 16000, 32768, 44100, 65537, 2L * 3 * 10007};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        add_case(suite, LABEL("factors"), of_length(suite, 1, lengths[i]));
        if (lengths[i] <= by_tier(suite, 4096, 70000))
            add_case(suite, LABEL("factors"), of_length(suite, 17, lengths[i]));
    }

    for (int64_t n = 1; n <= by_tier(suite, 66, 300); n++)
        add_case(suite, LABEL("factors"), of_length(suite, 19, n));

    if (suite->full || suite->dtype == primary_dtype(suite->schema))
        add_case(suite, LABEL("past-20-bits"), of_length(suite, 1, 1 << 21));
}

/* A line that is not finite must not reach its neighbours, nor may a large line drown a small one. Both
 * happen when a kernel packs two real lines into one complex transform. */
static void add_mixed_lines(case_suite *suite) {
    for (int i = 0; i < 6; i++) {
        test_case test = of_length(suite, 19, i % 2 ? 64 : 37);
        test.inputs[0].spoiled = 1U << i / 2; /* SPOIL_EARLY, SPOIL_MIDWAY and SPOIL_LATE in turn. */
        add_case(suite, LABEL("special-values"), test);

        test = of_length(suite, 6, is_op(suite, "irfft") ? 14 : 8);
        test.inputs[0] = literal_input(suite->dtype, test.inputs[0].shape,
                                       (literals){.count = 16 << tn_dtype_is_complex(suite->dtype)});
        literals *values = &test.inputs[0].literals;
        for (int32_t part = 0; part < values->count; part++) {
            double magnitude = 2 * part < values->count ? 1e25 : 1e-25;
            values->values[part] = random_between(&suite->random, -1, 1) * magnitude;
        }
        add_case(suite, LABEL("ranges"), test);
    }
}

static void add_fourier_cases(case_suite *suite) {
    add_factors(suite);
    add_mixed_lines(suite);
    add_elementwise(suite, make);
}

/* The length of the signal, and the length of the transform, which cuts or pads the signal. */
static const int64_t frames[][2] = {{64, 64},   {256, 256}, {400, 400}, {400, 512},
                                    {512, 512}, {300, 256}, {255, 255}, {1024, 1024}};

/* The transformed axis has the length 0 here. */
static const shape batches[] = {{1, {0}},     {2, {8, 0}},     {3, {2, 3, 0}},
                                {2, {33, 0}}, {3, {1, 0, 16}}, {2, {0, 9}}};

static const operand_layout layouts[] = {DENSE, DENSE, SWAPPED, PADDED_ROWS, OVERLAPPING};

enum { FRAME, BATCH, LAYOUT, NORM, IS_POISONED };

static test_case make_combination(case_suite *suite, const int *level) {
    const int64_t *frame = frames[level[FRAME]];
    shape dims = batches[level[BATCH]];
    int32_t axis = axis_with_length(dims, 0);
    dims.lengths[axis] = is_op(suite, "irfft") ? frame[0] / 2 + 1 : frame[0];

    test_case test = {.inputs = {uniform_input(suite->dtype, dims, -1, 2)}};
    test.inputs[0].layout = layouts[level[LAYOUT]];
    if (level[IS_POISONED] && test.inputs[0].layout != OVERLAPPING)
        poison(&test.inputs[0], 1U << axis);

    set_attr(&test, "axis", tn_i64(axis));
    set_attr(&test, "n", tn_i64(frame[1]));
    set_attr(&test, "norm", tn_string(norms[1 + level[NORM]]));
    return test;
}

static void combine(case_suite *suite) {
    add_combinations(suite, &(combination_space){.levels = {[FRAME] = COUNT_OF(frames),
                                                            [BATCH] = COUNT_OF(batches),
                                                            [LAYOUT] = COUNT_OF(layouts),
                                                            [NORM] = COUNT_OF(norms) - 1,
                                                            [IS_POISONED] = 2},
                                                 .make = make_combination,
                                                 .max_work = 0x1p18});
}

static int64_t parts_in(tensor_line row) {
    return row.length << tn_dtype_is_complex(row.tensor->dtype);
}

/* The index in the tensor of one part of a line. */
static int64_t place_of(tensor_line row, int64_t part) {
    int is_complex = tn_dtype_is_complex(row.tensor->dtype);
    return ((row.first + (part >> is_complex) * row.stride) << is_complex) + (part & is_complex);
}

static bool may_overflow(tensor_line x, double n) {
    long double magnitudes = 0;
    for (int64_t part = 0; part < parts_in(x); part++)
        if (isfinite(get_part(x.tensor, place_of(x, part))))
            magnitudes += fabs(get_part(x.tensor, place_of(x, part)));
    return magnitudes * 8 * n > max_finite_of(x.tensor->dtype);
}

/* What a declaration adds to eps in each pass: its twiddle factors come from a table, and its products round
 * their factors. A third of each, since the bound has a factor of 3. */
static double declared_error(const tn_precision *declared, double n) {
    double rounding = 2 * operand_unit(declared) * (is_fixed_point(declared) ? sqrt(n) : 1);
    return (declared->function_error + rounding) / 3;
}

/* Requires |actual - expected| <= 3 (log2 n + 1) eps |expected|, in the 2-norm of one line. If the
 * reference's line is not finite, the backend's line must not be finite either. */
static bool compare_line(const case_result *result, tensor_line x, tensor_line y, double n) {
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
    double relative = epsilon_of(dtype) + declared_error(&result->declared, n);
    double bound =
        3 * (log2(n) + 1) * (relative * (double)sqrtl(squares) + n * underflow_of(&result->declared, dtype));
    bool is_right = isfinite(squares) ? sqrtl(errors) <= bound : !is_finite;
    if (!is_right && may_overflow(x, n))
        return true;

    if (isfinite(squares))
        note_error(result, (double)sqrtl(errors), bound);
    if (is_right)
        return true;
    return reject_part(result, 0, worst, NULL, bound, "the norm of a transform's errors is past the bound");
}

static bool compare_fourier(const case_result *result) {
    const tn_tensor *x = result->inputs[0], *y = result->expected[0];
    if (is_identical(result, 0))
        return true;

    int32_t axis = axis_of(result->test, x->rank, -1);
    double n = number_of(result->test, "n", fmax((double)x->shape[axis], (double)y->shape[axis]));
    for (int64_t number = 0; number < tn_tensor_count(y) / y->shape[axis]; number++)
        if (!compare_line(result, line_of(x, axis, number), line_of(y, axis, number), n))
            return false;
    return true;
}

/* The reference takes three longer transforms for a length that is no power of two. */
static double fourier_work(const test_case *test, const call_outline *outline) {
    shape y = outline->outputs[0];
    double length = (double)y.lengths[axis_of(test, y.rank, -1)];
    return fmax(outline->input_elements, outline->output_elements) * (4 + log2(length));
}

/* FFTW's convention: 5 n log2 n for each complex transform, and half of that for a real one. */
static double fourier_operations(const test_case *test, const call_outline *outline) {
    shape signal = strcmp(test->op, "rfft") == 0 ? test->inputs[0].shape : outline->outputs[0];
    double length = (double)signal.lengths[axis_of(test, signal.rank, -1)];
    bool is_complex = tn_dtype_is_complex(test->inputs[0].dtype) && tn_dtype_is_complex(outline->dtypes[0]);
    return (is_complex ? 5 : 2.5) * (double)shape_count(signal) * log2(fmax(length, 1));
}

static void generate_fft(case_suite *suite) {
    if (tn_dtype_is_complex(suite->dtype))
        add_known_transform(suite, LITERALS(1, 0, 0, 2, 3, 0), 4, LITERALS(4, 2, 0, 0, 4, -2, -4, 0));
    else
        add_known_transform(suite, LITERALS(1, 2, 3, 4), 4, LITERALS(10, 0, -2, 2, -2, 0, -2, -2));
    add_fourier_cases(suite);
}

OP_CHECK(fft, .generate = generate_fft, .combine = combine, .compare = compare_fourier, .work = fourier_work,
         .operations = fourier_operations, .needs_plain_values = true,
         .benchmarks = BENCHMARKS({"c64", "T[3000,512]"}, {"c64", "T[1048576]"}),
         .tuning_call = "T[256,512]");

static void generate_ifft(case_suite *suite) {
    if (tn_dtype_is_complex(suite->dtype))
        add_known_transform(suite, LITERALS(4, 2, 0, 0, 4, -2, -4, 0), 4, LITERALS(1, 0, 0, 2, 3, 0, 0, 0));
    else
        add_known_transform(suite, LITERALS(1, 2, 3, 4), 4, LITERALS(2.5, 0, -0.5, -0.5, -0.5, 0, -0.5, 0.5));
    add_fourier_cases(suite);
}

OP_CHECK(ifft, .generate = generate_ifft, .combine = combine, .compare = compare_fourier,
         .work = fourier_work, .operations = fourier_operations, .needs_plain_values = true,
         .benchmarks = BENCHMARKS({"c64", "T[3000,512]"}), .tuning_call = "T[256,512]");

static void generate_rfft(case_suite *suite) {
    add_known_transform(suite, LITERALS(1, 2, 3, 4), 4, LITERALS(10, 0, -2, 2, -2, 0));
    add_fourier_cases(suite);
}

OP_CHECK(rfft, .generate = generate_rfft, .combine = combine, .compare = compare_fourier,
         .work = fourier_work, .operations = fourier_operations, .needs_plain_values = true,
         .benchmarks = BENCHMARKS({"f32", "T[3000,400]"}, {"f32", "T[3000,2048]"}),
         .tuning_call = "T[256,512]");

static void generate_irfft(case_suite *suite) {
    /* The imaginary part of the first element never counts, nor that of the last at an even length. */
    add_known_transform(suite, LITERALS(4, 7, 0, 0, 8, 3), 4, LITERALS(3, -1, 3, -1));
    add_known_transform(suite, LITERALS(4, NAN, 0, 0, 8, INFINITY), 4, LITERALS(3, -1, 3, -1));
    add_known_transform(suite, LITERALS(3, 0, 0, 3), 3, LITERALS(1, 1 - sqrt(3), 1 + sqrt(3)));
    add_known_transform(suite, LITERALS(4, 7, 0, 0, 8, 3), 1, LITERALS(4));
    add_fourier_cases(suite);
}

OP_CHECK(irfft, .generate = generate_irfft, .combine = combine, .compare = compare_fourier,
         .work = fourier_work, .operations = fourier_operations, .needs_plain_values = true,
         .benchmarks = BENCHMARKS({"c64", "T[3000,257]"}), .tuning_call = "T[256,257]");
