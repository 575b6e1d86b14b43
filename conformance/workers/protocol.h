/* What the command and its workers say to each other. Each message is one packet on a socket that is the
 * worker's standard input. The worker starts by sending a target_info, and then answers requests. */
#ifndef CONFORMANCE_WORKERS_PROTOCOL_H
#define CONFORMANCE_WORKERS_PROTOCOL_H

#include <limits.h>
#include <sys/socket.h>

#include "conformance/library/listed_call.h"

enum { MAX_DTYPES = 16 };

typedef struct target_info {
    bool available;
    char problem[1152], note[160], version[64], isa[64], device[64], file[PATH_MAX];
} target_info;

/* The dtypes for which the backend lists a kernel. They end with 0. */
typedef struct claim {
    char op[OP_NAME_SIZE];
    tn_dtype dtypes[MAX_DTYPES + 1];
    bool
        on_reference; /* It has no kernel for these, but defines the operator. So its reference is checked. */
} claim;

typedef enum request_kind {
    CHECK_ABI,
    CHECK_CASE,
    DESCRIBE_CASE,   /* Into the verdict's message. */
    LIST_CLAIMS,     /* Of the case's operator, or of every one if it has none. The items are claims. */
    LIST_CALL_CASES, /* Of a line of a call list, whose number is the case's. It is REFUSED if the backend has
                        no kernel. */
    LIST_CASES       /* Of the case's operator, dtype and seed. The items are cases. */
} request_kind;

typedef struct worker_request {
    request_kind kind;
    bool full;
    depth depth;       /* 0 leaves it to the backend's claims. */
    bool on_reference; /* The case is run on the reference, in place of the backend. */
    bool wants_inputs;
    test_case test;
    test_case partner; /* For the scenario INTERLEAVED. */
    char text[LONGEST_CALL_LINE +
              1]; /* The line of a call list, or the folder to save a case's tensors in, or empty. */
} worker_request;

/* The items follow it, each in a packet of its own. */
typedef struct worker_reply {
    verdict verdict;
    uint32_t item_count;
} worker_reply;

static inline bool send_packet(int channel, const void *packet, size_t size) {
    return send(channel, packet, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static inline bool receive_packet(int channel, void *packet, size_t size) {
    return recv(channel, packet, size, 0) == (ssize_t)size;
}

#endif
