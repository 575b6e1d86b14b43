#include "worker_main.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "abi.h"
#include "checker.h"
#include "conformance/io/backend_list.h"
#include "describe.h"
#include "project_ini.h"
#include "protocol.h"

enum { SECTION_KEYS = 4 };

typedef struct server {
    checker checker;
    context_set contexts[PRECISION_COUNT];
    target_info info;
    option_list options; /* From the project of a plugin file. */
    char **settings;     /* Those that conformance always has, and then a plugin file's. */
} server;

static tn_context *default_context(server *self) {
    return main_context(&self->contexts[AT_FULL]);
}

static bool is_plugin_path(const char *target) {
    size_t length = strlen(target);
    return strchr(target, '/') || (length > 3 && strcmp(target + length - 3, ".so") == 0);
}

/* Configures a plugin file as the backend `name`. These keys override those of an existing section of that
 * name, whose other options stay. */
static void configure_section(server *self, const char *name, const char *path) {
    char **added = self->settings + UNOBSERVED_SETTINGS;
    for (char **earlier = added; *earlier; earlier++)
        free(*earlier);

    added[0] = format("backend.%s.library=%s", name, path);
    added[1] = format("backend.%s.device=%s", name, self->options.device ? self->options.device : "auto");
    added[2] = format("backend.%s.priority=1000000", name);
    added[3] = format("backend.%s.enabled=true", name);
    for (size_t i = 0; i < self->options.count; i++)
        added[SECTION_KEYS + i] = format("backend.%s.option.%s", name, self->options.items[i]);
    self->checker.backend = name;
}

/* The plugin's vendor name. NULL unless the plugin defines operators, under a name that a section can have.
 */
static const char *vendor_of(const char *path) {
    tn_plugin table = table_of_plugin(path);
    const char *vendor = table.operators ? table.vendor : NULL;
    if (!vendor || !is_backend_name(vendor) || strcmp(vendor, REFERENCE) == 0)
        return NULL;
    return vendor;
}

static bool is_configured_elsewhere(const tn_context *context, const char *vendor, const char *path) {
    for (uint32_t i = 0; tn_backend_at(context, i); i++)
        if (strcmp(tn_backend_at(context, i)->name, vendor) == 0)
            return strcmp(tn_backend_at(context, i)->library, path) != 0;
    return false;
}

/* A plugin's operators are found through the section that is named after its vendor. To learn that name, the
 * file is first loaded as the backend "plugin". */
static void configure_path(server *self, const char *path) {
    configure_section(self, "plugin", path);
    tn_context *first = default_context(self);
    if (!first)
        return;
    tn_backend_load(first, "plugin", NULL);

    const char *vendor = vendor_of(path);
    if (!vendor)
        return;

    if (is_configured_elsewhere(first, vendor, path))
        APPEND(self->info.note,
               "It is checked against its own definitions, not those of the configured backend %s.", vendor);

    tn_context_destroy(first);
    memset(self->contexts[AT_FULL].contexts, 0, sizeof self->contexts[AT_FULL].contexts);
    configure_section(self, vendor, path);
}

static void list_options(const tn_backend_config *config, target_info *info) {
    enum { MAX_SHOWN = 250, ROOM_FOR_ONE = 2 * MAX_SHOWN + 8, ROOM_FOR_TWO = 2 * ROOM_FOR_ONE };
    char *next = info->options, *last = info->options + sizeof info->options - ROOM_FOR_TWO;
    const tn_backend_option *option;
    for (uint32_t i = 0; (option = tn_backend_option_at(config, i)); i++) {
        if (next > last) {
            append(next, ROOM_FOR_ONE, "...=and more");
            return;
        }
        append(next, ROOM_FOR_ONE, "%.*s=%.*s%s", MAX_SHOWN, option->name, MAX_SHOWN, option->value,
               strlen(option->value) > MAX_SHOWN ? "..." : "");
        next += strlen(next) + 1;
    }
}

static void load_target(server *self) {
    const char *name = self->checker.backend;
    target_info *info = &self->info;
    tn_context *context = default_context(self);
    if (!context || tn_backend_load(context, REFERENCE, NULL) != TN_OK) {
        APPEND(info->problem, "the reference is needed: %s", tn_last_error());
        return;
    }

    const tn_backend_info *loaded;
    if (tn_backend_load(context, name, &loaded) != TN_OK) {
        APPEND(info->problem, "%s%s%s", unavailable_reason(), info->note[0] ? ". " : "", info->note);
        return;
    }

    info->available = true;
    APPEND(info->version, "%s", loaded->version);
    APPEND(info->isa, "%s", loaded->isa);
    APPEND(info->device, "%s", loaded->device_name);

    const tn_backend_config *config;
    tn_options alone = {.size = sizeof alone, .backends = name};
    if (tn_backend_ranked(context, "copy", TN_F32, &alone, 0, &config) == TN_OK) {
        APPEND(info->file, "%s", config->library);
        list_options(config, info);
    }

    self->checker.device = loaded->device;
    self->checker.reports_isa = loaded->isa[0];
    self->checker.openmp = openmp_of_plugin(info->file);
}

