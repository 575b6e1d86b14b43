/* The batched path: a vector of lines at a time, with a line in each lane. */
#include "lanes.h"

typedef vcomplex number;
enum { NUMBER_LANES = LANES };
#define from_table vcomplex_splat
#define cmul vcomplex_mul

ALWAYS_INLINE scomplex first_lane(number a) {
    return (scomplex){a.re[0], a.im[0]};
}

typedef struct worker {
    const fft_plan *plan;
} worker;

static void transform(const worker *self, number *spectrum, const number *signal) {
    transform_lanes(self->plan, &self->plan->down, NULL, spectrum, signal);
}

#include "steps.h"

static void make_filter(UNUSED const tn_host *host, fft_plan *plan, char *workspace) {
    transform_filter(&(worker){plan}, (scomplex *)plan->tables + plan->filter, (number *)workspace,
                     (number *)(workspace + plan->buffer_bytes));
}

static void run_task(void *argument, int64_t task, int32_t worker_index) {
    const tn_call *call = argument;
    const fft_plan *plan = call->plan;
    char *memory = memory_of_task(&plan->memory, call->workspace, task, worker_index);

    int64_t run = plan->lines.axes[0].length;
    int64_t groups_per_run = divide_up(run, LANES);
    for (piece_range groups = pieces_of_task(plan->tasks, task); groups.first < groups.end; groups.first++) {
        int64_t first = groups.first % groups_per_run * LANES;
        transform_lines(&(worker){plan}, call, groups.first / groups_per_run * run + first,
                        min(LANES, run - first), memory);
    }
}

const fft_path PER_REAL(fft_batched) = {.make_filter = make_filter, .run_task = run_task};
