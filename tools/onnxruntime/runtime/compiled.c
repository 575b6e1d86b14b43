#include "compiled.h"

#include "../ops/claim.h"
#include "../ops/repack.h"
#include "../ops/trace_graph.h"
#include "graph/run/graph.h"
#include "initializers.h"
#include "read_graph.h"
#include "thread_pool.h"

typedef struct compiled_partition {
    OrtNodeComputeInfo info; /* First, so that a cast finds the rest. */
    session *owner;
    onnx_partition source;
    size_t *input_indices; /* ONNX Runtime's index for each input of `source`. */
    passed_initializers passed;
    atomic_bool has_constants; /* The first run has read the passed initializers, and repacked. */
    graph *runnable;
} compiled_partition;

typedef struct run_job {
    compiled_partition *self;
    OrtKernelContext *kernel;
    arena scratch;
} run_job;

static void check_graph(tn_status status) {
    if (status != TN_OK)
        rethrow(status);
}

static const tn_tensor *read_arguments(run_job *job) {
    int32_t count = job->self->source.common.input_count;
    ort_tensor *given = NEW(&job->scratch, ort_tensor, count);
    tn_tensor *inputs = NEW(&job->scratch, tn_tensor, count);
    for (int32_t i = 0; i < count; i++) {
        const OrtValue *input;
        ort_check(ort->KernelContext_GetInput(job->kernel, job->self->input_indices[i], &input));
        given[i] = read_tensor(input);
        inputs[i] = as_tensor(&given[i]);
    }
    return inputs;
}

/* A caller may have bound an output to an input's memory, to update a state in place. */
static const tn_tensor *make_outputs(run_job *job, const tn_tensor *inputs) {
    int32_t count = job->self->source.common.output_count;
    tn_output_shape *wanted = NEW(&job->scratch, tn_output_shape, count);
    tn_tensor *outputs = NEW(&job->scratch, tn_tensor, count);
    check_graph(graph_output_shapes(job->self->runnable, inputs, wanted));

    for (int32_t i = 0; i < count; i++) {
        OrtValue *output;
        pthread_mutex_lock(&job->self->owner->brief_lock);
        OrtStatus *status = ort->KernelContext_GetOutput(job->kernel, (size_t)i, wanted[i].shape,
                                                         (size_t)wanted[i].rank, &output);
        pthread_mutex_unlock(&job->self->owner->brief_lock);
        ort_check(status);

        outputs[i] = tn_tensor_of(NULL, wanted[i].dtype, wanted[i].rank, wanted[i].shape);
        ort_check(ort->GetTensorMutableData(output, &outputs[i].data));
    }
    return outputs;
}

static void complete_constants(void *untyped) {
    run_job *job = untyped;
    compiled_partition *self = job->self;
    if (self->has_constants)
        return;

    read_passed_initializers(self->owner, job->kernel, &self->passed, &job->scratch);
    self->passed.count = 0;
    repack_constants(self->owner, &self->source.graph, &job->scratch);
    self->has_constants = true;
}

static void run_partition(void *untyped) {
    run_job *job = untyped;
    compiled_partition *self = job->self;
    if (!self->has_constants)
        check_graph(with_session_locked(self->owner, complete_constants, job));

    const tn_tensor *inputs = read_arguments(job);
    check_graph(graph_run(self->runnable, inputs, make_outputs(job, inputs), NULL));
}

static OrtStatus *compute(OrtNodeComputeInfo *info, void *state, OrtKernelContext *kernel) {
    (void)state;
    run_job job = {.self = (compiled_partition *)info, .kernel = kernel};
    borrow_thread_pool(kernel);
    tn_status status = catch_failure(run_partition, &job);
    borrow_thread_pool(NULL);

    arena_free(&job.scratch);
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

typedef struct compile_job {
    compile_batch batch;
    const OrtGraph **graphs;
    const OrtNode **fused_nodes;
    size_t count;
    OrtNodeComputeInfo **infos;
    graph_reader reader;
} compile_job;

/* Splits the fused node's inputs into passed initializers and the partition's real inputs. */
static void split_inputs(compile_job *job, const OrtNode *fused, compiled_partition *created) {
    arena *memory = &created->owner->memory;
    onnx_partition *source = &created->source;
    int32_t count;
    source->inputs = read_inputs(&job->reader, fused, &count);
    created->input_indices = NEW(memory, size_t, count);
    created->passed.items = NEW(memory, passed_initializer, count);

    for (size_t index = 0; index < (size_t)count; index++) {
        onnx_value *input = source->inputs[index];
        if (input->is_constant) {
            created->passed.items[created->passed.count++] = (passed_initializer){input, .input = index};
        } else {
            created->input_indices[source->common.input_count] = index;
            source->inputs[source->common.input_count++] = input;
        }
    }
}

static void read_partition(compile_job *job, size_t index, compiled_partition *created) {
    records *table = &created->owner->records;
    onnx_partition *source = &created->source;
    read_graph(&job->reader, job->graphs[index], &source->graph);
    split_inputs(job, job->fused_nodes[index], created);
    source->outputs = read_outputs(&job->reader, job->fused_nodes[index], &source->common.output_count);
    source->graph.value_count = job->reader.value_count;
    for (int32_t i = 0; i < source->common.output_count; i++)
        source->outputs[i]->is_output = true;
    mark_read_values(&source->graph);

    table->partitions++;
    for (onnx_node *each = source->graph.nodes; each < source->graph.nodes + source->graph.node_count;
         each++) {
        each->record = record_claimed(table, each->name, each->type, table->partitions);
        each->record->dtype = each->outputs[0]->dtype;
    }

    describe_partition(source, &created->owner->memory);
    read_initializers(&job->batch, job->graphs[index], &source->graph, &created->passed);
    reader_clear(&job->reader);
}

static void compile_all(void *untyped) {
    compile_job *job = untyped;
    session *owner = job->batch.owner;
    for (size_t i = 0; i < job->count; i++) {
        compiled_partition *created = NEW(&owner->memory, compiled_partition, 1);
        *created =
            (compiled_partition){.info = {API_VERSION, create_state, compute, release_state}, .owner = owner};
        read_partition(job, i, created);
        job->infos[i] = &created->info;
    }
}

tn_status compile_partitions(session *owner, const OrtGraph **graphs, const OrtNode **fused_nodes,
                             size_t count, OrtNodeComputeInfo **infos) {
    compile_job job = {
        {.owner = owner}, graphs, fused_nodes, count, infos, .reader = {.memory = &owner->memory}};
    tn_status status = with_session_locked(owner, compile_all, &job);
    reader_clear(&job.reader);
    arena_free(&job.batch.scratch);

    for (size_t i = 0; i < count && status == TN_OK; i++) {
        compiled_partition *created = (compiled_partition *)infos[i];
        status = graph_create(owner, &created->source.common, &created->runnable);
    }
    return status;
}

void release_partition(OrtNodeComputeInfo *info) {
    graph_destroy(((compiled_partition *)info)->runnable);
}
