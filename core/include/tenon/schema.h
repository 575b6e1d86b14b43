/* Schemas: what an operator takes and gives. */
#ifndef TENON_SCHEMA_H
#define TENON_SCHEMA_H

#include <tenon/types.h>

enum {
    TN_FIELD_OPTIONAL = 1,
    TN_FIELD_HOST = 2,      /* An input whose values decide shapes. It stays in host memory. */
    TN_FIELD_VARIADIC = 4,  /* A last input that may be repeated. */
    TN_FIELD_IN_PLACE = 8,  /* An input that may be exactly the first output. */
    TN_FIELD_RUN_TIME = 16, /* An attribute that may change between runs of a plan. */
};

/* An input, output or attribute. */
typedef struct tn_field {
    uint32_t size;
    uint32_t flags;
    const char *name;
    const char *summary;
    uint64_t type;          /* An attribute's TN_VALUE_ type. */
    tn_value default_value; /* None if there is none, or if it depends on the call. */
} tn_field;

/* The lists of fields are NULL-terminated. Schemas are constants. */
typedef struct tn_schema {
    uint32_t size;
    uint32_t version;
    const char *name;
    const char *summary;
    const tn_dtype *dtypes; /* Zero-terminated: those by which calls are ranked. */
    const tn_field *const *inputs;
    const tn_field *const *outputs;
    const tn_field *const *attrs;
} tn_schema;

#endif
