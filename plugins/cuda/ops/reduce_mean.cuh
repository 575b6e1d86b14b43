// The rule of reduce_mean. A sum may overflow although its mean fits the dtype. So beside the plain sum it
// keeps one of scaled terms: each integer's high half, or each float times 2^-64.
#pragma once

#include "../engine/elements.cuh"

// The sums of so many halves of integers still fit 64 bits.
constexpr int64_t MAX_INTEGER_TERMS = int64_t{1} << 32;

template <class Number>
struct sum_pair {
    Number plain, scaled;

    template <class Wider>
    DEVICE explicit operator sum_pair<Wider>() const {
        return {static_cast<Wider>(plain), static_cast<Wider>(scaled)};
    }
};

// The true sum is 2^32 times that of the high halves, plus that of the low halves, which is what the wrapped
// sum has beyond the first. The division is a long one, in two digits of 32 bits.
DEVICE int64_t mean_of(sum_pair<uint64_t> sums, int64_t terms) {
    if (terms == 0)
        return 0;

    uint64_t low_halves = sums.plain - (sums.scaled << 32);
    int64_t high = static_cast<int64_t>(sums.scaled + (low_halves >> 32));

    int64_t high_quotient = high / terms - (high % terms < 0);
    uint64_t rest = static_cast<uint64_t>(high - high_quotient * terms) << 32 | (low_halves & UINT32_MAX);
    uint64_t rounded_down = (static_cast<uint64_t>(high_quotient) << 32) + rest / terms;

    bool rounds_up_toward_zero = high < 0 && rest % terms != 0;
    return static_cast<int64_t>(rounded_down + rounds_up_toward_zero);
}

DEVICE double mean_of(sum_pair<double> sums, int64_t terms) {
    bool is_finite = sums.plain - sums.plain == 0;
    if (is_finite)
        return sums.plain / static_cast<double>(terms);
    return sums.scaled / static_cast<double>(terms) * 0x1p64;
}

template <class Term, class Total>
struct pair_rule {
    using term = sum_pair<Term>;
    using total = sum_pair<Total>;
    using stored = total;

    template <class Pair>
    DEVICE Pair operator()(Pair a, Pair b) const {
        return {a.plain + b.plain, a.scaled + b.scaled};
    }

    static DEVICE auto result(total sums, int64_t terms) {
        return mean_of(sums, terms);
    }
};

template <class T>
struct mean_rule : pair_rule<std::conditional_t<std::is_integral_v<T>, uint64_t, wide<T>>, total_type<T>> {
    T identity = {};

    static DEVICE typename mean_rule::term term_of(T element) {
        if constexpr (std::is_integral_v<T>)
            return {static_cast<uint64_t>(element), static_cast<uint64_t>(int64_t{element} >> 32)};
        else
            return {widen(element), widen(element) * 0x1p-64F};
    }
};

// For the totals of an earlier pass.
template <class Number>
struct mean_rule<sum_pair<Number>> : pair_rule<Number, Number> {
    sum_pair<Number> identity = {};

    static DEVICE sum_pair<Number> term_of(sum_pair<Number> element) {
        return element;
    }
};
