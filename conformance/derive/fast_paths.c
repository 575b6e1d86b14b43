/* A kernel's fastest path takes only whole tiles, and is written last. It then forgets a layout, a mode or a
 * way to broadcast. So each of those comes again at lengths that are all multiples of common tiles. */
#include "derive.h"
#include "terms.h"

/* For a model's last three axes, from the best to the cheapest. Any axis before those has length 2. */
static const int64_t tiled_lengths[][3] = {
    {128, 256, 128}, {64, 128, 64}, {32, 64, 32}, {16, 32, 16}, {2, 16, 32}};

static bool tile_model(const derivation *plan, const model *original, double max_work, test_case *test) {
    axis_set wanted = original->axes;
    for (size_t i = 0; i < COUNT_OF(tiled_lengths); i++) {
        for (int axis = 0; axis < wanted.count; axis++) {
            int place = axis + 3 - wanted.count;
            wanted.lengths[axis] = place < 0 ? 2 : tiled_lengths[i][place];
        }
        if (resize_model(plan, original, wanted, max_work, test))
            return true;
    }
    return false;
}

static bool is_matrix(const derivation *plan, const test_case *test, uint32_t input) {
    return is_data_input(plan, test, input) && test->inputs[input].shape.rank >= 2;
}

static void add_tiled_layouts(derivation *plan, const test_case *dense) {
    const layout layouts[] = {OFFSET, SLICED, SWAPPED};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        test_case all = *dense;
        for (uint32_t input = 0; input < TN_MAX_INPUT_FIELDS; input++) {
            if (!is_matrix(plan, dense, input))
                continue;
            test_case one = *dense;
            one.inputs[input].layout = all.inputs[input].layout = layouts[i];
            add_case(plan->suite, "whole-tiles", one);
        }
        test_case output_alone = *dense;
        output_alone.output_layouts[0] = all.output_layouts[0] = layouts[i];
        add_case(plan->suite, "whole-tiles", output_alone);
        add_case(plan->suite, "whole-tiles", all);
    }
    test_case in_place = *dense;
    in_place.in_place = 1;
    if (plan->suite->schema->inputs[0]->flags & TN_FIELD_IN_PLACE)
        add_case(plan->suite, "whole-tiles", in_place);
}

static void add_batch(derivation *plan, test_case test, shape batch, uint32_t first, uint32_t second) {
    add_batch_axes(&test.inputs[0], batch, first);
    if (is_matrix(plan, &test, 1))
        add_batch_axes(&test.inputs[1], batch, second);
    if (admit(plan, &test, INFINITY))
        add_case(plan->suite, "whole-tiles", test);
}

/* As heads are in attention, and channels in an image. Two inputs broadcast along two batch axes in every
 * way, and along each one of three. */
static void add_tiled_batches(derivation *plan, const test_case *matrices) {
    if (matrices->inputs[0].shape.rank != 2 || matrices->inputs[1].shape.rank > 2)
        return;
    add_batch(plan, *matrices, SHAPE(2, 3), 3, 3);
    if (!is_matrix(plan, matrices, 1))
        return;
    for (uint32_t first = 0; first < 4; first++)
        for (uint32_t second = 0; second < 4; second++)
            if ((first | second) == 3 && first != second)
                add_batch(plan, *matrices, SHAPE(2, 3), first, second);
    for (uint32_t dropped = 1; dropped < 8; dropped *= 2) {
        add_batch(plan, *matrices, SHAPE(2, 3, 2), 7, 7 - dropped);
        add_batch(plan, *matrices, SHAPE(2, 3, 2), 7 - dropped, 7);
    }
}

void add_fast_path_cases(derivation *plan) {
    double max_work = plan->thorough ? 0x1p15 : 0x1p12;
    int varied_forms = 0;
    for (const form *each = plan->forms; each < plan->forms + plan->form_count; each++) {
        test_case test;
        for (int i = 0; i < (plan->thorough ? each->count : 1); i++)
            if (tile_model(plan, each->models[i], 4 * max_work, &test))
                add_case(plan->suite, "whole-tiles", test);
        const model *next = each->models[plan->turn++ % (uint32_t)each->count];
        if (next->axes.count < 2 || varied_forms == (plan->thorough ? 3 : 1) ||
            !tile_model(plan, next, max_work, &test))
            continue;
        varied_forms++;
        give_plain_values(&test);
        add_tiled_layouts(plan, &test);
        add_tiled_batches(plan, &test);
    }
}
