/* rotary_embedding, in double. Each pair (a, b) becomes (a cos - b sin, a sin + b cos), and the rest of a
 * head is copied. */
#include "../engine/ref.h"

enum { X, COS_CACHE, SIN_CACHE, POSITION_IDS };
enum { BATCH, HEADS, SEQUENCE, WIDTH };

/* A cache's value for one pair of a token. The tokens are numbered through the batch. */
static double cached(const tn_call *call, int input, int64_t token, int64_t pair) {
    const tn_tensor *x = call->inputs[X], *cache = call->inputs[input],
                    *positions = call->inputs[POSITION_IDS];
    int64_t pairs = cache->shape[cache->rank - 1];
    const int64_t lengths[] = {x->shape[BATCH], x->shape[SEQUENCE], pairs};
    tn_tensor whole = tn_tensor_of(NULL, x->dtype, positions ? 2 : 3, lengths);
    if (!positions)
        return broadcast_float(cache, &whole, token * pairs + pair, 0);

    int64_t position = tn_load_integer(broadcast_element(positions, &whole, token), positions->dtype);
    return tn_load_float(element(cache, position * pairs + pair), cache->dtype);
}

static void rotate_row(const tn_call *call, int64_t row) {
    const tn_tensor *x = call->inputs[X], *y = call->outputs[0];
    bool is_interleaved = call->params[TN_ROTARY_INTERLEAVED].i;
    int64_t pairs = call->params[TN_ROTARY_WIDTH].i / 2;
    int64_t start = row * x->shape[WIDTH];
    int64_t token =
        row / x->shape[SEQUENCE] / x->shape[HEADS] * x->shape[SEQUENCE] + row % x->shape[SEQUENCE];

    for (int64_t pair = 0; pair < pairs; pair++) {
        int64_t first = start + (is_interleaved ? 2 * pair : pair);
        int64_t second = first + (is_interleaved ? 1 : pairs);
        double a = tn_load_float(element(x, first), x->dtype);
        double b = tn_load_float(element(x, second), x->dtype);
        double cosine = cached(call, COS_CACHE, token, pair);
        double sine = cached(call, SIN_CACHE, token, pair);
        tn_store_float(element(y, first), y->dtype, a * cosine - b * sine);
        tn_store_float(element(y, second), y->dtype, a * sine + b * cosine);
    }

    for (int64_t p = start + 2 * pairs; p < start + x->shape[WIDTH]; p++)
        memmove(element(y, p), element(x, p), (size_t)tn_dtype_size(x->dtype));
}

static tn_status rotary_embedding(const tn_call *call) {
    for (int64_t row = 0, rows = count_within(call->inputs[X], BATCH, WIDTH); row < rows; row++)
        rotate_row(call, row);
    return TN_OK;
}

REF_KERNEL(rotary_embedding, .dtypes = TN_DTYPES(TN_FLOATS), .run = rotary_embedding);
