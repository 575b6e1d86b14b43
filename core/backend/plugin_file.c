#include "plugin_file.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/affinity.h"

enum { OLDEST_ABI = 1 };

#define unusable(...) fail(TN_UNAVAILABLE, __VA_ARGS__)

/* The linker's name for the ELF header of libtenon itself. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");

static bool has_every_segment(int file, const ElfW(Ehdr) * header, uint64_t file_size) {
    for (uint64_t i = 0; i < header->e_phnum; i++) {
        ElfW(Phdr) segment;
        off_t place = (off_t)(header->e_phoff + i * sizeof segment);
        if (pread(file, &segment, sizeof segment, place) != sizeof segment)
            return false;
        if (segment.p_offset > file_size || segment.p_filesz > file_size - segment.p_offset)
            return false;
    }
    return true;
}

/* dlopen dies of SIGBUS on a truncated file, and reports a file for another architecture as missing. */
static tn_status check_elf(int file, const char *path) {
    struct stat about;
    ElfW(Ehdr) header;
    if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode))
        return unusable("%s is not a regular file", path);

    ssize_t got = pread(file, &header, sizeof header, 0);
    if (got < SELFMAG || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return unusable("%s is not a shared library: it has no ELF header", path);

    bool whole = got == sizeof header;
    if (whole && (header.e_machine != own_header.e_machine ||
                  header.e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS]))
        return unusable("%s is built for another architecture (ELF machine %d; this is %d)", path,
                        header.e_machine, own_header.e_machine);

    uint64_t size = (uint64_t)about.st_size;
    if (!whole || !has_every_segment(file, &header, size))
        return unusable("%s is truncated: it ends after %zu bytes", path, (size_t)size);
    return TN_OK;
}

static tn_status check_file(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return unusable("%s: %s", path, strerror(errno));
    tn_status status = check_elf(file, path);
    close(file);
    return status;
}

tn_status plugin_read_table(void *ours, size_t our_size, const void *theirs, size_t required,
                            const char *name) {
    uint32_t size = *(const uint32_t *)theirs;
    if (size < required || size % sizeof(void *) != 0)
        return unusable("its %s has size %u; it must be sizeof(%s)", name, size, name);
    memset(ours, 0, our_size);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    return TN_OK;
}

/* The calls of dlopen that are under way: in the process, and on this thread. */
static atomic_int openings;
static _Thread_local int own_openings;
static pthread_mutex_t admission = PTHREAD_MUTEX_INITIALIZER; /* Held to begin a dlopen, or to fork. */

void *library_open(const char *path) {
    pthread_mutex_lock(&admission);
    own_openings++;
    openings++;
    pthread_mutex_unlock(&admission);

    /* Under OMP_PROC_BIND, a plugin's OpenMP runtime would pin the application's thread as it loads. */
    cpu_mask callers_cpus;
    bool has_cpus = affinity_get(&callers_cpus);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (has_cpus)
        affinity_set(&callers_cpus);

    openings--;
    own_openings--;
    return library;
}

/* Waits for other threads' dlopen calls. A thread that is itself inside dlopen need not wait, since it holds
 * the loader's lock. The wait is bounded, because a library's constructor may be waiting for the thread that
 * forks. */
void plugin_opening_pause(void) {
    enum { MAX_MILLISECONDS = 2000 };
    pthread_mutex_lock(&admission);
    for (int waited = 0; openings > 0 && own_openings == 0 && waited < MAX_MILLISECONDS; waited++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

void plugin_opening_resume(bool in_child) {
    if (in_child)
        openings = own_openings;
    pthread_mutex_unlock(&admission);
}

tn_status plugin_open(const char *path, tn_plugin *table) {
    TRY(check_file(path));
    void *library = library_open(path);
    if (!library)
        return unusable("%s", dlerror());

    __typeof__(tn_plugin_entry) *entry = (__typeof__(entry))dlsym(library, "tn_plugin_entry");
    if (!entry)
        return unusable("%s is no Tenon plugin: it does not export tn_plugin_entry", path);

    const tn_plugin *offered = entry(OLDEST_ABI, TN_ABI_VERSION);
    if (!offered || offered->abi_version < OLDEST_ABI || offered->abi_version > TN_ABI_VERSION)
        return unusable("%s has no ABI version in common with Tenon %s, which speaks %d to %d", path,
                        TN_VERSION, OLDEST_ABI, TN_ABI_VERSION);

    TRY(plugin_read_table(table, sizeof *table, offered, offsetof(tn_plugin, create), "tn_plugin"));
    return table->kernels ? TN_OK : unusable("its list of kernels is NULL");
}

tn_status plugin_read_kernel(const tn_kernel *theirs, uint32_t index, tn_kernel *ours) {
    TRY(plugin_read_table(ours, sizeof *ours, theirs, END_OF(tn_kernel, run), "tn_kernel"));
    if (!ours->op)
        return unusable("its kernel %u has a NULL op", index);
    if (!ours->run)
        return unusable("its kernel %u (%s) has a NULL run", index, ours->op);
    if (!ours->dtypes)
        return unusable("its kernel %u (%s) has a NULL dtypes", index, ours->op);
    if (ours->version == 0)
        return unusable("its kernel %u (%s) has version 0; the first is 1", index, ours->op);
    if (ours->alignment > TN_MAX_ALIGNMENT || ours->alignment & (ours->alignment - 1))
        return unusable("its kernel %u (%s) has alignment %u, which is no power of two up to %d", index,
                        ours->op, ours->alignment, TN_MAX_ALIGNMENT);
    return TN_OK;
}

tn_status plugin_read_device(const tn_device_extension *theirs, tn_device_extension *ours) {
    TRY(plugin_read_table(ours, sizeof *ours, theirs, END_OF(tn_device_extension, synchronize),
                          "tn_device_extension"));
    if (!ours->count || !ours->allocate || !ours->free || !ours->copy || !ours->synchronize)
        return unusable("its device extension has a NULL count, allocate, free, copy or synchronize");
    if (!ours->allocate_on_stream != !ours->free_on_stream)
        return unusable("its device extension has only one of allocate_on_stream and free_on_stream");

    int capture_slots = !!ours->begin_capture + !!ours->end_capture + !!ours->replay + !!ours->free_capture;
    if (capture_slots > 0 && (capture_slots < 4 || !ours->stream_create))
        return unusable("its device extension needs all of begin_capture, end_capture, replay, free_capture "
                        "and stream_create, if it has any of the first four");
    return TN_OK;
}
