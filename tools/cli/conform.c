/* tenon conform: its options, and where its reports go. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli.h"
#include "conformance/io/backend_list.h"
#include "conformance/io/call_file.h"
#include "conformance/io/whole_file.h"
#include "conformance/runner/baseline.h"
#include "conformance/runner/label_filter.h"
#include "conformance/runner/runner.h"
#include "conformance/workers/contexts.h"
#include "conformance/workers/shrink.h"
#include "conformance/workers/worker_main.h"

enum { JUNIT, HTML, REPORT_FILES };

enum { DEFAULT_SECONDS = 15, MAX_DEFAULT_JOBS = 4, MAX_JOBS = 64 };

typedef struct request {
    run_options options;
    line_list filters;
    baseline old;
    bool json;
    const char *paths[REPORT_FILES];
} request;

static int parse_integer(const char *text, const char *option, uint64_t min, uint64_t max, uint64_t *number) {
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    if (errno || end == text || *end || strchr(text, '-') || *number < min || *number > max)
        return bad_usage("%s is '%s'; it must be a whole number from %" PRIu64 " to %" PRIu64, option, text,
                         min, max);
    return SUCCESS;
}

static int parse_ops(run_options *options, char *list) {
    while (list) {
        char *name = strsep(&list, ",");

        /* A vendor's operator is looked up later, by check_vendors_op. */
        const tn_schema *schema;
        if (!strchr(name, '.'))
            CHECK(lookup(tn_schema_find(name, &schema)));

        options->ops = reallocarray(options->ops, (size_t)options->op_count + 1, sizeof name);
        if (!options->ops)
            return failure("out of memory");
        options->ops[options->op_count++] = name;
    }
    return SUCCESS;
}

static int parse_dtypes(run_options *options, char *list) {
    while (list) {
        tn_dtype dtype;
        CHECK(lookup(tn_dtype_parse(strsep(&list, ","), &dtype)));

        tn_dtype *place = options->dtypes;
        while (*place && *place != dtype)
            place++;
        *place = dtype;
    }
    return SUCCESS;
}

static int parse_case(run_options *options, char *path) {
    uint64_t number;
    CHECK(parse_integer(strsep(&path, "."), "--case", 0, UINT32_MAX, &number));
    options->replays = true;
    options->replayed = (case_path){.number = (uint32_t)number};

    while (path && options->replayed.length < MAX_SHRINKS) {
        CHECK(parse_integer(strsep(&path, "."), "a step of --case", 0, SHRINK_STEPS - 1, &number));
        options->replayed.steps[options->replayed.length++] = (uint8_t)number;
    }
    return path ? bad_usage("--case has more than %d steps", MAX_SHRINKS) : SUCCESS;
}

/* A vendor's operator has a dot of its own, so the dtype follows the last. */
static int parse_after(run_options *options, char *text) {
    char *slash = strchr(text, '/'), *dot = strrchr(text, '.');
    if (!slash || !dot || dot > slash)
        return bad_usage("--after is '%s'; it must be as a failure prints it, such as neg.f32/12", text);

    uint64_t number;
    *slash = *dot = '\0';
    CHECK(lookup(tn_dtype_parse(dot + 1, &options->after.dtype)));
    CHECK(parse_integer(slash + 1, "the number of --after", 0, UINT32_MAX, &number));
    options->after.op = text;
    options->after.number = (uint32_t)number;
    return SUCCESS;
}

static int take_labels(const char **labels, const char *option) {
    if (*labels)
        return bad_usage("%s is given twice; list the labels in one, as A,B", option);
    *labels = optarg;
    return SUCCESS;
}

static int take_option(request *given, int option) {
    run_options *options = &given->options;
    uint64_t number;
    switch (option) {
    case 'f':
        options->full = true;
        return SUCCESS;
    case 'D':
        CHECK(parse_integer(optarg, "--depth", BY_DTYPE, EXHAUSTIVE, &number));
        options->depth = (depth)number;
        return SUCCESS;
    case 'x':
        options->fail_fast = true;
        return SUCCESS;
    case 'j':
        given->json = true;
        return SUCCESS;
    case 'u':
        given->paths[JUNIT] = optarg;
        return SUCCESS;
    case 'h':
        given->paths[HTML] = optarg;
        return SUCCESS;
    case 'l':
        return take_labels(&options->labels, "--label");
    case 'w':
        return take_labels(&options->unwanted_labels, "--without");
    case 'C':
        return options->calls.path ? bad_usage("--calls is given twice")
                                   : call_file_read(&options->calls, optarg);
    case 'S':
        options->save = optarg;
        if (mkdir(optarg, 0777) != 0 && errno != EEXIST)
            return failure("cannot make %s: %s", optarg, strerror(errno));
        return SUCCESS;
    case 'J':
        CHECK(parse_integer(optarg, "--jobs", 1, MAX_JOBS, &number));
        options->jobs = (int)number;
        return SUCCESS;
    case 's':
        return parse_integer(optarg, "--seed", 0, UINT64_MAX, &options->seed);
    case 'o':
        return parse_ops(options, optarg);
    case 'd':
        return parse_dtypes(options, optarg);
    case 'c':
        return parse_case(options, optarg);
    case 'a':
        return parse_after(options, optarg);
    case 'b':
        return given->old.path ? bad_usage("--baseline is given twice") : baseline_read(&given->old, optarg);
    case 'k':
        return known_read(&options->known, optarg);
    case 't':
        return parse_seconds(optarg, "--timeout", &options->seconds);
    default:
        return BAD_USAGE;
    }
}

