#include "models.h"

static uint64_t mixed(uint64_t hash, uint64_t word) {
    return random_bits(&(random_source){hash ^ word});
}

bool is_data_input(const derivation *plan, const test_case *test, uint32_t input) {
    return test->inputs[input].dtype && !is_host_input(plan->suite->schema, input);
}

/* Whether the output has lost an axis, as against keeping it or changing its length. */
static bool is_reduced(const model *original, int64_t length) {
    shape output = original->outline.outputs[0];
    for (int32_t i = 0; i < output.rank; i++) {
        bool is_inputs = false;
        for (int axis = 0; axis < original->axes.count; axis++)
            is_inputs |= original->axes.lengths[axis] == output.lengths[i];
        if (output.lengths[i] == length || (!is_inputs && output.lengths[i] > 1))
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

static uint64_t form_of(const derivation *plan, const model *sorted) {
    const test_case *test = sorted->test;
    uint64_t hash = (uint64_t)sorted->axes.count;
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (is_data_input(plan, test, i) && shape_count(test->inputs[i].shape) > 1)
            hash = hash_axes(mixed(hash, 100 + i), &sorted->axes, test->inputs[i].shape);
    for (int named = 0; named < sorted->axes.count; named++)
        hash = mixed(hash, 200 + is_reduced(sorted, sorted->axes.lengths[named]));
    tn_value named = get_attr(test, "axis");
    if (named.type == TN_VALUE_I64)
        hash = mixed(hash, (uint64_t)(named.i < 0 ? named.i + test->inputs[0].shape.rank : named.i));
    return hash;
}

static bool is_ordinary(double value) {
    return value != 0 && value != 1 && isfinite(value);
}

static void note_attr(model *sorted, const attr_spec *attr) {
    tn_value value = attr->value;
    if (value.type == TN_VALUE_F64)
        sorted->ordinary_scalars += is_ordinary(value.f);
    else if (value.type == TN_VALUE_I64 || value.type == TN_VALUE_U64)
        sorted->ordinary_scalars += !is_axis_attr(attr->name) && is_ordinary((double)value.i);
    else if (value.type == TN_VALUE_BOOL || value.type == TN_VALUE_DTYPE)
        sorted->variant = mixed(sorted->variant, value.u + 1);
    for (const char *letter = attr->text; value.type == TN_VALUE_STRING && *letter; letter++)
        sorted->variant = mixed(sorted->variant, (uint8_t)*letter);
}

static void note_variant(model *sorted) {
    const test_case *test = sorted->test;
    for (const input_spec *input = test->inputs; input < test->inputs + TN_MAX_INPUT_FIELDS; input++) {
        bool is_scalar = input->dtype && shape_count(input->shape) == 1;
        sorted->variant = mixed(sorted->variant, (uint64_t)input->dtype << 1 | is_scalar);
        if (input->layout > GIVEN)
            sorted->variant = mixed(sorted->variant, input->layout);
        if (is_scalar)
            sorted->ordinary_scalars += input->filling != LITERAL || is_ordinary(input->literals.values[0]);
    }
    for (const attr_spec *attr = test->attrs; attr < test->attrs + TN_MAX_ATTRS; attr++)
        note_attr(sorted, attr);
}

uint64_t variant_of(const test_case *test) {
    model sorted = {.test = test};
    note_variant(&sorted);
    return sorted.variant;
}

void add_batch_axes(input_spec *input, shape lengths, uint32_t kept) {
    shape *dims = &input->shape;
    memmove(dims->lengths + lengths.rank, dims->lengths, (size_t)dims->rank * sizeof *dims->lengths);
    dims->rank += lengths.rank;
    for (int32_t axis = 0; axis < lengths.rank; axis++)
        dims->lengths[axis] = kept >> axis & 1 ? lengths.lengths[axis] : 1;
}

/* Of two models of one variant, it keeps the one with more ordinary scalars. */
static void add_variant(const model **list, int *count, const model *sorted) {
    int place = 0;
    while (place < *count && list[place]->variant != sorted->variant)
        place++;
    if (place == MAX_VARIANTS)
        return;
    if (place == *count)
        list[(*count)++] = sorted;
    else if (sorted->ordinary_scalars > list[place]->ordinary_scalars)
        list[place] = sorted;
}

static void sort_model(derivation *plan, model *sorted) {
    const case_suite *suite = plan->suite;
    if (outline_case(suite->context, suite->schema, sorted->test, &sorted->outline) != TN_OK)
        return;
    sorted->axes = axes_of(suite->schema, sorted->test);
    sorted->form = form_of(plan, sorted);
    note_variant(sorted);
    add_variant(plan->variants, &plan->variant_count, sorted);
    int place = 0;
    while (place < plan->form_count && plan->forms[place].models[0]->form != sorted->form)
        place++;
    if (place == MAX_FORMS)
        return;
    if (place == plan->form_count)
        plan->form_count++;
    add_variant(plan->forms[place].models, &plan->forms[place].count, sorted);
}

/* A vendor's bound need not hold for other sizes, so every sample must allow them. */
static bool may_resize(const tn_operator *definition) {
    for (int i = 0; definition && definition->samples[i]; i++)
        if (!(definition->samples[i]->flags & (TN_SAMPLE_ANY_SHAPE | TN_SAMPLE_ANY_SIZE)))
            return false;
    return true;
}

derivation *derivation_start(case_suite *suite, const op_check *check, depth wanted) {
    derivation *plan = allocate(sizeof *plan);
    plan->suite = suite;
    plan->check = check;
    plan->thorough = wanted >= THOROUGH || suite->dtype == primary_dtype(suite->schema);
    plan->exhaustive = wanted == EXHAUSTIVE;
    plan->may_resize = may_resize(suite->definition);
    for (uint32_t i = 0; i < suite->model_count; i++) {
        plan->models[i].test = &suite->models[i];
        sort_model(plan, &plan->models[i]);
    }
    return plan;
}

bool admit(const derivation *plan, test_case *test, double max_work) {
    call_outline outline;
    if (outline_case(plan->suite->context, plan->suite->schema, test, &outline) != TN_OK)
        return false;
    test->derived = true;
    test->work = work_of(plan->check, test, &outline);
    return test->work <= max_work && outline.output_elements > 0;
}

bool resize_model(const derivation *plan, const model *original, axis_set lengths, double max_work,
                  test_case *test) {
    if (!plan->may_resize)
        return false;
    *test = resized(plan->suite->schema, original->test, original->axes, lengths);
    fit_case(plan->check, test);
    return admit(plan, test, max_work);
}

bool stretch_model(const derivation *plan, const model *original, int axis, int64_t length, int64_t others,
                   double max_work, test_case *test) {
    if (axis < 0 || axis >= original->axes.count)
        return false;
    /* The length of the next other axis, and that of the rest. 0 leaves them as they are. */
    const int64_t attempts[][2] = {{others, others}, {2, 1}, {1, 1}, {1, 2}, {5, 1}, {0, 0}};
    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        axis_set lengths = original->axes;
        for (int other = 0; attempts[i][0] && other < lengths.count; other++)
            lengths.lengths[other] = attempts[i][other == (axis + 1) % lengths.count ? 0 : 1];
        lengths.lengths[axis] = length;
        if (resize_model(plan, original, lengths, max_work, test))
            return true;
    }
    return false;
}

bool stretch_form(derivation *plan, const form *stretched, int axis, int64_t length, int64_t others,
                  double max_work, test_case *test) {
    for (int i = 0; i < stretched->count; i++) {
        const model *next = stretched->models[plan->turn++ % (uint32_t)stretched->count];
        if (stretch_model(plan, next, axis, length, others, max_work, test))
            return true;
    }
    return false;
}

uint32_t axis_role(const model *original, int axis) {
    int64_t length = original->axes.lengths[axis];
    uint32_t role = 0;
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (original->test->inputs[i].dtype && axis_with_length(original->test->inputs[i].shape, length) >= 0)
            role |= 1U << i;
    if (!is_reduced(original, length))
        role |= IN_OUTPUT;
    return role;
}

double max_terms(const derivation *plan, const test_case *test, int64_t length) {
    call_outline outline;
    outline_case(plan->suite->context, plan->suite->schema, test, &outline);
    shape first = test->inputs[0].shape;
    if (plan->check->summed_inputs == 2)
        return (double)first.lengths[first.rank - 1];
    return fmax((double)length, (double)shape_count(first) / outline.output_elements);
}
