// matmul_integer. cuBLAS takes only i8, with the inner axis contiguous in both factors. So a factor is packed
// like that, padded with zeros, and if it is u8 lowered by 128. Zero points come in afterwards:
//
//     sum (a - p)(b - q) = sum ab - q sum a - p sum b + k p q
#include "gemm.cuh"

namespace {

// The lengths and addresses that cuBLAS's fastest kernels want multiples of.
constexpr int64_t I8_ALIGNMENT = 16;

// Up to here no sum of i8 products leaves i32. cuBLAS does not say what happens to one that does.
constexpr int64_t LONGEST_INNER_AXIS = (1 << 17) - 1;

int64_t padded(int64_t length) {
    return divide_up(length, I8_ALIGNMENT) * I8_ALIGNMENT;
}

bool is_aligned(const gemm_operand &operand, int64_t size) {
    return (reinterpret_cast<uintptr_t>(operand.data) |
            static_cast<uint64_t>((operand.pitch | operand.batch_stride) * size)) %
               I8_ALIGNMENT ==
           0;
}

struct to_signed {
    uint8_t flipped_bits;

    DEVICE uint8_t operator()(uint8_t x, absent, absent) const {
        return x ^ flipped_bits;
    }
};

// A warp sums each row of a packed factor.
struct row_sums {
    gemm_operand packed;
    fast_divider rows;
    int64_t count, k;
    uint32_t *sums;

    DEVICE uint32_t thread_sum(int64_t number, int lane) const {
        int64_t row = rows.divmod(&number);
        int64_t start = number * packed.batch_stride + row * packed.pitch;

        int32_t sum = 0;
        for (int64_t first = lane * I8_ALIGNMENT; first < k; first += WARP * I8_ALIGNMENT) {
            packet<int8_t, I8_ALIGNMENT> loaded =
                at<packet<int8_t, I8_ALIGNMENT>>(packed.data, start + first);
            UNROLLED
            for (int i = 0; i < I8_ALIGNMENT; i++)
                sum += loaded.items[i];
        }
        return static_cast<uint32_t>(sum);
    }

    DEVICE void operator()(const block &this_block) const {
        int64_t first = this_block.index * (THREADS / WARP);
        per_thread<uint32_t> totals;
        this_block.each_thread([&](int thread) {
            int64_t number = first + thread / WARP;
            totals[thread] = number < count ? thread_sum(number, thread % WARP) : 0;
        });

        this_block.all_reduce(totals, WARP, [](uint32_t a, uint32_t b) { return a + b; });
        this_block.each_thread([&](int thread) {
            if (thread % WARP == 0 && first + thread / WARP < count)
                sums[first + thread / WARP] = totals[thread];
        });
    }
};

// A factor whose rows run along k: a, or b transposed.
struct factor {
    matrices original;
    int64_t padded_rows;
    bool is_unsigned, has_offset; // With an offset, the packed values' zero point may not be 0.
    gemm_operand packed;
    uint32_t *sums; // Of its packed rows, if the other factor has an offset.

    factor(const matrices &given, int64_t rows, const tn_tensor *tensor, const tn_tensor *zero_point,
           workspace_parts *workspace)
        : original(given), padded_rows(rows), is_unsigned(tensor->dtype == TN_U8),
          has_offset(is_unsigned || zero_point),
          packed(given.reserve_copy(workspace, rows, padded(given.columns))), sums(nullptr) {
    }

    void reserve_sums(workspace_parts *workspace) {
        sums = workspace->take<uint32_t>(original.count() * original.rows);
    }

    tn_status pack(const tn_call *call) {
        bool has_padding = padded_rows > original.rows || packed.pitch > original.columns;
        std::optional<gemm_operand> direct = original.by_rows();
        if (direct && !has_padding && !is_unsigned && is_aligned(*direct, 1)) {
            packed = *direct;
            return TN_OK;
        }

        if (has_padding)
            TRY(CUDA(call->host, cudaMemsetAsync, packed.data, 0,
                     static_cast<size_t>(original.count() * padded_rows * packed.pitch), stream_of(call)));
        uint8_t flipped_bits = is_unsigned ? 0x80 : 0;
        return map<uint8_t, uint8_t>(call, original.beside(packed), stateless<to_signed>{{flipped_bits}});
    }

    tn_status pack_and_sum(const tn_call *call) {
        TRY(pack(call));
        if (!sums)
            return TN_OK;
        row_sums kernel = {packed, fast_divider(original.rows), original.count() * original.rows,
                           original.columns, sums};
        return launch(call, grid_for(kernel.count * WARP), kernel);
    }
};

// What the correction needs of a factor.
struct factor_terms {
    const uint32_t *sums;
    int64_t rows_in_batch; // 0 if the batch shares it.
    bool is_unsigned;

