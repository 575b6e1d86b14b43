#include "provider.h"

#include <stdlib.h>
#include <string.h>

#include "../ops/claim.h"
#include "compiled.h"
#include "options.h"
#include "read_graph.h"
#include "report.h"
#include "watched_files.h"

typedef struct provider {
    OrtEp table; /* First, so that a cast finds the rest. */
    session shared;
    bool has_begun;
    arena memory; /* For the options. */
    provider_options options;
    watched_files mapped_weights;
} provider;

static session *session_of(OrtEp *table) {
    return &((provider *)table)->shared;
}

static const char *get_name(const OrtEp *table) {
    (void)table;
    return PROVIDER_NAME;
}

/* One call of GetCapability, in which ONNX Runtime offers a graph. */
typedef struct offer {
    provider *self;
    const OrtGraph *original;
    OrtEpGraphSupportInfo *answer;
    graph_reader reader;
} offer;

/* Claims the nodes of a stage as one partition. Returns whether the stage has any nodes. */
static bool take_stage(offer *job, const onnx_graph *offered, const claim *claims, int32_t stage,
                       const OrtNode **taken) {
    const OrtNodeFusionOptions options = {.ort_version_supported = API_VERSION,
                                          .drop_constant_initializers =
                                              !job->self->options.keeps_initializers};

    size_t count = 0;
    for (int32_t i = 0; i < offered->node_count; i++)
        if (!claims[i].unsupported_reason && claims[i].stage == stage)
            taken[count++] = job->reader.originals[i];
    if (count > 0)
        ort_check(ort->GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(job->answer, taken, count, &options));
    return count > 0;
}

static void answer_offer(void *argument) {
    offer *job = argument;
    onnx_graph offered;
    read_graph(&job->reader, job->original, &offered);
    session *owner = &job->self->shared;
    const claim *claims =
        claim_nodes(&owner->tenon, &offered, &job->self->options.claiming, job->reader.memory);

    for (int32_t i = 0; i < offered.node_count; i++)
        if (claims[i].unsupported_reason && !offered.nodes[i].has_provider)
            record_unclaimed(&owner->records, offered.nodes[i].name, offered.nodes[i].type,
                             claims[i].unsupported_reason);
    watch_uncopied_weights(&job->self->mapped_weights, job->original, &offered, claims);

    const OrtNode **taken = NEW(job->reader.memory, const OrtNode *, offered.node_count);
    int32_t stage = 0;
    while (take_stage(job, &offered, claims, stage, taken))
        stage++;
}

static OrtStatus *get_capability(OrtEp *table, const OrtGraph *original, OrtEpGraphSupportInfo *answer) {
    arena memory = {0};
    offer job = {(provider *)table, original, answer, .reader = {.memory = &memory}};
    tn_status status = with_session_locked(session_of(table), answer_offer, &job);
    reader_clear(&job.reader);
    arena_free(&memory);
    return ort_status(status);
}

static OrtStatus *compile(OrtEp *table, const OrtGraph **graphs, const OrtNode **fused_nodes, size_t count,
                          OrtNodeComputeInfo **infos, OrtNode **context_nodes) {
    (void)context_nodes;
    return ort_status(compile_partitions(session_of(table), graphs, fused_nodes, count, infos));
}

static void release_infos(OrtEp *table, OrtNodeComputeInfo **infos, size_t count) {
    (void)table;
    for (size_t i = 0; i < count; i++)
        if (infos[i])
            release_partition(infos[i]);
}

static OrtStatus *on_run_start(OrtEp *table, const OrtRunOptions *options) {
    (void)options;
    return ort_status(check_watched_files(&((provider *)table)->mapped_weights));
}

/* Every provider of the session gets every key. */
static OrtStatus *set_dynamic_options(OrtEp *table, const char *const *keys, const char *const *values,
                                      size_t count) {
    session *owner = session_of(table);
    tn_status status = TN_OK;
    for (size_t i = 0; i < count && status == TN_OK; i++)
        if (strcmp(keys[i], "tenon.report") == 0)
            status = write_report(owner, values[i]);
        else if (strcmp(keys[i], "tenon.missing_kernels") == 0)
            status = write_missing_kernels(owner, values[i]);
    return ort_status(status);
}

typedef struct setup {
    const OrtSessionOptions *options;
    OrtKeyValuePairs *entries;
    provider *created;
} setup;

static void set_up(void *argument) {
    setup *job = argument;
    set_failure_subject(PROVIDER_NAME);
    job->created = allocate_or_fail(sizeof(provider));
    *job->created = (provider){
        .table = {.ort_version_supported = API_VERSION,
                  .GetName = get_name,
                  .GetCapability = get_capability,
                  .Compile = compile,
                  .ReleaseNodeComputeInfos = release_infos,
                  .SetDynamicOptions = set_dynamic_options,
                  .OnRunStart = on_run_start},
    };

    provider *created = job->created;
    ort_check(ort->GetSessionOptionsConfigEntries(job->options, &job->entries));
    created->options = read_options(job->entries, &created->memory);

    created->has_begun = true;
    tn_status status = session_begin(&created->shared, created->options.backends, &created->options.context);
    if (status != TN_OK)
        rethrow(status);
    created->shared.disabled_passes = created->options.disabled_passes;
    created->shared.waits_after_calls = created->options.profiles;
}

OrtStatus *provider_create(const OrtSessionOptions *options, OrtEp **created) {
    setup job = {.options = options};
    tn_status status = catch_failure(set_up, &job);
    if (job.entries)
        ort->ReleaseKeyValuePairs(job.entries);

    if (status == TN_OK)
        *created = &job.created->table;
    else if (job.created)
        provider_destroy(&job.created->table);
    return ort_status(status);
}

void provider_destroy(OrtEp *destroyed) {
    provider *self = (provider *)destroyed;
    stop_watching(&self->mapped_weights);
    if (self->has_begun)
        session_end(&self->shared);
    arena_free(&self->memory);
    free(self);
}
