/* The proof of the conformance suite: its default run fails every planted fault, and passes every correct
 * variant. SEEDS lists the seeds to try. */
#include "support.h"

typedef struct planted {
    const char *name, *op, *dtype;
    bool is_fault;
} planted;

static const planted all[] = {
#define FAULT(name, op, dtype, summary) {#name, #op, #dtype, true},
#define VARIANT(name, op, dtype, summary) {#name, #op, #dtype, false},
#include "tests/fixtures/faults.h"
};

/* The least depth is the one that a backend with every kernel gets. One fault needs more. For the slowest, a
 * run without SEEDS takes only some of the same cases. */
static const char *options_for(const planted *one) {
    static const char *const deciding_labels[][2] = {
        {"late_info_lost", "failing-items"},
        {"last_failure_named", "failing-items"},
        {"index_in_float", "past-24-bits"},
        {"batch_past_65535", "past-16-bits"},
        {"flat_batch_stride", "whole-tiles"},
        {"second_pass_short", "exact-sums"},
        {"pointwise_groups", "combinations"},
        {"late_channels_linear", "combinations"},
        {"first_items_residual", "combinations"},
        {"depth_as_pitch", "combinations"},
        {"same_address_squared", "combinations"},
        {"stale_3x3_filters", "combinations"},
        {"tail_reads_next_row", "poison"},
        {"zero_past_200000", "exact-sums"},
        {"bias_scaled_apart", "ties"},
        {"zero_point_before_rounding", "ties"},
        {"scales_divided_first", "ties"},
        {"one_multiplier", "ties"},
    };
    if (strcmp(one->name, "streamed_tail") == 0)
        return "--label past-20-bits";
    if (strcmp(one->name, "layers_share_weights") == 0)
        return "--depth 1 --label constants";
    if (strcmp(one->name, "hang") == 0)
        return "--depth 1 --timeout 2";
    if (getenv("SEEDS"))
        return "--depth 1";
    for (size_t i = 0; i < COUNT_OF(deciding_labels); i++)
        if (strcmp(one->name, deciding_labels[i][0]) == 0)
            return text("--depth 1 --label %s", deciding_labels[i][1]);
    return one->is_fault
               ? "--depth 1"
               : "--depth 1 --without production,real-shapes,threads,past-24-bits,combinations,poison";
}

static void try_planted(void **state) {
    const planted *one = *state;
    for (char *rest = text("%s", getenv("SEEDS") ? getenv("SEEDS") : "1"); rest;)
        assert_command(
            one->is_fault, one->is_fault ? text("\nFAIL %s.", one->op) : " 0 failed, 0 refused, 0 skipped",
            "FAULT=%s tenon conform \"$BUILT/tests/faulty.so\" --op %s --dtype %s --fail-fast --seed %s %s",
            one->name, one->op, one->dtype, strsep(&rest, " "), options_for(one));
}

int main(void) {
    struct CMUnitTest tests[COUNT_OF(all)];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        tests[i] = (struct CMUnitTest){all[i].name, try_planted, begin_test, end_test, (void *)&all[i]};
    return run_once("faults", tests, COUNT_OF(tests));
}
