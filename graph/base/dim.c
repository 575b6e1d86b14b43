#include "dim.h"

#include "core/base/hash.h"

enum { BUCKET_BITS = 12 };

typedef enum expr_kind {
    SYMBOL,
    SUM,
    DIFFERENCE,
    PRODUCT,
    QUOTIENT,
    IS_EQUAL,
    IS_LESS,
    FIRST_RESULT, /* Of a function, which also sets the values of the LATER_RESULTs that follow. */
    LATER_RESULT,
    LIST, /* It has no value, and so no place in the order of evaluation. */
} expr_kind;

typedef struct application {
    dim_function *function;
    const void *context;
    const dim_list *arguments;
    int32_t count;
} application;

typedef struct expr {
    struct expr *next;
    expr_kind kind;
    int32_t index; /* In the order of evaluation. */
    int64_t traced;
    bool is_guarded; /* The value must be the traced one. */

    union {
        int32_t position;    /* SYMBOL */
        application applied; /* FIRST_RESULT */
        dim_list operands;
    };

    shape_env *env;
    struct expr *next_in_bucket;
    struct expr *equal_to; /* An earlier expression that a guard has found equal. */
} expr;

/* ---- Evaluating ---- */

int64_t dim_value(dim size, const int64_t *values) {
    return size.expr && values ? values[size.expr->index] : size.traced;
}

void evaluate_list(const dim_list *list, const int64_t *values, int64_t *words) {
    for (int32_t i = 0; i < list->count; i++)
        words[i] = dim_value(list->items[i], values);
}

/* Returns whether the result is exact. */
static bool compute(expr_kind kind, int64_t a, int64_t b, int64_t *result) {
    switch (kind) {
    case SUM:
        return !__builtin_add_overflow(a, b, result);
    case DIFFERENCE:
        return !__builtin_sub_overflow(a, b, result);
    case PRODUCT:
        return !__builtin_mul_overflow(a, b, result);
    case QUOTIENT:
        if (b == -1)
            return !__builtin_sub_overflow(0, a, result);
        *result = b ? a / b : 0;
        return b != 0;
    default:
        *result = kind == IS_EQUAL ? a == b : a < b;
        return true;
    }
}

static bool apply(const application *applied, const int64_t *values, int64_t *results) {
    int64_t arguments[MAX_LIST_WORDS];
    evaluate_list(applied->arguments, values, arguments);
    return applied->function(applied->context, arguments, applied->count, results);
}

static bool evaluate(const expr *next, const int64_t *key, int64_t *values) {
    int64_t *value = &values[next->index];
    switch (next->kind) {
    case SYMBOL:
        *value = key[next->position];
        return true;
    case FIRST_RESULT:
        return apply(&next->applied, values, value);
    case LATER_RESULT:
        return true;
    default:
        return compute(next->kind, dim_value(next->operands.items[0], values),
                       dim_value(next->operands.items[1], values), value);
    }
}

bool shape_env_evaluate(const shape_env *env, int32_t count, const int64_t *key, int64_t *values) {
    for (const expr *next = env->first; next && next->index < count; next = next->next)
        if (!evaluate(next, key, values) || (next->is_guarded && values[next->index] != next->traced))
            return false;
    return true;
}

/* ---- Building ---- */

void shape_env_start(shape_env *env, arena *memory, arena *scratch) {
    *env = (shape_env){.memory = memory, .buckets = NEW(scratch, expr *, 1 << BUCKET_BITS)};
}

static dim append(shape_env *env, expr *added, int64_t traced) {
    added->env = env;
    added->index = env->count++;
    added->traced = traced;
    *(env->last ? &env->last->next : &env->first) = added;
    env->last = added;
    return (dim){traced, added};
}

static dim append_new(shape_env *env, expr added, int64_t traced) {
    return append(env, copy_into(env->memory, &added, sizeof added), traced);
}

dim symbol_at(shape_env *env, int32_t position, int64_t traced) {
    return append_new(env, (expr){.kind = SYMBOL, .position = position}, traced);
}

