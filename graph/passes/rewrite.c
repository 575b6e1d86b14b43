#include "rewrite.h"

#include <math.h>
#include <string.h>

#include "graph/ir/records.h"
#include "ranking.h"

static void for_each_operand(const node *user, void (*change)(node *)) {
    for (int32_t i = 0; i < user->operand_count; i++)
        change(user->operands[i]);
}

/* Tells the report about each call that died with `replaced`. */
static void record_fusion(const node *replaced, source_record *into) {
    if (replaced->kind == CALL && replaced->origin != into)
        replaced->origin->fused_into = into;
    for (int32_t i = 0; i < replaced->operand_count; i++)
        if (is_dead(replaced->operands[i]))
            record_fusion(replaced->operands[i], into);
}

static void record_declined(trace *tracer, node *replaced, const node *fused) {
    declined_fusion added = {replaced->declined, fused};
    if (replaced->kind == CALL)
        replaced->declined = copy_into(tracer->memory, &added, sizeof added);
    for (int32_t i = 0; i < replaced->operand_count; i++)
        if (is_dead(replaced->operands[i]))
            record_declined(tracer, replaced->operands[i], fused);
}

/* The root changes in place, so its users need no update. */
static void become_reshape(node *root, node *fused) {
    record_fusion(root, fused->origin);
    root->kind = RESHAPE;
    root->operand_count = 1;
    root->operands[0] = fused;
}

bool try_replace(trace *tracer, node *root, node *fused, const node *absorbed) {
    /* Move the uses first: the nodes that then die are the ones that `fused` replaces. */
    add_use(fused);
    for_each_operand(root, drop_use);

    bool is_possible = !absorbed || absorbed->use_count == 0;
    if (!is_possible || !suits_ranking(tracer, root, fused)) {
        if (is_possible)
            record_declined(tracer, root, fused);
        for_each_operand(root, add_use);
        drop_use(fused);
        return false;
    }

    become_reshape(root, fused);
    return true;
}

bool try_replace_with_several(trace *tracer, node *root, node *result, const node *before) {
    add_use(result);
    for_each_operand(root, drop_use);

    /* A call on constants alone is precomputed. */
    for (node *added = before->next; added != root; added = added->next)
        if (added->kind == CALL && added->use_count > 0 && added->depends_on_inputs &&
            !suits_ranking(tracer, root, added)) {
            for_each_operand(root, add_use);
            drop_use(result);
            return false;
        }

    become_reshape(root, result);
    return true;
}

void force_replace(node *root, node *fused) {
    add_use(fused);
    for_each_operand(root, drop_use);
    become_reshape(root, fused);
}

operand_array operands_of(const node *call_node) {
    operand_array inputs = {0};
    memcpy(inputs.items, call_node->operands, (size_t)call_node->operand_count * sizeof(node *));
    return inputs;
}

node *call_on(trace *tracer, operation op, const operand_array *inputs) {
    int32_t count = TN_MAX_INPUT_FIELDS;
    while (!inputs->items[count - 1])
        count--;
    return call(tracer, op, (node_list){inputs->items, count});
}

/* A constant is rounded to the model's dtype, so allow an ulp of a 16-bit dtype. For f32 allow more, since
 * constants are often typed with only about six digits. */
double constant_tolerance(const node *call_node) {
    switch (call_node->origin->dtype) {
    case TN_F16:
        return 0x1p-10;
    case TN_BF16:
        return 0x1p-7;
    case TN_F32:
        return F32_CONSTANT_TOLERANCE;
    default:
        return 0x1p-50;
    }
}

bool match_scalar_multiple(const node *x, node **unscaled, double *factor) {
    bool divides = is_call(x, "div");
    if (!tn_dtype_is_float(x->dtype) || !(divides || is_call(x, "mul")))
        return false;

    int scalar_side = divides || is_folded_scalar(x->operands[1]) ? 1 : 0;
    node *scalar = x->operands[scalar_side];
    node *other = x->operands[!scalar_side];
    if (!is_folded_scalar(scalar) || !same_shape(&other->shape, &x->shape))
        return false;

    *unscaled = other;
    *factor = divides ? 1 / scalar_value(scalar) : scalar_value(scalar);
    return true;
}

double attention_scale(const node *attention) {
    tn_value given = attr_of(attention, "scale");
    if (given.type != TN_VALUE_NONE)
        return given.f;
    return 1 / sqrt(fmax(1, (double)specialize(length_from_end(&attention->operands[Q]->shape, 0))));
}

bool is_scalar_equal(const node *x, double number) {
    return is_folded_scalar(x) && scalar_value(x) == number;
}

node *match_with_scalar(const node *x, const char *op, double number) {
    for (int side = 0; side < 2 && is_call(x, op); side++)
        if (is_scalar_equal(x->operands[side], number))
            return x->operands[!side];
    return NULL;
}

bool is_row_for(const node *x, const node *product, const node *root) {
    dim columns = length_from_end(&product->shape, 0);
    dim lengths[] = {node_numel(x), length_from_end(&x->shape, 0), length_from_end(&root->shape, 0)};
    return dims_equal(lengths, (dim[]){columns, columns, columns}, COUNT_OF(lengths));
}

bool is_per_channel(const node *x, const node *image) {
    dim channels = image->shape.axes[1];
    dim lengths[] = {node_numel(x), length_from_end(&x->shape, image->shape.rank - 2)};
    return x->shape.rank <= image->shape.rank &&
           dims_equal(lengths, (dim[]){channels, channels}, COUNT_OF(lengths));
}
