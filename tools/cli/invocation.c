#include "invocation.h"

#include <string.h>
#include <unistd.h>

#include "conformance/io/npy.h"

int invocation_start(invocation *call, tn_context *context, const char *op) {
    *call = (invocation){.context = context};
    call->request = (tn_request){
        .size = sizeof(tn_request),
        .op = op,
        .inputs = (const tn_tensor *const *)call->inputs,
        .outputs = (const tn_tensor *const *)call->outputs,
        .attrs = call->attrs,
    };
    return lookup(tn_schema_lookup(context, op, &call->schema));
}

void invocation_free(invocation *call) {
    for (int i = 0; i < TN_MAX_INPUTS; i++)
        tn_tensor_destroy(call->inputs[i]);
    for (int i = 0; i < TN_MAX_OUTPUTS; i++)
        tn_tensor_destroy(call->outputs[i]);
}

/* `named` is the input's index, or -1 for the first input that is still free. */
static int add_input(invocation *call, int named, const char *path) {
    uint32_t slot = named < 0 ? 0 : (uint32_t)named;
    bool moves_on = named < 0 || call->schema->inputs[named]->flags & TN_FIELD_VARIADIC;
    while (moves_on && slot < TN_MAX_INPUTS && call->inputs[slot])
        slot++;

    if (!input_field(call->schema, slot))
        return bad_usage("%s takes at most %u input%s, so '%s' is one too many", call->schema->name, slot,
                         slot == 1 ? "" : "s", path);
    if (call->inputs[slot])
        return bad_usage("input %s is given twice", input_field(call->schema, slot)->name);

    if (slot >= call->request.input_count)
        call->request.input_count = slot + 1;
    return npy_load(call->context, path, &call->inputs[slot]);
}

static int add_attribute(invocation *call, const tn_field *field, const char *text) {
    uint32_t slot = call->request.attr_count;
    for (uint32_t i = 0; i < slot; i++)
        if (call->attrs[i].name == field->name)
            return bad_usage("attribute %s is given twice", field->name);

    tn_attr *attr = &call->attrs[call->request.attr_count++];
    attr->name = field->name;
    if (parse_attr(field, text, call->lists[slot], &attr->value))
        return SUCCESS;

    const char *hint = strstr(text, ".npy") ? " (a tensor is given as NAME=@FILE.npy)" : "";
    return bad_usage("%s is '%s'; it must be %s%s", field->name, text, attr_type_words(field), hint);
}

static int unknown_name(const invocation *call, const char *kind, const tn_field *const *fields,
                        const char *word) {
    char known[TN_MAX_ATTRS * (FIELD_NAME_SIZE + 2)] = "";
    for (; *fields; fields++)
        APPEND(known, "%s%s", known[0] ? ", " : "", (*fields)->name);
    return bad_usage("%s has no %s '%.*s'; it has %s", call->schema->name, kind, (int)strcspn(word, "="),
                     word, known[0] ? known : "none");
}

int invocation_add_word(invocation *call, const char *word) {
    const tn_schema *schema = call->schema;
    size_t length = strcspn(word, "=");
    if (!word[length])
        return add_input(call, -1, word);

    const char *value = word + length + 1;
    int input = find_field(schema->inputs, word, length), attribute = find_field(schema->attrs, word, length);
    if (*value == '@' && input >= 0)
        return add_input(call, input, value + 1);
    if (*value != '@' && attribute >= 0)
        return add_attribute(call, schema->attrs[attribute], value);
    if (access(word, F_OK) == 0 || memchr(word, '/', length))
        return add_input(call, -1, word); /* A file with '=' in its name. */

    if (input >= 0)
        return bad_usage("%s is an input of %s; give it as %s=@FILE.npy", schema->inputs[input]->name,
                         schema->name, schema->inputs[input]->name);
    if (*value == '@')
        return unknown_name(call, "input", schema->inputs, word);
    return unknown_name(call, "attribute", schema->attrs, word);
}

int invocation_describe_outputs(invocation *call, uint32_t count) {
    uint32_t max_count = count_fields(call->schema->outputs);
    if (count > max_count)
        return bad_usage("%s has %u output%s, but -o is given %u times", call->schema->name, max_count,
                         max_count == 1 ? "" : "s", count);

    uint32_t required = required_outputs(call->schema);
    if (count > 0 && count < required)
        return bad_usage("%s has %u outputs that are required; give -o for each", call->schema->name,
                         required);

    if (count == 0)
        count = required;
    for (uint32_t i = 0; i < count; i++)
        CHECK(library(tn_output_describe(call->context, &call->request, i, &call->outputs[i])));
    call->request.output_count = count;
    return SUCCESS;
}

static int replace(tn_context *context, tn_tensor **tensor, tn_device device, bool copy) {
    tn_tensor *old = *tensor, *moved;
    CHECK(library(tn_tensor_create(context, device, old->dtype, old->rank, old->shape, &moved)));
    int status = copy ? library(tn_tensor_copy(context, old, moved, NULL)) : SUCCESS;
    tn_tensor_destroy(old);
    *tensor = moved;
    return status;
}

int move_tensor(tn_context *context, tn_tensor **tensor, tn_device device) {
    return (*tensor)->device.type == device.type ? SUCCESS : replace(context, tensor, device, true);
}

int invocation_move(invocation *call, tn_device device, bool with_data) {
    for (uint32_t i = 0; i < call->request.input_count; i++) {
        if (!call->inputs[i] || is_host_input(call->schema, i))
            continue;
        if (with_data)
            CHECK(move_tensor(call->context, &call->inputs[i], device));
        call->inputs[i]->device = device;
    }

    for (uint32_t i = 0; i < call->request.output_count; i++) {
        if (with_data)
            CHECK(replace(call->context, &call->outputs[i], device, false));
        call->outputs[i]->device = device;
    }
    return SUCCESS;
}
