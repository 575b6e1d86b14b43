/* What runs on the device. ops.c has the same constants and structs. */
#pragma OPENCL FP_CONTRACT OFF

enum { GROUP = 64, TILE = 16, MAX_AXES = 6 };

typedef struct {
    long rank;
    long lengths[MAX_AXES];
    long strides[MAX_AXES][3];
} loop;

typedef struct {
    long length, stride;
    float epsilon;
} rows;

typedef struct {
    long row, column;
} matrix_strides;

typedef struct {
    loop batch;
    long m, n, k;
    matrix_strides y, a, b;
} product;

/* An operand is a buffer, and the place of its first element there in bytes. */
#define OPERAND(name) global char *name, long name##_start
#define AT(name, offset) (*(global float *)(name + name##_start + (offset)))

/* Gives the three operands' offsets at a position of a loop. Returns false past its end. */
bool locate(const loop *axes, long position, long offsets[3]) {
    offsets[0] = offsets[1] = offsets[2] = 0;
    for (int axis = 0; axis < axes->rank; axis++) {
        long index = position % axes->lengths[axis];
        position /= axes->lengths[axis];
        for (int operand = 0; operand < 3; operand++)
            offsets[operand] += index * axes->strides[axis][operand];
    }
    return position == 0;
}

/* ---- One work item for each element. ---- */

#define BINARY(name, operator)                                                                               \
    kernel void name(loop elements, OPERAND(y), OPERAND(a), OPERAND(b)) {                                    \
        long offsets[3];                                                                                     \
        if (locate(&elements, get_global_id(0), offsets))                                                    \
            AT(y, offsets[0]) = AT(a, offsets[1]) operator AT(b, offsets[2]);                                \
    }

BINARY(add, +)
BINARY(subtract, -)
BINARY(multiply, *)
BINARY(divide, /)

/* gelu(x) = x cdf(x), where `weight` is cdf(x). Minus infinity gives -0, and not NaN. */
float weighted(float x, float weight) {
    return weight == 0 ? -0.0f : x * weight;
}

kernel void gelu(loop elements, OPERAND(y), OPERAND(x)) {
    long offsets[3];
    if (!locate(&elements, get_global_id(0), offsets))
        return;
    float value = AT(x, offsets[1]);
    AT(y, offsets[0]) = weighted(value, 0.5f * (1 + erf(value * M_SQRT1_2_F)));
}

kernel void gelu_tanh(loop elements, OPERAND(y), OPERAND(x)) {
    long offsets[3];
    if (!locate(&elements, get_global_id(0), offsets))
        return;
    float value = AT(x, offsets[1]);
    float inner = M_2_SQRTPI_F * M_SQRT1_2_F * (value + 0.044715f * value * value * value);
    AT(y, offsets[0]) = weighted(value, 1 / (1 + exp(-2 * inner)));
}

/* ---- One group for each row. ---- */

/* Gives every work item the sum, or the maximum, of the group's values. The order is fixed, so that a call
 * gives the same bits each time. */
