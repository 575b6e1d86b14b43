#include "placed.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Mapping costs more than a small case does, so each thread keeps some small mappings. */
enum { MARGIN = 320, SMALL_BYTES = 256 << 10, SPARE_COUNT = 8, GUARD_BYTES = 64 << 10 };
static _Thread_local struct {
    char *mappings[SPARE_COUNT];
    int count;
} spare;

static void choose_strides(placed *to, layout how, int64_t size) {
    int32_t rank = to->shape.rank, last = rank - 1;
    int64_t stride = how == STEPPED ? 3 : 1;
    for (int32_t i = 0; i < rank; i++) {
        int32_t axis = how == TRANSPOSED ? i : how == SWAPPED && i < 2 && rank > 1 ? last - 1 + i : last - i;
        to->strides[axis] = how == REVERSED || (how == FLIPPED && axis == 0) ? -stride : stride;
        if ((how == BROADCAST && axis == last) || (how == REPEATED && axis == 0))
            to->strides[axis] = 0;
        else if (how != OVERLAPPING || i > 0)
            stride *= to->shape.of[axis] ? to->shape.of[axis] : 1;
        if ((how == SLICED || how == STEPPED) && i < 2)
            stride += 3 - 2 * i;
    }
    /* A device must really allocate the gap, so there only the bytes pass 2^32. */
    if (how == FAR)
        to->strides[0] =
            ((1LL << 32) + 16L * GUARD_BYTES) / (to->where.device.type == TN_DEVICE_CPU ? 1 : size);
}

void placed_describe(placed *to, const tn_tensor *like, layout how, const placement *where) {
    int64_t size = tn_dtype_size(like->dtype);
    *to = (placed){.shape = {.rank = like->rank}, .where = *where, .islands = 1};
    memcpy(to->shape.of, like->shape, (size_t)like->rank * sizeof(int64_t));
    if (how == FAR &&
        (like->rank == 0 || like->shape[0] < 2 || like->shape[0] > MAX_ISLANDS || !tn_tensor_count(like)))
        how = DENSE;
    choose_strides(to, how, size);
    to->tensor = tn_tensor_of(NULL, like->dtype, like->rank, to->shape.of);
    to->tensor.strides = to->strides;
    to->tensor.device = where->device;
    if (how == FAR) {
        to->islands = (int)like->shape[0];
        to->island_stride = to->strides[0] * size;
    }

    int64_t below = 0, above = tn_tensor_count(like) ? size : 0, dense_stride = size;
    for (int32_t axis = like->rank - 1; above && axis >= 0; axis--) {
        int64_t reach = how == FAR && axis == 0 ? 0 : to->strides[axis] * size * (like->shape[axis] - 1);
        *(reach < 0 ? &below : &above) += tn_magnitude(reach);
        tn_loop_add(&to->loop, like->shape[axis], to->strides[axis] * size, dense_stride, 0, 0);
        dense_stride *= like->shape[axis];
    }
    tn_loop_merge(&to->loop);
    int64_t skew = how == OFFSET ? tn_dtype_size(tn_dtype_real(like->dtype)) : 0;
    to->tensor.byte_offset = (uint64_t)(3 * skew);
    /* On a device this is the descriptor's byte_offset, which a plan keeps, so it cannot depend on the guard.
     */
    bool on_device = where->device.type != TN_DEVICE_CPU;
    to->first_element = (where->guard_at_end || (on_device && how != WORKSPACE) ? MARGIN : 0) + skew + below;
    to->island_bytes = to->first_element + above + (where->guard_at_end ? 0 : MARGIN);
}

static size_t whole_guards(int64_t bytes) {
    return (size_t)(bytes + GUARD_BYTES - 1) / GUARD_BYTES * GUARD_BYTES;
}

static bool is_small(const placed *which) {
    return which->islands == 1 && which->island_bytes <= SMALL_BYTES;
}

static tn_status map_islands(placed *which) {
    size_t usable = is_small(which) ? SMALL_BYTES : whole_guards(which->island_bytes);
    which->mapping_bytes = usable + 2UL * GUARD_BYTES + (size_t)((which->islands - 1) * which->island_stride);
    if (is_small(which) && spare.count) {
        which->mapping = spare.mappings[--spare.count];
    } else {
        char *mapping =
            mmap(NULL, which->mapping_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapping == MAP_FAILED)
            return TN_OUT_OF_MEMORY;
        which->mapping = mapping;
        for (int island = 0; island < which->islands; island++)
            if (mprotect(mapping + GUARD_BYTES + island * which->island_stride, usable,
                         PROT_READ | PROT_WRITE) != 0)
                return TN_OUT_OF_MEMORY;
        madvise(mapping + GUARD_BYTES, usable, MADV_HUGEPAGE);
    }
    which->host =
        which->mapping + GUARD_BYTES + (which->where.guard_at_end ? usable - (size_t)which->island_bytes : 0);
    return TN_OK;
}

