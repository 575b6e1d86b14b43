#include "repack.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "graph/ir/weights.h"
#include "onnx_op.h"

enum { CODES, SCALES, ZERO_POINTS, PARTS };
enum { NIBBLE_BITS = 4, NIBBLE_MASK = 0x0f };

typedef struct repacker {
    session *owner;
    onnx_graph *partition;
    int32_t *readers; /* For each of the original values. */
    arena originals;  /* The bytes of the constants in hand. */
} repacker;

/* A constant of at most two axes, read as a row of values for each column of a product. */
typedef struct source_matrix {
    const onnx_value *value;
    const uint8_t *bytes;
    int64_t row_stride, stride; /* In elements. */
} source_matrix;

/* One node's constants, and the blocks that they become. */
typedef struct quantized_matrix {
    onnx_node *reader;
    int32_t inputs[PARTS];
    int32_t depth_axis;
    int64_t rows, depth, blocks, block_size, bits;
    source_matrix parts[PARTS];
} quantized_matrix;

static const uint8_t *read_bytes(repacker *self, const onnx_value *constant) {
    if (!constant->weight)
        return constant->data;
    void *bytes = allocate_in(&self->originals, bytes_of(constant));
    weight_read(&self->owner->tenon, constant->weight, bytes);
    return bytes;
}

static inline uint8_t nibble_at(const uint8_t *bytes, int64_t position) {
    return bytes[position >> 1] >> (position & 1) * NIBBLE_BITS & NIBBLE_MASK;
}

/* Signed values are shifted by half their range, which flips their top bit. */
static inline uint8_t unsigned_value(const source_matrix *source, int64_t row, int64_t index) {
    int64_t position = row * source->row_stride + index * source->stride;
    bool is_signed = source->value->dtype == TN_I8;
    if (source->value->has_4_bits)
        return nibble_at(source->bytes, position) ^ is_signed << (NIBBLE_BITS - 1);
    return source->bytes[position] ^ is_signed << (CHAR_BIT - 1);
}

static inline void put_value(uint8_t *row, int64_t index, int64_t bits, uint8_t value) {
    if (bits == NIBBLE_BITS)
        row[index >> 1] |= value << (index & 1) * NIBBLE_BITS;
    else
        row[index] = value;
}

/* Gives a constant a weight of zeros, and returns its bytes, which the caller fills before anything reads
 * them.
 */
static uint8_t *give_new_weight(repacker *self, onnx_value *constant) {
    tensor_axes axes;
    uint8_t *bytes = allocate_or_fail((size_t)specialize(dense_bytes(constant->dtype, &constant->shape)));
    borrowed_values values = {traced_tensor(bytes, constant->dtype, &constant->shape, NULL, &axes), free,
                              bytes};
    set_weight(constant, weight_create(&self->owner->tenon, &self->owner->weights, values),
               &self->owner->weights);
    return bytes;
}

static uint8_t *add_constant(repacker *self, const onnx_value *original, tn_dtype dtype, shape dims,
                             onnx_value **added) {
    *added = NEW(&self->owner->memory, onnx_value, 1);
    **added = (onnx_value){.name = original->name,
                           .index = self->partition->value_count++,
                           .dtype = dtype,
                           .rank = dims.rank,
                           .is_constant = true,
                           .shape = dims,
                           .has_reader = true};
    return give_new_weight(self, *added);
}

/* ---- Blocked rows ---- */

/* A few rows at a time, so that a transpose reads and writes whole cache lines. */
static onnx_value *repack_codes(repacker *self, const quantized_matrix *matrix) {
    enum { BAND_ROWS = 128 };
    const source_matrix source = matrix->parts[CODES];
    const int64_t bits = matrix->bits, block_bytes = matrix->block_size * bits / CHAR_BIT;
    onnx_value *codes;
    uint8_t *bytes =
        add_constant(self, source.value, TN_U8,
                     SHAPE(fixed(matrix->rows), fixed(matrix->blocks), fixed(block_bytes)), &codes);

    for (int64_t top = 0; top < matrix->rows; top += BAND_ROWS)
        for (int64_t first = 0; first < matrix->depth; first += matrix->block_size) {
            int64_t end =
                first + matrix->block_size < matrix->depth ? first + matrix->block_size : matrix->depth;
            for (int64_t row = top; row < top + BAND_ROWS && row < matrix->rows; row++) {
                uint8_t *target = bytes + row * matrix->blocks * block_bytes;
                for (int64_t k = first; k < end; k++)
                    put_value(target, k, bits, unsigned_value(&source, row, k));
            }
        }
    return codes;
}

static onnx_value *repack_scales(repacker *self, const quantized_matrix *matrix) {
    const source_matrix *source = &matrix->parts[SCALES];
    int64_t size = tn_dtype_size(source->value->dtype);
    onnx_value *scales;
    uint8_t *target = add_constant(self, source->value, source->value->dtype,
                                   SHAPE(fixed(matrix->rows), fixed(matrix->blocks)), &scales);
    for (int64_t row = 0; row < matrix->rows; row++)
        for (int64_t block = 0; block < matrix->blocks; block++, target += size)
            memcpy(target, source->bytes + (row * source->row_stride + block * source->stride) * size,
                   (size_t)size);
    return scales;
}

