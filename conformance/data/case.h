/* A conformance case: one call, and how to make its data. A case is plain data with no pointers, so it can be
 * sent to a worker, and shrunk by editing its fields. */
#ifndef CONFORMANCE_DATA_CASE_H
#define CONFORMANCE_DATA_CASE_H

#include "conformance/base/fields.h"

enum { CASE_LITERALS = TN_MAX_LIST, LABEL_SIZE = 48 };

typedef struct shape {
    int32_t rank;
    int64_t lengths[TN_MAX_RANK];
} shape;
#define SHAPE(...) ((shape){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
#define SCALAR ((shape){0})

/* How an operand lies in memory. BROADCAST, REPEATED and OVERLAPPING are for inputs only. */
typedef enum operand_layout {
    DENSE,
    OFFSET,      /* Off vector alignment, through byte_offset. */
    SLICED,      /* Gaps between contiguous rows. */
    STEPPED,     /* Gaps between all elements. */
    TRANSPOSED,  /* Column-major. */
    SWAPPED,     /* The last two axes change places. */
    REVERSED,    /* Every stride is negative. */
    FLIPPED,     /* The first axis has a negative stride. */
    BROADCAST,   /* The last axis has stride 0. */
    REPEATED,    /* The first axis has stride 0. */
    OVERLAPPING, /* The last two axes both have stride 1, as in a sliding window. */

    /* The rest serve inputs and outputs. In the first three, the first axis is short and its stride is huge.
     */
    FAR,           /* The stride is past 2^32 elements. */
    WIDE,          /* The stride in elements fits 31 bits, but its multiples do not. */
    WIDE_BYTES,    /* The stride in bytes fits 31 bits, but its multiples do not. */
    GIVEN,         /* The case spells out the strides. */
    CHANNELS_LAST, /* NHWC: the second axis is the innermost. */
    HEADS_INSIDE,  /* The second and third axes change places, as when attention's heads are cut from rows. */

    /* Slices of a larger tensor, whose strides suit vectors as well as those of a dense tensor would. */
    PADDED_ROWS,     /* Of the last axis. */
    HALF_ROWS,       /* The first half of the last axis, as in a gated activation. */
    PADDED_MATRICES, /* Of the last axis but one, as in a cache with room to spare. */
    CHANNEL_SLICE,   /* Of the channels, in NHWC. */
    FUSED_HEADS,     /* HEADS_INSIDE, of rows that hold q, k and v. */
    PADDED_COLUMNS,  /* SWAPPED, of a tensor with PADDED_ROWS. */
    SWAPPED_HEADS, /* SWAPPED, of a tensor with HEADS_INSIDE, as the keys are in attention's first product. */
    LAYOUT_COUNT,
    WORKSPACE /* Dense, and at the very start of a device allocation. */
} operand_layout;

/* How an input's values are made. */
typedef enum filling {
    UNIFORM,  /* In [low, high). */
    SPECIAL,  /* UNIFORM, mixed with the dtype's special values and with the neighbours of the literals. */
    ANY_BITS, /* Random bits. */
    COUNTING, /* Every bit pattern in turn, for 8- and 16-bit dtypes. */
    LITERAL,  /* The literals, repeated. */
    CUSTOM,   /* By the `fill` function of the operator's op_check. */

    /* Data for long sums and reductions. patterns.h describes them. */
    STEPS,
    CANCELLING,
    LARGE_AND_SMALL,
    LINE_CONSTANT,
    NEEDLE,
    FEW_TERMS,

    /* Data for leaks between rows, heads, channels and batch items. assorted.h describes them. */
    ASSORTED,
    POISONED
} filling;

/* Which values an input may hold. Any other value that its filling makes is replaced. */
typedef enum confinement {
    UNCONFINED,
    IN_RANGE, /* Only [low, high]. */
    IN_RANGE_OR_NAN
} confinement;

/* Where a value that is not finite replaces the filling's value. */
enum {
    SPOIL_EARLY = 1,  /* The first value is NaN. */
    SPOIL_MIDWAY = 2, /* A value just past the middle is -infinity. */
    SPOIL_LATE = 4,   /* The last value is NaN. */
    SPOIL_LAST_WITH_INFINITY = 8
};

typedef struct literals {
    int32_t count;
    double values[CASE_LITERALS];
} literals;
#define LITERALS(...) ((literals){sizeof((double[]){__VA_ARGS__}) / sizeof(double), {__VA_ARGS__}})

typedef struct input_spec {
    tn_dtype dtype; /* 0 for an absent input. */
    operand_layout layout;
    filling filling;
    confinement confinement;
    shape shape;
    double low, high; /* With LITERAL, a `low` other than 0 is the first value in the decoy calls. */
    literals literals;
    int32_t line_axis, needle; /* For the fillings in patterns.h. */
    uint32_t spanned_axes;     /* For the fillings in assorted.h. */
    bool is_constant;
    bool views_first_input;       /* It asks to lie in the first input's memory. See is_alias. */
    uint32_t spoiled;             /* SPOIL_ flags. */
    int64_t strides[TN_MAX_RANK]; /* With the layout GIVEN. */
} input_spec;

