/* Descriptors, requests and plans. */
#include "support.h"

static tn_status copy(const tn_tensor *x, const tn_tensor *y) {
    return tn_clip(context, x, tn_none(), tn_none(), y, &on_backend);
}

static tn_tensor view(const tn_tensor *base, int64_t first, int32_t rank, const int64_t *dimensions,
                      const int64_t *strides) {
    tn_tensor made = tn_tensor_of(base->data, base->dtype, rank, dimensions);
    made.byte_offset = (uint64_t)(first * tn_dtype_size(base->dtype));
    made.strides = strides;
    return made;
}
#define VIEW(base, first, length, stride)                                                                    \
    ((tn_tensor[]){view(base, first, 1, (int64_t[]){length}, (int64_t[]){stride})})

TEST(inputs_take_any_strides) {
    tn_tensor *base = VALUES(TN_F32, 0, 1, 2, 3, 4, 5);
    assert_values(RUN("clip", {VIEW(base, 5, 3, -2)}), 5, 3, 1);
    assert_values(RUN("clip", {VIEW(base, 2, 3, 0)}), 2, 2, 2);
    assert_values(RUN("clip", {VIEW(base, 2, 1, INT64_MIN)}), 2);
    tn_tensor overlapping = view(base, 1, 2, (int64_t[]){2, 3}, (int64_t[]){1, 1});
    assert_values(RUN("clip", {&overlapping}), 1, 2, 3, 2, 3, 4);
}

TEST(overlap_is_refused_at_every_run) {
    tn_tensor *base = VALUES(TN_F32, 0, 1, 2, 3, 4, 5, 6, 7);
    assert_ok(copy(VIEW(base, 0, 3, 1), VIEW(base, 3, 3, 1)));
    assert_error(copy(VIEW(base, 0, 3, 1), VIEW(base, 2, 3, 1)), TN_INVALID_ARGUMENT, "output y overlaps x");
    assert_error(copy(VIEW(base, 2, 3, 1), VIEW(base, 0, 3, 1)), TN_INVALID_ARGUMENT, "output y overlaps x");
    assert_error(copy(VIEW(base, 0, 3, 1), VIEW(base, 0, 3, 2)), TN_INVALID_ARGUMENT, "output y overlaps x");
    assert_error(copy(VIEW(base, 0, 3, 1), VIEW(base, 4, 3, -1)), TN_INVALID_ARGUMENT, "output y overlaps x");
    assert_error(copy(VIEW(base, 0, 3, 1), VIEW(base, 4, 3, 0)), TN_INVALID_ARGUMENT, "may overlap itself");
    assert_error(tn_clip_grad(context, base, zeros(TN_F32, SHAPE(8)), tn_none(), tn_none(), base, NULL),
                 TN_INVALID_ARGUMENT, "output dx overlaps x");
    assert_values(base, 0, 1, 2, 0, 1, 2, 6, 7);
}

TEST(one_channel_of_stereo_may_be_read_and_the_other_written) {
    tn_tensor *base = VALUES(TN_F32, 0, 1, 2, 3, 4, 5, 6, 7);
    assert_ok(copy(VIEW(base, 0, 4, 2), VIEW(base, 7, 4, -2)));
    assert_values(base, 0, 6, 2, 4, 4, 2, 6, 0);
}

static int64_t random_below(uint64_t *state, int64_t limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((*state >> 33) % (uint64_t)limit);
}

/* Marks the bytes of a matrix, and returns whether any of them was marked by another. */
static bool mark_bytes(const tn_tensor *matrix, char mark) {
    int64_t size = tn_dtype_size(matrix->dtype);
    bool meets = false;
    for (int64_t i = 0; i < tn_tensor_count(matrix) * size; i++) {
        int64_t row = i / size / matrix->shape[1], column = i / size % matrix->shape[1];
        char *byte =
            (char *)matrix->data + (row * matrix->strides[0] + column * matrix->strides[1]) * size + i % size;
        meets |= *byte && *byte != mark;
        *byte = mark;
    }
    return meets;
}

