#include "resolve.h"

#include <string.h>

#include <tenon/kernel/convert.h>

tn_output_shape *output_like(tn_resolution *call, tn_dtype dtype, const tn_tensor *like) {
    tn_output_like(&call->outputs[0], like);
    call->outputs[0].dtype = dtype;
    return &call->outputs[0];
}

tn_status read_integers(const tn_tensor *tensor, const char *name, int64_t *list, int32_t *count,
                        int32_t capacity) {
    if (tensor->dtype != TN_I32 && tensor->dtype != TN_I64)
        return invalid("%s is %s; it must be i32 or i64", name, tn_dtype_name(tensor->dtype));
    int64_t length = tn_tensor_count(tensor);
    if (length > capacity - *count)
        return invalid("%s has %" PRIu64 " elements; the limit is %d", name,
                       (uint64_t)length + (uint64_t)*count, capacity);

    for (int64_t i = 0; i < length; i++)
        list[(*count)++] = tn_load_integer(tn_element_at(tensor, i), tensor->dtype);
    return TN_OK;
}

tn_status require_dtype(const tn_tensor *tensor, const char *name, tn_dtype dtype, const char *whose) {
    if (!tensor || tensor->dtype == dtype)
        return TN_OK;
    return invalid("%s is %s, but %s is %s; they must have one dtype", name, tn_dtype_name(tensor->dtype),
                   whose, tn_dtype_name(dtype));
}

tn_status read_list(const tn_tensor *tensor, tn_value attribute, const char *name, int64_t list[TN_MAX_LIST],
                    int32_t *count) {
    *count = tensor || given(attribute) ? 0 : -1;
    if (tensor)
        return read_integers(tensor, name, list, count, TN_MAX_LIST);

    if (attribute.count > TN_MAX_LIST)
        return invalid("%s has %u entries; the limit is %d", name, attribute.count, TN_MAX_LIST);
    for (uint32_t i = 0; i < attribute.count; i++)
        list[(*count)++] = attribute.list[i];
    return TN_OK;
}

tn_status normalise_axes(int64_t *axes, int32_t count, const tn_tensor *tensor) {
    for (int32_t i = 0; i < count; i++) {
        if (axes[i] < -tensor->rank || axes[i] >= tensor->rank)
            return invalid("axis %" PRId64 " does not exist in shape %s", axes[i], SHAPE_OF(tensor));
        if (axes[i] < 0)
            axes[i] += tensor->rank;
        for (int32_t earlier = 0; earlier < i; earlier++)
            if (axes[earlier] == axes[i])
                return invalid("axis %" PRId64 " is given twice", axes[i]);
    }
    return TN_OK;
}

/* The length of the axis `back` places before the last, or 1 past the first. */
static int64_t length_from_back(const tn_tensor *tensor, int32_t back) {
    return back < tensor->rank ? tensor->shape[tensor->rank - 1 - back] : 1;
}

tn_status broadcast(const tn_tensor *a, const tn_tensor *b, int32_t skipped, tn_output_shape *result) {
    int32_t rank = a->rank > b->rank ? a->rank : b->rank;
    result->rank = 0;
    for (int32_t back = skipped; back < rank; back++) {
        int64_t left = length_from_back(a, back);
        int64_t right = length_from_back(b, back);
        if (left != right && left != 1 && right != 1)
            return invalid("shapes %s and %s do not broadcast: %" PRId64 " meets %" PRId64, SHAPE_OF(a),
                           SHAPE_OF(b), left, right);
        result->shape[rank - 1 - back] = left == 1 ? right : left;
        result->rank++;
    }
    return TN_OK;
}

tn_status require_broadcast(const tn_tensor *tensor, const char *name, const tn_output_shape *whole,
                            const char *whose) {
    if (!tensor)
        return TN_OK;

    bool fits = tensor->rank <= whole->rank;
    for (int32_t back = 0; fits && back < tensor->rank; back++) {
        int64_t length = length_from_back(tensor, back);
        fits = length == 1 || length == whole->shape[whole->rank - 1 - back];
    }

    if (fits)
        return TN_OK;
    return invalid("%s is %s, which does not broadcast to %s, the shape of %s", name, SHAPE_OF(tensor),
                   SHAPE_OF(whole), whose);
}

