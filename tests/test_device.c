/* The device path of the core and the tools, on the CUDA backend's host build. And the real backend without a
 * GPU. */
#include <unistd.h>

#include "support.h"

static const tn_device second = {TN_DEVICE_CUDA, 1};

static void use_host_build(void) {
    write_text(
        "host.ini",
        text("[backend.cuda]\nenabled = no\n[backend.host]\nlibrary = %s/tests/cuda_host.so\ndevice = cuda\n",
             build_folder()));
    setenv("TENON_CONFIG", "host.ini", 1);
    assert_ok(reopen(NULL));
}

static tn_tensor *sent(const tn_tensor *host, tn_device device) {
    tn_tensor *made;
    assert_ok(tn_tensor_create(context, device, host->dtype, host->rank, host->shape, &made));
    assert_ok(tn_tensor_copy(context, host, made, NULL));
    return made;
}

TEST(work_is_enqueued_on_the_callers_stream_and_device) {
    use_host_build();
    tn_tensor *host = VALUES(TN_F32, 1, 5, 9), *x = sent(host, second),
              *low = sent(VALUES(TN_F32, 4), second);
    tn_options options = {.size = sizeof options};
    assert_ok(tn_stream_create(context, second, &options.stream));
    call what = {"clip", {x, low}};
    tn_request request = request_of(&what, (const tn_tensor *const *)&x, 1);
    assert_ok(tn_run(context, &request, &options));
    assert_ok(tn_tensor_copy(context, x, host, NULL));
    assert_values(host, 1, 5, 9);
    assert_ok(tn_tensor_copy(context, x, host, options.stream));
    assert_values(host, 4, 5, 9);
    assert_ok(tn_stream_destroy(context, second, options.stream));
    tn_tensor_destroy(x);
    tn_tensor_destroy(low);
}

TEST(data_never_moves_by_itself) {
    use_host_build();
    tn_tensor *host = VALUES(TN_F32, 1), *x = sent(host, second),
              *y = sent(host, (tn_device){TN_DEVICE_CUDA, 0}), *made;
    assert_error(tn_clip(context, x, tn_none(), tn_none(), y, NULL), TN_INVALID_ARGUMENT,
                 "x is on device cuda:1, but output y is on cuda:0");
    assert_error(tn_clip(context, x, tn_none(), tn_none(), x,
                         &(tn_options){.size = sizeof(tn_options), .backends = "cpu_ref"}),
                 TN_UNSUPPORTED, "it runs on cpu, and the tensors are on cuda:1");
    assert_error(tn_tensor_create(context, (tn_device){TN_DEVICE_CUDA, 2}, TN_F32, 0, NULL, &made),
                 TN_UNAVAILABLE, "no index 2");
    assert_error(tn_tensor_create(context, second, TN_F32, 1, (int64_t[]){1LL << 40}, &made),
                 TN_OUT_OF_MEMORY, "cudaMalloc: out of memory");
    assert_ok(tn_clip(context, x, tn_none(), tn_none(), x, NULL));
    tn_tensor_destroy(x);
    tn_tensor_destroy(y);
}

TEST(eigvals_waits_only_without_info) {
    use_host_build();
    tn_tensor *x = zeros(TN_F32, SHAPE(2, 3, 3)),
              *outputs[] = {zeros(TN_C64, SHAPE(2, 3)), zeros(TN_I32, SHAPE(2))};
    x->device = outputs[0]->device = outputs[1]->device = second;
    for (uint32_t count = 1; count <= 2; count++) {
        call what = {"eigvals", {x}};
        tn_request request = request_of(&what, (const tn_tensor *const *)outputs, count);
        tn_plan *plan;
        assert_ok(tn_prepare(context, &request, NULL, &plan));
        assert_int_equal(tn_plan_waits(plan), count == 1);
        tn_plan_destroy(plan);
    }
}

/* A wait or a plain allocation would end the capture of a CUDA graph. */
TEST(a_call_with_a_workspace_does_not_wait) {
    use_host_build();
    tn_tensor *ones = zeros(TN_F32, SHAPE(300, 300)), *host_sum = zeros(TN_F32, SHAPE(1, 1));
    for (int64_t i = 0; i < part_count(ones); i++)
        set(ones, i, 1);
    tn_tensor *x = sent(ones, second), *y = sent(ones, second), *sum = sent(host_sum, second);
    tn_options options = {.size = sizeof options};
    assert_ok(tn_stream_create(context, second, &options.stream));
    call steps[] = {{"matmul", {x, x}}, {"reduce_sum", {y}}, {"clip", {sum}, {REAL(min, 1)}}};
    const tn_tensor *results[] = {y, sum, sum};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        tn_request request = request_of(&steps[i], &results[i], 1);
        assert_ok(tn_run(context, &request, &options));
    }
    assert_ok(tn_tensor_copy(context, sum, host_sum, NULL));
    assert_values(host_sum, 0);
    assert_ok(tn_tensor_copy(context, sum, host_sum, options.stream));
    assert_values(host_sum, 27e6);
    assert_ok(tn_stream_destroy(context, second, options.stream));
    tn_tensor_destroy(x);
    tn_tensor_destroy(y);
    tn_tensor_destroy(sum);
}

TEST(managed_memory_counts_as_cuda) {
    use_host_build();
    const tn_device managed = {13, 1};
    tn_tensor *host = F32(1, 2), *x = sent(host, second), view = *x;
    view.device = managed;
    assert_ok(tn_add(context, &view, x, &view, NULL));
    assert_ok(tn_synchronize(context, managed, NULL));
    assert_ok(tn_tensor_copy(context, &view, host, NULL));
    assert_values(host, 2, 4);
    tn_tensor_destroy(x);
}

