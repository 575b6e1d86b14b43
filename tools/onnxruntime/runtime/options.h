/* The session options that concern the provider. docs/onnxruntime.md describes them. */
#ifndef PROVIDER_OPTIONS_H
#define PROVIDER_OPTIONS_H

#include "../ops/claim.h"
#include "api.h"
#include "graph/base/memory.h"
#include "graph/passes/pass_set.h"

typedef struct provider_options {
    const char *backends; /* NULL for the configuration's ranking. */
    tn_context_options context;
    claim_options claiming;
    bool keeps_initializers;
    bool profiles;
    pass_set disabled_passes;
} provider_options;

/* The options' strings are copied into `memory`. */
provider_options read_options(const OrtKeyValuePairs *entries, arena *memory);

#endif
