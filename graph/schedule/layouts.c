#include "layouts.h"

#include <string.h>

#include "graph/ir/call_forms.h"
#include "graph/ir/views.h"
#include "graph/passes/ranking.h"

/* A larger operand has priority, and at equal size an operand that depends on the inputs. The first axis does
 * not count: the batch must not decide a layout, since a layout decides the order of a sum. */
static bool has_priority(const node *operand, const node *other) {
    dim size = numel_between(&operand->shape, 1, operand->shape.rank);
    dim other_size = numel_between(&other->shape, 1, other->shape.rank);
    if (operand->depends_on_inputs && !other->depends_on_inputs)
        return !dim_less(size, other_size);
    return dim_less(other_size, size);
}

static const node *largest_of_rank(const node *result) {
    const node *largest = NULL;
    for (int32_t i = 0; i < result->operand_count; i++) {
        const node *operand = result->operands[i];
        if (operand && operand->shape.rank == result->shape.rank &&
            (!largest || has_priority(operand, largest)))
            largest = operand;
    }
    return largest;
}

/* An axis of length 1, or a broadcast axis, says nothing about the order, and keeps its position. */
static bool is_strided(const buffer_view *view, int64_t axis) {
    return dim_less(fixed(1), view->shape.axes[axis]) && !dim_is(view->layout.strides[axis], 0);
}

static dim magnitude(dim stride) {
    return dim_less(stride, fixed(0)) ? dim_sub(fixed(0), stride) : stride;
}

/* Which operand is the largest changes with the sizes, and need not be asked if it makes no difference. */
static bool has_only_row_major_operands(const node *result) {
    for (int32_t i = 0; i < result->operand_count; i++) {
        const node *operand = result->operands[i];
        if (operand && !is_row_major(&operand->shape, &operand->buffer_view->layout))
            return false;
    }
    return true;
}

buffer_layout layout_like(const buffer_view *view, const shape *dims) {
    const dim *strides = view->layout.strides;
    int64_t order[TN_MAX_RANK];
    for (int32_t axis = 0; axis < dims->rank; axis++)
        order[axis] = axis;

    /* Sort the axes by the view's strides, the largest first. */
    for (int32_t outer = 0; outer < dims->rank; outer++)
        for (int32_t inner = outer + 1; inner < dims->rank; inner++) {
            int64_t first = order[outer];
            int64_t second = order[inner];
            if (is_strided(view, first) && is_strided(view, second) &&
                dim_less(magnitude(strides[first]), magnitude(strides[second]))) {
                order[outer] = second;
                order[inner] = first;
            }
        }

    return dense_layout(dims, order);
}

buffer_layout layout_like_operands(const node *result) {
    const node *leader = has_only_row_major_operands(result) ? NULL : largest_of_rank(result);
    return leader ? layout_like(leader->buffer_view, &result->shape) : row_major_layout(&result->shape);
}

/* NWC or NHWC. */
static buffer_layout channels_last(const shape *dims) {
    static const int64_t nwc[] = {0, 2, 1};
    static const int64_t nhwc[] = {0, 2, 3, 1};
    return dense_layout(dims, dims->rank == 3 ? nwc : nhwc);
}

/* A slice of an NHWC tensor serves as well as a whole one. */
static bool has_adjacent_channels(const buffer_view *image) {
    return is_strided(image, 1) && dim_is(image->layout.strides[1], 1);
}

/* [batch, heads, sequence, width] lies in memory as [batch, sequence, heads, width]. */
static const int64_t heads_inside[] = {0, 2, 1, 3};

/* Whether the first transpose of attention's result puts the heads inside the sequence. Without such a
 * transpose, the axis of the heads may really be the batch, which must stay outermost. */
static bool heads_are_merged(const node *attention) {
    for (const node *later = attention->next; later; later = later->next) {
        if (later->use_count == 0 || later->kind != TRANSPOSE)
            continue;
        if (skip_reshapes(later->operands[0]) == attention)
            return later->shape.rank == 4 && memcmp(later->order, heads_inside, sizeof heads_inside) == 0;
    }
    return false;
}

