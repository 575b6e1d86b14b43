#include "recorder.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "list_file.h"

tn_status recorder_init(recorder *self, const char *path) {
    *self = (recorder){.path = path};
    pthread_mutex_init(&self->lock, NULL);
    if (!path)
        return TN_OK;
    list_file file;
    tn_status status = list_file_open(&file, path);
    list_file_close(&file);
    TRY(status);
    self->buckets = calloc(RECORDER_BUCKETS, sizeof(recorded_call *));
    return self->buckets ? TN_OK : out_of_memory();
}

static recorded_call **bucket_for(const recorder *self, const char *line) {
    uint64_t hash = 0;
    for (const char *letter = line; *letter; letter++)
        hash = hash_add(hash, (uint8_t)*letter);
    return &self->buckets[(hash >> 32) % RECORDER_BUCKETS];
}

static tn_status find_or_write(recorder *self, const char *line, recorded_call **found) {
    recorded_call **bucket = bucket_for(self, line);
    for (*found = *bucket; *found; *found = (*found)->next)
        if (strcmp((*found)->line, line) == 0) {
            (*found)->unwritten++;
            return TN_OK;
        }
    recorded_call *added = calloc(1, sizeof *added + strlen(line) + 1);
    if (!added)
        return out_of_memory();
    memcpy(added->line, line, strlen(line) + 1);
    added->next = *bucket;
    *found = *bucket = added;
    list_file file;
    tn_status status = list_file_open(&file, self->path);
    if (status == TN_OK)
        status = list_file_count(&file, line, 1, &added->place);
    list_file_close(&file);
    return status;
}

recorded_call *recorder_add(recorder *self, const char *line, const logger *log) {
    recorded_call *found = NULL;
    pthread_mutex_lock(&self->lock);
    tn_status status = self->has_failed ? TN_OK : find_or_write(self, line, &found);
    self->has_failed |= status != TN_OK;
    pthread_mutex_unlock(&self->lock);
    if (status != TN_OK)
        log_message(log, TN_LOG_WARN, "%s; no more calls are recorded", tn_last_error());
    return found;
}

void recorder_flush(recorder *self) {
    if (!self->buckets)
        return;
    pthread_mutex_lock(&self->lock);
    list_file file;
    bool can_count = list_file_open(&file, self->path) == TN_OK && file.is_regular && !self->has_failed;
    for (int i = 0; can_count && i < RECORDER_BUCKETS; i++)
        for (recorded_call *each = self->buckets[i]; each; each = each->next) {
            uint64_t count = atomic_exchange(&each->unwritten, 0);
            if (count > 0)
                list_file_count(&file, each->line, count, &each->place);
        }
    list_file_close(&file);
    pthread_mutex_unlock(&self->lock);
}

void recorder_forget_counts(recorder *self) {
    for (int i = 0; self->buckets && i < RECORDER_BUCKETS; i++)
        for (recorded_call *each = self->buckets[i]; each; each = each->next)
            each->unwritten = 0;
}

void recorder_destroy(recorder *self) {
    recorder_flush(self);
    for (int i = 0; self->buckets && i < RECORDER_BUCKETS; i++)
        while (self->buckets[i]) {
            recorded_call *first = self->buckets[i];
            self->buckets[i] = first->next;
            free(first);
        }
    free(self->buckets);
}
