#include "listed_call.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "conformance/data/call_text.h"
#include "conformance/derive/terms.h"

#define REFUSE(problem, ...) (APPEND((problem)->text, __VA_ARGS__), false)

static size_t name_length(const char *line) {
    return strcspn(line, " ");
}

words op_of_line(const char *line) {
    words name = {""};
    APPEND(name.text, "%.*s", (int)name_length(line), line);
    for (char *letter = name.text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return name;
}

/* Cuts a count such as "*12" off the end of the arguments. The default is 1. */
static bool take_count(char *arguments, uint64_t *count, words *problem) {
    char *star = strrchr(arguments, '*'), *end;
    *count = 1;
    if (!star || strchr(star, '"'))
        return true;

    errno = 0;
    *count = strtoull(star + 1, &end, 10);
    if (errno || *count == 0 || strchr(star, '-') || end[strspn(end, " ")])
        return REFUSE(problem, "'%.40s' must end the line, and be a number of calls such as *12", star);

    *star = '\0';
    return true;
}

/* The outputs that the line describes must be those that the call gives. */
static bool check_outputs(const listed_call *call, const written_outputs *written, words *problem) {
    const test_case *test = &call->test;
    written_outputs given = *written;
    if (test->in_place) {
        given.dtypes[0] = test->inputs[test->in_place - 1].dtype;
        given.shapes[0] = test->inputs[test->in_place - 1].shape;
        if (!given.dtypes[0])
            return REFUSE(problem, "-o names an input that is not given");
        if (test->inputs[test->in_place - 1].is_constant)
            return REFUSE(problem, "-o names a constant, which cannot be written");
    }

    for (uint32_t i = 0; i <= test->extra_outputs; i++) {
        shape dims = call->outline.outputs[i];
        if (given.dtypes[i] &&
            (given.dtypes[i] != call->outline.dtypes[i] || !shapes_equal(given.shapes[i], dims)))
            return REFUSE(problem, "output %s is given as %s%s, but the result is %s%s",
                          call->op.schema->outputs[i]->name, tn_dtype_name(given.dtypes[i]),
                          list_words(given.shapes[i].lengths, given.shapes[i].rank).text,
                          tn_dtype_name(call->outline.dtypes[i]), list_words(dims.lengths, dims.rank).text);
    }
    return true;
}

/* The core's rule for outputs: with the axes sorted by stride, each stride must exceed the span of the
 * smaller ones. */
static bool overlaps_itself(shape dims, const int64_t *strides) {
    for (int32_t axis = 0; axis < dims.rank && shape_count(dims) > 0; axis++) {
        double span = 0;
        for (int32_t other = 0; other < dims.rank; other++)
            if (other != axis && llabs(strides[other]) <= llabs(strides[axis]))
                span += (double)llabs(strides[other]) * (double)(dims.lengths[other] - 1);
        if (dims.lengths[axis] > 1 && (double)llabs(strides[axis]) <= span)
            return true;
    }
    return false;
}

static bool check_output_strides(const listed_call *call, words *problem) {
    const test_case *test = &call->test;
    for (uint32_t i = 0; i <= test->extra_outputs; i++) {
        const input_spec *in_place = i == 0 && test->in_place ? &test->inputs[test->in_place - 1] : NULL;
        operand_layout chosen = in_place ? in_place->layout : test->output_layouts[i];
        if (chosen == GIVEN &&
            overlaps_itself(call->outline.outputs[i], in_place ? in_place->strides : test->output_strides[i]))
            return REFUSE(problem, "the strides of output %s make its elements overlap",
                          call->op.schema->outputs[i]->name);
    }
    return true;
}

static double operand_bytes(tn_dtype dtype, shape dims, operand_layout chosen, const int64_t *strides) {
    double elements = (double)shape_count(dims);
    if (chosen == GIVEN)
        elements = fmax(elements, span_of(dims, strides));
    return elements * (double)tn_dtype_size(dtype);
}

/* The smallest of the physical memory, the address-space limit and the container's limit. */
static double usable_memory(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    double memory =
        fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), (double)limit.rlim_cur);

    char container_limit[32] = "";
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "re");
    if (!file)
        return memory;
    if (fgets(container_limit, sizeof container_limit, file) && isdigit((unsigned char)container_limit[0]))
        memory = fmin(memory, strtod(container_limit, NULL));
    fclose(file);
    return memory;
}

static bool check_memory(const listed_call *call, int copies, words *problem) {
    const test_case *test = &call->test;
    double bytes = 0;
    for (const input_spec *input = test->inputs; input < test->inputs + TN_MAX_INPUT_FIELDS; input++)
        bytes += operand_bytes(input->dtype, input->shape, input->layout, input->strides);
    for (uint32_t i = 0; i <= test->extra_outputs; i++)
        bytes += operand_bytes(call->outline.dtypes[i], call->outline.outputs[i], test->output_layouts[i],
                               test->output_strides[i]);

    /* The comparison of a sum copies its terms to f64. */
    if (call->op.check->summed_inputs)
        bytes += (call->outline.input_elements + 2 * call->outline.output_elements) * sizeof(double) / copies;

    double memory = usable_memory();
    if (bytes * copies <= memory)
        return true;
    return REFUSE(problem,
                  "it is too large for memory: this command needs %.3g GiB for it, and may use %.3g GiB",
                  bytes * copies / 0x1p30, memory / 0x1p30);
}

