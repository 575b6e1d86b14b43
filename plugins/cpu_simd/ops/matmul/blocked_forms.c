#include "blocked_forms.h"

#include "../../engine/converted.h"

enum { COLUMNS, BLOCKS, BLOCK_BYTES }; /* The axes of w. */

typedef enum content { CODES, SCALES, FLOATS, BYTES, NIBBLES } content;

static const char *const form_names[] = {[CODES] = "panels of codes",
                                         [SCALES] = "panels of scales",
                                         [FLOATS] = "panels of block floats",
                                         [BYTES] = "panels of block bytes",
                                         [NIBBLES] = "panels of block nibbles"};

/* The scales are a fifth of what decoding reads, and those of f32 models are often exact in 16 bits. So their
 * form starts with the narrowest dtype that holds them all, and leaves the rest of its room unused. */
enum { SCALES_HEADER_BYTES = CACHE_LINE };

/* A task packs or unpacks one panel. */
typedef struct form_job {
    const tn_tensor *values;
    content kind;
    tn_dtype dtype;  /* Of the entries. */
    int64_t entries; /* In a column. */
    char *form;
    bool unpacks;
} form_job;

static int64_t words_of(const tn_tensor *w) {
    return w->shape[BLOCKS] * w->shape[BLOCK_BYTES] / WORD_BYTES;
}

static form_job job_for_codes(const tn_tensor *codes) {
    return (form_job){.values = codes, .kind = CODES, .dtype = TN_I32, .entries = words_of(codes)};
}

static form_job job_for(const tn_call *call, uint32_t input) {
    const tn_tensor *values = call->inputs[input];
    if (values->rank > BLOCK_BYTES)
        return job_for_codes(values);

    form_job job = {.values = values,
                    .kind = input == BLOCKED_SCALES ? SCALES : FLOATS,
                    .dtype = input == BLOCKED_SCALES ? values->dtype : TN_F32,
                    .entries = call->inputs[BLOCKED_CODES]->shape[BLOCKS]};
    if (values->dtype == TN_U8) {
        job.kind = call->params[TN_BLOCKED_BITS].i == 4 ? NIBBLES : BYTES;
        job.dtype = TN_U8;
    }
    return job;
}

static int64_t entry_size(const form_job *job) {
    return tn_dtype_size(job->dtype);
}

static int64_t panel_count(const form_job *job) {
    return round_up(job->values->shape[COLUMNS], BLOCKED_PADDING) / BLOCKED_NR;
}

static int64_t panel_bytes(const form_job *job) {
    return job->entries * BLOCKED_NR * entry_size(job);
}

/* Between the input and the panel, whichever way the job goes. Both tiles have a row for each column. */
static void copy(const form_job *job, typed_tile in_panel, typed_tile in_input, int64_t columns,
                 int64_t entries) {
    if (job->unpacks)
        tile_convert(in_input, in_panel, columns, entries);
    else
        tile_convert(in_panel, in_input, columns, entries);
}

static void copy_codes(const form_job *job, tile panel, char *first_column, int64_t columns) {
    const tn_tensor *w = job->values;
    const int64_t *strides = w->strides;
    bool is_contiguous =
        strides[BLOCK_BYTES] == 1 && (w->shape[BLOCKS] == 1 || strides[BLOCKS] == w->shape[BLOCK_BYTES]);
    if (is_contiguous) {
        copy(job, typed(panel, TN_I32), typed(tile_at(first_column, strides[COLUMNS], WORD_BYTES), TN_I32),
             columns, job->entries);
        return;
    }

    /* One byte of each word of a block at a time. */
    int64_t block_words = w->shape[BLOCK_BYTES] / WORD_BYTES;
    for (int64_t block = 0; block < w->shape[BLOCKS]; block++)
        for (int64_t byte = 0; byte < WORD_BYTES; byte++) {
            tile in_panel = tile_from(panel, 0, block * block_words);
            in_panel.data += byte;
            char *first = first_column + block * strides[BLOCKS] + byte * strides[BLOCK_BYTES];
            copy(job, typed(in_panel, TN_U8),
                 typed(tile_at(first, strides[COLUMNS], WORD_BYTES * strides[BLOCK_BYTES]), TN_U8), columns,
                 block_words);
        }
}

