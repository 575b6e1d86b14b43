#include "case_run.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "input_values.h"

void settle_input(const tn_tensor *input, const input_spec *spec) {
    if (spec->layout != BROADCAST && spec->layout != REPEATED && spec->layout != OVERLAPPING &&
        spec->layout != GIVEN)
        return;

    /* Write the values through the layout, and read them back. */
    tn_tensor like = *input;
    like.strides = spec->strides;
    buffer memory;
    buffer_describe(&memory, &like, spec->layout, &(placement){.device = {.type = TN_DEVICE_CPU}});
    if (buffer_allocate(&memory) == TN_OK) {
        buffer_write(&memory, input);
        buffer_read(&memory, input);
    }
    buffer_free(&memory);
}

/* Fills `view` with what its layout reads in the memory of `first`. */
static void read_alias(const tn_tensor *view, operand_layout layout, const tn_tensor *first) {
    buffer memory;
    buffer_describe(&memory, view, layout, &(placement){.device = {.type = TN_DEVICE_CPU}});
    memory.host = first->data;
    memory.first_element = 0;
    buffer_read(&memory, view);
}

tn_tensor *make_input(const checked_op *op, const test_case *test, uint32_t index) {
    const input_spec *spec = &test->inputs[index];
    tn_tensor *input = dense_make(spec->dtype, spec->shape.rank, spec->shape.lengths);
    if (is_alias(test, index)) {
        tn_tensor *first = make_input(op, test, 0);
        read_alias(input, spec->layout, first);
        free(first);
        return input;
    }

    random_source random = {test->seed ^ (uint64_t)(index + 1) << 56};
    fill_case_input(op, test, index, input, &random);
    settle_input(input, spec);
    return input;
}

void make_outputs_like(tn_tensor *outputs[TN_MAX_OUTPUTS], tn_tensor *const like[TN_MAX_OUTPUTS]) {
    for (int i = 0; i < TN_MAX_OUTPUTS; i++)
        outputs[i] = like[i] ? dense_make(like[i]->dtype, like[i]->rank, like[i]->shape) : NULL;
}

void free_tensors(tn_tensor **tensors, int count) {
    for (int i = 0; i < count; i++) {
        free(tensors[i]);
        tensors[i] = NULL;
    }
}

/* Any NaN equals any other, since the payload that an instruction keeps may depend on the output's alignment.
 */
static bool same_values(const tn_tensor *a, const tn_tensor *b) {
    if (memcmp(a->data, b->data, dense_bytes(a)) == 0)
        return true;
    for (int64_t part = 0, count = part_count(a); part < count; part++)
        if (!same_part(a, b, part))
            return false;
    return true;
}

bool same_outputs(tn_tensor *const a[TN_MAX_OUTPUTS], tn_tensor *const b[TN_MAX_OUTPUTS]) {
    for (int i = 0; i < TN_MAX_OUTPUTS; i++)
        if (a[i] && !same_values(a[i], b[i]))
            return false;
    return true;
}

/* A shipped operator has cases in which the reference must fail. A vendor's cases must all work, or they
 * would compare nothing. */
static bool has_expectation(const case_run *current) {
    if (current->expected_status == TN_OK)
        return true;
    return current->expected_status == TN_FAILED && !current->op->definition && current->result.expected[0];
}

bool case_expect(case_run *current) {
    case_result *result = &current->result;
    tn_attr attrs[TN_MAX_ATTRS];
    dense_call call = call_of_case(result->schema, result->test, result->inputs, attrs);

    /* An open launch may point at the inputs, but never at the expected outputs. */
    free_tensors(result->expected, TN_MAX_OUTPUTS);
    current->has_accepted = false;
    current->expected_status = call_dense(&result->reference, &call, result->expected);
    snprintf(current->expected_error, sizeof current->expected_error, "%s",
             current->expected_status == TN_OK ? "" : tn_last_error());

    if (has_expectation(current))
        return true;
    reject(result, "the reference does not take this case: %s", current->expected_error);
    result->verdict->is_meaningless = current->test.derived && current->op->definition;
    result->verdict->outcome = result->verdict->is_meaningless ? SKIPPED : INVALID;
    return false;
}

case_run *case_open(const checked_op *op, const test_case *test, const case_run *like) {
    case_run *current = allocate(sizeof *current);
    current->op = op;
    current->test = *test;
    current->test.exact_bits = like->test.exact_bits;
    current->assumed = like->assumed;
    current->result = (case_result){.schema = op->schema,
                                    .definition = op->definition,
                                    .test = &current->test,
                                    .reference = like->result.reference,
                                    .subject = like->result.subject,
                                    .verdict = like->result.verdict};

    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (test->inputs[i].dtype)
            current->result.inputs[i] = make_input(op, test, i);

    if (!case_expect(current)) {
        case_close(current);
        return NULL;
    }

    make_outputs_like(current->result.actual, current->result.expected);
    make_outputs_like(current->accepted, current->result.expected);
    return current;
}

bool case_make_exact(case_run *current, int32_t bits) {
    if (bits == current->test.exact_bits)
        return true;

    current->test.exact_bits = bits;
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (current->result.inputs[i]) {
            free(current->result.inputs[i]);
            current->result.inputs[i] = make_input(current->op, &current->test, i);
        }
    return case_expect(current);
}

