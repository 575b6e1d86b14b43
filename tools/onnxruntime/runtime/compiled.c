#include "compiled.h"

#include <stdlib.h>
#include <string.h>

#include "../ops/claim.h"
#include "../program/cache.h"
#include "read_graph.h"

typedef struct compiled {
    OrtNodeComputeInfo info; /* First, so that a cast finds the rest. */
    session *owner;
    partition source;
    program_cache programs;
} compiled;

typedef struct run {
    compiled *self;
    OrtKernelContext *kernel;
    region scratch;
    program *chosen;
    arena *borrowed;
} run;

static argument *read_arguments(run *job) {
    int32_t count = job->self->source.input_count;
    argument *arguments = NEW(&job->scratch, argument, count);
    for (int32_t i = 0; i < count; i++) {
        const OrtValue *input;
        ort_check(ort->KernelContext_GetInput(job->kernel, (size_t)i, &input));
        ort_tensor tensor = read_tensor(input);
        arguments[i] = (argument){tensor.shape, tensor.data};
    }
    return arguments;
}

static void *const *make_outputs(run *job) {
    int32_t count = job->self->source.output_count;
    void **outputs = NEW(&job->scratch, void *, count);
    for (int32_t i = 0; i < count; i++) {
        const shape *wanted = &job->chosen->output_shapes[i];
        OrtValue *output;
        ort_check(ort->KernelContext_GetOutput(job->kernel, (size_t)i, wanted->axes, (size_t)wanted->rank,
                                               &output));
        ort_check(ort->GetTensorMutableData(output, &outputs[i]));
    }
    return outputs;
}

static size_t byte_count(const value *typed, const shape *of) {
    return (size_t)(count_of(of) * tn_dtype_size(typed->dtype));
}

/* A caller may bind an output to an input's memory, to update a state in place. */
static void save_overwritten(run *job, argument *arguments, void *const *outputs) {
    const partition *source = &job->self->source;
    for (int32_t input = 0; input < source->input_count; input++) {
        size_t bytes = byte_count(source->inputs[input], &arguments[input].shape);
        for (int32_t output = 0; output < source->output_count; output++) {
            uintptr_t distance = (uintptr_t)outputs[output] - (uintptr_t)arguments[input].data;
            if (distance < bytes ||
                -distance < byte_count(source->outputs[output], &job->chosen->output_shapes[output]))
                arguments[input].data = region_copy(&job->scratch, arguments[input].data, bytes);
        }
    }
}

static void run_partition(void *untyped) {
    run *job = untyped;
    compiled *self = job->self;
    argument *arguments = read_arguments(job);
    cache_get(&self->programs, self->owner, &self->source, arguments, &job->scratch, &job->chosen);
    arena_borrow(&self->owner->arenas, &self->owner->tenon, job->chosen->arena_bytes, &job->borrowed);
    void *const *outputs = make_outputs(job);
    save_overwritten(job, arguments, outputs);
    program_run(job->chosen, arguments, outputs, job->borrowed);
}

static OrtStatus *compute(OrtNodeComputeInfo *info, void *state, OrtKernelContext *kernel) {
    (void)state;
    run job = {.self = (compiled *)info, .kernel = kernel};
    tn_status status = guarded(run_partition, &job);
    if (job.borrowed)
        arena_return(&job.self->owner->arenas, job.borrowed);
    program_release(job.chosen);
    region_free(&job.scratch);
    return ort_status(status);
}

static OrtStatus *create_state(OrtNodeComputeInfo *info, OrtNodeComputeContext *context, void **state) {
    (void)context;
    *state = info;
    return NULL;
}

static void release_state(OrtNodeComputeInfo *info, void *state) {
    (void)info, (void)state;
}

/* The partitions of one graph often share weights. */
typedef struct kept_weight {
    struct kept_weight *next;
    const value *first_use;
} kept_weight;

typedef struct compile_job {
    session *owner;
    const OrtGraph **graphs;
    const OrtNode **fused_nodes;
    size_t count;
    OrtNodeComputeInfo **infos;
    graph_reader reader;
    kept_weight *kept;
} compile_job;

