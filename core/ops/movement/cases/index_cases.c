#include "index_cases.h"

/* Values are truncated, so the range reaches almost one further. */
void set_index_range(test_case *test, int64_t length) {
    input_spec *indices = &test->inputs[1];
    if (indices->filling == LITERAL)
        return;
    indices->filling = UNIFORM;
    indices->confinement = IN_RANGE;
    indices->low = -(double)length - 0.99;
    indices->high = (double)length - 0.01;
}

void add_bad_indices(case_suite *suite, test_case test, int64_t length) {
    const double bad[] = {(double)length, (double)(-length - 1), 0x1p31 - 1, -0x1p31, 0x1p32, -0x1p62};
    int32_t count = (int32_t)shape_count(test.inputs[1].shape);
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        literals indices = {.count = count};
        for (int32_t place = 0; place < count; place++)
            indices.values[place] = (double)random_whole(&suite->random, -length, length - 1);
        indices.values[i % 2 ? count - 1 : random_whole(&suite->random, 0, count - 1)] = bad[i];
        test.inputs[1] =
            literal_input(fabs(bad[i]) > 0x1p31 || i == 0 ? TN_I64 : TN_I32, test.inputs[1].shape, indices);
        add_case(suite, "bad-indices", test);
    }
}

static bool is_in_range(const case_result *result, indexing form, int64_t place) {
    double index = get_part(result->inputs[1], place);
    double length = (double)result->inputs[0]->shape[form.first_axis + place % form.depth];
    return index >= -length && index < length;
}

tn_status expect_zeros(const case_result *result, indexing form) {
    const tn_tensor *expected = result->expected[0];
    memset(expected->data, 0, dense_bytes(expected));
    if (tn_tensor_count(result->inputs[0]) == 0)
        return TN_OK;
    tn_tensor *mended = dense_copy(result->inputs[1]);
    int64_t count = part_count(mended);
    for (int64_t place = 0; place < count; place++)
        if (!is_in_range(result, form, place))
            set_part(mended, place, 0);
    tn_tensor *gathered = call_like_case(result, &result->reference, result->schema,
                                         (tn_tensor *[CASE_INPUTS]){result->inputs[0], mended});
    release(mended);
    if (!gathered)
        return TN_FAILED;
    size_t slice_bytes = (size_t)(form.slice * tn_dtype_size(expected->dtype));
    for (int64_t slice = 0; slice < tn_tensor_count(expected) / form.slice; slice++) {
        bool is_valid = true;
        for (int64_t i = 0; i < form.depth; i++)
            is_valid &= is_in_range(result, form, slice * form.depth % count + i);
        if (is_valid)
            memcpy((char *)expected->data + (size_t)slice * slice_bytes,
                   (char *)gathered->data + (size_t)slice * slice_bytes, slice_bytes);
    }
    release(gathered);
    return TN_OK;
}
