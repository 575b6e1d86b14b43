/* Any text gives a context or a message. No backend is loaded. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *text = strndup((const char *)bytes, size);
    tn_context *context = quiet_context(text);
    if (!context && !strstr(tn_last_error(), "config_text"))
        abort();
    tn_context_destroy(context);
    free(text);
    return 0;
}
