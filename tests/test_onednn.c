/* What is particular to cpu_onednn. Its results are checked by `tenon conform`. */
#include <sys/resource.h>

#include "support.h"

static void require_onednn(void) {
    if (tn_backend_load(context, "cpu_onednn", NULL) != TN_OK)
        skip();
    assert_int_equal(shell("tenon run gaussian shape=300000 seed=1 -o x.npy && tenon run gaussian shape=9 "
                           "dtype=bf16 -o half.npy"),
                     0);
}

TEST(real_primitives_run_on_the_hosts_threads) {
    require_onednn();
    assert_command(
        0, "eltwise_clip_v2",
        "ONEDNN_VERBOSE=1 TENON_THREADS=1 tenon run clip x.npy min=0 -o y.npy --backend cpu_onednn");
    assert_contains(output, "exec,cpu,eltwise");
    assert_contains(output, "nthr:1");
}

/* Small whole numbers, whose products are exact in any order. */
TEST(a_product_is_whole_whatever_team_openmp_gives) {
    require_onednn();
    assert_command(0, "",
                   "for x in a=150,70 b=70,330; do tenon run gaussian shape=${x#*=} std=9 -o x.npy && "
                   "tenon run cast x.npy to=i8 -o matmul_integer.${x%%=*} && "
                   "tenon run cast matmul_integer.${x%%=*} to=f32 -o matmul.${x%%=*} || exit 1; done");
    const char *const teams[] = {"OMP_THREAD_LIMIT=1", "OMP_MAX_ACTIVE_LEVELS=0", "OMP_DYNAMIC=true"};
    const char *const ops[] = {"matmul", "matmul_integer"};
    size_t op_count = tn_backend_claims(context, "cpu_onednn", "matmul_integer", TN_I8) ? 2 : 1;
    for (size_t op = 0; op < op_count; op++)
        for (size_t team = 0; team < COUNT_OF(teams); team++)
            assert_command(0, "",
                           "op=%s; tenon run $op $op.a $op.b -o right --backend cpu_ref; for n in 2 3 6; do "
                           "%s TENON_THREADS=$n tenon run $op $op.a $op.b -o y --backend cpu_onednn && "
                           "cmp y right || exit 1; done",
                           ops[op], teams[team]);
}

TEST(a_rule_moves_one_pair_and_a_refusal_is_explained) {
    require_onednn();
    write_text("mine.ini", "[prefer]\nclip.bf16 = cpu_onednn\n");
    setenv("TENON_CONFIG", "mine.ini", 1);
    assert_command(0, " 1. cpu_simd     chosen", "tenon explain clip x.npy");
    assert_command(
        0, " 1. cpu_onednn   refused: oneDNN has no clip for this call on this CPU; bf16 needs AVX-512",
        "ONEDNN_MAX_CPU_ISA=AVX2 tenon explain clip half.npy");
    assert_contains(output, " 2. cpu_simd     chosen");
}

static const char *winner_of_product(tn_dtype dtype, int64_t rows) {
    const char *chosen = NULL;
    assert_ok(tn_matmul(context, zeros(dtype, SHAPE(rows, 128)), zeros(dtype, SHAPE(128, 128)),
                        zeros(dtype, SHAPE(rows, 128)),
                        &(tn_options){.size = sizeof(tn_options), .chosen = &chosen}));
    return chosen;
}

TEST(it_keeps_the_products_for_which_it_has_instructions) {
    require_onednn();
    const tn_backend_info *info;
    assert_ok(tn_backend_load(context, "cpu_onednn", &info));
    bool has_bf16 = strstr(info->isa, "bf16") || strstr(info->isa, "amx");
    assert_string_equal(winner_of_product(TN_BF16, 128), has_bf16 ? "cpu_onednn_mm" : "cpu_simd");
    assert_string_equal(winner_of_product(TN_BF16, 1), "cpu_simd");
    assert_string_equal(winner_of_product(TN_F32, 128), "cpu_simd");
    assert_command(0, "backend: cpu_simd",
                   "tenon run gaussian shape=128,128 dtype=bf16 -o m.npy && "
                   "ONEDNN_MAX_CPU_ISA=AVX512_CORE tenon run matmul m.npy m.npy -o y.npy -v");
}

TEST(without_libdnnl_all_else_works) {
    require_onednn();
    write_text("mine.ini", "[backend.cpu_onednn]\nlibrary = ./lost.so\npriority = 99\n");
    assert_command(0, "libgone.so",
                   "sed 's/libdnnl[.]so/libgone.so/' \"$BUILT/lib/tenon/cpu_onednn.so\" >lost.so; "
                   "TENON_CONFIG=mine.ini tenon backends");
    assert_command(0, "backend: cpu_simd", "TENON_CONFIG=mine.ini tenon run clip x.npy -o y.npy -v");
}

static long peak_kib_after(int calls, int *next_bound) {
    tn_tensor *x = VALUES(TN_F32, 0, 1e9), *y = zeros(TN_F32, SHAPE(2)), *bound = zeros(TN_F32, SCALAR);
    call what = {"clip", {x, bound}};
    tn_request request = request_of(&what, (const tn_tensor *const *)&y, 1);
    for (; calls > 0; calls--) {
        set(bound, 0, ++*next_bound);
        assert_ok(
            tn_run(context, &request, &(tn_options){.size = sizeof(tn_options), .backends = "cpu_onednn"}));
        assert_values(y, *next_bound, 1e9);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

TEST(a_changing_tensor_bound_takes_bounded_memory) {
    require_onednn();
    int bound = 0;
    long warm = peak_kib_after(2000, &bound), later = peak_kib_after(6000, &bound);
    if (SANITIZED)
        skip();
    assert_in_range(later - warm, 0, 4096);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(real_primitives_run_on_the_hosts_threads),
                                       CASE(a_product_is_whole_whatever_team_openmp_gives),
                                       CASE(a_rule_moves_one_pair_and_a_refusal_is_explained),
                                       CASE(it_keeps_the_products_for_which_it_has_instructions),
                                       CASE(without_libdnnl_all_else_works),
                                       CASE(a_changing_tensor_bound_takes_bounded_memory)};
    return run_once("onednn", tests, COUNT_OF(tests));
}
