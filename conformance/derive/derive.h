/* The cases that every operator gets from its models. */
#ifndef CONFORMANCE_DERIVE_DERIVE_H
#define CONFORMANCE_DERIVE_DERIVE_H

#include "models.h"

void add_production_shapes(derivation *plan);
void add_fast_path_cases(derivation *plan);
void add_real_shapes(derivation *plan);
void add_long_reductions(derivation *plan);
void add_special_scalars(derivation *plan);
void add_lifecycle_cases(derivation *plan);

/* These repeat the cases that are there, so they come last. */
void add_constant_cases(derivation *plan);

#endif
