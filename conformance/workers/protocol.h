/* What the command and its workers say to each other. Each message is one packet on a socket that is the
 * worker's standard input. The worker starts by sending a target_info, and then answers requests. */
#ifndef CONFORMANCE_WORKERS_PROTOCOL_H
#define CONFORMANCE_WORKERS_PROTOCOL_H

#include <limits.h>
#include <sys/socket.h>

#include "conformance/library/listed_call.h"

enum { MAX_DTYPES = 16 };

typedef struct target_info {
    bool available; /* Whether the backend has loaded. */
    char problem[1152], note[1024], version[64], isa[64], device[64], file[PATH_MAX];

    /* Each is "NAME=VALUE" and a zero byte, and an empty one ends the list. A long value is cut. */
    char options[8192];
} target_info;

/* The dtypes of one operator for which the backend lists a kernel. The list ends with 0. */
typedef struct claim {
    char op[OP_NAME_SIZE];
    tn_dtype dtypes[MAX_DTYPES + 1];

    /* The backend defines the operator but has no kernel for these dtypes, so its reference is checked
     * instead. */
    bool on_reference;
} claim;

typedef enum request_kind {
    CHECK_ABI,
    CHECK_CASE,

    /* The description comes in the verdict's message. */
    DESCRIBE_CASE,

    /* The claims on the case's operator, or on every operator if the case names none. */
    LIST_CLAIMS,

    /* The cases for a line of a call list. The case's number is the line's. The verdict is REFUSED if the
     * backend has no kernel. */
    LIST_CALL_CASES,

    /* The cases for the case's operator. */
    LIST_CASES
} request_kind;

typedef struct worker_request {
    request_kind kind;
    suite_choice choice; /* For LIST_CASES. */
    bool on_reference;   /* The case is run on the reference, in place of the backend. */
    bool wants_inputs;
    tn_precision assumed; /* The case is compared as if its plans had declared this too. */
    test_case test;
    test_case partner; /* For the scenario INTERLEAVED. */

    /* The line of a call list, or the folder to save a case's tensors in, or empty. */
    char text[LONGEST_CALL_LINE + 1];
} worker_request;

/* The items of a list follow the reply, each in a packet of its own. */
typedef struct worker_reply {
    verdict verdict;
    uint32_t item_count;
    depth depth; /* For LIST_CASES. */
} worker_reply;

static inline bool send_packet(int channel, const void *packet, size_t size) {
    return send(channel, packet, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static inline bool receive_packet(int channel, void *packet, size_t size) {
    return recv(channel, packet, size, 0) == (ssize_t)size;
}

#endif
