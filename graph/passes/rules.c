#include "rules.h"

#include "graph/ir/records.h"
#include "ranking.h"

static void for_each_operand(const term *user, void (*change)(term *)) {
    for (int32_t i = 0; i < user->operand_count; i++)
        change(user->operands[i]);
}

static void record_fusion(const term *replaced, node_record *into) {
    if (replaced->kind == CALL && replaced->origin != into)
        replaced->origin->fused_into = into;
    for (int32_t i = 0; i < replaced->operand_count; i++)
        if (is_unused(replaced->operands[i]))
            record_fusion(replaced->operands[i], into);
}

static void become_reshape(term *root, term *fused) {
    record_fusion(root, fused->origin);
    root->kind = RESHAPE;
    root->operand_count = 1;
    root->operands[0] = fused;
}

bool replace_with(trace *tracer, term *root, term *fused, const term *absorbed) {
    retain(fused);
    for_each_operand(root, release);
    if (absorbed->uses > 0 || !suits_ranking(tracer, root, fused)) {
        for_each_operand(root, retain);
        release(fused);
        return false;
    }
    become_reshape(root, fused);
    return true;
}

void replace_anyway(term *root, term *fused) {
    retain(fused);
    for_each_operand(root, release);
    become_reshape(root, fused);
}

/* A constant is rounded to the model's dtype, and often typed with six digits or so. */
double constant_tolerance(const term *called) {
    switch (called->origin->dtype) {
    case TN_F16:
        return 0x1p-10;
    case TN_BF16:
        return 0x1p-7;
    case TN_F32:
        return 0x1p-18;
    default:
        return 0x1p-50;
    }
}

bool is_scaled(trace *tracer, const term *tested, term **unscaled, double *factor) {
    bool divides = is_call(tested, "div");
    if (!tn_dtype_is_float(tested->dtype) || !(divides || is_call(tested, "mul")))
        return false;
    bool number_is_first = !divides && !is_known_scalar(tested->operands[1]);
    term *number = tested->operands[number_is_first ? 0 : 1],
         *other = tested->operands[number_is_first ? 1 : 0];
    if (!is_known_scalar(number) || !same_shape(&other->shape, &tested->shape))
        return false;
    *unscaled = other;
    *factor = divides ? 1 / real_in(tracer, number) : real_in(tracer, number);
    return true;
}

bool is_number(trace *tracer, const term *tested, double number) {
    return is_known_scalar(tested) && real_in(tracer, tested) == number;
}

term *beside_number(trace *tracer, const term *tested, const char *op, double number) {
    for (int side = 0; side < 2 && is_call(tested, op); side++)
        if (is_number(tracer, tested->operands[side], number))
            return tested->operands[!side];
    return NULL;
}

bool is_row_for(const term *tested, const term *product, const term *root) {
    int64_t columns = length_from_end(&product->shape, 0);
    return elements_in(tested) == columns && length_from_end(&tested->shape, 0) == columns &&
           length_from_end(&root->shape, 0) == columns;
}
