#include "invocation.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "npy.h"

int invocation_start(invocation *call, tn_context *context, const char *op) {
    *call = (invocation){.context = context};
    call->request = (tn_request){
        .size = sizeof(tn_request),
        .op = op,
        .inputs = (const tn_tensor *const *)call->inputs,
        .outputs = (const tn_tensor *const *)call->outputs,
        .attrs = call->attrs,
    };
    return find_schema(op, &call->schema);
}

void invocation_free(invocation *call) {
    for (int i = 0; i < MAX_INPUTS; i++)
        tn_tensor_destroy(call->inputs[i]);
    for (int i = 0; i < MAX_OUTPUTS; i++)
        tn_tensor_destroy(call->outputs[i]);
}

static int find_field(const tn_field *const *fields, const char *name, size_t length) {
    for (int i = 0; fields[i]; i++)
        if (strlen(fields[i]->name) == length && strncmp(fields[i]->name, name, length) == 0)
            return i;
    return -1;
}

static const tn_field *input_field(const tn_schema *schema, uint32_t index) {
    uint32_t count = count_fields(schema->inputs);
    const tn_field *last = schema->inputs[count - 1];
    return index < count                                           ? schema->inputs[index]
           : last->flags & TN_FIELD_VARIADIC && index < MAX_INPUTS ? last
                                                                   : NULL;
}

bool is_host_input(const tn_schema *schema, uint32_t index) {
    return input_field(schema, index)->flags & TN_FIELD_HOST;
}

/* `named` is the input's index, or -1 for the first that is still free. */
static int add_input(invocation *call, int named, const char *path) {
    uint32_t slot = named < 0 ? 0 : (uint32_t)named;
    bool moves_on = named < 0 || call->schema->inputs[named]->flags & TN_FIELD_VARIADIC;
    while (moves_on && slot < MAX_INPUTS && call->inputs[slot])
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

/* Whole numbers keep all 64 bits. */
static bool parse_number(const char *text, tn_value *value) {
    char *end;
    errno = 0;
    *value = tn_i64(strtoll(text, &end, 10));
    if (errno && !strchr(text, '-')) {
        errno = 0;
        *value = tn_u64(strtoull(text, &end, 10));
    }
    if (errno || *end) {
        errno = 0;
        *value = tn_f64(strtod(text, &end));
    }
    return end != text && !*end;
}

/* "2,3", also with the spaces and brackets that Python prints. */
static bool parse_list(const char *text, int64_t *items, tn_value *value) {
    const char *close = *text == '(' ? ")" : *text == '[' ? "]" : "";
    text += strlen(close);
    *value = tn_list(items, 0);
    while (strcmp(text += strspn(text, " "), close) != 0) {
        char *end;
        errno = 0;
        int64_t item = strtoll(text, &end, 10);
        if (end == text || errno || value->count == MAX_LIST)
            return false;
        items[value->count++] = item;
        text = end + strspn(end, " ");
        if (*text == ',')
            text++;
        else if (strcmp(text, close) != 0)
            return false;
    }
    return true;
}

static int add_attribute(invocation *call, const tn_field *field, const char *text) {
    uint32_t slot = call->request.attr_count;
    for (uint32_t i = 0; i < slot; i++)
        if (call->attrs[i].name == field->name)
            return bad_usage("attribute %s is given twice", field->name);
    tn_attr *attr = &call->attrs[call->request.attr_count++];
    *attr = (tn_attr){.name = field->name, .value = tn_string(text)};
    if (field->type == TN_VALUE_STRING || field->type == TN_VALUE_DTYPE)
        return SUCCESS;
    if (field->type == TN_VALUE_LIST && !parse_list(text, call->lists[slot], &attr->value))
        return bad_usage("%s is '%s'; it must be a list of at most %d whole numbers, such as 123,92",
                         field->name, text, MAX_LIST);
    if (field->type == TN_VALUE_BOOL && (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0))
        attr->value = tn_bool(strcasecmp(text, "true") == 0);
    else if (field->type != TN_VALUE_LIST && !parse_number(text, &attr->value))
        return bad_usage("%s is '%s'; it must be %s%s", field->name, text,
                         field->type == TN_VALUE_BOOL ? "true or false" : "a number",
                         strstr(text, ".npy") ? " (a tensor is given as NAME=@FILE.npy)" : "");
    return SUCCESS;
}

static int unknown_name(const invocation *call, const char *kind, const tn_field *const *fields,
                        const char *word) {
    char known[256] = "";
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
    return *value == '@' ? unknown_name(call, "input", schema->inputs, word)
                         : unknown_name(call, "attribute", schema->attrs, word);
}

int invocation_describe_outputs(invocation *call, uint32_t count) {
    uint32_t most = count_fields(call->schema->outputs);
    if (count > most)
        return bad_usage("%s has %u output%s, but -o is given %u times", call->schema->name, most,
                         most == 1 ? "" : "s", count);
    for (uint32_t i = 0; i < count; i++)
        CHECK(library(tn_output_describe(call->context, &call->request, i, &call->outputs[i])));
    call->request.output_count = count;
    return SUCCESS;
}

static int replace(tn_context *context, tn_tensor **tensor, tn_device device, bool copy) {
    tn_tensor *old = *tensor, *made;
    CHECK(library(tn_tensor_create(context, device, old->dtype, old->rank, old->shape, &made)));
    int status = copy ? library(tn_tensor_copy(context, old, made, NULL)) : SUCCESS;
    tn_tensor_destroy(old);
    *tensor = made;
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
