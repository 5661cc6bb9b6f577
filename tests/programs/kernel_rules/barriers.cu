// Barriers and warp masks.
#include <cooperative_groups.h>

#include "support.cuh"

#define WHOLE_WARP 0xffffffff

#define RUN(kernel, threads, limit)                                                                \
    do {                                                                                           \
        Buffer<int> out(1024);                                                                     \
        kernel<<<1, threads>>>(out, limit);                                                        \
        LAUNCHED();                                                                                \
    } while (0)

// After ggml-org/llama.cpp#13469: a barrier that was added for only some of the warps.
__global__ void some_warps(int *out, int limit)
{
    __shared__ int tile[128];
    tile[threadIdx.x] = threadIdx.x;
    if (threadIdx.x < limit) {
        out[threadIdx.x] = 1;
        __syncthreads(); // error: divergent-barrier
        out[threadIdx.x] += tile[limit - 1 - threadIdx.x];
    }
    __syncthreads();
    out[128 + threadIdx.x] = tile[127 - threadIdx.x];
}

CASE(divergent_barrier__some_warps)
{
    RUN(some_warps, 128, 64);
}

CASE(divergent_barrier__all_warps)
{
    RUN(some_warps, 128, 128);
}

__global__ void going_on(int *out, int limit)
{
    __shared__ int tile[64];
    tile[threadIdx.x] = threadIdx.x;
    if (threadIdx.x < limit)
        __syncthreads(); // warning: divergent-barrier
    out[threadIdx.x] = tile[63 - threadIdx.x];
}

CASE(divergent_barrier__going_on)
{
    RUN(going_on, 64, 32);
}

__global__ void fewer_trips(int *out, int n)
{
    __shared__ int tile[64];
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        tile[threadIdx.x] = i;
        __syncthreads(); // warning: divergent-barrier
        out[i] = tile[threadIdx.x];
    }
}

CASE(divergent_barrier__fewer_trips)
{
    RUN(fewer_trips, 64, 80);
}

__global__ void leaving_early(int *out, int n)
{
    __shared__ int tile[64];
    if (threadIdx.x >= n) {
        out[threadIdx.x] = 0;
        return;
    }
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads(); // note: divergent-barrier
    int mirrored = tile[n - 1 - threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = mirrored;
}

CASE(divergent_barrier__only_exit)
{
    RUN(leaving_early, 64, 40);
}

__global__ void copying_the_edge(int *out, int n)
{
    __shared__ int tile[64];
    if (threadIdx.x >= n) {
        out[threadIdx.x] = out[64 + threadIdx.x];
        return;
    }
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads(); // note: divergent-barrier
    out[threadIdx.x] = tile[n - 1 - threadIdx.x];
}

CASE(divergent_barrier__copy_and_exit)
{
    RUN(copying_the_edge, 64, 40);
}

__global__ void not_aligned(int *out, int limit)
{
    auto block = cooperative_groups::this_thread_block();
    if (threadIdx.x < limit) {
        out[threadIdx.x] = 1;
        block.sync();
        out[threadIdx.x] += out[threadIdx.x + 32];
    } else {
        out[threadIdx.x] = 2;
        block.sync();
    }
}

CASE(divergent_barrier__not_aligned)
{
    RUN(not_aligned, 64, 32);
}

__global__ void named(int *out, int limit)
{
    if (threadIdx.x < limit)
        asm volatile("bar.sync 1, 64;");
    else
        asm volatile("bar.sync 2, 32;");
    out[threadIdx.x] = 1;
}

CASE(divergent_barrier__named)
{
    RUN(named, 96, 64);
}

__global__ void miscounted(int *out, int limit)
{
    if (threadIdx.x < limit)
        asm volatile("bar.sync 1, 64;"); // error: kernel-fault
    __syncthreads();
    out[threadIdx.x] = 1;
}

CASE(kernel_fault__miscounted_barrier)
{
    RUN(miscounted, 96, 32);
}

__global__ void one_lane_more(int *out, int limit)
{
    unsigned mask = __ballot_sync(WHOLE_WARP, threadIdx.x < limit);
    if (threadIdx.x <= limit) {
        out[threadIdx.x] = 1;
        __syncwarp(mask); // error: divergent-barrier
    }
}

CASE(divergent_barrier__not_in_own_mask)
{
    RUN(one_lane_more, 32, 16);
}

__global__ void mask_hangs(int *out, int limit)
{
    int value = threadIdx.x;
    if (threadIdx.x < limit)
        value = __shfl_sync(WHOLE_WARP, value, 3); // error: divergent-barrier
    __syncthreads();
    out[threadIdx.x] = value;
}

CASE(divergent_barrier__mask_hangs)
{
    RUN(mask_hangs, 32, 16);
}

__global__ void mask_skipped(int *out, int limit)
{
    int value = threadIdx.x;
    if (threadIdx.x < limit)
        value = __shfl_down_sync(WHOLE_WARP, value, 1); // error: divergent-barrier
    out[threadIdx.x] = value;
}

CASE(divergent_barrier__mask_skipped)
{
    RUN(mask_skipped, 32, 16);
}

__global__ void other_kind(int *out, int limit)
{
    int value = threadIdx.x;
    if (threadIdx.x < limit)
        value = __shfl_sync(WHOLE_WARP, value, 3); // error: divergent-barrier
    __syncwarp();
    out[threadIdx.x] = value;
}

CASE(divergent_barrier__meets_another_kind)
{
    RUN(other_kind, 32, 16);
}

__global__ void shuffle_after_exit(int *out, int limit)
{
    if (threadIdx.x >= limit)
        return;
    out[threadIdx.x] = __shfl_sync(WHOLE_WARP, threadIdx.x, 0); // note: divergent-barrier
}

CASE(divergent_barrier__mask_names_exited)
{
    RUN(shuffle_after_exit, 32, 20);
}

__global__ void right_masks(int *out, int limit)
{
    int value = threadIdx.x;
    bool is_inside = threadIdx.x % 32 < limit;
    unsigned mask = __ballot_sync(WHOLE_WARP, is_inside);
    if (is_inside)
        value = __shfl_sync(mask, value, 3);
    if (threadIdx.x % 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, 1);
    else
        value *= __shfl_xor_sync(WHOLE_WARP, value + 1, 1);
    value += __shfl_down_sync(0xffU << threadIdx.x % 32 / 8 * 8, value, 1, 8);
    out[threadIdx.x] = value;
}

// The last warp has only 16 lanes.
CASE(divergent_barrier__right_masks)
{
    RUN(right_masks, 48, 12);
}

__device__ __noinline__ float exchange(float *tile, float value)
{
    tile[threadIdx.x] = value;
    __syncthreads(); // error: divergent-barrier
    return tile[63 - threadIdx.x];
}

__global__ void exchanges_in_each_branch(float *out)
{
    __shared__ float tile[64];
    if (threadIdx.x < 32)
        atomicAdd(out, exchange(tile, 1));
    else
        out[threadIdx.x] = exchange(tile, out[threadIdx.x]);
}

CASE(divergent_barrier__two_calls_of_one_function)
{
    Buffer<float> out(64);
    exchanges_in_each_branch<<<1, 64>>>(out);
    LAUNCHED();
}
