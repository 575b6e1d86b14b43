/* A kernel's fastest path takes only whole tiles, and is written last. It then forgets a layout, a mode or a
 * way to broadcast. So each of those comes again at lengths that are all multiples of common tiles. */
#include "derive.h"
#include "terms.h"

/* For a model's last three axes, from the best to the cheapest. Any axis before those has length 2. */
static const int64_t tiled_lengths[][3] = {
    {128, 256, 128}, {64, 128, 64}, {32, 64, 32}, {16, 32, 16}, {2, 16, 32}};

static bool tile_model(const derivation *plan, const model *original, double most_work, test_case *test) {
    axis_set wanted = original->axes;
    for (size_t i = 0; i < COUNT_OF(tiled_lengths); i++) {
        for (int axis = 0; axis < wanted.count; axis++) {
            int place = axis + 3 - wanted.count;
            wanted.lengths[axis] = place < 0 ? 2 : tiled_lengths[i][place];
        }
        if (resize_model(plan, original, wanted, most_work, test))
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
        for (uint32_t input = 0; input < CASE_INPUTS; input++) {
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

/* Puts two axes in front. `kept` has a bit for each that the input does not broadcast along. */
static void add_batch_axes(input_spec *input, uint32_t kept) {
    shape *dims = &input->shape;
    memmove(dims->lengths + 2, dims->lengths, (size_t)dims->rank * sizeof *dims->lengths);
    dims->rank += 2;
    dims->lengths[0] = kept & 1 ? 2 : 1;
    dims->lengths[1] = kept & 2 ? 3 : 1;
}

/* As heads are in attention, and channels in an image. The first two inputs broadcast in every way. */
static void add_tiled_batches(derivation *plan, const test_case *matrices) {
    bool has_second = is_matrix(plan, matrices, 1);
    if (!is_matrix(plan, matrices, 0) || matrices->inputs[0].shape.rank > 2 ||
        matrices->inputs[1].shape.rank > 2)
        return;
    for (uint32_t first = 0; first < 4; first++)
        for (uint32_t second = 0; second < (has_second ? 4 : 1); second++) {
            test_case test = *matrices;
            add_batch_axes(&test.inputs[0], first);
            if (has_second)
                add_batch_axes(&test.inputs[1], second);
            if ((first | second) == 3 && admit(plan, &test, INFINITY))
                add_case(plan->suite, "whole-tiles", test);
        }
}

void add_fast_path_cases(derivation *plan) {
    double most_work = plan->thorough ? 0x1p15 : 0x1p12;
    int varied_forms = 0;
    for (const form *each = plan->forms; each < plan->forms + plan->form_count; each++) {
        test_case test;
        for (int i = 0; i < (plan->thorough ? each->count : 1); i++)
            if (tile_model(plan, each->models[i], 4 * most_work, &test))
                add_case(plan->suite, "whole-tiles", test);
        const model *next = each->models[plan->turn++ % (uint32_t)each->count];
        if (next->axes.count < 2 || varied_forms == (plan->thorough ? 3 : 1) ||
            !tile_model(plan, next, most_work, &test))
            continue;
        varied_forms++;
        give_plain_values(&test);
        add_tiled_layouts(plan, &test);
        add_tiled_batches(plan, &test);
    }
}
