#include "eigvals.h"

#include "../suite.h"

static test_case make(suite *to, shape batch, int64_t n, family of, double scale) {
    batch.of[batch.rank++] = n;
    batch.of[batch.rank++] = n;
    test_case made = {.inputs = {{.dtype = to->dtype, .shape = batch, .filling = CUSTOM, .high = scale}},
                      .kind = (int32_t)of};
    made.second_output = of == SOME_NOT_FINITE || one_in(to, 2);
    made.costly = n > 64;
    return made;
}

static void add_families(suite *to) {
    double extreme = tn_dtype_real(to->dtype) == TN_F32 ? 1e30 : 1e300;
    for (family of = ZEROS; of < MIXED; of++)
        for (int power = -1; power <= 1; power++) {
            const int64_t quick[] = {3, 5, 10, 0},
                          full[] = {1, 2, 3, 4, 5, 6, 7, 10, 16, 20, 31, 32, 33, 50, 0}, four[] = {4, 0};
            for (const int64_t *n = of >= FAMILY_COUNT ? four : to->full ? full : quick; *n; n++) {
                int64_t count = of == NEARLY_DOUBLE ? 20 : *n > 10 ? 2 : to->full ? 20 : 2;
                add_case(to, family_name(of), make(to, SHAPE(count), *n, of, pow(extreme, power)));
            }
        }
    for (int power = -1; power <= 1; power++)
        add_case(to, "cyclic", make(to, SCALAR, 34, CYCLIC, pow(extreme, power)));
    add_case(to, "graded", make(to, SCALAR, 35, GRADED, 1));
    add_case(to, "subnormal", make(to, SHAPE(5), 4, RANDOM, 1000 * tiniest_of(to->dtype)));
}

static void add_sizes(suite *to) {
    for (int64_t count = 1; count <= 33; count++)
        add_case(to, "lengths", make(to, SHAPE(count), 1 + count % 4, MIXED, 1));
    for (int64_t n = 1; n <= (to->full ? 70 : 34); n++)
        add_case(to, "orders", make(to, SHAPE(n <= 8 || to->full ? 3 : 1), n, RANDOM, 1));
    add_case(to, "empty", make(to, SHAPE(0), 3, RANDOM, 1));
    test_case order_zero = make(to, SHAPE(3), 0, RANDOM, 1);
    order_zero.second_output = true;
    add_case(to, "empty", order_zero);
    add_case(to, "rank-16",
             with_random_layouts(to, make(to, deep_shape(MAX_RANK - 2), 1 + to->full, RANDOM, 1)));
    add_case(to, "many-rows", make(to, SHAPE(65539), 1 + to->full, RANDOM, 1));
    add_case(to, "thresholds", make(to, SHAPE(to->full ? 5003 : 1031), to->full ? 8 : 3, MIXED, 1));
    add_case(to, "thresholds", make(to, SHAPE(to->full ? 9 : 3), 36, to->full ? MIXED : RANDOM, 1));
    if (to->full)
        add_case(to, "thresholds", make(to, SCALAR, 260, RANDOM, 1));
}

static void generate(suite *to) {
    const shape batches[] = {SCALAR,         SCALAR,         SHAPE(6, 9), SHAPE(1, 2, 3),
                             SHAPE(3, 1, 4), SHAPE(6, 2, 9), SCALAR};
    const int64_t orders[] = {5, 6, 2, 4, 5, 6, 128};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        add_case(to, "paddle", make(to, batches[i], orders[i], POSITIVE, 1));
    add_families(to);
    for (int64_t n = 1; n <= 36; n += n < 6 ? 1 : 30) {
        test_case made = make(to, SHAPE(n < 36 ? 21 : 3), n, SOME_NOT_FINITE, 1);
        add_case(to, "not-finite", made);
        made.second_output = false;
        add_case(to, "not-finite", made);
    }
    test_case made = make(to, SHAPE(20), 5, MIXED, 1);
    made.second_output = true;
    add_case(to, "independence", made);
    made = make(to, SHAPE(2, 3), 3, RANDOM, 1);
    made.second_output = true;
    add_layouts(to, made);
    add_far(to, made);
    add_far(to, make(to, SCALAR, 2, RANDOM, 1));
    add_case(to, "layouts", with_random_layouts(to, make(to, SHAPE(2), 33, RANDOM, 1)));
    add_stateful(to, make(to, SHAPE(40), 4, RANDOM, 1));
    add_sizes(to);
}

static void fill(const test_case *of, const tn_tensor *input, random_source *random) {
    fill_matrices(input, (family)of->kind, of->inputs[0].high, random);
}

OP_CASES(eigvals, .generate = generate, .judge = judge_eigvals, .fill = fill);
