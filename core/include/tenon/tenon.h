/* Tenon's application API. Link with -ltenon.
 *
 * There are three levels: a typed function per operator (<tenon/ops.h>, included here), tn_run by name, and
 * tn_prepare with tn_plan_run. Every function may be called from many threads at once, on one context too.
 * After a status other than TN_OK, tn_last_error has the reason. */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <tenon/operator.h>
#include <tenon/precision.h>
#include <tenon/schema.h>
#include <tenon/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TN_VERSION "1.2.0"

/* The version of the library that is loaded. */
TN_EXPORT const char *tn_version(void);

/* The message of this thread's last failure. Valid until its next one. */
TN_EXPORT const char *tn_last_error(void);

/* A short name such as "f32", or NULL for an unknown dtype. */
TN_EXPORT const char *tn_dtype_name(tn_dtype dtype);

/* Accepts short and long names ("f32", "float32") in any letter case. */
TN_EXPORT tn_status tn_dtype_parse(const char *name, tn_dtype *dtype);

/* Every dtype, zero-terminated. */
TN_EXPORT const tn_dtype *tn_dtype_list(void);

/* ---- Contexts ---- */

typedef struct tn_context tn_context;

typedef struct tn_context_options {
    uint32_t size;
    int32_t threads; /* The thread budget. 0 leaves it to the configuration. */
    const char *isa; /* The ISA ceiling. NULL leaves it to the configuration. */

    /* Ini text that is the whole configuration: no file is read, and no variable but TENON_LOG. */
    const char *config_text;

    /* NULL-terminated "SECTION.KEY=VALUE" strings, such as "backend.mine.library=/opt/mine.so". They are
     * applied after all files, and values are taken literally. */
    const char *const *settings;

    /* Replaces the default log, which writes to stderr. Gets the levels that TENON_LOG allows. */
    void (*log)(void *user, int32_t level, const char *message);

    /* Replaces the context's own threads. Runs tasks 0 to count - 1, with worker indices below `workers`, and
     * waits for them. */
    void (*parallel_for)(void *user, int32_t workers, int64_t count, tn_task_fn task, void *argument);

    void *user; /* For both callbacks. */

    /* Further folders of ini files, as "/a:/b", which are read after the install's and before the user's. */
    const char *config_folders;

    /* "full" or "reduced": whether plans that declare a reduced precision may run. NULL leaves it to the
     * configuration. */
    const char *precision;
} tn_context_options;

/* Reads the configuration, but loads no backend yet. `options` may be NULL. */
TN_EXPORT tn_status tn_context_create(const tn_context_options *options, tn_context **context);

/* Plans and created tensors keep what they need of the context until they too are destroyed. NULL is ignored.
 */
TN_EXPORT void tn_context_destroy(tn_context *context);

TN_EXPORT int32_t tn_context_threads(const tn_context *context);

/* Writes to the context's log, if TENON_LOG allows that TN_LOG_ level. */
TN_EXPORT void tn_context_log(tn_context *context, int32_t level, const char *message);

/* Whether the context records its calls. If it does, a note's first line becomes a comment in the call list,
 * and is counted as a call is. */
TN_EXPORT int32_t tn_context_records(const tn_context *context);
TN_EXPORT void tn_context_count_note(tn_context *context, const char *note);

/* The dtype that gaussian gives when none is named: f32 at first. Any float or complex dtype. */
TN_EXPORT tn_dtype tn_default_dtype(const tn_context *context);
TN_EXPORT tn_status tn_set_default_dtype(tn_context *context, tn_dtype dtype);

/* The generator that serves calls without a seed. These two numbers are its whole state. To seed it, set the
 * offset to 0. */
TN_EXPORT tn_status tn_generator_get(tn_context *context, uint64_t *seed, uint64_t *offset);
TN_EXPORT tn_status tn_generator_set(tn_context *context, uint64_t seed, uint64_t offset);

