#include "bring_up.h"

#include <stdlib.h>
#include <string.h>

#include "conformance/io/escape.h"
#include "timed_call.h"
#include "timed_list.h"
#include "transfer_notes.h"

static const double SECONDS_PER_CALL = 0.02;

typedef struct finding {
    text_line line;
    uint64_t count;
    char *refusal;         /* NULL if the backend takes the call. */
    const char *elsewhere; /* The backend that was timed, or NULL if no other takes the call. */
    double seconds;        /* On that backend, for all the times that the call is made. */

    /* The call's kernel, and the transfers that the backend would save with it, over all of the kernel's
     * calls. */
    const char *op;
    tn_dtype dtype;
    uint64_t saving;
} finding;

typedef struct bring_up {
    backend_list all;
    const listed_backend *subject;
    const char *subject_as_named; /* Perhaps with its device. */
    text_file calls;
    finding *findings; /* One for each call. */
} bring_up;

/* The backend's own reason, cut from the message that no backend accepts a call. */
static char *last_refusal(const char *backend) {
    char *before = format("; %s: ", backend);
    const char *found = strstr(tn_last_error(), before);
    char *reason = format("%s", found ? found + strlen(before) : tn_last_error());
    free(before);
    return reason;
}

/* Asks whether the backend takes a call. The operands stay on the host, since a device that has few kernels
 * may also have little memory. */
static int ask_subject(const bring_up *job, const workload *work, finding *found) {
    const char *name = job->subject->config->name;
    timed_call call;
    tn_device device = {.type = TN_DEVICE_CPU};
    int status = timed_call_open(&call, job->all.context, work->op->schema, &work->test, device);

    tn_options options = {.size = sizeof options, .backends = job->subject_as_named};
    if (status == SUCCESS && tn_choose_device(job->all.context, &call.request, &options, &device) != TN_OK)
        found->refusal = last_refusal(name);
    if (found->refusal) {
        found->op = work->op->schema->name;
        found->dtype = call.dtype;
        found->saving = noted_saving(&job->calls, name, found->op, found->dtype);
    }
    timed_call_close(&call);
    return status;
}

/* Times a call on the fastest of the host's other backends. The reference is slow, so it is timed only as a
 * last resort. */
static int time_elsewhere(const bring_up *job, const workload *work, finding *found) {
    const backend_list *all = &job->all;
    for (const listed_backend *other = all->backends; other < all->backends + all->count; other++) {
        if (other == job->subject || !other->info || other->info->device.type != TN_DEVICE_CPU)
            continue;
        if (found->elsewhere && strcmp(other->config->name, REFERENCE) == 0)
            continue;

        timing took;
        CHECK(workload_time_on(all, work, other, (timing_rules){.budget = SECONDS_PER_CALL}, &took));
        double seconds = took.seconds * (double)found->count;
        if (seconds > 0 && (!found->elsewhere || seconds < found->seconds)) {
            found->elsewhere = other->config->name;
            found->seconds = seconds;
        }
    }
    return SUCCESS;
}

static int look_at_line(const bring_up *job, text_line line, finding *found) {
    listed_call call;
    CHECK(timed_list_read_line(&job->calls, line, &job->all, &call));
    workload work = {.op = &call.op, .test = call.test};
    *found = (finding){.line = line, .count = call.count};
    CHECK(ask_subject(job, &work, found));

    /* A call that fails elsewhere still belongs in the report. */
    if (time_elsewhere(job, &work, found) != SUCCESS)
        complain("%s:%d: the call could not be timed", job->calls.path, line.number);
    return SUCCESS;
}

/* Refused calls come first: those whose kernel would save most transfers, and then the slowest. */
static int by_urgency(const void *left, const void *right) {
    const finding *a = left, *b = right;
    if (!a->refusal != !b->refusal)
        return a->refusal ? -1 : 1;
    if (a->saving != b->saving)
        return a->saving > b->saving ? -1 : 1;
    if (a->seconds != b->seconds)
        return a->seconds > b->seconds ? -1 : 1;
    return a->line.number - b->line.number;
}