TEST(operands_are_refused_exactly_when_they_share_a_byte) {
    static const tn_dtype dtypes[] = {TN_U8, TN_I16, TN_F32, TN_F64};
    uint64_t random = 1;
    int refusals = 0;
    for (int trial = 0; trial < 3000; trial++) {
        _Alignas(8) char memory[4096] = {0};
        int64_t lengths[] = {1 + random_below(&random, 4), 2 + random_below(&random, 3)}, strides[2][2];
        tn_tensor matrices[2];
        for (int i = 0; i < 2; i++) {
            tn_dtype dtype = dtypes[(trial + i) % 4];
            matrices[i] = tn_tensor_of(memory + 2048 + random_below(&random, 12) * tn_dtype_size(dtype),
                                       dtype, 2, lengths);
            strides[i][1] = (1 + random_below(&random, 6)) * (random_below(&random, 2) ? 1 : -1);
            strides[i][0] = strides[i][1] * lengths[1] + (i == 0 ? random_below(&random, 9) : 0);
            matrices[i].strides = strides[i];
        }
        mark_bytes(&matrices[0], 1);
        bool shares = mark_bytes(&matrices[1], 2);
        assert_int_equal(tn_cast(context, &matrices[0], &matrices[1], NULL),
                         shares ? TN_INVALID_ARGUMENT : TN_OK);
        refusals += shares;
    }
    assert_in_range(refusals, 300, 2700);
}

TEST(bad_descriptors_are_named_and_leave_the_output_alone) {
    tn_tensor *good = VALUES(TN_F32, 1, 2), *y = VALUES(TN_F32, 7, 7), x;
    assert_ok(copy(good, zeros(TN_F32, SHAPE(2))));
#define REFUSED(field, value, status, message)                                                               \
    x = *good;                                                                                               \
    x.field = value;                                                                                         \
    assert_error(copy(&x, y), status, message)
    REFUSED(size, 0, TN_INVALID_ARGUMENT, "tn_tensor.size is 0");
    REFUSED(rank, 17, TN_INVALID_ARGUMENT, "rank must be from 0 to 16");
    REFUSED(rank, -1, TN_INVALID_ARGUMENT, "rank -1");
    REFUSED(dtype, 0x12001, TN_INVALID_ARGUMENT, "unknown dtype (DLPack code 1, 32 bits");
    REFUSED(shape, NULL, TN_INVALID_ARGUMENT, "shape is NULL");
    REFUSED(shape, (int64_t[]){-2}, TN_INVALID_ARGUMENT, "negative dimension: [-2]");
    REFUSED(shape, (int64_t[]){INT64_MAX}, TN_INVALID_ARGUMENT, "overflows");
    REFUSED(shape, (int64_t[]){3}, TN_INVALID_ARGUMENT, "output y is f32 [2], but the result is f32 [3]");
    REFUSED(strides, (int64_t[]){INT64_MAX}, TN_INVALID_ARGUMENT, "overflows");
    REFUSED(data, NULL, TN_INVALID_ARGUMENT, "the data of x is NULL");
    REFUSED(byte_offset, 2, TN_INVALID_ARGUMENT, "not aligned to 4 bytes");
    REFUSED(device.type, TN_DEVICE_CUDA, TN_INVALID_ARGUMENT,
            "x is on device cuda:0, but output y is on cpu");
    REFUSED(flags, 0x100, TN_UNSUPPORTED, "flags 0x100");
    assert_error(copy(NULL, y), TN_INVALID_ARGUMENT, "input x is required");
    assert_error(copy(good, NULL), TN_INVALID_ARGUMENT, "output y is required");
    y->flags = TN_TENSOR_READ_ONLY;
    assert_error(copy(good, y), TN_INVALID_ARGUMENT, "output y is read-only");
    assert_values(y, 7, 7);
}

TEST(a_newer_struct_passes_while_its_new_fields_are_zero) {
    struct {
        tn_tensor tensor;
        uint64_t later;
    } x = {*VALUES(TN_F32, 1, 2), 0};
    x.tensor.size = sizeof x;
    assert_values(RUN("clip", {&x.tensor}), 1, 2);
    x.later = 1;
    assert_error(attempt(&(call){"clip", {&x.tensor}}, NULL), TN_UNSUPPORTED, "sets a field at byte 56");
}