/* ---- Calls ---- */

typedef struct tn_attr {
    const char *name;
    tn_value value;
} tn_attr;

/* Operands are in schema order. Skip an optional one with NULL, or leave it off the end. */
typedef struct tn_request {
    uint32_t size;
    uint32_t input_count;
    uint32_t output_count;
    uint32_t attr_count;
    const char *op;
    const tn_tensor *const *inputs;
    const tn_tensor *const *outputs;
    const tn_attr *attrs;
} tn_request;

/* How to make a call. Every function that takes options accepts NULL. */
typedef struct tn_options {
    uint32_t size;
    uint32_t attr_count;

    /* Further attributes, which replace those of the same name. tn_plan_run takes only run-time ones. */
    const tn_attr *attrs;

    /* "a,b": only these backends, in this order unless the configuration prefers one for the call. "a:1" is a
     * on its device 1. Ignored by tn_plan_run. */
    const char *backends;

    /* The device's native stream, such as a cudaStream_t. Work on a device is enqueued, not waited for. */
    void *stream;

    /* 64-byte aligned memory on the call's device. Without it, a plan that needs a workspace borrows one from
     * the context, in the order of the stream. */
    void *workspace;
    uint64_t workspace_size;

    /* Receives the name of the backend that ran the call. It lives as long as the context. */
    const char **chosen;
} tn_options;

/* Runs an operator by name, through the context's plan cache. */
TN_EXPORT tn_status tn_run(tn_context *context, const tn_request *request, const tn_options *options);

typedef struct tn_plan tn_plan;

/* Validates the request and chooses a backend. Only host inputs (TN_FIELD_HOST) need data yet, and their
 * values become part of the plan. */
TN_EXPORT tn_status tn_prepare(tn_context *context, const tn_request *request, const tn_options *options,
                               tn_plan **plan);

/* Runs a plan on memory laid out as prepared. Each array has the `data` pointers in the order of the request.
 * That of a constant may be NULL. */
TN_EXPORT tn_status tn_plan_run(const tn_plan *plan, const void *const *inputs, void *const *outputs,
                                const tn_options *options);

/* Asks the backends once, for a graph of calls. As tn_prepare with the operands on `device`, but no constant
 * is packed or kept, and the host fallback does not count. `*probe` is NULL if no backend there accepts the
 * call. Without constants, a probe is an ordinary plan. */
TN_EXPORT tn_status tn_plan_probe(tn_context *context, const tn_request *request, const tn_options *options,
                                  tn_device device, tn_plan **probe);

/* Makes a plan from a probe, for the constants among `inputs`, which must be on its device and laid out as
 * probed. The other inputs are not read. A probe serves any number of plans, and may be destroyed before
 * them. */
TN_EXPORT tn_status tn_plan_bind(const tn_plan *probe, const tn_tensor *const *inputs, tn_plan **plan);

/* Whether a plan from tn_plan_bind can lend its constants to a probe: one backend has both, shares its plans,
 * and wants the same views in the same forms. The other operands may differ. The answer is the same for the
 * lender's own probe. */
TN_EXPORT int32_t tn_plan_can_lend(const tn_plan *lender, const tn_plan *probe);

/* As tn_plan_run, but takes each operand's `data` and `byte_offset` from a tensor, and reads nothing else of
 * it. So an operand can move within a buffer whose `data` is a handle. A constant's tensor may be NULL. If
 * `lender` is not NULL, `plan` is a probe, and runs on the lender's constants. */
TN_EXPORT tn_status tn_plan_run_tensors(const tn_plan *plan, const tn_plan *lender,
                                        const tn_tensor *const *inputs, const tn_tensor *const *outputs,
                                        const tn_options *options);

TN_EXPORT const char *tn_plan_backend(const tn_plan *plan);
TN_EXPORT uint64_t tn_plan_workspace_size(const tn_plan *plan);

