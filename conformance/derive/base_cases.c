#include "base_cases.h"

static uint64_t mixed(uint64_t hash, uint64_t word) {
    return random_bits(&(random_source){hash ^ word});
}

bool is_data_input(const derivation *job, const test_case *test, uint32_t input) {
    return test->inputs[input].dtype && !is_host_input(job->suite->schema, input);
}

/* Whether the output has lost the axis of `length`. An output length that no input has may be that axis
 * resized, so then nothing counts as lost. */
static bool is_reduced(const base_case *original, int64_t length) {
    shape output = original->outline.outputs[0];
    for (int32_t i = 0; i < output.rank; i++) {
        bool is_input_length = false;
        for (int axis = 0; axis < original->axes.count; axis++)
            is_input_length |= original->axes.lengths[axis] == output.lengths[i];
        if (output.lengths[i] == length || (!is_input_length && output.lengths[i] > 1))
            return false;
    }
    return true;
}

static uint64_t hash_axes(uint64_t hash, const axis_set *axes, shape dims) {
    for (int32_t i = 0; i < dims.rank; i++)
        for (int axis = 0; axis < axes->count; axis++)
            if (axes->lengths[axis] == dims.lengths[i])
                hash = mixed(hash, (uint64_t)axis + 1);
    return hash;
}

static bool is_axis_attr(const char *name) {
    return strcmp(name, "axis") == 0;
}

static uint64_t class_hash_of(const derivation *job, const base_case *base) {
    const test_case *test = base->test;
    uint64_t hash = (uint64_t)base->axes.count;

    /* Which axes each input has, and in which order. The constants keep the fields of the hash apart. */
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (is_data_input(job, test, i) && shape_count(test->inputs[i].shape) > 1)
            hash = hash_axes(mixed(hash, 100 + i), &base->axes, test->inputs[i].shape);

    /* Which axes are reduced, and which axis the operator works along. */
    for (int axis = 0; axis < base->axes.count; axis++)
        hash = mixed(hash, 200 + is_reduced(base, base->axes.lengths[axis]));
    tn_value named = get_attr(test, "axis");
    if (named.type == TN_VALUE_I64)
        hash = mixed(hash, (uint64_t)(named.i < 0 ? named.i + test->inputs[0].shape.rank : named.i));
    return hash;
}

static bool is_ordinary(double value) {
    return value != 0 && value != 1 && isfinite(value);
}

static void note_attr(base_case *base, const attr_spec *attr) {
    tn_value value = attr->value;
    if (value.type == TN_VALUE_F64)
        base->ordinary_scalars += is_ordinary(value.f);
    else if (value.type == TN_VALUE_I64 || value.type == TN_VALUE_U64)
        base->ordinary_scalars += !is_axis_attr(attr->name) && is_ordinary((double)value.i);
    else if (value.type == TN_VALUE_BOOL || value.type == TN_VALUE_DTYPE)
        base->variant_hash = mixed(base->variant_hash, value.u + 1);

    for (const char *letter = attr->text; value.type == TN_VALUE_STRING && *letter; letter++)
        base->variant_hash = mixed(base->variant_hash, (uint8_t)*letter);
}

static void note_variant(base_case *base) {
    const test_case *test = base->test;
    for (const input_spec *input = test->inputs; input < test->inputs + TN_MAX_INPUT_FIELDS; input++) {
        bool is_scalar = input->dtype && shape_count(input->shape) == 1;
        base->variant_hash = mixed(base->variant_hash, (uint64_t)input->dtype << 1 | is_scalar);
        if (input->layout > GIVEN)
            base->variant_hash = mixed(base->variant_hash, input->layout);
        if (is_scalar)
            base->ordinary_scalars += input->filling != LITERAL || is_ordinary(input->literals.values[0]);
    }

    for (const attr_spec *attr = test->attrs; attr < test->attrs + TN_MAX_ATTRS; attr++)
        note_attr(base, attr);
}

uint64_t variant_of(const test_case *test) {
    base_case base = {.test = test};
    note_variant(&base);
    return base.variant_hash;
}

void add_batch_axes(input_spec *input, shape lengths, uint32_t kept) {
    shape *dims = &input->shape;
    memmove(dims->lengths + lengths.rank, dims->lengths, (size_t)dims->rank * sizeof *dims->lengths);
    dims->rank += lengths.rank;
    for (int32_t axis = 0; axis < lengths.rank; axis++)
        dims->lengths[axis] = kept >> axis & 1 ? lengths.lengths[axis] : 1;
}

/* Lists a base case under its variant. Of two base cases of one variant, the one with more ordinary scalars
 * is kept. */
