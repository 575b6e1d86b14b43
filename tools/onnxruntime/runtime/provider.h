/* The execution provider of one session. */
#ifndef PROVIDER_PROVIDER_H
#define PROVIDER_PROVIDER_H

#include "api.h"

OrtStatus *provider_create(const OrtSessionOptions *options, OrtEp **created);
void provider_destroy(OrtEp *destroyed);

#endif
