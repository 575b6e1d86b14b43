/* The ini file of a plugin's own project: NAME.ini, beside NAME.so. */
#ifndef CONFORMANCE_WORKERS_PROJECT_INI_H
#define CONFORMANCE_WORKERS_PROJECT_INI_H

#include "protocol.h"

/* Each item is "NAME=VALUE". */
typedef struct option_list {
    char **items;
    size_t count;
    char *device; /* Of the options' section, or NULL if there is none. */
} option_list;

/* The options that the file gives the plugin at an absolute path, which the info's note then lists. There are
 * none without such a file. If the file is faulty, the info's problem says why. */
option_list read_project_options(const char *plugin_path, target_info *info);

#endif