/* The simplest dim that the guards so far make equal to this one. */
static dim canonical(dim size) {
    while (size.expr && !size.expr->is_guarded && size.expr->equal_to)
        size.expr = size.expr->equal_to;
    return size.expr && size.expr->is_guarded ? fixed(size.traced) : size;
}

static bool is_same(dim a, dim b) {
    return a.traced == b.traced && canonical(a).expr == canonical(b).expr;
}

static bool has_operands(const expr *candidate, const dim *operands, int32_t count) {
    if (candidate->operands.count != count)
        return false;
    for (int32_t i = 0; i < count; i++)
        if (!is_same(candidate->operands.items[i], operands[i]))
            return false;
    return true;
}

/* A new expression has no `env` yet. */
static expr *intern(shape_env *env, expr_kind kind, const dim *operands, int32_t count) {
    uint64_t hash = kind;
    for (int32_t i = 0; i < count; i++)
        hash = hash_add(hash, (uint64_t)operands[i].traced ^ (uintptr_t)canonical(operands[i]).expr);

    expr **bucket = &env->buckets[hash >> (64 - BUCKET_BITS)];
    for (expr *earlier = *bucket; earlier; earlier = earlier->next_in_bucket)
        if (earlier->kind == kind && has_operands(earlier, operands, count))
            return earlier;

    dim *items = NEW(env->memory, dim, count);
    for (int32_t i = 0; i < count; i++)
        items[i] = canonical(operands[i]);
    expr added = {.kind = kind, .operands = {count, items}, .next_in_bucket = *bucket};
    *bucket = copy_into(env->memory, &added, sizeof added);
    return *bucket;
}

dim_list *intern_list(shape_env *env, const dim *items, int32_t count) {
    return &intern(env, LIST, items, count)->operands;
}

bool is_fixed_list(const dim_list *list) {
    for (int32_t i = 0; i < list->count; i++)
        if (!is_fixed(list->items[i]))
            return false;
    return true;
}

void dim_apply(shape_env *env, dim_function *function, const void *context, dim_list *arguments,
               int32_t count, dim *results) {
    if (is_fixed_list(arguments) || count == 0)
        return;

    if (!arguments->memo) {
        expr first = {.kind = FIRST_RESULT, .applied = {function, context, arguments, count}};
        arguments->memo = append_new(env, first, results[0].traced).expr;
        for (int32_t i = 1; i < count; i++)
            append_new(env, (expr){.kind = LATER_RESULT}, results[i].traced);
    }

    expr *next = arguments->memo;
    for (int32_t i = 0; i < count; i++, next = next->next)
        results[i].expr = next;
}

bool is_fixed(dim size) {
    return !canonical(size).expr;
}

int64_t specialize(dim size) {
    expr *root = canonical(size).expr;
    if (root)
        root->is_guarded = true;
    return size.traced;
}

static dim combine(expr_kind kind, dim a, dim b) {
    int64_t traced;
    if (!compute(kind, a.traced, b.traced, &traced)) {
        specialize(a);
        specialize(b);
    }

    const expr *symbolic = is_fixed(a) ? canonical(b).expr : a.expr;
    if (!symbolic)
        return fixed(traced);
    expr *found = intern(symbolic->env, kind, (dim[]){a, b}, 2);
    return found->env ? canonical((dim){traced, found}) : append(symbolic->env, found, traced);
}

/* ---- Arithmetic. The rewrites only save guards: a sum or a product keeps its constant outermost, so that
 * equal sizes mostly get one expression. ---- */

static bool is_constant(dim size, int64_t value) {
    return size.traced == value && is_fixed(size);
}

/* A dim as rest + constant, or as rest * constant. */
typedef struct split_dim {
    dim rest, constant;
} split_dim;

static dim identity_of(expr_kind kind) {
    return fixed(kind == PRODUCT);
}

static split_dim split(expr_kind kind, dim size) {
    size = canonical(size);
    if (!size.expr)
        return (split_dim){identity_of(kind), size};
    const dim *operands = size.expr->operands.items;
    if (size.expr->kind == kind && is_fixed(operands[1]))
        return (split_dim){operands[0], operands[1]};
    return (split_dim){size, identity_of(kind)};
}