/* ONNX's default is 0, before the shift of signed values. */
static uint8_t zero_point_at(const quantized_matrix *matrix, int64_t row, int64_t block) {
    if (matrix->parts[ZERO_POINTS].value)
        return unsigned_value(&matrix->parts[ZERO_POINTS], row, block);
    return matrix->parts[CODES].value->dtype == TN_I8 ? 1 << (matrix->bits - 1) : 0;
}

/* NULL if each is linear_blocked's default. */
static onnx_value *repack_zero_points(repacker *self, const quantized_matrix *matrix) {
    bool are_default = true;
    for (int64_t row = 0; row < matrix->rows && are_default; row++)
        for (int64_t block = 0; block < matrix->blocks; block++)
            are_default &= zero_point_at(matrix, row, block) == 1 << (matrix->bits - 1);
    if (are_default)
        return NULL;

    int64_t row_bytes = (matrix->blocks * matrix->bits + CHAR_BIT - 1) / CHAR_BIT;
    onnx_value *zero_points;
    uint8_t *bytes = add_constant(self, matrix->parts[CODES].value, TN_U8,
                                  SHAPE(fixed(matrix->rows), fixed(row_bytes)), &zero_points);
    for (int64_t row = 0; row < matrix->rows; row++)
        for (int64_t block = 0; block < matrix->blocks; block++)
            put_value(bytes + row * row_bytes, block, matrix->bits, zero_point_at(matrix, row, block));
    return zero_points;
}

static void repack(repacker *self, quantized_matrix *matrix) {
    onnx_node *reader = matrix->reader;
    source_matrix *parts = matrix->parts;
    parts[CODES].bytes = read_bytes(self, parts[CODES].value);
    parts[SCALES].bytes = read_bytes(self, parts[SCALES].value);
    if (parts[ZERO_POINTS].value)
        parts[ZERO_POINTS].bytes = read_bytes(self, parts[ZERO_POINTS].value);

    int32_t count = matrix->inputs[ZERO_POINTS] + 1;
    onnx_value **inputs = NEW(&self->owner->memory, onnx_value *, count);
    memcpy(inputs, reader->inputs, (size_t)reader->input_count * sizeof(onnx_value *));
    inputs[matrix->inputs[CODES]] = repack_codes(self, matrix);
    inputs[matrix->inputs[SCALES]] = repack_scales(self, matrix);
    inputs[matrix->inputs[ZERO_POINTS]] = repack_zero_points(self, matrix);

    for (int part = CODES; part < PARTS; part++) {
        onnx_value *original = input_of(reader, matrix->inputs[part]);
        if (original && --self->readers[original->index] == 0)
            set_weight(original, NULL, &self->owner->weights);
    }
    reader->inputs = inputs;
    reader->input_count = count;
    reader->repacked.bits = matrix->bits;
    reader->repacked.depth = matrix->depth;
    reader->repacked.is_transposed = matrix->depth_axis == 0;
    arena_free(&self->originals);
}

/* ---- Finding the matrices ---- */

static source_matrix as_rows(const onnx_value *value, int32_t depth_axis) {
    int64_t width = specialize(value->shape.axes[1]);
    return depth_axis == 0 ? (source_matrix){value, .row_stride = 1, .stride = width}
                           : (source_matrix){value, .row_stride = width, .stride = 1};
}

/* With a scale for each row or for all, the longest block that wastes no room. */
static int64_t block_size_for(int64_t depth) {
    enum { SHORTEST = 32, LONGEST = 256 };
    int64_t size = LONGEST;
    while (size > SHORTEST && depth % size != 0)
        size /= 2;
    return size;
}

/* Reads how the scales or the zero points lie. False unless they suit the codes. */
static bool describe_parameter(quantized_matrix *matrix, int part, const onnx_value *value, int32_t axis,
                               bool has_blocks) {
    if (has_blocks) {
        shape wanted = SHAPE(fixed(matrix->rows), fixed(matrix->rows));
        wanted.axes[matrix->depth_axis] = fixed(matrix->blocks);
        matrix->parts[part] = as_rows(value, matrix->depth_axis);
        return axis == matrix->depth_axis && same_shape(&value->shape, &wanted);
    }

    bool is_for_each_row =
        axis != matrix->depth_axis && same_shape(&value->shape, &SHAPE(fixed(matrix->rows)));
    matrix->parts[part] = (source_matrix){value, .row_stride = is_for_each_row};
    return is_for_each_row || has_one_element(&value->shape);
}

/* The caller sets the reader, its inputs and the axis of the depth. `axis` and `block_size` are the node's.
 */
