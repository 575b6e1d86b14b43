#include "primitive.h"

#include <dnnl_debug.h>
#include <omp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { MAX_ARGUMENTS = 8 };

/* oneDNN takes its thread count from OpenMP's setting for the calling thread, both to create a primitive and
 * to run it. Returns the setting to put back. */
static int use_threads(int threads) {
    int previous = omp_get_max_threads();
    omp_set_num_threads(threads);
    return previous;
}

/* oneDNN locks its cache while it creates a primitive, and a child forked meanwhile would find the cache
 * locked for ever. So a fork waits for this lock. */
static pthread_mutex_t creation_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_creation(void) {
    pthread_mutex_lock(&creation_lock);
}

static void unlock_creation(void) {
    pthread_mutex_unlock(&creation_lock);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock_creation, unlock_creation, unlock_creation);
}

/* oneDNN crashes if it cannot map the code that it generates, which can happen under `ulimit -v`. */
static bool has_room_for_code(void) {
    enum { ROOM_BYTES = 32 << 20 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return true;

    void *room = mmap(NULL, ROOM_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return false;
    return munmap(room, ROOM_BYTES) == 0;
}

static int64_t scratchpad_bytes(const_dnnl_primitive_desc_t descriptor) {
    size_t bytes =
        dnnl_memory_desc_get_size(dnnl_primitive_desc_query_md(descriptor, dnnl_query_scratchpad_md, 0));
    return whole_cache_lines((int64_t)bytes);
}

dnnl_status_t primitive_create(primitive *self, dnnl_engine_t engine, int threads, describe_fn describe,
                               const void *parameters) {
    *self = (primitive){.engine = engine, .threads = threads};
    if (!has_room_for_code())
        return dnnl_out_of_memory;

    lock_creation();
    primitive_setup setup = {.engine = engine};
    dnnl_primitive_desc_t descriptor = NULL;
    int caller_threads = use_threads(threads);

    dnnl_status_t status = dnnl_primitive_attr_create(&setup.attributes);
    THEN(status, dnnl_primitive_attr_set_scratchpad_mode(setup.attributes, dnnl_scratchpad_mode_user));
    THEN(status, describe(setup, parameters, &descriptor));
    THEN(status, dnnl_primitive_create(&self->handle, descriptor));
    if (status == dnnl_success)
        self->scratch_bytes = scratchpad_bytes(descriptor);

    dnnl_primitive_desc_destroy(descriptor);
    dnnl_primitive_attr_destroy(setup.attributes);
    use_threads(caller_threads);
    unlock_creation();
    return status;
}

void primitive_destroy(primitive *self) {
    dnnl_primitive_destroy(self->handle);
    self->handle = NULL;
}

/* Memory objects and streams cannot be shared between threads, so each execution creates them anew. */
dnnl_status_t primitive_execute(const primitive *self, const argument *arguments, void *scratch) {
    dnnl_exec_arg_t list[MAX_ARGUMENTS] = {0};
    dnnl_stream_t stream = NULL;
    int count = 0;
    int caller_threads = use_threads(self->threads);
    dnnl_status_t status = dnnl_stream_create(&stream, self->engine, dnnl_stream_default_flags);

    for (const argument *next = arguments; next->id; next++) {
        if (!next->data)
            continue;
        list[count].arg = next->id;
        THEN(status, compat_memory(self->engine, next->tensor, (void *)next->data, &list[count].memory));
        count++;
    }
    if (self->scratch_bytes) {
        memory_desc bytes = vector_layout(dnnl_u8, self->scratch_bytes);
        list[count].arg = DNNL_ARG_SCRATCHPAD;
        THEN(status, compat_memory(self->engine, &bytes, scratch, &list[count].memory));
        count++;
    }

    THEN(status, dnnl_primitive_execute(self->handle, stream, count, list));
    THEN(status, dnnl_stream_wait(stream));

    for (int i = 0; i < count; i++)
        dnnl_memory_destroy(list[i].memory);
    dnnl_stream_destroy(stream);
    use_threads(caller_threads);
    return status;
}

tn_status translate_status(const tn_call *call, dnnl_status_t status, const char *operation) {
    if (status == dnnl_success)
        return TN_OK;
    if (status == dnnl_unimplemented) {
        const char *hint = call->inputs[0]->dtype == TN_BF16 ? "; bf16 needs AVX-512" : "";
        return tn_fail(call->host, TN_UNSUPPORTED, "oneDNN has no %s for this call on this CPU%s", operation,
                       hint);
    }
    tn_status failure = status == dnnl_out_of_memory ? TN_OUT_OF_MEMORY : TN_FAILED;
    return tn_fail(call->host, failure, "oneDNN's %s failed: %s", operation, dnnl_status2str(status));
}

dnnl_data_type_t type_of(tn_dtype dtype) {
    switch (dtype) {
    case TN_I8:
        return dnnl_s8;
    case TN_U8:
        return dnnl_u8;
    case TN_I32:
        return dnnl_s32;
    case TN_BF16:
        return dnnl_bf16;
    default:
        return dnnl_f32;
    }
}
