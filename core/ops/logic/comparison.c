#include "comparison.h"

const tn_field *const comparison_outputs[] = {TN_FIELD(.name = "c", .summary = "bool, of their joint shape"),
                                              NULL};

tn_status resolve_comparison(tn_resolution *call) {
    TRY(resolve_binary(call));
    call->outputs[0].dtype = TN_BOOL;
    return TN_OK;
}
