/* tenon run and tenon explain, which take the same arguments. */
#include <string.h>

#include "bring_up.h"
#include "cli.h"
#include "conformance/io/escape.h"
#include "conformance/io/npy.h"
#include "conformance/io/whole_file.h"
#include "invocation.h"
#include "print.h"

typedef struct arguments {
    const char *paths[TN_MAX_OUTPUTS];
    uint32_t path_count;
    tn_options options;
    const char *calls;
    bool verbose, json;
} arguments;

/* Paths past the limit are only counted, for the error. */
static void add_path(arguments *given, const char *path) {
    if (given->path_count < TN_MAX_OUTPUTS)
        given->paths[given->path_count] = path;
    given->path_count++;
}

static int parse_options(int argc, char **argv, bool explains, arguments *given) {
    enum { ONLY_FOR_EXPLAIN = 2 }; /* The first options in the table. */
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},         {"calls", required_argument, NULL, 'c'},
        {"output", required_argument, NULL, 'o'}, {"backend", required_argument, NULL, 'b'},
        {"verbose", no_argument, NULL, 'v'},      {0}};

    *given = (arguments){.options = {.size = sizeof(tn_options)}};
    const struct option *allowed = explains ? options : options + ONLY_FOR_EXPLAIN;
    for (int found; (found = next_option(argc, argv, ":o:v", allowed)) != -1;) {
        if (found == 'o')
            add_path(given, optarg);
        else if (found == 'b')
            given->options.backends = optarg;
        else if (found == 'v')
            given->verbose = true;
        else if (found == 'j')
            given->json = true;
        else if (found == 'c')
            given->calls = optarg;
        else
            return BAD_USAGE;
    }

    if (given->calls && (optind < argc || given->path_count))
        return bad_usage("--calls takes the place of an operator and its arguments");
    if (!given->calls && optind == argc)
        return bad_usage("name an operator; see tenon %s --help, and tenon ops", argv[0]);
    return SUCCESS;
}

static int save(const invocation *call, const arguments *given) {
    whole_file files[TN_MAX_OUTPUTS] = {0};
    int status = SUCCESS;
    for (uint32_t i = 0; i < given->path_count && status == SUCCESS; i++) {
        status = whole_file_open(&files[i], given->paths[i], &npy_file);
        if (status == SUCCESS)
            npy_write(files[i].stream, call->outputs[i]);
    }
    return whole_files_finish(files, TN_MAX_OUTPUTS, status);
}

static int run(invocation *call, arguments *given) {
    tn_device device;
    const char *chosen;
    CHECK(library(tn_choose_device(call->context, &call->request, &given->options, &device)));
    CHECK(invocation_move(call, device, true));

    given->options.chosen = &chosen;
    tn_status status = tn_run(call->context, &call->request, &given->options);
    given->options.chosen = NULL;
    CHECK(library(status));
    if (given->verbose)
        fprintf(stderr, "backend: %s\n", chosen);

    for (uint32_t i = 0; i < call->request.output_count; i++)
        CHECK(move_tensor(call->context, &call->outputs[i], (tn_device){.type = TN_DEVICE_CPU}));

    if (given->path_count)
        return save(call, given);
    for (uint32_t i = 0; i < call->request.output_count; i++)
        print_tensor(stdout, call->schema->outputs[i]->name, call->outputs[i]);
    return SUCCESS;
}

typedef struct listing {
    bool json;
    int count;
} listing;

static void show_candidate(void *user, const tn_candidate *candidate) {
    static const char *const verdicts[] = {
        "", "chosen", "outranked", "refused", "other device", "unavailable", "not listed"};
    listing *shown = user;
    const char *verdict =
        candidate->verdict < COUNT_OF(verdicts) ? verdicts[candidate->verdict] : "passed over";

    if (shown->json) {
        put_json_member(stdout, shown->count++ ? ",\n  {" : "\n  {", "backend", candidate->backend);
        put_json_member(stdout, ", ", "verdict", verdict);
        put_json_member(stdout, ", ", "reason", candidate->reason);
        put_json_member(stdout, ", ", "rule", candidate->rule);
        put_json_member(stdout, ", ", "origin", candidate->origin);
        putchar('}');
        return;
    }

    printf("%2d. %-12s %s: ", ++shown->count, candidate->backend, verdict);
    put_plain(stdout, candidate->reason);
    printf("\n%17s", "");
    put_plain(stdout, candidate->rule);
    fputs("  (", stdout);
    put_plain(stdout, strcmp(candidate->origin, "the caller") == 0 ? "--backend" : candidate->origin);
    puts(")");
}

