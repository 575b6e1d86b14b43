#include "watched_files.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "read_graph.h"

typedef struct watched_weight {
    const struct watched_weight *next;
    const char *name;
    uint64_t offset;
} watched_weight;

typedef struct watched_file {
    struct watched_file *next;
    const char *path;
    int descriptor; /* Like the mapping, stays with the old file if a new file takes the name. */
    struct stat initial_stat;
    const watched_weight *weights;
    atomic_bool is_unmapped; /* ONNX Runtime has packed or copied all of `weights`. */
} watched_file;

static watched_file *find_or_add_file(watched_files *files, const char *path) {
    for (watched_file *each = files->first; each; each = each->next)
        if (strcmp(each->path, path) == 0)
            return each;

    watched_file *added = NEW(&files->memory, watched_file, 1);
    added->path = path;
    added->descriptor = open(path, O_PATH | O_CLOEXEC);

    /* ONNX Runtime reports a missing file itself, unless the caller has replaced its weights. */
    added->is_unmapped = fstat(added->descriptor, &added->initial_stat) != 0;

    added->next = files->first;
    files->first = added;
    return added;
}

static void watch_if_external(watched_files *files, const OrtGraph *original,
                              const OrtValueInfo *initializer) {
    external_data source = find_external_data(original, initializer, &files->memory);
    if (!source.path)
        return;

    const char *name;
    ort_check(ort->GetValueInfoName(initializer, &name));
    watched_file *file = find_or_add_file(files, source.path);
    watched_weight added = {.next = file->weights,
                            .name = format_into(&files->memory, "%s", name),
                            .offset = (uint64_t)source.offset};
    file->weights = copy_into(&files->memory, &added, sizeof added);
}

static void watch_outputs(watched_files *files, const OrtGraph *original) {
    size_t count;
    ort_check(ort->Graph_GetNumOutputs(original, &count));
    const OrtValueInfo **outputs = NEW(&files->memory, const OrtValueInfo *, count);
    ort_check(ort->Graph_GetOutputs(original, outputs, count));
    for (size_t i = 0; i < count; i++)
        watch_if_external(files, original, outputs[i]);
}

void watch_uncopied_weights(watched_files *files, const OrtGraph *original, const onnx_graph *offered,
                            const claim *claims) {
    for (int32_t index = 0; index < offered->node_count; index++) {
        const onnx_node *reader = &offered->nodes[index];
        for (int32_t i = 0; i < reader->input_count && !reader->has_provider; i++) {
            const onnx_value *input = reader->inputs[i];
            bool is_copied = input && input->is_constant && !claims[index].unsupported_reason;
            if (input && !input->producer && !is_copied)
                watch_if_external(files, original, original_of(input));
        }
    }
    watch_outputs(files, original);
}

static bool has_changed(const watched_file *file) {
    struct stat now;
    return fstat(file->descriptor, &now) != 0 || now.st_size != file->initial_stat.st_size ||
           memcmp(&now.st_mtim, &file->initial_stat.st_mtim, sizeof now.st_mtim) != 0;
}

typedef struct inspection {
    watched_file *file;
    arena scratch;
} inspection;

static void require_unmapped(void *argument) {
    inspection *job = argument;
    watched_file *file = job->file;
    const struct mapping *mappings = read_mappings(&job->scratch);
    for (const watched_weight *each = file->weights; each; each = each->next)
        if (!mappings || is_mapped(mappings, (file_position){file->initial_stat.st_ino, each->offset}))
            fail(TN_FAILED,
                 "%s has changed since the session was made, and ONNX Runtime reads '%s' from it; "
                 "make a new session",
                 file->path, each->name);
    file->is_unmapped = true;
}

tn_status check_watched_files(watched_files *files) {
    tn_status status = TN_OK;
    for (watched_file *file = files->first; file && status == TN_OK; file = file->next) {
        if (file->is_unmapped || !has_changed(file))
            continue;
        inspection job = {.file = file};
        status = catch_failure(require_unmapped, &job);
        arena_free(&job.scratch);
    }
    return status;
}

void stop_watching(watched_files *files) {
    for (const watched_file *file = files->first; file; file = file->next)
        close(file->descriptor);
    arena_free(&files->memory);
}
