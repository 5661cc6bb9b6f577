// Correct kernels that cases of several kinds launch.
#pragma once

#include "support.cuh"

__global__ void fill(float *out, int n)
{
    int i = INDEX;
    if (i < n)
        out[i] = 1;
}

__global__ void wide_index(float *out, size_t n)
{
    size_t stride = (size_t)blockDim.x * gridDim.x;
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride)
        out[i] = 1;
}
