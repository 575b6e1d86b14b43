/* Where the install's files are, found from the place of libtenon itself. */
#ifndef CORE_PATHS_H
#define CORE_PATHS_H

const char *library_folder(void);
const char *plugin_folder(void);
const char *config_folder(void);

#endif
