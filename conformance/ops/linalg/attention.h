/* What the generators of attention's cases share. */
#ifndef CONFORMANCE_OPS_LINALG_ATTENTION_H
#define CONFORMANCE_OPS_LINALG_ATTENTION_H

#include "attention_tolerance.h"

/* The lengths of one call. */
typedef struct lengths {
    int64_t batch, heads, key_heads, queries, keys, width, value_width;
    int64_t past; /* The length of the cached keys and values, or NO_PAST. */
} lengths;
enum { NO_PAST = -1 };

typedef enum masking { UNMASKED, BOOLEAN, ADDITIVE, HIDING } masking;

test_case attention_case(case_suite *suite, lengths size);

/* With the past keys. */
int64_t key_count(const test_case *test);

/* A BOOLEAN mask hides a third of the keys. A HIDING mask is additive, and hides keys with minus infinity and
 * with the large negative numbers that models use. */
void set_mask(test_case *test, masking kind, shape dims);

test_case with_random_options(case_suite *suite, lengths size);
lengths random_lengths(case_suite *suite);

/* ---- attention_limits.c: what came with version 3 ---- */

/* Gives a case without a past its key lengths, and fills the unused part of k and v with NaN and other trash.
 */
void use_part_of_cache(case_suite *suite, test_case *test);
void fill_cache_or_lengths(const test_case *test, const tn_tensor *input, random_source *random);

void add_key_limit_cases(case_suite *suite);

void add_attention_combinations(case_suite *suite);

#endif
