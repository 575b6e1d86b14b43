/* The key of a run: all that a program depends on, as words. A program is cached under its key, and the
 * symbols of a trace are the key's words. The inputs' words come first, and are enough to find the outputs'
 * shapes. */
#ifndef GRAPH_RUN_KEY_H
#define GRAPH_RUN_KEY_H

#include "source.h"

typedef struct run_key {
    int64_t *words;
    int32_t input_words, count;
    uint64_t input_hash;
} run_key;

/* `outputs` may be NULL, for the inputs' words alone. Fails if a tensor does not suit the source. */
run_key make_key(const engine *tenon, const graph_source *source, const tn_tensor *inputs,
                 const tn_tensor *outputs, arena *memory);

/* Makes the key that of a run which avoids a device. False if it was that already. */
bool key_avoid_device(run_key *key, int32_t device);

/* Traces a source on the symbols of a key, and sets the tracer's inputs and the values of its outputs. */
void trace_source(trace *tracer, const graph_source *source, const run_key *key);

/* Completes the tracer's inputs and outputs from the rest of the key. Fails if an output has the wrong shape.
 */
void trace_outputs(trace *tracer, const run_key *key);

#endif
