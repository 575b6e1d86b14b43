#include "buffer.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MARGIN = 320, /* Poisoned bytes at the end of an island that has no guard. */
    GUARD_BYTES = 64 << 10,
    JUNK = 0x33 /* Fills device memory until the real bytes arrive. */
};

/* mmap costs more than most cases do, so each thread caches some mappings of two sizes. */
enum { SIZE_CLASSES = 2, SPARE_COUNT = 8 };
static const size_t class_bytes[SIZE_CLASSES] = {256 << 10, 20 << 20};

typedef struct spare_list {
    char *mappings[SPARE_COUNT];
    int count;
} spare_list;
static _Thread_local spare_list spares[SIZE_CLASSES];

/* The axis that has the `place`-th smallest stride. */
static int32_t axis_at(operand_layout chosen, int32_t rank, int32_t place) {
    if (chosen == TRANSPOSED)
        return place;
    if (chosen == SWAPPED_HEADS && rank == 4)
        return (const int32_t[]){2, 1, 3, 0}[place];
    if ((chosen == SWAPPED || chosen == PADDED_COLUMNS || chosen == SWAPPED_HEADS) && rank > 1 && place < 2)
        return rank - 2 + place;
    if ((chosen == CHANNELS_LAST || chosen == CHANNEL_SLICE) && rank > 2 && place < rank - 1)
        return place == 0 ? 1 : rank - place;
    if ((chosen == HEADS_INSIDE || chosen == FUSED_HEADS) && rank == 4 && (place == 1 || place == 2))
        return place;
    return rank - 1 - place;
}

/* The length, in the tensor that the operand is a slice of, of the axis with the `place`-th smallest stride.
 */
static int64_t unsliced_length(operand_layout chosen, int32_t place, int64_t length) {
    if (place == 0 && (chosen == PADDED_ROWS || chosen == PADDED_COLUMNS || chosen == CHANNEL_SLICE))
        return length / 16 * 16 + 32;
    if (place == 0 && chosen == HALF_ROWS)
        return 2 * length;
    if (place == 1 && chosen == PADDED_MATRICES)
        return length + 3;
    return place == 1 && chosen == FUSED_HEADS ? 3 * length : length;
}

static void choose_strides(buffer *operand, operand_layout chosen) {
    int32_t rank = operand->shape.rank;
    int64_t stride = chosen == STEPPED ? 3 : 1;
    for (int32_t place = 0; place < rank; place++) {
        int32_t axis = axis_at(chosen, rank, place);
        int64_t length = operand->shape.lengths[axis];
        bool runs_backwards = chosen == REVERSED || (chosen == FLIPPED && axis == 0);
        bool repeats = (chosen == BROADCAST && axis == rank - 1) || (chosen == REPEATED && axis == 0);
        bool overlaps_next = chosen == OVERLAPPING && place == 0;

        operand->strides[axis] = runs_backwards ? -stride : stride;
        if (repeats)
            operand->strides[axis] = 0;
        else if (length > 0 && !overlaps_next)
            stride *= unsliced_length(chosen, place, length);

        /* Gaps of 3 elements after a row, and of 1 after a matrix. */
        if ((chosen == SLICED || chosen == STEPPED) && place < 2)
            stride += 3 - 2 * place;
    }
}

static bool is_on_device(const buffer *operand) {
    return operand->where.device.type != TN_DEVICE_CPU;
}

static bool can_be_far(const tn_tensor *like, operand_layout chosen) {
    int64_t max_islands = chosen == FAR ? 3 : MAX_ISLANDS;
    return like->rank > 0 && like->shape[0] >= 2 && like->shape[0] <= max_islands &&
           tn_tensor_count(like) > 0;
}

static bool has_huge_stride(operand_layout chosen) {
    return chosen == FAR || chosen == WIDE || chosen == WIDE_BYTES;
}

/* Makes the first stride huge. A device must really allocate the gaps, so there the stride is huge only in
 * bytes. */
static void spread_islands(buffer *operand, operand_layout chosen) {
    int64_t size = tn_dtype_size(operand->tensor.dtype);
    operand->strides[0] = (chosen == FAR ? 1LL << 32 : 1LL << 30) + 16L * GUARD_BYTES;
    if (is_on_device(operand) || chosen == WIDE_BYTES)
        operand->strides[0] /= size;
    operand->islands = (int)operand->shape.lengths[0];
    operand->island_stride = operand->strides[0] * size;
}

