#include "call_line.h"

#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>

#include <tenon/kernel/convert.h>

int in_place_input(const tn_call *run) {
    const tn_tensor *output = run->outputs[0];
    for (uint32_t i = 0; i < run->input_count && tn_tensor_count(output) > 0; i++) {
        const tn_tensor *input = run->inputs[i];
        if (input && input->data == output->data && input->byte_offset == output->byte_offset &&
            tn_tensor_count(input) > 0)
            return (int)i;
    }
    return -1;
}

static void write_list(FILE *line, const int64_t *items, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        fprintf(line, "%s%" PRId64, i ? "," : "", items[i]);
}

/* With the fewest digits that read back as the same number. "-0" would read as a whole number, and lose its
 * sign. */
static void write_real(FILE *line, double value) {
    char digits[32] = "";
    for (int precision = DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    fputs(strcmp(digits, "-0") == 0 ? "-0.0" : digits, line);
}

/* A string that is empty or has other characters than `plain` is quoted, with %XX for those characters. */
static void write_string(FILE *line, const char *string) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    const char *quote = *string && !string[strspn(string, plain)] ? "" : "\"";

    fputs(quote, line);
    for (; *string; string++)
        if (strchr(plain, *string))
            fputc(*string, line);
        else
            fprintf(line, "%%%02x", (uint8_t)*string);
    fputs(quote, line);
}

static void write_value(FILE *line, tn_value value) {
    if (value.type == TN_VALUE_F64)
        write_real(line, value.f);
    else if (value.type == TN_VALUE_I64)
        fprintf(line, "%" PRId64, value.i);
    else if (value.type == TN_VALUE_U64)
        fprintf(line, "%" PRIu64, value.u);
    else if (value.type == TN_VALUE_BOOL)
        fputs(value.i ? "true" : "false", line);
    else if (value.type == TN_VALUE_STRING)
        write_string(line, value.string);
    else if (value.type == TN_VALUE_DTYPE)
        fputs(tn_dtype_name((tn_dtype)value.u), line);
    else if (value.count == 0)
        fputs("[]", line);
    else
        write_list(line, value.list, value.count);
}

static bool is_row_major(const tn_tensor *tensor) {
    int64_t stride = 1;
    for (int32_t axis = tensor->rank - 1; axis >= 0 && tn_tensor_count(tensor) > 0; axis--) {
        if (tensor->shape[axis] > 1 && tensor->strides[axis] != stride)
            return false;
        stride *= tensor->shape[axis];
    }
    return true;
}

static void write_tensor(FILE *line, const tn_tensor *tensor, bool is_constant) {
    fprintf(line, " %s%s[", is_constant ? "const:" : "", tn_dtype_name(tensor->dtype));
    write_list(line, tensor->shape, tensor->rank);
    if (!is_row_major(tensor)) {
        fputs("]:[", line);
        write_list(line, tensor->strides, tensor->rank);
    }
    fputc(']', line);
}

static void write_host_input(FILE *line, const tn_tensor *tensor) {
    tn_dtype real = tn_dtype_real(tensor->dtype);
    int64_t parts = tn_tensor_count(tensor) << tn_dtype_is_complex(tensor->dtype);
    if (tensor->rank == 1 && parts > 0)
        fprintf(line, " %s", tn_dtype_name(tensor->dtype));
    else
        write_tensor(line, tensor, false);

    for (int64_t i = 0; i < parts; i++) {
        const char *part = (const char *)tensor->data + i * tn_dtype_size(real);
        fputc(i ? ',' : '{', line);
        write_value(line, tn_dtype_is_float(real) ? tn_f64(tn_load_float(part, real))
                                                  : tn_i64(tn_load_integer(part, real)));
    }
    if (parts > 0)
        fputc('}', line);
}

static void write_inputs(FILE *line, const saved_call *saved, const tn_call *run) {
    uint32_t written = 0;
    for (uint32_t i = 0; i < saved->input_count; i++) {
        const tn_tensor *data = i < run->input_count ? run->inputs[i] : NULL;
        if (!data && !saved->host_inputs[i])
            continue;

        for (; written < i; written++)
            fputs(" -", line);
        if (data)
            write_tensor(line, data, saved->constant_inputs >> i & 1);
        else
            write_host_input(line, saved->host_inputs[i]);
        written++;
    }
}

/* The usual outputs go without saying: the required ones, row-major and apart from the inputs. */
static void write_outputs(FILE *line, const tn_schema *schema, const tn_call *run) {
    int in_place = in_place_input(run);
    uint32_t count = in_place >= 0;
    for (uint32_t i = 0; i < run->output_count; i++)
        if (run->outputs[i] &&
            (schema->outputs[i]->flags & TN_FIELD_OPTIONAL || !is_row_major(run->outputs[i])))
            count = i + 1;

    /* Every output up to the last unusual output is written. */
    for (uint32_t i = 0; i < count; i++) {
        fputs(" -o", line);
        if (i == 0 && in_place >= 0)
            fprintf(line, " %s", schema->inputs[in_place]->name);
        else if (run->outputs[i])
            write_tensor(line, run->outputs[i], false);
        else
            fputs(" -", line);
    }
}

/* The reader of call lists limits the values of an input or a list, the bytes of a string, and the inputs. */
static bool can_be_read_back(const saved_call *saved) {
    enum { MAX_VALUES = 32, MAX_STRING_LENGTH = 255 };
    for (uint32_t i = 0; i < saved->input_count; i++)
        if (saved->host_inputs[i] && tn_tensor_count(saved->host_inputs[i]) > MAX_VALUES)
            return false;
    for (const tn_value *value = saved->attrs; value < saved->attrs + TN_MAX_ATTRS; value++)
        if ((value->type == TN_VALUE_STRING && strlen(value->string) > MAX_STRING_LENGTH) ||
            value->count > MAX_VALUES)
            return false;
    return saved->input_count <= TN_MAX_INPUT_FIELDS;
}

static void write_call(FILE *line, const saved_call *saved, const tn_call *run, const tn_value *attrs) {
    const tn_schema *schema = &saved->op->schema;
    if (!can_be_read_back(saved))
        fputs("# past the limits of a call list: ", line);

    fputs(schema->name, line);
    write_inputs(line, saved, run);
    for (uint32_t i = 0; schema->attrs[i]; i++) {
        if (!given(attrs[i]))
            continue;
        fprintf(line, " %s=", schema->attrs[i]->name);
        write_value(line, attrs[i]);
    }
    write_outputs(line, schema, run);
}

/* The application's locale might write 0.5 with a comma. */
char *call_line(const saved_call *saved, const tn_call *run, const tn_value *attrs) {
    char *line;
    size_t size;
    FILE *stream = open_memstream(&line, &size);
    if (!stream)
        return NULL;

    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    locale_t callers = uselocale(plain);
    write_call(stream, saved, run, attrs);
    uselocale(callers);
    freelocale(plain);

    return fclose(stream) == 0 ? line : NULL;
}
