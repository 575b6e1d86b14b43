/* What the commands of `tenon` share. */
#ifndef TOOL_CLI_H
#define TOOL_CLI_H

#include <getopt.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#include <tenon/tenon.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Exit statuses. A function that returns one has already said what went wrong. */
enum { SUCCESS = 0, FAILURE = 1, BAD_USAGE = 2 };

#define CHECK(expression)                                                                                    \
    do {                                                                                                     \
        int checked_ = (expression);                                                                         \
        if (checked_ != SUCCESS)                                                                             \
            return checked_;                                                                                 \
    } while (0)

/* Limits that the library documents. */
enum { MAX_RANK = 16, MAX_INPUTS = 16, MAX_OUTPUTS = 2, MAX_BACKENDS = 64 };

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

/* getopt_long that says what is wrong, and then returns '?'. `letters` starts with ':'. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* For a command whose only option is --json. */
int parse_json_flag(int argc, char **argv, bool *json);

int parse_seconds(const char *text, const char *option, double *seconds);
int find_schema(const char *op, const tn_schema **schema);
uint32_t count_fields(const tn_field *const *fields);

/* These end the program when memory runs out. */
void *allocate(size_t bytes);
TN_PRINTF(1) char *format(const char *format, ...);

/* Appends to a string in an array of `size` bytes, as far as it fits. */
TN_PRINTF(3) void append(char *to, size_t size, const char *format, ...);
#define APPEND(array, ...) append(array, sizeof(array), __VA_ARGS__)

double now_seconds(void);

#endif
