/* A composite with products is split if the higher backend takes one. A norm has no product, and is split
 * only if higher backends take all of its calls. */
#include "split.h"

#include "plain_forms.h"
#include "ranking.h"
#include "rewrite.h"

/* Whether the first backend that lists `op` is one for whose sake the composite may be split. This reads only
 * the lists of kernels, so that no nodes are built in the usual case. */
static bool has_a_gainer(trace *tracer, const char *op, const node *composite, const ranked *runner) {
    const ranked *gainer =
        first_with_kernel(tracer->tenon, op, working_dtype(composite), allowed_devices(tracer, composite));
    if (!gainer || !runner)
        return gainer != NULL;
    if (!outranks(gainer, runner))
        return false;

    /* A backend that has the composite too, and comes no earlier for it, was passed over on purpose. */
    for (const ranked *later = runner; later; later = next_ranked(tracer->tenon, later))
        if (later->backend == gainer->backend && later->device == gainer->device)
            return !later->has_kernel;
    return true;
}

/* The plain calls lie between `before` and the composite. */
static bool suits_higher_backend(trace *tracer, const node *before, const node *composite,
                                 const ranked *runner) {
    bool gains_product = false, gains_all = true;
    for (const node *plain = before->next; plain != composite; plain = plain->next) {
        if (plain->kind != CALL)
            continue;
        if (!runner_of(tracer, plain))
            return false;
        bool is_above = runs_above(tracer, plain, runner);
        gains_product |= is_above && is_call(plain, "matmul");
        gains_all &= is_above;
    }
    return gains_product || gains_all;
}

static void try_split(trace *tracer, node *composite, const plain_form *form) {
    const ranked *runner = runner_of(tracer, composite);
    if (!has_a_gainer(tracer, form->main_op, composite, runner))
        return;

    const node *before = composite->previous;
    node *plain[TN_MAX_OUTPUTS];
    set_failure_subject(composite->origin->subject);
    tracer->insert_before = composite;
    tracer->origin = composite->origin;
    form->spell(tracer, composite, plain);
    if (!suits_higher_backend(tracer, before, composite, runner))
        return;

    /* The later outputs hold uses of the first, so they go before it. */
    for (int32_t i = composite->call.output_count - 1; i >= 0; i--)
        if (!is_dead(composite->call.outputs[i]))
            force_replace(composite->call.outputs[i], plain[i]);
}

void split_composites(trace *tracer) {
    tracer->folding = FOLD_NEVER;
    for (node *next = tracer->first; next; next = next->next) {
        if (is_dead(next) || next->kind != CALL || is_empty(&next->shape))
            continue;
        const plain_form *form = plain_form_of(next);
        if (form)
            try_split(tracer, next, form);
    }
    set_failure_subject(NULL);
}