/* It must come before the option is parsed, which cuts its argument up. */
static void note_if_filter(request *given, const struct option *known, int option) {
    static const char filter_options[] = "odlwcC";
    for (; known->name; known++)
        if (known->val == option && strchr(filter_options, option))
            add_line(&given->filters, format("--%s %s", known->name, optarg));
}

static int parse_options(int argc, char **argv, request *given) {
    static const struct option long_options[] = {
        {"full", no_argument, NULL, 'f'},
        {"depth", required_argument, NULL, 'D'},
        {"fail-fast", no_argument, NULL, 'x'},
        {"json", no_argument, NULL, 'j'},
        {"junit", required_argument, NULL, 'u'},
        {"html", required_argument, NULL, 'h'},
        {"save", required_argument, NULL, 'S'},
        {"jobs", required_argument, NULL, 'J'},
        {"seed", required_argument, NULL, 's'},
        {"op", required_argument, NULL, 'o'},
        {"dtype", required_argument, NULL, 'd'},
        {"case", required_argument, NULL, 'c'},
        {"after", required_argument, NULL, 'a'},
        {"baseline", required_argument, NULL, 'b'},
        {"known-failures", required_argument, NULL, 'k'},
        {"label", required_argument, NULL, 'l'},
        {"without", required_argument, NULL, 'w'},
        {"calls", required_argument, NULL, 'C'},
        {"timeout", required_argument, NULL, 't'},
        {0},
    };

    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    given->options.seed = 1;
    given->options.seconds = DEFAULT_SECONDS;
    given->options.jobs = CPU_COUNT(&cpus) < MAX_DEFAULT_JOBS ? CPU_COUNT(&cpus) : MAX_DEFAULT_JOBS;

    for (int found; (found = next_option(argc, argv, ":", long_options)) != -1;) {
        note_if_filter(given, long_options, found);
        CHECK(take_option(given, found));
    }
    if (isa_ceiling_count() < ISA_COUNT)
        add_line(&given->filters, format("TENON_ISA=%s", isa_names[isa_ceiling_count() - 1]));

    if (given->options.after.op && !given->options.replays)
        return bad_usage("--after needs --case");
    if (given->options.replays && !(given->options.op_count && given->options.dtypes[0]))
        return bad_usage("--case needs --op and --dtype");
    return check_labels(&given->options);
}

/* The backends that are named, or else every configured backend. */
static results list_targets(const run_options *options, tn_context *context, char **names, int count) {
    results all = {.options = options,
                   .started = time(NULL),
                   .backends = allocate((size_t)(count + TN_MAX_BACKENDS) * sizeof *all.backends)};

    for (int i = 0; i < count; i++)
        all.backends[all.backend_count++] = (backend_results){.target = names[i], .required = true};
    for (uint32_t i = 0; count == 0 && tn_backend_at(context, i); i++)
        if (!tn_backend_at(context, i)->part_of) /* The backend that it is part of has all its kernels. */
            all.backends[all.backend_count++].target = tn_backend_at(context, i)->name;
    return all;
}

static int run_targets(request *given, results all, whole_file files[REPORT_FILES]) {
    for (backend_results *tested = all.backends; tested < all.backends + all.backend_count; tested++) {
        CHECK(test_backend(&given->options, tested));
        if (given->old.path)
            compare_with_baseline(&given->old, &all, tested);
        if (!given->json)
            report_text(stdout, &all, tested);
        if (tested->required && !tested->info.available)
            complain("cannot test %s: %s", tested->target, tested->info.problem);
    }

    if (given->json)
        report_json(stdout, &all);
    if (files[JUNIT].stream)
        report_junit(files[JUNIT].stream, &all);
    if (files[HTML].stream)
        report_html(files[HTML].stream, &all);
    return SUCCESS;
}

