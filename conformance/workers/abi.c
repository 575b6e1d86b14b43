#include "abi.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conformance/io/program.h"

enum { MAX_PLAUSIBLE_STRUCT_BYTES = 4096 };

#define COMPLAIN(result, ...)                                                                                \
    ((result)->outcome = FAILED, APPEND((result)->message, "%s", (result)->message[0] ? "; " : ""),          \
     APPEND((result)->message, __VA_ARGS__))

/* A plugin may export only its entry point, and may import nothing from the core. Names that start with '_'
 * but not "_Z" are the toolchain's, and weak symbols are the C++ library's. */
static void check_symbols(const ElfW(Sym) * symbols, size_t count, const char *names, verdict *result) {
    for (const ElfW(Sym) *symbol = symbols; symbol < symbols + count; symbol++) {
        const char *name = names + symbol->st_name;
        if (ELF64_ST_BIND(symbol->st_info) != STB_GLOBAL || (name[0] == '_' && name[1] != 'Z'))
            continue;

        if (symbol->st_shndx == SHN_UNDEF && strncmp(name, "tn_", 3) == 0)
            COMPLAIN(result, "it calls %s, but a plugin must not link to the core", name);
        if (symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
            strcmp(name, "tn_plugin_entry") != 0)
            COMPLAIN(result, "it exports %s (build with -fvisibility=hidden)", name);
    }
}

/* The file has loaded, and this is a worker, so a damaged section table is at worst a reported crash. */
static void check_exports(const char *path, verdict *result) {
    struct stat about;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    const char *image = MAP_FAILED;
    if (file >= 0 && fstat(file, &about) == 0)
        image = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (image == MAP_FAILED) {
        COMPLAIN(result, "cannot read %s", path);
        return;
    }

    const ElfW(Ehdr) *header = (const void *)image;
    const ElfW(Shdr) *sections = (const void *)(image + header->e_shoff);
    for (const ElfW(Shdr) *each = sections; each < sections + header->e_shnum; each++)
        if (each->sh_type == SHT_DYNSYM)
            check_symbols((const void *)(image + each->sh_offset), each->sh_size / sizeof(ElfW(Sym)),
                          image + sections[each->sh_link].sh_offset, result);

    munmap((void *)image, (size_t)about.st_size);
}

bool has_prefix_of(const char *backend, const char *op) {
    size_t length = strlen(backend);
    return strncasecmp(op, backend, length) == 0 && op[length] == '.';
}

/* Whether a kernel's operator has the backend's prefix, or would exist if the prefix were added. */
static bool is_meant_for_own_operator(tn_context *context, const char *backend, const char *op) {
    if (strchr(op, '.'))
        return has_prefix_of(backend, op);
    char *whole = format("%s.%s", backend, op);
    const tn_schema *schema;
    bool exists = tn_schema_lookup(context, whole, &schema) == TN_OK;
    free(whole);
    return exists;
}

/* An unknown operator or dtype is no fault. It may come from a later Tenon, or from a vendor whose backend is
 * not installed. */
static void check_kernel(tn_context *context, const char *backend, const tn_kernel *kernel, verdict *result) {
    if (kernel->size > MAX_PLAUSIBLE_STRUCT_BYTES)
        COMPLAIN(result, "its tn_kernel for %s has size %u", kernel->op, kernel->size);

    const tn_schema *schema;
    bool is_known = tn_schema_lookup(context, kernel->op, &schema) == TN_OK;
    if (!is_known && is_meant_for_own_operator(context, backend, kernel->op)) {
        COMPLAIN(result,
                 "it has a kernel for '%s', which is not the whole name of an operator that it defines",
                 kernel->op);
        return;
    }

    if (!is_known || kernel->version > schema->version) {
        bool has_reason = !is_known && strchr(kernel->op, '.');
        complain("warning: the kernel for %s version %u is not tested: %s", kernel->op, kernel->version,
                 has_reason ? tn_last_error() : "this Tenon does not have it");
        return;
    }

    for (const tn_dtype *dtype = kernel->dtypes; *dtype; dtype++)
        if (tn_dtype_name(*dtype) && !has_dtype(schema, *dtype))
            COMPLAIN(result, "it lists %s for %s, which the operator does not take", kernel->op,
                     tn_dtype_name(*dtype));
}

static void check_definitions(tn_context *context, const char *backend, verdict *result) {
    for (uint32_t i = 0;; i++) {
        const tn_schema *schema;
        if (tn_backend_operator(context, backend, i, &schema) != TN_OK)
            COMPLAIN(result, "%s", tn_last_error());
        else if (!schema)
            return;
    }
}

typedef __typeof__(tn_plugin_entry) *plugin_entry;

static plugin_entry entry_of(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    return library ? (plugin_entry)dlsym(library, "tn_plugin_entry") : NULL;
}

tn_plugin table_of_plugin(const char *path) {
    plugin_entry entry = entry_of(path);
    const tn_plugin *offered = entry ? entry(1, TN_ABI_VERSION) : NULL;
    tn_plugin table = {0};
    if (offered)
        memcpy(&table, offered, offered->size < sizeof table ? offered->size : sizeof table);
    return table;
}

/* The core has already refused tables that are too short. */
void check_abi(tn_context *context, const char *backend, const char *path, verdict *result) {
    check_exports(path, result);

    tn_plugin table = table_of_plugin(path);
    if (table.size > MAX_PLAUSIBLE_STRUCT_BYTES)
        COMPLAIN(result, "its tn_plugin has size %u", table.size);

    check_definitions(context, backend, result);
    for (const tn_kernel *const *each = table.kernels; each && *each; each++)
        check_kernel(context, backend, *each, result);

    if (!entry_of(path)(1, TN_ABI_VERSION + 1000))
        COMPLAIN(result, "it refuses a later core that still speaks its ABI version");
    result->reached_backend = true;
}
