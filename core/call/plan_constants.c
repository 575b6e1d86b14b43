#include "plan_constants.h"

#include <stdlib.h>
#include <string.h>

enum { FORM_SIZE_V1 = 48 };

tn_status plan_constants_add(plan_constants **constants, uint32_t input, constant *source, uint64_t offset) {
    if (!*constants)
        *constants = calloc(1, sizeof **constants);
    if (!*constants)
        return out_of_memory();

    constant_retain(source);
    (*constants)->mask |= 1U << input;
    (*constants)->inputs[input].source = source;
    (*constants)->inputs[input].offset = offset;
    return TN_OK;
}

tn_status plan_constants_want(plan_constants *constants, const tn_form *form) {
    tn_form ours;
    if (!form)
        return invalid("the form is NULL");
    TRY(read_struct(&ours, sizeof ours, form, FORM_SIZE_V1, "tn_form"));
    if (ours.input >= TN_MAX_INPUT_FIELDS || !plan_constant_at(constants, ours.input))
        return invalid("it asks for a form of input %u, which is no constant", ours.input);
    if (!ours.name || strlen(ours.name) >= FORM_NAME_SIZE || !ours.pack)
        return invalid("a form needs a pack function, and a name of at most %d characters",
                       FORM_NAME_SIZE - 1);

    form_request *wanted = &constants->inputs[ours.input].wanted;
    memcpy(wanted->name, ours.name, strlen(ours.name) + 1);
    wanted->form = ours;
    wanted->form.size = sizeof ours;
    wanted->form.name = wanted->name;
    return TN_OK;
}

void plan_constants_forget_wants(plan_constants *constants) {
    for (uint32_t i = 0; constants && i < TN_MAX_INPUT_FIELDS; i++)
        constants->inputs[i].wanted.form.size = 0;
}

void plan_constants_copy_wants(plan_constants *constants, const plan_constants *source) {
    for (uint32_t i = 0; constants && i < TN_MAX_INPUT_FIELDS; i++) {
        form_request *wanted = &constants->inputs[i].wanted;
        *wanted = source->inputs[i].wanted;
        wanted->form.name = wanted->name;
    }
}

void plan_constants_let_go(plan_constants *constants) {
    for (uint32_t i = 0; constants && i < TN_MAX_INPUT_FIELDS; i++) {
        if (constants->inputs[i].source)
            constant_release(constants->inputs[i].source);
        constants->inputs[i].source = NULL;
    }
}

static tn_status bind(plan_constant *input, backend *owner, const tn_call *call, bool reads_all) {
    bool has_form = input->wanted.form.size != 0;
    if (reads_all || !has_form) {
        TRY(constant_start_reading(input->source, &input->original));
        input->is_reading = true;
        input->original.offset += input->offset;
    }

    if (has_form)
        return constant_get_form(input->source, owner, &input->wanted, call, input->offset,
                                 &input->bound.data);
    input->bound = input->original;
    return TN_OK;
}

tn_status plan_constants_bind(plan_constants *constants, backend *owner, const tn_call *call,
                              bool reads_all) {
    for (plan_constant *input = constants->inputs; input < constants->inputs + TN_MAX_INPUT_FIELDS; input++)
        if (input->source)
            TRY(bind(input, owner, call, reads_all));
    return TN_OK;
}

bool plan_constants_hold(const plan_constants *constants, const constant *source) {
    for (uint32_t i = 0; constants && i < TN_MAX_INPUT_FIELDS; i++)
        if (constants->inputs[i].source == source)
            return true;
    return false;
}

void plan_constants_free(plan_constants *constants) {
    for (uint32_t i = 0; constants && i < TN_MAX_INPUT_FIELDS; i++) {
        const plan_constant *input = &constants->inputs[i];
        if (input->is_reading)
            constant_stop_reading(input->source);
        if (input->source)
            constant_release(input->source);
    }
    free(constants);
}
