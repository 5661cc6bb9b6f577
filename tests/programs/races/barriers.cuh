// Races that a barrier mends, and reductions.

#include <cuda_fp16.h>

__global__ void reverse(int *data, bool mended)
{
    __shared__ int tile[128];
    tile[threadIdx.x] = threadIdx.x; // @reverse-write
    if (mended)
        __syncthreads();
    data[blockIdx.x * 128 + threadIdx.x] = tile[127 - threadIdx.x] + 1; // @reverse
}
KERNEL_CASES(reverse, 4, 128)

// The maximum is read one line before the barrier that ends its reduction.
__global__ void softmax(int *data, bool mended)
{
    __shared__ int maxima[4];
    int value = data[threadIdx.x] + threadIdx.x;
    for (int offset = 16; offset > 0; offset /= 2)
        value = max(value, __shfl_xor_sync(~0u, value, offset));
    if (threadIdx.x % 32 == 0)
        maxima[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0)
        maxima[0] = max(max(maxima[0], maxima[1]), max(maxima[2], maxima[3])); // @softmax-write
    if (mended)
        __syncthreads();
    int largest = maxima[0]; // @softmax
    __syncthreads();
    data[threadIdx.x] -= largest;
}
KERNEL_CASES(softmax, 1, 128)

// The lanes run in step here and get the right answer, but a vote orders no memory.
__global__ void vote(int *data, bool mended)
{
    __shared__ int slots[64];
    slots[threadIdx.x] = threadIdx.x * 3;
    int found = __any_sync(~0u, data[threadIdx.x] == 0);
    if (mended)
        __syncwarp();
    data[threadIdx.x] = slots[threadIdx.x ^ 1] + found; // @vote
}
KERNEL_CASES(vote, 1, 64)

__global__ void half_warps(int *data, bool mended)
{
    __shared__ int slots[32];
    slots[threadIdx.x] = threadIdx.x;
    __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
    data[threadIdx.x] = slots[threadIdx.x ^ (mended ? 8 : 16)]; // @half_warps
}
KERNEL_CASES(half_warps, 1, 32)

__global__ void wrong_barrier(int *data, bool mended)
{
    __shared__ int slots[64];
    slots[threadIdx.x] = threadIdx.x;
    __syncwarp();
    data[threadIdx.x] = slots[threadIdx.x ^ (mended ? 31 : 32)]; // @wrong_barrier
}
KERNEL_CASES(wrong_barrier, 1, 64)

template <bool first_barrier, bool second_barrier> __device__ void multiply_tiles(int *data)
{
    __shared__ int left[8][8], right[8][8];
    int x = threadIdx.x % 8, y = threadIdx.x / 8, sum = 0;
    for (int tile = 0; tile < 3; tile++) {
        left[y][x] = data[tile * 64 + threadIdx.x];
        right[y][x] = data[512 + tile * 64 + threadIdx.x]; // @tiles-write
        if (first_barrier)
            __syncthreads();
        for (int k = 0; k < 8; k++) {
            int a = left[y][k];     // @tiles-left
            sum += a * right[k][x]; // @tiles-right
        }
        if (second_barrier)
            __syncthreads();
    }
    data[1024 + threadIdx.x] = sum;
}

__global__ void tiles_unfilled(int *data, bool mended)
{
    mended ? multiply_tiles<true, true>(data) : multiply_tiles<false, true>(data);
}
KERNEL_CASES(tiles_unfilled, 1, 64)

__global__ void tiles_overwritten(int *data, bool mended)
{
    mended ? multiply_tiles<true, true>(data) : multiply_tiles<true, false>(data);
}
KERNEL_CASES(tiles_overwritten, 1, 64)

__global__ void two_causes(int *data, bool mended)
{
    __shared__ int first[64], second[64];
    first[threadIdx.x] = threadIdx.x;
    if (mended)
        __syncthreads();
    int value = first[63 - threadIdx.x]; // @two_causes
    __syncthreads();
    second[threadIdx.x] = value;
    if (mended)
        __syncthreads();
    data[threadIdx.x] = second[63 - threadIdx.x]; // @two_causes-again
}
KERNEL_CASES(two_causes, 1, 64)

__global__ void bytes(int *data, bool mended)
{
    __shared__ __align__(4) unsigned char letters[64];
    letters[threadIdx.x] = threadIdx.x;
    __syncwarp(1u << threadIdx.x % 32);
    data[threadIdx.x] = mended ? letters[threadIdx.x] : ((int *)letters)[threadIdx.x / 4]; // @bytes
}
KERNEL_CASES(bytes, 1, 64)

__global__ void counter(int *data, bool mended)
{
    __shared__ int count;
    if (threadIdx.x == 0)
        count = 0;
    __syncthreads();
    if (mended)
        atomicAdd(&count, 1);
    else
        count += threadIdx.x; // @counter
    __syncthreads();
    data[threadIdx.x] = count;
}
KERNEL_CASES(counter, 1, 64)

