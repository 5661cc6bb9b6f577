// A layer that is meant to leave CUDA to owners.cuh.
#pragma once

#include "../owners.cuh"

inline void advance_model()
{
    Buffer state;
    launch(0, state.pointer);
    touch<<<1, 32>>>(state.pointer); // @launch
    CHECK(cudaMalloc(&data, BYTES)); // @allocation
}
