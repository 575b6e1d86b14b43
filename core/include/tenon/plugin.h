/* The backend ABI. A plugin exports tn_plugin_entry and nothing else, and never links to libtenon.
 *
 * The core validates every call first, so a kernel checks nothing. No function here may print, exit or abort:
 * it reports through tn_fail or the host's log. */
#ifndef TENON_PLUGIN_H
#define TENON_PLUGIN_H

#include <stdarg.h>
#include <stdio.h>

#include <tenon/operator.h>
#include <tenon/params.h>
#include <tenon/precision.h>
#include <tenon/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TN_ABI_VERSION 1

/* Whether a struct from the host is new enough to have `field`. Those of ABI 1 are always there. */
#define TN_HAS_FIELD(type, pointer, field)                                                                   \
    ((pointer)->size >= offsetof(type, field) + sizeof((pointer)->field))

/* The host's services to one instance. Valid from create until destroy returns, on any thread. */
struct tn_host {
    uint32_t size;
    uint32_t abi_version;
    const char *name; /* The backend's name, from its ini section. */

    void (*log)(const tn_host *host, int32_t level, const char *message);

    /* Gives the reason for the status about to be returned. Call it on the thread that the host called you
     * on, not from a task. The text is copied. */
    void (*set_error)(const tn_host *host, const char *message);

    /* The value of `option.NAME` in the ini section, or NULL. "isa" is the ISA ceiling. */
    const char *(*option)(const tn_host *host, const char *name);

    /* The thread budget, at least 1. It never rises, and falls to 1 in a forked child. */
    int32_t (*threads)(const tn_host *host);

    /* Runs tasks 0 to count - 1 and waits for them. Worker indices are below the budget. A nested loop runs
     * inline, as the enclosing worker. */
    void (*parallel_for)(const tn_host *host, int64_t count, tn_task_fn task, void *argument);

    /* A further service by name, or NULL. ABI 1 defines none. */
    const void *(*extension)(const tn_host *host, const char *name);
};

typedef struct tn_kernel tn_kernel;

/* One call of an operator. Operands are in schema order, and <tenon/params.h> gives the order of `params`.
 *
 * Every tensor has strides. An optional operand that is absent is NULL, and so is an input that the core has
 * resolved into params. At least one output is not empty. During prepare, `data`, `stream`, `plan`,
 * `workspace` and run-time params are zero. */
struct tn_call {
    uint32_t size;
    uint32_t input_count;
    uint32_t output_count;
    uint32_t param_count;
    const tn_host *host;
    void *instance;
    const void *kernel_data; /* The kernel's `data`. */
    const tn_tensor *const *inputs;
    const tn_tensor *const *outputs;
    const tn_value *params;
    tn_device device;
    void *stream;     /* The caller's native stream. NULL is the device's default. */
    const void *plan; /* From prepare. Shared between threads: never write to it without a lock. */

    /* On `device`, 64-byte aligned and uninitialised. It is this call's alone until the work that it has put
     * on `stream` is done. */
    void *workspace;
};

/* A backend's own form of a constant input, such as packed weights. The host makes it when the backend has
 * won the call, and keeps it for every later plan that asks for the same name, bytes and view of the
 * constant. */
typedef struct tn_form tn_form;
struct tn_form {
    uint32_t size;
    uint32_t input;
    const char *name; /* Of at most 63 characters. It is copied. */
    uint64_t bytes;

    /* Required. Fills `memory`, which is on the call's device and 64-byte aligned. `call` has its plan and
     * the data of this input, and no other data or workspace. On a device, use the default stream. */
    tn_status (*pack)(const tn_call *call, const tn_form *form, void *memory);

    /* Optional. Writes every element of `values`, which is laid out like the input, with its original bits.
     * With this the host can let go of the original, so that a model's weights are in memory only once. */
    tn_status (*unpack)(const tn_host *host, void *instance, const tn_form *form, const void *memory,
                        const tn_tensor *values);

    /* Optional. Called before the host frees the memory, if pack succeeded. */
    void (*release)(const tn_host *host, void *instance, const tn_form *form, void *memory);
};

/* What prepare gives back. The host zeroes the results first. */
typedef struct tn_prepared tn_prepared;
struct tn_prepared {
    uint32_t size;
    uint32_t flags; /* TN_KERNEL_WAITS, if that holds for this plan only. */
    void *plan;
    uint64_t workspace_size;

    /* Sets `plan` to zeroed, 64-byte aligned host memory that the host frees after release, and returns it.
     * Returns NULL when out of memory. A second call frees the first block. */
    void *(*allocate_plan)(tn_prepared *prepared, uint64_t bytes);

    /* Tenon 1.0 has neither of these, so ask through tn_input_is_constant. */
    uint64_t constant_inputs; /* Bit i: input i never changes. */