typedef struct attr_spec {
    char name[FIELD_NAME_SIZE];
    tn_value value; /* A string is in `text`, and a list in `list`. */
    tn_value decoy; /* If set, the value in the decoy calls: similar calls that a scenario runs beside the
                       real call. */
    union {
        char text[TN_MAX_LIST * sizeof(int64_t)];
        int64_t list[TN_MAX_LIST];
    };
} attr_spec;

/* What is done with a case, beyond running it and comparing the result. */
typedef enum scenario {
    PLAIN,
    AFTER_DECOYS, /* Similar calls come first, to leave stale state behind. */
    CONCURRENT,   /* Several threads run the plan at once. */
    EVERY_BUDGET, /* The case runs under every thread budget. */
    REUSED,       /* The plan runs again on the same addresses, after each input has changed. */
    INTERLEAVED,  /* The plan takes turns with the plan of the partner case. */
    CROWDED,      /* The plan stays alive while many others are made. */
    MEASURED,     /* Memory is measured over many runs and plans. */
    STREAMS,      /* Runs of the plan are pending on several streams at once. */
    AFTER_ZEROS,  /* The plan first runs on zeros, at the same addresses. */
    SCENARIO_COUNT
} scenario;

typedef struct test_case {
    char op[OP_NAME_SIZE], label[LABEL_SIZE];
    tn_dtype dtype;
    uint64_t seed;
    uint32_t number; /* Its index among the cases of its operator and dtype. */
    input_spec inputs[TN_MAX_INPUT_FIELDS];
    attr_spec attrs[TN_MAX_ATTRS];
    operand_layout output_layouts[TN_MAX_OUTPUTS];
    uint32_t extra_outputs;   /* The index of the last output that the call has. */
    uint32_t skipped_outputs; /* Bit i is set if the call leaves out the optional output i. */
    int32_t in_place;         /* 1 + the index of the input that is also the output, or 0. */

    int64_t output_strides[TN_MAX_OUTPUTS][TN_MAX_RANK]; /* With the layout GIVEN. */

    scenario scenario;
    uint32_t partner;    /* For INTERLEAVED: the number of the other case. */
    uint32_t crowd;      /* For CROWDED: the number of other plans. */
    bool costly;         /* The case runs only under the highest ISA ceiling. */
    bool derived;        /* Made from a base case, so a vendor's reference may rightly refuse it. */
    bool is_combination; /* One of many like it, so it runs once, and under few settings. */
    double work;         /* The cost, roughly in elements. 0 if it was not estimated. */
    int32_t kind;        /* Each operator's generator gives this a meaning of its own. */

    /* Set by the worker, for a plan that rounds its factors: they are made exact in so many bits. Else 0. */
    int32_t exact_bits;

    /* Known answers for the start of the first output, from a source other than any backend. */
    literals known;
    double known_absolute, known_relative;
} test_case;

static inline bool has_output(const test_case *test, uint32_t index) {
    return index <= test->extra_outputs && !(test->skipped_outputs >> index & 1);
}

/* The number of elements. It saturates at INT64_MAX, which only an invalid shape can reach. */
int64_t shape_count(shape dims);
bool shapes_equal(shape a, shape b);

static inline shape with_last_length(shape dims, int64_t length) {
    dims.lengths[dims.rank - 1] = length;
    return dims;
}

bool has_constants(const test_case *test);

/* Whether an input is another view of the first input's memory. Both must fill the same bytes. */
bool is_alias(const test_case *test, uint32_t input);

/* The elements from the lowest address of a strided tensor to its highest. */
double span_of(shape dims, const int64_t *strides);

/* The attribute that gives the shape of a result with no input, or NULL. */
attr_spec *shape_attribute(test_case *test);

/* Strings and lists are copied, and cut to fit. */
void set_attr(test_case *test, const char *name, tn_value value);
void set_decoy(test_case *test, const char *name, tn_value value);

/* tn_none() if the case lacks the attribute. Strings and lists point into the case. */
tn_value get_attr(const test_case *test, const char *name);

/* The attribute "axis", or its default, counted from 0. */
int32_t axis_of(const test_case *test, int32_t rank, int32_t by_default);

/* A numeric attribute, or its default. */
double number_of(const test_case *test, const char *name, double by_default);

bool attr_is(const test_case *test, const char *name, const char *word);

/* Fills `attrs` for a request, and returns their number. */
uint32_t case_attrs(const test_case *test, tn_attr attrs[TN_MAX_ATTRS]);

#endif
