/* libFuzzer's entry point, and a context with one thread, no log and no recording for the targets. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdlib.h>
#include <string.h>

#include <tenon/tenon.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static inline tn_context *quiet_context(const char *config_text) {
    tn_context *context;
    setenv("TENON_LOG", "off", 1);
    tn_context_create(&(tn_context_options){.size = sizeof(tn_context_options),
                                            .threads = 1,
                                            .config_text = config_text,
                                            .settings = (const char *[]){"tenon.record=", NULL}},
                      &context);
    return context;
}

#endif
