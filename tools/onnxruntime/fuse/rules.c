#include "rules.h"

#include "../model/records.h"

static void for_each_operand(const term *user, void (*change)(term *)) {
    for (int32_t i = 0; i < user->operand_count; i++)
        change(user->operands[i]);
}

static bool is_unused(const term *tested) {
    return tested && tested->uses == 0;
}

/* For a term that is being replaced, and the unused ones under it. */
static bool has_higher_backend(const engine *tenon, const term *replaced, const char *rival) {
    if (replaced->kind == CALL) {
        call_request plain;
        describe_call(replaced, &plain);
        if (goes_higher_than(tenon, &plain.request, rival))
            return true;
    }
    for (int32_t i = 0; i < replaced->operand_count; i++)
        if (is_unused(replaced->operands[i]) && has_higher_backend(tenon, replaced->operands[i], rival))
            return true;
    return false;
}

static bool suits_ranking(const engine *tenon, const term *root, const term *fused) {
    call_request described;
    describe_call(fused, &described);
    const char *winner = winner_of(tenon, &described.request);
    return winner && !has_higher_backend(tenon, root, winner);
}

static void record_fusion(const term *replaced, const node *into) {
    if (replaced->kind == CALL && replaced->origin != into)
        replaced->origin->record->fused_into = into->record;
    for (int32_t i = 0; i < replaced->operand_count; i++)
        if (is_unused(replaced->operands[i]))
            record_fusion(replaced->operands[i], into);
}

bool replace_with(trace *tracer, term *root, term *fused, const term *saved) {
    retain(fused);
    for_each_operand(root, release);
    if (saved->uses > 0 || !suits_ranking(tracer->tenon, root, fused)) {
        for_each_operand(root, retain);
        release(fused);
        return false;
    }
    record_fusion(root, fused->origin);
    root->kind = RESHAPE;
    root->operand_count = 1;
    root->operands[0] = fused;
    return true;
}

bool is_scaled(trace *tracer, const term *tested, term **unscaled, double *factor) {
    bool divides = is_call(tested, "div");
    if (!tn_dtype_is_float(tested->dtype) || !(divides || is_call(tested, "mul")))
        return false;
    for (int side = 1; side >= divides; side--) {
        term *number = tested->operands[side], *other = tested->operands[!side];
        if (is_known_scalar(number) && same_shape(&other->shape, &tested->shape)) {
            *unscaled = other;
            *factor = divides ? 1 / real_in(tracer, number) : real_in(tracer, number);
            return true;
        }
    }
    return false;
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

term *under_reshapes(term *view) {
    while (view->kind == RESHAPE)
        view = view->operands[0];
    return view;
}
