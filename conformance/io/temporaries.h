/* Files to remove if a signal ends the process. */
#ifndef CONFORMANCE_IO_TEMPORARIES_H
#define CONFORMANCE_IO_TEMPORARIES_H

/* The path is borrowed until it is forgotten, and the file need not exist yet. For the main thread only. */
void temporary_watch(const char *path);
void temporary_forget(const char *path);

#endif
