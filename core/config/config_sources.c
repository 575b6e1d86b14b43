/* Where the configuration comes from, and in what order. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/cpu_limits.h"
#include "base/threads.h"
#include "config.h"
#include "paths.h"

static tn_status load_file(config *loaded, const char *path, bad_line_policy policy, const logger *log) {
    ini_entry *entries;
    TRY(ini_read_file(&loaded->memory, path, &entries));
    log_message(log, TN_LOG_INFO, "read %s", path);

    char copy[PATH_MAX], folder[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return config_apply(loaded, entries, realpath(dirname(copy), folder), policy, log);
}

/* For a file that Tenon found by searching. If the file cannot be read, it is skipped with a warning. */
static tn_status load_found_file(config *loaded, const char *folder, const char *name, const logger *log) {
    const char *path = arena_format(&loaded->memory, "%s/%s", folder, name);
    if (!path)
        return out_of_memory();

    struct stat about;
    if (lstat(path, &about) != 0)
        return TN_OK;

    bool special = stat(path, &about) == 0 && !S_ISREG(about.st_mode);
    tn_status status =
        special ? invalid("%s: not a regular file", path) : load_file(loaded, path, SKIP_BAD_LINES, log);
    if (status != TN_INVALID_ARGUMENT)
        return status;
    log_message(log, TN_LOG_WARN, "%s; the whole file is skipped", tn_last_error());
    return TN_OK;
}

static int is_ini(const struct dirent *entry) {
    return fnmatch("*.ini", entry->d_name, FNM_PERIOD | FNM_CASEFOLD) == 0;
}

/* Not alphasort, whose order depends on the locale. */
static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static tn_status load_folder(config *loaded, const char *folder, const logger *log) {
    const char *drop_ins = folder ? arena_format(&loaded->memory, "%s/tenon.d", folder) : NULL;
    if (!drop_ins)
        return out_of_memory();

    struct dirent **names = NULL;
    int count = scandir(drop_ins, &names, is_ini, by_name);
    if (count < 0 && errno == ENOMEM)
        return out_of_memory();
    if (count < 0 && errno != ENOENT && errno != ENOTDIR)
        log_message(log, TN_LOG_WARN, "%s: %s; the folder is skipped", drop_ins, strerror(errno));

    /* The files in tenon.d/ by name, and then tenon.ini. */
    tn_status status = TN_OK;
    for (int i = 0; i < count; i++) {
        if (status == TN_OK)
            status = load_found_file(loaded, drop_ins, names[i]->d_name, log);
        free(names[i]);
    }
    free(names);
    return status == TN_OK ? load_found_file(loaded, folder, "tenon.ini", log) : status;
}

/* The list is like PATH. A relative folder is refused, since it would load code from wherever the program
 * runs. */
static tn_status load_folder_list(config *loaded, const char *list, const char *origin, const logger *log) {
    char *rest = arena_format(&loaded->memory, "%s", list ? list : "");
    if (!rest)
        return out_of_memory();

    while (rest) {
        const char *folder = strsep(&rest, ":");
        if (folder[0] == '/')
            TRY(load_folder(loaded, folder, log));
        else if (folder[0])
            return invalid("%s has '%s', which is no absolute path", origin, folder);
    }
    return TN_OK;
}

static tn_status load_files(config *loaded, const char *further_folders, const logger *log) {
    TRY(load_folder(loaded, config_folder(), log));
    TRY(load_folder_list(loaded, further_folders, "config_folders", log));
    TRY(load_folder_list(loaded, environment("TENON_CONFIG_FOLDERS"), "TENON_CONFIG_FOLDERS", log));

    /* The XDG specification says to ignore a relative XDG_CONFIG_HOME. */
    const char *base = environment("XDG_CONFIG_HOME");
    const char *home = environment("HOME");
    if (base && base[0] == '/')
        TRY(load_folder(loaded, arena_format(&loaded->memory, "%s/tenon", base), log));
    else if (home && home[0] == '/')
        TRY(load_folder(loaded, arena_format(&loaded->memory, "%s/.config/tenon", home), log));

    const char *named = environment("TENON_CONFIG");
    return named ? blame("TENON_CONFIG", load_file(loaded, named, FAIL_ON_BAD_LINES, log)) : TN_OK;
}

static tn_status apply_one(config *loaded, const char *section, const char *key, const char *value,
                           const char *origin, const logger *log) {
    ini_entry *entry = ini_entry_make(&loaded->memory, section, key, value, origin);
    if (!entry)
        return out_of_memory();
    return config_apply(loaded, entry, NULL, FAIL_ON_BAD_LINES, log);
}

/* The dot between SECTION and KEY. A backend's name may hold dots, and so may an option's or a rule's key. */
static char *section_end(char *path) {
    if (strncasecmp(path, "backend.", strlen("backend.")) != 0)
        return strchr(path, '.');
    char *option_key = strstr(path, ".option.");
    return option_key ? option_key : strrchr(path, '.');
}

