/* tenon new-plugin: writes a backend project from tools/template, or for a device from
 * examples/opencl_backend. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "conformance/compare/compare.h"
#include "conformance/io/whole_file.h"

/* What stands for the backend's name, in a template and in the example. */
#define MARK "@NAME@"
#define EXAMPLE_MARK "opencl"

/* A project's files, as strings. */
#define EMBED(name, path)                                                                                    \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");                  \
    extern const char(name)[] __attribute__((visibility("hidden")));
EMBED(source_template, "tools/template/plugin.c")
EMBED(ini_template, "tools/template/plugin.ini")
EMBED(makefile_template, "tools/template/Makefile")
EMBED(pyproject_template, "tools/template/pyproject.toml.in")
EMBED(setup_template, "tools/template/setup.py")
EMBED(example_header, "examples/opencl_backend/opencl.h")
EMBED(example_device, "examples/opencl_backend/device.c")
EMBED(example_ops, "examples/opencl_backend/ops.c")
EMBED(example_kernels, "examples/opencl_backend/kernels.cl")
EMBED(example_ini, "examples/opencl_backend/opencl.ini")
#define HEADER(name, path) EMBED(name, "core/include/" path)
#include "public_headers.h"
#undef HEADER

typedef enum project_kind { BASIC = 1, OWN_OPERATOR = 2, ON_DEVICE = 4 } project_kind;
enum { ON_HOST = BASIC | OWN_OPERATOR, EVERY_KIND = ON_HOST | ON_DEVICE };

typedef struct project {
    const char *name;
    project_kind kind;
} project;

typedef enum file_source { TEMPLATE, EXAMPLE, VERBATIM } file_source;

typedef struct project_file {
    const char *path; /* In the project. It may start with the mark. */
    const char *text;
    file_source source;
    int kinds; /* Of the projects that have the file. */
} project_file;

static const project_file project_files[] = {
    {MARK ".c", source_template, TEMPLATE, ON_HOST},
    {MARK ".ini", ini_template, TEMPLATE, ON_HOST},
    {MARK ".h", example_header, EXAMPLE, ON_DEVICE},
    {MARK ".ini", example_ini, EXAMPLE, ON_DEVICE},
    {"device.c", example_device, EXAMPLE, ON_DEVICE},
    {"ops.c", example_ops, EXAMPLE, ON_DEVICE},
    {"kernels.cl", example_kernels, VERBATIM, ON_DEVICE},
    {"Makefile", makefile_template, TEMPLATE, EVERY_KIND},
    {"pyproject.toml", pyproject_template, TEMPLATE, EVERY_KIND},
    {"setup.py", setup_template, TEMPLATE, EVERY_KIND},
#define HEADER(name, path) {"include/" path, name, VERBATIM, EVERY_KIND},
#include "public_headers.h"
#undef HEADER
};

static const char *const project_folders[] = {"", "/include", "/include/tenon", "/include/tenon/kernel"};

static void write_with_name(FILE *stream, const char *text, const char *mark, const char *name) {
    for (const char *found; (found = strstr(text, mark)); text = found + strlen(mark))
        fprintf(stream, "%.*s%s", (int)(found - text), text, name);
    fputs(text, stream);
}

/* "#if WITH_OP" and "#if WITH_DEVICE" are the only conditionals that a template may have. */
static void fill_in(FILE *stream, const char *template, project wanted) {
    char *text = format("%s", template);
    bool skipping = false;
    for (char *rest = text; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        if (strcmp(line, "#if WITH_OP") == 0) {
            skipping = wanted.kind != OWN_OPERATOR;
        } else if (strcmp(line, "#if WITH_DEVICE") == 0) {
            skipping = wanted.kind != ON_DEVICE;
        } else if (strcmp(line, "#else") == 0) {
            skipping = !skipping;
        } else if (strcmp(line, "#endif") == 0) {
            skipping = false;
        } else if (!skipping) {
            write_with_name(stream, line, MARK, wanted.name);
            fputc('\n', stream);
        }
    }
    free(text);
}

