/* The `tenon` command: finds the subcommand, or prints the help. */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "cli.h"

static const command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "commands.h"
#undef COMMAND
};

static void print_help(FILE *stream) {
    fputs("Usage: tenon COMMAND [ARGUMENT]...\n\n"
          "Runs tensor operators on the backend that the configuration chooses.\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-12s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`tenon COMMAND --help` says more, and `tenon --version` gives the version.\n"
          "The exit status is 0 for success, 1 for a failure and 2 for wrong usage.\n\n"
          "Example:\n  tenon run gaussian shape=2,3 seed=10\n",
          stream);
}

static bool asks_for_help(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static const command *find_command(const char *name) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
    return NULL;
}

static int dispatch(int argc, char **argv) {
    if (argc == 0) {
        print_help(stderr);
        return BAD_USAGE;
    }
    if (strcmp(argv[0], "--version") == 0) {
        printf("tenon %s\n", tn_version());
        return SUCCESS;
    }

    bool help = asks_for_help(argv[0]) || strcmp(argv[0], "help") == 0;
    if (help && argc == 1) {
        print_help(stdout);
        return SUCCESS;
    }

    const char *name = help ? argv[1] : argv[0];
    const command *chosen = find_command(name);
    if (!chosen)
        return bad_usage("unknown command '%s'; see tenon --help", name);

    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        help |= asks_for_help(argv[i]);
    if (!help)
        return chosen->run(argc, argv);
    fputs(chosen->help, stdout);
    return SUCCESS;
}

int main(int argc, char **argv) {
    /* A write past the file size limit then returns an error, which can be cleaned up after, rather than
     * killing the process. */
    signal(SIGXFSZ, SIG_IGN);
    int status = dispatch(argc - 1, argv + 1);

    if (fflush(stdout) != 0 || ferror(stdout))
        return failure("cannot write to standard output: %s", strerror(errno));
    return status;
}
