// Reductions across a warp and across a block. Every thread takes part, and gets the result.
#pragma once

#include "../workload.cuh"

struct Sum {
    template <typename T> __device__ T operator()(T a, T b) const
    {
        return a + b;
    }
};

template <typename T, typename Combine = Sum> __device__ T warp_reduce(T own, Combine combine = {})
{
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        own = combine(own, __shfl_xor_sync(ALL_LANES, own, distance));
    return own;
}

// Shared memory holds only one value a warp.
template <int Threads, typename T, typename Combine = Sum>
__device__ T block_reduce(T own, Combine combine = {})
{
    constexpr int WARPS = Threads / WARP;
    static_assert((WARPS & (WARPS - 1)) == 0, "the warps must be a power of two");
    __shared__ T of_warp[WARPS];

    own = warp_reduce(own, combine);
    __syncthreads(); // an earlier call may still be reading
    if (threadIdx.x % WARP == 0)
        of_warp[threadIdx.x / WARP] = own;
    __syncthreads();

    own = of_warp[threadIdx.x % WARPS];
#pragma unroll
    for (int distance = WARPS / 2; distance > 0; distance /= 2)
        own = combine(own, __shfl_xor_sync(ALL_LANES, own, distance));
    return own;
}