void case_close(case_run *current) {
    if (!current)
        return;
    free_tensors(current->result.inputs, TN_MAX_INPUT_FIELDS);
    free_tensors(current->result.expected, TN_MAX_OUTPUTS);
    free_tensors(current->result.actual, TN_MAX_OUTPUTS);
    free_tensors(current->accepted, TN_MAX_OUTPUTS);
    free(current);
}

test_case decoy_case(const tn_schema *schema, const test_case *test, bool same_plan) {
    test_case decoy = *test;
    decoy.seed = ~test->seed;
    decoy.known.count = 0;

    for (input_spec *input = decoy.inputs; input < decoy.inputs + TN_MAX_INPUT_FIELDS; input++)
        if (input->filling == LITERAL && input->low != 0)
            input->literals.values[0] = input->low;

    for (attr_spec *attr = decoy.attrs; attr < decoy.attrs + TN_MAX_ATTRS; attr++) {
        if (attr->decoy.type == TN_VALUE_NONE)
            continue;
        const tn_field *field = schema->attrs[find_field(schema->attrs, attr->name, strlen(attr->name))];
        if (!same_plan || field->flags & TN_FIELD_RUN_TIME)
            attr->value = attr->decoy;
    }
    return decoy;
}

/* tn_last_error is "OP: no backend accepts this call; BACKEND: REASON". */
static const char *refusal_reason(void) {
    const char *backend = strstr(tn_last_error(), "; ");
    return backend ? strchr(backend, ':') + 2 : tn_last_error();
}

bool case_prepare(case_run *current, const launch *run, tn_plan **plan) {
    verdict *report = run->result->verdict;
    tn_status status = launch_prepare(run, plan);
    if (status == TN_OK) {
        report->declared = loosest_of(report->declared, tn_plan_precision(*plan));
        current->depends_on_precision |= tn_plan_depends_on_precision(*plan);
        return !current->stops_at_prepare;
    }
    if (status != TN_UNSUPPORTED)
        return reject(run->result, "%s", tn_last_error());

    reject(run->result, "%s", refusal_reason());
    report->outcome = REFUSED;
    return false;
}

bool case_open_launch(case_run *current, launch_style style, launch *run) {
    if (launch_open(run, &current->result, style) == TN_OK)
        return true;
    reject(&current->result, "no room for the operands");
    current->result.verdict->outcome = SKIPPED;
    return false;
}

bool case_launch(case_run *current, launch_style style, launch *run, tn_plan **plan) {
    return case_open_launch(current, style, run) && (*plan || case_prepare(current, run, plan));
}

/* The first number in a message, or -1. */
static long long first_number(const char *message) {
    const char *digits = strpbrk(message, "0123456789");
    return digits ? strtoll(digits, NULL, 10) : -1;
}

/* Where the reference fails, as on a matrix that is not finite, the backend must fail too, and name the same
 * item. */
static bool compare_status(const case_run *current, const launch *run) {
    const case_result *result = &current->result;
    tn_status status = run->status;
    if (status == TN_OK && current->expected_status == TN_OK)
        return true;
    if (status == TN_OK)
        return reject(result, "it succeeded, where the reference says: %s", current->expected_error);
    if (status != current->expected_status)
        return reject(result, "the run failed: %s", run->error);

    long long named = first_number(current->expected_error);
    if (named >= 0 && named != first_number(run->error))
        return reject(result, "its error is '%s', but the reference's is '%s'", run->error,
                      current->expected_error);
    return true;
}

/* Says in the verdict if the wrong value is still the poison. A single byte could match by chance. */
static void note_if_unwritten(const case_result *result, uint8_t poison) {
    verdict *report = result->verdict;
    const tn_tensor *actual = result->actual[report->output];
    size_t size = (size_t)tn_dtype_size(tn_dtype_real(actual->dtype));
    char pattern[sizeof(double)];
    memset(pattern, poison, sizeof pattern);
    if (size > 1 && memcmp(part_at(actual, report->part), pattern, size) == 0)
        APPEND(report->actual, ", which the suite had filled in");
}

static bool compare_values(case_run *current, const launch *run) {
    case_result *result = &current->result;
    tn_precision declared = loosest_of(run->declared, &current->assumed);
    if (current->has_accepted && same_precision(&declared, &result->declared) &&
        same_outputs(result->actual, current->accepted))
        return true;

    result->declared = declared;
    if (!compare_result(current->op, result)) {
        if (result->verdict->element[0])
            note_if_unwritten(result, run->where.poison);
        if (result->verdict->wants_inputs && result->verdict->element[0])
            find_input_values(result);
        return false;
    }

    for (int i = 0; i < TN_MAX_OUTPUTS; i++)
        if (result->actual[i])
            memcpy(current->accepted[i]->data, result->actual[i]->data, dense_bytes(result->actual[i]));
    current->has_accepted = true;
    return true;
}

bool case_compare(case_run *current, const launch *run) {
    return compare_status(current, run) && (run->status != TN_OK || compare_values(current, run));
}

bool case_run_once(case_run *current, tn_plan **plan, launch_style style) {
    launch run;
    bool passed =
        case_launch(current, style, &run, plan) && launch_run(&run, *plan) && case_compare(current, &run);
    launch_close(&run);
    return passed;
}

bool at_step(const case_run *current, bool passed, const char *format, ...) {
    if (passed)
        return true;

    char step[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(step, sizeof step, format, arguments);
    va_end(arguments);

    verdict *report = current->result.verdict;
    APPEND(report->setting, "%s%s", report->setting[0] ? "; " : "", step);
    return false;
}
