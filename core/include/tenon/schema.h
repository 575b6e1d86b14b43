/* Schemas: what an operator takes and gives. */
#ifndef TENON_SCHEMA_H
#define TENON_SCHEMA_H

#include <tenon/types.h>

/* The limits of a call. */
enum {
    TN_MAX_RANK = 16,
    TN_MAX_INPUT_FIELDS = 8, /* The inputs that a schema declares. */
    TN_MAX_INPUTS = 16,      /* With the repeats of a variadic input. */
    TN_MAX_OUTPUTS = 4,
    TN_MAX_ATTRS = 12,
    TN_MAX_LIST = 2 * TN_MAX_RANK /* The entries of a list attribute or a host input. */
};

enum {
    TN_FIELD_OPTIONAL = 1,
    TN_FIELD_HOST = 2,      /* An input whose values decide shapes. It stays in host memory. */
    TN_FIELD_VARIADIC = 4,  /* A last input that may be repeated. */
    TN_FIELD_IN_PLACE = 8,  /* An input that may be exactly the first output. */
    TN_FIELD_RUN_TIME = 16, /* An attribute that may change between runs of a plan. */

    /* For front ends, which convert scalars. The core checks neither, and Tenon 1.1 refuses a definition with
     * either. OWN_DTYPE: the input's dtype has nothing to do with the other inputs', as with indices.
     * SAME_DTYPE: the input takes no dtype but the one that tn_field gives a plain number. */
    TN_FIELD_OWN_DTYPE = 32,
    TN_FIELD_SAME_DTYPE = 64,
};

/* An input, output or attribute. */
typedef struct tn_field {
    uint32_t size;
    uint32_t flags;
    const char *name;
    const char *summary;
    uint64_t type;          /* An attribute's TN_VALUE_ type. */
    tn_value default_value; /* None if there is none, or if it depends on the call. */

    /* The dtype that a front end gives a plain number in an input's place. The first of these that applies
     * counts:
     *   the dtype of the first tensor among the inputs that have a bit in `dtype_like`;
     *   the value of the dtype attribute that `dtype_attr` names, if the call gives it;
     *   `dtype`.
     * If all three are zero and the input lacks TN_FIELD_OWN_DTYPE, a number gets the first input's dtype. */
    uint32_t dtype_like;
    tn_dtype dtype;
    const char *dtype_attr;
} tn_field;

/* How the first output's shape follows from the inputs', for a front end whose lengths are symbols. */
enum {
    TN_SHAPE_OTHER = 0,     /* Only tn_output_describe can tell. */
    TN_SHAPE_OF_FIRST = 1,  /* That of the first input, unless the attribute `bits` is 4. */
    TN_SHAPE_BROADCAST = 2, /* The joint shape of all inputs. */

    /* As in the operator of that name. A vendor's schema cannot have these. */
    TN_SHAPE_MATMUL = 3,
    TN_SHAPE_LINEAR = 4,
    TN_SHAPE_ATTENTION = 5,
    TN_SHAPE_REDUCE_SUM = 6,
    TN_SHAPE_FRAME = 7,
    TN_SHAPE_FRAME_GRAD = 8,
    TN_SHAPE_LINEAR_BLOCKED = 9
};

/* The order in memory that suits the first output, for a front end that may choose. Every kernel still gets
 * any strides. A vendor's schema can have only the first two. */
enum {
    TN_LAYOUT_ROW_MAJOR = 0,
    TN_LAYOUT_LIKE_INPUTS = 1,   /* The order of the largest input's axes. */
    TN_LAYOUT_CHANNELS_LAST = 2, /* NHWC. It suits the first input too. */

    /* [batch, heads, sequence, width] lies as [batch, sequence, heads, width], if the heads are merged
       afterwards. */
    TN_LAYOUT_HEADS_INSIDE = 3
};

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

    uint64_t ranked_input; /* The input whose dtype ranks a call. A vendor sets it in tn_operator. */
    uint32_t shape_rule;   /* A TN_SHAPE_ value. */
    uint32_t layout;       /* A TN_LAYOUT_ value. */
} tn_schema;

#endif
