#include "groups.h"

#include <stdlib.h>

static void add_group(backend_results *tested, const char *op, tn_dtype dtype, bool on_reference) {
    tested->groups = reallocarray(tested->groups, (size_t)tested->group_count + 1, sizeof(group));
    if (!tested->groups)
        exit(failure("out of memory"));

    group *added = &tested->groups[tested->group_count++];
    *added = (group){.dtype = dtype, .on_reference = on_reference};
    APPEND(added->op, "%s", op);
}

static bool wants_dtype(const run_options *options, tn_dtype dtype) {
    for (const tn_dtype *wanted = options->dtypes; *wanted; wanted++)
        if (*wanted == dtype)
            return true;
    return !options->dtypes[0];
}

static bool wants_op(const run_options *options, const char *op) {
    for (int i = 0; i < options->op_count; i++)
        if (strcmp(options->ops[i], op) == 0)
            return true;
    return options->op_count == 0;
}

bool would_test(const run_options *options, const char *op, tn_dtype dtype) {
    return !options->calls.path && wants_op(options, op) && wants_dtype(options, dtype);
}

/* A worker that has crashed or hung makes its backend unavailable, and fails the run. */
static void note_if_lost(const verdict *answer, backend_results *tested) {
    if (answer->outcome != FAILED)
        return;
    tested->info.available = false;
    tested->required = true;
    APPEND(tested->info.problem, "%s while its operators were looked up", answer->message);
}

/* `op` is NULL for every operator. */
static void add_claimed(const run_options *options, worker *process, const char *op,
                        backend_results *tested) {
    worker_list listed = worker_list_claims(process, op);
    const claim *claims = listed.items;
    for (const claim *each = claims; each < claims + listed.count; each++)
        for (const tn_dtype *dtype = each->dtypes; *dtype; dtype++)
            if (wants_dtype(options, *dtype) && !find_group(tested, each->op, *dtype))
                add_group(tested, each->op, *dtype, each->on_reference);
    free(listed.items);
    note_if_lost(&listed.verdict, tested);
}

static void add_call_to_group(backend_results *tested, const test_case *test, int line_index) {
    if (!find_group(tested, test->op, test->dtype))
        add_group(tested, test->op, test->dtype, false);
    group *cases = &tested->groups[find_group(tested, test->op, test->dtype) - tested->groups];

    cases->calls = reallocarray(cases->calls, (size_t)cases->call_count + 1, sizeof *cases->calls);
    if (!cases->calls)
        exit(failure("out of memory"));
    cases->calls[cases->call_count++] = line_index;
}

static int add_call(const run_options *options, worker *process, int line_index, backend_results *tested) {
    text_line line = options->calls.lines[line_index];
    worker_list listed = worker_list_call_cases(process, line.text, line.number, options->seed);
    const test_case *first = listed.items;
    if (listed.count > 0 && wants_op(options, first->op) && wants_dtype(options, first->dtype))
        add_call_to_group(tested, first, line_index);

    free(listed.items);
    note_if_lost(&listed.verdict, tested);
    if (listed.verdict.outcome == INVALID)
        return failure("%s:%d: %s", options->calls.path, line.number, listed.verdict.message);
    return SUCCESS;
}

static int by_op(const void *a, const void *b) {
    const group *first = a, *second = b;
    int order = strcmp(first->op, second->op);
    return order ? order : (int)first->dtype - (int)second->dtype;
}

static int add_calls(const run_options *options, worker *process, backend_results *tested) {
    int first = tested->group_count;
    for (int i = 0; i < options->calls.count && tested->info.available; i++)
        CHECK(add_call(options, process, i, tested));

    if (tested->group_count > first)
        qsort(tested->groups + first, (size_t)(tested->group_count - first), sizeof(group), by_op);
    return SUCCESS;
}

static int add_groups(const run_options *options, worker *process, backend_results *tested) {
    if (!options->replays)
        add_group(tested, "abi", 0, false);

    if (options->calls.path)
        return add_calls(options, process, tested);
    if (options->op_count == 0)
        add_claimed(options, process, NULL, tested);
    for (int i = 0; i < options->op_count && tested->info.available; i++)
        add_claimed(options, process, options->ops[i], tested);
    return SUCCESS;
}

int choose_groups(const run_options *options, backend_results *tested) {
    worker process = {.target = tested->target, .seconds = options->seconds};
    worker_start(&process);
    tested->info = process.info;
    tested->required |= process.broke_loading;

    int status = tested->info.available ? add_groups(options, &process, tested) : SUCCESS;
    worker_stop(&process);

    /* A backend that was lost on the way has no groups. */
    while (!tested->info.available && tested->group_count > 0)
        free(tested->groups[--tested->group_count].calls);
    return status;
}
