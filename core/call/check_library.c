#include "check_library.h"

#include <dlfcn.h>
#include <limits.h>

#include "backend/plugin_file.h"
#include "base/check_entry.h"
#include "base/float_mode.h"
#include "config/paths.h"

static _Thread_local bool is_running;

typedef __typeof__(tn_check_result) *check_entry;

static tn_status load_check_library(check_entry *entry) {
    static _Atomic check_entry loaded;
    *entry = loaded;
    if (*entry)
        return TN_OK;

    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/libtenon-check.so." TN_VERSION, library_folder());
    void *library = library_open(path);
    if (library)
        *entry = (check_entry)dlsym(library, "tn_check_result");
    if (!*entry)
        return fail(TN_UNAVAILABLE, "cannot load the check library: %s", dlerror());

    loaded = *entry;
    return TN_OK;
}

tn_status check_library_compare(tn_context *context, const tn_request *request, tn_dtype dtype,
                                const tn_precision *declared) {
    check_entry check;
    TRY(load_check_library(&check));

    text message = {""};
    bool was_running = is_running;
    is_running = true;
    femode_t callers_mode = float_mode_set_default();
    tn_status status = check(context, request, dtype, declared, message.chars, sizeof message.chars);
    float_mode_restore(callers_mode);
    is_running = was_running;

    return status == TN_OK ? TN_OK : fail(status, "%s", message.chars);
}

bool check_library_is_running(void) {
    return is_running;
}
