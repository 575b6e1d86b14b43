/* Fusing: replacing several calls in a trace by one. It sees exact shapes, and no longer how the exporter
 * spelt them. */
#ifndef PROVIDER_FUSE_H
#define PROVIDER_FUSE_H

#include "../trace/term.h"

/* The terms must have their uses. */
void fuse(trace *tracer);

#endif