/* A TN_LAYOUT_ value. A result that already has an output's buffer has that buffer's layout instead. */
static uint32_t preferred_layout(const node *call_node) {
    const bool is_output = call_node->buffer_view && call_node->buffer_view->storage->kind == IN_OUTPUT;
    return is_output ? TN_LAYOUT_ROW_MAJOR : schema_of(call_node->call.op)->layout;
}

static buffer_layout best_result_layout(const node *call_node) {
    uint32_t preferred = preferred_layout(call_node);
    if (call_node->buffer_view)
        return call_node->buffer_view->layout;
    if (preferred == TN_LAYOUT_LIKE_INPUTS)
        return layout_like_operands(call_node);
    if (preferred == TN_LAYOUT_CHANNELS_LAST)
        return channels_last(&call_node->shape);
    if (preferred == TN_LAYOUT_HEADS_INSIDE && heads_are_merged(call_node))
        return dense_layout(&call_node->shape, heads_inside);
    return row_major_layout(&call_node->shape);
}

static void choose_row_major(const node *call_node, call_layouts *chosen) {
    for (int32_t i = 0; i < call_node->operand_count; i++)
        if (call_node->operands[i])
            chosen->inputs[i] = row_major_layout(&call_node->operands[i]->shape);
    for (int32_t i = 0; i < call_node->call.output_count; i++)
        chosen->outputs[i] = row_major_layout(&call_node->call.outputs[i]->shape);
}

/* An input keeps the layout that it has, unless the call prefers NHWC. Returns whether any layout differs
 * from row-major. */
static bool choose_preferred(const node *call_node, call_layouts *chosen) {
    choose_row_major(call_node, chosen);
    chosen->outputs[0] = best_result_layout(call_node);
    bool has_strides = !is_row_major(&call_node->shape, &chosen->outputs[0]);

    for (int32_t i = 0; i < call_node->operand_count; i++) {
        const node *input = call_node->operands[i];
        if (!input)
            continue;
        chosen->inputs[i] = input->buffer_view->layout;
        if (i == 0 && preferred_layout(call_node) == TN_LAYOUT_CHANNELS_LAST &&
            !has_adjacent_channels(input->buffer_view))
            chosen->inputs[i] = channels_last(&input->shape);
        has_strides |= !is_row_major(&input->shape, &chosen->inputs[i]);
    }
    return has_strides;
}

/* The backend on some devices that takes the call with its preferred strides. NULL too if that would take
 * work from a higher-ranked backend. */
static const ranked *runner_with_strides(trace *tracer, const sourced_call *row_major,
                                         const call_layouts *layouts, device_set devices) {
    sourced_call strided = *row_major;
    for (int32_t i = 0; i < strided.form.input_count; i++)
        strided.form.inputs[i].layout = &layouts->inputs[i];
    for (int32_t i = 0; i < strided.form.output_count; i++)
        strided.form.outputs[i].layout = &layouts->outputs[i];

    const ranked *runner = dispatch(tracer->backends, &strided, devices, NULL);
    return runner && !dispatch(tracer->backends, row_major, devices, runner) ? runner : NULL;
}

void choose_layouts(const scheduler *self, const node *call_node, call_layouts *chosen) {
    trace *tracer = self->tracer;
    sourced_call row_major = form_of_call(tracer, call_node);
    bool has_strides = !self->keeps_row_major && choose_preferred(call_node, chosen);

    const device_set choices[] = {allowed_devices(tracer, call_node), ALL_DEVICES};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        const ranked *runner =
            has_strides ? runner_with_strides(tracer, &row_major, chosen, choices[i]) : NULL;
        if (runner) {
            chosen->device = runner->device;
            return;
        }

        runner = dispatch(tracer->backends, &row_major, choices[i], NULL);
        if (runner) {
            choose_row_major(call_node, chosen);
            chosen->device = runner->device;
            return;
        }
    }

    choose_row_major(call_node, chosen);
    chosen->device = fallback_device(tracer->backends, &row_major.form);
}
