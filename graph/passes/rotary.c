/* fuse_rotary, where x is [batch, heads, sequence, width], and x1 and x2 are the halves of its last axis:
 *
 *     x * cos + concat(-x2, x1) * sin  ->  rotary_embedding(x, half of cos, half of sin)
 *
 * All heads must share cos and sin, and each of those must have two equal halves. */
#include <string.h>

#include "graph/ir/weights.h"
#include "rewrite.h"

/* Whether a view takes half of the last axis, and all of the others. */
static bool is_half_of(const node *view, const node *x, int half) {
    if (view->kind != SLICE || view->operands[0] != x)
        return false;

    dim width = view->shape.axes[WIDTH];
    for (int32_t axis = BATCH; axis <= WIDTH; axis++)
        if (view->slice.steps[axis] != 1)
            return false;
    return dims_equal(view->shape.axes, x->shape.axes, WIDTH) &&
           dim_equal(dim_mul(width, fixed(2)), x->shape.axes[WIDTH]) &&
           dim_equal(view->slice.starts[WIDTH], dim_mul(width, fixed(half)));
}

/* Matches concat(-x2, x1), and returns x. Otherwise NULL. */
static node *match_turned(const node *turned) {
    if (turned->kind != CONCAT || turned->operand_count != 2 || turned->shape.rank != WIDTH + 1 ||
        turned->axis != WIDTH)
        return NULL;
    const node *negated = turned->operands[0], *first = turned->operands[1];
    if (!is_call(negated, "neg") || first->kind != SLICE)
        return NULL;

    node *x = first->operands[0];
    return is_half_of(first, x, 0) && is_half_of(negated->operands[0], x, 1) ? x : NULL;
}

/* For a folded table or a weight, along its last axis. */
static bool holds_equal_halves(trace *tracer, const node *table) {
    enum { MAX_ELEMENTS = 1 << 20 };
    const int64_t count = specialize_shape(&table->shape), size = tn_dtype_size(table->dtype);
    const int64_t half = specialize(length_from_end(&table->shape, 0)) / 2;
    if (count > MAX_ELEMENTS || half == 0 || specialize(length_from_end(&table->shape, 0)) != 2 * half)
        return false;

    const dim *elements = table->kind == FOLDED ? table->elements : NULL;
    const char *values = table->data;
    if (table->kind == WEIGHT) {
        values = allocate_in(tracer->memory, (size_t)(count * size));
        weight_read(tracer->tenon, table->weight, (void *)values);
    }

    for (int64_t row = 0; row < count; row += 2 * half) {
        if (memcmp(values + row * size, values + (row + half) * size, (size_t)(half * size)) != 0)
            return false;
        if (elements && !dims_equal(elements + row, elements + row + half, (int32_t)half))
            return false;
    }
    return true;
}

/* Whether the table comes from concat(angles, angles) along an axis, by steps that treat each element alike,
 * or from known values that have that form. The axis is counted from the end. */
static bool has_equal_halves(trace *tracer, const node *table, int32_t back) {
    node *unscaled;
    double factor;
    int32_t last = table->shape.rank - 1;
    if (back > last)
        return false;
    if (table->kind == FOLDED || table->kind == WEIGHT)
        return back == 0 && holds_equal_halves(tracer, table);
    if (table->kind == CONCAT)
        return table->operand_count == 2 && table->operands[0] == table->operands[1] &&
               table->axis == last - back;
    if (table->kind == TRANSPOSE)
        return has_equal_halves(tracer, table->operands[0], last - (int32_t)table->order[last - back]);
    if (match_scalar_multiple(table, &unscaled, &factor))
        return has_equal_halves(tracer, unscaled, back);
    if (is_call(table, "cos") || is_call(table, "sin") || is_call(table, "cast"))
        return has_equal_halves(tracer, table->operands[0], back);

    /* A reshape must keep that axis, and those after it. */
    const shape *before = table->kind == RESHAPE ? &table->operands[0]->shape : NULL;
    return before && before->rank > back &&
           dims_equal(&table->shape.axes[last - back], &before->axes[before->rank - 1 - back], back + 1) &&
           has_equal_halves(tracer, table->operands[0], back);
}

/* The first half of a table, as [batch, sequence, pairs]. NULL if the table does not suit x. */
static node *cache_of(trace *tracer, node *table, const node *x) {
    const shape *dims = &table->shape;
    dim width = x->shape.axes[WIDTH];
    if (!has_equal_halves(tracer, table, 0) || !broadcasts_to(dims, &x->shape) ||
        !dims_equal((dim[]){length_from_end(dims, 0), length_from_end(dims, 2)}, (dim[]){width, fixed(1)}, 2))
        return NULL;

    node *rows = reshaped(tracer, table, SHAPE(length_from_end(dims, 3), length_from_end(dims, 1), width));
    return narrowed(tracer, rows, 2, fixed(0), dim_div(width, fixed(2)));
}

/* The other factor of a product that has `factor`, or NULL. */
static node *other_factor(const node *product, const node *factor) {
    for (int side = 0; side < 2 && is_call(product, "mul"); side++)
        if (product->operands[side] == factor)
            return product->operands[!side];
    return NULL;
}

static bool fuse_terms(trace *tracer, node *root, const node *with_cosines, const node *with_sines) {
    for (int side = 0; side < 2 && is_call(with_sines, "mul"); side++) {
        node *x = match_turned(with_sines->operands[side]);
        node *cosines = x ? other_factor(with_cosines, x) : NULL;
        if (!cosines || !tn_dtype_is_float(x->dtype))
            continue;

        cosines = cache_of(tracer, cosines, x);
        node *sines = cache_of(tracer, with_sines->operands[!side], x);
        if (cosines && sines && same_shape(&cosines->shape, &sines->shape))
            return try_replace(tracer, root, call(tracer, OP("rotary_embedding"), NODES(x, cosines, sines)),
                               with_sines);
    }
    return false;
}

bool fuse_rotary(trace *tracer, node *root) {
    if (!is_call(root, "add"))
        return false;
    node *a = root->operands[0];
    node *b = root->operands[1];
    return fuse_terms(tracer, root, a, b) || fuse_terms(tracer, root, b, a);
}
