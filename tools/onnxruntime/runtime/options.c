#include "options.h"

#include <stdlib.h>
#include <string.h>

#include "../ops/onnx_op.h"
#include "thread_pool.h"

static int32_t parse_thread_count(const char *text) {
    char *end;
    long count = strtol(text, &end, 10);
    if (end == text || *end || count < 0 || count > INT32_MAX)
        invalid("the option threads is '%s'; it must be a whole number, or 0 for the default", text);
    return (int32_t)count;
}

/* Python writes a bool as True or False. */
static bool parse_bool(const char *name, const char *text) {
    if (strcmp(text, "1") == 0 || strcasecmp(text, "true") == 0)
        return true;
    if (strcmp(text, "0") == 0 || strcasecmp(text, "false") == 0)
        return false;
    invalid("the option %s is '%s'; it must be 0 or 1", name, text);
}

/* Cuts the next word off a list with commas or spaces. NULL at the end. */
static const char *next_word(char **list) {
    const char *word = "";
    while (word && !*word)
        word = strsep(list, ", ");
    return word;
}

/* Makes a list for has_word. */
static const char *parse_op_types(char *text, arena *memory) {
    char *words = allocate_in(memory, strlen(text) + sizeof " ");
    char *end = words;
    for (const char *type; (type = next_word(&text));) {
        if (!(find_onnx_op("", type) || find_onnx_op(MICROSOFT, type)))
            invalid("the option exclude_ops names '%s', which Tenon never claims; give types as ONNX spells "
                    "them, such as MatMul",
                    type);
        end = stpcpy(stpcpy(end, type), " ");
    }
    return words;
}

static pass_set parse_passes(char *text) {
    pass_set passes = 0;
    for (const char *name; (name = next_word(&text));)
        passes |= 1U << pass_named(name);
    return passes;
}

static void set_option(provider_options *options, const char *name, char *text, arena *memory) {
    if (strcmp(name, "backend") == 0) {
        options->backends = text;
    } else if (strcmp(name, "threads") == 0) {
        options->context.threads = parse_thread_count(text);
        options->context.parallel_for = NULL;
    } else if (strcmp(name, "precision") == 0) {
        options->context.precision = text;
    } else if (strcmp(name, "config_folders") == 0) {
        options->context.config_folders = text;
    } else if (strcmp(name, "keep_initializers") == 0) {
        options->keeps_initializers = parse_bool(name, text);
    } else if (strcmp(name, "round_f16") == 0) {
        options->claiming.may_round_f16 = parse_bool(name, text);
    } else if (strcmp(name, "profile") == 0) {
        options->profiles = parse_bool(name, text);
    } else if (strcmp(name, "exclude_ops") == 0) {
        options->claiming.excluded_ops = parse_op_types(text, memory);
    } else if (strcmp(name, "disabled_passes") == 0) {
        options->disabled_passes = parse_passes(text);
    } else {
        invalid("there is no option '%s'; the options are backend, threads, precision, config_folders, "
                "keep_initializers, round_f16, profile, exclude_ops and disabled_passes",
                name);
    }
}

provider_options read_options(const OrtKeyValuePairs *entries, arena *memory) {
    static const char prefix[] = "ep.tenonexecutionprovider.";
    provider_options options = {
        .context = {.size = sizeof(tn_context_options), .parallel_for = run_on_borrowed_pool},
        .keeps_initializers = true};

    const char *const *keys, *const *values;
    size_t count;
    ort->GetKeyValuePairs(entries, &keys, &values, &count);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(keys[i], "ep.context_enable") == 0 && strcmp(values[i], "1") == 0)
            invalid(
                "ep.context_enable is set, but Tenon compiles a model as it runs and has nothing to save; "
                "remove that entry, and load the original model");
        if (strcmp(keys[i], "session.disable_cpu_ep_fallback") == 0)
            options.claiming.keeps_islands = strcmp(values[i], "1") == 0;
        if (strncmp(keys[i], prefix, strlen(prefix)) == 0)
            set_option(&options, keys[i] + strlen(prefix),
                       copy_into(memory, values[i], strlen(values[i]) + 1), memory);
    }
    return options;
}
