#include "temporaries.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "program.h"

typedef struct temporary {
    struct temporary *_Atomic next;
    const char *path;
    pid_t owner; /* A forked child inherits the list, and must leave the files alone. */
} temporary;

static temporary *_Atomic watched;

/* The handler has been reset by now, so raising the signal again ends the process in the usual way. */
static void remove_all_and_end(int number) {
    for (const temporary *each = watched; each; each = each->next)
        if (each->owner == getpid())
            unlink(each->path);
    raise(number);
}

static bool ends_the_process(int number) {
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (number == harmless[i])
            return false;

    struct sigaction current;
    return sigaction(number, NULL, &current) == 0 && current.sa_handler == SIG_DFL;
}

void temporary_watch(const char *path) {
    struct sigaction cleanup = {.sa_handler = remove_all_and_end, .sa_flags = SA_RESETHAND};
    sigfillset(&cleanup.sa_mask);
    for (int number = 1; number < NSIG; number++)
        if (ends_the_process(number))
            sigaction(number, &cleanup, NULL);

    temporary *added = allocate(sizeof *added);
    added->next = watched;
    added->path = path;
    added->owner = getpid();
    watched = added;
}

void temporary_forget(const char *path) {
    temporary *_Atomic *link = &watched;
    temporary *found;
    while ((found = *link)->path != path)
        link = &found->next;
    *link = found->next;
    free(found);
}