static void print_json(const bring_up *job) {
    putchar('[');
    for (int i = 0; i < job->calls.count; i++) {
        const finding *found = &job->findings[i];
        put_json_member(stdout, i ? ",\n  {" : "\n  {", "call", found->line.text);
        printf(", \"line\": %d, \"count\": %" PRIu64 ", \"taken\": %s", found->line.number, found->count,
               found->refusal ? "false" : "true");
        if (found->refusal)
            put_json_member(stdout, ", ", "reason", found->refusal);
        if (found->saving)
            printf(", \"transfers_saved\": %" PRIu64, found->saving);
        if (found->elsewhere) {
            put_json_member(stdout, ", ", "elsewhere", found->elsewhere);
            printf(", \"seconds\": %.4g", found->seconds);
        }
        putchar('}');
    }
    puts("\n]");
}

static void print_finding(const finding *found, double total_seconds) {
    if (found->elsewhere)
        printf("%10.3f %5.1f%%  %-13s", found->seconds * 1e3, 100 * found->seconds / total_seconds,
               found->elsewhere);
    else
        printf("%10s %6s  %-13s", "-", "-", "-");

    printf("%5d  ", found->line.number);
    put_plain(stdout, found->line.text);
    if (found->refusal) {
        printf("\n%41s", "");
        put_plain(stdout, found->refusal);
    }
    putchar('\n');
}

static void print_section(const char *title, const finding *findings, size_t count, double total_seconds) {
    if (count > 0)
        printf("\n%s\n%10s %6s  %-13s%5s  %s\n", title, "TIME ms", "SHARE", "TIMED ON", "LINE", "CALL");
    for (size_t i = 0; i < count; i++)
        print_finding(&findings[i], total_seconds);
}

static bool is_first_of_its_kernel(const bring_up *job, const finding *found) {
    for (const finding *earlier = job->findings; earlier < found; earlier++)
        if (earlier->op == found->op && earlier->dtype == found->dtype)
            return false;
    return true;
}

static void print_savings(const bring_up *job) {
    for (const finding *found = job->findings; found < job->findings + job->calls.count && found->saving;
         found++) {
        if (found == job->findings)
            printf("\nOf the %" PRIu64 " recorded transfers, one more kernel would save:\n%10s  %s\n",
                   noted_transfers(&job->calls), "TRANSFERS", "KERNEL");
        if (is_first_of_its_kernel(job, found))
            printf("%10" PRIu64 "  %s.%s\n", found->saving, found->op, tn_dtype_name(found->dtype));
    }
}

static void print_text(const bring_up *job) {
    size_t count = (size_t)job->calls.count, refused = 0;
    double total_seconds = 0, taken_seconds = 0;
    for (const finding *found = job->findings; found < job->findings + count; found++) {
        total_seconds += found->seconds;
        if (found->refusal)
            refused++;
        else
            taken_seconds += found->seconds;
    }

    printf("%s takes %zu of %zu calls", job->subject->config->name, count - refused, count);
    if (total_seconds > 0)
        printf(", with %.1f%% of the time that they take elsewhere", 100 * taken_seconds / total_seconds);
    puts(".");

    print_savings(job);
    print_section("It does not take:", job->findings, refused, total_seconds);
    print_section("It takes:", job->findings + refused, count - refused, total_seconds);
}

static int measure_and_print(bring_up *job, const char *calls, const char *backend, bool json) {
    CHECK(require_backend(&job->all, backend, strlen(backend), &job->subject));
    CHECK(timed_list_read(&job->calls, calls, &job->all));

    job->findings = allocate((size_t)job->calls.count * sizeof *job->findings);
    for (int i = 0; i < job->calls.count; i++)
        CHECK(look_at_line(job, job->calls.lines[i], &job->findings[i]));
    qsort(job->findings, (size_t)job->calls.count, sizeof *job->findings, by_urgency);

    if (json)
        print_json(job);
    else
        print_text(job);
    return SUCCESS;
}

int report_bring_up(const char *calls, const char *backend, bool json) {
    if (!backend || strchr(backend, ','))
        return bad_usage("--calls needs one backend, as in --backend acme");

    bring_up job = {.subject_as_named = backend};
    CHECK(backend_list_open(&job.all, LOAD_SECONDS));
    int status = measure_and_print(&job, calls, backend, json);

    for (int i = 0; job.findings && i < job.calls.count; i++)
        free(job.findings[i].refusal);
    release(job.findings);
    text_file_free(&job.calls);
    tn_context_destroy(job.all.context);
    return status;
}