static void repack_if_possible(repacker *self, quantized_matrix matrix, int64_t axis, int64_t block_size) {
    const onnx_value *codes = matrix.reader->inputs[matrix.inputs[CODES]];
    if (matrix.reader->repacked.bits || !codes->weight || codes->shape.rank != 2 ||
        tn_dtype_size(codes->dtype) != 1 || axis < -2 || axis > 1 ||
        (block_size != 0 && !is_block_size(block_size)))
        return;

    matrix.depth = specialize(codes->shape.axes[matrix.depth_axis]);
    matrix.rows = specialize(codes->shape.axes[!matrix.depth_axis]);
    matrix.block_size = block_size ? block_size : block_size_for(matrix.depth);
    matrix.blocks = (matrix.depth - 1) / matrix.block_size + 1;
    matrix.bits = codes->has_4_bits ? NIBBLE_BITS : CHAR_BIT;
    matrix.parts[CODES] = as_rows(codes, matrix.depth_axis);

    for (int part = SCALES; part < PARTS; part++) {
        const onnx_value *value = input_of(matrix.reader, matrix.inputs[part]);
        if (value && !(value->is_constant &&
                       describe_parameter(&matrix, part, value, checked_axis(axis, 2), block_size)))
            return;
    }
    if (matrix.parts[SCALES].value)
        repack(self, &matrix);
}

/* With 8 bits and no blocks, a product of two quantised factors runs on the integers instead. */
static void repack_weights_of(repacker *self, const onnx_node *product) {
    int32_t depth_axis = integer_attribute(product, "transB", 0) != 0;
    onnx_node *source = product->inputs[1]->producer;
    for (; is_a(source, "Cast") || is_a(source, "Transpose"); source = source->inputs[0]->producer) {
        tn_value order = attribute_value(source, "perm");
        depth_axis ^= is_a(source, "Transpose") && (order.count == 0 || order.list[0] != 0);
    }
    if (!is_a(source, "DequantizeLinear"))
        return;

    int64_t block_size = integer_attribute(source, "block_size", 0);
    if (block_size != 0 || source->inputs[0]->has_4_bits || !dequantizes(producer_of(product, 0)))
        repack_if_possible(self, (quantized_matrix){source, {0, 1, 2}, .depth_axis = depth_axis},
                           integer_attribute(source, "axis", 1), block_size);
}

static void repack_embeddings(repacker *self, onnx_node *lookup) {
    if (lookup->inputs[0]->has_4_bits)
        repack_if_possible(self, (quantized_matrix){lookup, {0, 2, 3}, .depth_axis = 1}, 1,
                           integer_attribute(lookup, "block_size", DEFAULT_GATHER_BLOCK));
}

/* ---- The rest ---- */

static void widen(repacker *self, onnx_value *constant) {
    const uint8_t *packed = read_bytes(self, constant);
    int64_t count = specialize_shape(&constant->shape);
    uint8_t *values =
        constant->weight ? give_new_weight(self, constant) : allocate_in(&self->owner->memory, (size_t)count);

    uint8_t sign_bit = constant->dtype == TN_I8 ? 1 << (NIBBLE_BITS - 1) : 0;
    for (int64_t i = 0; i < count; i++)
        values[i] = (nibble_at(packed, i) ^ sign_bit) - sign_bit;
    if (!constant->weight)
        constant->data = values;
    constant->has_4_bits = false;
    constant->is_widened = true;
    arena_free(&self->originals);
}

static void share_tied_weight(repacker *self, onnx_value *embeddings) {
    const onnx_graph *partition = self->partition;
    for (const onnx_node *each = partition->nodes; each < partition->nodes + partition->node_count; each++) {
        weight *other = is_a(each, "MatMulNBits") ? each->inputs[1]->weight : NULL;
        if (other && other != embeddings->weight &&
            have_same_bytes(&self->owner->tenon, other, embeddings->weight))
            set_weight(embeddings, other, &self->owner->weights);
    }
}

static void repack_all(void *untyped) {
    repacker *self = untyped;
    onnx_node *first = self->partition->nodes, *end = first + self->partition->node_count;
    for (const onnx_node *each = first; each < end; each++)
        for (int32_t i = 0; i < each->input_count; i++)
            if (each->inputs[i])
                self->readers[each->inputs[i]->index]++;

    for (onnx_node *each = first; each < end; each++) {
        if (is_a(each, "MatMul") || is_a(each, "Gemm"))
            repack_weights_of(self, each);
        if (is_a(each, "GatherBlockQuantized"))
            repack_embeddings(self, each);
    }

    for (const onnx_node *each = first; each < end; each++)
        for (int32_t i = 0; i < each->input_count; i++)
            if (each->inputs[i] && each->inputs[i]->has_4_bits)
                widen(self, each->inputs[i]);

    for (const onnx_node *each = first; each < end; each++)
        if (is_a(each, "GatherBlockQuantized") && each->inputs[0]->weight)
            share_tied_weight(self, each->inputs[0]);
}

void repack_constants(session *owner, onnx_graph *partition, arena *scratch) {
    repacker self = {owner, partition, .readers = NEW(scratch, int32_t, partition->value_count)};
    tn_status status = catch_failure(repack_all, &self);
    arena_free(&self.originals);
    if (status != TN_OK)
        rethrow(status);
}
