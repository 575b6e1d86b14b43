/* Catches faults that need several things at once: a dtype, a mode, a rank and a size. These cases cross an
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

static double by_depth(const derivation *job, double selected, double thorough, double exhaustive) {
    if (job->exhaustive)
        return exhaustive;
    return job->thorough ? thorough : selected;
}

/* The terms of a matrix product lie along the first input's last axis. Those of a plain sum are taken to lie
 * along its longest axis. */
static int64_t summed_length(const derivation *job, shape first) {
    int64_t length = first.lengths[first.rank - 1];
    for (int32_t axis = 0; job->check->summed_inputs == 1 && axis < first.rank; axis++)
        if (first.lengths[axis] > length)
            length = first.lengths[axis];
    return length;
}

static void add_with_values(derivation *job, case_label label, test_case test) {
    shape first = test.inputs[0].shape;
    if (test.work > MAX_WORK_WITH_SPECIAL_VALUES || job->check->summed_inputs)
        give_plain_values(&test);
    if (job->check->summed_inputs && first.rank > 0 && !one_in(job->suite, 4)) {
        int64_t length = summed_length(job, first);
        give_exact_terms(job->check, &test, length, max_terms(job, &test, length),
                         (int)random_integer(&job->suite->random, EXACT_STEPS, EXACT_CANCELLING));
    }

    test.costly = test.work > 1 << 18 && test.scenario == PLAIN;
    add_case(job->suite, label, test);
}

/* Broadcasts the second input. It keeps the axes that have a bit in `kept`, and may lose its leading 1s. */
static void add_broadcast(derivation *job, test_case test, uint32_t kept) {
    shape whole = test.inputs[1].shape, *dims = &test.inputs[1].shape;
    bool drops_ones = one_in(job->suite, 2) || !job->exhaustive;

    *dims = SCALAR;
    for (int32_t axis = 0; axis < whole.rank; axis++)
        if (kept >> axis & 1 || dims->rank > 0 || !drops_ones)
            dims->lengths[dims->rank++] = kept >> axis & 1 ? whole.lengths[axis] : 1;

    if (admit(job, &test, INFINITY))
        add_with_values(job, LABEL("real-shapes"), test);
}

/* Every way to broadcast the second input, or `count` random ways if there are more. */
static void add_broadcasts(derivation *job, const test_case *test, int count) {
    int32_t rank = test->inputs[0].shape.rank;
    int ways = (1 << rank) - 1;
    for (int i = 0; i < count && i < ways; i++) {
        uint32_t kept = (uint32_t)(count >= ways ? i : random_integer(&job->suite->random, 0, ways - 1));
        add_broadcast(job, *test, kept);
    }
}

/* Draws up to `count` cases of one shape. A variant is repeated only once the draws have stopped finding new
 * variants, and only if the case has attributes. */
static void add_variants(derivation *job, case_label label, shape dims, int count) {
    enum { DRAWS = 60 };
    uint64_t seen[DRAWS];
    int added = 0;
    test_case test = {0};

    for (int draw = 0; draw < DRAWS + count && added < count; draw++) {
        test = job->suite->make(job->suite, dims);
        seen[added] = variant_of(&test);
        int place = 0;
        while (seen[place] != seen[added])
            place++;
        bool is_new = place == added;
        bool may_repeat = draw >= DRAWS && test.attrs[0].name[0];
        if ((!is_new && !may_repeat) || !admit(job, &test, 0x1p25))
            continue;

        add_with_values(job, label, test);
        added++;
    }

    if (is_data_input(job, &test, 1) && shapes_equal(test.inputs[1].shape, dims))
        add_broadcasts(job, &test, count - 1);
}

static void add_tensors(derivation *job) {
    double budget = by_depth(job, 0x1p15 * 1.25, 0x1p17 * 1.25, 0x1p23 * 1.25);
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        double count = budget / (double)shape_count(tensors[i]);
        if (i < 2 || job->thorough)
            add_variants(job, LABEL("real-shapes"), tensors[i], (int)fmin(count, job->exhaustive ? 32 : 16));
    }

    /* Past the caches, where kernels start to stream their stores. */
    if (job->exhaustive)
        add_variants(job, LABEL("past-20-bits"),
                     SHAPE((1 << 22) + 2 * random_integer(&job->suite->random, 40000, 50000) + 1),
                     job->variant_count);
}

