/* tenon backends. */
#include "escape.h"
#include "roster.h"

static void print_json(const roster *all) {
    putchar('[');
    for (const member *each = all->members; each < all->members + all->count; each++) {
        put_json_member(stdout, each == all->members ? "\n  {" : ",\n  {", "name", each->config->name);
        printf(", \"available\": %s, \"enabled\": %s, \"priority\": %" PRId64, each->info ? "true" : "false",
               each->config->enabled ? "true" : "false", each->config->priority);
        put_json_member(stdout, ", ", "version", each->info ? each->info->version : NULL);
        put_json_member(stdout, ", ", "device", each->info ? each->info->device_name : each->config->device);
        put_json_member(stdout, ", ", "isa", each->info ? each->info->isa : NULL);
        put_json_member(stdout, ", ", "file", each->config->library);
        put_json_member(stdout, ", ", "origin", each->config->origin);
        put_json_member(stdout, ", ", "reason", each->info ? NULL : each->problem);
        putchar('}');
    }
    puts("\n]");
}

static void print_table(const roster *all) {
    printf("%-14s%-10s%-16s%-8s%-18s%s\n", "BACKEND", "PRIORITY", "VERSION", "DEVICE", "ISA", "FILE");
    for (const member *each = all->members; each < all->members + all->count; each++) {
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
        json |= found == 'j';
        CHECK(found == '?'   ? BAD_USAGE
              : found == 't' ? parse_seconds(optarg, "--timeout", &seconds)
                             : SUCCESS);
    }
    if (optind < argc)
        return bad_usage("backends takes no argument, but got '%s'", argv[optind]);
    roster all;
    CHECK(roster_open(&all, NULL, seconds));
    (json ? print_json : print_table)(&all);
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