float combine(local float *shared, float value, bool is_maximum) {
    int item = get_local_id(0);
    shared[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int distance = get_local_size(0) / 2; distance > 0; distance /= 2) {
        if (item < distance) {
            float other = shared[item + distance];
            shared[item] = is_maximum ? fmax(shared[item], other) : shared[item] + other;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    float result = shared[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return result;
}

#define FOR_OWN_ELEMENTS(i, each) for (long i = get_local_id(0); i < each.length; i += get_local_size(0))

/* y = exp(x - max) / sum(exp(x - max)). */
kernel void softmax(rows each, OPERAND(y), OPERAND(x)) {
    local float shared[GROUP];
    long row = get_group_id(0);
    long first = row / each.stride * each.length * each.stride + row % each.stride;
    global const float *input = &AT(x, 0) + first;
    global float *output = &AT(y, 0) + first;

    float row_max = -INFINITY;
    float sum = 0;
    FOR_OWN_ELEMENTS(i, each)
        row_max = fmax(row_max, input[i * each.stride]);
    row_max = combine(shared, row_max, true);

    FOR_OWN_ELEMENTS(i, each)
        sum += exp(input[i * each.stride] - row_max);
    sum = combine(shared, sum, false);

    FOR_OWN_ELEMENTS(i, each)
        output[i * each.stride] = exp(input[i * each.stride] - row_max) / sum;
}

float mean_deviation(local float *shared, rows each, global const float *input, float centre) {
    float sum = 0;
    FOR_OWN_ELEMENTS(i, each)
        sum += input[i] - centre;
    return combine(shared, sum, false) / each.length;
}

/* y = (x - mean) / sqrt(variance + epsilon) * scale + bias. */
kernel void layer_normalization(rows each, OPERAND(y), OPERAND(x), OPERAND(scale), OPERAND(bias)) {
    local float shared[GROUP];
    global const float *input = &AT(x, 0) + get_group_id(0) * each.length;
    global float *output = &AT(y, 0) + get_group_id(0) * each.length;

    /* The second pass makes the mean of a constant row exact. */
    float mean = mean_deviation(shared, each, input, 0);
    mean += mean_deviation(shared, each, input, mean);

    float squares = 0;
    FOR_OWN_ELEMENTS(i, each)
        squares += (input[i] - mean) * (input[i] - mean);
    float inverse = 1 / sqrt(combine(shared, squares, false) / each.length + each.epsilon);

    FOR_OWN_ELEMENTS(i, each) {
        float scaled = (input[i] - mean) * inverse * AT(scale, i * sizeof(float));
        output[i] = bias ? scaled + AT(bias, i * sizeof(float)) : scaled;
    }
}

/* ---- Matrix products. ---- */

/* y[m, n] = sum over k of a[m, k] b[k, n], with one group for each tile of y. The group goes along k a tile
 * at a time, and each work item loads one element of a and one of b into local memory. */
kernel void matmul_tiled(product sizes, OPERAND(y), OPERAND(a), OPERAND(b)) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    long across = (sizes.n + TILE - 1) / TILE;
    long down = (sizes.m + TILE - 1) / TILE;
    long tile = get_group_id(0);
    int local_row = get_local_id(0) / TILE;
    int local_column = get_local_id(0) % TILE;
    long row = tile / across % down * TILE + local_row;
    long column = tile % across * TILE + local_column;
    long offsets[3];
    locate(&sizes.batch, tile / across / down, offsets);

    float sum = 0;
    for (long first = 0; first < sizes.k; first += TILE) {
        long a_column = first + local_column;
        long b_row = first + local_row;
        a_tile[local_row][local_column] = b_tile[local_row][local_column] = 0;
        if (row < sizes.m && a_column < sizes.k)
            a_tile[local_row][local_column] = AT(a, offsets[1] + row * sizes.a.row + a_column * sizes.a.column);
        if (b_row < sizes.k && column < sizes.n)
            b_tile[local_row][local_column] = AT(b, offsets[2] + b_row * sizes.b.row + column * sizes.b.column);
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int i = 0; i < TILE; i++)
            sum += a_tile[local_row][i] * b_tile[i][local_column];
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    if (row < sizes.m && column < sizes.n)
        AT(y, offsets[0] + row * sizes.y.row + column * sizes.y.column) = sum;
}

/* One work item for each element of y, where tiles would be mostly empty. */
kernel void matmul_thin(product sizes, OPERAND(y), OPERAND(a), OPERAND(b)) {
    long element = get_global_id(0);
    long offsets[3];
    long row = element / sizes.n % sizes.m;
    long column = element % sizes.n;
    if (!locate(&sizes.batch, element / sizes.n / sizes.m, offsets))
        return;
    float sum = 0;
    for (long i = 0; i < sizes.k; i++)
        sum += AT(a, offsets[1] + row * sizes.a.row + i * sizes.a.column) *
               AT(b, offsets[2] + i * sizes.b.row + column * sizes.b.column);
    AT(y, offsets[0] + row * sizes.y.row + column * sizes.y.column) = sum;
}
