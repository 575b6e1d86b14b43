#include "weights.h"

#include <stdlib.h>

static dnnl_status_t describe(primitive_setup setup, const void *untyped, dnnl_primitive_desc_t *descriptor) {
    const layout *layouts = untyped;
    return compat_copy(setup, &layouts[0], &layouts[1], descriptor);
}

dnnl_status_t check_reorder(const primitive *user, const layout *plain) {
    const layout layouts[] = {*plain, {.like = user->handle}};
    primitive copy;
    dnnl_status_t status = primitive_create(&copy, user->engine, 1, describe, layouts);
    primitive_destroy(&copy);
    return status;
}

dnnl_status_t reorder_weights(const primitive *user, const layout *plain, const void *source, void *target) {
    const layout layouts[] = {*plain, {.like = user->handle}};
    primitive copy;
    dnnl_status_t status = primitive_create(&copy, user->engine, 1, describe, layouts);
    void *scratch = status == dnnl_success ? aligned_alloc(64, (size_t)copy.scratch_bytes + 64) : NULL;
    if (status == dnnl_success && !scratch)
        status = dnnl_out_of_memory;
    const argument arguments[] = {{.id = DNNL_ARG_SRC, .tensor = &layouts[0], .data = source},
                                  {.id = DNNL_ARG_DST, .tensor = &layouts[1], .data = target},
                                  {0}};
    THEN(status, primitive_execute(&copy, arguments, scratch));
    free(scratch);
    primitive_destroy(&copy);
    return status;
}
