#include "cache_key.h"

#include <string.h>

#include <tenon/kernel/convert.h>

#include "base/hash.h"
#include "validate.h"

/* A tensor's first word has these bits, and then its flags, rank and dtype. */
enum { IS_PRESENT = 1, HAS_STRIDES = 2 };

/* Each put_ function returns the end of what it wrote, or NULL for a call that no key can describe. */
static inline uint64_t *put_tensor(uint64_t *key, const tn_tensor *tensor) {
    if (!tensor) {
        *key = 0;
        return key + 1;
    }
    if (!is_readable(tensor) || tensor->size != sizeof *tensor || tensor->flags > KNOWN_TENSOR_FLAGS)
        return NULL;

    *key++ = (uint64_t)tensor->dtype << 32 | (uint64_t)tensor->rank << 8 | tensor->flags << 2 |
             (tensor->strides ? IS_PRESENT | HAS_STRIDES : IS_PRESENT);
    memcpy(key++, &tensor->device, sizeof *key);

    /* A cached plan holds its constant, so no other constant can get this address while the key exists. */
    if (tensor->flags & TN_TENSOR_CONSTANT) {
        *key++ = (uintptr_t)tensor->data;
        *key++ = tensor->byte_offset;
    }

    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        *key++ = (uint64_t)tensor->shape[axis];
        if (tensor->strides)
            *key++ = (uint64_t)tensor->strides[axis];
    }
    return key;
}

static uint64_t *put_host_elements(uint64_t *key, const tn_tensor *tensor) {
    checked_tensor checked;
    if (tensor->flags & TN_TENSOR_CONSTANT)
        return NULL;
    if (tensor_check(&checked, tensor, "") != TN_OK || check_host_input(&checked, "") != TN_OK ||
        checked.count > TN_MAX_LIST || !tn_dtype_is_integer(tensor->dtype))
        return NULL;

    for (int64_t i = 0; i < checked.count; i++)
        *key++ = (uint64_t)tn_load_integer(tn_element_at(&checked.tensor, i), tensor->dtype);
    return key;
}

static uint64_t *put_bytes(uint64_t *key, uint32_t type, const void *bytes, size_t size) {
    if (size > TN_MAX_LIST * sizeof *key || (size && !bytes))
        return NULL;

    size_t words = (size + sizeof *key - 1) / sizeof *key;
    key[words] = 0; /* The bytes may not fill the last word. */
    key[0] = (uint64_t)size << 32 | type;
    if (size)
        memcpy(key + 1, bytes, size);
    return key + 1 + words;
}

static inline uint64_t *put_value(uint64_t *key, const tn_value *value) {
    if (value->type == TN_VALUE_STRING)
        return value->string ? put_bytes(key, value->type, value->string, strlen(value->string)) : NULL;
    if (value->type == TN_VALUE_LIST)
        return put_bytes(key, value->type, value->list, value->count * sizeof *value->list);
    key[0] = value->type;
    key[1] = value->type == TN_VALUE_NONE ? 0 : value->u;
    return key + 2;
}

static uint64_t *put_inputs(uint64_t *key, const op_call *call) {
    const tn_field *const *field = call->op->schema.inputs;
    for (uint32_t i = 0; key && i < call->input_count; i++) {
        key = put_tensor(key, call->inputs[i]);
        if (key && (*field)->flags & TN_FIELD_HOST && call->inputs[i])
            key = put_host_elements(key, call->inputs[i]);
        if (field[1])
            field++; /* The last field also serves the repeats of a variadic input. */
    }
    return key;
}

static uint64_t *put_call(uint64_t *key, const op_call *call, tn_dtype default_dtype, const char *backends) {
    const tn_field *const *attrs = call->op->schema.attrs;
    *key++ = (uintptr_t)call->op;
    *key++ = (uint64_t)default_dtype << 32 | call->input_count << 8 | call->output_count;

    key = put_inputs(key, call);
    for (uint32_t i = 0; key && i < call->output_count; i++)
        key = put_tensor(key, call->outputs[i]);
    for (uint32_t i = 0; key && attrs[i]; i++)
        if (!(attrs[i]->flags & TN_FIELD_RUN_TIME))
            key = put_value(key, &call->attrs[i]);
    if (key && backends)
        key = put_bytes(key, TN_VALUE_STRING, backends, strlen(backends));
    return key;
}

bool cache_key_build(cache_key *key, const op_call *call, tn_dtype default_dtype, const char *backends) {
    const uint64_t *end = put_call(key->words, call, default_dtype, backends);
    if (!end)
        return false;
    key->length = (size_t)(end - key->words);

    /* The processor overlaps two independent chains of multiplications. */
    uint64_t even = key->length % 2 ? hash_add(0, end[-1]) : 0;
    uint64_t odd = 0;
    for (const uint64_t *pair = key->words; pair + 1 < end; pair += 2) {
        even = hash_add(even, pair[0]);
        odd = hash_add(odd, pair[1]);
    }
    key->hash = hash_add(even, odd);
    return true;
}
