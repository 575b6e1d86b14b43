/* What oneDNN can do on this processor, by the name of the ISA that it uses. */
#ifndef CPU_ONEDNN_ISA_H
#define CPU_ONEDNN_ISA_H

#include <dnnl.h>
#include <dnnl_debug.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include <tenon/plugin.h>

/* oneDNN has one ISA ceiling for the whole process, which the host program may rely on. So Tenon's ceiling is
 * not applied, and only ONEDNN_MAX_CPU_ISA lowers the ISA. */
static inline const char *isa_name(void) {
    const char *name = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());
    const char *prefix = "cpu_isa_";
    if (strncmp(name, prefix, strlen(prefix)) == 0)
        return name + strlen(prefix);
    return name;
}

static inline bool has_amx(void) {
    return strstr(isa_name(), "amx");
}

static inline bool has_bf16(void) {
    return has_amx() || strstr(isa_name(), "bf16") || strstr(isa_name(), "fp16") ||
           strstr(isa_name(), "avx10");
}

static inline bool has_vnni(void) {
    return has_bf16() || strstr(isa_name(), "vnni");
}

/* A section with `option.calls = matrix_instructions` ranks above cpu_simd, and takes only the products on
 * which oneDNN is faster. */
static inline bool takes_only_matrix_work(const tn_host *host) {
    const char *calls = host->option(host, "calls");
    return calls && strcasecmp(calls, "matrix_instructions") == 0;
}

#endif
