#include "geometry.h"

#include "data.h"

enum { MAX_HOST_INPUT_ELEMENTS = 1 << 16 };

static void note_lengths(axis_set *axes, const int64_t *lengths, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int place = 0;
        while (place < axes->count && axes->lengths[place] != lengths[i])
            place++;
        if (lengths[i] > 1 && place == axes->count && place < MAX_AXES)
            axes->lengths[axes->count++] = lengths[i];
    }
}

static bool has_free_shape(const tn_schema *schema, const test_case *test, uint32_t input) {
    return test->inputs[input].dtype && !is_host_input(schema, input);
}

axis_set axes_of(const tn_schema *schema, const test_case *test) {
    axis_set axes = {0};
    tn_value generated = get_attr(test, "shape");
    if (generated.type == TN_VALUE_LIST)
        note_lengths(&axes, generated.list, generated.count);

    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (has_free_shape(schema, test, i))
            note_lengths(&axes, test->inputs[i].shape.lengths, test->inputs[i].shape.rank);
    return axes;
}

static int64_t new_length(int64_t length, const axis_set *old, const axis_set *new) {
    for (int i = 0; i < old->count; i++)
        if (old->lengths[i] == length)
            return new->lengths[i];
    return length;
}

test_case resized(const tn_schema *schema, const test_case *test, axis_set old, axis_set new) {
    test_case changed = *test;
    attr_spec *generated = shape_attribute(&changed);
    for (uint32_t i = 0; generated && i < generated->value.count; i++)
        generated->list[i] = new_length(generated->list[i], &old, &new);

    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++) {
        shape *dims = &changed.inputs[i].shape;
        for (int32_t axis = 0; has_free_shape(schema, test, i) && axis < dims->rank; axis++)
            dims->lengths[axis] = new_length(dims->lengths[axis], &old, &new);
    }
    return changed;
}

int32_t axis_with_length(shape dims, int64_t length) {
    int32_t axis = dims.rank - 1;
    while (axis >= 0 && dims.lengths[axis] != length)
        axis--;
    return axis;
}

static tn_status describe_outputs(tn_context *context, const tn_request *request, uint32_t count,
                                  call_outline *outline) {
    for (uint32_t i = 0; i < count; i++) {
        tn_tensor *output;
        tn_status status = tn_output_describe(context, request, i, &output);
        if (status != TN_OK)
            return status;

        outline->dtypes[i] = output->dtype;
        outline->outputs[i].rank = output->rank;
        memcpy(outline->outputs[i].lengths, output->shape, (size_t)output->rank * sizeof(int64_t));
        outline->output_elements += (double)tn_tensor_count(output);
        tn_tensor_destroy(output);
    }
    return TN_OK;
}

tn_status outline_case(tn_context *context, const tn_schema *schema, const test_case *test,
                       call_outline *outline) {
    *outline = (call_outline){0};
    tn_tensor descriptors[TN_MAX_INPUT_FIELDS], *with_data[TN_MAX_INPUT_FIELDS] = {0};
    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS] = {0};
    tn_attr attrs[TN_MAX_ATTRS];
    tn_request request = {.size = sizeof request,
                          .op = schema->name,
                          .inputs = inputs,
                          .attrs = attrs,
                          .attr_count = case_attrs(test, attrs)};

    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++) {
        const input_spec *spec = &test->inputs[i];
        if (!spec->dtype)
            continue;
        request.input_count = i + 1;
        descriptors[i] = tn_tensor_of(NULL, spec->dtype, spec->shape.rank, spec->shape.lengths);
        inputs[i] = &descriptors[i];
        outline->input_elements += (double)shape_count(spec->shape);

        /* A host input decides a shape, so validation needs its values. */
        if (!is_host_input(schema, i) || shape_count(spec->shape) > MAX_HOST_INPUT_ELEMENTS)
            continue;
        inputs[i] = with_data[i] = dense_make(spec->dtype, spec->shape.rank, spec->shape.lengths);
        fill_input(with_data[i], spec, &(random_source){0});
    }

    tn_status status = describe_outputs(context, &request, 1 + test->extra_outputs, outline);
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        release(with_data[i]);
    return status;
}
