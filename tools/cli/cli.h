/* What the commands of `tenon` share. */
#ifndef TOOL_CLI_H
#define TOOL_CLI_H

#include <getopt.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#include "check/memory.h"
#include "check/words.h"

/* Exit statuses. A function that returns one has already said what went wrong. */
enum { SUCCESS = 0, FAILURE = 1, BAD_USAGE = 2 };

#define CHECK(expression)                                                                                    \
    do {                                                                                                     \
        int checked_ = (expression);                                                                         \
        if (checked_ != SUCCESS)                                                                             \
            return checked_;                                                                                 \
    } while (0)

/* The library's limit. */
enum { MAX_BACKENDS = 64 };

typedef struct command {
    const char *name, *summary, *help;
    int (*run)(int argc, char **argv);
} command;

#define COMMAND(name) extern const command name##_command;
#include "commands.h"
#undef COMMAND

/* Writes "tenon: MESSAGE" to stderr. */
TN_PRINTF(1) void complain(const char *format, ...);
#define failure(...) (complain(__VA_ARGS__), FAILURE)
#define bad_usage(...) (complain(__VA_ARGS__), BAD_USAGE)

/* Turns the library's status into ours. */
static inline int library(tn_status status) {
    return status == TN_OK ? SUCCESS : failure("%s", tn_last_error());
}

/* The same for looking up a name, where one that does not exist is wrong usage. */
static inline int lookup(tn_status status) {
    return status == TN_INVALID_ARGUMENT ? bad_usage("%s", tn_last_error()) : library(status);
}

/* getopt_long that says what is wrong, and then returns '?'. `letters` starts with ':'. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* For a command whose only option is --json. */
int parse_json_flag(int argc, char **argv, bool *json);

int parse_seconds(const char *text, const char *option, double *seconds);

/* It ends the program when memory runs out. */
TN_PRINTF(1) char *format(const char *format, ...);

/* With "backend." a name must fit an ini section's. */
enum { LONGEST_BACKEND_NAME = 40 };
bool is_backend_name(const char *name);

double now_seconds(void);

#endif
