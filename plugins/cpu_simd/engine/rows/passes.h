/* Vectorised passes over a line: sums, maxima and elementwise maps. A line is a single row, or, by columns, a
 * vector of rows with a row in each lane. A reduction returns each row's result in the lanes that hold the
 * row.
 *
 * A sum adds element i to accumulator i mod SUM_LANES, and then adds the accumulators pairwise. A long row
 * does that for each block of SUM_BLOCK elements, and adds the blocks by Kahan summation. So a row's sum has
 * the same bits by rows and by columns, and at any vector width. */
#ifndef CPU_SIMD_ROWS_PASSES_H
#define CPU_SIMD_ROWS_PASSES_H

#include "../real.h"
#include "rows.h"

enum {
    SUM_LANES = 128 / REAL_SIZE, /* 128 bytes of accumulators, on every ISA. */
    SUM_VECTORS = SUM_LANES / LANES,
    SUM_BLOCK = 64 * SUM_LANES /* An accumulator adds at most 64 terms in sequence. */
};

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

/* Stores the line's rows of a VALUE_PER_ROW operand, unless the operand is absent. */
ALWAYS_INLINE void store_per_row(line_form form, const row_group *group, int operand, int64_t row,
                                 vreal values) {
    if (group->operands[operand].data)
        store_lanes(group->operands[operand].data + row * REAL_SIZE, values, rows_per_line(form));
}

/* Two accumulators, so that a pass can compute two sums. */
typedef struct totals {
    vreal first, second;
} totals;

/* Accumulates x, which is vector `index` of the line. Lanes outside `valid` are 0, and must add nothing. */
typedef void (*term_fn)(totals *acc, vreal x, vmask valid, int64_t index, const void *state);

ALWAYS_INLINE totals add_totals(totals a, totals b) {
    return (totals){a.first + b.first, a.second + b.second};
}

/* Sums elements `start` to `end` of a row, into every lane. */
ALWAYS_INLINE totals sum_row_block(line values, int64_t start, int64_t end, term_fn add, const void *state) {
    totals acc[SUM_VECTORS];
    UNROLLED for (int i = 0; i < SUM_VECTORS; i++) {
        acc[i] = (totals){0};
    }

    int64_t index = start / LANES;
    for (; (index + SUM_VECTORS) * LANES <= end; index += SUM_VECTORS) {
        UNROLLED for (int64_t i = 0; i < SUM_VECTORS; i++) {
            const char *source = values.data + (index + i) * VECTOR_BYTES;
            add(&acc[i], load_real(source), ~(vmask){0}, index + i, state);
        }
    }

    /* The tail, by masked loads. */
    UNROLLED for (int64_t i = 0; i < SUM_VECTORS; i++) {
        int64_t count = min(end - (index + i) * LANES, LANES);
        if (count <= 0)
            break;
        add(&acc[i], load_lanes(values.data + (index + i) * VECTOR_BYTES, count), first_lanes(count),
            index + i, state);
    }

    /* Add pairwise: first the vectors, and then the lanes of the last vector. */
    UNROLLED for (int half = SUM_VECTORS / 2; half > 0; half /= 2) {
        UNROLLED for (int i = 0; i < half; i++) {
            acc[i] = add_totals(acc[i], acc[i + half]);
        }
    }
    UNROLLED for (int bytes = VECTOR_BYTES / 2; bytes >= REAL_SIZE; bytes /= 2) {
        totals other = {(vreal)swap_neighbours((vu8)acc[0].first, bytes),
                        (vreal)swap_neighbours((vu8)acc[0].second, bytes)};
        acc[0] = add_totals(acc[0], other);
    }
    return acc[0];
}

/* The additions of sum_row_block in the same order, with a whole vector for each of its lanes. */
ALWAYS_INLINE totals sum_column_block(line values, int64_t start, int64_t end, term_fn add,
                                      const void *state) {
    totals acc[SUM_LANES];
    int64_t used = min(end - start, SUM_LANES);
    for (int64_t i = 0; i < used; i++) {
        totals sum = {0};
        for (int64_t index = start + i; index < end; index += SUM_LANES)
            add(&sum, load_real(values.data + index * values.stride), ~(vmask){0}, index, state);
        acc[i] = sum;
    }

    for (int64_t half = SUM_LANES / 2; half > 0; half /= 2) {
        for (int64_t i = half; i < used; i++)
            acc[i - half] = add_totals(acc[i - half], acc[i]);
        used = min(used, half);
    }
    return acc[0];
}

