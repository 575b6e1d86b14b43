/* tenon explain --calls: what a backend still lacks for an application. */
#ifndef CLI_BRING_UP_H
#define CLI_BRING_UP_H

#include <stdbool.h>

int report_bring_up(const char *calls, const char *backend, bool json);

#endif
