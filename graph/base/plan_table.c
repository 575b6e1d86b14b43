#include "plan_table.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"

static shared_plan **bucket_of(plan_table *table, uint64_t hash) {
    return &table->buckets[hash >> (64 - PLAN_BUCKET_BITS)];
}

/* A new entry is not in the table yet, and has no references. */
static shared_plan *find_or_allocate(plan_table *table, const int64_t *key, int32_t count) {
    size_t bytes = (size_t)count * sizeof *key;
    uint64_t hash = 0;
    for (int32_t i = 0; i < count; i++)
        hash = hash_add(hash, (uint64_t)key[i]);

    for (shared_plan *entry = *bucket_of(table, hash); entry; entry = entry->next)
        if (entry->hash == hash && entry->word_count == count && memcmp(entry->key, key, bytes) == 0)
            return entry;

    shared_plan *entry = allocate_or_fail(sizeof *entry + bytes);
    entry->hash = hash;
    entry->word_count = count;
    memcpy(entry->key, key, bytes);
    return entry;
}

/* Adds a new entry to the table, given the status of making its plan. */
static void insert(plan_table *table, shared_plan *entry, tn_status status) {
    if (status != TN_OK) {
        free(entry);
        fail(status, "%s", tn_last_error());
    }
    entry->next = *bucket_of(table, entry->hash);
    *bucket_of(table, entry->hash) = entry;
}

shared_plan *share_probe(plan_table *table, const engine *tenon, const int64_t *words, int32_t count,
                         const tn_tensor *const *constants) {
    shared_plan *entry = find_or_allocate(table, words, count);
    if (entry->references++ > 0)
        return entry;

    request_builder builder;
    read_signature(words, constants, &builder);
    if (words[0] == INTERNAL)
        insert(table, entry, tn_prepare(tenon->internal_context, &builder.request, NULL, &entry->plan));
    else
        insert(table, entry,
               tn_plan_probe(tenon->context, &builder.request, &tenon->options, tenon->devices[words[0]].id,
                             &entry->plan));
    return entry;
}

static tn_status make_plan(const engine *tenon, const shared_plan *probe, const constant_view *inputs,
                           tn_plan **plan) {
    const tn_tensor *constants[TN_MAX_INPUT_FIELDS];
    for (int32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        constants[i] = inputs[i].constant;

    request_builder builder;
    read_signature(probe->key, constants, &builder);
    for (size_t i = 0; i < COUNT_OF(builder.tensors); i++) {
        bool is_input = i < builder.request.input_count;
        if (is_input && constants[i])
            builder.tensors[i].byte_offset = (uint64_t)inputs[i].offset;

        /* Of the other operands, only the inputs that stay on the host have data. */
        bool stays_on_host = is_input && builder.inputs[i] && !constants[i] && builder.tensors[i].data;
        if (!stays_on_host)
            builder.tensors[i].device = tenon->devices[probe->key[0]].id;
    }

    if (probe->plan)
        return tn_plan_bind(probe->plan, builder.inputs, plan);
    return tn_prepare(tenon->context, &builder.request, &tenon->options, plan);
}

shared_plan *share_plan(plan_table *table, const engine *tenon, shared_plan *probe,
                        const constant_view inputs[TN_MAX_INPUT_FIELDS]) {
    int64_t key[2 + 2 * TN_MAX_INPUT_FIELDS] = {BOUND_PLAN, (intptr_t)probe};
    int32_t count = 2;
    for (const constant_view *input = inputs; input < inputs + TN_MAX_INPUT_FIELDS; input++)
        if (input->constant) {
            key[count++] = (intptr_t)input->constant->data;
            key[count++] = input->offset;
        }

    shared_plan *entry = find_or_allocate(table, key, count);
    if (entry->references++ > 0)
        return entry;

    insert(table, entry, make_plan(tenon, probe, inputs, &entry->plan));
    entry->probe = probe;
    probe->references++;
    return entry;
}

void release_plan(plan_table *table, shared_plan *entry) {
    if (!entry || --entry->references > 0)
        return;

    shared_plan **link = bucket_of(table, entry->hash);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    tn_plan_destroy(entry->plan);
    release_plan(table, entry->probe);
    free(entry);
}
