#include "known.h"

term *known(trace *tracer, tn_dtype dtype, const shape *of, const void *data) {
    term *added = add_term(tracer, KNOWN, dtype, of, (term_list){0});
    added->data = data;
    return added;
}

term *known_integers(trace *tracer, const shape *of, const int64_t *items) {
    return known(tracer, TN_I64, of, copy_into(tracer->memory, items, (size_t)count_of(of) * sizeof *items));
}

static const void *converted(trace *tracer, tn_tensor source, tn_dtype dtype) {
    void *data = allocate_in(tracer->memory, (size_t)(tn_tensor_count(&source) * tn_dtype_size(dtype)));
    tn_tensor target = tn_tensor_of(data, dtype, source.rank, source.shape);
    check(tn_cast(tracer->tenon->housekeeping, &source, &target, NULL));
    return data;
}

term *known_as(trace *tracer, tn_dtype dtype, tn_tensor values) {
    shape of = shape_from(values.shape, values.rank);
    return known(tracer, dtype, &of, converted(tracer, values, dtype));
}

term *known_scalar(trace *tracer, tn_dtype dtype, double number) {
    return known_as(tracer, dtype, tn_tensor_of(&number, TN_F64, 0, NULL));
}

void *make_known(trace *tracer, term *computed) {
    void *data = allocate_in(tracer->memory, (size_t)bytes_in(computed));
    computed->kind = KNOWN;
    computed->operand_count = 0;
    computed->data = data;
    return data;
}

bool should_compute(const trace *tracer, const term *added) {
    for (int32_t i = 0; i < added->operand_count; i++)
        if (added->operands[i] && added->operands[i]->kind != KNOWN)
            return false;
    return elements_in(added) <= tracer->max_known;
}

static const void *elements_as(trace *tracer, const term *source, tn_dtype dtype) {
    if (source->kind != KNOWN)
        fail(TN_UNSUPPORTED, "an input that decides a shape is not known before the run");
    if (source->dtype == dtype)
        return source->data;
    return converted(tracer, tensor_at(source->data, source->dtype, &source->shape, NULL), dtype);
}

tn_value integers_in(trace *tracer, const term *list) {
    if (!list)
        return tn_none();
    if (elements_in(list) > INT32_MAX)
        invalid("an input of shape %s is too long for a list", SHAPE_TEXT(&list->shape));
    return tn_list(elements_as(tracer, list, TN_I64), (uint32_t)elements_in(list));
}

static const void *only_element(trace *tracer, const term *scalar, tn_dtype dtype) {
    if (elements_in(scalar) != 1)
        invalid("an input has the shape %s, and must have one element", SHAPE_TEXT(&scalar->shape));
    return elements_as(tracer, scalar, dtype);
}

int64_t integer_in(trace *tracer, const term *scalar) {
    return *(const int64_t *)only_element(tracer, scalar, TN_I64);
}

double real_in(trace *tracer, const term *scalar) {
    return *(const double *)only_element(tracer, scalar, TN_F64);
}

bool is_known_scalar(const term *tested) {
    return tested && tested->kind == KNOWN && elements_in(tested) == 1;
}
