/* What each section and key means. */
#include "config.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/dtype.h"
#include "base/threads.h"
#include "paths.h"

enum { DEFAULT_PRIORITY = 50 };

static bool equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

/* What follows the prefix, or NULL if the string does not start with it. */
static const char *after_prefix(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0 ? string + strlen(prefix) : NULL;
}

static bool is_name(const char *name) {
    return *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-.")];
}

static bool read_integer(const char *value, int64_t *number) {
    char *end;
    errno = 0;
    *number = strtoll(value, &end, 10);
    return errno == 0 && end != value && !end[strspn(end, " \t")];
}

tn_status parse_threads(const char *value, const char *what, int32_t *threads) {
    int64_t number;
    if (!read_integer(value, &number) || number < 0 || number > MAX_THREADS)
        return invalid("%s is '%s'; it must be a whole number from 0 to %d", what, value, MAX_THREADS);
    *threads = (int32_t)number;
    return TN_OK;
}

static tn_status parse_truth(const char *value, int32_t *truth) {
    /* In pairs: false, and then true. */
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(value, words[i]) == 0) {
            *truth = (int32_t)(i % 2);
            return TN_OK;
        }
    return invalid("enabled is '%s'; it must be true, false, yes, no, on or off", value);
}

int config_find(const config *loaded, const char *name) {
    for (uint32_t i = 0; i < loaded->backend_count; i++)
        if (strcasecmp(loaded->backends[i].keys.name, name) == 0)
            return (int)i;
    return -1;
}

bool next_name(const char **list, text *name) {
    static const char separators[] = ", \t\"'";
    *list += strspn(*list, separators);
    size_t length = strcspn(*list, separators);

    name->chars[0] = '\0';
    text_append(name, "%.*s", (int)(length < MESSAGE_SIZE ? length : MESSAGE_SIZE), *list);

    *list += length;
    return length > 0;
}

int32_t cut_device_index(text *name) {
    char *colon = strchr(name->chars, ':');
    if (!colon || !isdigit((unsigned char)colon[1]))
        return ANY_INDEX;

    char *end;
    long index = strtol(colon + 1, &end, 10);
    if (*end || index > INT32_MAX)
        return ANY_INDEX;
    *colon = '\0';
    return (int32_t)index;
}

static tn_status set_library(config *loaded, backend_section *section, const ini_entry *entry,
                             const char *folder) {
    const char *path = entry->value;
    if (!*path)
        return invalid("library is empty");

    /* A bare file name is in the install's folder of plugins. */
    if (!strchr(path, '/'))
        folder = plugin_folder();
    if (path[0] != '/' && !folder)
        return invalid("library is '%s', but a relative path needs an ini file to start from", path);
    if (path[0] != '/')
        path = arena_format(&loaded->memory, "%s/%s", folder, path);
    if (!path)
        return out_of_memory();

    section->keys.library = path;
    section->keys.origin = entry->origin;
    return TN_OK;
}

