#include "cache.h"

#include <stdlib.h>
#include <string.h>

#include <tenon/kernel/convert.h>

#include "base/hash.h"
#include "context.h"
#include "ops/attrs.h"
#include "plan.h"

/* A key is built before the call is validated, from the caller's words as they are. A call too odd to
 * describe gets no key, and takes the uncached path to its error. */
enum {
    MAX_STRING_BYTES = 256,
    TENSOR_WORDS = 2 + 2 * MAX_RANK,
    HOST_WORDS = MAX_LIST,
    VALUE_WORDS = 1 + MAX_LIST
};
enum {
    KEY_WORDS = 2 + MAX_INPUTS * (TENSOR_WORDS + HOST_WORDS) + MAX_OUTPUTS * TENSOR_WORDS +
                (MAX_ATTRS + 1) * VALUE_WORDS
};
_Static_assert(MAX_STRING_BYTES <= MAX_LIST * sizeof(uint64_t), "a string must fit where a list does");

/* Each put_ function returns the end of what it wrote, or NULL. */
static inline uint64_t *put_tensor(uint64_t *key, const tn_tensor *tensor) {
    if (!tensor) {
        *key = 0;
        return key + 1;
    }
    if (!is_readable(tensor) || tensor->size != sizeof *tensor || tensor->flags > TN_TENSOR_READ_ONLY)
        return NULL;
    *key++ = (uint64_t)tensor->dtype << 32 | (uint64_t)tensor->rank << 8 | tensor->flags << 2 |
             (tensor->strides ? 3 : 1);
    memcpy(key++, &tensor->device, sizeof *key);
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        *key++ = (uint64_t)tensor->shape[axis];
        if (tensor->strides)
            *key++ = (uint64_t)tensor->strides[axis];
    }
    return key;
}

static uint64_t *put_host_elements(uint64_t *key, const tn_tensor *tensor) {
    layout checked;
    if (layout_read(&checked, tensor, "") != TN_OK || check_host_input(&checked, "") != TN_OK ||
        checked.count > HOST_WORDS || !tn_dtype_is_integer(tensor->dtype))
        return NULL;
    for (int64_t i = 0; i < checked.count; i++)
        *key++ = (uint64_t)tn_load_integer(layout_element(&checked, i), tensor->dtype);
    return key;
}

static uint64_t *put_bytes(uint64_t *key, uint32_t type, const void *bytes, size_t size) {
    if (size > MAX_STRING_BYTES || (size && !bytes))
        return NULL;
    size_t words = (size + sizeof *key - 1) / sizeof *key;
    key[words] = 0;
    key[0] = (uint64_t)size << 32 | type;
    if (size)
        memcpy(key + 1, bytes, size);
    return key + 1 + words;
}

static inline uint64_t *put_value(uint64_t *key, const tn_value *value) {
    if (value->type == TN_VALUE_STRING)
        return put_bytes(key, value->type, value->string, value->string ? strlen(value->string) : 1);
    if (value->type == TN_VALUE_LIST)
        return put_bytes(key, value->type, value->list, value->count * sizeof *value->list);
    key[0] = value->type;
    key[1] = value->type == TN_VALUE_NONE ? 0 : value->u;
    return key + 2;
}

static uint64_t *put_call(uint64_t *key, const tn_context *context, const op_call *call, const char *list) {
    const tn_schema *schema = &call->op->schema;
    *key++ = (uintptr_t)call->op;
    *key++ = (uint64_t)context->default_dtype << 32 | call->input_count << 8 | call->output_count;
    const tn_field *const *field = schema->inputs;
    for (uint32_t i = 0; key && i < call->input_count; i++, field += field[1] != NULL) {
        key = put_tensor(key, call->inputs[i]);
        if (key && (*field)->flags & TN_FIELD_HOST && call->inputs[i])
            key = put_host_elements(key, call->inputs[i]);
    }
    for (uint32_t i = 0; key && i < call->output_count; i++)
        key = put_tensor(key, call->outputs[i]);
    for (uint32_t i = 0; key && schema->attrs[i]; i++)
        if (!(schema->attrs[i]->flags & TN_FIELD_RUN_TIME))
            key = put_value(key, &call->attrs[i]);
    return key && list ? put_bytes(key, TN_VALUE_STRING, list, strlen(list)) : key;
}

