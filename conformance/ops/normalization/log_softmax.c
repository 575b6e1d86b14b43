#include "softmax_cases.h"

OP_CHECK(log_softmax, SOFTMAX_CHECK);
