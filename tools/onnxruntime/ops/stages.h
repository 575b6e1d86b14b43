/* Cutting the claimed nodes into partitions. */
#ifndef PROVIDER_STAGES_H
#define PROVIDER_STAGES_H

#include "claim.h"

/* Sets each claim's `stage`, given which nodes are left. */
void assign_stages(const graph *offered, claim *claims, region *memory);

#endif
