#include "cli.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "escape.h"

void complain(const char *format, ...) {
    char message[3 * PATH_MAX]; /* Two paths, and the words around them. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fputs("tenon: ", stderr);
    put_plain(stderr, message);
    fputc('\n', stderr);
}

int next_option(int argc, char **argv, const char *letters, const struct option *options) {
    int found = getopt_long(argc, argv, letters, options, NULL);
    if (found == ':')
        complain("%s needs a value; see tenon %s --help", argv[optind - 1], argv[0]);
    else if (found == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
        complain("unknown option -%c; see tenon %s --help", optopt, argv[0]);
    else if (found == '?')
        complain("unknown option %s; see tenon %s --help", argv[optind - 1], argv[0]);
    return found == ':' ? '?' : found;
}

int parse_json_flag(int argc, char **argv, bool *json) {
    static const struct option options[] = {{"json", no_argument, NULL, 'j'}, {0}};
    int found;
    *json = false;
    while ((found = next_option(argc, argv, ":", options)) == 'j')
        *json = true;
    return found == -1 ? SUCCESS : BAD_USAGE;
}

int parse_seconds(const char *text, const char *option, double *seconds) {
    char *end;
    *seconds = strtod(text, &end);
    if (*end || !(*seconds > 0 && *seconds <= 86400))
        return bad_usage("%s is '%s'; it must be a number of seconds above 0, at most 86400", option, text);
    return SUCCESS;
}

char *format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        exit(failure("out of memory"));
    return text;
}

bool is_backend_name(const char *name) {
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-");
    return name[0] >= 'a' && name[0] <= 'z' && !name[length] && length <= LONGEST_BACKEND_NAME;
}

double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