/* Whether the kernel waits for the stream instead of only enqueuing. */
TN_EXPORT int32_t tn_plan_waits(const tn_plan *plan);

/* What the plan has declared, with zeros if that is nothing. It lives as long as the plan. */
TN_EXPORT const tn_precision *tn_plan_precision(const tn_plan *plan);

/* Whether the other setting of `precision` might have given the call another plan. */
TN_EXPORT int32_t tn_plan_depends_on_precision(const tn_plan *plan);

/* Writes a declaration as "FLUSH, operand_bits = 8", or as "" if it is nothing. 96 bytes hold any. */
TN_EXPORT void tn_precision_describe(const tn_precision *precision, char *words, uint64_t size);

/* NULL is ignored. */
TN_EXPORT void tn_plan_destroy(tn_plan *plan);

/* Checks the result that a request's outputs hold, as conformance would: runs the call on cpu_ref, and
 * compares the two within the operator's bound. A wrong result gives TN_FAILED, and a message with the worst
 * element. The tensors must be in host memory and not in place, and a random operator needs its seed. The
 * first call loads libtenon-check. */
TN_EXPORT tn_status tn_verify(tn_context *context, const tn_request *request);

/* As tn_verify, for the result of a plan that has declared a precision. NULL declares nothing. */
TN_EXPORT tn_status tn_verify_declared(tn_context *context, const tn_request *request,
                                       const tn_precision *precision);

/* ---- Tensors that Tenon allocates ---- */

/* A row-major, uninitialised tensor that owns its data, shape and strides. */
TN_EXPORT tn_status tn_tensor_create(tn_context *context, tn_device device, tn_dtype dtype, int32_t rank,
                                     const int64_t *shape, tn_tensor **tensor);

/* The dtype and shape that output `index` of a request must have, as a host tensor without data. The
 * request's own outputs are ignored. */
TN_EXPORT tn_status tn_output_describe(tn_context *context, const tn_request *request, uint32_t index,
                                       tn_tensor **tensor);

/* Declares that some values never change, so that a backend can pack them once for all its plans. The result
 * is used like any input, in this context, but its `data` is a handle and not an address. A copy of the
 * descriptor with another shape, strides or byte_offset is a view of the same constant.
 *
 * Nothing is copied. The values must stay in place and unchanged until Tenon calls `release(user)`, which it
 * does once, on any thread. That may be as soon as a backend has packed them: Tenon then has them unpacked
 * for whatever else needs them. With a NULL `release`, they must last as long as the constant and its plans.
 * After a failure, `release` is not called. */
TN_EXPORT tn_status tn_constant_create(tn_context *context, const tn_tensor *values,
                                       void (*release)(void *user), void *user, tn_tensor **tensor);

/* Frees a tensor from any function above. A constant lives on in the plans that use it. NULL is ignored. */
TN_EXPORT void tn_tensor_destroy(tn_tensor *tensor);

/* Copies between row-major tensors of one dtype and shape, on one device or to or from the host. The host's
 * side is done when it returns. */
TN_EXPORT tn_status tn_tensor_copy(tn_context *context, const tn_tensor *from, const tn_tensor *to,
                                   void *stream);

/* ---- Devices ---- */

/* Reads "cpu", "cuda", "cuda:1", or any device that the configuration names. */
TN_EXPORT tn_status tn_device_parse(tn_context *context, const char *name, tn_device *device);
TN_EXPORT tn_status tn_device_count(tn_context *context, int32_t type, int32_t *count);
TN_EXPORT tn_status tn_stream_create(tn_context *context, tn_device device, void **stream);
TN_EXPORT tn_status tn_stream_destroy(tn_context *context, tn_device device, void *stream);
TN_EXPORT tn_status tn_synchronize(tn_context *context, tn_device device, void *stream);

/* The flags of the device's extension, such as TN_DEVICE_HANDLES of <tenon/plugin.h>. 0 for the CPU. */
TN_EXPORT tn_status tn_device_flags(tn_context *context, tn_device device, uint32_t *flags);

