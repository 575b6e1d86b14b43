#include "buffer.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Mapping costs more than a small case does, so each thread keeps some small mappings. */
enum { MARGIN = 320, SMALL_BYTES = 256 << 10, SPARE_COUNT = 8, GUARD_BYTES = 64 << 10 };
static _Thread_local struct {
    char *mappings[SPARE_COUNT];
    int count;
} spare;

/* The axis that has the `place`-th smallest stride. */
static int32_t axis_at(layout chosen, int32_t rank, int32_t place) {
    if (chosen == TRANSPOSED)
        return place;
    if (chosen == SWAPPED && rank > 1 && place < 2)
        return rank - 2 + place;
    return rank - 1 - place;
}

static void choose_strides(buffer *operand, layout chosen) {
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
            stride *= length;
        if ((chosen == SLICED || chosen == STEPPED) && place < 2)
            stride += 3 - 2 * place;
    }
}

static bool is_on_device(const buffer *operand) {
    return operand->where.device.type != TN_DEVICE_CPU;
}

static bool can_be_far(const tn_tensor *like) {
    return like->rank > 0 && like->shape[0] >= 2 && like->shape[0] <= MAX_ISLANDS &&
           tn_tensor_count(like) > 0;
}

/* A device must really allocate the gap, so there only the bytes pass 2^32. */
static void spread_islands(buffer *operand) {
    int64_t size = tn_dtype_size(operand->tensor.dtype);
    operand->strides[0] = (1LL << 32) + 16L * GUARD_BYTES;
    if (is_on_device(operand))
        operand->strides[0] /= size;
    operand->islands = (int)operand->shape.lengths[0];
    operand->island_stride = operand->strides[0] * size;
}

/* The bytes of one island's elements, before the first element and from it on. */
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

void buffer_describe(buffer *operand, const tn_tensor *like, layout chosen, const placement *where) {
    *operand = (buffer){.shape = {.rank = like->rank}, .where = *where, .islands = 1};
    memcpy(operand->shape.lengths, like->shape, (size_t)like->rank * sizeof(int64_t));
    operand->tensor = tn_tensor_of(NULL, like->dtype, like->rank, operand->shape.lengths);
    operand->tensor.strides = operand->strides;
    operand->tensor.device = where->device;
    choose_strides(operand, chosen);
    if (chosen == FAR && can_be_far(like))
        spread_islands(operand);
    build_loop(operand);

    int64_t skew = chosen == OFFSET ? tn_dtype_size(tn_dtype_real(like->dtype)) : 0;
    operand->tensor.byte_offset = (uint64_t)(3 * skew);
    extent bytes = island_extent(operand);
    operand->first_element = skew + bytes.below;
    /* On a device this is the descriptor's byte_offset, which a plan keeps, so it cannot depend on the guard.
     */
    if (where->guard_at_end || (is_on_device(operand) && chosen != WORKSPACE))
        operand->first_element += MARGIN;
    operand->island_bytes = operand->first_element + bytes.above;
    if (!where->guard_at_end)
        operand->island_bytes += MARGIN;
}

static size_t whole_guards(int64_t bytes) {
    return (size_t)(bytes + GUARD_BYTES - 1) / GUARD_BYTES * GUARD_BYTES;
}

static bool is_small(const buffer *operand) {
    return operand->islands == 1 && operand->island_bytes <= SMALL_BYTES;
}

static tn_status map_islands(buffer *operand) {
    size_t usable = is_small(operand) ? SMALL_BYTES : whole_guards(operand->island_bytes);
    operand->mapping_bytes =
        usable + 2UL * GUARD_BYTES + (size_t)((operand->islands - 1) * operand->island_stride);
    if (is_small(operand) && spare.count) {
        operand->mapping = spare.mappings[--spare.count];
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

tn_status buffer_allocate(buffer *operand) {
    if (map_islands(operand) != TN_OK)
        return TN_OUT_OF_MEMORY;
    for (int island = 0; island < operand->islands; island++)
        memset(operand->host + island * operand->island_stride, operand->where.poison,
               (size_t)operand->island_bytes);
    if (is_on_device(operand)) {
        int64_t bytes = (operand->islands - 1) * operand->island_stride + operand->island_bytes;
        tn_status status = tn_tensor_create(operand->where.context, operand->where.device, TN_U8, 1, &bytes,
                                            &operand->allocation);
        if (status != TN_OK)
            return status;
        /* The data may be a handle, so the whole offset goes in the descriptor. */
        operand->tensor.data = operand->allocation->data;
        operand->tensor.byte_offset = (uint64_t)operand->first_element;
        return TN_OK;
    }
    operand->tensor.data = operand->host + operand->first_element - operand->tensor.byte_offset;
    return TN_OK;
}

void buffer_free(buffer *operand) {
    if (operand->mapping && is_small(operand) && spare.count < SPARE_COUNT)
        spare.mappings[spare.count++] = operand->mapping;
    else if (operand->mapping)
        munmap(operand->mapping, operand->mapping_bytes);
    tn_tensor_destroy(operand->allocation);
    free(operand->snapshot);
    memset(operand, 0, sizeof *operand);
}

void buffer_forget_spares(void) {
    while (spare.count)
        munmap(spare.mappings[--spare.count], SMALL_BYTES + 2UL * GUARD_BYTES);
}

static inline __attribute__((always_inline)) void copy_row(char *target, int64_t target_step,
                                                           const char *source, int64_t source_step,
                                                           int64_t count, size_t size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(target + i * target_step, source + i * source_step, size);
}

/* The steps are in bytes. */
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

static tn_status exchange(buffer *operand, bool to_device) {
    for (int island = 0; operand->allocation && island < operand->islands; island++) {
        tn_tensor host = tn_tensor_of(operand->host + island * operand->island_stride, TN_U8, 1,
                                      &operand->island_bytes),
                  device = host;
        device.device = operand->where.device;
        device.data = operand->allocation->data;
        device.byte_offset = (uint64_t)(island * operand->island_stride);
        tn_status status = tn_tensor_copy(operand->where.context, to_device ? &host : &device,
                                          to_device ? &device : &host, NULL);
        if (status != TN_OK)
            return status;
    }
    return TN_OK;
}

tn_status buffer_send(buffer *operand, bool is_written) {
    size_t bytes = (size_t)operand->island_bytes;
    if (!is_written) {
        operand->snapshot = allocate((size_t)operand->islands * bytes);
        for (int island = 0; island < operand->islands; island++)
            memcpy(operand->snapshot + (size_t)island * bytes,
                   operand->host + island * operand->island_stride, bytes);
    }
    return exchange(operand, true);
}

tn_status buffer_fetch(buffer *operand) {
    return exchange(operand, false);
}

/* The index of the first byte of an island that is not what it was, or -1. */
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
    if (now[0] == operand->where.poison && memcmp(now, now + 1, bytes - 1) == 0)
        return -1;
    while (now[at] == operand->where.poison)
        at++;
    return at;
}

bool buffer_find_damage(buffer *operand, int64_t *offset) {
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
