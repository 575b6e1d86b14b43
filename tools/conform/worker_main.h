/* The inside of a worker process: `tenon conform --worker TARGET`. */
#ifndef CONFORM_WORKER_MAIN_H
#define CONFORM_WORKER_MAIN_H

int worker_main(const char *target);

#endif
