/* Usage: read_calls FILE
 * Prints each call of a call list as a line of JSON, so that the benchmarks need no parser of their own. */
#include <math.h>

#include "conformance/io/call_file.h"
#include "conformance/io/escape.h"
#include "conformance/library/listed_call.h"

/* Infinity and NaN are spelled as Python's json module reads them. */
static void put_float(double value) {
    if (isnan(value))
        printf("NaN");
    else if (isinf(value))
        printf("%sInfinity", value < 0 ? "-" : "");
    else
        printf("%.17e", value);
}

static void put_floats(const char *key, const double *values, int count) {
    printf(", \"%s\": [", key);
    for (int i = 0; i < count; i++) {
        printf("%s", i ? ", " : "");
        put_float(values[i]);
    }
    printf("]");
}

/* Opens an operand's object. `strides` count only if the line gives them. */
static void open_operand(tn_dtype dtype, const shape *dims, operand_layout chosen, const int64_t *strides) {
    put_json_member(stdout, "{", "dtype", tn_dtype_name(dtype));
    printf(", \"shape\": %s", list_words(dims->lengths, dims->rank).text);
    if (chosen == GIVEN)
        printf(", \"given_strides\": %s", list_words(strides, dims->rank).text);
}

static void put_input(const input_spec *input) {
    open_operand(input->dtype, &input->shape, input->layout, input->strides);
    if (input->filling == LITERAL)
        put_floats("values", input->literals.values, input->literals.count);
    else
        put_floats("bounds", (const double[]){input->low, input->high}, 2);
    printf(", \"is_constant\": %s}", json_bool(input->is_constant));
}

static void put_value(tn_value value) {
    if (value.type == TN_VALUE_F64)
        put_float(value.f);
    else if (value.type == TN_VALUE_LIST)
        printf("%s", list_words(value.list, value.count).text);
    else if (value.type == TN_VALUE_STRING || value.type == TN_VALUE_DTYPE)
        put_json(stdout, value_words(value).text);
    else
        printf("%s", value_words(value).text);
}

static void put_call(const listed_call *call, int line_number) {
    const test_case *test = &call->test;
    printf("{\"line\": %d", line_number);
    put_json_member(stdout, ", ", "op", call->op.schema->name);

    printf(", \"inputs\": [");
    for (int i = 0; i < TN_MAX_INPUT_FIELDS && test->inputs[i].dtype; i++) {
        printf("%s", i ? ", " : "");
        put_input(&test->inputs[i]);
    }

    printf("], \"outputs\": [");
    for (uint32_t i = 0; i <= test->extra_outputs; i++) {
        printf("%s", i ? ", " : "");
        open_operand(call->outline.dtypes[i], &call->outline.outputs[i], test->output_layouts[i],
                     test->output_strides[i]);
        printf("}");
    }

    printf("], \"attrs\": {");
    tn_attr attrs[TN_MAX_ATTRS];
    uint32_t attr_count = case_attrs(test, attrs);
    for (uint32_t i = 0; i < attr_count; i++) {
        printf("%s\"%s\": ", i ? ", " : "", attrs[i].name);
        put_value(attrs[i].value);
    }
    printf("}}\n");
}

/* The peers take their operands by position, and write to separate outputs. */
static bool suits_peers(const test_case *test) {
    for (int i = 1; i < TN_MAX_INPUT_FIELDS; i++)
        if (test->inputs[i].dtype && !test->inputs[i - 1].dtype)
            return false;
    return !test->skipped_outputs && !test->in_place;
}

static int put_calls(tn_context *context, const text_file *file) {
    for (const text_line *line = file->lines; line < file->lines + file->count; line++) {
        listed_call call;
        words problem;
        if (!read_listed_call(context, line->text, 1, &call, &problem))
            return failure("%s:%d: %s", file->path, line->number, problem.text);
        if (!suits_peers(&call.test))
            return failure("%s:%d: a row cannot skip an operand or run in place", file->path, line->number);
        put_call(&call, line->number);
    }
    return SUCCESS;
}

int main(int argc, char **argv) {
    if (argc != 2)
        return bad_usage("usage: read_calls FILE");

    /* Reading a call takes only its schema, so the configuration is empty. */
    tn_context *context;
    CHECK(library(tn_context_create(
        &(tn_context_options){.size = sizeof(tn_context_options), .config_text = ""}, &context)));

    text_file file;
    int status = call_file_read(&file, argv[1]);
    if (status == SUCCESS)
        status = put_calls(context, &file);

    text_file_free(&file);
    tn_context_destroy(context);
    return status;
}
