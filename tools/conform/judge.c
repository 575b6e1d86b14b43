#include "judge.h"

#include <stdarg.h>
#include <stdlib.h>

#include "../cli/invocation.h"
#include "../cli/print.h"

bool reject(const trial *on, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(on->verdict->message, sizeof on->verdict->message, format, arguments);
    va_end(arguments);
    on->verdict->outcome = FAILED;
    return false;
}

static words part_words(const tn_tensor *tensor, int64_t part) {
    tn_dtype real = tn_dtype_real(tensor->dtype);
    uint64_t bits = 0;
    memcpy(&bits, part_at(tensor, part), (size_t)tn_dtype_size(real));
    words result = element_words(part_at(tensor, part), real);
    APPEND(result.text, " (0x%0*" PRIx64 ")", 2 * (int)tn_dtype_size(real), bits);
    return result;
}

bool reject_part(const trial *on, int output, int64_t part, const char *expected, double bound,
                 const char *why) {
    const tn_tensor *actual = on->actual[output];
    const tn_schema *schema;
    tn_schema_find(on->of->op, &schema);
    bool is_complex = tn_dtype_is_complex(actual->dtype);
    int64_t index[MAX_RANK], rest = part >> is_complex;
    for (int32_t axis = actual->rank - 1; axis >= 0; axis--) {
        index[axis] = rest % actual->shape[axis];
        rest /= actual->shape[axis];
    }
    verdict *to = on->verdict;
    APPEND(to->element, "%s%s%s", schema->outputs[output]->name, list_words(index, actual->rank).text,
           !is_complex ? ""
           : part % 2  ? ".im"
                       : ".re");
    APPEND(to->expected, "%s", expected ? expected : part_words(on->expected[output], part).text);
    APPEND(to->actual, "%s", part_words(actual, part).text);
    if (bound > 0)
        APPEND(to->bound, "%.3g", bound);
    else
        APPEND(to->bound, "exact");
    return reject(on, "%s", why);
}

/* How far apart two values are. A NaN or an infinity on one side only is infinitely far. */
static double distance(double a, double b) {
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

typedef struct worst {
    int64_t count, part;
    double excess;
} worst;

static void note_wrong(worst *so_far, int64_t part, double excess) {
    if (so_far->count++ == 0 || excess > so_far->excess) {
        so_far->part = part;
        so_far->excess = excess;
    }
}

static bool report_worst(const trial *on, int output, worst found, double bound) {
    char why[96];
    snprintf(why, sizeof why, "%" PRId64 " of %" PRId64 " values differ from the reference's", found.count,
             part_count(on->actual[output]));
    return found.count == 0 || reject_part(on, output, found.part, NULL, bound, why);
}

bool judge_exact(const trial *on, int output, bool either_zero) {
    const tn_tensor *actual = on->actual[output], *expected = on->expected[output];
    if (memcmp(actual->data, expected->data, dense_bytes(actual)) == 0)
        return true;
    size_t size = (size_t)tn_dtype_size(tn_dtype_real(actual->dtype));
    worst found = {0};
    for (int64_t part = 0, count = part_count(actual); part < count; part++) {
        if (memcmp(part_at(actual, part), part_at(expected, part), size) == 0)
            continue;
        double a = get_part(actual, part), b = get_part(expected, part);
        if (!(isnan(a) && isnan(b)) && !(either_zero && a == 0 && b == 0))
            note_wrong(&found, part, distance(a, b));
    }
    return report_worst(on, output, found, 0);
}

bool judge_within(const trial *on, const double *bounds) {
    worst found = {0};
    for (int64_t part = 0, count = part_count(on->actual[0]); part < count; part++) {
        double error = distance(get_part(on->actual[0], part), get_part(on->expected[0], part));
        if (error > bounds[part] || (isinf(error) && isinf(bounds[part])))
            note_wrong(&found, part, error / bounds[part]);
    }
    return report_worst(on, 0, found, found.count ? bounds[found.part] : 0);
}

bool judge_known(const trial *on) {
    const test_case *of = on->of;
    for (int part = 0; part < of->known.count; part++) {
        double known = of->known.values[part],
               bound = of->known_absolute + (isfinite(known) ? of->known_relative * fabs(known) : 0);
        if (distance(get_part(on->actual[0], part), known) > bound)
            return reject_part(on, 0, part, value_words(tn_f64(known)).text, bound,
                               "a value differs from the known answer");
    }
    return true;
}

/* On the CPU the tensor is used where it is. */
static tn_status stage(const venue *at, tn_tensor *host, bool with_data, tn_tensor **staged) {
    *staged = host;
    if (at->device.type == TN_DEVICE_CPU)
        return TN_OK;
    tn_status status =
        tn_tensor_create(at->context, at->device, host->dtype, host->rank, host->shape, staged);
    return status == TN_OK && with_data ? tn_tensor_copy(at->context, host, *staged, NULL) : status;
}

tn_status call_dense(const venue *at, const char *op, tn_tensor *const inputs[CASE_INPUTS],
                     const tn_attr *attrs, uint32_t attr_count, tn_tensor **outputs, uint32_t count) {
    tn_tensor *staged_inputs[CASE_INPUTS] = {0}, *staged_outputs[MAX_OUTPUTS] = {0};
    tn_request request = {.size = sizeof request,
                          .op = op,
                          .inputs = (const tn_tensor *const *)staged_inputs,
                          .attrs = attrs,
                          .attr_count = attr_count,
                          .outputs = (const tn_tensor *const *)staged_outputs,
                          .output_count = count};
    const tn_schema *schema;
    tn_status status = tn_schema_find(op, &schema);
    for (uint32_t i = 0; i < CASE_INPUTS && status == TN_OK; i++) {
        if (!inputs[i])
            continue;
        request.input_count = i + 1;
        staged_inputs[i] = inputs[i];
        if (!is_host_input(schema, i))
            status = stage(at, inputs[i], true, &staged_inputs[i]);
    }
    for (uint32_t i = 0; i < count && status == TN_OK; i++) {
        tn_tensor *described;
        if ((status = tn_output_describe(at->context, &request, i, &described)) != TN_OK)
            break;
        outputs[i] = dense_make(described->dtype, described->rank, described->shape);
        tn_tensor_destroy(described);
        status = stage(at, outputs[i], false, &staged_outputs[i]);
    }
    if (status == TN_OK)
        status =
            tn_run(at->context, &request, &(tn_options){.size = sizeof(tn_options), .backends = at->backend});
    for (uint32_t i = 0; i < count && staged_outputs[i] && staged_outputs[i] != outputs[i]; i++) {
        if (status == TN_OK)
            status = tn_tensor_copy(at->context, staged_outputs[i], outputs[i], NULL);
        tn_tensor_destroy(staged_outputs[i]);
    }
    for (uint32_t i = 0; i < CASE_INPUTS; i++)
        if (staged_inputs[i] != inputs[i])
            tn_tensor_destroy(staged_inputs[i]);
    return status;
}

tn_tensor *call_like_case(const trial *on, const venue *at, const char *op,
                          tn_tensor *const inputs[CASE_INPUTS]) {
    tn_attr attrs[CASE_ATTRS];
    tn_tensor *outputs[MAX_OUTPUTS] = {0};
    tn_status status = call_dense(at, op, inputs, attrs, case_attrs(on->of, false, attrs), outputs,
                                  1 + on->of->second_output);
    free(outputs[1]);
    if (status == TN_OK)
        return outputs[0];
    free(outputs[0]);
    reject(on, "a call for an identity failed: %s", tn_last_error());
    return NULL;
}
