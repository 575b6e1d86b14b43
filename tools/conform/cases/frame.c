/* frame and frame_grad, which share their geometries. */
#include <stdlib.h>

#include "../suite.h"

enum { ADJOINT = 1 };

typedef struct geometry {
    shape rest;
    int64_t frames, length, hop, spare; /* `spare` samples follow the last frame. */
    int64_t axis;
} geometry;

static shape around(shape rest, shape own, int64_t axis) {
    shape first = axis == 0 ? own : rest, second = axis == 0 ? rest : own;
    memcpy(first.of + first.rank, second.of, (size_t)second.rank * sizeof(int64_t));
    first.rank += second.rank;
    return first;
}

static test_case make(suite *to, geometry of) {
    int64_t samples = (of.frames - 1) * of.hop + of.length + of.spare;
    test_case made = {0};
    if (strcmp(to->op, "frame") == 0) {
        made.inputs[0] = special_input(to->dtype, around(of.rest, SHAPE(samples), of.axis), 100);
        set_attr(&made, "frame_length", tn_i64(of.length));
    } else {
        shape own = of.axis == 0 ? SHAPE(of.frames, of.length) : SHAPE(of.length, of.frames);
        made.inputs[0] = special_input(to->dtype, around(of.rest, own, of.axis), 4);
        made.inputs[0].filling = one_in(to, 3) ? SPECIAL : UNIFORM;
        set_attr(&made, "length", of.spare ? tn_i64(samples) : tn_none());
    }
    set_attr(&made, "hop_length", tn_i64(of.hop));
    set_attr(&made, "axis", tn_i64(of.axis));
    if (shape_count(made.inputs[0].shape) > 100000)
        made.inputs[0].filling = UNIFORM;
    return made;
}

static void add_known(suite *to) {
    bool gradient = strcmp(to->op, "frame_grad") == 0;
    for (int64_t axis = -1; axis <= 0 && to->dtype != TN_BOOL && !tn_dtype_is_complex(to->dtype); axis++) {
        test_case made = make(to, (geometry){SCALAR, 2, 3, 2, 1, axis});
        made.inputs[0] = literal_input(to->dtype, made.inputs[0].shape, LITERALS(1, 2, 3, 4, 5, 6));
        if (gradient)
            made.known = axis ? LITERALS(1, 3, 7, 4, 6, 0) : LITERALS(1, 2, 7, 5, 6, 0);
        else
            made.known = axis ? LITERALS(1, 3, 2, 4, 3, 5) : LITERALS(1, 2, 3, 3, 4, 5);
        add_case(to, "known", made);
    }
}

static void add_special_values(suite *to, int64_t axis) {
    double tiny = tn_dtype_is_float(tn_dtype_real(to->dtype)) ? tiniest_of(to->dtype) : 1;
    const input_spec fillings[] = {{.filling = LITERAL, .literals = LITERALS(-0.0)},
                                   {.filling = UNIFORM, .low = -99 * tiny, .high = 99 * tiny},
                                   {.filling = SPECIAL, .low = -4, .high = 4},
                                   {.filling = ANY_BITS},
                                   {.filling = UNIFORM, .low = 3e4, .high = 6e4}};
    for (size_t i = 0; i < 2 * COUNT_OF(fillings); i++) {
        test_case made = make(to, (geometry){SHAPE(2), 21, 35, i % 2 ? 12 : 36, 0, axis});
        input_spec filled = fillings[i / 2];
        filled.dtype = to->dtype;
        filled.shape = made.inputs[0].shape;
        made.inputs[0] = filled;
        add_case(to, "special-values", made);
    }
    if (tn_dtype_size(to->dtype) <= 2) {
        test_case made = make(to, (geometry){SCALAR, 256, 256, 256, 0, axis});
        made.inputs[0].filling = COUNTING;
        add_case(to, "every-value", made);
    }
}