/* A step of Kahan summation. Once the sum is not finite, the compensation is dropped, so that an infinite sum
 * does not turn into NaN. */
ALWAYS_INLINE void kahan_add(vreal *sum, vreal *compensation, vreal term) {
    vreal corrected = term - *compensation;
    vreal next = *sum + corrected;
    *compensation = only_where(vabs(next) <= REAL_MAX, next - *sum - corrected);
    *sum = next;
}

/* Sums whatever `add` makes of the elements. The line must not be empty. */
ALWAYS_INLINE totals sum_line(line_form form, line values, term_fn add, const void *state) {
    totals acc = {0}, compensation = {0};
    for (int64_t start = 0;; start += SUM_BLOCK) {
        int64_t end = min(start + SUM_BLOCK, form.length);
        totals block = form.by_columns ? sum_column_block(values, start, end, add, state)
                                       : sum_row_block(values, start, end, add, state);
        if (form.length <= SUM_BLOCK)
            return block;

        kahan_add(&acc.first, &compensation.first, block.first);
        kahan_add(&acc.second, &compensation.second, block.second);
        if (end == form.length)
            return acc;
    }
}

/* The maximum of `initial` and the elements, or their absolute values. NaNs are ignored. */
ALWAYS_INLINE vreal max_of_line(line_form form, line values, vreal initial, bool absolute) {
    enum { CHAINS = 4 };
    vreal acc[CHAINS] = {initial, initial, initial, initial};
    int64_t full_vectors = form.by_columns ? form.length : form.length / LANES;
    int64_t index = 0;

/* Independent chains hide the latency of max. */
#define TAKE(chain, x) acc[chain] = vmax(absolute ? vabs(x) : (x), acc[chain])
    for (; index + CHAINS <= full_vectors; index += CHAINS) {
        UNROLLED for (int i = 0; i < CHAINS; i++) {
            TAKE(i, load_real(vector_at(form, values, index + i)));
        }
    }
    for (; index < full_vectors; index++)
        TAKE(0, load_real(vector_at(form, values, index)));

    int64_t tail = form.by_columns ? 0 : form.length % LANES;
    if (tail > 0)
        TAKE(1, SELECT(first_lanes(tail), load_lanes(vector_at(form, values, full_vectors), tail), initial));
#undef TAKE

    vreal result = vmax(vmax(acc[0], acc[1]), vmax(acc[2], acc[3]));
    if (form.by_columns)
        return result;
    UNROLLED for (int bytes = VECTOR_BYTES / 2; bytes >= REAL_SIZE; bytes /= 2) {
        result = vmax(result, (vreal)swap_neighbours((vu8)result, bytes));
    }
    return result;
}

/* lines[0] = step(lines[1], ..., lines[inputs]), elementwise. */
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

/* Turns every NaN into all ones. When two NaNs meet, the order of the operands picks the result, and the
 * compiler may order them differently in each inlined copy of a step. Which copy gets an element depends on
 * the output's address, and the result's bits must not. */
ALWAYS_INLINE vreal canonical_nan(vreal x) {
    return (vreal)((vmask)x | (x != x));
}

/* Defines a step_fn whose result is an expression of a, b and c, and of `arguments`, which points to a
 * `type`. */
#define LINE_STEP(name, type, result)                                                                        \
    ALWAYS_INLINE vu8 name(const char *a, UNUSED const char *b, UNUSED const char *c, const void *untyped) { \
        UNUSED const type *arguments = untyped;                                                              \
        return (vu8)canonical_nan(result);                                                                   \
    }

/* Defines a group_kernel that calls `per_line(form, group, row, ...)` for each line. The extra arguments may
 * use the kernel's `arguments`. There are two loops, so that form.by_columns is a constant in each. */
#define GROUP_KERNEL(name, per_line, ...)                                                                    \
    static void name(const row_group *shared, UNUSED const void *arguments) {                                \
        const row_group group = *shared;                                                                     \
        for (int64_t row = 0; group.by_columns && row < group.rows; row += LANES)                            \
            per_line((line_form){true, group.length}, &group, row, __VA_ARGS__);                             \
        for (int64_t row = 0; !group.by_columns && row < group.rows; row++)                                  \
            per_line((line_form){false, group.length}, &group, row, __VA_ARGS__);                            \
    }

#endif
