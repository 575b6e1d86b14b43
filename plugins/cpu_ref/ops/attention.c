/* attention, one query at a time, in double:
 *
 *     keys, values = the past, and then k and v
 *     score[j] = scale (q . keys[j]) + mask[j]
 *     y = sum over j of exp(score[j] - max) values[j] / sum over j of exp(score[j] - max)
 *
 * A softcap bounds the scaled product, and where `keep` is false, `fill` replaces it. A key that the length,
 * the window, is_causal or a bool mask hides has a score of -infinity. The workspace holds the keys and
 * values of one head, which a group of query heads shares. */
#include "../engine/ref.h"

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, KEEP, KEY_LENGTHS };
enum { Y, PRESENT_KEY, PRESENT_VALUE };
enum { BATCH, HEADS, SEQUENCE, WIDTH };

typedef struct kv_head {
    int64_t past, count; /* Of the keys. The count includes the past. */
    int64_t width, value_width;
    double *keys, *values, *query, *scores;
} kv_head;

static kv_head kv_head_of(const tn_call *call) {
    const tn_tensor *past = call->inputs[PAST_KEY];
    kv_head sizes = {.past = past ? past->shape[SEQUENCE] : 0,
                     .width = call->inputs[K]->shape[WIDTH],
                     .value_width = call->inputs[V]->shape[WIDTH]};
    sizes.count = sizes.past + call->inputs[K]->shape[SEQUENCE];
    return sizes;
}

/* Joins the past and the new rows of one head into `rows`, and into the output `present` if the call has
 * it. */
static void join(const tn_tensor *past, const tn_tensor *recent, const tn_tensor *present, int64_t head,
                 double *rows) {
    int64_t past_count = past ? count_within(past, SEQUENCE, past->rank) : 0;
    int64_t recent_count = count_within(recent, SEQUENCE, recent->rank);
    int64_t count = past_count + recent_count;

    for (int64_t i = 0; i < count; i++) {
        const char *source = i < past_count ? element(past, head * past_count + i)
                                            : element(recent, head * recent_count + i - past_count);
        rows[i] = tn_load_float(source, recent->dtype);
        if (present)
            memcpy(element(present, head * count + i), source, (size_t)tn_dtype_size(recent->dtype));
    }
}

/* A mask's value for one score. `row` counts the queries of all heads. */
static double mask_at(const tn_call *call, const tn_tensor *mask, const kv_head *cache, int64_t row,
                      int64_t key) {
    const tn_tensor *q = call->inputs[Q];
    const int64_t lengths[] = {q->shape[BATCH], q->shape[HEADS], q->shape[SEQUENCE], cache->count};
    tn_tensor scores = tn_tensor_of(NULL, q->dtype, q->rank, lengths);
    return load_number(broadcast_element(mask, &scores, row * cache->count + key), mask->dtype);
}

static double score_before_mask(const tn_call *call, const kv_head *cache, int64_t row, int64_t key) {
    if (call->inputs[KEEP] && !mask_at(call, call->inputs[KEEP], cache, row, key))
        return call->params[TN_ATTENTION_FILL].f;

    double product = 0;
    for (int64_t i = 0; i < cache->width; i++)
        product += cache->query[i] * cache->keys[key * cache->width + i];

    double score = product * call->params[TN_ATTENTION_SCALE].f;
    double softcap = call->params[TN_ATTENTION_SOFTCAP].f;
    return softcap > 0 ? softcap * tanh(score / softcap) : score;
}

static bool is_in_sight(const tn_call *call, const kv_head *cache, int64_t row, int64_t key) {
    const tn_tensor *q = call->inputs[Q], *lengths = call->inputs[KEY_LENGTHS];
    int64_t position = cache->past + row % q->shape[SEQUENCE];
    if (lengths) {
        int64_t length =
            tn_load_integer(element(lengths, row / count_within(q, HEADS, WIDTH)), lengths->dtype);
        if (key >= length)
            return false;
        position += length - q->shape[SEQUENCE];
    }

    int64_t left = call->params[TN_ATTENTION_LEFT_WINDOW].i;
    int64_t right = call->params[TN_ATTENTION_IS_CAUSAL].i ? 0 : call->params[TN_ATTENTION_RIGHT_WINDOW].i;
    return (left < 0 || position - key <= left) && (right < 0 || key - position <= right);
}

