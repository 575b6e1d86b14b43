/* Passes over a line: one row, or by columns a vector of rows. A pass gives each row's result in the lanes
 * that hold the row.
 *
 * A sum puts element i into accumulator i mod SUM_LANES, and adds the accumulators in halves. A long row
 * takes that in blocks, whose sums are added with compensation. So a row's sum has the same bits by rows and
 * by columns, and at any vector width. */
#ifndef CPU_SIMD_ROWS_PASSES_H
#define CPU_SIMD_ROWS_PASSES_H

#include "../real.h"
#include "rows.h"

enum { SUM_LANES = 128 / REAL_SIZE, SUM_VECTORS = SUM_LANES / LANES, SUM_BLOCK = 64 * SUM_LANES };

typedef struct line_form {
    bool by_columns;
    int64_t length;
} line_form;

/* Vector i is at `data` + i `stride`. The data of an absent operand is NULL. */
typedef struct line {
    char *data;
    int64_t stride;
} line;

ALWAYS_INLINE line contiguous_line(char *data) {
    return (line){.data = data, .stride = VECTOR_BYTES};
}

/* How many rows a line holds. */
ALWAYS_INLINE int64_t rows_per_line(line_form form) {
    return form.by_columns ? LANES : 1;
}

ALWAYS_INLINE line line_of(line_form form, const row_group *group, int operand, int64_t row) {
    row_view rows = group->operands[operand];
    if (form.by_columns)
        return (line){.data = rows.data + row * REAL_SIZE, .stride = rows.stride};
    return (line){.data = rows.data + row * rows.stride, .stride = VECTOR_BYTES};
}

ALWAYS_INLINE line optional_line_of(line_form form, const row_group *group, int operand, int64_t row) {
    return group->operands[operand].data ? line_of(form, group, operand, row) : (line){0};
}

ALWAYS_INLINE char *vector_at(line_form form, line values, int64_t index) {
    return values.data + index * (form.by_columns ? values.stride : VECTOR_BYTES);
}

/* For an operand that is a VALUE_PER_ROW, and may be absent. */
ALWAYS_INLINE void store_per_row(line_form form, const row_group *group, int operand, int64_t row,
                                 vreal values) {
    if (group->operands[operand].data)
        store_lanes(group->operands[operand].data + row * REAL_SIZE, values, rows_per_line(form));
}

/* Two sums that share a pass. */
typedef struct totals {
    vreal first, second;
} totals;

/* Takes in vector `index`. Its lanes outside `valid` are 0, and must add nothing. */
typedef void (*term_fn)(totals *sums, vreal x, vmask valid, int64_t index, const void *state);

ALWAYS_INLINE totals plus(totals a, totals b) {
    return (totals){a.first + b.first, a.second + b.second};
}

ALWAYS_INLINE totals sum_row_block(line values, int64_t start, int64_t end, term_fn add, const void *state) {
    totals sums[SUM_VECTORS];
    UNROLLED for (int i = 0; i < SUM_VECTORS; i++) {
        sums[i] = (totals){0};
    }
    int64_t index = start / LANES;
    for (; (index + SUM_VECTORS) * LANES <= end; index += SUM_VECTORS) {
        UNROLLED for (int64_t i = 0; i < SUM_VECTORS; i++) {
            const char *source = values.data + (index + i) * VECTOR_BYTES;
            add(&sums[i], load_real(source), ~(vmask){0}, index + i, state);
        }
    }
    UNROLLED for (int64_t i = 0; i < SUM_VECTORS; i++) {
        int64_t count = min(end - (index + i) * LANES, LANES);
        if (count <= 0)
            break;
        add(&sums[i], load_lanes(values.data + (index + i) * VECTOR_BYTES, count), first_lanes(count),
            index + i, state);
    }
    UNROLLED for (int half = SUM_VECTORS / 2; half > 0; half /= 2) {
        UNROLLED for (int i = 0; i < half; i++) {
            sums[i] = plus(sums[i], sums[i + half]);
        }
    }
    UNROLLED for (int bytes = VECTOR_BYTES / 2; bytes >= REAL_SIZE; bytes /= 2) {
        totals other = {(vreal)swap_neighbours((vu8)sums[0].first, bytes),
                        (vreal)swap_neighbours((vu8)sums[0].second, bytes)};
        sums[0] = plus(sums[0], other);
    }
    return sums[0];
}

ALWAYS_INLINE totals sum_column_block(line values, int64_t start, int64_t end, term_fn add,
                                      const void *state) {
    totals sums[SUM_LANES];
    int64_t used = min(end - start, SUM_LANES);
    for (int64_t i = 0; i < used; i++) {
        totals sum = {0};
        for (int64_t index = start + i; index < end; index += SUM_LANES)
            add(&sum, load_real(values.data + index * values.stride), ~(vmask){0}, index, state);
        sums[i] = sum;
    }
    for (int64_t half = SUM_LANES / 2; half > 0; half /= 2) {
        for (int64_t i = half; i < used; i++)
            sums[i - half] = plus(sums[i - half], sums[i]);
        used = min(used, half);
    }
    return sums[0];
}