static tn_status set_device(backend_section *section, const ini_entry *entry) {
    for (char *c = entry->value; *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c += 'a' - 'A';

    if (!is_name(entry->value))
        return invalid("device is '%s'; it must be a name such as cpu or cuda, with no index", entry->value);
    section->keys.device = entry->value;
    section->device_origin = entry->origin;
    return TN_OK;
}

static tn_status set_enabled(backend_section *section, const ini_entry *entry) {
    TRY(parse_truth(entry->value, &section->keys.enabled));
    section->enabled_origin = entry->origin;
    return TN_OK;
}

static tn_status set_priority(backend_section *section, const ini_entry *entry) {
    int64_t priority;
    if (!read_integer(entry->value, &priority))
        return invalid("priority is '%s'; it must be a whole number", entry->value);
    section->keys.priority = priority;
    section->priority_origin = entry->origin;
    return TN_OK;
}

tn_status set_precision(precision_key *key, const char *value, const char *what, const char *origin) {
    bool is_reduced = strcasecmp(value, "reduced") == 0;
    if (!is_reduced && strcasecmp(value, "full") != 0)
        return invalid("%s is '%s'; it must be full or reduced", what, value);
    *key = (precision_key){is_reduced, origin};
    return TN_OK;
}

static tn_status set_option(config *loaded, backend_section *section, const ini_entry *entry) {
    const char *name = after_prefix(entry->key, "option.");
    option **link = &section->options;
    while (*link && !equal((*link)->key.name, name))
        link = &(*link)->next;

    if (!*link)
        *link = arena_allocate(&loaded->memory, sizeof **link);
    if (!*link)
        return out_of_memory();
    (*link)->key = (tn_backend_option){name, entry->value, entry->origin};
    return TN_OK;
}

/* Finds a backend's section, or adds it with the defaults. */
static tn_status section_named(config *loaded, const char *name, const char *origin,
                               backend_section **section) {
    int index = config_find(loaded, name);
    if (index < 0) {
        if (!is_name(name))
            return invalid("a backend's name has only letters, digits, '_', '-' and '.', unlike '%s'", name);
        if (loaded->backend_count == TN_MAX_BACKENDS)
            return invalid("backend %s is past the limit of %d backends", name, TN_MAX_BACKENDS);

        index = (int)loaded->backend_count++;
        loaded->backends[index] = (backend_section){
            .keys = {.size = sizeof(tn_backend_config),
                     .enabled = 1,
                     .priority = DEFAULT_PRIORITY,
                     .name = name,
                     .device = "cpu",
                     .origin = origin},
            .priority_origin = "the default",
            .device_origin = "the default",
        };
    }
    *section = &loaded->backends[index];
    return TN_OK;
}

static void warn_unknown_key(const ini_entry *entry, const char *known, const logger *log) {
    log_message(log, TN_LOG_WARN, "%s: unknown key '%s' in [%s]; the keys are %s", entry->origin, entry->key,
                entry->section, known);
}

/* The last part of a dotted key is a dtype only if it reads as one, since a vendor's operator has a dot too.
 * Returns 0 for any dtype, and leaves the operator's name in `key`. */
static tn_dtype split_off_dtype(char *key) {
    char *dot = strrchr(key, '.');
    if (!dot)
        return 0;
    tn_dtype dtype = dtype_named(dot + 1);
    if (dtype || equal(dot + 1, "*"))
        *dot = '\0';
    return dtype;
}

static tn_status set_only(config *loaded, backend_section *section, const ini_entry *entry) {
    section->only = NULL;
    section->only_origin = entry->origin;

    call_name **end = &section->only;
    text name;
    for (const char *list = entry->value; next_name(&list, &name); end = &(*end)->next) {
        clean_name(name.chars);
        tn_dtype dtype = split_off_dtype(name.chars);
        const char *op = arena_format(&loaded->memory, "%s", name.chars);
        *end = arena_allocate(&loaded->memory, sizeof **end);
        if (!op || !*end)
            return out_of_memory();
        **end = (call_name){.op = op, .dtype = dtype};
    }
    return TN_OK;
}

static tn_status apply_backend(config *loaded, const ini_entry *entry, const char *folder,
                               const logger *log) {
    backend_section *section;
    TRY(section_named(loaded, after_prefix(entry->section, "backend."), entry->origin, &section));

    if (equal(entry->key, "library"))
        return set_library(loaded, section, entry, folder);
    if (equal(entry->key, "device"))
        return set_device(section, entry);
    if (after_prefix(entry->key, "option."))
        return set_option(loaded, section, entry);
    if (equal(entry->key, "part_of")) {
        section->keys.part_of = *entry->value ? entry->value : NULL;
        return TN_OK;
    }
    if (equal(entry->key, "only"))
        return set_only(loaded, section, entry);
    if (equal(entry->key, "enabled"))
        return set_enabled(section, entry);
    if (equal(entry->key, "priority"))
        return set_priority(section, entry);
    if (equal(entry->key, "precision"))
        return set_precision(&section->precision, entry->value, "precision", entry->origin);

    warn_unknown_key(entry, "library, device, priority, enabled, only, part_of, precision and option.NAME",
                     log);
    return TN_OK;
}

bool section_takes(const backend_section *section, const char *op, tn_dtype dtype) {
    if (!section->only)
        return true;
    for (const call_name *name = section->only; name; name = name->next)
        if ((!name->dtype || name->dtype == dtype) && (equal(name->op, "*") || equal(name->op, op)))
            return true;
    return false;
}

static tn_status apply_prefer(config *loaded, const ini_entry *entry) {
    prefer_rule *rule = arena_allocate(&loaded->memory, sizeof *rule);
    const char *line = arena_format(&loaded->memory, "%s = %s", entry->key, entry->value);
    if (!rule || !line)
        return out_of_memory();

    tn_dtype dtype = split_off_dtype(entry->key);
    *rule = (prefer_rule){
        .next = loaded->rules,
        .op = equal(entry->key, "*") ? NULL : entry->key,
        .dtype = dtype,
        .backends = entry->value,
        .text = line,
        .origin = entry->origin,
    };
    loaded->rules = rule;
    return TN_OK;
}

tn_status set_record(config *loaded, const char *path, const char *folder) {
    char current[PATH_MAX];
    if (!*path) {
        loaded->record = NULL;
        return TN_OK;
    }

    if (path[0] == '/')
        folder = "";
    else if (!folder)
        folder = getcwd(current, sizeof current);
    if (!folder)
        return invalid("record is '%s', and the current folder is gone", path);

    loaded->record = arena_format(&loaded->memory, "%s%s%s", folder, *folder ? "/" : "", path);
    return loaded->record ? TN_OK : out_of_memory();
}

tn_status parse_verify(const char *value, const char *what, verify_mode *mode) {
    static const char *const names[] = {[VERIFY_OFF] = "off", [VERIFY_WARN] = "warn", [VERIFY_FAIL] = "fail"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(value, names[i]) == 0) {
            *mode = (verify_mode)i;
            return TN_OK;
        }
    return invalid("%s is '%s'; it must be off, warn or fail", what, value);
}

tn_status set_fallback(config *loaded, const char *value, const char *what, const char *origin) {
    if (strcasecmp(value, "host") == 0)
        loaded->fallback = origin;
    else if (strcasecmp(value, "off") == 0)
        loaded->fallback = NULL;
    else
        return invalid("%s is '%s'; it must be off or host", what, value);
    return TN_OK;
}

static tn_status apply_general(config *loaded, const ini_entry *entry, const char *folder,
                               const logger *log) {
    if (equal(entry->key, "threads"))
        return parse_threads(entry->value, "threads", &loaded->threads);
    if (equal(entry->key, "record"))
        return set_record(loaded, entry->value, folder);
    if (equal(entry->key, "verify"))
        return parse_verify(entry->value, "verify", &loaded->verify);
    if (equal(entry->key, "fallback"))
        return set_fallback(loaded, entry->value, "fallback", entry->origin);
    if (equal(entry->key, "precision"))
        return set_precision(&loaded->precision, entry->value, "precision", entry->origin);

    warn_unknown_key(entry, "threads, record, verify, fallback and precision", log);
    return TN_OK;
}

static tn_status apply_entry(config *loaded, const ini_entry *entry, const char *folder, const logger *log) {
    if (entry->fault)
        return invalid("%s", entry->fault);
    if (after_prefix(entry->section, "backend."))
        return apply_backend(loaded, entry, folder, log);
    if (equal(entry->section, "prefer"))
        return apply_prefer(loaded, entry);
    if (equal(entry->section, "tenon"))
        return apply_general(loaded, entry, folder, log);

    if (!*entry->section)
        log_message(log, TN_LOG_WARN, "%s: key '%s' stands before any [section]", entry->origin, entry->key);
    else
        log_message(log, TN_LOG_WARN,
                    "%s: unknown section [%s]; the sections are [tenon], [backend.NAME] and [prefer]",
                    entry->origin, entry->section);
    return TN_OK;
}

tn_status config_apply(config *loaded, ini_entry *entries, const char *folder, bad_line_policy policy,
                       const logger *log) {
    for (const ini_entry *entry = entries; entry; entry = entry->next) {
        tn_status status = blame(entry->origin, apply_entry(loaded, entry, folder, log));
        if (status == TN_INVALID_ARGUMENT && policy == SKIP_BAD_LINES)
            log_message(log, TN_LOG_WARN, "%s; the line is skipped", tn_last_error());
        else
            TRY(status);
    }
    return TN_OK;
}

static int by_rank(const void *left, const void *right) {
    const tn_backend_config *a = &((const backend_section *)left)->keys;
    const tn_backend_config *b = &((const backend_section *)right)->keys;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* A section with `part_of` takes the library, device and precision of the backend that it names. It gets no
 * library if that backend is missing, disabled, or itself a part. */
static void inherit(const config *loaded, backend_section *part) {
    int index = config_find(loaded, part->keys.part_of);
    const backend_section *whole = index < 0 ? NULL : &loaded->backends[index];
    part->keys.library = NULL;
    if (!whole || whole->keys.part_of || !whole->keys.enabled)
        return;

    part->keys.library = whole->keys.library;
    part->keys.origin = whole->keys.origin;
    part->keys.device = whole->keys.device;
    part->device_origin = whole->device_origin;
    if (!part->precision.origin)
        part->precision = whole->precision;
}

static void drop_sections_without_library(config *loaded, const logger *log) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < loaded->backend_count; i++) {
        const tn_backend_config *keys = &loaded->backends[i].keys;
        if (keys->library)
            loaded->backends[kept++] = loaded->backends[i];
        else if (keys->part_of)
            log_message(log, TN_LOG_INFO,
                        "%s: backend %s is left out, since it is part of %s, which is missing or disabled",
                        keys->origin, keys->name, keys->part_of);
        else
            log_message(log, TN_LOG_WARN, "%s: unknown backend '%s': no file gives it a library",
                        keys->origin, keys->name);
    }
    loaded->backend_count = kept;
}

void config_finish(config *loaded, const logger *log) {
    for (uint32_t i = 0; i < loaded->backend_count; i++)
        if (loaded->backends[i].keys.part_of)
            inherit(loaded, &loaded->backends[i]);
    drop_sections_without_library(loaded, log);
    qsort(loaded->backends, loaded->backend_count, sizeof *loaded->backends, by_rank);

    text name;
    for (const prefer_rule *rule = loaded->rules; rule; rule = rule->next)
        for (const char *list = rule->backends; next_name(&list, &name);) {
            cut_device_index(&name);
            if (config_find(loaded, name.chars) < 0)
                log_message(log, TN_LOG_WARN, "%s: unknown backend '%s'", rule->origin, name.chars);
        }
}
