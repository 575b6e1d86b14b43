#include "project_ini.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "conformance/io/backend_list.h"
#include "conformance/io/program.h"

typedef struct reading {
    const char *ini_path;
    target_info *info;
} reading;

/* The other files' warnings come from the contexts that follow. */
static void note_warning(void *untyped, int32_t level, const char *message) {
    const reading *self = untyped;
    if (level == TN_LOG_WARN && strstr(message, self->ini_path))
        APPEND(self->info->note, "%s. ", message);
}

/* A worker has one thread at this point, so it may change its environment. NULL after an error. */
static tn_context *context_with_file(reading *self) {
    const char *named = getenv("TENON_CONFIG");
    char *users_file = format("%s", named ? named : "");
    setenv("TENON_CONFIG", self->ini_path, 1);

    tn_context *context = NULL;
    tn_context_options options = {
        .size = sizeof options, .settings = unobserved, .log = note_warning, .user = self};
    tn_context_create(&options, &context);

    setenv("TENON_CONFIG", users_file, 1);
    free(users_file);
    return context;
}

static bool is_line_of(const char *origin, const char *path) {
    return strncmp(origin, path, strlen(path)) == 0 && origin[strlen(path)] == ':';
}

/* The file names the library where it will be installed, so the folders are not compared. */
static const tn_backend_config *section_for(const tn_context *context, const char *plugin_path,
                                            const char *ini_path) {
    const tn_backend_config *section;
    for (uint32_t i = 0; (section = tn_backend_at(context, i)); i++)
        if (section->enabled && !section->part_of && is_line_of(section->origin, ini_path) &&
            strcmp(basename(section->library), basename(plugin_path)) == 0)
            break;
    return section;
}

/* An installed copy of the file may have other options, which do not count. */
static option_list options_in_file(const tn_backend_config *section, const char *ini_path) {
    uint32_t count = 0;
    while (tn_backend_option_at(section, count))
        count++;

    option_list found = {.items = allocate((count + 1) * sizeof(char *))};
    for (uint32_t i = 0; i < count; i++) {
        const tn_backend_option *option = tn_backend_option_at(section, i);
        if (is_line_of(option->origin, ini_path))
            found.items[found.count++] = format("%s=%s", option->name, option->value);
    }
    return found;
}

static option_list read_file(const char *plugin_path, const char *ini_path, target_info *info) {
    reading job = {ini_path, info};
    tn_context *context = context_with_file(&job);
    if (!context) {
        const char *about_the_file = strstr(tn_last_error(), ini_path);
        APPEND(info->problem, "%s", about_the_file ? about_the_file : tn_last_error());
        return (option_list){0};
    }

    const tn_backend_config *section = section_for(context, plugin_path, ini_path);
    option_list found = options_in_file(section, ini_path);
    if (section)
        found.device = format("%s", section->device);
    else
        APPEND(info->note, "%s has no enabled section with library = %s. ", basename(ini_path),
               basename(plugin_path));
    tn_context_destroy(context);

    if (found.count > 0)
        APPEND(info->note, "It has the options of %s. ", basename(ini_path));
    return found;
}

option_list read_project_options(const char *plugin_path, target_info *info) {
    const char *suffix = strrchr(basename(plugin_path), '.');
    size_t stem = suffix ? (size_t)(suffix - plugin_path) : strlen(plugin_path);
    char *ini_path = format("%.*s.ini", (int)stem, plugin_path);

    option_list found =
        access(ini_path, F_OK) == 0 ? read_file(plugin_path, ini_path, info) : (option_list){0};
    free(ini_path);
    return found;
}
