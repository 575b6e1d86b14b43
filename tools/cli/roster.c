#include "roster.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Apart from any status that a plugin is likely to exit with. */
enum { SURVIVED = 117 };

void describe_exit(char *to, size_t size, int wait_status) {
    if (WIFSIGNALED(wait_status))
        append(to, size, "crashed with signal %d (%s)", WTERMSIG(wait_status),
               strsignal(WTERMSIG(wait_status)));
    else
        append(to, size, "ended the process with status %d", WEXITSTATUS(wait_status));
}

const char *unavailable_reason(void) {
    const char *separator = " is unavailable: ", *found = strstr(tn_last_error(), separator);
    return found ? found + strlen(separator) : tn_last_error();
}

/* A bare fork is enough here, since this process has loaded no plugin and started no thread yet. */
static void probe(tn_context *context, member *which, double seconds) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
        tn_backend_load(context, which->config->name, NULL);
        _exit(SURVIVED);
    }
    int status = 0;
    pid_t ended = child < 0 ? -1 : 0;
    for (double deadline = now_seconds() + seconds; ended == 0 && now_seconds() < deadline;)
        if ((ended = waitpid(child, &status, WNOHANG)) == 0)
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    if (ended < 0) {
        APPEND(which->problem, "cannot try it in a child process: %s", strerror(errno));
    } else if (ended == 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        APPEND(which->problem, "it hung while loading: no answer after %g s", seconds);
    } else if (!WIFEXITED(status) || WEXITSTATUS(status) != SURVIVED) {
        APPEND(which->problem, "it ");
        describe_exit(which->problem, sizeof which->problem, status);
        APPEND(which->problem, " while loading");
    }
}

int roster_open(roster *all, const tn_context_options *options, double seconds) {
    memset(all, 0, sizeof *all);
    CHECK(library(tn_context_create(options, &all->context)));
    for (; all->count < MAX_BACKENDS && tn_backend_at(all->context, all->count); all->count++) {
        all->members[all->count].config = tn_backend_at(all->context, all->count);
        probe(all->context, &all->members[all->count], seconds);
    }
    for (member *each = all->members; each < all->members + all->count; each++) {
        if (!each->problem[0] && tn_backend_load(all->context, each->config->name, &each->info) != TN_OK)
            APPEND(each->problem, "%s", unavailable_reason());
    }
    return SUCCESS;
}
