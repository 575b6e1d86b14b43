#include "read_listing.h"

static void require(bool is_read) {
    if (!is_read || PyErr_Occurred())
        fail(TN_FAILED, "a listing cannot be read");
}

static int32_t length_of(PyObject *tuple) {
    const Py_ssize_t length = PyTuple_Size(tuple);
    require(length >= 0 && length <= INT32_MAX);
    return (int32_t)length;
}

int64_t *read_integers(PyObject *integers, arena *memory) {
    const int32_t count = length_of(integers);
    int64_t *items = NEW(memory, int64_t, count);
    for (int32_t i = 0; i < count; i++)
        items[i] = PyLong_AsLongLong(PyTuple_GetItem(integers, i));
    require(true);
    return items;
}

/* A size that each run is given is written as (index,). */
static listed_size *read_sizes(PyObject *written, arena *memory) {
    const int32_t count = length_of(written);
    listed_size *sizes = NEW(memory, listed_size, count);
    for (int32_t i = 0; i < count; i++) {
        PyObject *size = PyTuple_GetItem(written, i);
        sizes[i].is_given = PyTuple_Check(size);
        sizes[i].value = PyLong_AsLongLong(sizes[i].is_given ? PyTuple_GetItem(size, 0) : size);
    }
    return sizes;
}

/* (name, type, value). Any value but a string or a list is written as its 64 bits. */
static tn_attr read_attr(PyObject *written, arena *memory) {
    const char *name, *text;
    unsigned type;
    PyObject *value;
    require(PyArg_ParseTuple(written, "sIO", &name, &type, &value));

    tn_attr attr = {format_into(memory, "%s", name), {.type = type}};
    if (type == TN_VALUE_STRING) {
        require(PyArg_Parse(value, "s", &text));
        attr.value = tn_string(copy_into(memory, text, strlen(text) + 1));
    } else if (type == TN_VALUE_LIST) {
        attr.value = tn_list(read_integers(value, memory), (uint32_t)length_of(value));
    } else {
        attr.value.u = PyLong_AsUnsignedLongLongMask(value);
    }
    return attr;
}

/* The name is the schema's own, and so outlives the session's records. */
static operation read_operation(engine *tenon, const char *name, PyObject *written_attrs, arena *memory) {
    const tn_schema *schema;
    check(tn_schema_lookup(tenon->context, name, &schema));

    const int32_t count = length_of(written_attrs);
    tn_attr *attrs = NEW(memory, tn_attr, count);
    for (int32_t i = 0; i < count; i++)
        attrs[i] = read_attr(PyTuple_GetItem(written_attrs, i), memory);
    return (operation){schema->name, attrs, (uint32_t)count,
                       .vendors_schema = strchr(name, '.') ? schema : NULL};
}

/* (kind, origin, dtype, operands, sizes, operator, attributes, weight). The origin and the weight are
 * addresses, or 0. */
static instruction read_instruction(engine *tenon, PyObject *written, arena *memory) {
    int kind;
    unsigned dtype;
    unsigned long long origin, values;
    PyObject *operands, *sizes, *attrs;
    const char *op;
    require(PyArg_ParseTuple(written, "iKIOOzOK", &kind, &origin, &dtype, &operands, &sizes, &op, &attrs,
                             &values));

    instruction read = {.kind = (instruction_kind)kind,
                        .origin = origin ? (source_record *)(uintptr_t)origin : NEW(memory, source_record, 1),
                        .dtype = dtype,
                        .operand_count = length_of(operands),
                        .size_count = length_of(sizes),
                        .operands = read_integers(operands, memory),
                        .sizes = read_sizes(sizes, memory),
                        .values = (weight *)(uintptr_t)values};
    if (op)
        read.op = read_operation(tenon, op, attrs, memory);
    require(true);
    return read;
}

listing *read_listing(engine *tenon, PyObject *written, arena *memory) {
    listing *read = NEW(memory, listing, 1);
    PyObject *written_instructions, *outputs;
    require(PyArg_ParseTuple(written, "OOi", &written_instructions, &outputs, &read->size_count));

    read->instruction_count = length_of(written_instructions);
    instruction *instructions = NEW(memory, instruction, read->instruction_count);
    for (int32_t i = 0; i < read->instruction_count; i++)
        instructions[i] = read_instruction(tenon, PyTuple_GetItem(written_instructions, i), memory);

    read->instructions = instructions;
    read->outputs = read_integers(outputs, memory);
    read->source.output_count = length_of(outputs);
    describe_listing(read, memory);
    return read;
}
