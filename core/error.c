#include "error.h"

#include <stdio.h>
#include <string.h>

static _Thread_local text last_error;

const char *tn_last_error(void) {
    return last_error.chars;
}

const char *tn_version(void) {
    return TN_VERSION;
}

void text_append_v(text *to, const char *format, va_list arguments) {
    size_t used = strlen(to->chars);
    vsnprintf(to->chars + used, sizeof to->chars - used, format, arguments);
    for (char *c = to->chars + used; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = '?';
}

void text_append(text *to, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_append_v(to, format, arguments);
    va_end(arguments);
}

void text_append_item(text *to, const char *item) {
    text_append(to, "%s%s", to->chars[0] ? ", " : "", item);
}

void set_error(const char *format, ...) {
    text message = {""};
    va_list arguments;
    va_start(arguments, format);
    text_append_v(&message, format, arguments);
    va_end(arguments);
    last_error = message;
}

tn_status read_struct(void *ours, size_t our_size, const void *theirs, size_t oldest_size, const char *name) {
    enum { LARGEST_PLAUSIBLE = 4096 };
    uint32_t size = *(const uint32_t *)theirs;
    if (size < oldest_size || size > LARGEST_PLAUSIBLE)
        return invalid("%s.size is %u; set it to sizeof(%s)", name, size, name);
    for (size_t byte = our_size; byte < size; byte++)
        if (((const char *)theirs)[byte])
            return fail(TN_UNSUPPORTED, "%s sets a field at byte %zu, which Tenon %s does not have", name,
                        byte, TN_VERSION);
    memset(ours, 0, our_size);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    return TN_OK;
}
