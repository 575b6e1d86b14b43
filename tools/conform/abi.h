/* Checking a plugin file itself: its exports, its entry point and its tables. */
#ifndef CONFORM_ABI_H
#define CONFORM_ABI_H

#include <tenon/plugin.h>

#include "check/judge.h"

/* For a backend that has loaded from `path`. */
void check_abi(const char *path, verdict *result);

#endif
