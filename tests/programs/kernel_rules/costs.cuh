// The sizes and the correct kernels that the cases on cost share.
#pragma once

#include "support.cuh"

constexpr int N = 1 << 16, THREADS = 256, BLOCKS = N / THREADS;

__global__ void scale(float *out, const float *in)
{
    out[INDEX] = 2 * in[INDEX];
}

__global__ void clamp(float *data)
{
    data[INDEX] = fmaxf(data[INDEX], 0);
}
