#include "paths.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static char libraries[PATH_MAX], plugins[PATH_MAX], config[PATH_MAX];

static void locate(char *found, const char *start, const char *path) {
    char joined[2 * PATH_MAX];
    snprintf(joined, sizeof joined, "%s/%s", path[0] == '/' ? "" : start, path);
    if (!realpath(joined, found))
        snprintf(found, PATH_MAX, "%.*s", PATH_MAX - 1, joined);
}

/* This runs as libtenon loads, because the loader's path may be relative to a folder that the program then
 * leaves. */
__attribute__((constructor)) static void locate_folders(void) {
    Dl_info self;
    char library[PATH_MAX];
    if (!dladdr(plugins, &self) || !realpath(self.dli_fname, library))
        return;

    const char *folder = dirname(library);
    locate(libraries, folder, ".");
    locate(plugins, folder, TN_PLUGIN_DIR);
    locate(config, folder, TN_CONFIG_DIR);
}

const char *library_folder(void) {
    return libraries;
}

const char *plugin_folder(void) {
    return plugins;
}

const char *config_folder(void) {
    return config;
}
