#include "read_graph.h"

#include <search.h>
#include <string.h>

#include "../ops/onnx_op.h"

typedef struct read_value {
    onnx_value copy; /* First, so that a cast finds the rest. */
    const OrtValueInfo *original;
} read_value;

static const char *keep_text(graph_reader *reader, const char *text) {
    return copy_into(reader->memory, text, strlen(text) + 1);
}

/* Leaves the dtype 0 unless the value is a tensor. */
static void read_type(const OrtValueInfo *original, onnx_value *copy) {
    const OrtTypeInfo *type;
    const OrtTensorTypeAndShapeInfo *tensor = NULL;
    ONNXType kind;
    ONNXTensorElementDataType element;
    size_t rank;

    OrtStatus *untyped = ort->GetValueInfoTypeInfo(original, &type);
    if (untyped) {
        ort->ReleaseStatus(untyped);
        return;
    }
    ort_check(ort->GetOnnxTypeFromTypeInfo(type, &kind));
    if (kind != ONNX_TYPE_TENSOR)
        return;

    ort_check(ort->CastTypeInfoToTensorInfo(type, &tensor));
    ort_check(ort->GetTensorElementType(tensor, &element));
    ort_check(ort->GetDimensionsCount(tensor, &rank));
    copy->has_4_bits = copy->is_constant && dtype_of_4_bits(element);
    copy->dtype = copy->has_4_bits ? dtype_of_4_bits(element) : dtype_of_onnx(element);
    copy->rank = (int32_t)rank;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const onnx_value *)a)->name, ((const onnx_value *)b)->name);
}

static onnx_value *find_or_add_value(graph_reader *reader, const OrtValueInfo *original) {
    onnx_value wanted = {0};
    ort_check(ort->GetValueInfoName(original, &wanted.name));
    onnx_value *const *found = tfind(&wanted, &reader->values_by_name, compare_names);
    if (found)
        return *found;

    read_value *added = NEW(reader->memory, read_value, 1);
    added->original = original;
    added->copy.name = keep_text(reader, wanted.name);
    added->copy.index = reader->value_count++;
    ort_check(ort->ValueInfo_IsConstantInitializer(original, &added->copy.is_constant));
    read_type(original, &added->copy);
    if (!tsearch(added, &reader->values_by_name, compare_names))
        fail(TN_OUT_OF_MEMORY, "out of memory");
    return &added->copy;
}

typedef OrtStatus *count_function(const OrtNode *owner, size_t *count);
typedef OrtStatus *list_function(const OrtNode *owner, const OrtValueInfo **values, size_t count);

static onnx_value **read_values(graph_reader *reader, const OrtNode *original, count_function *count_values,
                                list_function *list_values, int32_t *count) {
    size_t length;
    ort_check(count_values(original, &length));
    const OrtValueInfo **originals = NEW(&reader->scratch, const OrtValueInfo *, length);
    ort_check(list_values(original, originals, length));

    onnx_value **values = NEW(reader->memory, onnx_value *, length);
    for (size_t i = 0; i < length; i++)
        if (originals[i])
            values[i] = find_or_add_value(reader, originals[i]);
    *count = (int32_t)length;
    return values;
}

onnx_value **read_inputs(graph_reader *reader, const OrtNode *original, int32_t *count) {
    return read_values(reader, original, ort->Node_GetNumInputs, ort->Node_GetInputs, count);
}

onnx_value **read_outputs(graph_reader *reader, const OrtNode *original, int32_t *count) {
    return read_values(reader, original, ort->Node_GetNumOutputs, ort->Node_GetOutputs, count);
}

const OrtValueInfo *original_of(const onnx_value *copy) {
    return ((const read_value *)copy)->original;
}

/* The copy is followed by a zero, which ends a string. */
static void *read_attribute_bytes(graph_reader *reader, const OrtOpAttr *original, OrtOpAttrType type,
                                  size_t *size) {
    /* A read into no room fails, and gives the size. */
    char none;
    OrtStatus *too_small = ort->ReadOpAttr(original, type, &none, 0, size);
    if (too_small)
        ort->ReleaseStatus(too_small);

    void *bytes = allocate_in(reader->memory, *size + 1);
    ort_check(ort->ReadOpAttr(original, type, bytes, *size, size));
    return bytes;
}

typedef struct tensor_attribute {
    graph_reader *reader;
    OrtValue *tensor;
    onnx_attribute *copy;
} tensor_attribute;

static void copy_element(void *argument) {
    const tensor_attribute *job = argument;
    ort_tensor found = read_tensor(job->tensor);
    job->copy->dtype = found.dtype;
    tn_tensor values = as_tensor(&found);
    if (found.dtype && tn_tensor_count(&values) == 1)
        job->copy->element = copy_into(job->reader->memory, found.data, (size_t)tn_dtype_size(found.dtype));
}