tn_status require_broadcast_like(const tn_tensor *tensor, const char *name, const tn_output_shape *whole,
                                 const char *whose) {
    TRY(require_dtype(tensor, name, whole->dtype, whose));
    return require_broadcast(tensor, name, whole, whose);
}

tn_status resolve_axis(tn_value attribute, const tn_tensor *tensor, tn_value *param) {
    *param = attribute;
    return normalise_axes(&param->i, 1, tensor);
}

tn_status resolve_choice(tn_value attribute, const char *name, const char *const *choices, tn_value *param) {
    int64_t count = 0;
    for (; choices[count]; count++)
        if (strcmp(attribute.string, choices[count]) == 0) {
            *param = tn_i64(count);
            return TN_OK;
        }

    text others = {""};
    for (int64_t i = 0; i < count - 1; i++)
        text_append_item(&others, choices[i]);
    return invalid("%s is %s; it must be %s or %s", name, value_text(attribute).chars, others.chars,
                   choices[count - 1]);
}

tn_status read_onnx_float_type(tn_value attribute, const char *name, tn_dtype *dtype) {
    static const tn_dtype by_number[] = {[1] = TN_F32, [10] = TN_F16, [11] = TN_F64, [16] = TN_BF16};
    *dtype = attribute.u < COUNT_OF(by_number) ? by_number[attribute.u] : 0;
    if (*dtype)
        return TN_OK;
    return invalid("%s is %" PRId64
                   "; it must be one of ONNX's numbers 1 (f32), 10 (f16), 11 (f64) and 16 (bf16)",
                   name, attribute.i);
}

tn_status resolve_weights_dtype(tn_resolution *call, const char *name, const char *first_name) {
    const tn_tensor *weights = call->inputs[1];
    if (call->dtype != TN_F32 || (weights->dtype != TN_F16 && weights->dtype != TN_BF16))
        return require_dtype(weights, name, call->dtype, first_name);
    require_version(call, 2);
    return TN_OK;
}

tn_status require_indices(const tn_tensor *tensor, const char *name) {
    if (!tensor || tensor->dtype == TN_I32 || tensor->dtype == TN_I64)
        return TN_OK;
    return invalid("%s is %s; it must be i32 or i64", name, tn_dtype_name(tensor->dtype));
}

tn_status require_8_bits(const tn_tensor *tensor, const char *name) {
    if (!tensor || tensor->dtype == TN_I8 || tensor->dtype == TN_U8)
        return TN_OK;
    return invalid("%s is %s; it must be one of i8, u8", name, tn_dtype_name(tensor->dtype));
}

tn_status require_f32(const tn_tensor *tensor, const char *name) {
    if (!tensor || tensor->dtype == TN_F32)
        return TN_OK;
    return invalid("%s is %s; it must be f32", name, tn_dtype_name(tensor->dtype));
}

tn_status require_one_element(const tn_tensor *tensor, const char *name) {
    if (!tensor || tn_tensor_count(tensor) == 1)
        return TN_OK;
    return invalid("%s has shape %s; it must have one element", name, SHAPE_OF(tensor));
}

tn_status check_range(const tn_call *call, const tn_tensor *values, const char *name, int64_t highest,
                      const char *limit) {
    for (int64_t position = 0, count = tn_tensor_count(values); position < count; position++) {
        int64_t value = tn_load_integer(tn_element_at(values, position), values->dtype);
        if (value < 0 || value > highest)
            return tn_fail(call->host, TN_FAILED,
                           "%s holds %" PRId64 " at position %" PRId64 ", but %s allows only 0 to %" PRId64,
                           name, value, position, limit, highest);
    }
    return TN_OK;
}
