/* reduce_sum, reduce_max, cumsum, matmul and matmul_integer. */
#include "sums.h"

/* One NaN or infinity would hide every other term, so long sums mostly go without. */
static input_spec terms(suite *to, tn_dtype dtype, shape of) {
    input_spec made = special_input(dtype, of, tn_dtype_is_float(dtype) ? 2 : 100);
    if (tn_dtype_is_float(dtype) && (shape_count(of) > 5000 || !one_in(to, 4)))
        made.filling = UNIFORM;
    return made;
}

static test_case reduction(suite *to, shape of, uint64_t mask) {
    test_case made = {.inputs = {terms(to, to->dtype, of)}};
    int64_t axes[MAX_RANK];
    uint32_t count = 0;
    for (int32_t axis = 0; axis < of.rank; axis++)
        if (mask >> axis & 1)
            axes[count++] = one_in(to, 2) ? axis : axis - of.rank;
    if (is(to->op, "cumsum")) {
        made.inputs[0].shape = of.rank ? of : SHAPE(1);
        set_attr(&made, "axis", tn_i64(count ? axes[random_whole(&to->random, 0, count - 1)] : -1));
        set_attr(&made, "exclusive", tn_bool(one_in(to, 2)));
        set_attr(&made, "reverse", tn_bool(one_in(to, 2)));
        return made;
    }
    set_attr(&made, "axes", tn_list(axes, count));
    set_attr(&made, "keepdims", tn_bool(one_in(to, 2)));
    set_attr(&made, "noop_with_empty_axes", tn_bool(of.rank > 1 && one_in(to, 2)));
    return made;
}

static test_case make_reduction(suite *to, shape of) {
    return reduction(to, of, random_bits(&to->random));
}

/* A few terms that matter among zeros, at both ends and in places that move with the seed: no bound hides
 * their loss. */
static void fill_needles(const test_case *of, const tn_tensor *x, random_source *random) {
    for (int64_t i = 0, count = part_count(x); i < count; i++)
        set_part(x, i,
                 i == 0 || i == count - 1 || random_whole(random, 0, count / 8) == 0
                     ? (double)random_whole(random, 1, 100)
                     : of->inputs[0].low);
}

static void generate_reduction(suite *to) {
    test_case known = {.inputs = {literal_input(to->dtype, SHAPE(2, 2), LITERALS(1, 2, 4, 3)),
                                  literal_vector(TN_I64, LITERALS(0))}};
    known.known = is(to->op, "cumsum")       ? LITERALS(1, 2, 5, 5)
                  : is(to->op, "reduce_sum") ? LITERALS(5, 5)
                  : to->dtype == TN_BOOL     ? LITERALS(1, 1)
                                             : LITERALS(4, 3);
    add_case(to, "known", known);
    const shape shapes[] = {SHAPE(3, 0),   SHAPE(0, 70),    SHAPE(3, 1100), SHAPE(1100, 3),
                            SHAPE(70, 67), SHAPE(2, 40001), SHAPE(9001, 17)};
    for (size_t i = 0; i < 3 * COUNT_OF(shapes); i++) {
        test_case made = reduction(to, shapes[i / 3], i % 3 + 1);
        add_case(to, "axes", made);
        made.inputs[0] = (input_spec){.dtype = to->dtype, .shape = shapes[i / 3], .filling = CUSTOM};
        add_case(to, "needles", made);
        /* Terms of one sign, on which a narrow accumulator stalls. */
        made.inputs[0] = uniform_input(to->dtype, shapes[i / 3], is(to->op, "reduce_max") ? -9 : 0.5,
                                       is(to->op, "reduce_max") ? -1 : 1.5);
        if (i / 3 < 5)
            add_case(to, "one-sign", made);
    }
    const literals odd_ones[] = {LITERALS(-0.0, -0.0, 0, -0.0, -0.0), LITERALS(-0.0),
                                 LITERALS(1, 2, NAN, 3, 4), LITERALS(-INFINITY),
                                 LITERALS(INFINITY, 1, -INFINITY)};
    for (size_t i = 0; tn_dtype_is_float(to->dtype) && i < 4 * COUNT_OF(odd_ones); i++) {
        test_case made = reduction(to, i % 4 < 2 ? SHAPE(7, 3) : SHAPE(4, 67), 1 + i % 2);
        made.inputs[0] = literal_input(to->dtype, made.inputs[0].shape, odd_ones[i / 4]);
        add_case(to, "special-values", made);
        made.inputs[0] = uniform_input(to->dtype, made.inputs[0].shape, 0, 50 * tiniest_of(to->dtype));
        add_case(to, "special-values", made);
    }
    add_elementwise(to, make_reduction);
}

static test_case product(suite *to, shape a, shape b) {
    if (is(to->op, "matmul"))
        return (test_case){.inputs = {terms(to, to->dtype, a), terms(to, to->dtype, b)}};
    test_case made = {
        .inputs = {special_input(to->dtype, a, 128), special_input(one_in(to, 3) ? TN_U8 : TN_I8, b, 128)}};
    for (int i = 0; i < 2; i++) {
        shape own = made.inputs[i].shape, each = own;
        int64_t form = random_whole(&to->random, 0, own.rank > 1 ? 3 : 1);
        if (form > 1)
            each.of[own.rank - 1 - i] = 1;
        if (form > 0)
            made.inputs[2 + i] = special_input(made.inputs[i].dtype,
                                               form == 1   ? SCALAR
                                               : form == 2 ? SHAPE(own.of[own.rank - 2 + i])
                                                           : each,
                                               128);
    }
    return made;
}