/* The bytes in use on a device, by any process. TN_UNSUPPORTED if its backend cannot tell. */
TN_EXPORT tn_status tn_device_memory_used(tn_context *context, tn_device device, uint64_t *bytes);

/* Where to put a request's data: on the device of the first backend that accepts it, among
 * `options->backends` or else TENON_BACKEND. With neither, the CPU. If only the host fallback would run it,
 * the first backend's. The devices in the request are ignored. */
TN_EXPORT tn_status tn_choose_device(tn_context *context, const tn_request *request,
                                     const tn_options *options, tn_device *device);

/* The backend that would accept a request if its data were on a device, or NULL. The host fallback does not
 * count. Here too the devices in the request are ignored, no data is needed, and no constant is packed. */
TN_EXPORT tn_status tn_choose_backend(tn_context *context, const tn_request *request,
                                      const tn_options *options, tn_device device, const char **name);

/* ---- Replay: the runs of several plans, captured once and then launched as one. ---- */

typedef struct tn_capture tn_capture;

/* Whether a plan's runs can be captured: its device can replay, and a run does nothing but enqueue the
 * kernel. No plan can be captured while calls are recorded, verified or traced. */
TN_EXPORT int32_t tn_plan_can_capture(const tn_plan *plan);

/* The kernel's alignment in bytes, or 0. A run on an operand that starts elsewhere needs a copy of it. */
TN_EXPORT uint32_t tn_plan_alignment(const tn_plan *plan);

/* Calls `enqueue`, and captures its work without executing it. `stream` is from tn_stream_create, and nothing
 * else may use it meanwhile. `enqueue` only runs plans on it that can be captured, each on aligned operands
 * and with a workspace of the caller's. The plans must outlive the capture. */
TN_EXPORT tn_status tn_capture_create(tn_context *context, tn_device device, void *stream,
                                      tn_status (*enqueue)(void *user), void *user, tn_capture **capture);

/* Enqueues the captured work on any stream of its device. It uses the very memory that was captured. */
TN_EXPORT tn_status tn_capture_replay(const tn_capture *capture, void *stream);

/* NULL is ignored. */
TN_EXPORT void tn_capture_destroy(tn_capture *capture);

/* ---- Operators ---- */

/* Tenon's own operators, in alphabetical order. NULL past the last. */
TN_EXPORT const tn_schema *tn_schema_at(uint32_t index);
TN_EXPORT tn_status tn_schema_find(const char *op, const tn_schema **schema);

/* Finds one of Tenon's own operators, or a vendor's such as "acme.hard_swish", for which it loads the backend
 * acme and no other. A vendor's schema lives as long as the context, like all that the next two functions
 * give. */
TN_EXPORT tn_status tn_schema_lookup(tn_context *context, const char *op, const tn_schema **schema);

/* The whole definition of a vendor's operator. For one of Tenon's own it is NULL. */
TN_EXPORT tn_status tn_operator_lookup(tn_context *context, const char *op, const tn_operator **definition);

/* The operators that a backend defines: none if it cannot load. Past the last, the schema is NULL. For a
 * definition that the core has refused, the status is TN_UNAVAILABLE, and later ones may still follow. */
TN_EXPORT tn_status tn_backend_operator(tn_context *context, const char *name, uint32_t index,
                                        const tn_schema **schema);

/* ---- Backends. What these functions give lives as long as the context. ---- */

enum { TN_MAX_BACKENDS = 64 }; /* In one configuration. */

/* A backend as the configuration describes it. */
typedef struct tn_backend_config {
    uint32_t size;
    int32_t enabled;
    int64_t priority;
    const char *name;
    const char *library; /* An absolute path. */
    const char *device;
    const char *origin;  /* "FILE:LINE" of its `library` key. */
    const char *part_of; /* NULL, or the backend whose library it shares, to rank some of its calls apart. */
} tn_backend_config;