/* A vendor's operator is known only where its plugin is loaded, so workers look it up. It is enough if one
 * target knows it. */
static int check_vendors_op(const run_options *options, results all, const char *op) {
    verdict unknown = {0};
    for (int i = 0; i < all.backend_count; i++) {
        worker process = {.target = all.backends[i].target, .seconds = options->seconds};
        worker_list listed = worker_list_claims(&process, op);
        worker_stop(&process);
        free(listed.items);

        if (listed.verdict.outcome == PASSED)
            return SUCCESS;
        if (listed.verdict.outcome == INVALID)
            unknown = listed.verdict;
    }
    return unknown.outcome == INVALID ? bad_usage("%s", unknown.message) : SUCCESS;
}

static int run_and_report(request *given, results all) {
    for (int i = 0; i < given->options.op_count; i++)
        if (strchr(given->options.ops[i], '.'))
            CHECK(check_vendors_op(&given->options, all, given->options.ops[i]));

    if (given->old.path)
        CHECK(baseline_check_targets(&given->old, &all));

    /* The report files are opened first, so that a bad path fails before the long run. */
    whole_file files[REPORT_FILES] = {0};
    int status = SUCCESS;
    for (int i = 0; i < REPORT_FILES && status == SUCCESS; i++)
        if (given->paths[i])
            status = whole_file_open(&files[i], given->paths[i], i == JUNIT ? &junit_report : &html_report);

    if (status == SUCCESS)
        status = run_targets(given, all, files);
    CHECK(whole_files_finish(files, REPORT_FILES, status));
    if (overall_status(&all) == REGRESSED)
        return failure("conformance failed: something is worse than in %s", given->old.path);
    return is_pass(overall_status(&all)) ? SUCCESS
                                         : failure("conformance failed: a case failed, or none ran");
}

static int conform(request *given, int argc, char **argv) {
    CHECK(parse_options(argc, argv, given));

    /* The workers' threads outnumber the CPUs, so a plugin that uses OpenMP must sleep rather than spin. */
    setenv("OMP_WAIT_POLICY", "passive", 0);

    tn_context *context;
    CHECK(library(tn_context_create(
        &(tn_context_options){.size = sizeof(tn_context_options), .settings = unobserved}, &context)));

    results all = list_targets(&given->options, context, argv + optind, argc - optind);
    all.filters = given->filters;
    int status = run_and_report(given, all);
    results_free(&all);
    tn_context_destroy(context);
    return status;
}

static int conform_main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "--worker") == 0)
        return worker_main(argv[2]);

    request *given = allocate(sizeof *given);
    int status = conform(given, argc, argv);
    text_file_free(&given->options.calls);
    baseline_free(&given->old);
    free_lines(&given->filters);
    free(given->options.ops);
    free(given);
    return status;
}

const command conform_command = {
    .name = "conform",
    .summary = "check backends against the reference",
    .run = conform_main,
    .help = "Usage: tenon conform [BACKEND or PATH.so]... [OPTION]...\n\n"
            "Checks every operator and dtype that a backend claims against cpu_ref. With no backend,\n"
            "checks every available one. The exit status is 0 only if cases ran and none failed.\n"
            "NAME.so gets the options of a NAME.ini beside it.\n\n"
            "  --calls FILE           check the calls of this list, in place of the suite's own cases\n"
            "  --full                 more and larger cases than the quick tier\n"
            "  --depth 1|2|3          how many costly cases (default: more, the less a backend claims)\n"
            "  --seed N               other random cases (default 1)\n"
            "  --op A,B  --dtype A,B  only these\n"
            "  --label A,B            only cases with these labels, such as paddle,layouts\n"
            "  --without A,B          leave out the cases with these labels\n"
            "  --case ID              replay one case, as a failure prints it\n"
            "  --after ID             run this case before it, as a failure prints it\n"
            "  --baseline OLD.json    list what is worse or better than in that report, and fail if worse\n"
            "  --save FOLDER          save each failure's tensors as .npy\n"
            "  --known-failures FILE  patterns such as clip.bf16/every-value, one on each line\n"
            "  --fail-fast            stop a backend at its first failure\n"
            "  --timeout SECONDS      the limit for a small case (default 15)\n"
            "  --jobs N               worker processes at once (default: the CPUs, at most 4)\n"
            "  --json                 print JSON instead of the tables\n"
            "  --junit FILE  --html FILE  write these reports too\n\n"
            "Example:\n  tenon conform cpu_simd --op clip --html report.html\n",
};