TEST(a_gpu_that_is_too_old_is_named) {
    use_host_build();
    assert_command(0, "unavailable: GPU 0 has compute capability 7.5, and the backend is built for",
                   "CUDA_HOST_DEVICES=1 CUDA_HOST_CAPABILITY=75 tenon backends");
    assert_command(1, "CUDA_ARCHS=75", "CUDA_HOST_CAPABILITY=75 tenon run gaussian shape=1 --backend host");
    for (const int *capability = (const int[]){80, 89, 120, 0}; *capability; capability++)
        assert_command(
            0, "f32 [1]",
            "CUDA_HOST_DEVICES=1 CUDA_HOST_CAPABILITY=%d tenon run gaussian shape=1 --backend host",
            *capability);
}

TEST(a_gpu_without_memory_pools_gets_workspaces_too) {
    use_host_build();
    assert_command(0, "[[90000]]",
                   "tenon run gaussian shape=300,300 mean=1 std=0 -o x.npy && "
                   "CUDA_HOST_NO_POOLS=1 tenon run reduce_sum x.npy --backend host");
}

/* `make test` leaves out the cases of conformance that are large enough for these. */
TEST(the_paths_for_large_tensors_are_right) {
    use_host_build();
    write_text("calls.txt",
               "pad u8[3,420,430] pads=1,2,-3,0,5,9\n"
               "pad u8[730,731]:[1,730] pads=3,800,2,0 mode=reflect\n"
               "softmax bf16[2,12001]\nsoftmax f32[9,2048]\nsoftmax f32[3,16400] axis=0\n"
               "layer_normalization f32[2,12000] f32[12000] f32[12000] f32[2,12000]\n"
               "layer_normalization f16[9,768] f16[768] f16[768] f16[768]\n"
               "add f32[70,90] f32[70,90]:[1,70]\ncast i8[5003] to=f32\n"
               "frame_grad f32[2,70,90] hop_length=33\n"
               "cumsum f32[2,9000] axis=1 reverse=true\ncumsum bf16[600,3] axis=0 exclusive=true\n"
               "eigvals c128[2,60,60]\neigvals c128[81,81]\n");
    assert_command(0, " 0 failed, 0 refused", "tenon conform host --calls calls.txt");
}

TEST(a_batch_is_one_launch_of_cublas) {
    use_host_build();
    const char *const launches[][2] = {
        {"matmul f32[3,4,9,16]:[576,16,64,1] f32[3,4,16,9]:[576,16,1,64]", "gemm of 12: 9 by 16 by 9"},
        {"linear f32[3,4,9,16] f32[16,20] f32[20]", "gemm of 1: 108 by 16 by 20"},
        {"matmul_integer u8[2,1,9,30] i8[3,30,7] u8[] i8[7]", "gemm of 6: 9 by 32 by 16"},
    };
    for (size_t i = 0; i < COUNT_OF(launches); i++) {
        write_text("calls.txt", launches[i][0]);
        assert_command(0, " 0 failed, 0 refused", "tenon conform host --calls calls.txt");
        assert_command(0, launches[i][1],
                       "CUDA_HOST_TRACE=1 tenon bench --calls calls.txt --backend host --seconds 0.001");
    }
}

TEST(the_tools_move_the_data_and_back) {
    use_host_build();
    assert_command(0, "backend: host",
                   "tenon run gaussian shape=99 seed=1 -o a.npy && tenon run gaussian shape=99 seed=1 -o "
                   "b.npy --backend host -v && cmp a.npy b.npy");
    assert_command(0, "backend: host", "TENON_BACKEND=host,cpu_ref tenon run clip a.npy min=0 -v");
    assert_command(0, "other device: it runs on cuda", "tenon explain clip a.npy");
    assert_command(0, "unavailable: no usable CUDA device", "CUDA_HOST_DEVICES=0 tenon backends");
}

TEST(without_a_gpu_cpu_work_never_loads_the_backend) {
    if (access(text("%s/lib/tenon/cuda.so", build_folder()), F_OK) != 0)
        skip();
    assert_command(0, "unavailable: no ", "CUDA_VISIBLE_DEVICES= tenon backends | grep -A1 '^cuda'");
    assert_command(1, "backend cuda is unavailable: no ",
                   "CUDA_VISIBLE_DEVICES= tenon run gaussian shape=1 --backend cuda");
    assert_command(0, "loaded cpu_simd",
                   "TENON_LOG=info TENON_PREFER=gaussian=cuda LD_DEBUG=files tenon run gaussian shape=1");
    assert_null(strstr(output, "cuda.so"));
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(work_is_enqueued_on_the_callers_stream_and_device),
                                       CASE(data_never_moves_by_itself),
                                       CASE(a_call_with_a_workspace_does_not_wait),
                                       CASE(managed_memory_counts_as_cuda),
                                       CASE(a_gpu_that_is_too_old_is_named),
                                       CASE(a_gpu_without_memory_pools_gets_workspaces_too),
                                       CASE(the_paths_for_large_tensors_are_right),
                                       CASE(a_batch_is_one_launch_of_cublas),
                                       CASE(eigvals_waits_only_without_info),
                                       CASE(the_tools_move_the_data_and_back),
                                       CASE(without_a_gpu_cpu_work_never_loads_the_backend)};
    return run_once("device", tests, COUNT_OF(tests));
}
