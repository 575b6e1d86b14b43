#include "backend_list.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The probing child's exit status. A plugin is unlikely to exit with this one. */
enum { SURVIVED = 117 };

const char *const unobserved[] = {"tenon.record=", "tenon.verify=off", "tenon.fallback=off", NULL};

void describe_exit(char *text, size_t size, int wait_status) {
    if (WIFSIGNALED(wait_status))
        append(text, size, "crashed with signal %d (%s)", WTERMSIG(wait_status),
               strsignal(WTERMSIG(wait_status)));
    else
        append(text, size, "ended the process with status %d", WEXITSTATUS(wait_status));
}

const char *unavailable_reason(void) {
    const char *separator = " is unavailable: ", *found = strstr(tn_last_error(), separator);
    return found ? found + strlen(separator) : tn_last_error();
}

/* Returns what waitpid does, or 0 if the time runs out. */
static pid_t wait_at_most(pid_t child, double seconds, int *wait_status) {
    for (double deadline = now_seconds() + seconds; now_seconds() < deadline;) {
        pid_t ended = waitpid(child, wait_status, WNOHANG);
        if (ended != 0)
            return ended;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return 0;
}

static pid_t load_in_child(tn_context *context, const char *name, FILE *output) {
    fflush(NULL);
    pid_t child = fork();
    if (child != 0)
        return child;

    dup2(fileno(output), STDOUT_FILENO);
    dup2(fileno(output), STDERR_FILENO);
    tn_backend_load(context, name, NULL);
    _exit(SURVIVED);
}

static void show_output(FILE *output) {
    char line[1024];
    rewind(output);
    while (fgets(line, sizeof line, output))
        fputs(line, stderr);
}

/* Loads a backend in a child process, and notes any crash or hang. A bare fork is enough here, since this
 * process has loaded no plugin and started no thread yet. The output of a child that survives is dropped,
 * because loading here will print it again. */
static void probe(tn_context *context, listed_backend *backend, double seconds) {
    FILE *output = fdopen(memfd_create("probe", MFD_CLOEXEC), "w+");
    pid_t child = output ? load_in_child(context, backend->config->name, output) : -1;
    int wait_status = 0;
    pid_t ended = child < 0 ? -1 : wait_at_most(child, seconds, &wait_status);

    if (ended < 0) {
        APPEND(backend->problem, "cannot try it in a child process: %s", strerror(errno));
    } else if (ended == 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        APPEND(backend->problem, "it hung while loading: no answer after %g s", seconds);
    } else if (!WIFEXITED(wait_status) || WEXITSTATUS(wait_status) != SURVIVED) {
        APPEND(backend->problem, "it ");
        describe_exit(backend->problem, sizeof backend->problem, wait_status);
        APPEND(backend->problem, " while loading");
    }

    if (!output)
        return;
    if (backend->problem[0])
        show_output(output);
    fclose(output);
}

int backend_list_open(backend_list *all, double seconds) {
    memset(all, 0, sizeof *all);
    tn_context_options options = {.size = sizeof options, .settings = unobserved};
    CHECK(library(tn_context_create(&options, &all->context)));

    /* All the probes come before any plugin is loaded here. */
    for (; all->count < TN_MAX_BACKENDS && tn_backend_at(all->context, all->count); all->count++) {
        all->backends[all->count].config = tn_backend_at(all->context, all->count);
        probe(all->context, &all->backends[all->count], seconds);
    }

    for (listed_backend *each = all->backends; each < all->backends + all->count; each++) {
        if (!each->problem[0] && tn_backend_load(all->context, each->config->name, &each->info) != TN_OK)
            APPEND(each->problem, "%s", unavailable_reason());
    }
    return SUCCESS;
}

listed_backend *find_backend(backend_list *all, const char *name, size_t length) {
    for (listed_backend *each = all->backends; each < all->backends + all->count; each++)
        if (strlen(each->config->name) == length && strncasecmp(each->config->name, name, length) == 0)
            return each;
    return NULL;
}

int require_backend(backend_list *all, const char *name, size_t length, const listed_backend **found) {
    const char *colon = memchr(name, ':', length);
    listed_backend *named = find_backend(all, name, colon ? (size_t)(colon - name) : length);
    *found = named;
    if (!named)
        return failure("unknown backend '%.*s'; see tenon backends", (int)length, name);
    if (!named->info)
        return failure("backend %.*s is unavailable: %s", (int)length, name, named->problem);

    char whole[sizeof named->problem] = "";
    APPEND(whole, "%.*s", (int)length, name);
    CHECK(library(tn_backend_load(all->context, whole, &named->info)));
    return SUCCESS;
}

bool backend_claims(const backend_list *all, const listed_backend *backend, const char *op, tn_dtype dtype) {
    return backend->info && tn_backend_claims(all->context, backend->config->name, op, dtype);
}
