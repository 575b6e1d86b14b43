/* The search knows nothing about the operator. It changes a range of an input, asks the reference whether the
 * wrong element's expected value has changed, and if so bisects the range. */
#include "input_values.h"

#include <stdlib.h>

#include "conformance/io/program.h"

enum { MAX_SHOWN = 4, MAX_SECONDS = 2 };

typedef struct search {
    const case_result *failed;
    uint32_t input;
    int shown;
    double deadline;
} search;

/* Ways to change a value. The first shows through arithmetic, and the others through a comparison. */
enum { DISTURB, MAKE_LARGE, MAKE_SMALL, WAY_COUNT };

static double changed_value(tn_dtype dtype, double value, int way) {
    if (dtype == TN_BOOL)
        return !value;
    if (way == DISTURB && !tn_dtype_is_integer(dtype))
        return isnan(value) ? 1 : NAN;
    if (way == DISTURB)
        return fabs(value) < 100 ? value + 23 : 1;
    return way == MAKE_LARGE ? 100 : 1;
}

/* Whether the wrong element depends on the input's elements in [first, end). */
static bool matters(const search *job, int64_t first, int64_t end, int way) {
    const case_result *result = job->failed;
    const verdict *report = result->verdict;
    tn_tensor *inputs[TN_MAX_INPUT_FIELDS], *outputs[TN_MAX_OUTPUTS] = {0};

    memcpy(inputs, result->inputs, sizeof inputs);
    tn_tensor *changed = inputs[job->input] = dense_copy(result->inputs[job->input]);
    int parts = 1 + tn_dtype_is_complex(changed->dtype);
    for (int64_t part = first * parts; part < end * parts; part++)
        set_part(changed, part, changed_value(changed->dtype, get_part(changed, part), way));

    tn_attr attrs[TN_MAX_ATTRS];
    dense_call call = {.schema = result->schema,
                       .inputs = inputs,
                       .attrs = attrs,
                       .attr_count = case_attrs(result->test, attrs),
                       .output_count = count_fields(result->schema->outputs)};
    bool differs = false;
    if (call_dense(&result->reference, &call, outputs) == TN_OK) {
        const tn_tensor *expected = result->expected[report->output];
        differs = memcmp(part_at(outputs[report->output], report->part), part_at(expected, report->part),
                         (size_t)tn_dtype_size(tn_dtype_real(expected->dtype))) != 0;
    }

    free(changed);
    for (int i = 0; i < TN_MAX_OUTPUTS; i++)
        free(outputs[i]);
    return differs;
}

static void show(search *job, int64_t position) {
    const case_result *result = job->failed;
    const tn_tensor *input = result->inputs[job->input];
    verdict *report = result->verdict;
    APPEND(report->inputs, "%s", report->inputs[0] ? ", " : "");
    if (job->shown++ == MAX_SHOWN)
        APPEND(report->inputs, "...");
    else
        APPEND(
            report->inputs, "%s%s = %s", input_field(result->schema, job->input)->name,
            index_words(input, position).text,
            element_words((char *)input->data + position * tn_dtype_size(input->dtype), input->dtype).text);
}

static void search_range(search *job, int64_t first, int64_t end, int way) {
    if (job->shown > MAX_SHOWN || now_seconds() > job->deadline || !matters(job, first, end, way))
        return;
    if (end - first == 1) {
        show(job, first);
        return;
    }

    search_range(job, first, (first + end) / 2, way);
    search_range(job, (first + end) / 2, end, way);
}

static void search_input(search *job) {
    const case_result *result = job->failed;
    const tn_tensor *input = result->inputs[job->input], *output = result->expected[result->verdict->output];
    int64_t count = tn_tensor_count(input);

    /* A vendor's integers may be indices, which its reference need not check. */
    bool may_change = !is_host_input(result->schema, job->input) &&
                      !(result->definition && tn_dtype_is_integer(input->dtype));
    for (int way = DISTURB; way < WAY_COUNT && may_change && count > 1 && job->shown == 0; way++)
        search_range(job, 0, count, way);
    if (job->shown > 0)
        return;

    /* Nothing was found, so show the only element, or the element at the output's position. */
    if (count == 1)
        show(job, 0);
    else if (count == tn_tensor_count(output))
        show(job, result->verdict->part >> tn_dtype_is_complex(output->dtype));
}

void find_input_values(const case_result *failed) {
    double deadline = now_seconds() + MAX_SECONDS;
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (failed->inputs[i] && tn_tensor_count(failed->inputs[i]) > 0)
            search_input(&(search){.failed = failed, .input = i, .deadline = deadline});
}
