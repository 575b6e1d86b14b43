#include "error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local text last_error;

const char *tn_last_error(void) {
    return last_error.chars;
}

const char *tn_version(void) {
    return TN_VERSION;
}

/* In UTF-8. */
static bool continues_a_character(char byte) {
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* For a full buffer: overwrites the buffer's end with "..." and the end of `whole`, which did not fit. */
static void keep_the_end(text *buffer, const char *whole) {
    static const char mark[] = "...";
    size_t length = strlen(whole);
    const char *end = whole + (length > MESSAGE_SIZE / 2 ? length - MESSAGE_SIZE / 2 : 0);
    while (continues_a_character(*end))
        end++;

    char *cut = buffer->chars + MESSAGE_SIZE - sizeof mark - strlen(end);
    while (cut > buffer->chars && continues_a_character(*cut))
        cut--;
    stpcpy(stpcpy(cut, mark), end);
}

void text_append_v(text *buffer, const char *format, va_list arguments) {
    size_t used = strlen(buffer->chars);
    size_t room = sizeof buffer->chars - used;

    va_list again;
    va_copy(again, arguments);
    char *whole;
    if ((size_t)vsnprintf(buffer->chars + used, room, format, arguments) >= room &&
        vasprintf(&whole, format, again) >= 0) {
        keep_the_end(buffer, whole);
        free(whole);
    }
    va_end(again);

    for (char *c = buffer->chars; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = '?';
}

void text_append(text *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_append_v(buffer, format, arguments);
    va_end(arguments);
}

void text_append_item(text *buffer, const char *item) {
    text_append(buffer, "%s%s", buffer->chars[0] ? ", " : "", item);
}

void set_error(const char *format, ...) {
    text message = {""};
    va_list arguments;
    va_start(arguments, format);
    text_append_v(&message, format, arguments);
    va_end(arguments);
    last_error = message;
}

tn_status read_struct_of_other_size(void *ours, size_t our_size, const void *theirs, size_t oldest_size,
                                    const char *name) {
    enum { MAX_PLAUSIBLE_SIZE = 4096 };
    uint32_t size = *(const uint32_t *)theirs;
    if (size < oldest_size || size > MAX_PLAUSIBLE_SIZE)
        return invalid("%s.size is %u; set it to sizeof(%s)", name, size, name);
    for (size_t byte = our_size; byte < size; byte++)
        if (((const char *)theirs)[byte])
            return fail(TN_UNSUPPORTED, "%s sets a field at byte %zu, which Tenon %s does not have", name,
                        byte, TN_VERSION);

    memset(ours, 0, our_size);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    return TN_OK;
}