    /* For a constant input. In every run, that input's `data` is then the form's memory, with no byte_offset.
     * Without a form, a constant is an ordinary input. */
    tn_status (*use_form)(tn_prepared *prepared, const tn_form *form);

    /* Tenon 1.0 and 1.1 have neither of these, so go through tn_declare_precision and
     * tn_may_reduce_precision. */
    const tn_precision *precision; /* The host copies it after prepare has returned. NULL declares nothing. */
    int32_t (*may_reduce_precision)(tn_prepared *prepared);
};

static inline int tn_input_is_constant(const tn_prepared *prepared, uint32_t input) {
    return TN_HAS_FIELD(tn_prepared, prepared, use_form) && prepared->constant_inputs >> input & 1;
}

/* A core skips a kernel with a low flag that it does not know, and ignores such a high flag (from 1 << 16).
 */
enum {
    TN_KERNEL_CONTIGUOUS = 1,  /* The core refuses, for this kernel, any operand that is not row-major. */
    TN_KERNEL_ALIGNED = 2,     /* Makes Tenon 1.0 and 1.1, which ignore `alignment`, skip the kernel. */
    TN_KERNEL_WAITS = 1 << 16, /* Run waits for the stream instead of only enqueuing. */

    /* For gather and gather_nd on a device: run itself fails on an index that is out of range, as on the
     * host. Without this flag the core checks the indices first, which takes a copy to the host and a wait.
     */
    TN_KERNEL_CHECKS_INDICES = 1 << 17
};

enum { TN_MAX_ALIGNMENT = 4096 };

/* Several kernels may serve one operator and dtype. They are tried in the order of the list. */
struct tn_kernel {
    uint32_t size;
    uint32_t version; /* Of the operator. The kernel gets only calls that this version can express. */
    const char *op;
    const tn_dtype *dtypes; /* Zero-terminated. Those of the operator's schema that it takes. */
    uint64_t flags;

    /* Required. Called from many threads at once. An output is either exactly an input, where the schema
     * allows that, or apart from every other operand. No byte outside an operand's elements may be written,
     * and none past its last element read. */
    tn_status (*run)(const tn_call *call);

    /* Optional; the default accepts every call. TN_UNSUPPORTED, with a reason, sends the call to the next
     * backend. Any other error ends it. Keep no pointer into `call`. */
    tn_status (*prepare)(const tn_call *call, tn_prepared *prepared);

    /* Optional. Called once for each prepare that succeeded, when no run uses the plan. On a device, the work
     * that its runs have enqueued may not have ended. */
    void (*release)(const tn_host *host, void *instance, void *plan);

    const void *data; /* Optional. Lets one function serve several kernels. */

    /* Optional: a power of two, up to TN_MAX_ALIGNMENT. In run, each operand's first element then lies at a
     * multiple of so many bytes, or on a device with handles at such a byte_offset. The core copies an
     * operand that does not. This does not apply to a form or to its `pack`. Set TN_KERNEL_ALIGNED with it.
     */
    uint32_t alignment;
    uint32_t reserved; /* 0. */
};

enum {
    TN_PLUGIN_REFERENCE = 1, /* For cpu_ref. The references of vendors' operators count as its kernels. */

    /* No plan remembers the address or the values of a constant. So calls that differ only in their
     * constants, as a model's layers do, may share one prepare. */
    TN_PLUGIN_SHARES_PLANS = 2
};

typedef struct tn_plugin {
    uint32_t size;
    uint32_t abi_version;
    const char *version;             /* Optional. The plugin's own, for people. */
    const char *device;              /* Optional; the default is "cpu". The ini section must agree. */
    const tn_kernel *const *kernels; /* NULL-terminated. */

    /* Optional. One instance per context and ini section. Return TN_UNAVAILABLE, with a reason, if this
     * machine lacks something. */
    tn_status (*create)(const tn_host *host, void **instance);
    void (*destroy)(const tn_host *host, void *instance);

    /* Optional. The instruction set or architecture that the instance uses, for people. */
    const char *(*isa)(const tn_host *host, void *instance);

    /* Optional. An extension's table by name, or NULL. */
    const void *(*extension)(const tn_host *host, void *instance, const char *name);

    /* Optional: operators of the plugin's own, NULL-terminated. Tenon 1.0 ignores them. Their names start
     * with `vendor` and a dot, and `vendor` must be the name of the plugin's ini section. */
    const char *vendor;
    const tn_operator *const *operators;

    uint64_t flags;
} tn_plugin;

#define TN_DEVICE_EXTENSION "tenon.device"

/* `data` is a handle, not an address, so kernels get the caller's byte_offset unchanged. */
enum { TN_DEVICE_HANDLES = 1 };

enum { TN_COPY_TO_DEVICE = 1, TN_COPY_TO_HOST = 2, TN_COPY_ON_DEVICE = 3 };

