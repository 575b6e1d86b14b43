#include "folding.h"

#include <tenon/kernel/convert.h>

node *folded(trace *tracer, tn_dtype dtype, const shape *dims, const void *data) {
    node *added = add_node(tracer, FOLDED, dtype, dims, (node_list){0});
    specialize_shape(dims);
    added->data = data;
    return added;
}

int64_t folded_count(const node *x) {
    return specialize_shape(&x->shape);
}

void *mark_folded(trace *tracer, node *added) {
    void *data = allocate_in(tracer->memory, (size_t)(folded_count(added) * tn_dtype_size(added->dtype)));
    added->kind = FOLDED;
    added->operand_count = 0;
    added->data = data;
    added->elements = NULL;
    return data;
}

void set_elements(node *x, const dim *elements) {
    x->elements = elements;
    if (!has_symbolic_elements(x))
        x->elements = NULL;
}

node *folded_words(trace *tracer, tn_dtype dtype, const shape *dims, const dim *elements) {
    node *added = folded(tracer, dtype, dims, NULL);
    void *data = mark_folded(tracer, added);
    int64_t count = folded_count(added);
    for (int64_t i = 0; i < count; i++)
        store_word(data, dtype, i, elements[i].traced);
    set_elements(added, copy_into(tracer->memory, elements, (size_t)count * sizeof *elements));
    return added;
}

node *folded_scalar(trace *tracer, tn_dtype dtype, double number) {
    node *added = folded(tracer, dtype, &(shape){0}, NULL);
    tn_tensor source = tn_tensor_of(&number, TN_F64, 0, NULL);
    tn_tensor target = tn_tensor_of(mark_folded(tracer, added), dtype, 0, NULL);
    check(tn_cast(tracer->tenon->internal_context, &source, &target, NULL));
    return added;
}

/* ---- Ranges ---- */

/* The dtype is a constant in each call of this, so that the compiler can vectorise the loop. */
static inline __attribute__((always_inline)) void fill_as(char *elements, tn_dtype dtype, int64_t count,
                                                          int64_t start, int64_t step) {
    double first = tn_f64_from_bits((uint64_t)start), delta = tn_f64_from_bits((uint64_t)step);
    for (int64_t i = 0; i < count; i++, elements += tn_dtype_size(dtype))
        if (tn_dtype_is_float(dtype))
            tn_store_float(elements, dtype, first + (double)i * delta);
        else
            tn_store_integer(elements, dtype, (int64_t)((uint64_t)start + (uint64_t)i * (uint64_t)step));
}

void fill_range(void *elements, tn_dtype dtype, int64_t count, int64_t start, int64_t step) {
    if (dtype == TN_I64)
        fill_as(elements, TN_I64, count, start, step);
    else if (dtype == TN_F32)
        fill_as(elements, TN_F32, count, start, step);
    else
        fill_as(elements, dtype, count, start, step);
}

/* Only a short range of integers keeps a symbolic start or step. */
static void fold_range(trace *tracer, node *x) {
    dim start = x->range.start, step = x->range.step;
    int64_t count = folded_count(x);
    fill_range(mark_folded(tracer, x), x->dtype, count, start.traced, step.traced);
    if (tn_dtype_is_float(x->dtype) || count > MAX_FOLDED_NUMEL) {
        specialize(start);
        specialize(step);
        return;
    }

    dim *elements = NEW(tracer->memory, dim, count);
    for (int64_t i = 0; i < count; i++)
        elements[i] = dim_add(start, dim_mul(fixed(i), step));
    set_elements(x, elements);
}

static bool is_small(const node *x) {
    return is_fixed_shape(&x->shape) && folded_count(x) <= MAX_FOLDED_NUMEL;
}

node *range_of_shape(trace *tracer, tn_dtype dtype, const shape *dims, dim start, dim step) {
    node *added = add_node(tracer, RANGE, dtype, dims, (node_list){0});
    added->range.start = start;
    added->range.step = step;

    bool folds_freely = !tn_dtype_is_float(dtype) || (is_fixed(start) && is_fixed(step));
    if (is_small(added) && folds_freely)
        fold_range(tracer, added);
    return added;
}

