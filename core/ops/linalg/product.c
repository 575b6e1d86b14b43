#include "product.h"

#include "ops/resolve.h"

tn_status resolve_product(tn_resolution *call, tn_dtype dtype) {
    const tn_tensor *a = call->inputs[0], *b = call->inputs[1];
    if (a->rank == 0 || b->rank == 0)
        return invalid("a is %s and b is %s; both need rank 1 or more", SHAPE_OF(a), SHAPE_OF(b));
    int64_t columns = a->shape[a->rank - 1], rows = b->shape[b->rank > 1 ? b->rank - 2 : 0];
    if (columns != rows)
        return invalid("a is %s and b is %s: a has %" PRId64 " columns, but b has %" PRId64 " rows",
                       SHAPE_OF(a), SHAPE_OF(b), columns, rows);
    tn_output_shape *y = &call->outputs[0];
    y->dtype = dtype;
    TRY(broadcast(a, b, 2, y));
    if (a->rank > 1)
        y->shape[y->rank++] = a->shape[a->rank - 2];
    if (b->rank > 1)
        y->shape[y->rank++] = b->shape[b->rank - 1];
    return TN_OK;
}
