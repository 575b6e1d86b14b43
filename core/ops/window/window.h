/* What conv and the pools share: where a window lies on each spatial axis. */
#ifndef CORE_OPS_WINDOW_WINDOW_H
#define CORE_OPS_WINDOW_WINDOW_H

#include "ops/resolve.h"

/* The batch and the channels come before the spatial axes. */
enum { FIRST_SPATIAL_AXIS = 2 };

/* conv and the pools start with these attributes. A pool goes on with ceil_mode. */
enum { KERNEL_SHAPE, STRIDES, PADS, DILATIONS, AUTO_PAD, WINDOW_ATTR_COUNT };
#define PLACEMENT_ATTRS                                                                                      \
    TN_FIELD(.name = "strides", OPTIONAL(TN_VALUE_LIST),                                                     \
             .summary = "from one window to the next; by default 1"),                                        \
        TN_FIELD(.name = "pads", OPTIONAL(TN_VALUE_LIST),                                                    \
                 .summary = "the start of every spatial axis, and then every end; by default 0"),            \
        TN_FIELD(.name = "dilations", OPTIONAL(TN_VALUE_LIST),                                               \
                 .summary = "from one element of a window to the next; by default 1"),                       \
        TN_FIELD(.name = "auto_pad", DEFAULT(TN_VALUE_STRING, string, "NOTSET"),                             \
                 .summary = "NOTSET, VALID, SAME_UPPER or SAME_LOWER")

#define POOL_INPUTS TN_FIELDS(TN_FIELD(.name = "x", .summary = "[N, C, W] or [N, C, H, W]"))
#define POOL_OUTPUTS TN_FIELDS(TN_FIELD(.name = "y", .summary = "like x, with an element for each window"))
#define POOL_ATTRS                                                                                           \
    TN_FIELD(.name = "kernel_shape", .type = TN_VALUE_LIST,                                                  \
             .summary = "the window's length on each spatial axis"),                                         \
        PLACEMENT_ATTRS,                                                                                     \
        TN_FIELD(.name = "ceil_mode", DEFAULT(TN_VALUE_BOOL, i, 0),                                          \
                 .summary = "whether a last window may reach past the pads")

tn_status check_window_input(const tn_tensor *x);

/* Fills the four TN_WINDOW_ params, and gives y the dtype, batch and channels of x. `kernel` is a list. */
tn_status resolve_windows(tn_resolution *call, tn_value kernel, const char *kernel_name, bool ceil_mode);

tn_status resolve_pool(tn_resolution *call);

#endif