static void settle_dtype_and_seed(listed_call *call) {
    test_case *test = &call->test;
    uint64_t ranked = call->op.schema->ranked_input;
    test->dtype =
        is_host_input(call->op.schema, ranked) ? call->outline.dtypes[0] : test->inputs[ranked].dtype;
    APPEND(test->op, "%s", call->op.schema->name);
    test->work = work_of(call->op.check, test, &call->outline);

    const char *seed = call->op.check->seed_attr;
    if (seed && get_attr(test, seed).type == TN_VALUE_NONE)
        set_attr(test, seed, tn_u64(1));
}

bool read_listed_call(tn_context *context, const char *line, int copies, listed_call *call, words *problem) {
    *problem = (words){""};
    if (find_checked_op(context, op_of_line(line).text, &call->op) != TN_OK)
        return REFUSE(problem, "%s", tn_last_error());

    char arguments[LONGEST_CALL_LINE + 1] = "";
    APPEND(arguments, "%s", line + name_length(line));
    written_outputs written;
    if (!take_count(arguments, &call->count, problem) ||
        !read_call_and_outputs(call->op.schema, arguments, 0, &call->test, &written, problem))
        return false;

    if (outline_case(context, call->op.schema, &call->test, &call->outline) != TN_OK)
        return REFUSE(problem, "%s", tn_last_error());

    settle_dtype_and_seed(call);
    give_usual_values(&call->op, &call->test);

    return check_outputs(call, &written, problem) && check_output_strides(call, problem) &&
           check_memory(call, copies, problem);
}

static bool has_own_values(const input_spec *input) {
    return !input->dtype || input->filling == LITERAL || input->confinement != UNCONFINED;
}

/* The call on values of both signs. Their range covers the call's numeric attributes, such as the bounds of a
 * clip, and SPECIAL values include the neighbours of those attributes. */
static test_case with_signed_values(const test_case *listed, filling chosen, double min_range) {
    test_case test = *listed;
    literals marks = {0};
    double range = min_range;

    for (const attr_spec *attr = test.attrs; attr < test.attrs + TN_MAX_ATTRS; attr++) {
        if (attr->value.type != TN_VALUE_F64 && attr->value.type != TN_VALUE_I64)
            continue;
        double value = attr->value.type == TN_VALUE_F64 ? attr->value.f : (double)attr->value.i;
        marks.values[marks.count++] = value;
        if (fabs(value) < 1e4)
            range = fmax(range, 1.5 * fabs(value));
    }

    for (input_spec *input = test.inputs; input < test.inputs + TN_MAX_INPUT_FIELDS; input++) {
        if (has_own_values(input))
            continue;
        input_spec usual = special_input(input->dtype, input->shape,
                                         tn_dtype_is_integer(input->dtype) ? fmax(range, 255) : range);
        input->low = usual.low;
        input->high = usual.high;
        input->filling = chosen;
        input->literals = marks;
    }
    return test;
}

static void add_exact_sums(case_suite *suite, const listed_call *call, case_label label) {
    shape first = call->test.inputs[0].shape;
    if (first.rank == 0 || call->outline.output_elements == 0 || has_own_values(&call->test.inputs[0]))
        return;

    /* The terms of a matrix product lie along the last axis. Those of a plain sum are taken to lie along the
     * longest. */
    int32_t axis = first.rank - 1;
    for (int32_t other = 0; call->op.check->summed_inputs == 1 && other < first.rank; other++)
        if (first.lengths[other] > first.lengths[axis])
            axis = other;
    int64_t length = first.lengths[axis];
    double terms = fmax((double)length, 1);
    if (call->op.check->summed_inputs == 1)
        terms = fmax((double)length, (double)shape_count(first) / call->outline.output_elements);

    for (int kind = EXACT_STEPS; kind <= EXACT_FEW_TERMS; kind++) {
        test_case test = call->test;
        if (give_exact_terms(call->op.check, &test, length, terms, kind))
            add_case(suite, label, test);
    }
}

words label_of_line(uint32_t line_number) {
    words label = {""};
    APPEND(label.text, "line-%u", line_number);
    return label;
}

case_suite cases_for_call(const listed_call *call, uint32_t line_number, uint64_t seed) {
    case_suite suite = suite_start(call->op.schema, call->test.dtype, false, seed + line_number);
    words name = label_of_line(line_number);
    case_label label = {name.text};

    /* Ordinary values. A small call is also rerun on changed inputs. */
    enum { MAX_WORK_FOR_REUSE = 1 << 18 };
    test_case usual = call->test;
    usual.scenario = usual.work < MAX_WORK_FOR_REUSE && !has_constants(&usual) ? REUSED : PLAIN;
    add_case(&suite, label, usual);

    /* A vendor's operator may take only the values that its samples allow. */
    if (!call->op.definition && call->outline.input_elements > 0) {
        add_case(&suite, label, with_signed_values(&call->test, UNIFORM, 8));
        if (!call->op.check->needs_plain_values)
            add_case(&suite, label, with_signed_values(&call->test, SPECIAL, 200));
    }
    if (call->op.check->summed_inputs)
        add_exact_sums(&suite, call, label);

    for (uint32_t i = 0; i < suite.count; i++)
        suite.cases[i].number = line_number * CASES_PER_CALL + i;
    return suite;
}