static void add_product_extremes(suite *to) {
    const double ends[][2] = {{255, 127}, {255, -128}, {-128, -128}};
    const int64_t depths[] = {70, 1023, 2051};
    for (size_t i = 0; i < 3 * COUNT_OF(ends); i++) {
        int64_t k = depths[i % 3];
        test_case made = product(to, SHAPE(17, k), SHAPE(k, 19));
        if (is(to->op, "matmul_integer")) {
            made.inputs[0] = literal_input(to->dtype, SHAPE(17, k),
                                           LITERALS(ends[i / 3][0], ends[i / 3][0], ends[i / 3][0], 125));
            made.inputs[1] = literal_input(TN_I8, SHAPE(k, 19), LITERALS(ends[i / 3][1]));
            made.inputs[2].dtype = made.inputs[3].dtype = 0;
        } else {
            double scale = i < 6 || !tn_dtype_is_float(to->dtype) ? 1 : 60 * tiniest_of(to->dtype);
            made.inputs[0] = uniform_input(to->dtype, SHAPE(17, k), 0.5 * scale, 1.5 * scale);
            made.inputs[1] = uniform_input(to->dtype, SHAPE(k, 19), 0.5, 1.5);
        }
        add_case(to, "one-sign", made);
    }
}

static void generate_product(suite *to) {
    test_case known = {
        .inputs = {literal_input(to->dtype, SHAPE(2, 2), LITERALS(1, 2, 3, 4)),
                   literal_input(to->dtype == TN_U8 ? TN_I8 : to->dtype, SHAPE(2, 2), LITERALS(5, 6, 7, 8))},
        .known = LITERALS(19, 22, 43, 50)};
    add_case(to, "known", known);
    shape deep = deep_shape(MAX_RANK);
    deep.of[0] = deep.of[1] = deep.of[3] = deep.of[4] = 1;
    const shape pairs[][2] = {{SHAPE(5), SHAPE(5)},
                              {SHAPE(5), SHAPE(2, 5, 3)},
                              {SHAPE(2, 3, 5), SHAPE(5)},
                              {SHAPE(3, 0), SHAPE(0, 4)},
                              {SHAPE(0, 3), SHAPE(3, 4)},
                              {SHAPE(3, 1, 4, 4), SHAPE(3, 4, 4)},
                              {SHAPE(2, 2, 1, 6), SHAPE(6, 1)},
                              {deep, SHAPE(2, 3)},
                              {SHAPE(65539, 2), SHAPE(2, 1)},
                              {SHAPE(259, 30), SHAPE(30, 261)},
                              {SHAPE(40, 300), SHAPE(300, 37)}};
    for (size_t i = 0; i < 2 * COUNT_OF(pairs); i++)
        add_case(to, "shapes", product(to, pairs[i / 2][0], pairs[i / 2][1]));
    for (int64_t length = 1; length <= (to->full ? 260 : 66); length++) {
        add_case(to, "lengths", product(to, SHAPE(length, 3), SHAPE(3, 5)));
        add_case(to, "lengths", product(to, SHAPE(3, length), SHAPE(length, 5)));
        add_case(to, "lengths", product(to, SHAPE(2, 3), SHAPE(3, length)));
    }
    add_product_extremes(to);
    add_layouts(to, product(to, SHAPE(9, 17), SHAPE(17, 11)));
    add_layouts(to, product(to, SHAPE(2, 9, 6), SHAPE(2, 6, 18)));
    add_far(to, product(to, SHAPE(2, 3), SHAPE(3, 5)));
    add_far(to, product(to, SHAPE(2, 4, 3), SHAPE(2, 3, 5)));
    test_case repeated = product(to, SHAPE(33, 40), SHAPE(40, 35));
    repeated.inputs[0].filling = repeated.inputs[1].filling = UNIFORM;
    add_stateful(to, repeated);
    for (int i = 0; i < (to->full ? 300 : 12); i++) {
        int64_t m = random_whole(&to->random, 1, 50), k = random_whole(&to->random, 1, 70),
                n = random_whole(&to->random, 1, 50);
        add_case(to, "random",
                 with_random_layouts(to, product(to, one_in(to, 2) ? SHAPE(m, k) : SHAPE(3, m, k),
                                                 one_in(to, 2) ? SHAPE(k, n) : SHAPE(2, 1, k, n))));
    }
    if (to->full)
        add_case(to, "thresholds", product(to, SHAPE(515, 520), SHAPE(520, 513)));
}

OP_CASES(reduce_sum, .generate = generate_reduction, .judge = judge_sum, .fill = fill_needles);
OP_CASES(reduce_max, .generate = generate_reduction, .fill = fill_needles);
OP_CASES(cumsum, .generate = generate_reduction, .judge = judge_sum, .fill = fill_needles);
OP_CASES(matmul, .generate = generate_product, .judge = judge_sum);
OP_CASES(matmul_integer, .generate = generate_product);