/* How many bytes one island's elements take below the first element, and from the first element on. */
typedef struct extent {
    int64_t below, above;
} extent;

static extent island_extent(const buffer *operand) {
    if (tn_tensor_count(&operand->tensor) == 0)
        return (extent){0};

    int64_t size = tn_dtype_size(operand->tensor.dtype);
    extent bytes = {.above = size};
    for (int32_t axis = operand->islands > 1; axis < operand->shape.rank; axis++) {
        int64_t reach = operand->strides[axis] * size * (operand->shape.lengths[axis] - 1);
        if (reach < 0)
            bytes.below -= reach;
        else
            bytes.above += reach;
    }
    return bytes;
}

static void build_loop(buffer *operand) {
    int64_t size = tn_dtype_size(operand->tensor.dtype), dense_stride = size;
    for (int32_t axis = operand->shape.rank - 1; axis >= 0 && tn_tensor_count(&operand->tensor) > 0; axis--) {
        tn_loop_add(&operand->loop, operand->shape.lengths[axis], operand->strides[axis] * size, dense_stride,
                    0, 0);
        dense_stride *= operand->shape.lengths[axis];
    }
    tn_loop_merge(&operand->loop);
}

void buffer_describe(buffer *operand, const tn_tensor *like, operand_layout chosen, const placement *where) {
    *operand = (buffer){.shape = {.rank = like->rank}, .where = *where, .islands = 1};
    memcpy(operand->shape.lengths, like->shape, (size_t)like->rank * sizeof(int64_t));
    operand->tensor = tn_tensor_of(NULL, like->dtype, like->rank, operand->shape.lengths);
    operand->tensor.strides = operand->strides;
    operand->tensor.device = where->device;

    choose_strides(operand, chosen);
    if (chosen == GIVEN)
        memcpy(operand->strides, like->strides, (size_t)like->rank * sizeof(int64_t));
    if (has_huge_stride(chosen) && can_be_far(like, chosen))
        spread_islands(operand, chosen);
    build_loop(operand);

    int64_t skew = chosen == OFFSET ? tn_dtype_size(tn_dtype_real(like->dtype)) : 0;
    operand->tensor.byte_offset = (uint64_t)(3 * skew);
    extent bytes = island_extent(operand);
    operand->first_element = skew + bytes.below;

    /* The margin goes at the end that has no guard. On a device, first_element is the descriptor's
     * byte_offset, which a plan keeps, so there it must not depend on the guard. */
    if (where->guard_at_end || (is_on_device(operand) && chosen != WORKSPACE))
        operand->first_element += MARGIN;
    operand->island_bytes = operand->first_element + bytes.above;
    if (!where->guard_at_end)
        operand->island_bytes += MARGIN;
}

static size_t whole_guards(int64_t bytes) {
    return (size_t)(bytes + GUARD_BYTES - 1) / GUARD_BYTES * GUARD_BYTES;
}

/* The cache for an operand's size. NULL if the operand needs a mapping of its own. */
static spare_list *spares_for(const buffer *operand) {
    for (int i = 0; i < SIZE_CLASSES && operand->islands == 1; i++)
        if ((size_t)operand->island_bytes <= class_bytes[i])
            return &spares[i];
    return NULL;
}

/* Maps [guard][island][gap]...[island][guard], of which only the islands can be accessed. */
static tn_status map_islands(buffer *operand) {
    spare_list *spare = spares_for(operand);
    size_t usable = spare ? class_bytes[spare - spares] : whole_guards(operand->island_bytes);
    operand->mapping_bytes =
        usable + 2UL * GUARD_BYTES + (size_t)((operand->islands - 1) * operand->island_stride);

    if (spare && spare->count) {
        operand->mapping = spare->mappings[--spare->count];
    } else {
        char *mapping =
            mmap(NULL, operand->mapping_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapping == MAP_FAILED)
            return TN_OUT_OF_MEMORY;
        operand->mapping = mapping;
        for (int island = 0; island < operand->islands; island++)
            if (mprotect(mapping + GUARD_BYTES + island * operand->island_stride, usable,
                         PROT_READ | PROT_WRITE) != 0)
                return TN_OUT_OF_MEMORY;
        madvise(mapping + GUARD_BYTES, usable, MADV_HUGEPAGE);
    }

    operand->host = operand->mapping + GUARD_BYTES +
                    (operand->where.guard_at_end ? usable - (size_t)operand->island_bytes : 0);
    return TN_OK;
}