node *range(trace *tracer, tn_dtype dtype, dim count, dim start, dim step) {
    return range_of_shape(tracer, dtype, &SHAPE(count), start, step);
}

/* ---- Deciding ---- */

bool is_folded_operand(trace *tracer, node *x) {
    if (x->kind == RANGE && tracer->folding == FOLD_ALWAYS)
        fold_range(tracer, x);
    return x->kind == FOLDED;
}

bool should_fold(trace *tracer, const node *added) {
    for (int32_t i = 0; i < added->operand_count; i++)
        if (added->operands[i] && !is_folded_operand(tracer, added->operands[i]))
            return false;
    return tracer->folding == FOLD_ALWAYS || (tracer->folding == FOLD_SMALL && is_small(added));
}

/* ---- Reading ---- */

const dim *elements_of(trace *tracer, const node *x) {
    if (x->elements)
        return x->elements;
    int64_t count = folded_count(x);
    dim *elements = NEW(tracer->memory, dim, count);
    for (int64_t i = 0; i < count; i++)
        elements[i] = fixed(load_word(x->data, x->dtype, i));
    return elements;
}

bool has_symbolic_elements(const node *x) {
    for (int64_t i = x->elements ? folded_count(x) : 0; i-- > 0;)
        if (!is_fixed(x->elements[i]))
            return true;
    return false;
}

void specialize_elements(const node *x) {
    for (int64_t i = x->elements ? folded_count(x) : 0; i-- > 0;)
        specialize(x->elements[i]);
}

const dim *known_elements(trace *tracer, node *source) {
    if (source->kind == RANGE)
        fold_range(tracer, source);
    if (source->kind != FOLDED)
        fail(TN_UNSUPPORTED, "an input that decides a shape is not known before the run");
    return elements_of(tracer, source);
}

/* Specialises the word. */
static int64_t as_integer(dim word, tn_dtype dtype) {
    int64_t value = specialize(word);
    return tn_dtype_is_float(dtype) ? tn_saturate(tn_f64_from_bits((uint64_t)value), TN_I64) : value;
}

size_list sizes_in(trace *tracer, node *list) {
    if (!list)
        return (size_list){0};
    if (dim_less(fixed(INT32_MAX), node_numel(list)))
        invalid("an input of shape %s is too long for a list", SHAPE_TEXT(&list->shape));
    const dim *words = known_elements(tracer, list);
    uint32_t count = (uint32_t)folded_count(list);
    if (!tn_dtype_is_float(list->dtype))
        return (size_list){true, count, words};

    dim *integers = NEW(tracer->memory, dim, count);
    for (uint32_t i = 0; i < count; i++)
        integers[i] = fixed(as_integer(words[i], list->dtype));
    return (size_list){true, count, integers};
}

tn_value integers_in(trace *tracer, node *list) {
    size_list sizes = sizes_in(tracer, list);
    int64_t *integers = NEW(tracer->memory, int64_t, sizes.count);
    for (uint32_t i = 0; i < sizes.count; i++)
        integers[i] = specialize(sizes.items[i]);
    return sizes.is_given ? tn_list(integers, sizes.count) : tn_none();
}

dim word_in(trace *tracer, node *scalar) {
    if (!has_one_element(&scalar->shape))
        invalid("an input has the shape %s, and must have one element", SHAPE_TEXT(&scalar->shape));
    return known_elements(tracer, scalar)[0];
}

int64_t integer_in(trace *tracer, node *scalar) {
    return as_integer(word_in(tracer, scalar), scalar->dtype);
}

bool is_folded_scalar(const node *x) {
    return x && x->kind == FOLDED && !tn_dtype_is_complex(x->dtype) && folded_count(x) == 1 &&
           !has_symbolic_elements(x);
}

double scalar_value(const node *x) {
    return tn_dtype_is_float(x->dtype) ? tn_load_float(x->data, x->dtype)
                                       : (double)tn_load_integer(x->data, x->dtype);
}
