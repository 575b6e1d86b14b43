/* An f32 product reads 16-bit weights as they are, so that they stay 16-bit in memory. */
#include <string.h>

#include "rules.h"

/* The same view of another term. */
static term *rebuilt_on(trace *tracer, const term *view, const term *source, term *other) {
    if (view == source)
        return other;
    term *operand = rebuilt_on(tracer, view->operands[0], source, other);
    return view->kind == RESHAPE ? reshaped(tracer, operand, view->shape)
                                 : transposed(tracer, operand, view->order);
}

bool fuse_weight_cast(trace *tracer, term *root) {
    if (!(is_call(root, "matmul") || is_call(root, "linear") || is_call(root, "conv")) ||
        root->dtype != TN_F32)
        return false;
    const term *cast = root->operands[1];
    while (cast->kind == RESHAPE || cast->kind == TRANSPOSE)
        cast = cast->operands[0];
    if (!is_call(cast, "cast") || (cast->operands[0]->dtype != TN_F16 && cast->operands[0]->dtype != TN_BF16))
        return false;
    term *inputs[TN_MAX_INPUT_FIELDS];
    memcpy(inputs, root->operands, (size_t)root->operand_count * sizeof(term *));
    inputs[1] = rebuilt_on(tracer, root->operands[1], cast, cast->operands[0]);
    return replace_with(tracer, root, call(tracer, root->call.op, (term_list){inputs, root->operand_count}),
                        cast);
}
