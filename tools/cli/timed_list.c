#include "timed_list.h"

/* Memory is needed for the operands, and as much again for the copy that they are compared with. */
enum { COPIES = 2 };

int timed_list_read_line(const text_file *file, text_line line, const backend_list *all, listed_call *call) {
    words problem;
    if (!read_listed_call(all->context, line.text, COPIES, call, &problem))
        return failure("%s:%d: %s", file->path, line.number, problem.text);
    return SUCCESS;
}

int timed_list_read(text_file *file, const char *path, backend_list *all) {
    CHECK(call_file_read(file, path));
    for (const text_line *line = file->lines; line < file->lines + file->count; line++) {
        const listed_backend *definer = unavailable_definer(all, op_of_line(line->text).text);
        if (definer)
            return failure("%s:%d: its operator needs backend %s, which is unavailable: %s", path,
                           line->number, definer->config->name, definer->problem);
        CHECK(timed_list_read_line(file, *line, all, &(listed_call){0}));
    }
    return SUCCESS;
}

static bool is_chosen(const op_list *chosen, const tn_schema *schema) {
    for (uint32_t i = 0; i < chosen->count; i++)
        if (chosen->ops[i].schema == schema)
            return true;
    return false;
}

int timed_list_run(const text_file *file, const backend_list *all, const op_list *chosen, timing_rules rules,
                   void (*visit)(void *user, const timed_line *timed), void *user) {
    int status = SUCCESS, matched = 0;
    for (const text_line *line = file->lines; line < file->lines + file->count; line++) {
        listed_call call;
        CHECK(timed_list_read_line(file, *line, all, &call));
        if (!is_chosen(chosen, call.op.schema))
            continue;

        matched++;
        timed_line timed = {.line = *line, .work = {.op = &call.op, .test = call.test}, .count = call.count};
        if (workload_time(all, &timed.work, rules, timed.results) == SUCCESS)
            visit(user, &timed);
        else
            status = failure("%s:%d: the call could not be timed", file->path, line->number);
    }

    return matched ? status : failure("%s has no call of the operators that are named", file->path);
}
