/* Ini syntax: text as people save it, to a list of keys and values. */
#ifndef CORE_INI_READER_H
#define CORE_INI_READER_H

#include "base/arena.h"
#include "base/error.h"

enum { MAX_INI_BYTES = 1 << 18 };

typedef struct ini_entry {
    struct ini_entry *next;
    char *section, *key; /* In lower case, with no spaces around them or their dots. */
    char *value;         /* Unquoted. */
    const char *origin;  /* "NAME:LINE". */
    const char *fault;   /* Why the line cannot be read, or NULL. With a fault, the other strings but `origin`
                            are empty. */
} ini_entry;

/* On success `*entries` is in file order. Only a fault of the whole text is an error. */
tn_status ini_read_text(arena *memory, const char *name, const char *bytes, size_t size, ini_entry **entries);
tn_status ini_read_file(arena *memory, const char *path, ini_entry **entries);

/* An entry whose names are cleaned as a file's are. The value is taken as it is. NULL when out of memory. */
ini_entry *ini_entry_make(arena *memory, const char *section, const char *key, const char *value,
                          const char *origin);

/* These work in place. clean_name gives a name the form of an entry's key. */
void clean_name(char *name);
char *trim(char *string);
char *unquote(char *string);

#endif
