/* The engine of the operators that take each row by itself. A row is one axis, or several. The engine hands a
 * kernel groups of rows, in the dtypes that it works in, and shares the groups among tasks.
 *
 * A group comes by rows, each of them contiguous, or by columns, with a row in each lane. That suits short
 * rows, and rows whose neighbours lie next to them. */
#ifndef CPU_SIMD_ROWS_ROWS_H
#define CPU_SIMD_ROWS_ROWS_H

#include "../axis_list.h"
#include "../converted.h"

typedef enum operand_role { ROW_INPUT, ROW_OUTPUT, VALUE_PER_ROW } operand_role;

/* The first operand is the main input, to which the others broadcast, and the second is the main output. A
 * VALUE_PER_ROW is an output that has the row's axes with length 1, or lacks them. */
typedef struct row_operand {
    const tn_tensor *tensor; /* NULL if it is absent. */
    operand_role role;
    tn_dtype wanted;
} row_operand;

/* No row is empty. */
typedef struct rows_problem {
    row_operand operands[MAX_OPERANDS];
    int32_t first_axis, end_axis; /* Of a row. */
    int64_t longest_by_columns;   /* 0 for the engine's own limit. */
    bool needs_scratch;
    int64_t cost; /* As in the elementwise engine. */
} rows_problem;

/* The stride of an operand leads to the next row, or by columns to the next element. There it has room for
 * whole vectors of rows, whose further lanes are 0. A VALUE_PER_ROW is contiguous, with the same room. */
typedef struct row_group {
    bool by_columns;
    int64_t rows, length;
    row_view operands[MAX_OPERANDS];
    char *scratch; /* For one row in whole vectors, or by columns for one vector of rows. */
    row_mode mode; /* For the main output. */
} row_group;

typedef void (*group_kernel)(const row_group *group, const void *arguments);

typedef struct staged_operand {
    tn_dtype given, wanted; /* 0 if it is absent. */
    operand_role role;
    tn_loop elements; /* Over a row: its offsets in the operand, and its positions. */
    bool is_staged;
    int64_t offset, stride; /* Of its buffer. */
} staged_operand;

typedef struct rows_plan {
    staged_operand operands[MAX_OPERANDS];
    axis_list rows;
    bool by_columns;
    int64_t length, group_rows, groups_per_run;
    row_mode mode;
    task_split tasks;
    task_memory memory;
    int64_t scratch_offset;
} rows_plan;

/* Returns the size of the workspace. */
#define rows_prepare PER_ISA(rows_prepare)
uint64_t rows_prepare(const tn_host *host, rows_plan *plan, const rows_problem *problem);

#define rows_run PER_ISA(rows_run)
void rows_run(const tn_call *call, const rows_plan *plan, const row_operand operands[MAX_OPERANDS],
              group_kernel kernel, const void *arguments);

#endif
