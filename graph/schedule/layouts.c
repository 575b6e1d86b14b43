#include "layouts.h"

#include <stdlib.h>
#include <string.h>

#include "graph/ir/calls.h"
#include "graph/ir/views.h"

/* The first axis does not count, so that the batch has no say in a layout, and so in the order of a sum. */
static int64_t claim_to_lead(const term *operand) {
    return 2 * count_between(&operand->shape, 1, operand->shape.rank) + operand->follows_inputs;
}

static const term *largest_of_rank(const term *result) {
    const term *largest = NULL;
    for (int32_t i = 0; i < result->operand_count; i++) {
        const term *operand = result->operands[i];
        if (operand && operand->shape.rank == result->shape.rank &&
            (!largest || claim_to_lead(operand) > claim_to_lead(largest)))
            largest = operand;
    }
    return largest;
}

/* An axis that is not stepped along says nothing about the order, and keeps its place. */
static bool has_step(const placement *tested, int64_t axis) {
    return tested->shape.axes[axis] > 1 && tested->layout.strides[axis] != 0;
}

layout layout_like_operands(const term *result) {
    const term *model = largest_of_rank(result);
    if (!model)
        return row_major_layout(&result->shape);
    const placement *placed = model->placement;
    const int64_t *strides = placed->layout.strides;
    int64_t order[TN_MAX_RANK];
    for (int32_t axis = 0; axis < result->shape.rank; axis++)
        order[axis] = axis;
    for (int32_t outer = 0; outer < result->shape.rank; outer++)
        for (int32_t inner = outer + 1; inner < result->shape.rank; inner++) {
            int64_t first = order[outer], second = order[inner];
            if (has_step(placed, first) && has_step(placed, second) &&
                llabs(strides[second]) > llabs(strides[first])) {
                order[outer] = second;
                order[inner] = first;
            }
        }
    return dense_layout(&result->shape, order);
}

static layout channels_last(const shape *of) {
    return dense_layout(of, of->rank == 3 ? (int64_t[]){0, 2, 1} : (int64_t[]){0, 2, 3, 1});
}

static const int64_t heads_inside[] = {0, 2, 1, 3};

/* Otherwise attention's heads may stand for the batch, which must stay the outermost axis. */
static bool has_its_heads_merged(const term *attention) {
    for (const term *later = attention->next; later; later = later->next) {
        if (later->uses == 0 || later->kind != TRANSPOSE)
            continue;
        if (under_reshapes(later->operands[0]) == attention)
            return later->shape.rank == 4 && memcmp(later->order, heads_inside, sizeof heads_inside) == 0;
    }
    return false;
}

/* A TN_LAYOUT_ value. A result that goes straight to an output has its place already. */
static uint32_t suitable_layout(const term *called) {
    return called->placement ? TN_LAYOUT_ROW_MAJOR : schema_of(called->call.op.name)->layout;
}

static layout best_result_layout(const term *called) {
    uint32_t suitable = suitable_layout(called);
    if (suitable == TN_LAYOUT_LIKE_INPUTS)
        return layout_like_operands(called);
    if (suitable == TN_LAYOUT_CHANNELS_LAST)
        return channels_last(&called->shape);
    if (suitable == TN_LAYOUT_HEADS_INSIDE && has_its_heads_merged(called))
        return dense_layout(&called->shape, heads_inside);
    return row_major_layout(&called->shape);
}

static void choose_row_major(const term *called, call_layouts *chosen) {
    for (int32_t i = 0; i < called->operand_count; i++)
        if (called->operands[i])
            chosen->inputs[i] = row_major_layout(&called->operands[i]->shape);
    for (int32_t i = 0; i < called->call.output_count; i++)
        chosen->outputs[i] = row_major_layout(&called->call.outputs[i]->shape);
}

/* Returns whether any differs from row-major. */
static bool choose_best(const term *called, call_layouts *chosen) {
    choose_row_major(called, chosen);
    chosen->outputs[0] = best_result_layout(called);
    bool has_strides = !is_row_major(&called->shape, &chosen->outputs[0]);
    for (int32_t i = 0; i < called->operand_count; i++) {
        const term *input = called->operands[i];
        if (!input)
            continue;
        bool feeds_channels_last = i == 0 && suitable_layout(called) == TN_LAYOUT_CHANNELS_LAST;
        chosen->inputs[i] = feeds_channels_last ? channels_last(&input->shape) : input->placement->layout;
        has_strides |= !is_row_major(&input->shape, &chosen->inputs[i]);
    }
    return has_strides;
}

static void describe_with(const term *called, const call_layouts *layouts, call_request *described) {
    describe_call(called, described);
    for (int32_t i = 0; i < called->operand_count; i++)
        described->tensors[i].strides = layouts->inputs[i].strides;
    for (int32_t i = 0; i < called->call.output_count; i++)
        described->tensors[TN_MAX_INPUT_FIELDS + i].strides = layouts->outputs[i].strides;
}

/* A layout never takes work from a higher-ranked backend. */
static bool suits_ranking(const engine *tenon, const term *called, const call_layouts *layouts) {
    call_request strided, row_major;
    describe_with(called, layouts, &strided);
    describe_call(called, &row_major);
    const char *winner = winner_of(tenon, &strided.request);
    return winner && !goes_higher_than(tenon, &row_major.request, winner);
}

void choose_layouts(const engine *tenon, const term *called, call_layouts *chosen) {
    if (choose_best(called, chosen) && !suits_ranking(tenon, called, chosen))
        choose_row_major(called, chosen);
    call_request described;
    describe_with(called, chosen, &described);
    chosen->device = device_for(tenon, &described.request);
}
