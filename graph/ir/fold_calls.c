/* If an input has symbolic elements, so has the result. The operators that compute shapes in real models keep
 * an expression for each element. Any other call is run again for each new set of sizes. */
#include "fold_calls.h"

#include <string.h>

#include <tenon/kernel/convert.h>

#include "call_forms.h"
#include "folding.h"
#include "views.h"

static bool is_op(operation op, const char *name) {
    return strcmp(op.name, name) == 0;
}

static const dim *broadcast_elements(trace *tracer, node *input, const node *result) {
    return elements_of(tracer, expanded(tracer, input, result->shape));
}

static bool fits(dim value, tn_dtype dtype) {
    return dtype == TN_I64 ||
           (!dim_less(value, fixed(tn_integer_min(dtype))) && !dim_less(fixed(tn_integer_max(dtype)), value));
}

static dim first_of(dim a, dim b) {
    (void)b;
    return a;
}

static dim negated(dim a, dim b) {
    (void)b;
    return dim_sub(fixed(0), a);
}

/* Exporters compare a shape with -1, so the answer is guarded and becomes a constant. */
static dim are_equal(dim a, dim b) {
    return fixed(dim_equal(a, b));
}

typedef dim integer_function(dim a, dim b);

static integer_function *integer_function_of(operation op) {
    static const struct {
        const char *op;
        integer_function *function;
    } functions[] = {{"add", dim_add}, {"sub", dim_sub},   {"mul", dim_mul},    {"div", dim_div},
                     {"neg", negated}, {"cast", first_of}, {"equal", are_equal}};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (is_op(op, functions[i].op))
            return functions[i].function;
    return NULL;
}

/* Each of the next three functions fills `elements`, or returns false if it does not apply. */

static bool fold_integers(trace *tracer, operation op, node_list inputs, const node *result, dim *elements) {
    integer_function *function = integer_function_of(op);
    bool is_comparison = function == are_equal;
    if (!function || !tn_dtype_is_integer(inputs.items[0]->dtype) ||
        !(is_comparison || tn_dtype_is_integer(result->dtype)))
        return false;

    const dim *a = broadcast_elements(tracer, inputs.items[0], result);
    const dim *b = inputs.count > 1 ? broadcast_elements(tracer, inputs.items[1], result) : a;
    for (int64_t i = 0; i < folded_count(result); i++) {
        elements[i] = function(a[i], b[i]);
        if (!is_comparison && !fits(elements[i], result->dtype))
            return false;
    }
    return true;
}

static bool fold_where(trace *tracer, operation op, node_list inputs, const node *result, dim *elements) {
    if (!is_op(op, "where") || has_symbolic_elements(inputs.items[0]))
        return false;

    const dim *condition = broadcast_elements(tracer, inputs.items[0], result);
    const dim *if_true = broadcast_elements(tracer, inputs.items[1], result);
    const dim *if_false = broadcast_elements(tracer, inputs.items[2], result);
    for (int64_t i = 0; i < folded_count(result); i++)
        elements[i] = dim_is(condition[i], 0) ? if_false[i] : if_true[i];
    return true;
}

static dim from_the_start(dim index, dim length) {
    return dim_less(index, fixed(0)) ? dim_add(index, length) : index;
}

static bool fold_gather(trace *tracer, operation op, node_list inputs, const node *result, dim *elements) {
    if (!is_op(op, "gather") || inputs.items[0]->shape.rank != 1 || has_symbolic_elements(inputs.items[1]))
        return false;

    const dim *data = elements_of(tracer, inputs.items[0]);
    const dim *indices = elements_of(tracer, inputs.items[1]);
    for (int64_t i = 0; i < folded_count(result); i++)
        elements[i] = data[specialize(from_the_start(indices[i], inputs.items[0]->shape.axes[0]))];
    return true;
}

/* A dim_function of a signature with one output, whose elements are the results. */
static bool run_signature(const void *tenon, const int64_t *signature, int32_t count, int64_t *results) {
    request_builder builder;
    int64_t elements[MAX_FOLDED_NUMEL];
    read_signature(signature, NULL, &builder);
    tn_tensor *output = &builder.tensors[TN_MAX_INPUT_FIELDS];
    output->data = elements;
    if (tn_run(((const engine *)tenon)->internal_context, &builder.request, NULL) != TN_OK)
        return false;

    for (int32_t i = 0; i < count; i++)
        results[i] = load_word(elements, output->dtype, i);
    return true;
}