__global__ void early_total(int *data, bool mended)
{
    __shared__ int bins[64];
    bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[threadIdx.x * 7 % 64], 1);
    if (mended)
        __syncthreads();
    data[threadIdx.x] = bins[threadIdx.x]; // @early_total
}
KERNEL_CASES(early_total, 1, 64)

// Warp 0 hands data to warp 1 through a named barrier. Warp 2 takes no part in it.
__global__ void named(int *data, bool mended)
{
    __shared__ int slots[32];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    if (warp == 0) {
        slots[lane] = lane;
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else if (warp == 1) {
        asm volatile("bar.sync 1, 64;" ::: "memory");
    }
    if (warp == (mended ? 1 : 2))
        data[lane] = slots[31 - lane]; // @named
}
KERNEL_CASES(named, 1, 96)

// Warps 0 and 1 read a word. The writer waits for warp 1, which meets warp 0 only afterwards.
__global__ void second_hand(int *data, bool mended)
{
    __shared__ int word;
    int warp = threadIdx.x / 32;
    if (threadIdx.x == 0)
        word = 1;
    __syncthreads();
    if (warp < 2) {
        data[threadIdx.x] = word; // @second_hand
        if (mended)
            asm volatile("bar.sync 2, 64;" ::: "memory");
        if (warp == 1)
            asm volatile("bar.arrive 1, 64;" ::: "memory");
        asm volatile("bar.sync 3, 64;" ::: "memory");
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        if (threadIdx.x == 64)
            word = 2;
    }
    __syncthreads();
    data[threadIdx.x] += word;
}
KERNEL_CASES(second_hand, 1, 96)

// Three warps add to a total. The fourth waits for two of them, or for the whole block.
__global__ void some_adders(int *data, bool mended)
{
    int warp = threadIdx.x / 32;
    if (warp < 3)
        atomicAdd(data, 1);
    if (mended)
        __syncthreads();
    else if (warp < 2)
        asm volatile("bar.arrive 1, 96;" ::: "memory");
    else if (warp == 3)
        asm volatile("bar.sync 1, 96;" ::: "memory");
    if (warp == 3)
        data[threadIdx.x] = data[0];
}
KERNEL_CASES(some_adders, 1, 128)

// The same for a write after volatile reads.
__global__ void some_pollers(int *data, bool mended)
{
    int warp = threadIdx.x / 32;
    if (warp < 3)
        data[1 + threadIdx.x] = *(volatile int *)data;
    if (mended)
        __syncthreads();
    else if (warp < 2)
        asm volatile("bar.arrive 1, 96;" ::: "memory");
    else if (warp == 3)
        asm volatile("bar.sync 1, 96;" ::: "memory");
    if (threadIdx.x == 96)
        data[0] = 1;
}
KERNEL_CASES(some_pollers, 1, 128)

// Every lane stores the value that the warp has reduced.
__global__ void equal_writes(int *data, bool mended)
{
    __shared__ int sums[2];
    int sum = threadIdx.x;
    for (int offset = 16; offset > 0; offset /= 2)
        sum += __shfl_xor_sync(~0u, sum, offset);
    if (!mended || threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = sum; // @equal_writes
    __syncthreads();
    data[threadIdx.x] = sums[0] + sums[1];
}
KERNEL_CASES(equal_writes, 1, 64)

// Unwanted items all go to one slot, which does no harm until somebody reads it.
__global__ void discards(int *data, bool mended)
{
    __shared__ int kept[33];
    kept[threadIdx.x % 2 ? 32 : threadIdx.x / 2] = threadIdx.x; // @discards
    __syncthreads();
    if (threadIdx.x < (mended ? 32 : 33))
        data[threadIdx.x] = kept[threadIdx.x];
}
KERNEL_CASES(discards, 1, 64)

__global__ void volatile_tail(int *data, bool mended)
{
    __shared__ int sums[64];
    volatile int *view = sums;
    int lane = threadIdx.x;
    sums[lane] = lane;
    __syncthreads();
    for (int stride = 32; lane < 32 && stride > 0; stride /= 2) {
        int sum = view[lane] + view[lane + stride]; // @volatile_tail
        if (mended)
            __syncwarp();
        view[lane] = sum;
        if (mended)
            __syncwarp();
    }
    if (lane == 0)
        data[0] = sums[0];
}
KERNEL_CASES(volatile_tail, 1, 64)

__global__ void tree(int *data, bool mended)
{
    __shared__ int sums[64];
    sums[threadIdx.x] = threadIdx.x;
    __syncthreads();
#pragma unroll
    for (int step = 1; step < 64; step *= 2) {
        if (threadIdx.x % (2 * step) == 0)
            sums[threadIdx.x] += sums[threadIdx.x + step]; // @tree
        if (mended)
            __syncthreads();
    }
    if (threadIdx.x == 0)
        data[0] = sums[0];
}
KERNEL_CASES(tree, 1, 64)

// The barrier is the fault; the races that follow from it are not.
__global__ void divergent(int *data, bool)
{
    __shared__ int slots[64];
    if (threadIdx.x < 32)
        __syncthreads();
    slots[threadIdx.x] = threadIdx.x;
    __syncthreads();
    data[threadIdx.x] = slots[63 - threadIdx.x] + 1;
}
KERNEL_CASES(divergent, 1, 64)

__global__ void halving(int *data, bool mended)
{
    __shared__ int sums[128];
    int t = threadIdx.x;
    sums[t] = t + 1;
    __syncthreads();
    for (int stride = mended ? 64 : blockDim.x / 2; stride > 0; stride /= 2) {
        if (t < stride && t + stride < blockDim.x)
            sums[t] += sums[t + stride]; // @halving
        __syncthreads();
    }
    if (t == 0)
        data[blockIdx.x] = sums[0];
}
KERNEL_CASES(halving, 8, 96)

// The maximum is stored only where it changes. The mended one takes in each odd element.
__global__ void halving_maximum(int *data, bool mended)
{
    __shared__ int values[128];
    int t = threadIdx.x;
    values[t] = 1000 - t;
    __syncthreads();
    for (int count = blockDim.x; count > 1; count /= 2) {
        if (t < count / 2 && values[t + count / 2] > values[t]) // @halving_maximum
            values[t] = values[t + count / 2];
        if (mended && count % 2 && t == 0)
            values[0] = max(values[0], values[count - 1]);
        __syncthreads();
    }
    if (t == 0)
        data[blockIdx.x] = values[0];
}
KERNEL_CASES(halving_maximum, 1, 100)

__global__ void short_start(int *data, bool mended)
{
    __shared__ int sums[256];
    int t = threadIdx.x, sum = sums[t] = t + 1;
    __syncthreads();
    for (int stride = mended ? 128 : 64; stride > 0; stride /= 2) {
        if (t < stride && t + stride < blockDim.x)
            sums[t] = sum += sums[t + stride]; // @short_start
        __syncthreads();
    }
    if (t == 0)
        data[blockIdx.x] = sum;
}
KERNEL_CASES(short_start, 1, 192)

// Only the first 64 elements are reduced. In the twin, the rest is padding.
__global__ void padded_maximum(int *data, bool mended)
{
    __shared__ float values[96];
    int t = threadIdx.x;
    values[t] = t < 50 || !mended ? t : -1e30f;
    __syncthreads();
    for (int stride = 32; stride > 0; stride /= 2) {
        if (t < stride)
            values[t] = fmaxf(values[t], values[t + stride]); // @padded_maximum
        __syncthreads();
    }
    if (t == 0)
        data[0] = values[0];
}
KERNEL_CASES(padded_maximum, 1, 96)

// Each warp of a block of three reduces its own segment, and keeps the sum in a register.
__global__ void segments(int *data, bool mended)
{
    __shared__ int sums[96];
    int t = threadIdx.x, width = mended ? 32 : 96, sum = sums[t] = t + 1;
    __syncthreads();
    for (int stride = width / 2; stride > 0; stride /= 2) {
        if (t % width < stride)
            sums[t] = sum += sums[t + stride]; // @segments
        __syncthreads();
    }
    if (t % width == 0)
        data[t] = sum;
}
KERNEL_CASES(segments, 1, 96)

// Both accesses lie in a branch that half of the block takes.
__global__ void in_branch(int *data, bool mended)
{
    __shared__ int slots[64];
    if (threadIdx.x < 64) {
        slots[threadIdx.x] = threadIdx.x;
        data[threadIdx.x] = slots[threadIdx.x ^ (mended ? 0 : 32)]; // @in_branch
    }
}
KERNEL_CASES(in_branch, 1, 128)

// With -G, only a function of the toolkit reads the element.
__global__ void read_by_toolkit(int *data, bool mended)
{
    __shared__ __half values[32];
    values[threadIdx.x] = __half(1.f);
    __syncthreads();
    data[threadIdx.x] = float(values[0]); // @read_by_toolkit
    if (mended)
        __syncthreads();
    if (threadIdx.x == 0)
        *(short *)values = 0;
}
KERNEL_CASES(read_by_toolkit, 1, 32)

// No `if (t < s)`: all threads add on every step. The twin starts from a power of two.
__global__ void unguarded_halving(int *data, bool mended)
{
    __shared__ int sums[256];
    int t = threadIdx.x;
    for (int i = t; i < 256; i += blockDim.x)
        sums[i] = i < blockDim.x;
    for (int s = mended ? 64 : blockDim.x / 2; s > 0; s /= 2) {
        __syncthreads();
        int sum = sums[t] + sums[t + s];
        __syncthreads();
        sums[t] = sum;
    }
    if (t == 0)
        data[0] = sums[0];
}
KERNEL_CASES(unguarded_halving, 1, 96)