static void read_tensor_attribute(graph_reader *reader, const OrtOpAttr *original, onnx_attribute *copy) {
    tensor_attribute job = {.reader = reader, .copy = copy};
    ort_check(ort->OpAttr_GetTensorAttributeAsOrtValue(original, &job.tensor));
    tn_status status = catch_failure(copy_element, &job);
    ort->ReleaseValue(job.tensor);
    if (status != TN_OK)
        rethrow(status);
}

static void read_attribute(graph_reader *reader, const OrtOpAttr *original, onnx_attribute *copy) {
    const char *name;
    OrtOpAttrType type;
    size_t size = 0;
    ort_check(ort->OpAttr_GetName(original, &name));
    ort_check(ort->OpAttr_GetType(original, &type));
    copy->name = keep_text(reader, name);

    if (type == ORT_OP_ATTR_INT) {
        copy->value = tn_i64(*(int64_t *)read_attribute_bytes(reader, original, type, &size));
    } else if (type == ORT_OP_ATTR_FLOAT) {
        copy->value = tn_f64(*(float *)read_attribute_bytes(reader, original, type, &size));
    } else if (type == ORT_OP_ATTR_STRING) {
        copy->value = tn_string(read_attribute_bytes(reader, original, type, &size));
    } else if (type == ORT_OP_ATTR_INTS) {
        const int64_t *items = read_attribute_bytes(reader, original, type, &size);
        copy->value = tn_list(items, (uint32_t)(size / sizeof *items));
    } else if (type == ORT_OP_ATTR_TENSOR) {
        read_tensor_attribute(reader, original, copy);
    }
}

static void read_attributes(graph_reader *reader, const OrtNode *original, onnx_node *copy) {
    size_t count;
    ort_check(ort->Node_GetNumAttributes(original, &count));
    const OrtOpAttr **originals = NEW(&reader->scratch, const OrtOpAttr *, count);
    ort_check(ort->Node_GetAttributes(original, originals, count));

    copy->attribute_count = (int32_t)count;
    copy->attributes = NEW(reader->memory, onnx_attribute, count);
    for (size_t i = 0; i < count; i++)
        read_attribute(reader, originals[i], &copy->attributes[i]);
}

static void read_edges(graph_reader *reader, const OrtNode *original, onnx_node *copy) {
    onnx_value **explicit = read_inputs(reader, original, &copy->input_count);
    onnx_value **implicit = read_values(reader, original, ort->Node_GetNumImplicitInputs,
                                        ort->Node_GetImplicitInputs, &copy->implicit_count);
    copy->inputs = NEW(reader->memory, onnx_value *, copy->input_count + copy->implicit_count);
    memcpy(copy->inputs, explicit, (size_t)copy->input_count * sizeof(onnx_value *));
    memcpy(copy->inputs + copy->input_count, implicit, (size_t)copy->implicit_count * sizeof(onnx_value *));

    copy->outputs = read_outputs(reader, original, &copy->output_count);
    for (int32_t i = 0; i < copy->output_count; i++)
        if (copy->outputs[i])
            copy->outputs[i]->producer = copy;
}

static void read_node(graph_reader *reader, const OrtNode *original, onnx_node *copy) {
    const char *name, *type, *domain, *provider;
    int version;
    ort_check(ort->Node_GetName(original, &name));
    ort_check(ort->Node_GetOperatorType(original, &type));
    ort_check(ort->Node_GetDomain(original, &domain));
    ort_check(ort->Node_GetSinceVersion(original, &version));
    ort_check(ort->Node_GetEpName(original, &provider));

    /* An unnamed node takes the name of its first output. */
    read_edges(reader, original, copy);
    if (!name[0] && output_of(copy, 0))
        name = copy->outputs[0]->name;
    copy->name = keep_text(reader, name);
    copy->type = keep_text(reader, type);
    copy->domain = keep_text(reader, domain);
    copy->version = version;
    copy->has_provider = provider && provider[0];
    copy->has_cpu_provider = copy->has_provider && strcmp(provider, "CPUExecutionProvider") == 0;

    copy->op = find_onnx_op(domain, type);
    if (copy->op)
        read_attributes(reader, original, copy);
}

void read_graph(graph_reader *reader, const OrtGraph *original, onnx_graph *copy) {
    size_t count;
    ort_check(ort->Graph_GetNumNodes(original, &count));
    reader->originals = NEW(&reader->scratch, const OrtNode *, count);
    ort_check(ort->Graph_GetNodes(original, reader->originals, count));

    copy->node_count = (int32_t)count;
    copy->nodes = NEW(reader->memory, onnx_node, count);
    for (size_t i = 0; i < count; i++)
        read_node(reader, reader->originals[i], &copy->nodes[i]);
    copy->value_count = reader->value_count;
}

static void free_nothing(void *item) {
    (void)item;
}

void reader_clear(graph_reader *reader) {
    tdestroy(reader->values_by_name, free_nothing);
    arena_free(&reader->scratch);
    *reader = (graph_reader){.memory = reader->memory};
}
