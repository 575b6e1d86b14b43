/* A covering array, built one case at a time. Each case starts from a triple that is still missing, and its
 * other factors take the levels whose triples have been tried least. */
#include "combinations.h"

enum { UNSET = -1, ATTEMPTS = 3, COSTLY_WORK_FACTOR = 16 };

/* The levels of all factors are numbered through, and a triple is indexed by its levels in rising order. The
 * pair (a, b) counts as the triple (a, b, b). */
typedef struct tuple {
    uint8_t tries;
    bool is_covered;
} tuple;

typedef struct covering {
    case_suite *suite;
    const combination_space *space;
    int factors, level_count, added;
    int first_level[MAX_FACTORS + 1], factor_of[MAX_LEVELS];
    tuple *tuples;
} covering;

static tuple *tuple_at(const covering *job, int a, int b, int c) {
    return &job->tuples[(a * job->level_count + b) * job->level_count + c];
}

/* For a < b, and any other level c. */
static tuple *triple_with(const covering *job, int a, int b, int c) {
    if (c < a)
        return tuple_at(job, c, a, b);
    return c < b ? tuple_at(job, a, c, b) : tuple_at(job, a, b, c);
}

/* How much a level would add to a row, in which some factors are still UNSET. */
static float novelty(const covering *job, const int *row, int level) {
    float total = 0;
    for (int f = 0; f < job->factors; f++)
        for (int g = f + 1; row[f] != UNSET && g < job->factors; g++)
            if (row[g] != UNSET)
                total += 1 / (1 + 4 * (float)triple_with(job, row[f], row[g], level)->tries);
    return total;
}

static int most_novel_level(const covering *job, const int *row, int factor) {
    int first = job->first_level[factor], count = job->first_level[factor + 1] - first;
    int start = (int)random_integer(&job->suite->random, 0, count - 1), best = first;
    float best_novelty = -1;
    for (int i = 0; i < count; i++) {
        int level = first + (start + i) % count;
        float found = novelty(job, row, level);
        if (found > best_novelty) {
            best = level;
            best_novelty = found;
        }
    }
    return best;
}

static void complete_row(const covering *job, int *row) {
    int start = (int)random_integer(&job->suite->random, 0, job->factors - 1);
    for (int i = 0; i < job->factors; i++) {
        int factor = (start + i) % job->factors;
        if (row[factor] == UNSET)
            row[factor] = most_novel_level(job, row, factor);
    }
}

static void note_row(const covering *job, const int *row, bool was_added) {
    for (int f = 0; f < job->factors; f++)
        for (int g = f + 1; g < job->factors; g++)
            for (int h = g; h < job->factors; h++) {
                tuple *met = tuple_at(job, row[f], row[g], row[h]);
                met->tries += met->tries < UINT8_MAX;
                met->is_covered |= was_added;
            }
}

static bool has_poison(const test_case *test) {
    for (const input_spec *input = test->inputs; input < test->inputs + TN_MAX_INPUT_FIELDS; input++)
        if (input->dtype && (input->filling == ASSORTED || input->filling == POISONED))
            return true;
    return false;
}

static bool add_if_affordable(const covering *job, const int *levels, double max_work) {
    case_suite *suite = job->suite;
    test_case test = job->space->make(suite, levels);
    call_outline outline;
    if (outline_case(suite->context, suite->schema, &test, &outline) != TN_OK)
        return false;
    test.work = work_of(suite->check, &test, &outline);
    if (test.work > max_work || outline.output_elements == 0)
        return false;

    test.derived = test.is_combination = true;
    if (one_in(suite, 3))
        test.scenario = AFTER_ZEROS;
    add_case(suite, has_poison(&test) ? LABEL("poison") : LABEL("combinations"), test);
    return true;
}

static bool add_row(covering *job, const int *row, double max_work) {
    int levels[MAX_FACTORS];
    for (int f = 0; f < job->factors; f++)
        levels[f] = row[f] - job->first_level[f];
    bool is_added = add_if_affordable(job, levels, max_work);
    note_row(job, row, is_added);
    job->added += is_added;
    return is_added;
}

/* The levels are of different factors, or equal. The last attempt gives every other factor its first level,
 * which is the plainest and the cheapest. */
static void cover(covering *job, const int levels[3], double max_work) {
    for (int attempt = 0; attempt <= ATTEMPTS; attempt++) {
        int row[MAX_FACTORS];
        for (int f = 0; f < job->factors; f++)
            row[f] = attempt < ATTEMPTS ? UNSET : job->first_level[f];
        for (int i = 0; i < 3; i++)
            row[job->factor_of[levels[i]]] = levels[i];

        complete_row(job, row);
        if (add_row(job, row, max_work))
            return;
    }
}

/* The first level of the factor after that of `level`. */
static int after_factor_of(const covering *job, int level) {
    return job->first_level[job->factor_of[level] + 1];
}

static void cover_pairs(covering *job, double max_work) {
    for (int a = 0; a < job->level_count; a++)
        for (int b = after_factor_of(job, a); b < job->level_count; b++)
            if (!tuple_at(job, a, b, b)->is_covered)
                cover(job, (int[]){a, b, b}, max_work);
}

static bool has_covered_pairs(const covering *job, int a, int b, int c) {
    return tuple_at(job, a, b, b)->is_covered && tuple_at(job, a, c, c)->is_covered &&
           tuple_at(job, b, c, c)->is_covered;
}

