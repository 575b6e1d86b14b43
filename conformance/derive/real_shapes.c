/* Most faults need several things at once: a dtype, a mode, a rank and a size. So these cases cross an
 * operator's variants with the tensors of real models, and with random mixes of their lengths. */
#include "conformance/data/call_text.h"
#include "derive.h"
#include "terms.h"

/* Images, attention's heads, activations, logits, weights and audio. */
static const shape tensors[] = {
    {4, {2, 24, 7, 7}},    {4, {2, 4, 8, 32}}, {5, {2, 2, 3, 4, 16}}, {4, {2, 64, 14, 14}},
    {4, {1, 56, 56, 32}},  {3, {4, 16, 768}},  {4, {2, 12, 64, 64}},  {4, {2, 3, 224, 224}},
    {4, {64, 1100, 3, 3}}, {3, {8, 128, 768}}, {2, {100, 50257}},     {2, {2048, 4096}},
};

static const int64_t lengths[] = {1,    1,    2,    3,     4,     7,     8,     12,    16,
                                  32,   49,   64,   77,    80,    96,    128,   197,   224,
                                  256,  384,  512,  768,   1000,  1024,  1500,  2048,  3072,
                                  4096, 5120, 8192, 11008, 14336, 30522, 32000, 50257, 128256};

static double by_depth(const derivation *plan, double selected, double thorough, double exhaustive) {
    if (plan->exhaustive)
        return exhaustive;
    return plan->thorough ? thorough : selected;
}

/* The terms of a product lie along a's last axis. Those of a sum are taken to lie along the longest. */
static int64_t summed_length(const derivation *plan, shape first) {
    int64_t length = first.lengths[first.rank - 1];
    for (int32_t axis = 0; plan->check->summed_inputs == 1 && axis < first.rank; axis++)
        if (first.lengths[axis] > length)
            length = first.lengths[axis];
    return length;
}

static void add_with_values(derivation *plan, const char *label, test_case test) {
    shape first = test.inputs[0].shape;
    if (test.work > 4000 || plan->check->summed_inputs)
        give_plain_values(&test);
    if (plan->check->summed_inputs && first.rank > 0 && !one_in(plan->suite, 4)) {
        int64_t length = summed_length(plan, first);
        give_exact_terms(plan->check, &test, length, max_terms(plan, &test, length),
                         (int)random_whole(&plan->suite->random, 0, 1));
    }
    test.costly = test.work > 1 << 18 && test.scenario == PLAIN;
    add_case(plan->suite, label, test);
}

/* The second input keeps the axes that `kept` has a bit for, and may lose its leading 1s. */
static void add_broadcast(derivation *plan, test_case test, uint32_t kept) {
    shape whole = test.inputs[1].shape, *dims = &test.inputs[1].shape;
    bool drops_ones = one_in(plan->suite, 2) || !plan->exhaustive;
    *dims = SCALAR;
    for (int32_t axis = 0; axis < whole.rank; axis++)
        if (kept >> axis & 1 || dims->rank > 0 || !drops_ones)
            dims->lengths[dims->rank++] = kept >> axis & 1 ? whole.lengths[axis] : 1;
    if (admit(plan, &test, INFINITY))
        add_with_values(plan, "real-shapes", test);
}

static void add_broadcasts(derivation *plan, const test_case *test, int count) {
    int32_t rank = test->inputs[0].shape.rank;
    int ways = (1 << rank) - 1;
    for (int i = 0; i < count && i < ways; i++) {
        uint32_t kept = (uint32_t)(count >= ways ? i : random_whole(&plan->suite->random, 0, ways - 1));
        add_broadcast(plan, *test, kept);
    }
}

/* Each variant comes once before any comes again. */
static void add_variants(derivation *plan, const char *label, shape dims, int count) {
    enum { DRAWS = 60 };
    uint64_t seen[DRAWS];
    int added = 0;
    test_case test = {0};
    for (int draw = 0; draw < DRAWS + count && added < count; draw++) {
        test = plan->suite->make(plan->suite, dims);
        seen[added] = variant_of(&test);
        int place = 0;
        while (seen[place] != seen[added])
            place++;
        bool has_attributes = test.attrs[0].name[0];
        if ((place < added && (draw < DRAWS || !has_attributes)) || !admit(plan, &test, 0x1p25))
            continue;
        add_with_values(plan, label, test);
        added++;
    }
    if (is_data_input(plan, &test, 1) && shapes_equal(test.inputs[1].shape, dims))
        add_broadcasts(plan, &test, count - 1);
}

