/* Data on which one part of a tensor cannot leak into another unseen. The tensor is cut into groups, such as
 * its rows, heads, channels or batch items. A group has all the positions along an input's `spanned_axes`.
 *
 * POISONED: one group is NaN, and the others have values from `low` to `high`.
 *
 * ASSORTED: each group in turn is ordinary, NaN, negative, zero, constant, huge, tiny, far from zero or
 * lowered by a mask's 10,000. Or it has one NaN, one element that overflows exp, or minus infinity in its
 * first part. */
#ifndef CONFORMANCE_DATA_ASSORTED_H
#define CONFORMANCE_DATA_ASSORTED_H

#include "data.h"

/* exp overflows in every dtype on the difference between this and any ordinary value. */
#define OVERFLOWS_EXP 800.0

void fill_assorted(const tn_tensor *tensor, const input_spec *spec, random_source *random);

#endif
