#include "worker.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "conformance/io/backend_list.h"

/* Kills the process, and returns its wait status. */
static int end_process(worker *self) {
    int wait_status = 0;
    kill(self->process, SIGKILL);
    waitpid(self->process, &wait_status, 0);
    close(self->channel);
    self->process = 0;
    return wait_status;
}

void worker_stop(worker *self) {
    if (self->process)
        end_process(self);
}

/* Receives one packet. If that fails, the worker has been ended, and `loss` says what happened to it. */
static bool await(worker *self, void *packet, size_t size, double seconds, verdict *loss) {
    struct pollfd channel = {.fd = self->channel, .events = POLLIN};
    bool hung = poll(&channel, 1, (int)fmin(seconds * 1000, INT_MAX)) == 0;
    if (!hung && receive_packet(self->channel, packet, size))
        return true;

    int wait_status = end_process(self);
    *loss = (verdict){.outcome = FAILED, .reached_backend = true, .hung = hung, .message = "it "};
    if (hung)
        APPEND(loss->message, "hung: no answer after %.3g s", seconds);
    else
        describe_exit(loss->message, sizeof loss->message, wait_status);
    return false;
}

static void spawn(worker *self) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        exit(failure("cannot make a socket for a worker: %s", strerror(errno)));

    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        exit(failure("cannot start a worker: %s", strerror(errno)));

    /* The socket is the worker's standard input. What a plugin prints goes to standard error, and so stays
     * out of a report. */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    char *arguments[] = {"tenon", "conform", "--worker", (char *)self->target, NULL};
    int error = posix_spawn(&self->process, program, &actions, NULL, arguments, environ);
    if (error)
        exit(failure("cannot start a worker: %s", strerror(error)));
    posix_spawn_file_actions_destroy(&actions);

    close(ends[1]);
    self->channel = ends[0];
}

bool worker_start(worker *self) {
    spawn(self);
    self->cases_run = 0;

    verdict loss;
    self->broke_loading = !await(self, &self->info, sizeof self->info, self->seconds, &loss);
    if (self->broke_loading) {
        self->info = (target_info){0};
        APPEND(self->info.problem, "%s while loading", loss.message);
    }

    if (!self->info.available)
        worker_stop(self);
    return self->info.available;
}

static worker_reply ask(worker *self, const worker_request *request, double seconds) {
    worker_reply reply = {.verdict = {.outcome = FAILED, .reached_backend = true}};
    if (!self->process && !worker_start(self)) {
        APPEND(reply.verdict.message, "it no longer loads: %s", self->info.problem);
        return reply;
    }

    /* The partner and the text are left off when they are not needed. */
    bool is_short = request->test.scenario != INTERLEAVED && !request->text[0];
    send_packet(self->channel, request, is_short ? offsetof(worker_request, partner) : sizeof *request);
    self->cases_run += request->kind == CHECK_CASE;

    verdict loss;
    if (!await(self, &reply, sizeof reply, seconds, &loss))
        return (worker_reply){.verdict = loss};

    /* A search for a declaration expects many wrong values, and a device may be slow to start. */
    bool is_expected = !declares_nothing(&request->assumed) && reply.verdict.element[0];
    if (reply.verdict.outcome == FAILED && !is_expected)
        worker_stop(self);
    return reply;
}

verdict worker_check_abi(worker *self) {
    return ask(self, &(worker_request){.kind = CHECK_ABI}, self->seconds).verdict;
}

static double element_count(const test_case *test) {
    double elements = 0;
    tn_value generated = get_attr(test, "shape");
    if (generated.type == TN_VALUE_LIST) {
        elements = 1;
        for (uint32_t i = 0; i < generated.count; i++)
            elements *= fabs((double)generated.list[i]);
    }

    for (int i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        elements += (double)shape_count(test->inputs[i].shape);
    return elements;
}

/* The time limit covers the reference and the comparison too, so it grows with the case. */
static double seconds_for(const worker *self, const test_case *test) {
    double seconds = self->seconds * (1 + fmax(element_count(test), test->work) / 1e6);
    if (test->scenario == MEASURED || test->scenario == CROWDED)
        return 4 * seconds + 20;
    return test->costly ? 10 * seconds : seconds;
}

verdict worker_check_case(worker *self, const test_case *test, check_extras extras) {
    worker_request request = {.kind = CHECK_CASE,
                              .on_reference = self->on_reference,
                              .wants_inputs = extras.wants_inputs,
                              .assumed = extras.assumed,
                              .test = *test};
    if (test->scenario == INTERLEAVED)
        request.partner = self->cases[test->partner];
    if (extras.folder)
        APPEND(request.text, "%s", extras.folder);

    enum { SECONDS_TO_FIND_INPUTS = 5 };
    double seconds = seconds_for(self, test) + (extras.wants_inputs ? SECONDS_TO_FIND_INPUTS : 0);
    return ask(self, &request, seconds).verdict;
}

verdict worker_describe(worker *self, const test_case *test) {
    return ask(self, &(worker_request){.kind = DESCRIBE_CASE, .test = *test}, self->seconds).verdict;
}

static worker_list ask_for_list(worker *self, const worker_request *request, size_t item_size) {
    worker_reply reply = ask(self, request, self->seconds);
    char *items = allocate(reply.item_count * item_size);
    worker_list list = {.verdict = reply.verdict, .items = items, .depth = reply.depth};
    for (uint32_t i = 0; i < reply.item_count; i++)
        if (!await(self, items + i * item_size, item_size, self->seconds, &list.verdict))
            return list;
    list.count = reply.item_count;
    return list;
}

worker_list worker_list_claims(worker *self, const char *op) {
    worker_request request = {.kind = LIST_CLAIMS};
    if (op)
        APPEND(request.test.op, "%s", op);
    return ask_for_list(self, &request, sizeof(claim));
}

worker_list worker_list_cases(worker *self, const char *op, suite_choice choice) {
    worker_request request = {.kind = LIST_CASES, .on_reference = self->on_reference, .choice = choice};
    APPEND(request.test.op, "%s", op);
    return ask_for_list(self, &request, sizeof(test_case));
}

worker_list worker_list_call_cases(worker *self, const char *line, int line_number, uint64_t seed) {
    worker_request request = {.kind = LIST_CALL_CASES,
                              .test = {.number = (uint32_t)line_number, .seed = seed}};
    APPEND(request.text, "%s", line);
    return ask_for_list(self, &request, sizeof(test_case));
}
