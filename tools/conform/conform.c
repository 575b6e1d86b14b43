/* tenon conform: its options, and where its reports go. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "../cli/whole_file.h"
#include "campaign.h"

enum { JUNIT, HTML, REPORT_FILES };

typedef struct request {
    campaign how;
    bool json;
    const char *paths[REPORT_FILES];
} request;

static int parse_whole(const char *text, const char *option, uint64_t least, uint64_t most,
                       uint64_t *number) {
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    if (errno || end == text || *end || strchr(text, '-') || *number < least || *number > most)
        return bad_usage("%s is '%s'; it must be a whole number from %" PRIu64 " to %" PRIu64, option, text,
                         least, most);
    return SUCCESS;
}

static int parse_ops(campaign *how, char *list) {
    for (how->filters_ops = true; list;) {
        const tn_schema *schema;
        CHECK(find_schema(strsep(&list, ","), &schema));
        for (uint32_t op = 0; op < MAX_OPS; op++)
            how->ops[op] |= tn_schema_at(op) == schema;
    }
    return SUCCESS;
}

static int parse_dtypes(campaign *how, char *list) {
    for (how->filters_dtypes = true; list;) {
        tn_dtype dtype;
        if (tn_dtype_parse(strsep(&list, ","), &dtype) != TN_OK)
            return bad_usage("%s", tn_last_error());
        for (int i = 0; i < MAX_DTYPES && tn_dtype_list()[i]; i++)
            how->dtypes[i] |= tn_dtype_list()[i] == dtype;
    }
    return SUCCESS;
}

static int parse_case(campaign *how, char *path) {
    uint64_t number;
    CHECK(parse_whole(strsep(&path, "."), "--case", 0, UINT32_MAX, &number));
    how->replays = true;
    how->replayed = (case_path){.number = (uint32_t)number};
    while (path && how->replayed.length < MAX_SHRINKS) {
        CHECK(parse_whole(strsep(&path, "."), "a step of --case", 0, SHRINK_STEPS - 1, &number));
        how->replayed.steps[how->replayed.length++] = (uint8_t)number;
    }
    return path ? bad_usage("--case has more than %d steps", MAX_SHRINKS) : SUCCESS;
}

static int take_option(request *given, int option) {
    campaign *how = &given->how;
    uint64_t jobs;
    switch (option) {
    case 'f':
        how->full = true;
        return SUCCESS;
    case 'x':
        how->fail_fast = true;
        return SUCCESS;
    case 'j':
        given->json = true;
        return SUCCESS;
    case 'u':
    case 'h':
        given->paths[option == 'u' ? JUNIT : HTML] = optarg;
        return SUCCESS;
    case 'l':
        how->labels = optarg;
        return SUCCESS;
    case 'S':
        how->save = optarg;
        return mkdir(optarg, 0777) == 0 || errno == EEXIST
                   ? SUCCESS
                   : failure("cannot make %s: %s", optarg, strerror(errno));
    case 'J':
        CHECK(parse_whole(optarg, "--jobs", 1, 64, &jobs));
        how->jobs = (int)jobs;
        return SUCCESS;
    case 's':
        return parse_whole(optarg, "--seed", 0, UINT64_MAX, &how->seed);
    case 'o':
        return parse_ops(how, optarg);
    case 'd':
        return parse_dtypes(how, optarg);
    case 'c':
        return parse_case(how, optarg);
    case 'k':
        return known_read(&how->known, optarg);
    case 't':
        return parse_seconds(optarg, "--timeout", &how->seconds);
    default:
        return BAD_USAGE;
    }
}

static int parse_options(int argc, char **argv, request *given) {
    static const struct option options[] = {
        {"full", no_argument, NULL, 'f'},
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
        {"known-failures", required_argument, NULL, 'k'},
        {"label", required_argument, NULL, 'l'},
        {"timeout", required_argument, NULL, 't'},
        {0},
    };
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    given->how.seed = 1;
    given->how.seconds = 15;
    given->how.jobs = CPU_COUNT(&cpus) < 4 ? CPU_COUNT(&cpus) : 4;
    for (int found; (found = next_option(argc, argv, ":", options)) != -1;)
        CHECK(take_option(given, found));
    if (given->how.replays && !(given->how.filters_ops && given->how.filters_dtypes))
        return bad_usage("--case needs --op and --dtype");
    return SUCCESS;
}

static int run_targets(request *given, tn_context *context, char **targets, int count,
                       whole_file files[REPORT_FILES]) {
    results all = {.seed = given->how.seed,
                   .full = given->how.full,
                   .backends = allocate((size_t)(count + MAX_BACKENDS) * sizeof *all.backends)};
    for (int i = 0; count ? i < count : tn_backend_at(context, (uint32_t)i) != NULL; i++) {
        backend_results *one = &all.backends[all.backend_count++];
        one->target = count ? targets[i] : tn_backend_at(context, (uint32_t)i)->name;
        one->required = count > 0;
        campaign_run(&given->how, one);
        if (!given->json)
            report_text(stdout, one);
        if (one->required && !one->greeting.available)
            complain("cannot test %s: %s", one->target, one->greeting.problem);
    }
    if (given->json)
        report_json(stdout, &all);
    if (files[JUNIT].stream)
        report_junit(files[JUNIT].stream, &all);
    if (files[HTML].stream)
        report_html(files[HTML].stream, &all);
    int status = results_pass(&all) ? SUCCESS : failure("conformance failed: a case failed, or none ran");
    results_free(&all);
    return status;
}

static int conform(request *given, int argc, char **argv) {
    CHECK(parse_options(argc, argv, given));
    /* Workers outnumber the CPUs with their threads, so a plugin that uses OpenMP must sleep rather than
     * spin. */
    setenv("OMP_WAIT_POLICY", "passive", 0);
    tn_context *context;
    CHECK(library(tn_context_create(NULL, &context)));
    whole_file files[REPORT_FILES] = {0};
    int opened = SUCCESS;
    for (int i = 0; i < REPORT_FILES && opened == SUCCESS; i++)
        opened = given->paths[i] ? whole_file_open(&files[i], given->paths[i]) : SUCCESS;
    int status =
        opened == SUCCESS ? run_targets(given, context, argv + optind, argc - optind, files) : opened;
    tn_context_destroy(context);
    return whole_files_finish(files, REPORT_FILES, opened) == SUCCESS ? status : FAILURE;
}

