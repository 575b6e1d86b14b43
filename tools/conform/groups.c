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

/* `op` is NULL for every operator. Returns false if the worker was lost. */
static bool add_claimed(const run_options *options, worker *process, const char *op,
                        backend_results *tested) {
    worker_list listed = worker_list_claims(process, op);
    const claim *claims = listed.items;
    for (const claim *each = claims; each < claims + listed.count; each++)
        for (const tn_dtype *dtype = each->dtypes; *dtype; dtype++)
            if (wants_dtype(options, *dtype) && !find_group(tested, each->op, *dtype))
                add_group(tested, each->op, *dtype, each->on_reference);
    free(listed.items);
    if (listed.verdict.outcome != FAILED)
        return true;
    tested->info.available = false;
    tested->required = true;
    APPEND(tested->info.problem, "%s while its operators were looked up", listed.verdict.message);
    return false;
}

static bool add_groups(const run_options *options, worker *process, backend_results *tested) {
    if (!options->replays)
        add_group(tested, "abi", 0, false);
    if (options->op_count == 0)
        return add_claimed(options, process, NULL, tested);
    for (int i = 0; i < options->op_count; i++)
        if (!add_claimed(options, process, options->ops[i], tested))
            return false;
    return true;
}

bool choose_groups(const run_options *options, backend_results *tested) {
    worker process = {.target = tested->target, .seconds = options->seconds};
    bool available = worker_start(&process);
    tested->info = process.info;
    tested->required |= process.broke_loading;
    if (available)
        available = add_groups(options, &process, tested);
    worker_stop(&process);
    if (!available)
        tested->group_count = 0;
    return available;
}
