/* The inside of a worker process: `tenon conform --worker TARGET`. */
#ifndef CONFORMANCE_WORKERS_WORKER_MAIN_H
#define CONFORMANCE_WORKERS_WORKER_MAIN_H

int worker_main(const char *target);

#endif