/* A backend that has loaded. */
typedef struct tn_backend_info {
    uint32_t size;
    uint32_t abi_version;
    const char *version;
    const char *isa;
    const char *device_name;
    tn_device device; /* Its first, unless the name gave another. */
} tn_backend_info;

/* In order of priority, then name. NULL past the last. Loads nothing. */
TN_EXPORT const tn_backend_config *tn_backend_at(const tn_context *context, uint32_t index);

/* An `option.NAME` key of a backend's section. */
typedef struct tn_backend_option {
    const char *name, *value;
    const char *origin; /* "FILE:LINE". */
} tn_backend_option;

/* For a config from this library. Each name comes once, with the value that counts. NULL past the last. */
TN_EXPORT const tn_backend_option *tn_backend_option_at(const tn_backend_config *backend_config,
                                                        uint32_t index);

/* Loads a backend if that has not been tried yet. The name may give a device, as "acme:1". `info` may be
 * NULL. */
TN_EXPORT tn_status tn_backend_load(tn_context *context, const char *name, const tn_backend_info **info);

/* Whether a backend loads and lists a kernel for this operator and dtype. It may still refuse some calls. */
TN_EXPORT int32_t tn_backend_claims(tn_context *context, const char *name, const char *op, tn_dtype dtype);

/* The backend at a place, from 0, in the order in which calls of this operator and dtype are offered. Past
 * the last it is NULL. Of the options only `backends` counts, and no backend is loaded but those of a list.
 */
TN_EXPORT tn_status tn_backend_ranked(tn_context *context, const char *op, tn_dtype dtype,
                                      const tn_options *options, uint32_t place,
                                      const tn_backend_config **backend_config);

/* A place in a ranking. */
typedef struct tn_ranked {
    const tn_backend_config *backend; /* NULL past the last place. */
    int32_t device_index;             /* From a name such as "acme:1", or -1 if any device will do. */

    /* These two compare places in the rankings of different operators. */
    int32_t preference; /* 0 unless a rule gave the place. The rule that would override another has more. */
    int32_t standing;   /* Without a rule, the order that the list or the priorities give. 0 is the first. */
    int32_t reserved;
} tn_ranked;

/* As tn_backend_ranked, with all that is known of the place. */
TN_EXPORT tn_status tn_ranking_at(tn_context *context, const char *op, tn_dtype dtype,
                                  const tn_options *options, uint32_t place, tn_ranked *entry);

enum {
    TN_VERDICT_CHOSEN = 1,
    TN_VERDICT_OUTRANKED = 2, /* It accepts the call, but comes later. */
    TN_VERDICT_REFUSED = 3,   /* It has no such kernel, or prepare refused. */
    TN_VERDICT_OTHER_DEVICE = 4,
    TN_VERDICT_UNAVAILABLE = 5, /* It is disabled, or cannot load. */
    TN_VERDICT_NOT_LISTED = 6   /* An explicit list or TENON_BACKEND leaves it out. */
};

/* Valid only during the visit. */
typedef struct tn_candidate {
    uint32_t size;
    uint32_t verdict;
    const char *backend;
    const char *reason; /* Why it won or lost. */
    const char *rule;   /* What gave it its place, such as "priority = 30". */
    const char *origin; /* Where that stands: "FILE:LINE", a variable's name, or "the caller". */
} tn_candidate;

/* Visits every backend in ranking order, and returns what tn_prepare would. A request that is invalid, or a
 * list with a backend that cannot load, visits none. A call that falls back to the host ends with one more
 * visit, to the backend that is chosen there. */
TN_EXPORT tn_status tn_explain(tn_context *context, const tn_request *request, const tn_options *options,
                               void (*visit)(void *user, const tn_candidate *candidate), void *user);

#ifdef __cplusplus
}
#endif

#include <tenon/ops.h>

#endif
