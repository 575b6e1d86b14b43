#include "graph.h"

#include <stdlib.h>

#include "cache.h"
#include "execute.h"
#include "spill.h"

struct graph {
    graph_cache cache;
};

/* ---- Making and destroying ---- */

typedef struct creation {
    graph_cache cache;
    graph *created;
} creation;

static void create(void *untyped) {
    creation *job = untyped;
    session *owner = job->cache.owner;
    job->created = allocate_or_fail(sizeof(graph));
    job->created->cache = job->cache;
    job->created->cache.next = owner->caches;
    owner->caches = &job->created->cache;
}

tn_status graph_create(session *owner, const graph_source *source, graph **created) {
    creation job = {.cache = {.owner = owner, .source = source}};
    tn_status status = with_session_locked(owner, create, &job);
    *created = job.created;
    return status;
}

static void destroy(void *untyped) {
    graph_cache *cache = &((graph *)untyped)->cache;
    graph_cache **link = &cache->owner->caches;
    while (*link != cache)
        link = &(*link)->next;
    *link = cache->next;
    cache_clear(cache);
    free(untyped);
}

void graph_destroy(graph *self) {
    if (self)
        with_session_locked(self->cache.owner, destroy, self);
}

/* ---- Running ---- */

typedef struct run {
    graph_cache *cache;
    const tn_tensor *inputs, *outputs;
    void *stream;
    tn_output_shape *shapes;

    arena scratch;
    run_key key;
    program *bound;
    workspace *borrowed;
    capture_set *captures;

    prober asker;
    demand pending;
    spills spilled;
    int64_t generation; /* The session's, when the latest attempt began. */
    bool may_try_again;
} run;

static void locked(run *self, void (*work)(void *self)) {
    tn_status status = with_session_locked(self->cache->owner, work, self);
    if (status != TN_OK)
        rethrow(status);
}

static void shapes_of_new_inputs(void *untyped) {
    run *self = untyped;
    find_output_shapes(self->cache, &self->key, &self->scratch, self->shapes);
}

static void find_shapes(void *untyped) {
    run *self = untyped;
    self->key = make_key(&self->cache->owner->tenon, self->cache->source, self->inputs, NULL, &self->scratch);
    if (!cached_output_shapes(self->cache, &self->key, self->shapes))
        locked(self, shapes_of_new_inputs);
}

tn_status graph_output_shapes(graph *self, const tn_tensor *inputs, tn_output_shape *shapes) {
    run job = {.cache = &self->cache, .inputs = inputs, .shapes = shapes};
    tn_status status = catch_failure(find_shapes, &job);
    arena_free(&job.scratch);
    return status;
}

static void note_device(const tn_tensor *tensors, int32_t count, tn_device *found) {
    for (const tn_tensor *each = tensors; each < tensors + count; each++) {
        if (is_on_host(each))
            continue;
        if (found->type != TN_DEVICE_CPU && !same_device(*found, each->device))
            invalid("a run has one stream, so its tensors can be on only one device besides the host");
        *found = each->device;
    }
}

static callers_stream stream_of(const run *self) {
    tn_device device = {.type = TN_DEVICE_CPU};
    note_device(self->inputs, self->cache->source->input_count, &device);
    note_device(self->outputs, self->cache->source->output_count, &device);
    return (callers_stream){device, device.type == TN_DEVICE_CPU ? NULL : self->stream};
}

static void bind_new_key(void *untyped) {
    run *self = untyped;
    self->bound = add_program(self->cache, &self->key, &self->asker);
}

static void release_held_plans(void *untyped) {
    prober_release(&((run *)untyped)->asker);
}

/* Gets all that may find a device full. */
static void acquire(void *untyped) {
    run *self = untyped;
    session *owner = self->cache->owner;
    self->generation = owner->generation;
    self->pending.device = HOST;
    self->borrowed = workspace_borrow(&owner->workspaces, stream_of(self));

    self->bound = cached_program(self->cache, &self->key);
    if (!self->bound)
        locked(self, bind_new_key);

    /* Growing the workspace for another program loses its contents. */
    if (self->borrowed->filled_for != self->bound->number)
        self->borrowed->filled_for = 0;
    workspace_reserve(self->borrowed, &owner->tenon, self->bound->compiled->devices, self->bound->sizes,
                      &self->pending);
}

static void let_go(run *self) {
    session *owner = self->cache->owner;
    if (self->captures)
        capture_set_return(owner, &self->bound->capture_sets, self->captures);
    workspace_return(&owner->workspaces, &owner->tenon, self->borrowed);
    program_release(self->bound);
    self->borrowed = NULL;
    self->bound = NULL;
}

/* If another run has spilled meanwhile, that may have made the room. */
static void make_room(void *untyped) {
    run *self = untyped;
    session *owner = self->cache->owner;
    self->may_try_again =
        self->generation != owner->generation || spill(owner, &self->asker, &self->key, &self->spilled);
}

static void keep(void *untyped) {
    run *self = untyped;
    keep_spills(self->cache->owner, &self->spilled);
}

static void undo(void *untyped) {
    run *self = untyped;
    undo_spills(self->cache->owner, &self->spilled);
}

static void acquire_or_spill(run *self) {
    for (;;) {
        tn_status status = catch_failure(acquire, self);
        if (status == TN_OK)
            break;

        let_go(self);
        self->may_try_again = false;
        if (status == TN_OUT_OF_MEMORY && self->pending.device != HOST)
            with_session_locked(self->cache->owner, make_room, self);
        if (self->may_try_again)
            continue;

        if (self->spilled.nodes)
            locked(self, undo);
        rethrow(status);
    }

    if (self->spilled.devices)
        locked(self, keep);
}

static void run_graph(void *untyped) {
    run *self = untyped;
    session *owner = self->cache->owner;
    self->key = make_key(&owner->tenon, self->cache->source, self->inputs, self->outputs, &self->scratch);
    self->asker = (prober){
        .tenon = &owner->tenon, .plans = &owner->plans, .scratch = &self->scratch, .pending = &self->pending};
    acquire_or_spill(self);
    if (self->asker.held)
        locked(self, release_held_plans);

    run_memory memory = {self->cache->source, self->inputs, self->outputs, self->borrowed};
    if (self->bound->can_replay)
        self->captures = capture_set_borrow(owner, &self->bound->capture_sets, &memory, &self->scratch);
    execute(self->bound, &memory, self->captures);
}

tn_status graph_run(graph *self, const tn_tensor *inputs, const tn_tensor *outputs, void *stream) {
    run job = {.cache = &self->cache, .inputs = inputs, .outputs = outputs, .stream = stream};
    tn_status status = catch_failure(run_graph, &job);
    if (job.asker.held)
        with_session_locked(self->cache.owner, release_held_plans, &job);
    let_go(&job);
    arena_free(&job.scratch);
    return status;
}
