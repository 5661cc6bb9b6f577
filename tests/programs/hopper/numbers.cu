// Infinities that pass through Hopper's units. A case with no finding prints "right".
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "hopper.cuh"

constexpr int THREADS = 128;

// `in` holds 0, 1, 2..., and at its end infinity. The result is right if the first ones are finite.
static void run(void (*kernel)(const float *, float *), int blocks = 1, int finite = THREADS)
{
    Buffer<float> in(THREADS + 1), out(THREADS);
    for (int i = 0; i <= THREADS; i++)
        in[i] = i < THREADS ? i : INFINITY;
    kernel<<<blocks, THREADS>>>(in, out);
    CHECK(finish());
    float sum = 0;
    for (int i = 0; i < finite; i++)
        sum += out[i] * 0;
    puts(sum == 0 ? "right" : "wrong");
}

__device__ void store_tile(float *out, const void *tile, int bytes)
{
    PROXY_FENCE();
    __syncthreads();
    if (threadIdx.x == THREADS - 1) {
        STORE(out, tile, bytes);
        WAIT_FOR_STORES(0);
    }
}

template <int bytes> __global__ void storing_in_bulk(const float *in, float *out)
{
    __shared__ alignas(16) float tile[THREADS];
    tile[threadIdx.x] = 1 / (in[threadIdx.x] - 70); // warning: non-finite in bulk_store
    store_tile(out, tile, bytes);
}

CASE(bulk_store)
{
    run(storing_in_bulk<4 * THREADS>);
}

CASE(bulk_store_of_the_finite_part)
{
    run(storing_in_bulk<4 * 68>);
}

__global__ void epilogue(const float *in, float *out)
{
    __shared__ alignas(16) __half2 tile[THREADS];
    __half2 pair = __floats2half2_rn(1, 520 * in[threadIdx.x]); // warning: non-finite in stmatrix
    PTX("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};",
        "r"(SHARED(&tile[threadIdx.x / 32 * 32 + threadIdx.x % 8 * 4])), "r"(*(uint32_t *)&pair));
    store_tile(out, tile, sizeof tile);
}

CASE(stmatrix)
{
    run(epilogue);
}

__global__ void __cluster_dims__(2, 1, 1) in_pairs(const float *in, float *out)
{
    __shared__ float tile[THREADS];
    auto cluster = cooperative_groups::this_cluster();
    if (blockIdx.x == 1)
        tile[threadIdx.x] = rsqrtf(in[threadIdx.x]); // warning: non-finite in from_a_peer
    cluster.sync();
    if (blockIdx.x == 0)
        out[threadIdx.x] = cluster.map_shared_rank(tile, 1)[threadIdx.x];
    cluster.sync();
}

CASE(from_a_peer)
{
    run(in_pairs, 2);
}

enum Source {
    NONE,
    MADE_IN_A,
    MADE_IN_B,
    GIVEN_IN_B,
    SUMS
};

// 64 x 8 x 16. A is in registers, and only B's first column is special.
template <Source source, int stored_column> __global__ void multiplying(const float *in, float *out)
{
    __shared__ alignas(128) __nv_bfloat16 b[8 * 16];
    float x = in[threadIdx.x], left = source == SUMS ? 1e30f : 1, right = left, sums[4] = {};
    if (source == MADE_IN_A)
        left = 1 / (x - 70); // warning: non-finite in made_in_a
    if (source == MADE_IN_B)
        right = rsqrtf(x); // warning: non-finite in made_in_b
    if (source == GIVEN_IN_B)
        right = in[THREADS];
    b[threadIdx.x] = threadIdx.x == 0 ? right : 1;
    __nv_bfloat162 pair = __floats2bfloat162_rn(left, left);
    PROXY_FENCE();
    __syncthreads();
    for (int step = 0; step < 2; step++) {
        WGMMA_FENCE();
        asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0, %1, %2, %3},"
                     "{%4, %4, %4, %4}, %5, 1, 1, 1, 0;"
                     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                     // warning: non-finite in float_sums
                     : "r"(*(uint32_t *)&pair), "l"(descriptor(b, 128, 0))
                     : "memory");
        WGMMA_COMMIT();
        WGMMA_WAIT(0);
    }
    out[threadIdx.x] = sums[stored_column];
}

CASE(finite_product)
{
    run(multiplying<NONE, 0>);
}

CASE(made_in_a)
{
    run(multiplying<MADE_IN_A, 0>);
}

CASE(made_in_b)
{
    run(multiplying<MADE_IN_B, 0>);
}

CASE(made_in_a_column_that_is_dropped)
{
    run(multiplying<MADE_IN_B, 1>);
}

CASE(given_in_b)
{
    run(multiplying<GIVEN_IN_B, 0>, 1, 0);
}

CASE(float_sums)
{
    run(multiplying<SUMS, 0>);
}

CASE(float_sums_that_are_dropped)
{
    run(multiplying<SUMS, 1>);
}

// Both matrices are in shared memory, and all their elements are alike.
template <int element> __global__ void in_halves(const float *, float *out)
{
    __shared__ alignas(128) __half tile[THREADS];
    tile[threadIdx.x] = element;
    uint32_t sums[2] = {};
    PROXY_FENCE();
    __syncthreads();
    WGMMA_FENCE();
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%0, %1}, %2, %2, 1, 1, 1, 0, 0;"
        : "+r"(sums[0]), "+r"(sums[1])
        : "l"(descriptor(tile, 128, 0)) // warning: non-finite in half_sums
        : "memory");
    WGMMA_COMMIT();
    WGMMA_WAIT(0);
    out[threadIdx.x] = __high2float(*(__half2 *)&sums[1]);
}

CASE(half_sums)
{
    run(in_halves<100>);
}

CASE(half_sums_in_range)
{
    run(in_halves<60>);
}
