/* Catches faults in the life of a packed constant. Plans of several shapes share the constant, its original
 * is poisoned as soon as Tenon gives it back, and another constant then takes its address. */
#include <inttypes.h>
#include <stdlib.h>

#include "scenarios.h"

/* A larger case gets only its first run, and the check of what is unpacked. */
enum { MAX_WORK_FOR_ALL_STEPS = 1 << 17 };

typedef struct held_constant {
    buffer memory;
    tn_tensor *handle;
    bool is_given_back, is_poisoned;
} held_constant;

typedef struct constant_set {
    held_constant inputs[TN_MAX_INPUT_FIELDS];
} constant_set;

static void note_given_back(void *user) {
    ((held_constant *)user)->is_given_back = true;
}

/* Writes a constant's original. With NULL values, only the poison is left. */
static tn_status upload(buffer *memory, const tn_tensor *values) {
    buffer_poison(memory);
    if (values)
        buffer_write(memory, values);

    tn_status status = buffer_stage(memory, false);
    if (status == TN_OK)
        status = buffer_deliver(memory);
    return status == TN_OK ? tn_synchronize(memory->where.context, memory->where.device, memory->where.stream)
                           : status;
}

static tn_status allocate_like(const case_run *current, uint32_t input, buffer *memory) {
    const backend_ref *subject = &current->result.subject;
    const input_spec *spec = &current->test.inputs[input];
    placement where = {.context = subject->context,
                       .device = subject->device,
                       .stream = subject->streams[0],
                       .guard_at_end = true,
                       .poison = NAN_POISON};

    tn_tensor like = *current->result.inputs[input];
    like.strides = spec->strides;
    buffer_describe(memory, &like, spec->layout, &where);
    return buffer_allocate(memory);
}

/* Memory that the set already has is reused, so that a new constant gets the address of the old one. */
static bool create_constants(case_run *current, constant_set *set) {
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++) {
        held_constant *held = &set->inputs[i];
        if (!current->test.inputs[i].is_constant)
            continue;

        if (!held->memory.host && allocate_like(current, i, &held->memory) != TN_OK) {
            reject(&current->result, "no room for the operands");
            current->result.verdict->outcome = SKIPPED;
            return false;
        }

        held->is_given_back = held->is_poisoned = false;
        if (upload(&held->memory, current->result.inputs[i]) != TN_OK ||
            tn_constant_create(held->memory.where.context, &held->memory.tensor, note_given_back, held,
                               &held->handle) != TN_OK)
            return reject(&current->result, "cannot make a constant: %s", tn_last_error());
    }
    return true;
}

static void destroy_constants(constant_set *set) {
    for (held_constant *held = set->inputs; held < set->inputs + TN_MAX_INPUT_FIELDS; held++) {
        tn_tensor_destroy(held->handle);
        held->handle = NULL;
    }
}

/* Poisons the originals that Tenon has given back. A kernel that still reads one then gives a wrong result.
 */
static bool poison_given_back(const case_run *current, constant_set *set) {
    for (held_constant *held = set->inputs; held < set->inputs + TN_MAX_INPUT_FIELDS; held++) {
        if (!held->is_given_back || held->is_poisoned)
            continue;
        held->is_poisoned = true;
        if (upload(&held->memory, NULL) != TN_OK)
            return reject(&current->result, "a copy to the device failed: %s", tn_last_error());
    }
    return true;
}

static bool check_unchanged(const case_run *current, constant_set *set) {
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++) {
        buffer *memory = &set->inputs[i].memory;
        int64_t offset = 0;
        if (memory->host && (buffer_fetch(memory) != TN_OK || buffer_find_damage(memory, &offset)))
            return reject(&current->result,
                          "it changed constant %s, at byte %" PRId64 " from its first element",
                          input_field(current->op->schema, i)->name, offset);
    }
    return true;
}

static bool open_on(case_run *call, const constant_set *set, launch *run) {
    bool passed = case_open_launch(call, usual_style, run);
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (set->inputs[i].handle)
            run->input_views[i] = set->inputs[i].handle;
    return passed;
}

static bool run_on(case_run *call, constant_set *set, tn_plan **plan) {
    launch run;
    bool passed = open_on(call, set, &run) && (*plan || case_prepare(call, &run, plan)) &&
                  poison_given_back(call, set) && launch_run(&run, *plan) && check_unchanged(call, set) &&
                  case_compare(call, &run);
    launch_close(&run);
    return passed;
}

/* Copying a constant whose original has been given back makes the backend unpack it. Such a constant's
 * elements fill their span, so it is copied as plain bytes. */
static bool check_unpacked(case_run *current, uint32_t input, held_constant *held) {
    const tn_tensor *values = current->result.inputs[input];
    int64_t bytes = (int64_t)dense_bytes(values);
    tn_tensor *unpacked = dense_make(values->dtype, values->rank, values->shape);

    tn_tensor source = *held->handle, target = tn_tensor_of(held->memory.host, TN_U8, 1, &bytes);
    target.byte_offset = (uint64_t)held->memory.first_element - held->handle->byte_offset;
    source.dtype = TN_U8;
    source.rank = 1;
    source.shape = &bytes;
    source.strides = NULL;
    source.byte_offset = 0;

    tn_status status = tn_tensor_copy(held->memory.where.context, &source, &target, NULL);
    buffer_read(&held->memory, unpacked);
    bool is_same = memcmp(unpacked->data, values->data, (size_t)bytes) == 0;
    free(unpacked);
    held->is_poisoned = false;

    if (status != TN_OK)
        return reject(&current->result, "%s", tn_last_error());
    return is_same || reject(&current->result, "its unpack does not give back the bits of constant %s",
                             input_field(current->op->schema, input)->name);
}

