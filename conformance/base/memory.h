/* Memory for the check library and the command, whose code does not test each allocation. */
#ifndef CONFORMANCE_BASE_MEMORY_H
#define CONFORMANCE_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* Zeroed, and never NULL. When memory runs out it ends the program, except inside with_memory_guard. */
void *allocate(size_t bytes);

/* Frees a block from allocate(). Outside with_memory_guard, a plain free() does as well. */
void release(void *memory);

/* Runs `work`. If an allocation fails, the work is abandoned there, its blocks are released, and the result
 * is false. */
bool with_memory_guard(void (*work)(void *argument), void *argument);

#endif
