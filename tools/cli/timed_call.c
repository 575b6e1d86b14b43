#include "timed_call.h"

#include "conformance/data/data.h"
#include "invocation.h"

/* Allocates the memory that a view spans, on the host. `strides` is NULL for a dense view. */
static int allocate_span(timed_call *call, timed_operand *operand, tn_dtype dtype, const shape *dims,
                         const int64_t *strides) {
    int64_t span = shape_count(*dims), first = 0;
    if (strides && span > 0)
        span = (int64_t)span_of(*dims, strides);
    for (int32_t axis = 0; strides && span > 0 && axis < dims->rank; axis++)
        if (strides[axis] < 0)
            first -= strides[axis] * (dims->lengths[axis] - 1);

    operand->view = tn_tensor_of(NULL, dtype, dims->rank, dims->lengths);
    operand->view.strides = strides;
    operand->view.byte_offset = (uint64_t)(first * tn_dtype_size(dtype));
    call->bytes += shape_count(*dims) * tn_dtype_size(dtype);
    return library(tn_tensor_create(call->context, (tn_device){0}, dtype, 1, &span, &operand->memory));
}

static int place(const timed_call *call, timed_operand *operand, tn_device device) {
    CHECK(move_tensor(call->context, &operand->memory, device));
    operand->view.data = operand->memory->data;
    operand->view.device = device;
    return SUCCESS;
}

static int open_input(timed_call *call, const input_spec *spec, uint32_t index, tn_device device) {
    timed_operand *operand = &call->operands[index];
    bool is_strided = spec->layout == GIVEN && spec->filling != LITERAL;
    CHECK(allocate_span(call, operand, spec->dtype, &spec->shape, is_strided ? spec->strides : NULL));
    fill_input(operand->memory, spec, &(random_source){index});
    CHECK(place(call, operand, device));

    if (spec->is_constant) {
        CHECK(library(tn_synchronize(call->context, device, NULL)));
        CHECK(library(tn_constant_create(call->context, &operand->view, NULL, NULL, &operand->constant)));
    }

    call->inputs[index] = operand->constant ? operand->constant : &operand->view;
    call->input_data[index] = call->inputs[index]->data;
    call->request.input_count = index + 1;
    return SUCCESS;
}

static int open_output(timed_call *call, const test_case *test, uint32_t index, tn_device device) {
    timed_operand *operand = &call->operands[TN_MAX_INPUT_FIELDS + index];
    if (index == 0 && test->in_place) {
        operand = &call->operands[test->in_place - 1];
        call->bytes += (int64_t)dense_bytes(&operand->view);
        call->overwritten = operand->memory;
        CHECK(library(tn_tensor_create(call->context, device, operand->view.dtype, 1, operand->memory->shape,
                                       &call->pristine)));
        CHECK(library(tn_tensor_copy(call->context, call->overwritten, call->pristine, NULL)));
    } else {
        const int64_t *strides = test->output_layouts[index] == GIVEN ? test->output_strides[index] : NULL;
        CHECK(allocate_span(call, operand, call->outline.dtypes[index], &call->outline.outputs[index],
                            strides));

        /* Poison the output, since its memory may be where another backend has just left the right result. */
        if (operand->memory->data)
            memset(operand->memory->data, 0x5b, dense_bytes(operand->memory));
        CHECK(place(call, operand, device));
    }

    call->outputs[index] = &operand->view;
    call->output_data[index] = operand->view.data;
    call->request.output_count = index + 1;
    return SUCCESS;
}

int timed_call_open(timed_call *call, tn_context *context, const tn_schema *schema, const test_case *test,
                    tn_device device) {
    *call = (timed_call){.context = context, .dtype = test->dtype};
    call->request = (tn_request){.size = sizeof(tn_request),
                                 .op = schema->name,
                                 .inputs = call->inputs,
                                 .outputs = call->outputs,
                                 .attrs = call->attrs,
                                 .attr_count = case_attrs(test, call->attrs)};
    CHECK(library(outline_case(context, schema, test, &call->outline)));

    const tn_device host = {.type = TN_DEVICE_CPU};
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (test->inputs[i].dtype)
            CHECK(open_input(call, &test->inputs[i], i, is_host_input(schema, i) ? host : device));

    for (uint32_t i = 0; i <= test->extra_outputs; i++)
        if (has_output(test, i))
            CHECK(open_output(call, test, i, device));
    return SUCCESS;
}

void timed_call_close(timed_call *call) {
    tn_tensor_destroy(call->pristine);
    for (size_t i = 0; i < COUNT_OF(call->operands); i++) {
        tn_tensor_destroy(call->operands[i].constant);
        tn_tensor_destroy(call->operands[i].memory);
    }
}

/* Copies `memory` to the host, and gives `copy` the operand's view of it. */
static int copy_to_host(const timed_call *call, const timed_operand *operand, const tn_tensor *memory,
                        timed_operand *copy) {
    CHECK(library(
        tn_tensor_create(call->context, (tn_device){0}, memory->dtype, 1, memory->shape, &copy->memory)));
    copy->view = operand->view;
    copy->view.data = copy->memory->data;
    copy->view.device = copy->memory->device;
    return library(tn_tensor_copy(call->context, memory, copy->memory, NULL));
}

static int verify_copies(const timed_call *call, const tn_plan *plan, timed_operand *copies, bool *is_wrong) {
    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS] = {0}, *outputs[TN_MAX_OUTPUTS] = {0};

    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++) {
        const timed_operand *input = &call->operands[i];
        if (!call->inputs[i])
            continue;
        CHECK(copy_to_host(call, input, input->memory == call->overwritten ? call->pristine : input->memory,
                           &copies[i]));
        inputs[i] = &copies[i].view;
    }

    for (uint32_t i = 0; i < TN_MAX_OUTPUTS; i++) {
        /* An output's view is the first field of its timed_operand. */
        const timed_operand *output = (const timed_operand *)call->outputs[i];
        if (!output)
            continue;
        CHECK(copy_to_host(call, output, output->memory, &copies[TN_MAX_INPUT_FIELDS + i]));
        outputs[i] = &copies[TN_MAX_INPUT_FIELDS + i].view;
    }

    tn_request on_host = call->request;
    on_host.inputs = inputs;
    on_host.outputs = outputs;
    tn_status status = tn_verify_declared(call->context, &on_host, tn_plan_precision(plan));
    *is_wrong = status == TN_FAILED;
    if (status != TN_OK && !*is_wrong)
        return failure("cannot check a result before timing it: %s", tn_last_error());
    return SUCCESS;
}

int timed_call_verify(const timed_call *call, const tn_plan *plan, bool *is_wrong) {
    timed_operand copies[COUNT_OF(call->operands)] = {0};
    int status = verify_copies(call, plan, copies, is_wrong);
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        tn_tensor_destroy(copies[i].memory);
    return status;
}
