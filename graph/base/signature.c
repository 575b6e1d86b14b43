/* The words of a signature:
 *
 *     tag, schema, attribute count, input count, output count
 *     for each attribute:  name, type, count, and then the value, the items or the letters
 *     for each operand:    dtype, and unless that is 0: flags, rank, lengths, any strides, any elements
 */
#include "signature.h"

#include <string.h>

#include <tenon/kernel/convert.h>

enum { HAS_STRIDES = 1, HAS_ELEMENTS = 2, IS_CONSTANT = 4 };

const tn_schema *schema_of(operation op) {
    const tn_schema *schema = op.vendors_schema;
    if (!schema)
        check(tn_schema_find(op.name, &schema));
    return schema;
}

bool is_host_input(operation op, int32_t input) {
    /* The last field stands for any inputs after it. */
    const tn_field *const *field = schema_of(op)->inputs;
    while (input-- > 0 && field[1])
        field++;
    return (*field)->flags & TN_FIELD_HOST;
}

int64_t load_word(const void *elements, tn_dtype dtype, int64_t index) {
    const char *element = (const char *)elements + index * tn_dtype_size(dtype);
    if (tn_dtype_is_float(dtype))
        return (int64_t)tn_f64_bits(tn_load_float(element, dtype));
    return tn_load_integer(element, dtype);
}

void store_word(void *elements, tn_dtype dtype, int64_t index, int64_t word) {
    char *element = (char *)elements + index * tn_dtype_size(dtype);
    if (tn_dtype_is_float(dtype))
        tn_store_float(element, dtype, tn_f64_from_bits((uint64_t)word));
    else
        tn_store_integer(element, dtype, word);
}

/* ---- Writing ---- */

typedef struct writer {
    int32_t count;
    dim words[MAX_LIST_WORDS];
} writer;

static void put_dims(writer *self, const dim *items, int64_t count) {
    if (count > MAX_LIST_WORDS - self->count)
        invalid("a call's attributes and lists have more than %d entries", MAX_LIST_WORDS);
    for (int64_t i = 0; i < count; i++)
        self->words[self->count++] = items[i];
}

static void put(writer *self, int64_t word) {
    put_dims(self, (dim[]){fixed(word)}, 1);
}

static int64_t words_for(int64_t bytes) {
    return (bytes + (int64_t)sizeof(int64_t) - 1) / (int64_t)sizeof(int64_t);
}

static void put_string(writer *self, const char *string) {
    put(self, words_for((int64_t)strlen(string) + 1));
    for (size_t start = 0; start <= strlen(string); start += sizeof(int64_t)) {
        int64_t word = 0;
        memcpy(&word, string + start, strnlen(string + start, sizeof word));
        put(self, word);
    }
}

static void put_value(writer *self, tn_value value) {
    put(self, value.type);
    if (value.type == TN_VALUE_STRING) {
        put_string(self, value.string);
    } else if (value.type == TN_VALUE_LIST) {
        put(self, value.count);
        for (uint32_t i = 0; i < value.count; i++)
            put(self, value.list[i]);
    } else {
        put(self, 1);
        put(self, value.i);
    }
}

/* In the schema's order, and with the schema's own names, so that equal calls get equal words. */
static void put_attrs(writer *self, const tn_schema *schema, operation op) {
    for (const tn_field *const *field = schema->attrs; *field; field++)
        for (uint32_t i = 0; i < op.attr_count; i++)
            if (strcmp(op.attrs[i].name, (*field)->name) == 0) {
                put(self, (intptr_t)(*field)->name);
                put_value(self, op.attrs[i].value);
            }
}

static void put_operand(writer *self, const operand_form *operand) {
    put(self, operand->dtype);
    if (!operand->dtype)
        return;

    bool has_strides = operand->layout && !is_row_major(operand->shape, operand->layout);
    put(self,
        HAS_STRIDES * has_strides | HAS_ELEMENTS * !!operand->elements | IS_CONSTANT * !!operand->constant);
    put(self, operand->shape->rank);
    put_dims(self, operand->shape->axes, operand->shape->rank);
    if (has_strides)
        put_dims(self, operand->layout->strides, operand->shape->rank);
    if (operand->elements)
        put_dims(self, operand->elements, specialize_shape(operand->shape));
}

