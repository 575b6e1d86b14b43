#include "precompute.h"

#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "folding.h"
#include "views.h"
#include "weights.h"

/* An expression, spelt out in words. Equal recipes give equal values. */
enum { MAX_RECIPE_WORDS = 1024 };
typedef struct recipe {
    int64_t words[MAX_RECIPE_WORDS];
    size_t count;
    int64_t max_bytes;  /* Of any one value, even a broadcast: folding makes each value dense. */
    int64_t bytes_left; /* Of weights that may still be read. Below 0, the expression is no recipe. */
} recipe;

static void add_bytes(recipe *spelt, const void *bytes, size_t size) {
    const size_t words = (size + sizeof(int64_t) - 1) / sizeof(int64_t);
    if (words > MAX_RECIPE_WORDS - spelt->count) {
        spelt->bytes_left = -1;
    } else if (size > 0) {
        memcpy(spelt->words + spelt->count, bytes, size);
        spelt->count += words;
    }
}

static void add_word(recipe *spelt, int64_t word) {
    add_bytes(spelt, &word, sizeof word);
}

/* A size that may change makes the expression no recipe. */
static void add_dims(recipe *spelt, const dim *items, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (is_fixed(items[i]))
            add_word(spelt, specialize(items[i]));
        else
            spelt->bytes_left = -1;
}

static void add_operation(recipe *spelt, operation op) {
    add_bytes(spelt, op.name, strlen(op.name) + 1);
    add_word(spelt, op.attr_count);
    for (const tn_attr *attr = op.attrs; attr < op.attrs + op.attr_count; attr++) {
        add_bytes(spelt, attr->name, strlen(attr->name) + 1);
        add_word(spelt, (int64_t)attr->value.count << 32 | attr->value.type);
        if (attr->value.type == TN_VALUE_STRING)
            add_bytes(spelt, attr->value.string, strlen(attr->value.string) + 1);
        else if (attr->value.type == TN_VALUE_LIST)
            add_bytes(spelt, attr->value.list, attr->value.count * sizeof(int64_t));
        else
            add_word(spelt, attr->value.i);
    }
}

static void add_own_part(recipe *spelt, const node *x) {
    const size_t axes_bytes = (size_t)x->shape.rank * sizeof(int64_t);
    if (x->kind == WEIGHT) {
        add_word(spelt, (int64_t)(uintptr_t)x->weight);
        spelt->bytes_left -= weight_bytes(x->weight);
    } else if (x->kind == FOLDED && !has_symbolic_elements(x)) {
        add_bytes(spelt, x->data, (size_t)(folded_count(x) * tn_dtype_size(x->dtype)));
    } else if (x->kind == CALL && x->call.output_count == 1 && !x->call.op.vendors_schema) {
        add_operation(spelt, x->call.op);
    } else if (x->kind == CONCAT) {
        add_word(spelt, x->axis);
    } else if (x->kind == TRANSPOSE) {
        add_bytes(spelt, x->order, axes_bytes);
    } else if (x->kind == SLICE) {
        add_dims(spelt, x->slice.starts, x->shape.rank);
        add_bytes(spelt, x->slice.steps, axes_bytes);
    } else if (x->kind != RESHAPE && x->kind != EXPAND) {
        spelt->bytes_left = -1;
    }
}

static void spell(recipe *spelt, const node *x) {
    if (!x) {
        add_word(spelt, -1);
        return;
    }

    add_word(spelt, (int64_t)x->dtype << 32 | x->kind << 8 | x->shape.rank);
    add_word(spelt, x->operand_count);
    add_dims(spelt, x->shape.axes, x->shape.rank);
    if (spelt->bytes_left >= 0 && specialize(dense_bytes(x->dtype, &x->shape)) > spelt->max_bytes)
        spelt->bytes_left = -1;
    add_own_part(spelt, x);
    for (int32_t i = 0; i < x->operand_count && spelt->bytes_left >= 0; i++)
        spell(spelt, x->operands[i]);
}

/* ---- Evaluating: each node is made again on folded operands, and so is folded. ---- */

static node *read_weight(trace *tracer, const node *x) {
    void *values = allocate_in(tracer->memory, (size_t)weight_bytes(x->weight));
    weight_read(tracer->tenon, x->weight, values);
    return folded(tracer, x->dtype, &x->shape, values);
}

static node *evaluated(trace *tracer, node *x, const node *source, node *replacement) {
    if (x && x == source)
        return replacement;
    if (!x || x->kind == FOLDED)
        return x;
    if (x->kind == WEIGHT)
        return read_weight(tracer, x);

    node **operands = NEW(tracer->memory, node *, x->operand_count);
    for (int32_t i = 0; i < x->operand_count; i++)
        operands[i] = evaluated(tracer, x->operands[i], source, replacement);
    if (x->kind == RESHAPE && same_shape(&x->shape, &x->operands[0]->shape))
        return operands[0];
    return remade(tracer, x, (node_list){operands, x->operand_count});
}

node *folded_with(trace *tracer, node *x, const node *source, node *replacement) {
    const fold_mode before = tracer->folding;
    tracer->folding = FOLD_ALWAYS;
    node *result = evaluated(tracer, x, source, replacement);
    tracer->folding = before;
    return result;
}

static weight *weight_of_recipe(trace *tracer, node *x, const recipe *spelt) {
    const size_t recipe_bytes = spelt->count * sizeof *spelt->words;
    for (weight *known = *tracer->weights; known; known = known->next)
        if (known->recipe_bytes == recipe_bytes && memcmp(known->recipe, spelt->words, recipe_bytes) == 0)
            return known;

    const node *result = folded_with(tracer, x, NULL, NULL);
    const size_t bytes = (size_t)specialize(dense_bytes(x->dtype, &x->shape));
    tensor_axes axes;
    void *values = memcpy(allocate_or_fail(bytes), result->data, bytes);
    weight *added = weight_create(
        tracer->tenon, tracer->weights,
        (borrowed_values){traced_tensor(values, x->dtype, &x->shape, NULL, &axes), free, values});
    added->recipe = memcpy(allocate_or_fail(recipe_bytes), spelt->words, recipe_bytes);
    added->recipe_bytes = recipe_bytes;
    return added;
}

node *precomputed(trace *tracer, node *x, int64_t max_bytes) {
    if (x->depends_on_inputs)
        return NULL;
    recipe spelt = {.max_bytes = max_bytes, .bytes_left = max_bytes};
    spell(&spelt, x);
    if (spelt.bytes_left < 0)
        return NULL;
    if (specialize_shape(&x->shape) <= MAX_FOLDED_NUMEL)
        return folded_with(tracer, x, NULL, NULL);

    weight *values = weight_of_recipe(tracer, x, &spelt);
    node *result = add_node(tracer, WEIGHT, x->dtype, &x->shape, (node_list){0});
    result->weight = values;
    return result;
}
