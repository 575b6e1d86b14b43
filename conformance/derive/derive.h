/* The cases that every operator gets from its base cases. Each file in this folder says which faults its
 * cases catch. */
#ifndef CONFORMANCE_DERIVE_DERIVE_H
#define CONFORMANCE_DERIVE_DERIVE_H

#include "base_cases.h"

void add_production_shapes(derivation *job);
void add_fast_path_cases(derivation *job);
void add_real_shapes(derivation *job);
void add_long_reductions(derivation *job);
void add_special_scalars(derivation *job);
void add_lifecycle_cases(derivation *job);

/* This repeats cases that the suite already has, so it comes last. */
void add_constant_cases(derivation *job);

#endif