dim_list *signature_of(shape_env *env, int64_t tag, const call_form *call) {
    const tn_schema *schema = schema_of(call->op);
    int32_t input_count = call->input_count;
    while (input_count > 0 && !call->inputs[input_count - 1].dtype)
        input_count--;

    writer self;
    self.count = 0;
    put(&self, tag);
    put(&self, (intptr_t)schema);
    put(&self, call->op.attr_count);
    put(&self, input_count);
    put(&self, call->output_count);

    put_attrs(&self, schema, call->op);
    for (int32_t i = 0; i < input_count; i++)
        put_operand(&self, &call->inputs[i]);
    for (int32_t i = 0; i < call->output_count; i++)
        put_operand(&self, &call->outputs[i]);
    return intern_list(env, self.words, self.count);
}

/* ---- Reading ---- */

typedef struct reader {
    const int64_t *next;
    int64_t *free_elements;
} reader;

static const int64_t *take_words(reader *self, int64_t count) {
    self->next += count;
    return self->next - count;
}

static int64_t take(reader *self) {
    return *take_words(self, 1);
}

static tn_attr take_attr(reader *self) {
    const char *name = (const char *)(intptr_t)take(self);
    uint32_t type = (uint32_t)take(self);
    uint32_t count = (uint32_t)take(self);
    const int64_t *words = take_words(self, count);

    if (type == TN_VALUE_STRING)
        return (tn_attr){name, tn_string((const char *)words)};
    if (type == TN_VALUE_LIST)
        return (tn_attr){name, tn_list(words, count)};
    return (tn_attr){name, {.type = type, .i = *words}};
}

/* The view starts so far into the constant that negative strides stay inside. */
static void view_constant(tn_tensor *tensor, const tn_tensor *constant) {
    tensor->data = constant->data;
    tensor->flags = constant->flags;
    for (int32_t axis = 0; tensor->strides && axis < tensor->rank; axis++)
        if (tensor->strides[axis] < 0)
            tensor->byte_offset -=
                (uint64_t)((tensor->shape[axis] - 1) * tensor->strides[axis] * tn_dtype_size(tensor->dtype));
}

static const tn_tensor *take_operand(reader *self, const tn_tensor *constant, tn_tensor *tensor) {
    tn_dtype dtype = (tn_dtype)take(self);
    if (!dtype)
        return NULL;

    int64_t flags = take(self);
    int32_t rank = (int32_t)take(self);
    *tensor = tn_tensor_of(NULL, dtype, rank, take_words(self, rank));
    if (flags & HAS_STRIDES)
        tensor->strides = take_words(self, rank);
    if (constant && flags & IS_CONSTANT)
        view_constant(tensor, constant);

    if (flags & HAS_ELEMENTS) {
        tensor->data = self->free_elements;
        self->free_elements += tn_tensor_count(tensor);
        for (int64_t i = 0; i < tn_tensor_count(tensor); i++)
            store_word(tensor->data, dtype, i, take(self));
    }
    return tensor;
}

void read_signature(const int64_t *words, const tn_tensor *const *constants, request_builder *builder) {
    reader self = {words + 1, builder->elements};
    tn_request *request = &builder->request;
    *request = (tn_request){.size = sizeof *request,
                            .inputs = builder->inputs,
                            .outputs = builder->outputs,
                            .attrs = builder->attrs};
    request->op = ((const tn_schema *)(intptr_t)take(&self))->name;
    request->attr_count = (uint32_t)take(&self);
    request->input_count = (uint32_t)take(&self);
    request->output_count = (uint32_t)take(&self);

    for (uint32_t i = 0; i < request->attr_count; i++)
        builder->attrs[i] = take_attr(&self);
    for (uint32_t i = 0; i < request->input_count; i++)
        builder->inputs[i] = take_operand(&self, constants ? constants[i] : NULL, &builder->tensors[i]);
    for (uint32_t i = 0; i < request->output_count; i++)
        builder->outputs[i] = take_operand(&self, NULL, &builder->tensors[TN_MAX_INPUT_FIELDS + i]);
}