/* For a SUM or a PRODUCT. A constant goes last, and otherwise the older expression goes first. */
static dim combine_in_order(expr_kind kind, dim a, dim b) {
    a = canonical(a);
    b = canonical(b);
    if (is_same(a, identity_of(kind)))
        return b;
    if (is_same(b, identity_of(kind)))
        return a;
    bool is_swapped = b.expr && (!a.expr || b.expr->index < a.expr->index);
    return is_swapped ? combine(kind, b, a) : combine(kind, a, b);
}

static dim combine_hoisting(expr_kind kind, dim a, dim b) {
    split_dim left = split(kind, a), right = split(kind, b);
    int64_t constant;
    if (!compute(kind, left.constant.traced, right.constant.traced, &constant))
        return combine(kind, a, b);
    return combine_in_order(kind, combine_in_order(kind, left.rest, right.rest), fixed(constant));
}

/* Finds `other`, such that whole = part + other for a SUM, or part * other for a PRODUCT. */
static bool cancel(expr_kind kind, dim whole, dim part, dim *other) {
    *other = is_same(whole, part) ? identity_of(kind) : whole;
    if (is_same(whole, part) || is_same(part, identity_of(kind)))
        return true;

    const expr *combined = canonical(whole).expr;
    for (int side = 0; side < 2 && combined && combined->kind == kind; side++)
        if (is_same(combined->operands.items[side], part)) {
            *other = combined->operands.items[!side];
            return true;
        }
    return false;
}

dim dim_add(dim a, dim b) {
    return combine_hoisting(SUM, a, b);
}

dim dim_mul(dim a, dim b) {
    if (is_constant(a, 0) || is_constant(b, 0))
        return fixed(0);
    return combine_hoisting(PRODUCT, a, b);
}

dim dim_sub(dim a, dim b) {
    split_dim left = split(SUM, a), right = split(SUM, b);
    dim rest;
    if (!cancel(SUM, left.rest, right.rest, &rest))
        rest = combine(DIFFERENCE, left.rest, right.rest);
    return dim_add(rest, combine(DIFFERENCE, left.constant, right.constant));
}

dim dim_div(dim a, dim b) {
    if (dim_is(b, 0))
        return fixed(0);

    split_dim left = split(PRODUCT, a), right = split(PRODUCT, b);
    dim rest;
    bool is_multiple = right.constant.traced > 0 && left.constant.traced % right.constant.traced == 0;
    if (is_multiple && cancel(PRODUCT, left.rest, right.rest, &rest))
        return dim_mul(rest, fixed(left.constant.traced / right.constant.traced));
    return combine(QUOTIENT, a, b);
}

/* ---- Questions ---- */

bool dim_equal(dim a, dim b) {
    if (is_same(a, b))
        return true;
    if (!specialize(combine(IS_EQUAL, a, b)))
        return false;

    /* From here on, the simpler of the two stands for both. */
    expr *first = canonical(a).expr, *second = canonical(b).expr;
    if (!first || !second)
        specialize(first ? a : b);
    else if (first->index < second->index)
        second->equal_to = first;
    else
        first->equal_to = second;
    return true;
}

bool dim_less(dim a, dim b) {
    return !is_same(a, b) && specialize(combine(IS_LESS, a, b));
}

bool dim_divides(dim divisor, dim whole) {
    return dim_equal(dim_mul(dim_div(whole, divisor), divisor), whole);
}

bool dims_equal(const dim *a, const dim *b, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (a[i].traced != b[i].traced && is_fixed(a[i]) && is_fixed(b[i]))
            return false;

    /* 0 and 1 are guarded anyway, so a difference from them costs no further variant. */
    int32_t differing = -1;
    for (int32_t i = 0; i < count; i++)
        if (a[i].traced != b[i].traced && (differing < 0 || a[i].traced <= 1 || b[i].traced <= 1))
            differing = i;
    if (differing >= 0)
        return dim_equal(a[differing], b[differing]);

    for (int32_t i = 0; i < count; i++)
        dim_equal(a[i], b[i]);
    return true;
}

dim specialize_0_and_1(dim size) {
    if (!dim_is(size, 0))
        dim_is(size, 1);
    return canonical(size);
}
