#include "op.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/kernel/convert.h>

static const op_type *const ops[] = {
#define OP(name) &op_##name,
#include "list.h"
#undef OP
};

const op_type *op_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        if (ops[i]->schema.name[0] == name[0] && strcmp(ops[i]->schema.name, name) == 0)
            return ops[i];
    return NULL;
}

tn_status op_require(const char *name, const op_type **found) {
    *found = name ? op_named(name) : NULL;
    if (*found)
        return TN_OK;
    text known = {""};
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        text_append_item(&known, ops[i]->schema.name);
    return invalid("unknown operator '%.64s'; the operators are %s", name ? name : "(NULL)", known.chars);
}

const tn_schema *tn_schema_at(uint32_t index) {
    return index < COUNT_OF(ops) ? &ops[index]->schema : NULL;
}

tn_status tn_schema_find(const char *name, const tn_schema **schema) {
    if (!schema)
        return null_argument("schema");
    const op_type *found;
    TRY(op_require(name, &found));
    *schema = &found->schema;
    return TN_OK;
}

output_shape *output_like(resolution *call, tn_dtype dtype, const tn_tensor *like) {
    output_shape *output = &call->outputs[0];
    output->dtype = dtype;
    output->rank = like->rank;
    memcpy(output->shape, like->shape, (size_t)like->rank * sizeof *like->shape);
    return output;
}

tn_status read_integers(const layout *from, const char *name, int64_t *list, int32_t *count,
                        int32_t capacity) {
    tn_dtype dtype = from->tensor.dtype;
    if (dtype != TN_I32 && dtype != TN_I64)
        return invalid("%s is %s; it must be i32 or i64", name, tn_dtype_name(dtype));
    if (from->count > capacity - *count)
        return invalid("%s has %" PRIu64 " elements; the limit is %d", name,
                       (uint64_t)from->count + (uint64_t)*count, capacity);
    for (int64_t i = 0; i < from->count; i++)
        list[(*count)++] = tn_load_integer(layout_element(from, i), dtype);
    return TN_OK;
}

tn_status require_dtype(const tn_tensor *tensor, const char *name, tn_dtype dtype, const char *whose) {
    if (!tensor || tensor->dtype == dtype)
        return TN_OK;
    return invalid("%s is %s, but %s is %s; they must have one dtype", name, tn_dtype_name(tensor->dtype),
                   whose, tn_dtype_name(dtype));
}

double round_to_float(tn_value number, tn_dtype dtype) {
    if (number.type == TN_VALUE_F64)
        return tn_round_float(number.f, dtype);
    if (dtype == TN_F64)
        return (double)exactly(number);
    return tn_round_float(
        number.type == TN_VALUE_I64 ? tn_i64_to_f64_odd(number.i) : tn_u64_to_f64_odd(number.u), dtype);
}

tn_status read_list(const layout *tensor, tn_value attribute, const char *name, int64_t list[MAX_LIST],
                    int32_t *count) {
    *count = tensor || given(attribute) ? 0 : -1;
    if (tensor)
        return read_integers(tensor, name, list, count, MAX_LIST);
    if (attribute.count > MAX_LIST)
        return invalid("%s has %u entries; the limit is %d", name, attribute.count, MAX_LIST);
    for (uint32_t i = 0; i < attribute.count; i++)
        list[(*count)++] = attribute.list[i];
    return TN_OK;
}

tn_status normalise_axes(int64_t *axes, int32_t count, const tn_tensor *of) {
    for (int32_t i = 0; i < count; i++) {
        if (axes[i] < -of->rank || axes[i] >= of->rank)
            return invalid("axis %" PRId64 " does not exist in shape %s", axes[i], SHAPE_OF(of));
        axes[i] += axes[i] < 0 ? of->rank : 0;
        for (int32_t earlier = 0; earlier < i; earlier++)
            if (axes[earlier] == axes[i])
                return invalid("axis %" PRId64 " is given twice", axes[i]);
    }
    return TN_OK;
}

tn_status broadcast(const tn_tensor *a, const tn_tensor *b, int32_t skipped, output_shape *to) {
    int32_t rank = a->rank > b->rank ? a->rank : b->rank;
    to->rank = rank > skipped ? rank - skipped : 0;
    for (int32_t back = skipped; back < rank; back++) {
        int64_t left = back < a->rank ? a->shape[a->rank - 1 - back] : 1,
                right = back < b->rank ? b->shape[b->rank - 1 - back] : 1;
        if (left != right && left != 1 && right != 1)
            return invalid("shapes %s and %s do not broadcast: %" PRId64 " meets %" PRId64, SHAPE_OF(a),
                           SHAPE_OF(b), left, right);
        to->shape[rank - 1 - back] = left == 1 ? right : left;
    }
    return TN_OK;
}

/* The shortest digits that read back as the same double. */
static text double_text(double number) {
    text result;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(result.chars, sizeof result.chars, "%.*g", digits, number);
        if (strtod(result.chars, NULL) == number)
            break;
    }
    return result;
}

text value_text(tn_value value) {
    text result = {""};
    switch (value.type) {
    case TN_VALUE_F64:
        return double_text(value.f);
    case TN_VALUE_I64:
        text_append(&result, "%" PRId64, value.i);
        break;
    case TN_VALUE_U64:
        text_append(&result, "%" PRIu64, value.u);
        break;
    case TN_VALUE_BOOL:
        text_append(&result, "%s", value.i ? "true" : "false");
        break;
    case TN_VALUE_STRING:
        text_append(&result, "'%.64s'", value.string ? value.string : "(NULL)");
        break;
    case TN_VALUE_DTYPE:
        text_append(&result, "%s",
                    tn_dtype_name((tn_dtype)value.u) ? tn_dtype_name((tn_dtype)value.u) : "an unknown dtype");
        break;
    case TN_VALUE_LIST:
        text_append(&result, "a list of %u", value.count);
        break;
    default:
        text_append(&result, "a value of unknown type %u", value.type);
    }
    return result;
}
