// Who solves one matrix: a thread alone, or a warp. Every member goes through all of the solver with the same
// values, and writes to the matrix only inside `each` or `once`. Ranges include both ends.
#pragma once

#include "../engine/threads.cuh"

struct one_thread {
    template <class Step>
    static DEVICE void each(int first, int last, Step step) {
        for (int i = first; i <= last; i++)
            step(i);
    }

    template <class Step>
    static DEVICE void once(Step step) {
        step();
    }

    template <class Term, class Fold>
    static DEVICE auto fold(int first, int last, Term term, Fold function) {
        decltype(term(0)) result = 0;
        for (int i = first; i <= last; i++)
            result = function(result, term(i));
        return result;
    }

    // The last index from 1 on that passes a test, or else 0.
    template <class Test>
    static DEVICE int find_last(int last, Test test) {
        while (last > 0 && !test(last))
            last--;
        return last;
    }
};

struct one_warp {
    // The steps must not depend on each other. No member starts while another still reads.
    template <class Step>
    static DEVICE void each(int first, int last, Step step) {
#ifdef __CUDA_ARCH__
        __syncwarp();
        ROLLED
        for (int i = first + static_cast<int>(threadIdx.x % WARP); i <= last; i += WARP)
            step(i);
        __syncwarp();
#else
        // Any order must do.
        for (int i = first; i <= last; i++)
            step(last % 2 ? i : first + last - i);
#endif
    }

    template <class Step>
    static DEVICE void once(Step step) {
        each(0, 0, [&](int) { step(); });
    }

    // It starts from 0, and `function` must be commutative. The host keeps the GPU's order.
    template <class Term, class Fold>
    static DEVICE auto fold(int first, int last, Term term, Fold function) {
        auto fold_lane = [&](int lane) {
            decltype(term(0)) result = 0;
            for (int i = first + lane; i <= last; i += WARP)
                result = function(result, term(i));
            return result;
        };
#ifdef __CUDA_ARCH__
        auto result = fold_lane(static_cast<int>(threadIdx.x % WARP));
        for (int distance = WARP / 2; distance > 0; distance /= 2)
            result = function(result, __shfl_xor_sync(~0U, result, distance));
        return result;
#else
        decltype(term(0)) results[WARP];
        for (int lane = 0; lane < WARP; lane++)
            results[lane] = fold_lane(lane);
        for (int distance = WARP / 2; distance > 0; distance /= 2)
            for (int lane = 0; lane < distance; lane++)
                results[lane] = function(results[lane], results[lane + distance]);
        return results[0];
#endif
    }

    template <class Test>
    static DEVICE int find_last(int last, Test test) {
        return fold(
            1, last, [&](int i) { return test(i) ? i : 0; }, [](int a, int b) { return a > b ? a : b; });
    }
};

template <class Team, class Term>
DEVICE auto sum_over(int first, int last, Term term) {
    return Team::fold(first, last, term, [](auto a, auto b) { return a + b; });
}