TEST(bad_requests_are_named) {
    tn_tensor *x = VALUES(TN_F32, 1, 2);
    assert_invalid("unknown operator 'clap'; the operators are abs, add, ", "clap", {x});
    assert_invalid("unknown attribute 'low'; it has min, max", "clip", {x}, {INT(low, 1)});
    assert_invalid("min is given twice", "clip", {x}, {INT(min, 1), INT(min, 1)});
    assert_invalid("min is 'one'; it must be a number", "clip", {x}, {TEXT(min, "one")});
    assert_invalid("frame_length is 1.5; it must be a whole number", "frame", {x}, {REAL(frame_length, 1.5)});
    assert_invalid("at most 1 input, not 2", "eigvals", {x, x});
    assert_error(tn_run(context, NULL, NULL), TN_INVALID_ARGUMENT, "request is NULL");
    assert_error(tn_clip(NULL, x, tn_none(), tn_none(), x, NULL), TN_INVALID_ARGUMENT, "context is NULL");
}

TEST(a_plan_takes_run_time_attributes_and_outlives_its_context) {
    const tn_tensor *y = zeros(TN_F32, SHAPE(5));
    call what = {"gaussian", {0}, {LIST(shape, 5), INT(seed, 1)}};
    tn_request request = request_of(&what, &y, 1);
    tn_plan *plan;
    assert_ok(tn_prepare(context, &request, &on_backend, &plan));
    assert_ok(reopen(NULL));
    tn_options options = {
        .size = sizeof options, .attr_count = 2, .attrs = (tn_attr[]){INT(seed, 10), INT(start, 2)}};
    assert_ok(tn_plan_run(plan, NULL, &y->data, &options));
    assert_near(get(y, 0), 1.017193, 1e-6);
    options.attrs = (tn_attr[]){INT(seed, 10), INT(mean, 2)};
    assert_error(tn_plan_run(plan, NULL, &y->data, &options), TN_INVALID_ARGUMENT, "mean is fixed");
    tn_plan_destroy(plan);
}

TEST(the_workspace_does_not_grow_with_the_batch) {
    uint64_t sizes[2];
    for (int64_t i = 0; i < 2; i++) {
        int64_t dimensions[] = {i ? 100000000 : 10000, 8, 8};
        tn_tensor x = tn_tensor_of(NULL, TN_F32, 3, dimensions),
                  w = tn_tensor_of(NULL, TN_C64, 2, dimensions);
        call what = {"eigvals", {&x}};
        const tn_tensor *outputs[] = {&w};
        tn_request request = request_of(&what, outputs, 1);
        tn_plan *plan;
        assert_ok(tn_prepare(context, &request, &on_backend, &plan));
        sizes[i] = tn_plan_workspace_size(plan);
        tn_plan_destroy(plan);
    }
    assert_int_equal(sizes[0], sizes[1]);
    tn_tensor *x = zeros(TN_F32, SHAPE(2, 2)), *w = zeros(TN_C64, SHAPE(2));
    tn_options options = {.size = sizeof options, .workspace = keep(64), .workspace_size = 1};
    assert_error(tn_eigvals(context, x, w, NULL, &options), TN_INVALID_ARGUMENT, "the workspace is 1 bytes");
}

TEST(describing_an_output_ignores_the_requests_own) {
    call what = {"copy", {F32(1, 2)}};
    const tn_tensor *wider = zeros(TN_F32, SHAPE(3, 2));
    tn_request request = request_of(&what, &wider, 1);
    tn_tensor *described;
    assert_ok(tn_output_describe(context, &request, 0, &described));
    assert_shape(described, TN_F32, SHAPE(2));
    tn_tensor_destroy(described);
}

TEST(a_size_past_all_memory_is_refused_at_once) {
    tn_tensor *made;
    assert_error(tn_tensor_create(context, (tn_device){0}, TN_F32, 1, (int64_t[]){1LL << 50}, &made),
                 TN_OUT_OF_MEMORY, "more than this machine has");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(inputs_take_any_strides),
        CASE(overlap_is_refused_at_every_run),
        CASE(one_channel_of_stereo_may_be_read_and_the_other_written),
        CASE(operands_are_refused_exactly_when_they_share_a_byte),
        CASE(bad_descriptors_are_named_and_leave_the_output_alone),
        CASE(a_newer_struct_passes_while_its_new_fields_are_zero),
        CASE(bad_requests_are_named),
        CASE(a_plan_takes_run_time_attributes_and_outlives_its_context),
        CASE(the_workspace_does_not_grow_with_the_batch),
        CASE(describing_an_output_ignores_the_requests_own),
        CASE(a_size_past_all_memory_is_refused_at_once),
    };
    return run_on_backends(tests, COUNT_OF(tests));
}
