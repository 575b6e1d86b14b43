#include "framing_cases.h"

OP_CHECK(frame, .generate = add_framing_cases,
         .benchmarks = BENCHMARKS({"f32", "T[16,480000] frame_length=400 hop_length=160"}),
         .tuning_call = "T[2,100000] frame_length=400 hop_length=160");
