#include "cli.h"

#include <stdlib.h>
#include <string.h>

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
