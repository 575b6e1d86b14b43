#include "folding.h"

node *folded(trace *tracer, tn_dtype dtype, const shape *dims, const void *data) {
    node *added = add_node(tracer, FOLDED, dtype, dims, (node_list){0});
    added->data = data;
    return added;
}

node *folded_integers(trace *tracer, const shape *dims, const int64_t *items) {
    return folded(tracer, TN_I64, dims,
                  copy_into(tracer->memory, items, (size_t)numel(dims) * sizeof *items));
}

static const void *converted(trace *tracer, tn_tensor source, tn_dtype dtype) {
    void *data = allocate_in(tracer->memory, (size_t)(tn_tensor_count(&source) * tn_dtype_size(dtype)));
    tn_tensor target = tn_tensor_of(data, dtype, source.rank, source.shape);
    check(tn_cast(tracer->tenon->internal_context, &source, &target, NULL));
    return data;
}

node *folded_as(trace *tracer, tn_dtype dtype, tn_tensor values) {
    shape dims = shape_from(values.shape, values.rank);
    return folded(tracer, dtype, &dims, converted(tracer, values, dtype));
}

node *folded_scalar(trace *tracer, tn_dtype dtype, double number) {
    return folded_as(tracer, dtype, tn_tensor_of(&number, TN_F64, 0, NULL));
}

void *mark_folded(trace *tracer, node *added) {
    void *data = allocate_in(tracer->memory, (size_t)node_bytes(added));
    added->kind = FOLDED;
    added->operand_count = 0;
    added->data = data;
    return data;
}

bool should_fold(const trace *tracer, const node *added) {
    for (int32_t i = 0; i < added->operand_count; i++)
        if (added->operands[i] && added->operands[i]->kind != FOLDED)
            return false;
    return node_numel(added) <= tracer->max_folded_numel;
}

static const void *elements_as(trace *tracer, const node *source, tn_dtype dtype) {
    if (source->kind != FOLDED)
        fail(TN_UNSUPPORTED, "an input that decides a shape is not known before the run");
    if (source->dtype == dtype)
        return source->data;
    return converted(tracer, tensor_at(source->data, source->dtype, &source->shape, NULL), dtype);
}

tn_value integers_in(trace *tracer, const node *list) {
    if (!list)
        return tn_none();
    if (node_numel(list) > INT32_MAX)
        invalid("an input of shape %s is too long for a list", SHAPE_TEXT(&list->shape));
    return tn_list(elements_as(tracer, list, TN_I64), (uint32_t)node_numel(list));
}

static const void *only_element(trace *tracer, const node *scalar, tn_dtype dtype) {
    if (node_numel(scalar) != 1)
        invalid("an input has the shape %s, and must have one element", SHAPE_TEXT(&scalar->shape));
    return elements_as(tracer, scalar, dtype);
}

int64_t integer_in(trace *tracer, const node *scalar) {
    return *(const int64_t *)only_element(tracer, scalar, TN_I64);
}

double real_in(trace *tracer, const node *scalar) {
    return *(const double *)only_element(tracer, scalar, TN_F64);
}

bool is_folded_scalar(const node *x) {
    return x && x->kind == FOLDED && node_numel(x) == 1;
}