/* Gives the matrix inputs a batch of one to three axes. Each input may broadcast along some of them. */
static void add_random_batch(derivation *job, test_case *test) {
    case_suite *suite = job->suite;
    shape batch = {.rank = (int32_t)random_integer(&suite->random, 1, 3)};
    for (int32_t axis = 0; axis < batch.rank; axis++)
        batch.lengths[axis] = PICK(suite, int64_t, 1, 2, 2, 3, 4, 8);

    const uint32_t all_axes = 7;
    for (uint32_t i = 0; i < 2; i++) {
        if (!is_data_input(job, test, i) || test->inputs[i].shape.rank < 2)
            continue;
        uint32_t kept = one_in(suite, 2) ? all_axes : (uint32_t)random_bits(&suite->random);
        add_batch_axes(&test->inputs[i], batch, kept);
    }
}

static bool draw_mix(derivation *job, const shape_class *chosen, double max_work, test_case *test) {
    case_suite *suite = job->suite;
    const base_case *original = chosen->base_cases[job->turn++ % (uint32_t)chosen->count];
    axis_set wanted = original->axes;
    for (int axis = 0; axis < wanted.count; axis++)
        wanted.lengths[axis] = lengths[random_integer(&suite->random, 0, COUNT_OF(lengths) - 1)];
    if (!resize_base_case(job, original, wanted, max_work, test))
        return false;

    if (job->check->summed_inputs == 2 && one_in(suite, 3))
        add_random_batch(job, test);
    if (one_in(suite, 4)) {
        operand_layout strided = PICK(suite, operand_layout, SLICED, SWAPPED);
        int input = one_in(suite, 2) && is_data_input(job, test, 1) ? 1 : 0;
        test->inputs[input].layout = strided;
    }

    /* A tiny case would add nothing to the others. */
    return admit(job, test, max_work) && test->work > max_work / 256;
}

/* Random combinations of real lengths. A matrix product gets more of them, since its paths depend on m, n and
 * k at once. */
static void add_mixes(derivation *job) {
    enum { DRAWS_PER_CASE = 40 };
    int wanted = (int)by_depth(job, 3, 12, 60);
    if (job->check->summed_inputs == 2)
        wanted *= 4;

    for (int draw = 0, added = 0; draw < DRAWS_PER_CASE * wanted && added < wanted; draw++) {
        const shape_class *chosen = &job->classes[draw % job->class_count];
        test_case test;
        if (chosen->base_cases[0]->axes.count < 2 ||
            !draw_mix(job, chosen, by_depth(job, 0x1p15, 0x1p17, 0x1p20), &test))
            continue;
        add_with_values(job, LABEL("real-shapes"), test);
        added++;
    }
}

/* Kernels are tuned for the benchmark calls, so those calls are likely to have paths of their own. */
static void add_benchmarks(derivation *job) {
    const case_suite *suite = job->suite;
    if (suite->make || suite->definition || !job->exhaustive)
        return;

    for (const benchmark *each = job->check->benchmarks; each->call; each++) {
        test_case test;
        words problem;
        if (!strstr(each->dtypes, tn_dtype_name(suite->dtype)) ||
            !read_call_text(suite->schema, each->call, suite->dtype, &test, &problem))
            continue;

        for (input_spec *input = test.inputs; input < test.inputs + TN_MAX_INPUT_FIELDS; input++)
            input->high = tn_dtype_is_integer(input->dtype) ? 100 : 2;
        fit_case(job->check, &test);
        if (admit(job, &test, 0x1p25))
            add_with_values(job, LABEL("real-shapes"), test);
    }
}

void add_real_shapes(derivation *job) {
    if (!job->may_resize || job->class_count == 0)
        return;

    if (job->suite->make && !job->suite->definition)
        add_tensors(job);
    add_mixes(job);
    add_benchmarks(job);
}
