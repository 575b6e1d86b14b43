#include "../suite.h"

static const char *const modes[] = {"constant", "reflect", "edge", "wrap"};

static test_case padded(input_spec x, const int64_t *pads, const char *mode) {
    test_case made = {.inputs = {x}};
    set_attr(&made, "pads", tn_list(pads, 2 * (uint32_t)x.shape.rank));
    set_attr(&made, "mode", tn_string(mode));
    return made;
}

/* At most two axes grow, some by more than their length, and some are cropped. */
static test_case make(suite *to, shape of) {
    int64_t pads[CASE_LIST] = {0};
    for (int i = 0; of.rank && i < 4; i++) {
        int64_t axis = i < 2 ? of.rank - 1 : 0, length = of.of[axis];
        pads[axis + i % 2 * (int64_t)of.rank] = length > 4 && one_in(to, 5)
                                                    ? -2
                                                    : random_whole(&to->random, 0,
                                                                   shape_count(of) > 5000 ? 2
                                                                   : one_in(to, 4)        ? 19
                                                                                          : 3);
    }
    test_case made = padded(special_input(to->dtype, of, 100), pads,
                            modes[shape_count(of) ? random_whole(&to->random, 0, 3) : 0]);
    set_attr(&made, "constant_value", one_in(to, 3) ? tn_none() : tn_i64(to->dtype == TN_BOOL ? 1 : 77));
    set_decoy(&made, "constant_value", tn_i64(0));
    if (one_in(to, 3))
        made.inputs[2] = special_input(to->dtype, SCALAR, 100);
    return made;
}

static void generate(suite *to) {
    const literals known[] = {LITERALS(0, 0, 0, 1, 2, 3, 0), LITERALS(2, 3, 2, 1, 2, 3, 2),
                              LITERALS(1, 1, 1, 1, 2, 3, 3), LITERALS(1, 2, 3, 1, 2, 3, 1)};
    for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
        test_case made = padded(literal_vector(to->dtype, LITERALS(1, 2, 3)), (int64_t[]){3, 1}, modes[mode]);
        made.known = known[mode];
        if (to->dtype != TN_BOOL && !tn_dtype_is_complex(to->dtype))
            add_case(to, "known", made);
        made = padded(special_input(to->dtype, SHAPE(3, 4, 2), 100), (int64_t[]){9, 2, 1, -1, 0, 0},
                      modes[mode]);
        set_attr(&made, "pads", tn_list((int64_t[]){9, 2, 1, -1}, 4));
        made.inputs[3] = literal_vector(TN_I32, LITERALS(-2, 0));
        add_case(to, "axes", made);
        add_case(to, "long-borders",
                 padded(special_input(to->dtype, SHAPE(1, 3), 100), (int64_t[]){2, 70, 3, 131}, modes[mode]));
    }
    add_case(to, "empty",
             padded(special_input(to->dtype, SHAPE(0, 3), 100), (int64_t[]){1, 0, 2, 1}, "constant"));
    add_case(to, "empty", padded(special_input(to->dtype, SHAPE(3), 100), (int64_t[]){-3, 2}, "constant"));
    const int64_t past_the_data[][4] = {{0, -4, 1, 2}, {1, 5, 0, -7}, {-3, 0, 4, 1}};
    for (size_t i = 0; i < COUNT_OF(past_the_data); i++) {
        test_case made = padded(special_input(to->dtype, SHAPE(2, 3), 100), past_the_data[i], "constant");
        set_attr(&made, "constant_value", tn_i64(1));
        made.known = LITERALS(1);
        add_case(to, "long-crops", made);
    }
    add_elementwise(to, make);
}

OP_CASES(pad, .generate = generate);
