#include "worker.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../cli/roster.h"
#include "examine.h"

#define PATH_BACKEND "plugin"

typedef struct order {
    bool is_case;
    test_case which;
    char folder[PATH_MAX];
} order;

bool is_plugin_path(const char *target) {
    size_t length = strlen(target);
    return strchr(target, '/') || (length > 3 && strcmp(target + length - 3, ".so") == 0);
}

/* Messages are whole packets on a socket that is the worker's standard input. */
static bool send_packet(int channel, const void *packet, size_t size) {
    return send(channel, packet, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool receive_packet(int channel, void *packet, size_t size) {
    return recv(channel, packet, size, 0) == (ssize_t)size;
}

void worker_stop(worker *which) {
    if (!which->process)
        return;
    kill(which->process, SIGKILL);
    waitpid(which->process, NULL, 0);
    close(which->channel);
    which->process = 0;
}

/* Otherwise the worker is gone, and `why` says how. */
static bool await(worker *which, void *packet, size_t size, double seconds, char *why, size_t why_size,
                  bool *hung) {
    *hung = poll(&(struct pollfd){.fd = which->channel, .events = POLLIN}, 1,
                 (int)fmin(seconds * 1000, INT_MAX)) == 0;
    if (!*hung && receive_packet(which->channel, packet, size))
        return true;
    int status = 0;
    kill(which->process, SIGKILL);
    waitpid(which->process, &status, 0);
    close(which->channel);
    which->process = 0;
    append(why, why_size, "it ");
    if (*hung)
        append(why, why_size, "hung: no answer after %.3g s", seconds);
    else
        describe_exit(why, why_size, status);
    return false;
}

bool worker_start(worker *which) {
    greeting *hello = &which->greeting;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        exit(failure("cannot make a socket for a worker: %s", strerror(errno)));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    char *arguments[] = {"tenon", "conform", "--worker", (char *)which->target, NULL}, self[PATH_MAX];
    int error = realpath("/proc/self/exe", self)
                    ? posix_spawn(&which->process, self, &actions, NULL, arguments, environ)
                    : errno;
    if (error)
        exit(failure("cannot start a worker: %s", strerror(error)));
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    which->channel = ends[0];
    bool hung;
    memset(hello, 0, sizeof *hello);
    which->broke_loading =
        !await(which, hello, sizeof *hello, which->seconds, hello->problem, sizeof hello->problem, &hung);
    if (which->broke_loading)
        APPEND(hello->problem, " while loading");
    if (!hello->available)
        worker_stop(which);
    return hello->available;
}

/* The limit covers the reference and the judge too, so it grows with the case. */
static double seconds_for(const worker *which, const test_case *of) {
    tn_value generated = get_attr(of, "shape");
    double elements = generated.type == TN_VALUE_LIST;
    for (uint32_t i = 0; i < generated.count; i++)
        elements *= fabs((double)generated.list[i]);
    for (int i = 0; i < CASE_INPUTS; i++)
        elements += (double)shape_count(of->inputs[i].shape);
    return which->seconds * (1 + elements / 1e6) * (of->costly ? 10 : 1);
}

verdict worker_examine(worker *which, const test_case *which_case, const char *folder) {
    verdict result = {.outcome = FAILED, .reached_backend = true};
    if (!which->process && !worker_start(which)) {
        APPEND(result.message, "it no longer loads: %s", which->greeting.problem);
        return result;
    }
    order next = {.is_case = which_case};
    if (which_case)
        next.which = *which_case;
    APPEND(next.folder, "%s", folder ? folder : "");
    send_packet(which->channel, &next, offsetof(order, folder) + strlen(next.folder) + 1);
    bool hung, answered = await(which, &result, sizeof result,
                                which_case ? seconds_for(which, which_case) : which->seconds, result.message,
                                sizeof result.message, &hung);
    result.hung = hung;
    if (answered && result.outcome == FAILED)
        worker_stop(which);
    return result;
}

static int isa_count(void) {
    const char *ceiling = getenv("TENON_ISA");
    return !ceiling                               ? ISA_COUNT
           : strcasecmp(ceiling, "baseline") == 0 ? 1
           : strcasecmp(ceiling, "avx2") == 0     ? 2
                                                  : ISA_COUNT;
}

static void introduce(examiner *with, greeting *hello) {
    const tn_backend_info *info;
    tn_context *context = examiner_context(with, with->isa_count - 1, 0);
    if (!context || tn_backend_load(context, REFERENCE, NULL) != TN_OK) {
        APPEND(hello->problem, "the reference is needed: %s", tn_last_error());
        return;
    }
    if (tn_backend_load(context, with->backend, &info) != TN_OK) {
        APPEND(hello->problem, "%s", unavailable_reason());
        return;
    }
    hello->available = true;
    with->device = info->device;
    APPEND(hello->version, "%s", info->version);
    APPEND(hello->isa, "%s", info->isa);
    APPEND(hello->device, "%s", info->device_name);
    for (uint32_t i = 0; tn_backend_at(context, i); i++)
        if (strcasecmp(tn_backend_at(context, i)->name, with->backend) == 0)
            APPEND(hello->file, "%s", tn_backend_at(context, i)->library);
    with->openmp = openmp_of_plugin(hello->file);
    for (uint32_t op = 0; op < MAX_OPS && tn_schema_at(op); op++)
        for (int dtype = 0; dtype < MAX_DTYPES && tn_dtype_list()[dtype]; dtype++)
            hello->claims[op][dtype] =
                tn_backend_claims(context, with->backend, tn_schema_at(op)->name, tn_dtype_list()[dtype]);
}

int worker_main(const char *target) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    /* Cases allocate and free large tensors all the time, and fresh pages cost more than the kernels do. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);

    static char library[2 * PATH_MAX + 64] = "backend." PATH_BACKEND ".library=", folder[PATH_MAX];
    static const char *const settings[] = {library, "backend." PATH_BACKEND ".device=auto",
                                           "backend." PATH_BACKEND ".priority=1000000", NULL};
    static examiner with;
    with = (examiner){.backend = target, .isa_count = isa_count()};
    if (is_plugin_path(target)) {
        bool relative = target[0] != '/' && getcwd(folder, sizeof folder);
        APPEND(library, "%s%s%s", relative ? folder : "", relative ? "/" : "", target);
        with.backend = PATH_BACKEND;
        with.settings = settings;
    }
    static greeting hello;
    introduce(&with, &hello);
    bool connected = send_packet(STDIN_FILENO, &hello, sizeof hello);
    for (order next; connected && recv(STDIN_FILENO, &next, sizeof next, 0) > 0;) {
        verdict result = {0};
        if (next.is_case)
            examine(&with, &next.which, next.folder[0] ? next.folder : NULL, &result);
        else
            examine_abi(hello.file, &result);
        connected = send_packet(STDIN_FILENO, &result, sizeof result);
    }
    return connected ? SUCCESS : FAILURE;
}