void buffer_poison(const buffer *operand) {
    for (int island = 0; island < operand->islands; island++)
        memset(operand->host + island * operand->island_stride, operand->where.poison,
               (size_t)operand->island_bytes);
}

static tn_status allocate_on_device(const buffer *operand, int64_t bytes, tn_tensor **allocation) {
    return tn_tensor_create(operand->where.context, operand->where.device, TN_U8, 1, &bytes, allocation);
}

tn_status buffer_allocate(buffer *operand) {
    if (map_islands(operand) != TN_OK)
        return TN_OUT_OF_MEMORY;

    if (is_on_device(operand)) {
        int64_t bytes = (operand->islands - 1) * operand->island_stride + operand->island_bytes;
        tn_status status = allocate_on_device(operand, bytes, &operand->allocation);
        if (status == TN_OK)
            status = allocate_on_device(operand, operand->islands * operand->island_bytes, &operand->staging);
        if (status != TN_OK)
            return status;

        /* A device's `data` may be an opaque handle, so the whole offset goes in the descriptor. */
        operand->tensor.data = operand->allocation->data;
        operand->tensor.byte_offset = (uint64_t)operand->first_element;
        return TN_OK;
    }

    operand->tensor.data = operand->host + operand->first_element - operand->tensor.byte_offset;
    return TN_OK;
}

void buffer_free(buffer *operand) {
    spare_list *spare = spares_for(operand);
    if (operand->mapping && spare && spare->count < SPARE_COUNT)
        spare->mappings[spare->count++] = operand->mapping;
    else if (operand->mapping)
        munmap(operand->mapping, operand->mapping_bytes);

    tn_tensor_destroy(operand->allocation);
    tn_tensor_destroy(operand->staging);
    free(operand->snapshot);
    memset(operand, 0, sizeof *operand);
}

void buffer_forget_spares(void) {
    for (int i = 0; i < SIZE_CLASSES; i++)
        while (spares[i].count)
            munmap(spares[i].mappings[--spares[i].count], class_bytes[i] + 2UL * GUARD_BYTES);
}

static inline __attribute__((always_inline)) void copy_row(char *target, int64_t target_step,
                                                           const char *source, int64_t source_step,
                                                           int64_t count, size_t size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(target + i * target_step, source + i * source_step, size);
}

/* The steps are in bytes. The commonest element size gets a copy of the loop with a constant size. */
static void copy_elements(char *target, int64_t target_step, const char *source, int64_t source_step,
                          int64_t count, int64_t size) {
    if (target_step == size && source_step == size)
        memcpy(target, source, (size_t)(count * size));
    else if (size == 4)
        copy_row(target, target_step, source, source_step, count, 4);
    else
        copy_row(target, target_step, source, source_step, count, (size_t)size);
}

static void poison_elements(const buffer *operand, char *target, int64_t step, int64_t count) {
    int64_t size = tn_dtype_size(operand->tensor.dtype);
    char poison[16];
    memset(poison, operand->where.poison, sizeof poison);
    if (step == size)
        memset(target, operand->where.poison, (size_t)(count * size));
    else
        copy_elements(target, step, poison, 0, count, size);
}

typedef enum transfer_kind { FROM_DENSE, TO_DENSE, POISON } transfer_kind;

static void transfer(const buffer *operand, char *dense, transfer_kind kind) {
    if (tn_tensor_count(&operand->tensor) == 0)
        return;

    const tn_loop_axis *row = &operand->loop.axes[0];
    int64_t size = tn_dtype_size(operand->tensor.dtype);
    for (int64_t index = 0, rows = tn_loop_count(&operand->loop, 1); index < rows; index++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&operand->loop, 1, index, offsets);
        char *start = operand->host + operand->first_element + offsets[0];
        if (kind == FROM_DENSE)
            copy_elements(start, row->stride[0], dense + offsets[1], size, row->length, size);
        else if (kind == TO_DENSE)
            copy_elements(dense + offsets[1], size, start, row->stride[0], row->length, size);
        else
            poison_elements(operand, start, row->stride[0], row->length);
    }
}

void buffer_write(const buffer *operand, const tn_tensor *dense) {
    transfer(operand, dense->data, FROM_DENSE);
}

