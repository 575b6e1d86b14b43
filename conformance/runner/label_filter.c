#include "label_filter.h"

/* The build collects every LABEL in the generators, in alphabetical order. */
static const char *const generated_labels[] = {
#include "labels.h"
};

/* `name` is one entry of a list with commas, and has `length` bytes. */
static bool is_label(const char *name, size_t length, const char *label) {
    return length == strlen(label) && strncmp(name, label, length) == 0;
}

static bool is_real(const char *name, size_t length, const text_file *calls) {
    for (size_t i = 0; i < COUNT_OF(generated_labels); i++)
        if (is_label(name, length, generated_labels[i]))
            return true;

    for (int i = 0; i < calls->count; i++)
        if (is_label(name, length, label_of_line((uint32_t)calls->lines[i].number).text))
            return true;
    return false;
}

static int refuse_label(const char *option, const char *name, size_t length) {
    char real[COUNT_OF(generated_labels) * (LABEL_SIZE + 2)] = "";
    for (size_t i = 0; i < COUNT_OF(generated_labels); i++)
        APPEND(real, "%s, ", generated_labels[i]);
    return bad_usage(
        "unknown label '%.*s' in %s; the labels are %sand with --calls, line-N for a call on line N",
        (int)length, name, option, real);
}

/* `list` is NULL if the option was not given. */
static int check_list(const char *option, const char *list, const text_file *calls) {
    while (list) {
        size_t length = strcspn(list, ",");
        if (!is_real(list, length, calls))
            return refuse_label(option, list, length);
        list = list[length] ? list + length + 1 : NULL;
    }
    return SUCCESS;
}

int check_labels(const run_options *options) {
    CHECK(check_list("--label", options->labels, &options->calls));
    return check_list("--without", options->unwanted_labels, &options->calls);
}

static bool is_listed(const char *label, const char *list) {
    while (list) {
        size_t length = strcspn(list, ",");
        if (is_label(list, length, label))
            return true;
        list = list[length] ? list + length + 1 : NULL;
    }
    return false;
}

bool is_wanted_label(const run_options *options, const char *label) {
    if (is_listed(label, options->unwanted_labels))
        return false;
    return !options->labels || is_listed(label, options->labels);
}
