/* tenon new-plugin. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check/judge.h"
#include "whole_file.h"

#define MARK "@NAME@"

/* The files of tools/template, as strings. */
#define EMBED(name, path)                                                                                    \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"tools/template/" path "\"\n.byte 0\n.popsection");   \
    extern const char(name)[] __attribute__((visibility("hidden")))
EMBED(source_template, "plugin.c");
EMBED(ini_template, "plugin.ini");
EMBED(makefile_template, "Makefile");

static void write_line(FILE *stream, const char *line, const char *name) {
    for (const char *mark; (mark = strstr(line, MARK)); line = mark + strlen(MARK))
        fprintf(stream, "%.*s%s", (int)(mark - line), line, name);
    fprintf(stream, "%s\n", line);
}

/* It settles the template's "#if WITH_OP", which is its only conditional. */
static void fill_in(FILE *stream, const char *template, const char *name, bool with_op) {
    char *text = format("%s", template);
    bool skipping = false;
    for (char *rest = text; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        if (strcmp(line, "#if WITH_OP") == 0)
            skipping = !with_op;
        else if (strcmp(line, "#else") == 0)
            skipping = with_op;
        else if (strcmp(line, "#endif") == 0)
            skipping = false;
        else if (!skipping)
            write_line(stream, line, name);
    }
    free(text);
}

static int write_project(const char *name, bool with_op) {
    const char *const templates[] = {source_template, ini_template, makefile_template};
    char *paths[] = {format("%s/%s.c", name, name), format("%s/%s.ini", name, name),
                     format("%s/Makefile", name)};
    whole_file files[COUNT_OF(paths)] = {0};
    int status = SUCCESS;
    for (size_t i = 0; i < COUNT_OF(paths) && status == SUCCESS; i++) {
        status = whole_file_open(&files[i], paths[i]);
        if (status == SUCCESS)
            fill_in(files[i].stream, templates[i], name, with_op);
    }
    status = whole_files_finish(files, COUNT_OF(files), status);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        free(paths[i]);
    return status;
}

static int new_plugin_main(int argc, char **argv) {
    static const struct option options[] = {{"with-op", no_argument, NULL, 'w'}, {0}};
    bool with_op = false;
    for (int found; (found = next_option(argc, argv, ":", options)) != -1;) {
        if (found != 'w')
            return BAD_USAGE;
        with_op = true;
    }
    if (argc - optind != 1)
        return bad_usage("give one name; see tenon new-plugin --help");
    const char *name = argv[optind];
    if (!is_backend_name(name))
        return bad_usage("'%s' cannot name a backend: use up to %d lower-case letters, digits, '_' and '-', "
                         "and start with a letter",
                         name, LONGEST_BACKEND_NAME);
    if (with_op && strcmp(name, REFERENCE) == 0)
        return bad_usage("%s is the reference, so no vendor can have that name", name);
    if (mkdir(name, 0777) != 0)
        return failure("cannot make the folder %s: %s", name, strerror(errno));
    if (write_project(name, with_op) != SUCCESS) {
        rmdir(name);
        return FAILURE;
    }
    printf("Wrote %s/. In it, `make` builds, `make check` runs conformance and `make install` installs.\n",
           name);
    return SUCCESS;
}

const command new_plugin_command = {
    .name = "new-plugin",
    .summary = "write a working backend project",
    .run = new_plugin_main,
    .help = "Usage: tenon new-plugin NAME [--with-op]\n\n"
            "Writes a new folder NAME with one working kernel, an ini file and a Makefile.\n\n"
            "  --with-op  also define an operator of the backend's own, NAME.hard_swish\n\n"
            "Example:\n  tenon new-plugin acme && make -C acme check\n",
};
