#include "patterns.h"

static void set_term(const tensor_line *line, int64_t place, double value) {
    set_part(line->tensor, line->first + place * line->stride, value);
}

/* An integer from 1 to `max_steps`. */
static double some_steps(random_source *random, double max_steps) {
    return 1 + floor(random_between(random, 0, floor(max_steps)));
}

static double odd_steps(random_source *random, double max_steps) {
    return 2 * some_steps(random, (max_steps + 1) / 2) - 1;
}

/* Like some_steps, but a `max_steps` below 1 is the chance of getting 1 rather than 0. */
static double steps_up_to(random_source *random, double max_steps) {
    if (max_steps >= 1)
        return some_steps(random, max_steps);
    return random_between(random, 0, 1) < max_steps;
}

/* The index at which a needle lies. The places that catch the most faults have the lowest numbers. */
static int64_t needle_place(int64_t length, int64_t number, random_source *random) {
    /* The ends of the line, and the ends of chunks whose size is a power of two or a round number. */
    int64_t power = 1;
    while (2 * power < length)
        power *= 2;
    int64_t round = length > 60000 ? 60000 : length / 1000 * 1000;
    const int64_t chunk_ends[] = {length - 1,
                                  0,
                                  power - 1,
                                  power,
                                  length / 4096 * 4096 - 1,
                                  length / 4096 * 4096,
                                  power / 2,
                                  length / 64 * 64,
                                  round - 1,
                                  round,
                                  length - 2};

    _Static_assert(COUNT_OF(chunk_ends) == CHUNK_END_PLACES, "patterns.h counts these places");

    /* Then three places around the end of the first thread's share, for each thread budget. */
    const int64_t budgets[] = {2, 3, 7, 16, 33, 64, 100};
    int64_t index = number % NEEDLE_PLACES, place;
    if (index < (int64_t)COUNT_OF(chunk_ends)) {
        place = chunk_ends[index];
    } else {
        index -= (int64_t)COUNT_OF(chunk_ends);
        place = length / budgets[index / 3] + index % 3 - 1;
    }

    return place >= 0 && place < length ? place : random_integer(random, 0, length - 1);
}

static void fill_cancelling(const tensor_line *line, const input_spec *spec, random_source *random) {
    double step = spec->low, max_steps = spec->high / step;
    int64_t half = line->length / 2;

    for (int64_t place = 0; place < half; place++) {
        double steps = steps_up_to(random, max_steps);
        bool leaves_a_step = steps > 0 && random_integer(random, 0, half / 4) == 0;
        set_term(line, place, steps * step);
        set_term(line, line->length - half + place, (leaves_a_step - steps) * step);
    }

    if (line->length % 2)
        set_term(line, half, step);
}

static void fill_large_and_small(const tensor_line *line, const input_spec *spec, random_source *random) {
    double step = spec->low, mantissa_steps = 2 / epsilon_of(line->tensor->dtype);
    int64_t place = needle_place(line->length, spec->needle + line->number, random);

    /* A single value with as many significant bits as the dtype or the accumulator allows. */
    if (line->length < 3 || (spec->needle + line->number) % 4 == 3) {
        set_term(line, place, (fmin(mantissa_steps, 4 * spec->high / step) - odd_steps(random, 99)) * step);
        return;
    }

    /* A small value and a large pair that cancels, at three different places. */
    int64_t first = random_integer(random, 1, line->length - 1);
    int64_t second = 1 + (first + random_integer(random, 0, line->length - 3)) % (line->length - 1);
    set_term(line, place, odd_steps(random, fmin(mantissa_steps, spec->high / step) - 1) * step);
    set_term(line, (place + first) % line->length, spec->high);
    set_term(line, (place + second) % line->length, -spec->high);
}

static void fill_few_terms(const tensor_line *line, const input_spec *spec, random_source *random) {
    enum { TERMS = 3 };
    const int64_t numbers[TERMS] = {0, 1,
                                    LINE_END_PLACES + spec->needle % (CHUNK_END_PLACES - LINE_END_PLACES)};
    for (int i = 0; i < TERMS; i++) {
        double value = odd_steps(random, spec->high / spec->low) * spec->low;
        set_term(line, needle_place(line->length, numbers[i], &(random_source){0}), value);
    }
}

static void fill_line(const tensor_line *line, const input_spec *spec, random_source *random) {
    if (spec->filling == CANCELLING) {
        fill_cancelling(line, spec, random);
    } else if (spec->filling == LARGE_AND_SMALL) {
        fill_large_and_small(line, spec, random);
    } else if (spec->filling == FEW_TERMS) {
        fill_few_terms(line, spec, random);
    } else if (spec->filling == NEEDLE && spec->needle == EVERY_PLACE) {
        set_term(line, line->number % line->length, spec->literals.values[0]);
    } else if (spec->filling == NEEDLE) {
        set_term(line, needle_place(line->length, spec->needle + line->number, random),
                 spec->literals.values[0]);
    } else {
        double value = odd_steps(random, spec->high / spec->low) * spec->low;
        for (int64_t place = 0; place < line->length; place++)
            set_term(line, place, line->number % 2 ? -value : value);
    }
}

void fill_pattern(const tn_tensor *tensor, const input_spec *spec, random_source *random) {
    int64_t count = tn_tensor_count(tensor);
    if (count == 0)
        return;

    if (spec->filling == STEPS) {
        for (int64_t i = 0; i < count; i++)
            set_part(tensor, i, steps_up_to(random, spec->high / spec->low) * spec->low);
        return;
    }

    if (spec->filling == NEEDLE)
        fill_input(tensor, &(input_spec){.filling = UNIFORM, .low = spec->low, .high = spec->high}, random);
    else
        memset(tensor->data, 0, dense_bytes(tensor));

    for (int64_t number = 0; number < count / tensor->shape[spec->line_axis]; number++) {
        tensor_line line = line_of(tensor, spec->line_axis, number);
        fill_line(&line, spec, random);
    }
}
