#include "recorder.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

enum { BUCKETS = 1 << 14, MAX_LINES = 100000 };

static recorded_call **bucket_for(const recorder *self, const char *line) {
    uint64_t hash = 0;
    for (const char *letter = line; *letter; letter++)
        hash = hash_add(hash, (uint8_t)*letter);
    return &self->buckets[(hash >> 32) % BUCKETS];
}

static recorded_call *find(const recorder *self, const char *line) {
    recorded_call *found = *bucket_for(self, line);
    while (found && strcmp(found->line, line) != 0)
        found = found->next;
    return found;
}

static tn_status find_or_add(recorder *self, const char *line, recorded_call **found) {
    *found = find(self, line);
    if (*found)
        return TN_OK;

    recorded_call **bucket = bucket_for(self, line);
    if (self->line_count == MAX_LINES)
        return invalid("%s has reached the limit of %d calls for a call list", self->file.path, MAX_LINES);
    recorded_call *added = calloc(1, sizeof *added + strlen(line) + 1);
    if (!added)
        return out_of_memory();

    memcpy(added->line, line, strlen(line) + 1);
    added->place = -1;
    added->next = *bucket;
    *found = *bucket = added;
    self->line_count++;
    return TN_OK;
}

static tn_status note_place(void *user, const char *line, off_t place) {
    recorded_call *found;
    TRY(find_or_add(user, line, &found));
    found->place = place;
    return TN_OK;
}

tn_status recorder_init(recorder *self, const char *path) {
    pthread_mutex_init(&self->lock, NULL);
    if (!path)
        return TN_OK;

    TRY(list_file_init(&self->file, path));
    self->buckets = calloc(BUCKETS, sizeof(recorded_call *));
    self->growth = calloc(1, sizeof *self->growth);
    if (!self->buckets || !self->growth)
        return out_of_memory();

    tn_status status = list_file_lock(&self->file, note_place, self);
    list_file_unlock(&self->file);
    self->has_failed = status != TN_OK;
    return status;
}

/* Unlocks the recorder, and warns of its first failure. */
static void finish(recorder *self, tn_status status, const logger *log) {
    bool is_first = status != TN_OK && !self->has_failed;
    self->has_failed |= is_first;
    pthread_mutex_unlock(&self->lock);
    if (is_first)
        log_message(log, TN_LOG_WARN, "%s; no more calls are recorded", tn_last_error());
}

/* A line that the list has already is always counted as itself. */
static tn_status line_for(recorder *self, const char *line, recorded_call **found) {
    growing_call *noted = note_growth(self->growth, line);
    tn_status status = noted->line && !find(self, line) ? TN_OK : find_or_add(self, line, &noted->line);
    *found = noted->line;
    return status;
}

recorded_call *recorder_find(recorder *self, const char *line, const logger *log) {
    recorded_call *found = NULL;
    pthread_mutex_lock(&self->lock);
    finish(self, self->has_failed ? TN_OK : line_for(self, line, &found), log);
    return found;
}

static tn_status write_count(recorder *self, recorded_call *call) {
    uint64_t count = call->count;
    uint64_t unwritten = count - call->written;
    call->written = count;
    return unwritten ? list_file_count(&self->file, call->line, unwritten, &call->place) : TN_OK;
}

static tn_status write_one(recorder *self, recorded_call *call) {
    tn_status status = list_file_lock(&self->file, note_place, self);
    if (status == TN_OK)
        status = write_count(self, call);
    list_file_unlock(&self->file);
    return status;
}

void recorder_count(recorder *self, recorded_call *call, const logger *log) {
    uint64_t count = ++call->count;
    bool is_power_of_two = (count & (count - 1)) == 0;
    if (!is_power_of_two)
        return;

    pthread_mutex_lock(&self->lock);
    finish(self, self->has_failed ? TN_OK : write_one(self, call), log);
}

void recorder_flush(recorder *self) {
    pthread_mutex_lock(&self->lock);
    if (self->buckets && !self->has_failed) {
        tn_status status = list_file_lock(&self->file, note_place, self);
        for (int i = 0; i < BUCKETS; i++)
            for (recorded_call *each = self->buckets[i]; each && status == TN_OK; each = each->next)
                status = write_count(self, each);
        list_file_unlock(&self->file);
    }
    pthread_mutex_unlock(&self->lock);
}

void recorder_forget_counts(recorder *self) {
    for (int i = 0; self->buckets && i < BUCKETS; i++)
        for (recorded_call *each = self->buckets[i]; each; each = each->next)
            each->count = each->written = 0;
}

void recorder_destroy(recorder *self) {
    recorder_flush(self);

    for (int i = 0; self->buckets && i < BUCKETS; i++)
        while (self->buckets[i]) {
            recorded_call *first = self->buckets[i];
            self->buckets[i] = first->next;
            free(first);
        }
    free(self->buckets);
    free(self->growth);

    if (self->file.path)
        list_file_destroy(&self->file);
}