/* A reply, and the items that follow it. */
typedef struct answer {
    worker_reply reply;
    void *items;
    size_t item_size;
} answer;

static void append_claim(answer *list, const claim *found) {
    claim *claims = reallocarray(list->items, list->reply.item_count + 1, sizeof *found);
    if (!claims)
        exit(failure("out of memory"));
    claims[list->reply.item_count++] = *found;
    list->items = claims;
    list->item_size = sizeof *found;
}

static void add_claims(server *self, const tn_schema *schema, answer *list) {
    claim with_kernel = {0}, without = {.on_reference = true};
    APPEND(with_kernel.op, "%s", schema->name);
    APPEND(without.op, "%s", schema->name);

    tn_dtype *next_with = with_kernel.dtypes, *next_without = without.dtypes;
    for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++) {
        if (tn_backend_claims(default_context(self), self->checker.backend, schema->name, *dtype))
            *next_with++ = *dtype;
        else if (has_dtype(schema, *dtype))
            *next_without++ = *dtype;
    }

    append_claim(list, &with_kernel);
    if (has_prefix_of(self->checker.backend, schema->name))
        append_claim(list, &without);
}

static void list_all_claims(server *self, answer *list) {
    tn_context *context = default_context(self);
    for (uint32_t i = 0; tn_schema_at(i); i++)
        add_claims(self, tn_schema_at(i), list);

    /* Operators of other vendors for which this backend has kernels. */
    const tn_schema *schema;
    for (const tn_kernel *const *each = table_of_plugin(self->info.file).kernels; *each; each++) {
        bool is_anothers = strchr((*each)->op, '.') && !has_prefix_of(self->checker.backend, (*each)->op);
        if (is_anothers && tn_schema_lookup(context, (*each)->op, &schema) == TN_OK)
            add_claims(self, schema, list);
    }

    /* The backend's own operators. A definition that the core has refused is skipped. */
    for (uint32_t i = 0; tn_backend_operator(context, self->checker.backend, i, &schema) != TN_OK || schema;
         i++)
        if (schema)
            add_claims(self, schema, list);
}

static void check_requested_case(server *self, const checked_op *op, const worker_request *request,
                                 verdict *report) {
    checker subject = self->checker;
    if (request->on_reference) {
        subject.backend = REFERENCE;
        subject.device = (tn_device){.type = TN_DEVICE_CPU};
    }

    case_job job = {.op = op,
                    .test = &request->test,
                    .partner = &request->partner,
                    .assumed = request->assumed,
                    .folder = request->text[0] ? request->text : NULL};
    report->wants_inputs = request->wants_inputs;
    check_case(&subject, &job, report);
}

static int claimed_dtypes(server *self, const char *op) {
    int claimed = 0;
    for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++)
        claimed += tn_backend_claims(default_context(self), self->checker.backend, op, *dtype);
    return claimed;
}

/* The default depth depends on the backend alone, so that a case keeps its number whatever the run selects.
 */
static depth depth_for(server *self, const char *op, bool full) {
    enum { FEW_DTYPES = 3, FEW_KERNELS = 24, SOME_KERNELS = 64 };
    int kernels = 0;
    for (uint32_t i = 0; tn_schema_at(i); i++)
        kernels += claimed_dtypes(self, tn_schema_at(i)->name);

    if (full || kernels <= FEW_KERNELS)
        return EXHAUSTIVE;
    return kernels <= SOME_KERNELS || claimed_dtypes(self, op) <= FEW_DTYPES ? THOROUGH : BY_DTYPE;
}

static uint32_t newest_kernel_version(const server *self, const char *op, tn_dtype dtype) {
    uint32_t newest = 0;
    for (const tn_kernel *const *each = table_of_plugin(self->info.file).kernels; *each; each++)
        for (const tn_dtype *listed = (*each)->dtypes; *listed; listed++)
            if (*listed == dtype && strcmp((*each)->op, op) == 0 && (*each)->version > newest)
                newest = (*each)->version;
    return newest;
}

