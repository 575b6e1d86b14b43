/* The proof of the declared bounds: conformance passes each design of hardware that says what it does, and
 * fails each that does not. With SEEDS, each gets all of its f32 cases at those seeds. */
#include "support.h"

#define CONFORM "HARDWARE=%s tenon conform \"$BUILT/tests/hardware.so\" --depth 1 --dtype f32 --op %s "

typedef struct tried_design {
    const char *name, *ops, *hint;
    bool is_right;
} tried_design;

static const tried_design all[] = {
#define RIGHT(name, ops, ...) {#name, ops, NULL, true},
#define WRONG(name, ops, hint, ...) {#name, ops, hint, false},
#include "tests/fixtures/designs.h"
};

static void pass(const tried_design *design, const char *seed) {
    const char *labels = "--label known,shapes,windows,special-values,ranges,one-sign,outliers,scalars";
    assert_command(0, " 0 failed", CONFORM "--seed %s %s", design->name, design->ops, seed,
                   getenv("SEEDS") ? "" : labels);
    assert_contains(output, " 0 skipped, 0 known failures");
}

/* These faults show only in cases that come late. */
static const char *deciding_labels(const tried_design *design) {
    if (getenv("SEEDS"))
        return "";
    if (strstr(design->name, "lost_tail") || strstr(design->name, "stops_at"))
        return "--label exact-sums,needles";
    return strstr(design->name, "nan_leaves") ? "--label poison" : "";
}

static void assert_hint(const char *hint) {
    if (hint[0])
        assert_contains(output, text("it passes if the plan declares %s\n", hint));
    else
        assert_null(strstr(output, "it passes if"));
}

/* Without SEEDS, the first operator stands for the others. */
static void fail_each(const tried_design *design, const char *seed) {
    char *ops = text("%s", design->ops);
    do {
        const char *op = strsep(&ops, ",");
        assert_command(1, text("\nFAIL %s.f32", op), CONFORM "--fail-fast --seed %s %s", design->name, op,
                       seed, deciding_labels(design));
        if (design->hint)
            assert_hint(design->hint);
    } while (ops && getenv("SEEDS"));
}

static void try_design(void **state) {
    const tried_design *design = *state;
    for (char *rest = text("%s", getenv("SEEDS") ? getenv("SEEDS") : "1"); rest;)
        (design->is_right ? pass : fail_each)(design, strsep(&rest, " "));
}

int main(void) {
    struct CMUnitTest tests[COUNT_OF(all)];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        tests[i] = (struct CMUnitTest){all[i].name, try_design, begin_test, end_test, (void *)&all[i]};
    return run_once("designs", tests, COUNT_OF(tests));
}