static void add_variant(const base_case **list, int *count, const base_case *base) {
    int place = 0;
    while (place < *count && list[place]->variant_hash != base->variant_hash)
        place++;

    if (place == MAX_VARIANTS)
        return;
    if (place == *count)
        list[(*count)++] = base;
    else if (base->ordinary_scalars > list[place]->ordinary_scalars)
        list[place] = base;
}

static void group_base_case(derivation *job, base_case *base) {
    const case_suite *suite = job->suite;
    if (outline_case(suite->context, suite->schema, base->test, &base->outline) != TN_OK)
        return;

    base->axes = axes_of(suite->schema, base->test);
    base->class_hash = class_hash_of(job, base);
    note_variant(base);
    add_variant(job->variants, &job->variant_count, base);

    int place = 0;
    while (place < job->class_count && job->classes[place].base_cases[0]->class_hash != base->class_hash)
        place++;

    if (place == MAX_SHAPE_CLASSES)
        return;
    if (place == job->class_count)
        job->class_count++;
    add_variant(job->classes[place].base_cases, &job->classes[place].count, base);
}

/* A vendor's bound need not hold for other sizes, so every sample must allow them. */
static bool may_resize(const tn_operator *definition) {
    for (int i = 0; definition && definition->samples[i]; i++)
        if (!(definition->samples[i]->flags & (TN_SAMPLE_ANY_SHAPE | TN_SAMPLE_ANY_SIZE)))
            return false;
    return true;
}

derivation *derivation_start(case_suite *suite, const op_check *check, depth wanted) {
    derivation *job = allocate(sizeof *job);
    job->suite = suite;
    job->check = check;
    job->thorough = wanted >= THOROUGH || suite->dtype == primary_dtype(suite->schema);
    job->exhaustive = wanted == EXHAUSTIVE;
    job->may_resize = may_resize(suite->definition);

    for (uint32_t i = 0; i < suite->base_case_count; i++) {
        job->base_cases[i].test = &suite->base_cases[i];
        group_base_case(job, &job->base_cases[i]);
    }
    return job;
}

bool admit(const derivation *job, test_case *test, double max_work) {
    call_outline outline;
    if (outline_case(job->suite->context, job->suite->schema, test, &outline) != TN_OK)
        return false;

    test->derived = true;
    test->work = work_of(job->check, test, &outline);
    return test->work <= max_work && outline.output_elements > 0;
}

bool resize_base_case(const derivation *job, const base_case *original, axis_set lengths, double max_work,
                      test_case *test) {
    if (!job->may_resize)
        return false;
    *test = resized(job->suite->schema, original->test, original->axes, lengths);
    fit_case(job->check, test);
    return admit(job, test, max_work);
}

bool stretch_base_case(const derivation *job, const base_case *original, int axis, int64_t length,
                       int64_t others, double max_work, test_case *test) {
    if (axis < 0 || axis >= original->axes.count)
        return false;

    /* Each attempt has a length for the axis after `axis`, and a length for the remaining axes. 0 leaves them
     * as they are. */
    const int64_t attempts[][2] = {{others, others}, {2, 1}, {1, 1}, {1, 2}, {5, 1}, {0, 0}};
    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        axis_set lengths = original->axes;
        for (int other = 0; attempts[i][0] && other < lengths.count; other++)
            lengths.lengths[other] = attempts[i][other == (axis + 1) % lengths.count ? 0 : 1];
        lengths.lengths[axis] = length;
        if (resize_base_case(job, original, lengths, max_work, test))
            return true;
    }
    return false;
}

bool stretch_shape_class(derivation *job, const shape_class *stretched, int axis, int64_t length,
                         int64_t others, double max_work, test_case *test) {
    for (int i = 0; i < stretched->count; i++) {
        const base_case *next = stretched->base_cases[job->turn++ % (uint32_t)stretched->count];
        if (stretch_base_case(job, next, axis, length, others, max_work, test))
            return true;
    }
    return false;
}

uint32_t axis_role(const base_case *original, int axis) {
    int64_t length = original->axes.lengths[axis];
    uint32_t role = 0;
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (original->test->inputs[i].dtype && axis_with_length(original->test->inputs[i].shape, length) >= 0)
            role |= 1U << i;

    if (!is_reduced(original, length))
        role |= IN_OUTPUT;
    return role;
}

double max_terms(const derivation *job, const test_case *test, int64_t length) {
    call_outline outline;
    outline_case(job->suite->context, job->suite->schema, test, &outline);
    shape first = test->inputs[0].shape;
    if (job->check->summed_inputs == 2)
        return (double)first.lengths[first.rank - 1];
    return fmax((double)length, (double)shape_count(first) / outline.output_elements);
}