/* If no listed backend accepts the call, the call is explained on the device of the first backend. */
static int device_to_explain(const invocation *call, const tn_options *options, tn_device *device) {
    tn_status status = tn_choose_device(call->context, &call->request, options, device);
    if (status != TN_UNSUPPORTED)
        return library(status);

    tn_ranked first;
    const tn_backend_info *info;
    CHECK(library(tn_ranking_at(call->context, call->request.op, TN_F32, options, 0, &first)));
    CHECK(library(tn_backend_load(call->context, first.backend->name, &info)));
    *device = info->device;
    if (first.device_index >= 0)
        device->index = first.device_index;
    return SUCCESS;
}

static int explain(invocation *call, arguments *given) {
    tn_device device;
    CHECK(device_to_explain(call, &given->options, &device));
    CHECK(invocation_move(call, device, false));

    listing shown = {.json = given->json};
    fputs(shown.json ? "[" : "", stdout);
    tn_status status = tn_explain(call->context, &call->request, &given->options, show_candidate, &shown);
    fputs(shown.json ? "\n]\n" : "", stdout);
    return library(status);
}

static int with_call(int argc, char **argv, int (*action)(invocation *call, arguments *given)) {
    arguments given;
    tn_context *context;
    invocation call;

    CHECK(parse_options(argc, argv, action == explain, &given));
    if (given.calls)
        return report_bring_up(given.calls, given.options.backends, given.json);

    CHECK(library(tn_context_create(NULL, &context)));
    int status = invocation_start(&call, context, argv[optind]);
    for (int i = optind + 1; i < argc && status == SUCCESS; i++)
        status = invocation_add_word(&call, argv[i]);
    if (status == SUCCESS)
        status = invocation_describe_outputs(&call, given.path_count);
    if (status == SUCCESS)
        status = action(&call, &given);

    invocation_free(&call);
    tn_context_destroy(context);
    return status;
}

static int run_main(int argc, char **argv) {
    return with_call(argc, argv, run);
}

static int explain_main(int argc, char **argv) {
    return with_call(argc, argv, explain);
}

const command run_command = {
    .name = "run",
    .summary = "run one operator on .npy files",
    .run = run_main,
    .help = "Usage: tenon run OP [IN.npy]... [NAME=VALUE]... [NAME=@FILE.npy]... [-o OUT.npy]...\n\n"
            "Runs one operator. Inputs go by position, or by name with @. A list is written\n"
            "shape=123,92. `tenon ops OP` shows an operator's inputs and attributes.\n\n"
            "  -o, --output FILE  save the next output; without it, the result is printed\n"
            "  --backend A,B      use only these backends, in this order; the data goes to the\n"
            "                     device of the first that accepts the call, and comes back\n"
            "  -v, --verbose      print the backend's name on stderr\n\n"
            "Example:\n  tenon run clip x.npy min=7.2 max=9.6 -o y.npy -v\n",
};

const command explain_command = {
    .name = "explain",
    .summary = "say which backend would run a call, and why",
    .run = explain_main,
    .help = "Usage: tenon explain OP [ARGUMENT]... [--backend A,B] [--json]\n"
            "       tenon explain --calls FILE --backend NAME [--json]\n\n"
            "Takes the arguments of `tenon run`, and runs and writes nothing. Lists every backend\n"
            "in ranking order, why it won or lost, and the line of configuration behind its place.\n\n"
            "  --calls FILE  say which calls of this list the backend takes, and why it refuses the\n"
            "                others, in order of the time that they take on the host's backends\n\n"
            "Example:\n  tenon explain gaussian shape=1000 dtype=f64\n",
};
