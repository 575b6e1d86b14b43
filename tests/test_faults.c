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
#include "fixtures/faults.h"
};

/* The least depth is the one that a backend with every kernel gets. One fault needs more. */
static const char *options_for(const char *name) {
    if (strcmp(name, "streamed_tail") == 0)
        return "--label past-20-bits";
    return strcmp(name, "hang") == 0 ? "--depth 1 --timeout 2" : "--depth 1";
}

static void try_planted(void **state) {
    const planted *one = *state;
    for (char *rest = text("%s", getenv("SEEDS") ? getenv("SEEDS") : "1"); rest;)
        assert_command(
            one->is_fault, one->is_fault ? text("\nFAIL %s.", one->op) : " 0 failed, 0 refused, 0 skipped",
            "FAULT=%s tenon conform \"$BUILT/tests/faulty.so\" --op %s --dtype %s --fail-fast --seed %s %s",
            one->name, one->op, one->dtype, strsep(&rest, " "), options_for(one->name));
}

int main(void) {
    struct CMUnitTest tests[COUNT_OF(all)];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        tests[i] = (struct CMUnitTest){all[i].name, try_planted, begin_test, end_test, (void *)&all[i]};
    return run_once("faults", tests, COUNT_OF(tests));
}