/* Minus infinity for a hidden key. */
static double score_at(const tn_call *call, const kv_head *cache, int64_t row, int64_t key) {
    const tn_tensor *mask = call->inputs[MASK];
    if (!is_in_sight(call, cache, row, key))
        return -INFINITY;

    double value = mask ? mask_at(call, mask, cache, row, key) : 0;
    if (mask && mask->dtype == TN_BOOL)
        return value ? score_before_mask(call, cache, row, key) : -INFINITY;
    if (value == -INFINITY && call->params[TN_ATTENTION_SOFTMAX].i == TN_SOFTMAX_MASKED)
        return -INFINITY;
    return score_before_mask(call, cache, row, key) + value;
}

/* Fills `cache->scores` for one query, and returns their maximum. */
static double compute_scores(const tn_call *call, const kv_head *cache, int64_t row) {
    const tn_tensor *q = call->inputs[Q];
    for (int64_t i = 0; i < cache->width; i++)
        cache->query[i] = tn_load_float(element(q, row * cache->width + i), q->dtype);

    double max_score = -INFINITY;
    for (int64_t key = 0; key < cache->count; key++) {
        cache->scores[key] = score_at(call, cache, row, key);
        max_score = maximum(max_score, cache->scores[key]);
    }
    return max_score;
}

/* Whether a query's result is zeros instead of NaN. */
static bool gives_zeros(const tn_call *call, double total_weight) {
    switch (call->params[TN_ATTENTION_SOFTMAX].i) {
    case TN_SOFTMAX_MASKED:
        return total_weight == 0;
    case TN_SOFTMAX_GUARDED:
        return total_weight == 0 || isnan(total_weight);
    default:
        return false;
    }
}

/* Computes one row of y. A hidden key takes no part, even if its value is NaN or infinite. */
static void attend(const tn_call *call, const kv_head *cache, int64_t row, double *acc) {
    const tn_tensor *y = call->outputs[Y];
    double max_score = compute_scores(call, cache, row);

    double total = 0;
    memset(acc, 0, (size_t)cache->value_width * sizeof *acc);
    for (int64_t key = 0; key < cache->count; key++) {
        if (cache->scores[key] == -INFINITY)
            continue;
        double weight = exp(cache->scores[key] - max_score);
        total += weight;
        for (int64_t i = 0; i < cache->value_width; i++)
            acc[i] += weight * cache->values[key * cache->value_width + i];
    }

    bool is_zero = cache->count == 0 || gives_zeros(call, total);
    for (int64_t i = 0; i < cache->value_width; i++)
        tn_store_float(element(y, row * cache->value_width + i), y->dtype, is_zero ? 0 : acc[i] / total);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    kv_head sizes = kv_head_of(call);
    prepared->workspace_size =
        (uint64_t)((sizes.count + 1) * (sizes.width + sizes.value_width + 1)) * sizeof(double);
    return TN_OK;
}

static tn_status attention(const tn_call *call) {
    const tn_tensor *const *inputs = call->inputs;
    kv_head cache = kv_head_of(call);

    cache.keys = call->workspace;
    cache.values = cache.keys + cache.count * cache.width;
    cache.scores = cache.values + cache.count * cache.value_width;
    cache.query = cache.scores + cache.count;
    double *acc = cache.query + cache.width;

    /* The queries that share one head of keys and values. */
    int64_t rows = inputs[Q]->shape[HEADS] / inputs[K]->shape[HEADS] * inputs[Q]->shape[SEQUENCE];
    for (int64_t head = 0; head < count_within(inputs[K], BATCH, SEQUENCE); head++) {
        join(inputs[PAST_KEY], inputs[K], call->outputs[PRESENT_KEY], head, cache.keys);
        join(inputs[PAST_VALUE], inputs[V], call->outputs[PRESENT_VALUE], head, cache.values);
        for (int64_t row = head * rows; row < (head + 1) * rows; row++)
            attend(call, &cache, row, acc);
    }
    return TN_OK;
}

REF_KERNEL_OF_VERSION(attention, 3, .dtypes = TN_DTYPES(TN_FLOATS), .prepare = prepare, .run = attention);
