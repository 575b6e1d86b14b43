/* Any bytes are a call list or get a message, and any call that is read has cases. */
#include "conformance/io/text_file.h"
#include "conformance/library/listed_call.h"
#include "fuzz.h"

static void read_line(tn_context *context, text_line line) {
    static listed_call call;
    words problem;
    if (!read_listed_call(context, line.text, 1, &call, &problem)) {
        if (!problem.text[0])
            abort();
        return;
    }
    case_suite suite = cases_for_call(&call, (uint32_t)line.number, 1);
    if (suite.count == 0 || suite.count > CASES_PER_CALL)
        abort();
    free(suite.cases);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static tn_context *context;
    if (!context)
        context = quiet_context("");
    text_file file = {.path = "list"};
    if (text_file_split(&file, memcpy(allocate(size + 1), bytes, size), size, "#") == SUCCESS)
        for (int i = 0; i < file.count; i++)
            read_line(context, file.lines[i]);
    text_file_free(&file);
    return 0;
}