void buffer_read(const buffer *operand, const tn_tensor *dense) {
    transfer(operand, dense->data, TO_DENSE);
}

typedef enum memory_kind { HOST, STAGING, ALLOCATION } memory_kind;

static tn_tensor island_in(const buffer *operand, memory_kind where, int island) {
    if (where == HOST)
        return tn_tensor_of(operand->host + island * operand->island_stride, TN_U8, 1,
                            &operand->island_bytes);

    const tn_tensor *memory = where == STAGING ? operand->staging : operand->allocation;
    tn_tensor view = tn_tensor_of(memory->data, TN_U8, 1, &operand->island_bytes);
    view.device = operand->where.device;
    view.byte_offset =
        (uint64_t)(island * (where == STAGING ? operand->island_bytes : operand->island_stride));
    return view;
}

static tn_status copy_islands(const buffer *operand, memory_kind source, memory_kind target) {
    tn_status status = TN_OK;
    for (int island = 0; operand->allocation && island < operand->islands && status == TN_OK; island++) {
        tn_tensor read = island_in(operand, source, island), written = island_in(operand, target, island);
        status = tn_tensor_copy(operand->where.context, &read, &written, operand->where.stream);
    }
    return status;
}

/* New device memory may still hold the right values from an earlier run, so it is overwritten. */
static tn_status wipe_allocation(const buffer *operand) {
    if (!operand->allocation)
        return TN_OK;

    char *junk = allocate((size_t)operand->island_bytes);
    memset(junk, operand->is_produced ? operand->where.poison : JUNK, (size_t)operand->island_bytes);
    tn_status status = TN_OK;
    for (int island = 0; island < operand->islands && status == TN_OK; island++) {
        tn_tensor read = tn_tensor_of(junk, TN_U8, 1, &operand->island_bytes);
        tn_tensor written = island_in(operand, ALLOCATION, island);
        status = tn_tensor_copy(operand->where.context, &read, &written, operand->where.stream);
    }
    free(junk);
    return status;
}

static void take_snapshot(buffer *operand) {
    size_t bytes = (size_t)operand->island_bytes;
    if (!operand->snapshot)
        operand->snapshot = allocate((size_t)operand->islands * bytes);
    for (int island = 0; island < operand->islands; island++)
        memcpy(operand->snapshot + (size_t)island * bytes, operand->host + island * operand->island_stride,
               bytes);
}

tn_status buffer_stage(buffer *operand, bool is_written) {
    if (is_written) {
        free(operand->snapshot);
        operand->snapshot = NULL;
    } else {
        take_snapshot(operand);
    }

    tn_status status = wipe_allocation(operand);
    return status == TN_OK ? copy_islands(operand, HOST, STAGING) : status;
}

tn_status buffer_deliver(buffer *operand) {
    return operand->is_produced ? TN_OK : copy_islands(operand, STAGING, ALLOCATION);
}

tn_status buffer_fetch(buffer *operand) {
    return copy_islands(operand, ALLOCATION, HOST);
}

/* The index of the first byte of an island that differs from the snapshot, or without a snapshot from the
 * poison. -1 if there is none. */
static int64_t first_change(const buffer *operand, int island) {
    size_t bytes = (size_t)operand->island_bytes;
    const uint8_t *now = (const uint8_t *)operand->host + island * operand->island_stride;
    int64_t at = 0;

    if (operand->snapshot) {
        const uint8_t *before = (const uint8_t *)operand->snapshot + (size_t)island * bytes;
        if (memcmp(now, before, bytes) == 0)
            return -1;
        while (now[at] == before[at])
            at++;
        return at;
    }

    /* Bytes that equal themselves shifted by one are all the same. */
    if (now[0] == operand->where.poison && memcmp(now, now + 1, bytes - 1) == 0)
        return -1;
    while (now[at] == operand->where.poison)
        at++;
    return at;
}

bool buffer_find_damage(buffer *operand, int64_t *offset) {
    /* Once the elements of a written operand are poisoned again, any other byte was written out of bounds. */
    if (!operand->snapshot)
        transfer(operand, NULL, POISON);

    for (int island = 0; island < operand->islands; island++) {
        int64_t at = first_change(operand, island);
        if (at >= 0) {
            *offset = island * operand->island_stride + at - operand->first_element;
            return true;
        }
    }
    return false;
}