static void add_tensors(derivation *plan) {
    double budget = by_depth(plan, 0x1p15 * 1.25, 0x1p17 * 1.25, 0x1p23 * 1.25);
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        double count = budget / (double)shape_count(tensors[i]);
        if (i < 2 || plan->thorough)
            add_variants(plan, "real-shapes", tensors[i], (int)fmin(count, plan->exhaustive ? 32 : 16));
    }
    /* Past the caches, where kernels start to stream their stores. */
    if (plan->exhaustive)
        add_variants(plan, "past-20-bits",
                     SHAPE((1 << 22) + 2 * random_whole(&plan->suite->random, 40000, 50000) + 1),
                     plan->variant_count);
}

/* Matrices that are not broadcast get a batch of one to three axes. Each input may lack some of those. */
static void add_random_batch(derivation *plan, test_case *test) {
    case_suite *suite = plan->suite;
    shape batch = {.rank = (int32_t)random_whole(&suite->random, 1, 3)};
    for (int32_t axis = 0; axis < batch.rank; axis++)
        batch.lengths[axis] = PICK(suite, int64_t, 1, 2, 2, 3, 4, 8);
    for (uint32_t i = 0; i < 2; i++)
        if (is_data_input(plan, test, i) && test->inputs[i].shape.rank >= 2)
            add_batch_axes(&test->inputs[i], batch,
                           one_in(suite, 2) ? 7 : (uint32_t)random_bits(&suite->random));
}

static bool draw_mix(derivation *plan, const form *chosen, double max_work, test_case *test) {
    case_suite *suite = plan->suite;
    const model *original = chosen->models[plan->turn++ % (uint32_t)chosen->count];
    axis_set wanted = original->axes;
    for (int axis = 0; axis < wanted.count; axis++)
        wanted.lengths[axis] = lengths[random_whole(&suite->random, 0, COUNT_OF(lengths) - 1)];
    if (!resize_model(plan, original, wanted, max_work, test))
        return false;
    if (plan->check->summed_inputs == 2 && one_in(suite, 3))
        add_random_batch(plan, test);
    if (one_in(suite, 4))
        test->inputs[one_in(suite, 2) && is_data_input(plan, test, 1)].layout =
            PICK(suite, layout, SLICED, SWAPPED);
    return admit(plan, test, max_work) && test->work > max_work / 256;
}

/* A product has many paths, which differ in three lengths at once. */
static void add_mixes(derivation *plan) {
    int wanted = (int)by_depth(plan, 3, 12, 60) * (plan->check->summed_inputs == 2 ? 4 : 1);
    for (int draw = 0, added = 0; draw < 40 * wanted && added < wanted; draw++) {
        const form *chosen = &plan->forms[draw % plan->form_count];
        test_case test;
        if (chosen->models[0]->axes.count < 2 ||
            !draw_mix(plan, chosen, by_depth(plan, 0x1p15, 0x1p17, 0x1p20), &test))
            continue;
        add_with_values(plan, "real-shapes", test);
        added++;
    }
}

/* An operator's benchmarks are calls that it was written for. */
static void add_benchmarks(derivation *plan) {
    const case_suite *suite = plan->suite;
    if (suite->make || suite->definition || !plan->exhaustive)
        return;
    for (const benchmark *each = plan->check->benchmarks; each->call; each++) {
        test_case test;
        words problem;
        if (!strstr(each->dtypes, tn_dtype_name(suite->dtype)) ||
            !read_call_text(suite->schema, each->call, suite->dtype, &test, &problem))
            continue;
        for (input_spec *input = test.inputs; input < test.inputs + TN_MAX_INPUT_FIELDS; input++)
            input->high = tn_dtype_is_integer(input->dtype) ? 100 : 2;
        fit_case(plan->check, &test);
        if (admit(plan, &test, 0x1p25))
            add_with_values(plan, "real-shapes", test);
    }
}

void add_real_shapes(derivation *plan) {
    if (!plan->may_resize || plan->form_count == 0)
        return;
    if (plan->suite->make && !plan->suite->definition)
        add_tensors(plan);
    add_mixes(plan);
    add_benchmarks(plan);
}