static void spread_nibbles(tile panel, tile packed, int64_t columns, int64_t entries) {
    for (int64_t column = 0; column < columns; column++)
        for (int64_t entry = 0; entry < entries; entry++) {
            uint8_t pair = *(const uint8_t *)tile_from(packed, column, entry / 2).data;
            *tile_from(panel, column, entry).data = (char)(entry % 2 ? pair >> 4 : pair & 0x0f);
        }
}

static void copy_panel(void *argument, int64_t task, UNUSED int32_t worker) {
    const form_job *job = argument;
    const tn_tensor *values = job->values;
    const int64_t size = tn_dtype_size(values->dtype);
    const int64_t columns = min(values->shape[COLUMNS] - task * BLOCKED_NR, BLOCKED_NR);
    tile panel = tile_at(job->form + task * panel_bytes(job), entry_size(job), BLOCKED_NR * entry_size(job));
    if (columns < BLOCKED_NR && !job->unpacks)
        memset(panel.data, 0, (size_t)panel_bytes(job));
    if (columns <= 0)
        return;

    tile input =
        tile_from(tile_at(values->data, values->strides[COLUMNS] * size, values->strides[BLOCKS] * size),
                  task * BLOCKED_NR, 0);
    if (job->kind == CODES)
        copy_codes(job, panel, input.data, columns);
    else if (job->kind == NIBBLES)
        spread_nibbles(panel, input, columns, job->entries);
    else
        copy(job, typed(panel, job->dtype), typed(input, values->dtype), columns, job->entries);
}

static bool are_exact_in(const tn_tensor *scales, tn_dtype dtype) {
    for (int64_t column = 0; column < scales->shape[COLUMNS]; column++)
        for (int64_t block = 0; block < scales->shape[BLOCKS]; block++) {
            float scale =
                ((const float *)
                     scales->data)[column * scales->strides[COLUMNS] + block * scales->strides[BLOCKS]];
            if (tn_round_float(scale, dtype) != scale)
                return false;
        }
    return true;
}

static tn_dtype narrowest_dtype(const tn_tensor *scales) {
    if (scales->dtype != TN_F32)
        return scales->dtype;
    if (are_exact_in(scales, TN_BF16))
        return TN_BF16;
    return are_exact_in(scales, TN_F16) ? TN_F16 : TN_F32;
}

static void pack_input(const tn_call *call, uint32_t input, bool is_constant, char *memory) {
    form_job job = job_for(call, input);
    job.form = memory;
    if (job.kind == SCALES) {
        *(tn_dtype *)memory = job.dtype = is_constant ? narrowest_dtype(job.values) : job.dtype;
        job.form += SCALES_HEADER_BYTES;
    }
    run_tasks(call->host, panel_count(&job), copy_panel, &job);
}

static tn_status pack(const tn_call *call, const tn_form *form, void *memory) {
    pack_input(call, form->input, true, memory);
    return TN_OK;
}

/* For codes and scales. Zero points are small, and their originals stay. */
static tn_status unpack(const tn_host *host, UNUSED void *instance, UNUSED const tn_form *form,
                        const void *memory, const tn_tensor *values) {
    form_job job = {.values = values, .kind = SCALES, .entries = values->shape[BLOCKS]};
    if (values->dtype == TN_U8)
        job = job_for_codes(values);
    else
        job.dtype = *(const tn_dtype *)memory;

    job.form = (char *)memory + (job.kind == SCALES ? SCALES_HEADER_BYTES : 0);
    job.unpacks = true;
    run_tasks(host, panel_count(&job), copy_panel, &job);
    return TN_OK;
}

static uint64_t form_bytes(const form_job *job) {
    int64_t header = job->kind == SCALES ? SCALES_HEADER_BYTES : 0;
    return (uint64_t)round_up(header + panel_count(job) * panel_bytes(job), CACHE_LINE);
}

