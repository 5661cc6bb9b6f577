// Three warps add to a word that a fourth reads after the cluster's barrier.
#include "hopper.cuh"

template <bool is_split> __global__ void __cluster_dims__(2, 1, 1) total(int *out)
{
    __shared__ int word;
    int warp = threadIdx.x / 32, value = 0;
    if (threadIdx.x == 0)
        word = 1;
    __syncthreads();
    if (warp < (is_split ? 2 : 3))
        atomicAdd(&word, 1);
    PTX("barrier.cluster.arrive;");
    if (is_split && warp == 2)
        atomicAdd(&word, 1);
    PTX("barrier.cluster.wait;");
    if (threadIdx.x == 96)
        value = word;
    __syncthreads();
    out[blockIdx.x * 128 + threadIdx.x] = value + word;
}

template <bool is_split> static void run()
{
    Buffer<int> out(256);
    total<is_split><<<2, 128>>>(out);
    CHECK(finish());
}

CASE(one_adds_after_arriving)
{
    run<true>();
}

CASE(all_add_before)
{
    run<false>();
}
