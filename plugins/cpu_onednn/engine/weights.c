#include "weights.h"

#include <stdlib.h>

static dnnl_status_t describe(primitive_setup setup, const void *untyped, dnnl_primitive_desc_t *descriptor) {
    const memory_desc *layouts = untyped;
    return compat_copy(setup, &layouts[0], &layouts[1], descriptor);
}

dnnl_status_t check_reorder(const primitive *user, const memory_desc *plain) {
    const memory_desc layouts[] = {*plain, chosen_layout(user, dnnl_query_weights_md)};
    primitive copy;
    dnnl_status_t status = primitive_create(&copy, user->engine, 1, describe, layouts);
    primitive_destroy(&copy);
    return status;
}

dnnl_status_t reorder(dnnl_engine_t engine, argument source, argument target) {
    const memory_desc layouts[] = {*source.tensor, *target.tensor};
    primitive copy;
    dnnl_status_t status = primitive_create(&copy, engine, 1, describe, layouts);

    void *scratch = NULL;
    if (status == dnnl_success) {
        /* The extra line keeps the size above 0. */
        scratch = aligned_alloc(CACHE_LINE_BYTES, (size_t)copy.scratch_bytes + CACHE_LINE_BYTES);
        if (!scratch)
            status = dnnl_out_of_memory;
    }

    source.id = DNNL_ARG_SRC;
    target.id = DNNL_ARG_DST;
    THEN(status, primitive_execute(&copy, (const argument[]){source, target, {0}}, scratch));

    free(scratch);
    primitive_destroy(&copy);
    return status;
}

dnnl_status_t reorder_weights(const primitive *user, const memory_desc *plain, const void *source,
                              void *target) {
    memory_desc chosen = chosen_layout(user, dnnl_query_weights_md);
    return reorder(user->engine, (argument){.tensor = plain, .data = source},
                   (argument){.tensor = &chosen, .data = target});
}
