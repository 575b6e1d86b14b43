/* The plugin's entry point. It picks the ISA, and dispatches each call to that ISA's build of the kernel. */
#include <strings.h>

#include "engine/simd.h"

#ifdef WITH_AVX
#include <cpuid.h>
#define EACH_ISA(each, name) each(name##_baseline), each(name##_avx2), each(name##_avx512)
#else
#define EACH_ISA(each, name) each(name##_baseline)
#endif

enum { LEVEL_BASELINE, LEVEL_AVX2, LEVEL_AVX512 };

/* Indexed by level, and then by whether VNNI is used. */
static const simd_instance isas[][2] = {
    {{.level = LEVEL_BASELINE, .name = "baseline"}},
    {{.level = LEVEL_AVX2, .name = "avx2"}, {.level = LEVEL_AVX2, .name = "avx2", .vnni = true}},
    {{.level = LEVEL_AVX512, .name = "avx512"}, {.level = LEVEL_AVX512, .name = "avx512", .vnni = true}},
};

#ifdef WITH_AVX
static bool has_f16c(void) {
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx))
        return false;
    return (ecx & bit_F16C) != 0;
}

static int cpu_level(void) {
    if (!has_f16c() || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return LEVEL_BASELINE;
    bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return has_avx512 ? LEVEL_AVX512 : LEVEL_AVX2;
}

static bool has_vnni(int level) {
    enum { AVX_VNNI = 1 << 4 }; /* In EAX of CPUID leaf 7, subleaf 1. */
    unsigned eax, ebx, ecx, edx;
    if (level == LEVEL_AVX512)
        return __builtin_cpu_supports("avx512vnni");
    return level == LEVEL_AVX2 && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && eax & AVX_VNNI;
}
#else
static int cpu_level(void) {
    return LEVEL_BASELINE;
}

static bool has_vnni(UNUSED int level) {
    return false;
}
#endif

/* Returns -1 for an unknown name. */
static int level_named(const char *name) {
    for (int level = LEVEL_BASELINE; level <= LEVEL_AVX512; level++)
        if (strcasecmp(name, isas[level][0].name) == 0)
            return level;
    return -1;
}

/* The options only limit what is used: the CPU has the last word. */
static tn_status create(const tn_host *host, void **instance) {
    const char *ceiling = host->option(host, "isa");
    int level = ceiling ? level_named(ceiling) : LEVEL_AVX512;
    if (level < 0)
        return tn_fail(host, TN_INVALID_ARGUMENT, "option.isa is '%s'; it must be baseline, avx2 or avx512",
                       ceiling);

    const char *vnni = host->option(host, "vnni");
    bool without_vnni = vnni && strcasecmp(vnni, "off") == 0;
    if (vnni && !without_vnni && strcasecmp(vnni, "on") != 0)
        return tn_fail(host, TN_INVALID_ARGUMENT, "option.vnni is '%s'; it must be on or off", vnni);

    level = (int)min(level, cpu_level());
    *instance = (void *)&isas[level][!without_vnni && has_vnni(level)];
    return TN_OK;
}

static const char *isa_name(const tn_host *host, void *instance) {
    (void)host;
    return ((const simd_instance *)instance)->name;
}

static const simd_kernel *kernel_for_isa(const tn_call *call) {
    const simd_kernel *const *per_level = call->kernel_data;
    const simd_instance *isa = call->instance;
    return per_level[isa->level];
}

tn_status prepare_for_isa(const tn_call *call, tn_prepared *prepared) {
    return kernel_for_isa(call)->prepare(call, prepared);
}

tn_status run_for_isa(const tn_call *call) {
    return kernel_for_isa(call)->run(call);
}

#define NAME(kernel) kernel
#define ADDRESS(kernel) &kernel

/* The build generates cpu_simd_kernels.h, with an ENTRY for each SIMD_KERNEL. The first expansion gives each
 * operator a table of its builds, indexed by level. The second lists the operators for the core. */
#define ENTRY(name)                                                                                          \
    extern const tn_kernel listing_of_##name##_baseline;                                                     \
    extern const simd_kernel EACH_ISA(NAME, simd_##name);                                                    \
    const simd_kernel *const isas_of_##name[] = {EACH_ISA(ADDRESS, simd_##name)};
#include "cpu_simd_kernels.h"
#undef ENTRY

static const tn_kernel *const kernels[] = {
#define ENTRY(name) &listing_of_##name##_baseline,
#include "cpu_simd_kernels.h"
#undef ENTRY
    NULL,
};

static const tn_plugin plugin = {
    .size = sizeof(tn_plugin),
    .abi_version = TN_ABI_VERSION,
    .version = PLUGIN_VERSION,
    .kernels = kernels,
    .create = create,
    .isa = isa_name,
    .flags = TN_PLUGIN_SHARES_PLANS,
};

const tn_plugin *tn_plugin_entry(uint32_t oldest_abi, uint32_t newest_abi) {
    return tn_plugin_offer(&plugin, oldest_abi, newest_abi);
}
