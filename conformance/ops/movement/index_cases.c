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