/* A triple that holds an unaffordable pair is not tried. */
static void cover_triples(covering *job) {
    for (int a = 0; a < job->level_count; a++)
        for (int b = after_factor_of(job, a); b < job->level_count; b++)
            for (int c = after_factor_of(job, b); c < job->level_count; c++)
                if (!tuple_at(job, a, b, c)->is_covered && has_covered_pairs(job, a, b, c))
                    cover(job, (int[]){a, b, c}, job->space->max_work);
}

static void add_further_cases(covering *job, int wanted) {
    for (int tries = 0; job->added < wanted && tries < 4 * wanted; tries++) {
        int row[MAX_FACTORS];
        for (int f = 0; f < job->factors; f++)
            row[f] = UNSET;
        complete_row(job, row);
        add_row(job, row, job->space->max_work);
    }
}

/* A factor's levels are dealt like cards, so that each comes once before any comes again. */
typedef struct deck {
    int cards[MAX_LEVELS], left;
} deck;

static int deal(deck *from, int size, random_source *random) {
    if (from->left == 0)
        for (; from->left < size; from->left++)
            from->cards[from->left] = from->left;
    int64_t drawn = random_integer(random, 0, from->left - 1);
    int card = from->cards[drawn];
    from->cards[drawn] = from->cards[--from->left];
    return card;
}

static void add_large_cases(const covering *job, int size, int wanted) {
    const combination_space *space = job->space;
    deck decks[MAX_FACTORS] = {0};
    for (int tries = 0, added = 0; added < wanted && tries < 4 * wanted; tries++) {
        int levels[MAX_FACTORS];
        for (int f = 0; f < job->factors; f++)
            levels[f] = deal(&decks[f], (int)space->levels[f], &job->suite->random);
        levels[space->large.factor] = (int)space->levels[space->large.factor] + size;
        added += add_if_affordable(job, levels, COSTLY_WORK_FACTOR * space->max_work);
    }
}

static bool gets_triples(const case_suite *suite) {
    tn_dtype dtype = suite->dtype, primary = primary_dtype(suite->schema);
    bool is_narrow_float = dtype == TN_F16 || dtype == TN_BF16;
    bool is_quantized = tn_dtype_size(dtype) == 1 && tn_dtype_size(primary) == 1;
    return suite->depth >= THOROUGH || dtype == primary || is_narrow_float || is_quantized;
}

void add_combinations(case_suite *suite, const combination_space *space) {
    covering job = {.suite = suite, .space = space};
    for (; job.factors < MAX_FACTORS && space->levels[job.factors] > 0; job.factors++) {
        for (size_t i = 0; i < space->levels[job.factors]; i++)
            job.factor_of[job.level_count++] = job.factors;
        job.first_level[job.factors + 1] = job.level_count;
    }
    size_t side = (size_t)job.level_count;
    job.tuples = allocate(side * side * side * sizeof(tuple));

    cover_pairs(&job, space->max_work);
    if (gets_triples(suite)) {
        cover_triples(&job);
        add_further_cases(&job, (int)by_tier(suite, 1, 3) * space->cases);
        cover_pairs(&job, COSTLY_WORK_FACTOR * space->max_work);
        for (int size = 0; size < space->large.levels; size++)
            add_large_cases(&job, size, (int)by_tier(suite, 1, 3) * space->large.cases);
    }
    release(job.tuples);
}

static bool keeps_axis(broadcast_pattern pattern, int32_t axis, int32_t last) {
    switch (pattern) {
    case WHOLE_SHAPE:
        return true;
    case LAST_AXIS:
        return axis == last;
    case LAST_TWO_AXES:
        return axis >= last - 1;
    case FIRST_AND_LAST:
        return axis == 0 || axis == last;
    case ALL_BUT_LAST:
        return axis != last;
    case ALL_BUT_SECOND:
        return axis != 1;
    case SECOND_AXIS:
        return axis == 1;
    case FIRST_TWO_AXES:
        return axis < 2;
    case ALL_BUT_FIRST:
        return axis > 0;
    case SECOND_AND_LAST:
        return axis == 1 || axis == last;
    default:
        return false;
    }
}

shape broadcast_of(shape whole, broadcast_pattern pattern) {
    bool keeps_rank = pattern == ALL_BUT_FIRST || pattern == SECOND_AND_LAST;
    shape dims = SCALAR;
    for (int32_t axis = 0; axis < whole.rank; axis++) {
        bool is_kept = keeps_axis(pattern, axis, whole.rank - 1);
        if (is_kept || dims.rank > 0 || keeps_rank)
            dims.lengths[dims.rank++] = is_kept ? whole.lengths[axis] : 1;
    }
    return dims;
}

void view_first_input(test_case *test, uint32_t input, bool is_transposed) {
    input_spec *first = &test->inputs[0], *view = &test->inputs[input];
    first->layout = DENSE;
    *view = *first;
    view->views_first_input = true;
    if (!is_transposed)
        return;

    int32_t last = first->shape.rank - 1;
    view->shape.lengths[last] = first->shape.lengths[last - 1];
    view->shape.lengths[last - 1] = first->shape.lengths[last];
    view->layout = SWAPPED;
}

void assort(input_spec *input, uint32_t spanned_axes) {
    if (!tn_dtype_is_float(tn_dtype_real(input->dtype)))
        return;
    input->filling = ASSORTED;
    input->spanned_axes = spanned_axes;
}

void poison(input_spec *input, uint32_t spanned_axes) {
    assort(input, spanned_axes);
    if (input->filling == ASSORTED)
        input->filling = POISONED;
}