static void add_axis(suite *to, int64_t axis) {
    const shape rests[] = {SCALAR, SHAPE(8), SHAPE(4, 2)};
    for (size_t i = 0; i < COUNT_OF(rests); i++) {
        test_case made = make(to, (geometry){rests[i], 7, 50, 15, 10, axis});
        made.inputs[0] = uniform_input(to->dtype, made.inputs[0].shape, 0, to->dtype == TN_BOOL ? 1 : 100);
        made.kind = ADJOINT;
        add_case(to, "paddle", made);
    }
    for (int64_t length = 1 - axis; length <= longest_tail(to); length += 1 + !to->full) {
        int64_t hop = PICK(to, int64_t, 1, 2, 5, length, length + 3), few = random_whole(&to->random, 1, 5);
        add_case(to, "lengths",
                 make(to, (geometry){SCALAR, few, length, hop, random_whole(&to->random, 0, hop - 1), axis}));
        add_case(to, "lengths",
                 make(to, (geometry){SCALAR, length, few, PICK(to, int64_t, 1, 2, 3, 7), 0, axis}));
    }
    add_special_values(to, axis);
    add_case(to, "empty", make(to, (geometry){SHAPE(2, 0), 3, 4, 2, 0, axis}));
    add_case(to, "rank-16",
             with_random_layouts(to, make(to, (geometry){deep_shape(MAX_RANK - 2), 2, 2, 1, 0, axis})));
    add_layouts(to, make(to, (geometry){SHAPE(2, 3), 19, 21, 6, 2, axis}));
    add_layouts(to, make(to, (geometry){SCALAR, 5, 9, 11, 3, axis}));
    add_far(to,
            make(to, axis ? (geometry){SHAPE(2), 5, 9, 4, 0, axis} : (geometry){SHAPE(7), 2, 2, 1, 0, axis}));
    for (int i = 0; i < (to->full ? 300 : 12); i++) {
        int64_t hop = random_whole(&to->random, 1, 40), frames = random_whole(&to->random, 1, 40),
                length = random_whole(&to->random, 1, 50);
        add_case(to, "random",
                 with_random_layouts(to, make(to, (geometry){random_shape(to, 0, 2, 4), frames, length, hop,
                                                             random_whole(&to->random, 0, hop - 1), axis})));
    }
    add_case(to, "many-rows",
             make(to, axis ? (geometry){SHAPE(65539), 1, 2, 1, 0, axis}
                           : (geometry){SCALAR, 65539, 2, 1, 0, axis}));
    sizes large = threshold_sizes(to);
    for (const int64_t *size = large.of; *size; size++) {
        test_case made = make(to, (geometry){SHAPE(2), *size / 800 + 1, 400, 160, 33, axis});
        made.costly = *size > 1 << 21;
        if (to->full || *size < 1 << 17 || axis)
            add_case(to, "thresholds", made);
    }
    add_case(to, "thresholds", make(to, (geometry){SCALAR, 9, 2500, 1100, 7, axis}));
}

static void generate(suite *to) {
    add_known(to);
    add_axis(to, -1);
    add_axis(to, 0);
    /* The decoy has the same shapes with another hop. */
    test_case made = make(to, (geometry){SHAPE(20), 3, 50, 15, 4, -1});
    made.inputs[0].filling = UNIFORM;
    set_decoy(&made, "hop_length", tn_i64(13));
    add_stateful(to, made);
}

static long double inner_product(const tn_tensor *a, const tn_tensor *b) {
    long double sum = 0;
    for (int64_t i = 0; i < part_count(a); i++)
        sum += (long double)get_part(a, i) * get_part(b, i);
    return sum;
}

/* <frame(x), dy> = <x, frame_grad(dy)> for a random x. All values are positive, so the bound is relative: a
 * sample is a sum of at most four terms and one more rounding. */
static bool judge_adjoint(const trial *on) {
    const tn_tensor *dy = on->inputs[0], *dx = on->actual[0];
    tn_value axis = get_attr(on->of, "axis");
    tn_tensor *x = dense_copy(dx), *framed = NULL;
    fill_input(x, &(input_spec){.high = 1}, &(random_source){on->of->seed});
    const tn_attr attrs[] = {{"frame_length", tn_i64(dy->shape[axis.i ? dy->rank - 2 : 1])},
                             {"hop_length", get_attr(on->of, "hop_length")},
                             {"axis", axis}};
    bool passed = call_dense(&on->reference, "frame", (tn_tensor *[CASE_INPUTS]){x}, attrs, COUNT_OF(attrs),
                             &framed, 1) == TN_OK;
    long double left = passed ? inner_product(framed, dy) : NAN, right = inner_product(x, dx);
    if (!(fabsl(left - right) <= 4 * epsilon_of(dx->dtype) * left))
        passed = reject(on, "it is not the adjoint of frame: <frame(x), dy> is %.17Lg, and <x, dx> is %.17Lg",
                        left, right);
    free(x);
    free(framed);
    return passed;
}

static bool judge_gradient(const trial *on) {
    return judge_exact(on, 0, false) && (on->of->kind != ADJOINT || judge_adjoint(on));
}

OP_CASES(frame, .generate = generate);
OP_CASES(frame_grad, .generate = generate, .judge = judge_gradient);
