#include "replay.h"

#include <errno.h>
#include <stdlib.h>

#include "conformance/io/escape.h"

char *replay_command(const run_options *options, const char *target, const group *cases,
                     const case_path *path, const test_case *after) {
    char *line;
    size_t size;
    FILE *stream = open_memstream(&line, &size);
    if (!stream)
        exit(failure("out of memory"));

    static const char *const variables[] = {"TENON_CONFIG", "TENON_ISA"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (getenv(variables[i])) {
            fprintf(stream, "%s=", variables[i]);
            put_shell(stream, getenv(variables[i]));
            fputc(' ', stream);
        }

    put_shell(stream, program_invocation_name);
    fputs(" conform ", stream);
    put_shell(stream, target);
    if (options->calls.path) {
        fputs(" --calls ", stream);
        put_shell(stream, options->calls.path);
    }

    if (cases->dtype)
        fprintf(stream, " --op %s --seed %" PRIu64 "%s", cases->op, options->seed,
                options->full ? " --full" : "");
    if (cases->dtype && options->depth)
        fprintf(stream, " --depth %d", (int)options->depth);
    if (path)
        fprintf(stream, " --dtype %s --case %u", tn_dtype_name(cases->dtype), path->number);
    else if (cases->dtype)
        fputs(" --jobs 1", stream);

    for (int i = 0; path && i < path->length; i++)
        fprintf(stream, ".%d", path->steps[i]);
    if (after)
        fprintf(stream, " --after %s.%s/%u", after->op, tn_dtype_name(after->dtype), after->number);
    fclose(stream);
    return line;
}

static worker_list suite_of_after(const run_options *options, worker *process) {
    const earlier_case *after = &options->after;
    if (!options->calls.path) {
        suite_choice choice = {
            .dtype = after->dtype, .full = options->full, .seed = options->seed, .depth = options->depth};
        return worker_list_cases(process, after->op, choice);
    }

    for (const text_line *line = options->calls.lines; line < options->calls.lines + options->calls.count;
         line++)
        if ((uint32_t)line->number == after->number / CASES_PER_CALL)
            return worker_list_call_cases(process, line->text, line->number, options->seed);
    return (worker_list){0};
}

bool run_case_of_after(const run_options *options, worker *process) {
    if (!options->after.op)
        return true;

    const test_case *own_suite = process->cases;
    worker_list suite = suite_of_after(options, process);
    process->cases = suite.items;
    bool is_found = false;
    for (const test_case *each = suite.items; each && each < process->cases + suite.count && !is_found;
         each++) {
        is_found = each->number == options->after.number;
        if (is_found)
            worker_check_case(process, each, (check_extras){0});
    }

    process->cases = own_suite;
    free(suite.items);
    return is_found;
}
