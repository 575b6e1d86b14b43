#include "data.h"

typedef struct dense {
    tn_tensor tensor;
    int64_t shape[TN_MAX_RANK];
    _Alignas(16) char data[];
} dense;

tn_tensor *dense_make(tn_dtype dtype, int32_t rank, const int64_t *dimensions) {
    tn_tensor like = tn_tensor_of(NULL, dtype, rank, dimensions);
    dense *block = allocate(sizeof *block + dense_bytes(&like));
    for (int32_t axis = 0; axis < rank; axis++)
        block->shape[axis] = dimensions[axis];
    block->tensor = tn_tensor_of(block->data, dtype, rank, block->shape);
    return &block->tensor;
}

tn_tensor *dense_copy(const tn_tensor *source) {
    tn_tensor *copy = dense_make(source->dtype, source->rank, source->shape);
    memcpy(copy->data, source->data, dense_bytes(source));
    return copy;
}

/* Fills the axes of `wide` from `axis` on, starting at `next`, and returns the end of what was written. In
 * those axes the source has `block` elements, from index `first` on. */
static double *widen_axes(double *next, const tn_tensor *wide, int32_t axis, const tn_tensor *source,
                          int64_t first, int64_t block) {
    if (axis == wide->rank) {
        *next = get_part(source, first);
        return next + 1;
    }

    int32_t source_axis = axis - (wide->rank - source->rank);
    int64_t length = source_axis < 0 ? 1 : source->shape[source_axis];
    int64_t inner = axis == wide->rank - 1 ? 1 : block / length;
    int64_t stride = length > 1 ? inner : 0;

    for (int64_t i = 0; i < wide->shape[axis]; i++)
        if (axis == wide->rank - 1)
            *next++ = get_part(source, first + i * stride);
        else
            next = widen_axes(next, wide, axis + 1, source, first + i * stride, inner);
    return next;
}

tn_tensor *widened_like(const tn_tensor *source, const tn_tensor *whole) {
    tn_tensor *wide = dense_make(TN_F64, whole->rank, whole->shape);
    if (source && tn_tensor_count(wide) > 0)
        widen_axes(wide->data, wide, 0, source, 0, tn_tensor_count(source));
    return wide;
}

void set_part(const tn_tensor *tensor, int64_t part, double value) {
    tn_dtype real = tn_dtype_real(tensor->dtype);
    if (tn_dtype_is_float(real))
        tn_store_float(part_at(tensor, part), real, value);
    else if (real == TN_BOOL)
        tn_store_integer(part_at(tensor, part), real, value >= 0.5);
    else
        tn_store_integer(part_at(tensor, part), real, tn_saturate(value, real));
}

double epsilon_of(tn_dtype dtype) {
    switch (tn_dtype_real(dtype)) {
    case TN_F16:
        return 0x1p-10;
    case TN_BF16:
        return 0x1p-7;
    case TN_F32:
        return FLT_EPSILON;
    default:
        return DBL_EPSILON;
    }
}

double min_subnormal_of(tn_dtype dtype) {
    switch (tn_dtype_real(dtype)) {
    case TN_F16:
        return 0x1p-24;
    case TN_F64:
        return DBL_TRUE_MIN;
    default:
        return FLT_MIN * epsilon_of(dtype);
    }
}

bool has_subnormals(const tn_tensor *tensor) {
    for (int64_t part = 0, count = part_count(tensor); part < count; part++)
        if (is_subnormal(get_part(tensor, part), tensor->dtype))
            return true;
    return false;
}

double last_place(double value, int32_t bits, tn_dtype dtype) {
    return ldexp(1, ilogb(fmax(fabs(value), min_normal_of(dtype))) + 1 - bits);
}

static double truncated(double value, int32_t bits, tn_dtype dtype) {
    if (!isfinite(value))
        return isnan(value) ? NAN : value;
    double place = last_place(value, bits, dtype);
    return trunc(value / place) * place;
}

bool is_exact_in(const tn_tensor *tensor, int32_t bits) {
    for (int64_t part = 0, count = part_count(tensor); part < count; part++) {
        double value = get_part(tensor, part);
        if (isfinite(value) && truncated(value, bits, tensor->dtype) != value)
            return false;
    }
    return true;
}

void keep_bits(const tn_tensor *tensor, int32_t bits) {
    for (int64_t part = 0, count = part_count(tensor); part < count; part++)
        set_part(tensor, part, truncated(get_part(tensor, part), bits, tensor->dtype));
}

/* Parts are at most 8 bytes, and little-endian. */
static uint64_t get_bits(const tn_tensor *tensor, int64_t part) {
    uint64_t bits = 0;
    memcpy(&bits, part_at(tensor, part), (size_t)tn_dtype_size(tn_dtype_real(tensor->dtype)));
    return bits;
}