typedef struct tn_copy_request {
    uint32_t size;
    uint32_t direction;
    void *to;
    uint64_t to_offset;
    const void *from;
    uint64_t from_offset;
    uint64_t bytes;
    void *stream;
} tn_copy_request;

/* Memory and streams. The highest-priority backend that offers this provides its device to all the others.
 * `index` is a device below `count`. The slots after `synchronize` are optional. */
typedef struct tn_device_extension {
    uint32_t size;
    uint32_t flags;
    tn_status (*count)(const tn_host *host, void *instance, int32_t *count);

    /* `bytes` is never 0. The memory is 64-byte aligned. */
    tn_status (*allocate)(const tn_host *host, void *instance, int32_t index, uint64_t bytes, void **data);

    /* Work that is already enqueued may still use the memory. */
    tn_status (*free)(const tn_host *host, void *instance, int32_t index, void *data);

    /* Ordered on the stream. A copy to or from the host is done with the host's memory when it returns. */
    tn_status (*copy)(const tn_host *host, void *instance, int32_t index, const tn_copy_request *copy);

    tn_status (*synchronize)(const tn_host *host, void *instance, int32_t index, void *stream);
    tn_status (*stream_create)(const tn_host *host, void *instance, int32_t index, void **stream);
    tn_status (*stream_destroy)(const tn_host *host, void *instance, int32_t index, void *stream);

    /* The bytes of the device's memory that are in use. Conformance watches them grow, to find leaks. */
    tn_status (*memory_used)(const tn_host *host, void *instance, int32_t index, uint64_t *bytes);

    /* Both or neither: an allocator that works in the order of a stream and never waits. Workspaces then come
     * from here. Otherwise the host keeps some for each stream, from `allocate`. */
    tn_status (*allocate_on_stream)(const tn_host *host, void *instance, int32_t index, void *stream,
                                    uint64_t bytes, void **data);
    tn_status (*free_on_stream)(const tn_host *host, void *instance, int32_t index, void *stream, void *data);

    /* All four or none, and only with streams: replay of captured work, as with CUDA graphs. Between
     * begin_capture and end_capture, the runs of this plugin's kernels on the stream are recorded and not
     * executed. The host makes no other use of the stream meanwhile, and captures no plan that waits. The
     * capture ends even if end_capture fails, and after any failure the host runs the calls one by one. */
    tn_status (*begin_capture)(const tn_host *host, void *instance, int32_t index, void *stream);
    tn_status (*end_capture)(const tn_host *host, void *instance, int32_t index, void *stream,
                             void **captured);

    /* Enqueues the work on any stream of the device. It reads and writes the memory that was captured, with
     * that memory's values by then. */
    tn_status (*replay)(const tn_host *host, void *instance, int32_t index, void *captured, void *stream);

    /* A replay may still be pending, and the captured memory and stream may be gone. The plans are not. */
    void (*free_capture)(const tn_host *host, void *instance, int32_t index, void *captured);
} tn_device_extension;

/* Returns a constant table whose abi_version lies in the host's range, or NULL. It runs only baseline
 * instructions and does no device work. */
TN_EXPORT const tn_plugin *tn_plugin_entry(uint32_t oldest_abi, uint32_t newest_abi);

/* The whole body of most entry points. */
static inline const tn_plugin *tn_plugin_offer(const tn_plugin *plugin, uint32_t oldest_abi,
                                               uint32_t newest_abi) {
    return oldest_abi <= plugin->abi_version && plugin->abi_version <= newest_abi ? plugin : NULL;
}

/* Sets the error message and returns `status`: return tn_fail(call->host, TN_UNSUPPORTED, "n is %d", n). */
TN_PRINTF(3) static inline tn_status tn_fail(const tn_host *host, tn_status status, const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    host->set_error(host, message);
    return status;
}

/* Whether the user has set `precision = reduced`. Ask in each prepare that has a faster, less precise way:
 * conformance tests both settings only for the calls that asked. */
static inline int tn_may_reduce_precision(tn_prepared *prepared) {
    return TN_HAS_FIELD(tn_prepared, prepared, may_reduce_precision) &&
           prepared->may_reduce_precision(prepared);
}

/* Says what the plan's arithmetic does, or refuses the call on a host that is too old to be told. Return a
 * refusal from prepare. `precision` must outlive prepare, so make it static or a part of the plan. */
static inline tn_status tn_declare_precision(const tn_call *call, tn_prepared *prepared,
                                             const tn_precision *precision) {
    if (prepared->size <= offsetof(tn_prepared, precision))
        return tn_fail(call->host, TN_UNSUPPORTED, "its plan declares a precision, which needs Tenon 1.2");
    prepared->precision = precision;
    return TN_OK;
}

#ifdef __cplusplus
}
#endif

#endif