static void release_value(void *shared) {
    ort->ReleaseValue(shared);
}

/* ONNX Runtime drops its initializers once the session is made, and copying them would double the model until
 * then. A sequence shares the ownership of its elements. */
static lent_values share_initializer(const OrtValue *initializer, const value *constant) {
    tn_tensor values = tensor_at(read_tensor(initializer).data, constant->dtype, &constant->shape, NULL);
    /* Data in a file of its own is mapped at whatever offset it has there. */
    if ((uintptr_t)values.data % (uintptr_t)tn_dtype_size(values.dtype) != 0) {
        size_t bytes = byte_count(constant, &constant->shape);
        values.data = memcpy(allocate_or_fail(bytes), values.data, bytes);
        return (lent_values){values, free, values.data};
    }
    OrtValue *sequence;
    ort_check(ort->CreateValue(&initializer, 1, ONNX_TYPE_SEQUENCE, &sequence));
    return (lent_values){values, release_value, sequence};
}

static void keep_weight(compile_job *job, value *constant, const OrtValue *initializer) {
    session *owner = job->owner;
    for (const kept_weight *each = job->kept; each && !constant->weight; each = each->next)
        if (strcmp(each->first_use->name, constant->name) == 0)
            constant->weight = each->first_use->weight;
    if (constant->weight)
        return;
    constant->weight =
        weight_create(&owner->tenon, &owner->weights, share_initializer(initializer, constant));
    kept_weight added = {job->kept, constant};
    job->kept = region_copy(&owner->memory, &added, sizeof added);
}

static void keep_initializer(compile_job *job, value *constant) {
    const OrtValue *initializer = initializer_of(constant);
    ort_tensor tensor = read_tensor(initializer);
    constant->shape = tensor.shape;
    if (count_of(&tensor.shape) > SMALL_COUNT && !constant->decides_shape)
        keep_weight(job, constant, initializer);
    else
        constant->data = region_copy(&job->owner->memory, tensor.data, byte_count(constant, &tensor.shape));
}

static void read_partition(compile_job *job, size_t index, partition *source) {
    records *all = &job->owner->records;
    read_graph(&job->reader, job->graphs[index], &source->graph);
    source->inputs = read_inputs(&job->reader, job->fused_nodes[index], &source->input_count);
    source->outputs = read_outputs(&job->reader, job->fused_nodes[index], &source->output_count);
    source->graph.value_count = job->reader.value_count;
    for (int32_t i = 0; i < source->input_count; i++)
        source->inputs[i]->is_constant = false;
    mark_shape_values(&source->graph);
    all->partitions++;
    for (node *each = source->graph.nodes; each < source->graph.nodes + source->graph.node_count; each++) {
        each->record = record_claimed(all, each, all->partitions);
        for (int32_t i = 0; i < each->input_count; i++) {
            value *input = each->inputs[i];
            if (input && input->is_constant && !input->data && !input->weight)
                keep_initializer(job, input);
        }
    }
    reader_clear(&job->reader);
}

static void compile_all(void *untyped) {
    compile_job *job = untyped;
    for (size_t i = 0; i < job->count; i++) {
        compiled *created = NEW(&job->owner->memory, compiled, 1);
        *created = (compiled){.info = {API_VERSION, create_state, compute, release_state},
                              .owner = job->owner,
                              .programs = {.lock = PTHREAD_MUTEX_INITIALIZER}};
        read_partition(job, i, &created->source);
        job->infos[i] = &created->info;
    }
}

tn_status compile_partitions(session *owner, const OrtGraph **graphs, const OrtNode **fused_nodes,
                             size_t count, OrtNodeComputeInfo **infos) {
    compile_job job = {owner, graphs, fused_nodes, count, infos, .reader = {.memory = &owner->memory}};
    tn_status status = with_session_locked(owner, compile_all, &job);
    reader_clear(&job.reader);
    return status;
}

void release_partition(OrtNodeComputeInfo *info) {
    cache_clear(&((compiled *)info)->programs);
}
