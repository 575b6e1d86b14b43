#include "results.h"

#include <string.h>

static void put_words(result_key *key, const void *words, int64_t count) {
    if (count > 0 && key->length + count <= KEY_WORDS)
        memcpy(key->words + key->length, words, (size_t)count * sizeof(int64_t));
    key->length += (int)count;
}

static void put_word(result_key *key, int64_t word) {
    put_words(key, &word, 1);
}

static void put_attribute(result_key *key, const tn_attr *attr) {
    const tn_value *value = &attr->value;
    put_word(key, (int64_t)attr->name);
    put_word(key, (int64_t)value->count << 32 | value->type);
    if (value->type == TN_VALUE_LIST) {
        put_words(key, value->list, value->count);
    } else if (value->type == TN_VALUE_STRING) {
        char padded[2 * sizeof(int64_t)] = {0};
        size_t length = strlen(value->string);
        memcpy(padded, value->string, length < sizeof padded ? length : 0);
        put_words(key, padded, length < sizeof padded ? 2 : KEY_WORDS);
    } else {
        put_word(key, value->i);
    }
}

static void make_key(const result_cache *cache, const tn_request *request, uint32_t output, result_key *key) {
    key->length = 0;
    /* Without an input, the context's default dtype may count. */
    if (request->input_count == 0 || !request->inputs[0])
        key->length = KEY_WORDS;

    put_word(key, output);
    for (uint32_t i = 0; i < request->input_count; i++) {
        const tn_tensor *input = request->inputs[i];
        put_word(key, input ? (int64_t)input->rank << 32 | input->dtype : 0);
        /* A host input's values may decide a shape, so such a call is not cached. */
        if (input)
            put_words(key, input->shape, cache->host_inputs >> i & 1 ? KEY_WORDS : input->rank);
    }
    for (uint32_t i = 0; i < request->attr_count; i++)
        put_attribute(key, &request->attrs[i]);
}

static PyObject *shape_and_dtype(const result_cache *cache, const tn_tensor *result) {
    PyObject *shape = PyTuple_New(result->rank);
    PyObject *code = PyLong_FromUnsignedLong(result->dtype);
    for (int32_t axis = 0; shape && axis < result->rank; axis++) {
        PyObject *length = PyLong_FromLongLong(result->shape[axis]);
        if (length)
            PyTuple_SetItem(shape, axis, length);
        else
            Py_CLEAR(shape);
    }

    PyObject *dtype = shape && code ? PyObject_GetItem(cache->dtypes, code) : NULL;
    PyObject *pair = dtype ? PyTuple_Pack(2, shape, dtype) : NULL;
    Py_XDECREF(shape);
    Py_XDECREF(code);
    Py_XDECREF(dtype);
    return pair;
}

static PyObject *find_result(const result_cache *cache, const result_key *key) {
    for (int i = 0; i < KEPT_RESULTS && key->length <= KEY_WORDS; i++)
        if (cache->answers[i] && key->length == cache->keys[i].length &&
            memcmp(key->words, cache->keys[i].words, (size_t)key->length * sizeof(int64_t)) == 0)
            return cache->answers[i];
    return NULL;
}

PyObject *describe_result(result_cache *cache, const tn_request *request, uint32_t output) {
    result_key key;
    make_key(cache, request, output, &key);
    PyObject *kept = find_result(cache, &key);
    if (kept)
        return Py_NewRef(kept);

    tn_tensor *result;
    tn_status status = native.output_describe(cache->context, request, output, &result);
    if (status != TN_OK)
        return raise_status(status);
    PyObject *described = shape_and_dtype(cache, result);
    PyObject *older = cache->answers[cache->oldest];
    native.tensor_destroy(result);

    cache->keys[cache->oldest] = key;
    cache->answers[cache->oldest] = Py_XNewRef(described);
    cache->oldest = (cache->oldest + 1) % KEPT_RESULTS;
    Py_XDECREF(older);
    return described;
}

void forget_results(result_cache *cache) {
    for (int i = 0; i < KEPT_RESULTS; i++)
        Py_CLEAR(cache->answers[i]);
}