static void run_for_each_size(trace *tracer, operation op, node_list inputs, const node *result,
                              dim *elements) {
    call_form form = form_of_inputs(tracer, op, inputs);
    for (int32_t i = 0; i < inputs.count; i++)
        if (inputs.items[i])
            form.inputs[i].elements = elements_of(tracer, inputs.items[i]);
    form.output_count = 1;
    form.outputs[0] = (operand_form){.dtype = result->dtype, .shape = &result->shape};

    int32_t count = (int32_t)folded_count(result);
    memcpy(elements, elements_of(tracer, result), (size_t)count * sizeof *elements);
    dim_apply(tracer->env, run_signature, tracer->tenon, signature_of(tracer->env, FOLDED_CALL, &form), count,
              elements);
}

static bool fits_in_words(const node *x) {
    return !x || (!tn_dtype_is_complex(x->dtype) && folded_count(x) <= MAX_FOLDED_NUMEL);
}

void fold_call(trace *tracer, operation op, node_list inputs, node_list outputs) {
    for (int32_t i = 0; i < outputs.count; i++)
        mark_folded(tracer, outputs.items[i]);
    traced_request described;
    describe_traced(op, inputs, outputs, &described);
    check(tn_run(tracer->tenon->internal_context, &described.request, NULL));

    node *result = outputs.items[0];
    bool is_symbolic = false, can_be_symbolic = outputs.count == 1 && fits_in_words(result);
    for (int32_t i = 0; i < inputs.count; i++) {
        is_symbolic |= inputs.items[i] && has_symbolic_elements(inputs.items[i]);
        can_be_symbolic &= fits_in_words(inputs.items[i]);
    }

    if (is_symbolic && can_be_symbolic) {
        dim *elements = NEW(tracer->memory, dim, folded_count(result));
        if (!fold_integers(tracer, op, inputs, result, elements) &&
            !fold_where(tracer, op, inputs, result, elements) &&
            !fold_gather(tracer, op, inputs, result, elements))
            run_for_each_size(tracer, op, inputs, result, elements);
        set_elements(result, elements);
        return;
    }

    for (int32_t i = 0; i < inputs.count; i++)
        if (inputs.items[i])
            specialize_elements(inputs.items[i]);
}

/* ---- Calls on a range ---- */

static bool is_integer_range(const node *x) {
    return x->kind == RANGE && tn_dtype_is_integer(x->dtype);
}

static dim range_element(const node *x, dim position) {
    return dim_add(x->range.start, dim_mul(position, x->range.step));
}

static node *gather_from_range(trace *tracer, const node *data, const node *indices) {
    if (!is_integer_range(data) || data->shape.rank != 1 || indices->kind != FOLDED ||
        !fits_in_words(indices))
        return NULL;

    dim length = data->shape.axes[0], elements[MAX_FOLDED_NUMEL];
    const dim *picked = elements_of(tracer, indices);
    for (int64_t i = 0; i < folded_count(indices); i++) {
        dim index = from_the_start(picked[i], length);
        if (dim_less(index, fixed(0)) || !dim_less(index, length))
            return NULL; /* The kernel reports the error. */
        elements[i] = range_element(data, index);
    }
    return folded_words(tracer, data->dtype, &indices->shape, elements);
}

static node *maximum_of_range(trace *tracer, const node *reduction) {
    const node *x = reduction->operands[0];
    if (!is_integer_range(x) || is_empty(&x->shape) || !has_one_element(&reduction->shape))
        return NULL;

    dim first = x->range.start, last = range_element(x, dim_sub(node_numel(x), fixed(1)));
    return folded_words(tracer, x->dtype, &reduction->shape, dim_less(first, last) ? &last : &first);
}

/* A sum, difference or product of a range and a scalar is a range. Only i64 wraps as a dim does. */
static node *range_with_scalar(trace *tracer, const node *result) {
    int side = result->operands[1]->kind == RANGE;
    const node *x = result->operands[side], *scalar = result->operands[!side];
    if (x->kind != RANGE || x->dtype != TN_I64 || scalar->kind != FOLDED || folded_count(scalar) != 1)
        return NULL;

    integer_function *function = integer_function_of(result->call.op);
    dim number = elements_of(tracer, scalar)[0], firsts[2];
    for (int64_t i = 0; i < 2; i++) {
        dim element = range_element(x, fixed(i));
        firsts[i] = side == 0 ? function(element, number) : function(number, element);
    }
    return range_of_shape(tracer, TN_I64, &result->shape, firsts[0], dim_sub(firsts[1], firsts[0]));
}

node *call_on_range(trace *tracer, const node *call_node) {
    operation op = call_node->call.op;
    if (is_op(op, "gather"))
        return gather_from_range(tracer, call_node->operands[0], call_node->operands[1]);
    if (tracer->folding != FOLD_ALWAYS)
        return NULL;
    if (is_op(op, "reduce_max"))
        return maximum_of_range(tracer, call_node);
    if (is_op(op, "add") || is_op(op, "sub") || is_op(op, "mul"))
        return range_with_scalar(tracer, call_node);
    return NULL;
}