static bool check_all_unpacked(case_run *current, constant_set *set) {
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (set->inputs[i].is_given_back && !check_unpacked(current, i, &set->inputs[i]))
            return false;
    return true;
}

/* The case with the axes that no constant has resized: to `length` if they are long or last, and else to 2.
 */
static test_case with_free_axes(const case_run *current, int64_t length) {
    axis_set axes = axes_of(current->op->schema, &current->test), changed = axes;
    for (int axis = 0; axis < axes.count; axis++) {
        changed.lengths[axis] = axis == axes.count - 1 || axes.lengths[axis] > 4 ? length : 2;
        for (const input_spec *input = current->test.inputs;
             input < current->test.inputs + TN_MAX_INPUT_FIELDS; input++)
            if (input->is_constant && axis_with_length(input->shape, axes.lengths[axis]) >= 0)
                changed.lengths[axis] = axes.lengths[axis];
    }

    test_case test = resized(current->op->schema, &current->test, axes, changed);
    test.known.count = 0;
    return test;
}

static bool can_resize(const case_run *current, const test_case *test) {
    for (int i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (test->inputs[i].layout == GIVEN || test->inputs[i].layout == FAR ||
            test->inputs[i].filling == CUSTOM || test->output_layouts[i % TN_MAX_OUTPUTS] == GIVEN)
            return false;

    call_outline outline;
    return !current->op->definition &&
           outline_case(current->result.reference.context, current->op->schema, test, &outline) == TN_OK &&
           work_of(current->op->check, test, &outline) <= 2 * MAX_WORK_FOR_ALL_STEPS;
}

/* Runs a second plan over the same constants. The backend may refuse the other shape, which is no verdict on
 * this case. */
static bool run_other_shape(case_run *current, constant_set *set, int64_t length) {
    test_case test = with_free_axes(current, length);
    if (!can_resize(current, &test))
        return true;

    verdict *report = current->result.verdict, before = *report;
    case_run *other = case_open(current->op, &test, current);
    tn_plan *plan = NULL;
    bool passed = other && run_on(other, set, &plan);
    tn_plan_destroy(plan);
    case_close(other);

    if (!passed && report->outcome == FAILED)
        return at_step(current, false,
                       "in a second plan over the same constants, with the other axes %" PRId64 " long",
                       length);
    *report = before;
    return true;
}

typedef enum redrawn { OTHER_INPUTS = 1, CONSTANTS = 2 } redrawn;

/* Draws new values for some inputs. With a seed offset of 0, they get the case's original values again. */
static bool redraw_inputs(case_run *current, redrawn which, uint64_t seed_offset) {
    test_case reseeded = current->test;
    reseeded.seed += seed_offset;

    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++) {
        redrawn kind = current->test.inputs[i].is_constant ? CONSTANTS : OTHER_INPUTS;
        if (!current->result.inputs[i] || !(which & kind) || is_host_input(current->op->schema, i))
            continue;
        free(current->result.inputs[i]);
        current->result.inputs[i] = make_input(current->op, &reseeded, i);
    }

    return case_expect(current);
}

/* Runs a plan that is bound from `*probe`, which is made first if it is NULL. A backend that refuses the
 * probe is prepared as usual. */
static bool run_bound(case_run *current, constant_set *set, tn_plan **probe) {
    launch run;
    tn_plan *plan = NULL;
    bool passed = open_on(current, set, &run);
    tn_status status = passed && !*probe ? launch_probe(&run, probe) : TN_OK;
    if (passed && *probe)
        status = tn_plan_bind(*probe, run.input_views, &plan);
    launch_close(&run);

    passed = passed && (status == TN_OK || reject(&current->result, "%s", tn_last_error())) &&
             run_on(current, set, &plan);
    tn_plan_destroy(plan);
    return passed;
}

/* A model's layers get their plans from one probe, and with TN_PLUGIN_SHARES_PLANS share its memory. */
static bool run_as_layers(case_run *current, constant_set *set) {
    static const char *const steps[] = {"on new constants, at the addresses of earlier ones",
                                        "in a second layer that shares the plan, with constants of its own"};
    tn_plan *probe = NULL;
    bool passed = true;
    for (size_t layer = 0; passed && layer < COUNT_OF(steps); layer++) {
        destroy_constants(set);
        passed = redraw_inputs(current, CONSTANTS, 1 + layer) && create_constants(current, set) &&
                 at_step(current, run_bound(current, set, &probe), "%s", steps[layer]);
    }
    tn_plan_destroy(probe);
    return passed;
}

static bool run_later_steps(case_run *current, constant_set *set, tn_plan **plan) {
    if (!run_other_shape(current, set, 1) || !run_other_shape(current, set, 19))
        return false;

    if (!redraw_inputs(current, OTHER_INPUTS, 1) ||
        !at_step(current, run_on(current, set, plan), "rerun after the other inputs changed"))
        return false;

    tn_plan_destroy(*plan);
    *plan = NULL;
    return run_as_layers(current, set);
}

bool run_with_constants(case_run *current) {
    constant_set *set = allocate(sizeof *set);
    tn_plan *plan = NULL;

    bool passed =
        create_constants(current, set) && run_on(current, set, &plan) && check_all_unpacked(current, set);
    if (passed && current->test.work <= MAX_WORK_FOR_ALL_STEPS && !current->test.known.count &&
        !current->test.is_combination)
        passed = run_later_steps(current, set, &plan) && redraw_inputs(current, OTHER_INPUTS | CONSTANTS, 0);

    tn_plan_destroy(plan);
    destroy_constants(set);
    for (int i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        buffer_free(&set->inputs[i].memory);
    release(set);
    return passed;
}
