// Moving elements whose sources no strides can describe. A route's `find(position)` gives an element's source
// and target, and its `filler()` the value of an element without a source:
//
//     output[target] = has_source ? input[source] : filler
#pragma once

#include "elements.cuh"
#include "indexer.cuh"

struct movement {
    int64_t target, source; // In bytes.
    bool has_source;
};

template <class T, class Route>
struct move_kernel {
    static constexpr int UNROLL = 4;
    Route route;
    int64_t count;
    void *output, *input;

    DEVICE void operator()(const block &this_block) const {
        this_block.each_thread([&](int thread) {
            int64_t first = this_block.index * UNROLL * THREADS + thread;
            if (first >= count)
                return;

            movement moves[UNROLL];
            T values[UNROLL];
            UNROLLED
            for (int i = 0; i < UNROLL; i++) {
                int64_t position = first + i * THREADS;
                moves[i] = route.find(position < count ? position : first);
            }

            UNROLLED
            for (int i = 0; i < UNROLL; i++)
                values[i] = moves[i].has_source ? at<T>(input, moves[i].source) : route.template filler<T>();

            UNROLLED
            for (int i = 0; i < UNROLL; i++)
                if (first + i * THREADS < count)
                    at<T>(output, moves[i].target) = values[i];
        });
    }
};

// From the call's first input to its first output.
template <class T, class Route>
tn_status move(const tn_call *call, int64_t count, const Route &route) {
    move_kernel<T, Route> kernel = {route, count, call->outputs[0]->data, call->inputs[0]->data};
    return launch(call, grid_for(count, kernel.UNROLL), kernel);
}
