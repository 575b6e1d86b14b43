#include "project_ini.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "conformance/io/backend_list.h"
#include "conformance/io/program.h"

static void ignore_log(void *user, int32_t level, const char *message) {
    (void)user, (void)level, (void)message;
}

/* A worker has one thread at this point, so it may change its environment. NULL after an error. */
static tn_context *context_with_file(const char *path) {
    const char *named = getenv("TENON_CONFIG");
    char *users_file = format("%s", named ? named : "");
    setenv("TENON_CONFIG", path, 1);

    tn_context *context = NULL;
    tn_context_options options = {.size = sizeof options, .settings = unobserved, .log = ignore_log};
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
        if (!section->part_of && is_line_of(section->origin, ini_path) &&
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
    tn_context *context = context_with_file(ini_path);
    if (!context) {
        const char *about_the_file = strstr(tn_last_error(), ini_path);
        APPEND(info->problem, "%s", about_the_file ? about_the_file : tn_last_error());
        return (option_list){0};
    }

    option_list found = options_in_file(section_for(context, plugin_path, ini_path), ini_path);
    tn_context_destroy(context);

    if (found.count > 0)
        APPEND(info->note, "It has the options of %s:", basename(ini_path));
    for (size_t i = 0; i < found.count; i++)
        APPEND(info->note, " %s%s", found.items[i], i + 1 < found.count ? "," : ". ");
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
