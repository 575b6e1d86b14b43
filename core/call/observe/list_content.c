#include "list_content.h"

#include <ctype.h>
#include <string.h>

#include "ops/shipped.h"

#define BLANKS " \t"
#define LINE_ENDS "\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct word {
    char letters[128];
} word;

/* Takes a name in lower case, and the blanks after it. */
static word take_name(const char **next) {
    word name = {""};
    for (size_t length = 0; length + 1 < sizeof name.letters; length++, ++*next) {
        unsigned char letter = (unsigned char)**next;
        if (!isalnum(letter) && (!letter || !strchr("_.-", letter)))
            break;
        name.letters[length] = (char)tolower(letter);
    }
    *next += strspn(*next, BLANKS);
    return name;
}

/* Whether a description of a tensor, such as f32[2], comes next. */
static bool starts_with_tensor(const char *rest) {
    word first = take_name(&rest);
    if (strcmp(first.letters, "const") == 0)
        return *rest == ':';
    return dtype_named(first.letters) && (*rest == '[' || *rest == '{');
}

/* A call starts with an operator's name, and then an input or an attribute. A vendor's operator has a dot, as
 * a file's name has, so such a line counts only if it describes a tensor. */
static bool starts_as_call(const char *line) {
    word op = take_name(&line);
    if (strchr(op.letters, '.')) {
        while (!strchr(LINE_ENDS, *line)) {
            if (starts_with_tensor(line))
                return true;
            line += strcspn(line, BLANKS LINE_ENDS);
            line += strspn(line, BLANKS);
        }
        return false;
    }

    if (!shipped_op(op.letters))
        return false;
    if (starts_with_tensor(line))
        return true;

    word argument = take_name(&line);
    if (strcmp(argument.letters, "-") == 0) /* An input that is left out. */
        return starts_with_tensor(line) || *line == '-';
    return strcmp(argument.letters, "-o") == 0 || (argument.letters[0] && *line == '=');
}

bool is_call_list(const char *content) {
    content += strspn(content, BYTE_ORDER_MARK BLANKS LINE_ENDS);
    if (!*content || strncmp(content, LIST_HEADING, strlen(LIST_HEADING) - 1) == 0)
        return true;

    bool has_call = false;
    while (*content) {
        bool is_comment = *content == '#';
        if (!is_comment && !starts_as_call(content))
            return false;
        has_call |= !is_comment;
        content += strcspn(content, LINE_ENDS);
        content += strspn(content, BYTE_ORDER_MARK BLANKS LINE_ENDS);
    }
    return has_call;
}
