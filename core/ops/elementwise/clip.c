#include "bounds.h"

const op_type op_clip = {
    .schema =
        SCHEMA(.name = "clip", .summary = "Raises x to min, then lowers it to max",
               .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS, TN_INTEGERS_16),
               .inputs = TN_FIELDS(TN_FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .summary = "any shape"),
                                   &min_input, &max_input),
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "like x")),
               .attrs = TN_FIELDS(&min_attr, &max_attr)),
    .param_count = 2,
    .resolve = resolve_bounds,
};