static int conform_main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "--worker") == 0)
        return worker_main(argv[2]);
    request *given = allocate(sizeof *given);
    int status = conform(given, argc, argv);
    free(given);
    return status;
}

const command conform_command = {
    .name = "conform",
    .summary = "check backends against the reference",
    .run = conform_main,
    .help = "Usage: tenon conform [BACKEND or PATH.so]... [OPTION]...\n\n"
            "Checks every operator and dtype that a backend claims against cpu_ref. With no backend,\n"
            "checks every available one. The exit status is 0 only if cases ran and none failed.\n\n"
            "  --full                 more and larger cases than the quick tier\n"
            "  --seed N               other random cases (default 1)\n"
            "  --op A,B  --dtype A,B  only these\n"
            "  --label A,B            only cases with these labels, such as paddle,layouts\n"
            "  --case ID              replay one case, as a failure prints it\n"
            "  --save FOLDER          save each failure's tensors as .npy\n"
            "  --known-failures FILE  patterns such as clip.bf16/every-value, one on each line\n"
            "  --fail-fast            stop a backend at its first failure\n"
            "  --timeout SECONDS      the limit for a small case (default 15)\n"
            "  --jobs N               worker processes at once (default: the CPUs, at most 4)\n"
            "  --json                 print JSON instead of the tables\n"
            "  --junit FILE  --html FILE  write these reports too\n\n"
            "Example:\n  tenon conform cpu_simd --op clip --html report.html\n",
};
