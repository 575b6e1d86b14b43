#include "softmax_cases.h"

OP_CHECK(softmax, SOFTMAX_CHECK);