static cache_entry *set_of(plan_cache *cache, uint64_t hash) {
    return cache->sets[hash >> (64 - CACHE_SET_BITS)];
}

/* Returns a plan with a reference for the caller, or NULL. */
static tn_plan *find(tn_context *context, uint64_t hash, const uint64_t *key, size_t words) {
    tn_plan *found = NULL;
    cache_entry *entry = set_of(&context->cache, hash);
    pthread_mutex_lock(&context->lock);
    for (int way = 0; way < CACHE_WAYS; way++, entry++)
        if (entry->hash == hash && entry->key_words == words &&
            memcmp(entry->key, key, words * sizeof *key) == 0) {
            found = entry->plan;
            entry->last_use = ++context->cache.clock;
            atomic_fetch_add(&found->references, 1);
            break;
        }
    pthread_mutex_unlock(&context->lock);
    return found;
}

static void discard(cache_entry *entry) {
    if (entry->plan)
        plan_release(entry->plan);
    free(entry->key);
}

static tn_status insert(tn_context *context, uint64_t hash, const uint64_t *key, size_t words,
                        tn_plan *plan) {
    uint64_t *copy = malloc(words * sizeof *key);
    if (!copy)
        return out_of_memory();
    memcpy(copy, key, words * sizeof *key);
    atomic_fetch_add(&plan->references, 1);
    cache_entry *set = set_of(&context->cache, hash), *oldest = set;
    pthread_mutex_lock(&context->lock);
    for (int way = 1; way < CACHE_WAYS; way++)
        if (set[way].last_use < oldest->last_use)
            oldest = &set[way];
    cache_entry evicted = *oldest;
    *oldest = (cache_entry){
        .hash = hash, .last_use = ++context->cache.clock, .plan = plan, .key = copy, .key_words = words};
    pthread_mutex_unlock(&context->lock);
    discard(&evicted);
    return TN_OK;
}

void cache_clear(plan_cache *cache) {
    for (size_t set = 0; set < COUNT_OF(cache->sets); set++)
        for (int way = 0; way < CACHE_WAYS; way++)
            discard(&cache->sets[set][way]);
}

static tn_status run_cached(tn_context *context, const op_call *call, const tn_options *options) {
    const char *list = options ? options->backends : NULL;
    uint64_t key[KEY_WORDS], hash = 0;
    const uint64_t *end = put_call(key, context, call, list);
    size_t words = end ? (size_t)(end - key) : 0;
    for (size_t i = 0; i < words; i++)
        hash = hash_add(hash, key[i]);

    tn_status status = TN_OK;
    tn_plan *plan = words ? find(context, hash, key, words) : NULL;
    if (!plan) {
        tn_dtype default_dtype = (tn_dtype)(key[1] >> 32);
        TRY(plan_prepare(context, call, list, &plan));
        /* Another thread may have changed the default since the key was built. */
        if (words && plan->default_dtype == default_dtype)
            status = insert(context, hash, key, words, plan);
    }
    if (status == TN_OK)
        status = plan_run_tensors(plan, call, options);
    plan_release(plan);
    return status;
}

tn_status op_run(tn_context *context, op_call *call, const tn_options *options) {
    if (!context)
        return invalid("%s: the context is NULL", call->op->schema.name);
    if (!options)
        return run_cached(context, call, NULL);
    tn_options ours;
    TRY(options_read(options, &ours));
    if (ours.attr_count)
        TRY(blame(call->op, attrs_place(call->op, ours.attrs, ours.attr_count, false, call->attrs)));
    return run_cached(context, call, &ours);
}

tn_status tn_run(tn_context *context, const tn_request *request, const tn_options *options) {
    op_call call;
    TRY(request_read(request, NULL, &call));
    return op_run(context, &call, options);
}