static void set_bits(const tn_tensor *tensor, int64_t part, uint64_t bits) {
    tn_dtype real = tn_dtype_real(tensor->dtype);
    tn_store_integer(part_at(tensor, part), real, (int64_t)(real == TN_BOOL ? bits & 1 : bits));
}

/* Infinity saturates to the end of an integer dtype's range. */
static double integer_landmark(uint64_t pick) {
    const double marks[] = {0, 1, INFINITY, INFINITY, 0x1p24, 0x1p31, 0x1p53, 128};
    return marks[pick % COUNT_OF(marks)];
}

/* `multiple` makes a subnormal, and a value that is halfway between two integers. */
static double float_landmark(tn_dtype dtype, uint64_t pick, double multiple) {
    double tiny = min_subnormal_of(dtype);
    double min_normal = subnormal_limit_of(dtype);
    const double marks[] = {0, 0, INFINITY, INFINITY, NAN, 1, min_normal, tiny * multiple, multiple + 0.5};
    return marks[pick % COUNT_OF(marks)];
}

/* Writes a landmark of the dtype or one of the literals, or the value one ulp to either side of it. The
 * neighbours of infinity are the largest finite value and a signalling NaN, and a neighbour of zero is the
 * smallest subnormal. */
static void set_special(const tn_tensor *tensor, int64_t part, const input_spec *spec, uint64_t choice) {
    /* Each decision takes different bits of `choice`. */
    static const int nudges[] = {0, 0, 1, -1};
    bool negative = choice >> 8 & 1;
    int nudge = nudges[choice >> 9 & 3];
    bool takes_literal = spec->literals.count && choice >> 11 & 1;
    uint64_t pick = choice >> 12 & 0xffff;
    double multiple = (double)(choice >> 57);

    tn_dtype real = tn_dtype_real(tensor->dtype);
    if (takes_literal) {
        set_part(tensor, part, spec->literals.values[pick % (uint64_t)spec->literals.count]);
    } else {
        double mark = tn_dtype_is_float(real) ? float_landmark(real, pick, multiple) : integer_landmark(pick);
        set_part(tensor, part, negative ? -mark : mark);
    }

    set_bits(tensor, part, get_bits(tensor, part) + (uint64_t)nudge);
}

static double uniform_value(const input_spec *spec, uint64_t bits) {
    return spec->low + (spec->high - spec->low) * ((double)(int64_t)(bits >> 11) * 0x1p-53);
}

static bool is_allowed(const input_spec *spec, double value) {
    if (isnan(value))
        return spec->confinement == IN_RANGE_OR_NAN;
    return value >= spec->low && value <= spec->high;
}

/* Replaces a value that the input's confinement forbids. Half of the replacements are integers, where
 * piecewise functions tend to change. */
static void confine(const tn_tensor *tensor, int64_t part, const input_spec *spec, random_source *random) {
    if (is_allowed(spec, get_part(tensor, part)))
        return;

    uint64_t bits = random_bits(random);
    double value = uniform_value(spec, bits);
    set_part(tensor, part, bits % 2 ? round(value) : value);

    /* Rounding can leave the range again. */
    if (!is_allowed(spec, get_part(tensor, part)))
        set_part(tensor, part, spec->low + (spec->high - spec->low) / 2);
}

static void fill_parts(const tn_tensor *tensor, int64_t count, const input_spec *spec,
                       random_source *random) {
    /* Of 16 SPECIAL values, 1 is random bits, 6 are near landmarks, and 9 are uniform. */
    for (int64_t part = 0; part < count; part++) {
        uint64_t bits = random_bits(random);
        if (spec->filling == LITERAL)
            set_part(tensor, part, spec->literals.values[part % spec->literals.count]);
        else if (spec->filling == COUNTING)
            set_bits(tensor, part, (uint64_t)part);
        else if (spec->filling == ANY_BITS || (spec->filling == SPECIAL && bits % 16 == 0))
            set_bits(tensor, part, random_bits(random));
        else if (spec->filling == SPECIAL && bits % 16 < 7)
            set_special(tensor, part, spec, bits);
        else
            set_part(tensor, part, uniform_value(spec, bits));

        if (spec->confinement != UNCONFINED)
            confine(tensor, part, spec, random);
    }
}

/* Drawing every value would take longer than the reference does, so a large input repeats its first values.
 * The period is a prime, by which no wrong index is likely to be off. */
void fill_input(const tn_tensor *tensor, const input_spec *spec, random_source *random) {
    enum { PERIOD = 100003 };
    int64_t count = part_count(tensor);
    bool repeats = count > PERIOD && spec->filling != LITERAL && spec->filling != COUNTING;
    fill_parts(tensor, repeats ? PERIOD : count, spec, random);

    for (int64_t done = PERIOD; repeats && done < count; done += PERIOD) {
        int64_t end = done + PERIOD < count ? done + PERIOD : count;
        memcpy(part_at(tensor, done), tensor->data, (size_t)(part_at(tensor, end) - part_at(tensor, done)));
    }
}
