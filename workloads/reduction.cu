// Sums 32-bit integers, modulo 2^32. Each launch leaves one sum a block, until one is left.
#include "support/reduce.cuh"

#include <numeric>

constexpr int BLOCK = 256;

__device__ unsigned own_value(const unsigned *__restrict__ in, size_t n)
{
    size_t i = thread_index();
    return i < n ? in[i] : 0;
}

// Nothing makes a step wait for the one before it, so a warp may add a sum that is not yet there.
__global__ void reduce_racy(unsigned *out, const unsigned *__restrict__ in, size_t n)
{
    __shared__ unsigned partial[BLOCK];
    unsigned i = threadIdx.x;
    partial[i] = own_value(in, n);
    __syncthreads();

    for (unsigned step = 1; step < BLOCK; step *= 2)
        if (i % (2 * step) == 0)             // expect(racy): warp-divergence
            partial[i] += partial[i + step]; // expect(racy): shared-race
    if (i == 0)
        out[blockIdx.x] = partial[0];
}

// The threads that still work are spread over all warps, so every warp runs with few lanes.
__global__ void reduce_modulo(unsigned *out, const unsigned *__restrict__ in, size_t n)
{
    __shared__ unsigned partial[BLOCK];
    unsigned i = threadIdx.x;
    partial[i] = own_value(in, n);
    __syncthreads();

    for (unsigned step = 1; step < BLOCK; step *= 2) {
        if (i % (2 * step) == 0) // expect(modulo): warp-divergence
            partial[i] += partial[i + step];
        __syncthreads();
    }
    if (i == 0)
        out[blockIdx.x] = partial[0];
}

// The working threads are now adjacent, but their elements are a power of two apart.
__global__ void reduce_strided(unsigned *out, const unsigned *__restrict__ in, size_t n)
{
    __shared__ unsigned partial[BLOCK];
    partial[threadIdx.x] = own_value(in, n);
    __syncthreads();

    for (unsigned step = 1; step < BLOCK; step *= 2) {
        unsigned i = 2 * step * threadIdx.x;
        if (i < BLOCK)
            partial[i] += partial[i + step]; // expect(strided): bank-conflict
        __syncthreads();
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = partial[0];
}

// Adjacent threads add adjacent elements.
__global__ void reduce_sequential(unsigned *out, const unsigned *__restrict__ in, size_t n)
{
    __shared__ unsigned partial[BLOCK];
    unsigned i = threadIdx.x;
    partial[i] = own_value(in, n);
    __syncthreads();

    for (unsigned half = BLOCK / 2; half > 0; half /= 2) {
        if (i < half)
            partial[i] += partial[i + half];
        __syncthreads();
    }
    if (i == 0)
        out[blockIdx.x] = partial[0];
}

__global__ void reduce_shuffle(unsigned *out, const unsigned *__restrict__ in, size_t n)
{
    unsigned sum = block_reduce<BLOCK>(own_value(in, n));
    if (threadIdx.x == 0)
        out[blockIdx.x] = sum;
}

constexpr int LOADS = 8, UNROLLED_SHARE = BLOCK * LOADS * 4;

// So far a block has spent longer on its tree than on its loads. Here a thread first adds 32 values
// by itself, which leaves the kernel bound by memory.
__global__ void reduce_unrolled(unsigned *out, const unsigned *__restrict__ in, size_t n)
{
    size_t first = static_cast<size_t>(blockIdx.x) * UNROLLED_SHARE;
    unsigned sum = 0;
    if (first + UNROLLED_SHARE <= n) {
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            uint4 four = reinterpret_cast<const uint4 *>(in + first)[i * BLOCK + threadIdx.x];
            sum += four.x + four.y + four.z + four.w;
        }
    } else {
        for (size_t i = first + threadIdx.x; i < n; i += BLOCK)
            sum += in[i];
    }
    sum = block_reduce<BLOCK>(sum);
    if (threadIdx.x == 0)
        out[blockIdx.x] = sum;
}

struct Method {
    void (*kernel)(unsigned *, const unsigned *, size_t);
    int block_share = BLOCK;
};

static unsigned sum_on_device(Method method, const std::vector<unsigned> &values)
{
    size_t most_sums = blocks_for(values.size(), method.block_share);
    DeviceArray<unsigned> input(values), even(most_sums), odd(most_sums);
    unsigned *sums = nullptr;
    while (stopwatch.kernels()) {
        sums = input.data;
        size_t count = values.size();
        do {
            unsigned *out = sums == even.data ? odd.data : even.data;
            size_t blocks = blocks_for(count, method.block_share);
            method.kernel<<<blocks, BLOCK>>>(out, sums, count);
            CHECK(cudaGetLastError());
            sums = out;
            count = blocks;
        } while (count > 1);
    }
    unsigned sum;
    CHECK(cudaMemcpy(&sum, sums, sizeof sum, cudaMemcpyDeviceToHost));
    return sum;
}

static bool reduce(Method method, int n)
{
    std::vector<unsigned> values(n);
    for (int i = 0; i < n; i++)
        values[i] = noise(1, i);

    stopwatch.count_work(1.0 * n * sizeof(unsigned), "bytes");
    unsigned sum = 0;
    while (stopwatch.end_to_end())
        sum = sum_on_device(method, values);
    return sum == std::accumulate(values.begin(), values.end(), 0u);
}

int main(int argc, char **argv)
{
    const Workload workload{
        "reduction", "The sum of an array", {"elements", 1, 1 << 18, 1 << 30, 1 << 30}};
    const Variant<Method> variants[] = {
        {"racy", {reduce_racy}, "A tree in shared memory, its barriers missing", Result::racy},
        {"modulo", {reduce_modulo}, "A barrier after each step; a modulo picks who works"},
        {"strided", {reduce_strided}, "Adjacent threads work, on elements far apart"},
        {"sequential", {reduce_sequential}, "Adjacent threads work on adjacent elements"},
        {"shuffle", {reduce_shuffle}, "Warps reduce in registers"},
        {"fixed", {reduce_unrolled, UNROLLED_SHARE}, "Eight unrolled 16-byte loads a thread"},
    };
    return run_workload(argc, argv, workload, variants, reduce);
}
