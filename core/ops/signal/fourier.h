/* What the four Fourier transforms share. */
#ifndef CORE_OPS_SIGNAL_FOURIER_H
#define CORE_OPS_SIGNAL_FOURIER_H

#include "ops/op.h"

extern const tn_field *const fourier_inputs[], *const fourier_attrs[];

typedef struct fourier_kind {
    bool is_inverse;
    bool is_real; /* The signal is real, and the spectrum has only its first half. */
} fourier_kind;

tn_status resolve_fourier(tn_resolution *call, fourier_kind kind);

#endif
