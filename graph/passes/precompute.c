/* Small values that follow from weights alone, such as a batch norm's scale or a dequantised bias, become
 * weights themselves. A large one would cost memory, as dequantised weights would, and so is computed in each
 * run. */
#include "graph/ir/precompute.h"

#include "rewrite.h"

enum { MAX_RESULT_BYTES = 64 << 10, MAX_READ_BYTES = 4 * MAX_RESULT_BYTES };

bool precompute(trace *tracer, node *root) {
    if (root->depends_on_inputs || !is_fixed_shape(&root->shape) ||
        specialize(dense_bytes(root->dtype, &root->shape)) > MAX_RESULT_BYTES)
        return false;

    node *result = precomputed(tracer, root, MAX_READ_BYTES);
    if (result)
        force_replace(root, result);
    return result;
}
