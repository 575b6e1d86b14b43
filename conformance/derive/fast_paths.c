/* Catches a fast path that forgets a layout, a mode or a way to broadcast. A kernel's fastest path often
 * takes only whole tiles, so the small odd shapes never reach it. These cases repeat each layout, mode and
 * broadcast at lengths that are all multiples of common tiles. */
#include "derive.h"
#include "terms.h"

/* Lengths for a base case's last three axes, from the best choice to the cheapest. Earlier axes get length 2.
 */
static const int64_t tiled_lengths[][3] = {
    {128, 256, 128}, {64, 128, 64}, {32, 64, 32}, {16, 32, 16}, {2, 16, 32}};

static bool tile_base_case(const derivation *job, const base_case *original, double max_work,
                           test_case *test) {
    axis_set wanted = original->axes;
    for (size_t i = 0; i < COUNT_OF(tiled_lengths); i++) {
        for (int axis = 0; axis < wanted.count; axis++) {
            int place = axis + 3 - wanted.count;
            wanted.lengths[axis] = place < 0 ? 2 : tiled_lengths[i][place];
        }
        if (resize_base_case(job, original, wanted, max_work, test))
            return true;
    }
    return false;
}

static bool is_matrix(const derivation *job, const test_case *test, uint32_t input) {
    return is_data_input(job, test, input) && test->inputs[input].shape.rank >= 2;
}

/* Each matrix input alone, the output alone, and then all operands take each layout. */
static void add_tiled_layouts(derivation *job, const test_case *dense) {
    const operand_layout layouts[] = {OFFSET, SLICED, SWAPPED};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        test_case all = *dense;
        for (uint32_t input = 0; input < TN_MAX_INPUT_FIELDS; input++) {
            if (!is_matrix(job, dense, input))
                continue;
            test_case one = *dense;
            one.inputs[input].layout = all.inputs[input].layout = layouts[i];
            add_case(job->suite, LABEL("whole-tiles"), one);
        }

        test_case output_alone = *dense;
        output_alone.output_layouts[0] = all.output_layouts[0] = layouts[i];
        add_case(job->suite, LABEL("whole-tiles"), output_alone);
        add_case(job->suite, LABEL("whole-tiles"), all);
    }

    test_case in_place = *dense;
    in_place.in_place = 1;
    if (job->suite->schema->inputs[0]->flags & TN_FIELD_IN_PLACE)
        add_case(job->suite, LABEL("whole-tiles"), in_place);
}

/* `first` and `second` have a bit for each batch axis that the first and the second input keep. */
static void add_batch(derivation *job, test_case test, shape batch, uint32_t first, uint32_t second) {
    add_batch_axes(&test.inputs[0], batch, first);
    if (is_matrix(job, &test, 1))
        add_batch_axes(&test.inputs[1], batch, second);
    if (admit(job, &test, INFINITY))
        add_case(job->suite, LABEL("whole-tiles"), test);
}

/* Puts batch axes in front of matrices, like attention's heads or an image's channels. */
static void add_tiled_batches(derivation *job, const test_case *matrices) {
    if (matrices->inputs[0].shape.rank != 2 || matrices->inputs[1].shape.rank > 2)
        return;

    add_batch(job, *matrices, SHAPE(2, 3), 3, 3);
    if (!is_matrix(job, matrices, 1))
        return;

    /* The inputs broadcast along two batch axes in every way. */
    for (uint32_t first = 0; first < 4; first++)
        for (uint32_t second = 0; second < 4; second++)
            if ((first | second) == 3 && first != second)
                add_batch(job, *matrices, SHAPE(2, 3), first, second);

    /* Each input broadcasts along each one of three batch axes. */
    for (uint32_t dropped = 1; dropped < 8; dropped *= 2) {
        add_batch(job, *matrices, SHAPE(2, 3, 2), 7, 7 - dropped);
        add_batch(job, *matrices, SHAPE(2, 3, 2), 7 - dropped, 7);
    }
}

void add_fast_path_cases(derivation *job) {
    double max_work = job->thorough ? 0x1p15 : 0x1p12;
    int max_varied_classes = job->thorough ? 3 : 1;
    int varied_classes = 0;

    for (const shape_class *each = job->classes; each < job->classes + job->class_count; each++) {
        test_case test;
        for (int i = 0; i < (job->thorough ? each->count : 1); i++)
            if (tile_base_case(job, each->base_cases[i], 4 * max_work, &test))
                add_case(job->suite, LABEL("whole-tiles"), test);

        /* The first few shape classes with several axes also get layouts and batches. */
        const base_case *next = each->base_cases[job->turn++ % (uint32_t)each->count];
        if (next->axes.count < 2 || varied_classes == max_varied_classes ||
            !tile_base_case(job, next, max_work, &test))
            continue;
        varied_classes++;
        give_plain_values(&test);
        add_tiled_layouts(job, &test);
        add_tiled_batches(job, &test);
    }
}
