#include "precision.h"

enum {
    KNOWN_FLAGS = TN_PRECISION_FLUSH | TN_PRECISION_NORMWISE | TN_PRECISION_MIXES,
    MIN_OPERAND_BITS = 2,
    MAX_OPERAND_BITS = 53,

    /* With fewer bits, a bound by norms would pass a result of zeros. */
    MIN_NORMWISE_BITS = 8
};

/* A larger error would let almost any function pass conformance. */
static const double max_function_error = 0.125;

tn_status precision_read(const tn_precision *theirs, tn_precision *ours) {
    *ours = undeclared;
    if (!theirs)
        return TN_OK;

    TRY(read_struct(ours, sizeof *ours, theirs, sizeof *ours, "tn_precision"));
    ours->size = sizeof *ours;
    if (ours->flags & ~(uint32_t)KNOWN_FLAGS)
        return fail(TN_UNSUPPORTED, "tn_precision has the flags %#x, which this Tenon does not know",
                    ours->flags & ~(uint32_t)KNOWN_FLAGS);

    int32_t bits = ours->operand_bits;
    if (bits != 0 && (bits < MIN_OPERAND_BITS || bits > MAX_OPERAND_BITS))
        return invalid("tn_precision has operand_bits = %d; it must be 0, or from %d to %d", bits,
                       MIN_OPERAND_BITS, MAX_OPERAND_BITS);
    if (bits != 0 && bits < MIN_NORMWISE_BITS && ours->flags & (TN_PRECISION_NORMWISE | TN_PRECISION_MIXES))
        return invalid("tn_precision has operand_bits = %d; with NORMWISE or MIXES it must be at least %d",
                       bits, MIN_NORMWISE_BITS);
    if (!(ours->function_error >= 0 && ours->function_error <= max_function_error))
        return invalid("tn_precision has function_error = %g; it must be from 0 to %g", ours->function_error,
                       max_function_error);
    return TN_OK;
}

bool precision_is_reduced(const tn_precision *declared) {
    bool has_reducing_flag = declared->flags & ~(uint32_t)TN_PRECISION_NORMWISE;
    return has_reducing_flag || declared->operand_bits != 0 || declared->function_error > 0;
}

/* The key in [tenon] wins over the key in a backend's section. */
static precision_key key_for(const backend *candidate) {
    precision_key general = candidate->services->config->precision;
    return general.origin ? general : candidate->section->precision;
}

bool allows_reduced_precision(const backend *candidate) {
    return key_for(candidate).is_reduced;
}

tn_status refuse_reduced_precision(runtime *shared, const backend *candidate, const tn_precision *declared) {
    const char *origin = key_for(candidate).origin;
    if (origin)
        return fail(TN_UNSUPPORTED, "its plan declares %s, which needs precision = reduced, and %s sets full",
                    precision_text(declared).chars, origin);

    if (pointer_set_add(&shared->warned, candidate))
        log_message(
            &shared->log, TN_LOG_WARN,
            "%s is passed over where it declares a reduced precision (%s); set precision = reduced or "
            "TENON_PRECISION=reduced to use it, or full to silence this",
            backend_name(candidate), precision_text(declared).chars);
    return fail(TN_UNSUPPORTED,
                "its plan declares %s, which needs precision = reduced (TENON_PRECISION=reduced)",
                precision_text(declared).chars);
}

text precision_text(const tn_precision *declared) {
    text words = {""};
    if (declared->flags & TN_PRECISION_FLUSH)
        text_append_item(&words, "FLUSH");
    if (declared->flags & TN_PRECISION_NORMWISE)
        text_append_item(&words, "NORMWISE");
    if (declared->flags & TN_PRECISION_MIXES)
        text_append_item(&words, "MIXES");

    if (declared->operand_bits != 0) {
        text_append_item(&words, "operand_bits");
        text_append(&words, " = %d", declared->operand_bits);
    }
    if (declared->function_error > 0) {
        text_append_item(&words, "function_error");
        text_append(&words, " = %.6g", declared->function_error);
    }
    return words;
}

void tn_precision_describe(const tn_precision *precision, char *words, uint64_t size) {
    if (words)
        snprintf(words, size, "%s", precision_text(precision ? precision : &undeclared).chars);
}
