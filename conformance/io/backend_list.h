/* The configured backends, and which of them can be used. */
#ifndef CONFORMANCE_IO_BACKEND_LIST_H
#define CONFORMANCE_IO_BACKEND_LIST_H

#include "program.h"

enum { LOAD_SECONDS = 10 };

typedef struct listed_backend {
    const tn_backend_config *config;
    const tn_backend_info *info; /* NULL if it is unavailable. */
    char problem[1024];
} listed_backend;

typedef struct backend_list {
    tn_context *context;
    uint32_t count;
    listed_backend backends[TN_MAX_BACKENDS];
} backend_list;

/* Context settings for a command that makes up its own calls. Such calls must not be recorded or verified, or
 * fall back to another backend. */
enum { UNOBSERVED_SETTINGS = 3 };
extern const char *const unobserved[UNOBSERVED_SETTINGS + 1];

/* Makes a context and loads every backend, each only after a child process has survived loading it. */
int backend_list_open(backend_list *all, double seconds);

/* Finds a backend by a name of `length` bytes, in any letter case. NULL if there is none. */
listed_backend *find_backend(backend_list *all, const char *name, size_t length);

/* Finds a backend that the user has named, and fails unless it is available. A name such as "acme:1" also
 * sets the device in its `info`. */
int require_backend(backend_list *all, const char *name, size_t length, const listed_backend **found);

/* Whether a backend is available, and lists a kernel for an operator and dtype. */
bool backend_claims(const backend_list *all, const listed_backend *backend, const char *op, tn_dtype dtype);

/* The error of tn_backend_load, without the words that name the backend. */
const char *unavailable_reason(void);

/* Appends how a child process ended, given its wait status, such as "crashed with signal 11 (Segmentation
 * fault)". */
void describe_exit(char *text, size_t size, int wait_status);

#endif
