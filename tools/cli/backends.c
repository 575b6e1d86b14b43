/* tenon backends: lists the configured backends, and why any is unavailable. */
#include "cli.h"
#include "conformance/io/backend_list.h"
#include "conformance/io/escape.h"

static void print_backend_json(const listed_backend *backend) {
    const tn_backend_config *config = backend->config;
    tn_backend_info info = backend->info ? *backend->info : (tn_backend_info){.device_name = config->device};
    put_json_member(stdout, "{", "name", config->name);
    printf(", \"available\": %s, \"enabled\": %s, \"priority\": %" PRId64, json_bool(backend->info),
           json_bool(config->enabled), config->priority);
    put_json_member(stdout, ", ", "version", info.version);
    put_json_member(stdout, ", ", "device", info.device_name);
    put_json_member(stdout, ", ", "isa", info.isa);
    put_json_member(stdout, ", ", "file", config->library);
    put_json_member(stdout, ", ", "origin", config->origin);
    put_json_member(stdout, ", ", "part_of", config->part_of);
    put_json_member(stdout, ", ", "reason", backend->info ? NULL : backend->problem);
    putchar('}');
}

static void print_json(const backend_list *all) {
    putchar('[');
    for (uint32_t i = 0; i < all->count; i++) {
        fputs(i ? ",\n  " : "\n  ", stdout);
        print_backend_json(&all->backends[i]);
    }
    puts("\n]");
}

static void print_table(const backend_list *all) {
    printf("%-14s%-10s%-16s%-8s%-18s%s\n", "BACKEND", "PRIORITY", "VERSION", "DEVICE", "ISA", "FILE");
    for (const listed_backend *each = all->backends; each < all->backends + all->count; each++) {
        const tn_backend_info *info = each->info;
        put_column(stdout, each->config->name, 14);
        printf("%-9" PRId64 " ", each->config->priority);
        put_column(stdout, info && info->version[0] ? info->version : "-", 16);
        put_column(stdout, info ? info->device_name : each->config->device, 8);
        put_column(stdout, info && info->isa[0] ? info->isa : "-", 18);
        put_plain(stdout, each->config->library);
        if (!info) {
            fputs("\n  unavailable: ", stdout);
            put_plain(stdout, each->problem);
        }
        putchar('\n');
    }
}

static int backends_main(int argc, char **argv) {
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'}, {"timeout", required_argument, NULL, 't'}, {0}};
    bool json = false;
    double seconds = LOAD_SECONDS;

    for (int found; (found = next_option(argc, argv, ":", options)) != -1;) {
        if (found == 'j')
            json = true;
        else if (found == 't')
            CHECK(parse_seconds(optarg, "--timeout", &seconds));
        else
            return BAD_USAGE;
    }
    if (optind < argc)
        return bad_usage("backends takes no argument, but got '%s'", argv[optind]);

    backend_list all;
    CHECK(backend_list_open(&all, seconds));
    if (json)
        print_json(&all);
    else
        print_table(&all);
    tn_context_destroy(all.context);
    return SUCCESS;
}

const command backends_command = {
    .name = "backends",
    .summary = "list the backends, and why any is unavailable",
    .run = backends_main,
    .help = "Usage: tenon backends [--json] [--timeout SECONDS]\n\n"
            "Lists each configured backend with its priority, version, device, ISA and file, and why\n"
            "it is unavailable if it is. A plugin that crashes while loading, or takes longer than\n"
            "the timeout (default 10), is reported.\n\n"
            "Example:\n  TENON_ISA=avx2 tenon backends\n",
};
