#include "external_data.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

shape declared_shape(const OrtValueInfo *initializer) {
    const OrtTypeInfo *type;
    const OrtTensorTypeAndShapeInfo *tensor;
    size_t rank;
    int64_t axes[TN_MAX_RANK];
    ort_check(ort->GetValueInfoTypeInfo(initializer, &type));
    ort_check(ort->CastTypeInfoToTensorInfo(type, &tensor));
    ort_check(ort->GetDimensionsCount(tensor, &rank));
    ort_check(ort->GetDimensions(tensor, axes, TN_MAX_RANK));

    shape declared = fixed_shape(axes, (int64_t)rank);
    shape_check(&declared);
    return declared;
}

/* ONNX Runtime has checked, as it loaded the model, that the path does not leave the model's folder. */
external_data find_external_data(const OrtGraph *owner, const OrtValueInfo *initializer, arena *memory) {
    const char *model;
    OrtExternalInitializerInfo *where;
    ort_check(ort->Graph_GetModelPath(owner, &model));
    ort_check(ort->ValueInfo_GetExternalInitializerInfo(initializer, &where));
    if (!where)
        return (external_data){0};

    /* The path is relative to the model's folder. */
    char path[PATH_MAX];
    const char *slash = strrchr(model, '/');
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - model) : 0, model,
             ort->ExternalInitializerInfo_GetFilePath(where));
    int64_t offset = ort->ExternalInitializerInfo_GetFileOffset(where);
    ort->ReleaseExternalInitializerInfo(where);
    return (external_data){copy_into(memory, path, strlen(path) + 1), offset};
}

void *read_external_data(const external_data *source, size_t bytes, file_position *position) {
    struct stat info;
    if (stat(source->path, &info) != 0)
        fail(TN_FAILED, "cannot read the weights in %s: %s", source->path, strerror(errno));
    if (source->offset < 0 || info.st_size - source->offset < (int64_t)bytes)
        invalid("%s is too short for the weights that the model says it has", source->path);
    *position = (file_position){info.st_ino, (uint64_t)source->offset};

    void *data = allocate_or_fail(bytes);
    FILE *file = fopen(source->path, "re");
    bool is_read =
        file && fseeko(file, source->offset, SEEK_SET) == 0 && fread(data, 1, bytes, file) == bytes;
    const char *cause = file && feof(file) ? "it has become shorter" : strerror(errno);
    if (file)
        fclose(file);

    if (is_read)
        return data;
    free(data);
    fail(TN_FAILED, "cannot read the weights in %s: %s", source->path, cause);
}

typedef struct mapping {
    const struct mapping *next;
    uintptr_t start, end;
    file_position first_byte;
} mapping;

/* A line is START-END PERMISSIONS OFFSET DEVICE INODE PATH. DEVICE is ignored, since it does not always match
 * st_dev. */
static mapping parse_mapping(char *line) {
    mapping parsed = {0};
    parsed.start = strtoull(line, &line, 16);
    parsed.end = strtoull(line + 1, &line, 16);
    parsed.first_byte.offset = strtoull(line + strlen(" rwxp"), &line, 16);
    parsed.first_byte.inode = strtoull(line + 1 + strcspn(line + 1, " "), NULL, 10);
    return parsed;
}

typedef struct maps_reader {
    FILE *file;
    char *line;
    arena *memory;
    const mapping *found;
} maps_reader;

static void read_lines(void *argument) {
    maps_reader *job = argument;
    for (size_t capacity = 0; getline(&job->line, &capacity, job->file) > 0;) {
        mapping parsed = parse_mapping(job->line);
        parsed.next = job->found;
        if (parsed.first_byte.inode)
            job->found = copy_into(job->memory, &parsed, sizeof parsed);
    }
}

const mapping *read_mappings(arena *memory) {
    maps_reader job = {.file = fopen("/proc/self/maps", "re"), .memory = memory};
    if (!job.file)
        return NULL;
    tn_status status = catch_failure(read_lines, &job);
    free(job.line);
    fclose(job.file);
    if (status != TN_OK)
        rethrow(status);
    return job.found;
}

bool is_mapped(const mapping *mappings, file_position position) {
    for (const mapping *each = mappings; each; each = each->next)
        if (each->first_byte.inode == position.inode &&
            position.offset - each->first_byte.offset < each->end - each->start)
            return true;
    return false;
}

bool is_mapped_at(const mapping *mappings, const void *address, file_position position) {
    uintptr_t target = (uintptr_t)address;
    for (const mapping *each = mappings; each; each = each->next)
        if (each->start <= target && target < each->end)
            return each->first_byte.inode == position.inode &&
                   each->first_byte.offset + (target - each->start) == position.offset;
    return false;
}
