/* tenon new-plugin. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "whole_file.h"

#define MARK "@NAME@"

/* The files of tools/template, as strings. */
#define EMBED(name, path)                                                                                    \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"tools/template/" path "\"\n.byte 0\n.popsection");   \
    extern const char(name)[] __attribute__((visibility("hidden")))
EMBED(source_template, "plugin.c");
EMBED(ini_template, "plugin.ini");
EMBED(makefile_template, "Makefile");

/* With "backend." it must fit an ini section's name. */
enum { LONGEST_NAME = 40 };

static void fill_in(FILE *stream, const char *text, const char *name) {
    for (const char *mark; (mark = strstr(text, MARK)); text = mark + strlen(MARK))
        fprintf(stream, "%.*s%s", (int)(mark - text), text, name);
    fputs(text, stream);
}

static int write_project(const char *name) {
    const char *const templates[] = {source_template, ini_template, makefile_template};
    char *paths[] = {format("%s/%s.c", name, name), format("%s/%s.ini", name, name),
                     format("%s/Makefile", name)};
    whole_file files[COUNT_OF(paths)] = {0};
    int status = SUCCESS;
    for (size_t i = 0; i < COUNT_OF(paths) && status == SUCCESS; i++)
        if ((status = whole_file_open(&files[i], paths[i])) == SUCCESS)
            fill_in(files[i].stream, templates[i], name);
    status = whole_files_finish(files, COUNT_OF(files), status);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        free(paths[i]);
    return status;
}

static int new_plugin_main(int argc, char **argv) {
    if (next_option(argc, argv, ":", (const struct option[]){{0}}) != -1)
        return BAD_USAGE;
    if (argc - optind != 1)
        return bad_usage("give one name; see tenon new-plugin --help");
    const char *name = argv[optind];
    if (name[0] < 'a' || name[0] > 'z' || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-")] ||
        strlen(name) > LONGEST_NAME)
        return bad_usage("'%s' cannot name a backend: use up to %d lower-case letters, digits, '_' and '-', "
                         "and start with a letter",
                         name, LONGEST_NAME);
    if (mkdir(name, 0777) != 0)
        return failure("cannot make the folder %s: %s", name, strerror(errno));
    if (write_project(name) != SUCCESS) {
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
    .help = "Usage: tenon new-plugin NAME\n\n"
            "Writes a new folder NAME with one working kernel, an ini file and a Makefile.\n\n"
            "Example:\n  tenon new-plugin acme && make -C acme check\n",
};
