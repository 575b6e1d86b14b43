/* Reading a plan's declared precision, and deciding whether the configuration lets the plan run. */
#ifndef CORE_CALL_PRECISION_H
#define CORE_CALL_PRECISION_H

#include "runtime.h"

static const tn_precision undeclared = {.size = sizeof(tn_precision)};

/* Copies and checks a declaration, of which NULL is `undeclared`. One from a later release, which this core
 * does not understand, gives TN_UNSUPPORTED. */
tn_status precision_read(const tn_precision *theirs, tn_precision *ours);

/* Whether a plan with this declaration needs `precision = reduced`. */
bool precision_is_reduced(const tn_precision *declared);

bool allows_reduced_precision(const backend *candidate);

/* Gives the reason for passing over a reduced plan, and returns TN_UNSUPPORTED. A user who has not set the
 * key gets one warning for each backend, since the backend may otherwise seem to be in use. */
tn_status refuse_reduced_precision(runtime *shared, const backend *candidate, const tn_precision *declared);

/* As "FLUSH, operand_bits = 8". Empty if nothing is declared. */
text precision_text(const tn_precision *declared);

#endif