tn_status use_blocked_form(const tn_call *call, tn_prepared *prepared, uint32_t input) {
    form_job job = job_for(call, input);
    tn_form form = {.size = sizeof form,
                    .input = input,
                    .name = form_names[job.kind],
                    .bytes = form_bytes(&job),
                    .pack = pack,
                    .unpack = job.kind == CODES || job.kind == SCALES ? unpack : NULL};
    return prepared->use_form(prepared, &form);
}

static tn_status plan_form(const tn_call *call, tn_prepared *prepared, uint32_t input, int64_t *offset) {
    *offset = -1;
    if (tn_input_is_constant(prepared, input))
        return use_blocked_form(call, prepared, input);

    form_job job = job_for(call, input);
    *offset = (int64_t)prepared->workspace_size;
    prepared->workspace_size += form_bytes(&job);
    return TN_OK;
}

tn_status plan_blocked_forms(const tn_call *call, tn_prepared *prepared, blocked_forms *forms) {
    tn_status status = plan_form(call, prepared, BLOCKED_CODES, &forms->offsets[BLOCKED_CODES]);
    for (uint32_t input = BLOCKED_SCALES; input <= BLOCKED_ZERO_POINTS && status == TN_OK; input++)
        if (call->inputs[input])
            status = plan_form(call, prepared, input, &forms->offsets[input]);
    return status;
}

static const void *packed_input(const tn_call *call, const blocked_forms *forms, uint32_t input) {
    if (!call->inputs[input])
        return NULL;
    if (forms->offsets[input] < 0)
        return call->inputs[input]->data;

    char *memory = (char *)call->workspace + forms->offsets[input];
    pack_input(call, input, false, memory);
    return memory;
}

blocked_weights blocked_weights_of(const tn_call *call, const blocked_forms *forms) {
    const tn_tensor *w = call->inputs[BLOCKED_CODES];
    const tn_tensor *zero_points = call->inputs[BLOCKED_ZERO_POINTS];
    const char *scales = packed_input(call, forms, BLOCKED_SCALES);
    return (blocked_weights){.codes = packed_input(call, forms, BLOCKED_CODES),
                             .scales = scales + SCALES_HEADER_BYTES,
                             .scale_dtype = *(const tn_dtype *)scales,
                             .zero_points = packed_input(call, forms, BLOCKED_ZERO_POINTS),
                             .zero_dtype = zero_points && zero_points->dtype == TN_U8 ? TN_U8 : TN_F32,
                             .words = words_of(w),
                             .blocks = w->shape[BLOCKS],
                             .block_shift = __builtin_ctzll((uint64_t)call->params[TN_BLOCKED_BLOCK_SIZE].i)};
}

bool may_be_tied_codes(const tn_call *gather, const tn_prepared *prepared) {
    enum { MIN_BLOCK_BYTES = 8 };
    const tn_tensor *table = gather->inputs[0], *y = gather->outputs[0];
    if (!tn_input_is_constant(prepared, 0) || table->dtype != TN_U8 || table->rank != BLOCK_BYTES + 1 ||
        gather->params[TN_GATHER_AXIS].i != COLUMNS || tn_tensor_count(table) == 0)
        return false;

    int64_t bytes = table->shape[BLOCK_BYTES];
    bool has_whole_rows =
        tn_broadcast_stride(y, 0) == 1 && (table->shape[BLOCKS] == 1 || tn_broadcast_stride(y, 1) == bytes);
    return bytes >= MIN_BLOCK_BYTES && (bytes & (bytes - 1)) == 0 && has_whole_rows;
}

void read_packed_column(const tn_tensor *packed, int64_t column, char *target) {
    int64_t words = words_of(packed);
    const char *source = (const char *)packed->data + entry_index(words, 0, column) * WORD_BYTES;
    for (int64_t word = 0; word < words; word++)
        memcpy(target + word * WORD_BYTES, source + word * WORD_ROW_BYTES, WORD_BYTES);
}