static void write_file(FILE *stream, const project_file *file, project wanted) {
    if (file->source == TEMPLATE)
        fill_in(stream, file->text, wanted);
    else if (file->source == EXAMPLE)
        write_with_name(stream, file->text, EXAMPLE_MARK, wanted.name);
    else
        fputs(file->text, stream);
}

static char *path_in_project(const char *name, const char *path) {
    if (strncmp(path, MARK, strlen(MARK)) == 0)
        return format("%s/%s%s", name, name, path + strlen(MARK));
    return format("%s/%s", name, path);
}

static int write_files(project wanted) {
    char *paths[COUNT_OF(project_files)] = {0};
    whole_file files[COUNT_OF(project_files)] = {0};
    int status = SUCCESS;
    for (size_t i = 0; i < COUNT_OF(files) && status == SUCCESS; i++) {
        if (!(project_files[i].kinds & wanted.kind))
            continue;
        paths[i] = path_in_project(wanted.name, project_files[i].path);
        status = whole_file_open(&files[i], paths[i], NULL);
        if (status == SUCCESS)
            write_file(files[i].stream, &project_files[i], wanted);
    }

    status = whole_files_finish(files, COUNT_OF(files), status);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        free(paths[i]);
    return status;
}

/* Makes the folders from `depth` on, and then the files. A failure leaves nothing behind. */
static int write_project(project wanted, size_t depth) {
    if (depth == COUNT_OF(project_folders))
        return write_files(wanted);

    char *folder = format("%s%s", wanted.name, project_folders[depth]);
    int status = SUCCESS;
    if (mkdir(folder, 0777) != 0) {
        status = failure("cannot make the folder %s: %s", folder, strerror(errno));
    } else if (write_project(wanted, depth + 1) != SUCCESS) {
        rmdir(folder);
        status = FAILURE;
    }
    free(folder);
    return status;
}

/* Without backends, a context knows only DLPack's devices, whose memory other libraries would expect. */
static bool is_taken_device_name(const char *name) {
    tn_context *context = NULL;
    tn_device device;
    tn_context_create(&(tn_context_options){.size = sizeof(tn_context_options), .config_text = ""}, &context);
    bool is_dlpacks = tn_device_parse(context, name, &device) == TN_OK;
    tn_context_destroy(context);
    return strcmp(name, "auto") == 0 || (is_dlpacks && strcmp(name, EXAMPLE_MARK) != 0);
}

static int new_plugin_main(int argc, char **argv) {
    static const struct option options[] = {
        {"with-op", no_argument, NULL, OWN_OPERATOR}, {"device", no_argument, NULL, ON_DEVICE}, {0}};
    project_kind kind = BASIC;
    for (int found; (found = next_option(argc, argv, ":", options)) != -1;) {
        if (found != OWN_OPERATOR && found != ON_DEVICE)
            return BAD_USAGE;
        if (kind != BASIC && found != (int)kind)
            return bad_usage("give --with-op or --device, not both");
        kind = found;
    }

    if (argc - optind != 1)
        return bad_usage("give one name; see tenon new-plugin --help");
    const char *name = argv[optind];

    if (!is_backend_name(name))
        return bad_usage("'%s' cannot name a backend: use up to %d lower-case letters, digits, '_' and '-', "
                         "and start with a letter",
                         name, LONGEST_BACKEND_NAME);
    if (strchr("_-", name[strlen(name) - 1]))
        return bad_usage("'%s' cannot name a Python package: end it with a letter or a digit", name);
    if (kind == OWN_OPERATOR && strcmp(name, REFERENCE) == 0)
        return bad_usage("%s is the reference, so no vendor can have that name", name);
    if (kind == ON_DEVICE && is_taken_device_name(name))
        return bad_usage("the device gets the backend's name, and %s means another device", name);

    CHECK(write_project((project){name, kind}, 0));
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
    .help = "Usage: tenon new-plugin NAME [--with-op | --device]\n\n"
            "Writes a new folder NAME with one working kernel, an ini file, Tenon's headers,\n"
            "a Makefile and the files of a Python package.\n\n"
            "  --with-op  also define an operator of the backend's own, NAME.hard_swish\n"
            "  --device   write a backend for a device NAME, with eight kernels on OpenCL\n\n"
            "Example:\n  tenon new-plugin acme && make -C acme check\n",
};