    explicit factor_terms(const factor &source)
        : sums(source.sums), rows_in_batch(source.original.count() > 1 ? source.original.rows : 0),
          is_unsigned(source.is_unsigned) {
    }

    DEVICE uint32_t sum(int64_t matrix, int64_t row) const {
        return sums ? sums[matrix * rows_in_batch + row] : 0;
    }

    DEVICE uint32_t zero_point(uint8_t bits) const {
        return static_cast<uint32_t>(static_cast<int8_t>(is_unsigned ? bits ^ 0x80 : bits));
    }
};

// The epilogue: from cuBLAS's sums to y, by the formula at the top.
struct correction {
    gemm_indexer elements;
    indexer<1> batch;
    tn_matrix_strides y_strides;
    zero_points<uint8_t, uint8_t> zeros;
    factor_terms a, b;
    uint32_t k;
    gemm_operand products;
    void *y;

    DEVICE void operator()(int64_t position) const {
        gemm_element element = elements.locate(position);
        uint32_t p = a.zero_point(zeros.for_a(element));
        uint32_t q = b.zero_point(zeros.for_b(element));

        uint32_t product =
            static_cast<uint32_t *>(products.data)[element.matrix * products.batch_stride +
                                                   element.row * products.pitch + element.column];
        at<uint32_t>(y, batch.locate(element.matrix)[0] + element.row * y_strides.row +
                            element.column * y_strides.column) =
            product - q * a.sum(element.matrix, element.row) - p * b.sum(element.matrix, element.column) +
            k * p * q;
    }
};

// Whether a copy can be spared depends on addresses, so there is room for all of them.
tn_status gemm_by_cublas(const tn_call *call, const tn_product &axes, tn_prepared *prepared) {
    workspace_parts workspace(call);
    gemm_operands originals = operands_of(call, axes);
    gemm_problem problem = gemm_for(axes, TN_I8, &workspace);
    problem.m = static_cast<int>(padded(axes.n));
    problem.k = static_cast<int>(padded(axes.k));
    problem.result = originals.y.reserve_copy(&workspace, axes.m, problem.m);

    factor a(originals.a, axes.m, call->inputs[0], call->inputs[2], &workspace);
    factor b(originals.b.transposed(), problem.m, call->inputs[1], call->inputs[3], &workspace);
    if (b.has_offset)
        a.reserve_sums(&workspace);
    if (a.has_offset)
        b.reserve_sums(&workspace);

    if (prepared) {
        prepared->workspace_size = workspace.size();
        return gemm_load(call);
    }

    TRY(a.pack_and_sum(call));
    TRY(b.pack_and_sum(call));
    problem.right = a.packed;
    problem.left = b.packed;
    problem.left.transposed = true;

    // Without zero points or padding, cuBLAS can write y itself.
    std::optional<gemm_operand> direct = originals.y.by_rows();
    if (direct && !a.has_offset && !b.has_offset && problem.m == axes.n &&
        is_aligned(*direct, sizeof(int32_t))) {
        problem.result = *direct;
        return gemm_enqueue(call, problem);
    }

    TRY(gemm_enqueue(call, problem));
    correction kernel = {.elements = gemm_indexer(axes),
                         .batch = indexer<1>(axes.batch),
                         .y_strides = axes.y,
                         .zeros = {axes, data_of(call->inputs[2]), data_of(call->inputs[3])},
                         .a = factor_terms(a),
                         .b = factor_terms(b),
                         .k = static_cast<uint32_t>(axes.k),
                         .products = problem.result,
                         .y = call->outputs[0]->data};
    return launch_each(call, tn_tensor_count(call->outputs[0]), kernel);
}

// With `prepared`, it only measures the workspace.
tn_status matmul_integer(const tn_call *call, tn_prepared *prepared) {
    tn_product axes = {};
    tn_product_of(call, &axes);
    bool is_mostly_padding = axes.k < I8_ALIGNMENT / 2 || axes.n < I8_ALIGNMENT / 4;
    if (suits_cublas(axes) && axes.k <= LONGEST_INNER_AXIS && !is_mostly_padding)
        return gemm_by_cublas(call, axes, prepared);

    if (prepared)
        return TN_OK;
    return dispatch_dtype<TN_I8, TN_U8>(call->inputs[0]->dtype, [&](auto a) {
        return dispatch_dtype<TN_I8, TN_U8>(call->inputs[1]->dtype, [&](auto b) {
            return launch_naive_gemm<int32_t, decltype(a), decltype(b)>(call, axes, data_of(call->inputs[2]),
                                                                        data_of(call->inputs[3]));
        });
    });
}

} // namespace

CUDA_KERNEL(matmul_integer, matmul_integer, as_run<matmul_integer>, TN_I8, TN_U8);
