#include "patterns.h"

static void set_term(const tensor_line *terms, int64_t place, double value) {
    set_part(terms->tensor, terms->first + place * terms->stride, value);
}

/* From 1 to `most`. */
static double some_steps(random_source *random, double most) {
    return 1 + floor(random_between(random, 0, floor(most)));
}

static double odd_steps(random_source *random, double most) {
    return 2 * some_steps(random, (most + 1) / 2) - 1;
}

/* `most` may be a fraction, and is then the chance of one step. */
static double steps_up_to(random_source *random, double most) {
    if (most >= 1)
        return some_steps(random, most);
    return random_between(random, 0, 1) < most;
}

/* The first places are those that catch most. */
static int64_t needle_place(int64_t length, int64_t number, random_source *random) {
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
    const int64_t budgets[] = {2, 3, 7, 16, 33, 64, 100};
    int64_t index = number % NEEDLE_PLACES, place;
    if (index < (int64_t)COUNT_OF(chunk_ends)) {
        place = chunk_ends[index];
    } else {
        index -= (int64_t)COUNT_OF(chunk_ends);
        place = length / budgets[index / 3] + index % 3 - 1;
    }
    return place >= 0 && place < length ? place : random_whole(random, 0, length - 1);
}

static void fill_cancelling(const tensor_line *terms, const input_spec *spec, random_source *random) {
    double step = spec->low, most = spec->high / step;
    int64_t half = terms->length / 2;
    for (int64_t place = 0; place < half; place++) {
        double steps = steps_up_to(random, most);
        bool leaves_a_step = steps > 0 && random_whole(random, 0, half / 4) == 0;
        set_term(terms, place, steps * step);
        set_term(terms, terms->length - half + place, (leaves_a_step - steps) * step);
    }
    if (terms->length % 2)
        set_term(terms, half, step);
}

static void fill_large_and_small(const tensor_line *terms, const input_spec *spec, random_source *random) {
    double step = spec->low, mantissa = 2 / epsilon_of(terms->tensor->dtype);
    int64_t place = needle_place(terms->length, spec->needle + terms->number, random);
    if (terms->length < 3 || (spec->needle + terms->number) % 4 == 3) {
        set_term(terms, place, (fmin(mantissa, 4 * spec->high / step) - odd_steps(random, 99)) * step);
        return;
    }
    int64_t first = random_whole(random, 1, terms->length - 1);
    int64_t second = 1 + (first + random_whole(random, 0, terms->length - 3)) % (terms->length - 1);
    set_term(terms, place, odd_steps(random, fmin(mantissa, spec->high / step) - 1) * step);
    set_term(terms, (place + first) % terms->length, spec->high);
    set_term(terms, (place + second) % terms->length, -spec->high);
}

static void fill_line(const tensor_line *terms, const input_spec *spec, random_source *random) {
    if (spec->filling == CANCELLING) {
        fill_cancelling(terms, spec, random);
    } else if (spec->filling == LARGE_AND_SMALL) {
        fill_large_and_small(terms, spec, random);
    } else if (spec->filling == NEEDLE) {
        set_term(terms, needle_place(terms->length, spec->needle + terms->number, random),
                 spec->literals.values[0]);
    } else {
        double value = odd_steps(random, spec->high / spec->low) * spec->low;
        for (int64_t place = 0; place < terms->length; place++)
            set_term(terms, place, terms->number % 2 ? -value : value);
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
        tensor_line terms = line_of(tensor, spec->line_axis, number);
        fill_line(&terms, spec, random);
    }
}