static void list_cases(server *self, const checked_op *op, const worker_request *request, answer *list) {
    suite_choice choice = request->choice;
    choice.for_reference = request->on_reference || strcmp(self->checker.backend, REFERENCE) == 0;
    choice.kernel_version = newest_kernel_version(self, op->schema->name, choice.dtype);
    if (!choice.depth)
        choice.depth = depth_for(self, op->schema->name, choice.full);

    case_suite suite = generate_suite(default_context(self), op, choice);
    list->items = suite.cases;
    list->item_size = sizeof *suite.cases;
    list->reply.item_count = suite.count;
    list->reply.depth = choice.depth;

    if (!suite.problem.text[0])
        return;
    list->reply = (worker_reply){.verdict = {.outcome = INVALID}};
    APPEND(list->reply.verdict.message, "%s", suite.problem.text);
}

static void list_call_cases(server *self, const worker_request *request, answer *list) {
    /* The data, the reference's and the backend's results, the laid-out operands and their snapshots. */
    enum { COPIES = 5 };
    tn_context *context = default_context(self);
    verdict *report = &list->reply.verdict;
    listed_call call;
    words problem;

    if (!read_listed_call(context, request->text, COPIES, &call, &problem)) {
        report->outcome = INVALID;
        APPEND(report->message, "%s", problem.text);
        return;
    }

    case_suite suite = cases_for_call(&call, request->test.number, request->test.seed);
    list->items = suite.cases;
    list->item_size = sizeof *suite.cases;
    list->reply.item_count = suite.count;
    if (!tn_backend_claims(context, self->checker.backend, call.test.op, call.test.dtype))
        report->outcome = REFUSED;
}

static void answer_about_op(server *self, const worker_request *request, answer *result) {
    verdict *report = &result->reply.verdict;
    checked_op op;
    if (find_checked_op(default_context(self), request->test.op, &op) != TN_OK) {
        report->outcome = INVALID;
        APPEND(report->message, "%s", tn_last_error());
    } else if (request->kind == CHECK_CASE) {
        check_requested_case(self, &op, request, report);
    } else if (request->kind == DESCRIBE_CASE) {
        describe_case(op.schema, &request->test, report->message, sizeof report->message);
    } else if (request->kind == LIST_CLAIMS) {
        add_claims(self, op.schema, result);
    } else {
        list_cases(self, &op, request, result);
    }
}

static bool serve(server *self, const worker_request *request) {
    answer result = {0};
    if (request->kind == CHECK_ABI)
        check_abi(default_context(self), self->checker.backend, self->info.file, &result.reply.verdict);
    else if (request->kind == LIST_CALL_CASES)
        list_call_cases(self, request, &result);
    else if (request->kind == LIST_CLAIMS && !request->test.op[0])
        list_all_claims(self, &result);
    else
        answer_about_op(self, request, &result);

    bool connected = send_packet(STDIN_FILENO, &result.reply, sizeof result.reply);
    for (uint32_t i = 0; connected && i < result.reply.item_count; i++)
        connected = send_packet(STDIN_FILENO, (char *)result.items + i * result.item_size, result.item_size);
    free(result.items);
    return connected;
}

/* A request may be cut short before its partner and its text. */
static bool receive_request(worker_request *request) {
    request->text[0] = '\0';
    return recv(STDIN_FILENO, request, sizeof *request, 0) > 0;
}

static void configure(server *self, const char *target) {
    char path[2 * PATH_MAX] = "";
    if (target[0] != '/' && getcwd(path, PATH_MAX))
        APPEND(path, "/");
    APPEND(path, "%s", target + (strncmp(target, "./", 2) == 0 ? 2 : 0));
    if (is_plugin_path(target))
        self->options = read_project_options(path, &self->info);

    self->settings =
        allocate((UNOBSERVED_SETTINGS + SECTION_KEYS + self->options.count + 1) * sizeof(char *));
    memcpy(self->settings, unobserved, UNOBSERVED_SETTINGS * sizeof *unobserved);
    context_set at_full = {.precision = "full",
                           .settings = (const char *const *)self->settings,
                           .isa_count = isa_ceiling_count()};
    self->contexts[AT_FULL] = self->contexts[AT_REDUCED] = at_full;
    self->contexts[AT_REDUCED].precision = "reduced";

    if (is_plugin_path(target))
        configure_path(self, path);
}

int worker_main(const char *target) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});

    /* Cases allocate and free large tensors all the time, and fresh pages cost more than the kernels do. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);

    static server self;
    self.checker = (checker){.backend = target, .contexts = self.contexts};

    configure(&self, target);
    if (!self.info.problem[0])
        load_target(&self);

    bool connected = send_packet(STDIN_FILENO, &self.info, sizeof self.info);
    static worker_request request;
    while (connected && receive_request(&request))
        connected = serve(&self, &request);
    return connected ? SUCCESS : FAILURE;
}
