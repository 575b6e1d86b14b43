/* tenon new-plugin: writes a backend project from tools/template. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "conformance/compare/compare.h"
#include "conformance/io/whole_file.h"

#define MARK "@NAME@"

/* The files of tools/template and the public headers, as strings. */
#define EMBED(name, path)                                                                                    \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");                  \
    extern const char(name)[] __attribute__((visibility("hidden")));
EMBED(source_template, "tools/template/plugin.c")
EMBED(ini_template, "tools/template/plugin.ini")
EMBED(makefile_template, "tools/template/Makefile")
EMBED(pyproject_template, "tools/template/pyproject.toml.in")
EMBED(setup_template, "tools/template/setup.py")
#define HEADER(name, path) EMBED(name, "core/include/" path)
#include "public_headers.h"
#undef HEADER

typedef struct project_file {
    const char *path; /* In the project. It may start with the mark. */
    const char *text;
    bool is_template;
} project_file;

static const project_file project_files[] = {
    {MARK ".c", source_template, true},    {MARK ".ini", ini_template, true},
    {"Makefile", makefile_template, true}, {"pyproject.toml", pyproject_template, true},
    {"setup.py", setup_template, true},
#define HEADER(name, path) {"include/" path, name, false},
#include "public_headers.h"
#undef HEADER
};

static const char *const project_folders[] = {"", "/include", "/include/tenon", "/include/tenon/kernel"};

static void write_line(FILE *stream, const char *line, const char *name) {
    for (const char *mark; (mark = strstr(line, MARK)); line = mark + strlen(MARK))
        fprintf(stream, "%.*s%s", (int)(mark - line), line, name);
    fprintf(stream, "%s\n", line);
}

/* Writes a template with its name filled in. "#if WITH_OP" is the only conditional that a template may have.
 */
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

static char *path_in_project(const char *name, const char *path) {
    if (strncmp(path, MARK, strlen(MARK)) == 0)
        return format("%s/%s%s", name, name, path + strlen(MARK));
    return format("%s/%s", name, path);
}

static int write_files(const char *name, bool with_op) {
    char *paths[COUNT_OF(project_files)] = {0};
    whole_file files[COUNT_OF(project_files)] = {0};
    int status = SUCCESS;
    for (size_t i = 0; i < COUNT_OF(files) && status == SUCCESS; i++) {
        paths[i] = path_in_project(name, project_files[i].path);
        status = whole_file_open(&files[i], paths[i], NULL);
        if (status == SUCCESS && project_files[i].is_template)
            fill_in(files[i].stream, project_files[i].text, name, with_op);
        else if (status == SUCCESS)
            fputs(project_files[i].text, files[i].stream);
    }

    status = whole_files_finish(files, COUNT_OF(files), status);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        free(paths[i]);
    return status;
}

/* Makes the folders from `depth` on, and then the files. A failure leaves nothing behind. */
static int write_project(const char *name, bool with_op, size_t depth) {
    if (depth == COUNT_OF(project_folders))
        return write_files(name, with_op);

    char *folder = format("%s%s", name, project_folders[depth]);
    int status = SUCCESS;
    if (mkdir(folder, 0777) != 0) {
        status = failure("cannot make the folder %s: %s", folder, strerror(errno));
    } else if (write_project(name, with_op, depth + 1) != SUCCESS) {
        rmdir(folder);
        status = FAILURE;
    }
    free(folder);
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

    CHECK(write_project(name, with_op, 0));
    printf(
        "Wrote %s/. In it, `make` builds and `make check` runs conformance.\n"
        "`make install` installs it beside a system's Tenon, and `pip install .` in a Python environment.\n",
        name);
    return SUCCESS;
}

const command new_plugin_command = {
    .name = "new-plugin",
    .summary = "write a working backend project",
    .run = new_plugin_main,
    .help = "Usage: tenon new-plugin NAME [--with-op]\n\n"
            "Writes a new folder NAME with one working kernel, an ini file, Tenon's headers,\n"
            "a Makefile and the files of a Python package.\n\n"
            "  --with-op  also define an operator of the backend's own, NAME.hard_swish\n\n"
            "Example:\n  tenon new-plugin acme && make -C acme check\n",
};
