/* Any request is validated without a fault. There is no backend, so a valid one ends as unsupported. */
#include <stdbool.h>

#include "fuzz.h"

typedef struct source {
    const uint8_t *next, *end;
} source;

static uint8_t byte(source *from) {
    return from->next < from->end ? *from->next++ : 0;
}

/* Mostly small, and sometimes at an end of the range. */
static int64_t number(source *from) {
    const int64_t ends[] = {-1, -2, INT64_MIN, INT64_MAX, INT64_MAX / 2, 1LL << 31, 1LL << 32, -(1LL << 62)};
    uint8_t choice = byte(from);
    return choice < 192 ? choice % 6 : ends[choice % 8];
}

typedef struct operand {
    tn_tensor tensor;
    int64_t shape[18], strides[18], elements[64];
} operand;

/* A host input's elements are read, so its strides must stay inside `elements`. */
static const tn_tensor *make_operand(source *from, operand *to, int is_host) {
    uint8_t choice = byte(from);
    int32_t rank = choice % 32 < 28 ? choice % 4 : 15 + choice % 4; /* Small, or around the limit. */
    bool is_strided = choice & 32;
    bool is_absent = choice >> 6 == 3;

    to->tensor = tn_tensor_of(to->elements, tn_dtype_list()[byte(from) % 14], rank, to->shape);
    for (int32_t axis = 0; axis < to->tensor.rank; axis++) {
        to->shape[axis] = number(from);
        to->strides[axis] = is_strided ? number(from) : 0;
    }
    to->tensor.strides = is_strided && !is_host ? to->strides : NULL;

    for (int i = 0; i < 64; i++)
        to->elements[i] = is_host && i < 6 ? number(from) : 0;
    return is_absent ? NULL : &to->tensor;
}

static tn_value make_value(source *from, int64_t list[40]) {
    static const char *const words[] = {"exact", "reflect", "wrap", "f64", "u8", "", NULL};
    uint8_t choice = byte(from);
    switch (choice % 5) {
    case 4:
        for (int i = 0; i < choice / 7; i++)
            list[i] = number(from);
        return tn_list(list, choice / 7);
    case 3:
        return tn_string(words[choice % 7]);
    case 2:
        return tn_f64((double)number(from) / (choice % 3)); /* Dividing by 0 gives infinities and NaN. */
    case 1:
        return tn_i64(number(from));
    default:
        return tn_none();
    }
}

static void check_with_described_outputs(tn_context *context, const tn_schema *schema, tn_request request) {
    tn_tensor *outputs[TN_MAX_OUTPUTS] = {0};
    uint32_t count = 0;
    for (; schema->outputs[count] && !(schema->outputs[count]->flags & TN_FIELD_OPTIONAL); count++)
        if (tn_output_describe(context, &request, count, &outputs[count]) != TN_OK)
            break;
    request.outputs = (const tn_tensor *const *)outputs;
    request.output_count = count;
    if (count > 0 && tn_run(context, &request, NULL) != TN_UNSUPPORTED)
        abort();
    for (uint32_t i = 0; i < count; i++)
        tn_tensor_destroy(outputs[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static tn_context *context;
    context = context ? context : quiet_context("");

    source from = {bytes, bytes + size};
    uint32_t op_count = 1;
    while (tn_schema_at(op_count))
        op_count++;
    const tn_schema *schema = tn_schema_at(byte(&from) % op_count);

    operand operands[TN_MAX_INPUT_FIELDS + 1];
    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS];
    tn_attr attrs[TN_MAX_ATTRS];
    int64_t lists[TN_MAX_ATTRS][40];
    tn_request request = {
        .size = sizeof request, .op = schema->name, .inputs = inputs, .attrs = attrs, .output_count = 1};
    for (uint32_t i = 0; schema->inputs[i]; request.input_count = ++i)
        inputs[i] = make_operand(&from, &operands[i], (schema->inputs[i]->flags & TN_FIELD_HOST) != 0);
    for (uint32_t i = 0; schema->attrs[i]; request.attr_count = ++i)
        attrs[i] = (tn_attr){schema->attrs[i]->name, make_value(&from, lists[i])};
    const tn_tensor *outputs[] = {make_operand(&from, &operands[TN_MAX_INPUT_FIELDS], 0)};
    request.outputs = outputs;

    if (tn_run(context, &request, NULL) == TN_OK)
        abort();
    check_with_described_outputs(context, schema, request);
    return 0;
}