tn_status placed_allocate(placed *which) {
    if (map_islands(which) != TN_OK)
        return TN_OUT_OF_MEMORY;
    for (int island = 0; island < which->islands; island++)
        memset(which->host + island * which->island_stride, which->where.poison, (size_t)which->island_bytes);
    if (which->where.device.type != TN_DEVICE_CPU) {
        int64_t bytes = (which->islands - 1) * which->island_stride + which->island_bytes;
        tn_status status =
            tn_tensor_create(which->where.context, which->where.device, TN_U8, 1, &bytes, &which->allocation);
        if (status != TN_OK)
            return status;
        /* The data may be a handle, so the whole offset goes in the descriptor. */
        which->tensor.data = which->allocation->data;
        which->tensor.byte_offset = (uint64_t)which->first_element;
        return TN_OK;
    }
    which->tensor.data = which->host + which->first_element - which->tensor.byte_offset;
    return TN_OK;
}

void placed_free(placed *which) {
    if (which->mapping && is_small(which) && spare.count < SPARE_COUNT)
        spare.mappings[spare.count++] = which->mapping;
    else if (which->mapping)
        munmap(which->mapping, which->mapping_bytes);
    tn_tensor_destroy(which->allocation);
    free(which->snapshot);
    memset(which, 0, sizeof *which);
}

void placed_forget_spares(void) {
    while (spare.count)
        munmap(spare.mappings[--spare.count], SMALL_BYTES + 2UL * GUARD_BYTES);
}

static inline __attribute__((always_inline)) void copy_row(char *to, int64_t to_step, const char *from,
                                                           int64_t from_step, int64_t count, size_t size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

/* With `dense` NULL, the elements are set to the poison. */
static void transfer(const placed *which, char *dense, bool to_placed) {
    const tn_loop_axis *row = &which->loop.axes[0];
    int64_t size = tn_dtype_size(which->tensor.dtype),
            rows = tn_tensor_count(&which->tensor) ? tn_loop_count(&which->loop, 1) : 0;
    char poison[16];
    memset(poison, which->where.poison, sizeof poison);
    for (int64_t index = 0; index < rows; index++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&which->loop, 1, index, offsets);
        char *ours = which->host + which->first_element + offsets[0],
             *theirs = dense ? dense + offsets[1] : poison;
        char *to = to_placed ? ours : theirs, *from = to_placed ? theirs : ours;
        int64_t their_step = dense ? size : 0;
        int64_t to_step = to_placed ? row->stride[0] : their_step,
                from_step = to_placed ? their_step : row->stride[0];
        if (row->stride[0] == size && dense)
            memcpy(to, from, (size_t)(row->length * size));
        else if (row->stride[0] == size)
            memset(to, which->where.poison, (size_t)(row->length * size));
        else if (size == 4)
            copy_row(to, to_step, from, from_step, row->length, 4);
        else
            copy_row(to, to_step, from, from_step, row->length, (size_t)size);
    }
}

void placed_write(const placed *to, const tn_tensor *from) {
    transfer(to, from->data, true);
}

void placed_read(const placed *from, const tn_tensor *to) {
    transfer(from, to->data, false);
}

static tn_status exchange(placed *which, bool to_device) {
    for (int island = 0; which->allocation && island < which->islands; island++) {
        tn_tensor host = tn_tensor_of(which->host + island * which->island_stride, TN_U8, 1,
                                      &which->island_bytes),
                  device = host;
        device.device = which->where.device;
        device.data = which->allocation->data;
        device.byte_offset = (uint64_t)(island * which->island_stride);
        tn_status status = tn_tensor_copy(which->where.context, to_device ? &host : &device,
                                          to_device ? &device : &host, NULL);
        if (status != TN_OK)
            return status;
    }
    return TN_OK;
}

tn_status placed_send(placed *which, bool is_written) {
    size_t bytes = (size_t)which->island_bytes;
    if (!is_written) {
        which->snapshot = allocate((size_t)which->islands * bytes);
        for (int island = 0; island < which->islands; island++)
            memcpy(which->snapshot + (size_t)island * bytes, which->host + island * which->island_stride,
                   bytes);
    }
    return exchange(which, true);
}

tn_status placed_fetch(placed *which) {
    return exchange(which, false);
}

bool placed_find_damage(placed *which, int64_t *offset) {
    size_t bytes = (size_t)which->island_bytes;
    if (!which->snapshot)
        transfer(which, NULL, true);
    for (int island = 0; island < which->islands; island++) {
        const char *now = which->host + island * which->island_stride;
        const char *before = which->snapshot ? which->snapshot + (size_t)island * bytes : NULL;
        if (before ? memcmp(now, before, bytes) == 0
                   : (uint8_t)now[0] == which->where.poison && memcmp(now, now + 1, bytes - 1) == 0)
            continue;
        int64_t at = 0;
        while (now[at] == (before ? before[at] : (char)which->where.poison))
            at++;
        *offset = island * which->island_stride + at - which->first_element;
        return true;
    }
    return false;
}
