/* What the commands of `tenon` share. */
#ifndef TOOL_CLI_H
#define TOOL_CLI_H

#include <getopt.h>

#include "conformance/io/program.h"

typedef struct command {
    const char *name, *summary, *help;
    int (*run)(int argc, char **argv);
} command;

#define COMMAND(name) extern const command name##_command;
#include "commands.h"
#undef COMMAND

/* Like getopt_long, but it says what is wrong before it returns '?'. `letters` starts with ':'. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* For a command whose only option is --json. */
int parse_json_flag(int argc, char **argv, bool *json);

int parse_seconds(const char *text, const char *option, double *seconds);

#endif