/* Applies "SECTION.KEY=VALUE". */
static tn_status load_setting(config *loaded, const char *setting, const logger *log) {
    char *value = arena_format(&loaded->memory, "%s", setting);
    if (!value)
        return out_of_memory();

    char *path = strsep(&value, "=");
    char *dot = section_end(path);
    if (!value || !dot)
        return invalid("settings: expected SECTION.KEY=VALUE, not '%s'", setting);
    *dot = '\0';
    return apply_one(loaded, path, dot + 1, value, "settings", log);
}

static tn_status load_rule(config *loaded, char *rule, const logger *log) {
    char *equals = strchr(rule, '=');
    if (!equals)
        return invalid("TENON_PREFER: expected a rule such as clip.bf16=a,b, not '%s'", rule);
    *equals = '\0';
    return apply_one(loaded, "prefer", rule, equals + 1, "TENON_PREFER", log);
}

static tn_status load_prefer_variable(config *loaded, const char *value, const logger *log) {
    char *rest = arena_format(&loaded->memory, "%s", value);
    if (!rest)
        return out_of_memory();

    const prefer_rule *from_files = loaded->rules;
    while (rest) {
        char *rule = trim(strsep(&rest, ";"));
        if (*rule)
            TRY(load_rule(loaded, rule, log));
    }

    /* The variable's rules are now at the head of the list. */
    for (prefer_rule *rule = loaded->rules; rule != from_files; rule = rule->next)
        rule->from_environment = true;
    return TN_OK;
}

static tn_status set_isa(config *loaded, const char *value, const char *what) {
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(value, names[i]) == 0) {
            loaded->isa = names[i];
            return TN_OK;
        }
    return invalid("%s is '%s'; it must be baseline, avx2 or avx512", what, value);
}

static tn_status load_environment(config *loaded, const logger *log) {
    const char *threads = environment("TENON_THREADS");
    const char *isa = environment("TENON_ISA");
    const char *prefer = environment("TENON_PREFER");
    const char *only = environment("TENON_BACKEND");
    const char *record = environment("TENON_RECORD");
    const char *verify = environment("TENON_VERIFY");
    const char *fallback = environment("TENON_FALLBACK");
    const char *precision = environment("TENON_PRECISION");

    if (precision)
        TRY(set_precision(&loaded->precision, precision, "TENON_PRECISION", "TENON_PRECISION"));
    if (fallback)
        TRY(set_fallback(loaded, fallback, "TENON_FALLBACK", "TENON_FALLBACK"));
    if (record)
        TRY(blame("TENON_RECORD", set_record(loaded, record, NULL)));
    if (verify)
        TRY(parse_verify(verify, "TENON_VERIFY", &loaded->verify));
    if (threads)
        TRY(parse_threads(threads, "TENON_THREADS", &loaded->threads));
    if (isa)
        TRY(set_isa(loaded, isa, "TENON_ISA"));
    if (prefer)
        TRY(load_prefer_variable(loaded, prefer, log));

    if (!only)
        return TN_OK;
    loaded->only = arena_format(&loaded->memory, "%s", only);
    return loaded->only ? TN_OK : out_of_memory();
}

/* OMP_NUM_THREADS has a count for each level of nesting, and Tenon reads the first. The variable belongs to
 * OpenMP, so a bad value costs only a warning. */
static long openmp_limit(const logger *log) {
    const char *value = environment("OMP_NUM_THREADS");
    if (!value)
        return MAX_THREADS;

    char *end;
    long count = strtol(value, &end, 10);
    end += strspn(end, " \t\r\n");
    if (count > 0 && (*end == '\0' || *end == ','))
        return count;

    log_message(log, TN_LOG_WARN, "OMP_NUM_THREADS is '%s', which is no whole number above 0; it is ignored",
                value);
    return MAX_THREADS;
}

static int32_t default_threads(const tn_context_options *options, const logger *log) {
    long limit = options->config_text ? MAX_THREADS : openmp_limit(log);
    if (limit > MAX_THREADS)
        limit = MAX_THREADS;
    int32_t cpus = usable_cpus();
    return cpus < limit ? cpus : (int32_t)limit;
}

tn_status config_load(config *loaded, const tn_context_options *options, const logger *log) {
    if (options->config_text) {
        ini_entry *entries;
        TRY(ini_read_text(&loaded->memory, "config_text", options->config_text,
                          strnlen(options->config_text, MAX_INI_BYTES + 1), &entries));
        TRY(config_apply(loaded, entries, NULL, FAIL_ON_BAD_LINES, log));
    } else {
        TRY(load_files(loaded, options->config_folders, log));
        TRY(load_environment(loaded, log));
    }

    /* The context's options come last, and so win. */
    for (const char *const *setting = options->settings; setting && *setting; setting++)
        TRY(load_setting(loaded, *setting, log));

    if (options->threads < 0 || options->threads > MAX_THREADS)
        return invalid("threads is %d; it must be from 0 to %d", options->threads, MAX_THREADS);
    if (options->threads)
        loaded->threads = options->threads;
    if (!loaded->threads)
        loaded->threads = default_threads(options, log);

    if (options->isa)
        TRY(set_isa(loaded, options->isa, "isa"));
    if (options->precision)
        TRY(set_precision(&loaded->precision, options->precision, "precision", "the caller"));
    config_finish(loaded, log);
    return TN_OK;
}
