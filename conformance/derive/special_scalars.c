/* Catches a shortcut for a scale of 1 or a shift of 0 that forgets the other scalars. Each scalar takes its
 * special values while the others are ordinary, and each pair of scalars takes them together. */
#include <float.h>

#include "derive.h"

/* A numeric attribute, or an input of one element. */
typedef struct scalar {
    const tn_field *attr;
    uint32_t input;
} scalar;

enum { MAX_SCALARS = TN_MAX_ATTRS + TN_MAX_INPUT_FIELDS };

/* NaN stands for the default. Pairs, and a vendor's operator, take only the first few. */
static const double values[] = {
    NAN, 0,   1,  2,       -1,     0.5,   128,    -0.0,    4,       0.25,    64,       127,      -128,
    255, 256, -2, 0x1p-20, 0x1p20, 65504, 0x1p31, -0x1p31, FLT_MIN, FLT_MAX, -FLT_MAX, INFINITY, -INFINITY};
enum { VALUES_FOR_VENDORS = 4, VALUES_FOR_PAIRS = 6, FEW_VALUES_FOR_PAIRS = 3 };

/* The length of the last axis, which leaves room for every special value in the data. */
enum { ENOUGH_FOR_SPECIAL_VALUES = 331 };

static int list_scalars(const derivation *job, const test_case *test, scalar scalars[MAX_SCALARS]) {
    int count = 0;
    for (const tn_field *const *field = job->suite->schema->attrs; *field; field++) {
        uint64_t type = (*field)->type;
        bool is_number =
            type == TN_VALUE_I64 || type == TN_VALUE_U64 || type == TN_VALUE_F64 || type == TN_VALUE_NUMBER;
        if (is_number && strcmp((*field)->name, "axis") != 0)
            scalars[count++] = (scalar){.attr = *field};
    }

    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (is_data_input(job, test, i) && shape_count(test->inputs[i].shape) == 1)
            scalars[count++] = (scalar){.input = i};
    return count;
}

static bool set_attribute(const derivation *job, test_case *test, const tn_field *attr, double value) {
    const char *seed = job->check->seed_attr;
    if (isnan(value)) {
        set_attr(test, attr->name, tn_none());
        return !seed || strcmp(attr->name, seed) != 0;
    }

    if (attr->type == TN_VALUE_F64 || attr->type == TN_VALUE_NUMBER) {
        set_attr(test, attr->name, tn_f64(value));
        return true;
    }

    bool is_whole = value == floor(value) && fabs(value) <= 0x1p53;
    if (is_whole)
        set_attr(test, attr->name, tn_i64((int64_t)value));
    return is_whole;
}

/* Returns false if the scalar cannot have that value. */
static bool set_scalar(const derivation *job, test_case *test, scalar chosen, double value) {
    if (chosen.attr)
        return set_attribute(job, test, chosen.attr, value);

    input_spec *input = &test->inputs[chosen.input];
    if (isnan(value)) {
        input->dtype = 0;
        return true;
    }

    /* A vendor's input keeps to the values that its sample allows. */
    if (job->suite->definition && (input->filling == LITERAL || value < input->low || value > input->high))
        return false;
    *input = literal_input(input->dtype, input->shape,
                           tn_dtype_is_complex(input->dtype) ? LITERALS(value, 0) : LITERALS(value));
    return true;
}

static void add_if_valid(derivation *job, test_case test) {
    if (admit(job, &test, 0x1p14))
        add_case(job->suite, LABEL("scalars"), test);
}

static void add_pairs(derivation *job, const test_case *ordinary, scalar first, scalar second) {
    int count = job->thorough && !job->suite->definition ? VALUES_FOR_PAIRS : FEW_VALUES_FOR_PAIRS;
    for (int i = 0; i < count * count; i++) {
        test_case test = *ordinary;
        if (set_scalar(job, &test, first, values[i / count]) &&
            set_scalar(job, &test, second, values[i % count]))
            add_if_valid(job, test);
    }

    /* Equal scalars invite a shortcut too, whatever their value. */
    test_case equal = *ordinary;
    if (!job->suite->definition && set_scalar(job, &equal, first, 37) && set_scalar(job, &equal, second, 37))
        add_if_valid(job, equal);
}

/* Gives each scalar input a fixed ordinary value, since a random draw might itself be special. */
static void make_ordinary(const derivation *job, test_case *test, const scalar *scalars, int count) {
    for (int i = 0; i < count && !job->suite->definition; i++)
        if (!scalars[i].attr && test->inputs[scalars[i].input].filling != LITERAL)
            set_scalar(job, test, scalars[i], 2.7 + 4 * i);
}

static void add_variant(derivation *job, const base_case *original, bool with_pairs) {
    test_case ordinary;
    if (!stretch_base_case(job, original, original->axes.count - 1, ENOUGH_FOR_SPECIAL_VALUES, 2, 0x1p13,
                           &ordinary))
        ordinary = *original->test;

    scalar scalars[MAX_SCALARS];
    int count = list_scalars(job, &ordinary, scalars);
    make_ordinary(job, &ordinary, scalars, count);

    size_t value_count = job->suite->definition ? VALUES_FOR_VENDORS : COUNT_OF(values);
    if (!with_pairs && value_count > VALUES_FOR_PAIRS)
        value_count = VALUES_FOR_PAIRS;

    for (int i = 0; i < count; i++) {
        for (size_t k = 0; k < value_count; k++) {
            test_case test = ordinary;
            if (set_scalar(job, &test, scalars[i], values[k]))
                add_if_valid(job, test);
        }
        for (int other = 0; with_pairs && other < i; other++)
            add_pairs(job, &ordinary, scalars[other], scalars[i]);
    }
}

/* The variants with the most ordinary scalars get every value and pair. */
void add_special_scalars(derivation *job) {
    int max_scalars = 0;
    for (int i = 0; i < job->variant_count; i++)
        if (job->variants[i]->ordinary_scalars > max_scalars)
            max_scalars = job->variants[i]->ordinary_scalars;

    int rich_left = 4;
    for (int i = 0; i < job->variant_count; i++) {
        bool is_rich = job->variants[i]->ordinary_scalars == max_scalars && rich_left > 0;
        rich_left -= is_rich;
        add_variant(job, job->variants[i], is_rich);
    }
}