/* Kahan's step. What an infinite sum has lost does not count. */
ALWAYS_INLINE void add_compensated(vreal *sum, vreal *excess, vreal term) {
    vreal corrected = term - *excess, next = *sum + corrected;
    *excess = only_where(magnitude(next) <= REAL_MAX, next - *sum - corrected);
    *sum = next;
}

/* The line is not empty. */
ALWAYS_INLINE totals sum_line(line_form form, line values, term_fn add, const void *state) {
    totals sums = {0}, excess = {0};
    for (int64_t start = 0;; start += SUM_BLOCK) {
        int64_t end = min(start + SUM_BLOCK, form.length);
        totals block = form.by_columns ? sum_column_block(values, start, end, add, state)
                                       : sum_row_block(values, start, end, add, state);
        if (form.length <= SUM_BLOCK)
            return block;
        add_compensated(&sums.first, &excess.first, block.first);
        add_compensated(&sums.second, &excess.second, block.second);
        if (end == form.length)
            return sums;
    }
}

/* The largest of `least` and the elements, or their magnitudes. NaN does not count. */
ALWAYS_INLINE vreal largest_in_line(line_form form, line values, vreal least, bool by_magnitude) {
    enum { CHAINS = 4 };
    vreal largest[CHAINS] = {least, least, least, least};
    int64_t whole = form.by_columns ? form.length : form.length / LANES, index = 0;
#define TAKE(chain, x) largest[chain] = larger(by_magnitude ? magnitude(x) : (x), largest[chain])
    for (; index + CHAINS <= whole; index += CHAINS) {
        UNROLLED for (int i = 0; i < CHAINS; i++) {
            TAKE(i, load_real(vector_at(form, values, index + i)));
        }
    }
    for (; index < whole; index++)
        TAKE(0, load_real(vector_at(form, values, index)));
    int64_t rest = form.by_columns ? 0 : form.length % LANES;
    if (rest > 0)
        TAKE(1, SELECT(first_lanes(rest), load_lanes(vector_at(form, values, whole), rest), least));
#undef TAKE
    vreal result = larger(larger(largest[0], largest[1]), larger(largest[2], largest[3]));
    if (form.by_columns)
        return result;
    UNROLLED for (int bytes = VECTOR_BYTES / 2; bytes >= REAL_SIZE; bytes /= 2) {
        result = larger(result, (vreal)swap_neighbours((vu8)result, bytes));
    }
    return result;
}

/* Each vector of the first line is a step on those of the next `inputs` lines. */
ALWAYS_INLINE void map_line(line_form form, const line lines[TN_LOOP_OPERANDS], int inputs, row_mode mode,
                            step_fn step, const void *arguments) {
    if (!form.by_columns) {
        row_sizes sizes = {.out = REAL_SIZE,
                           .a = REAL_SIZE,
                           .b = inputs > 1 ? REAL_SIZE : 0,
                           .c = inputs > 2 ? REAL_SIZE : 0};
        run_row(OPERANDS(lines[0].data, lines[1].data, lines[2].data, lines[3].data), form.length,
                mode & STREAMING, sizes, step, arguments);
        return;
    }
    for (int64_t i = 0; i < form.length; i++)
        store(vector_at(form, lines[0], i),
              step(vector_at(form, lines[1], i), vector_at(form, lines[inputs > 1 ? 2 : 1], i),
                   vector_at(form, lines[inputs > 2 ? 3 : 1], i), arguments));
}

#define LINES(...) ((const line[TN_LOOP_OPERANDS]){__VA_ARGS__})

/* Where two NaNs meet, the order of the operands picks one, and the compiler may choose another order in each
 * copy of a step. Which copy takes an element depends on the output's address, and the bits must not. */
ALWAYS_INLINE vreal with_one_nan(vreal x) {
    return (vreal)((vmask)x | (x != x));
}

/* Defines a step_fn whose result is an expression of a, b and c, and of `arguments`, which points to a
 * `type`. */
#define LINE_STEP(name, type, result)                                                                        \
    ALWAYS_INLINE vu8 name(const char *a, UNUSED const char *b, UNUSED const char *c, const void *untyped) { \
        UNUSED const type *arguments = untyped;                                                              \
        return (vu8)with_one_nan(result);                                                                    \
    }

/* Defines a group_kernel that calls `per_line(form, group, row, ...)` for each line. The last may use the
 * kernel's `arguments`. */
#define GROUP_KERNEL(name, per_line, ...)                                                                    \
    static void name(const row_group *shared, UNUSED const void *arguments) {                                \
        const row_group group = *shared;                                                                     \
        for (int64_t row = 0; group.by_columns && row < group.rows; row += LANES)                            \
            per_line((line_form){true, group.length}, &group, row, __VA_ARGS__);                             \
        for (int64_t row = 0; !group.by_columns && row < group.rows; row++)                                  \
            per_line((line_form){false, group.length}, &group, row, __VA_ARGS__);                            \
    }

#endif
