/* The engine of the operators that treat each row independently, such as softmax, the norms and arg_max. A
 * row spans one axis, or several.
 *
 *     for each group of rows, in parallel:
 *         stage each input that is strided, or not in the kernel's dtype, in a buffer
 *         kernel(group)
 *         copy the staged outputs back
 *
 * A group comes either by rows, with each row contiguous, or by columns, with a row in each lane. By columns
 * suits short rows, and rows that are interleaved in memory. */
#ifndef CPU_SIMD_ROWS_ROWS_H
#define CPU_SIMD_ROWS_ROWS_H

#include "../axis_list.h"
#include "../converted.h"

typedef enum operand_role { ROW_INPUT, ROW_OUTPUT, VALUE_PER_ROW } operand_role;

/* Operand 0 is the main input, to which the others broadcast, and operand 1 is the main output. A
 * VALUE_PER_ROW is an output that has the row's axes with length 1, or lacks them. */
typedef struct row_operand {
    const tn_tensor *tensor; /* NULL for an absent operand. */
    operand_role role;
    tn_dtype wanted; /* What the kernel reads or writes. */
} row_operand;

/* Rows must not be empty. */
typedef struct rows_problem {
    row_operand operands[MAX_OPERANDS];
    int32_t first_axis, end_axis;  /* The axes that a row spans. */
    int64_t max_length_by_columns; /* The longest row to take by columns, or 0 for the engine's limit. */
    bool needs_scratch;
    int64_t cost; /* The work per byte, relative to a copy. */
} rows_problem;

/* By rows, an operand's stride leads to the next row. By columns it leads to the next element of the same
 * row, and the rows are padded to whole vectors, with zeros in an input. A VALUE_PER_ROW is contiguous, and
 * padded likewise. */
typedef struct row_group {
    bool by_columns;
    int64_t rows, length;
    row_view operands[MAX_OPERANDS];
    char *scratch; /* Room for a row in whole vectors, or by columns for a vector of rows. */
    row_mode mode; /* For the main output. */
} row_group;

typedef void (*group_kernel)(const row_group *group, const void *arguments);

typedef struct staged_operand {
    tn_dtype given, wanted; /* The tensor's dtype and the kernel's, or 0 if the operand is absent. */
    operand_role role;
    tn_loop elements; /* Over a row. Operand 0 is the offset in the tensor, and 1 the index in the row. */
    bool is_staged;   /* The kernel sees a buffer, and not the tensor. */
    int64_t offset, stride; /* Of the buffer, within a task's memory. */
} staged_operand;

typedef struct rows_plan {
    staged_operand operands[MAX_OPERANDS];
    axis_list rows; /* The axes outside a row. Groups are cut from axis 0, which is called the run. */
    bool by_columns;
    int64_t length, group_rows, groups_per_run;
    row_mode mode;
    task_split tasks;
    task_memory memory;
    int64_t scratch_offset;
} rows_plan;

/* Returns the workspace's size in bytes. */
#define rows_prepare PER_ISA(rows_prepare)
uint64_t rows_prepare(const tn_host *host, rows_plan *plan, const rows_problem *problem);

#define rows_run PER_ISA(rows_run)
void rows_run(const tn_call *call, const rows_plan *plan, const row_operand operands[MAX_OPERANDS],
              group_kernel kernel, const void *arguments);

#endif
