/* Opening a plugin, and reading its tables, from whichever release, into this release's structs. */
#ifndef CORE_PLUGIN_FILE_H
#define CORE_PLUGIN_FILE_H

#include <tenon/plugin.h>

#include "base/error.h"

/* The library stays loaded for good. TN_UNAVAILABLE says why a file is no usable plugin. */
tn_status plugin_open(const char *path, tn_plugin *table);

/* dlopen, made safe against a fork on another thread. */
void *library_open(const char *path);

/* These go around a fork, so that the child inherits no library that another thread had half loaded. */
void plugin_opening_pause(void);
void plugin_opening_resume(bool in_child);

#define END_OF(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* Copies a plugin's growable struct into this release's. Unlike read_struct, this ignores the tail of a newer
 * struct, since a plugin's new fields only offer more. */
tn_status plugin_read_table(void *ours, size_t our_size, const void *theirs, size_t required,
                            const char *name);

tn_status plugin_read_kernel(const tn_kernel *theirs, uint32_t index, tn_kernel *ours);
tn_status plugin_read_device(const tn_device_extension *theirs, tn_device_extension *ours);

#endif
