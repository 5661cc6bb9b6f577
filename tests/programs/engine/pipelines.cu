// Asynchronous copies and barriers, through the toolkit's headers and by hand.
#include <cuda/barrier>
#include <cuda_pipeline.h>

#include "checks.cuh"

constexpr int THREADS = 64, TILES = 6, SIZE = THREADS * TILES;
using Barrier = cuda::barrier<cuda::thread_scope_block>;
#pragma nv_diag_suppress static_var_with_dynamic_init

enum Fault {
    NONE,
    NO_WAIT,
    WAIT_AFTER_BARRIER,
    NO_INITIALISATION,
};

// Each kernel sums what the thread at the other end of the block copied.
__global__ void double_buffered(const int *in, int *out, Fault fault)
{
    __shared__ int tiles[2][THREADS];
    int own = threadIdx.x, sum = 0;
    for (int tile = 0; tile <= TILES; tile++) {
        if (tile < TILES)
            __pipeline_memcpy_async(&tiles[tile % 2][own], &in[tile * THREADS + own], 4); // @copy
        __pipeline_commit();
        if (fault == NONE)
            __pipeline_wait_prior(1);
        __syncthreads();
        if (fault == WAIT_AFTER_BARRIER)
            __pipeline_wait_prior(1);
        if (tile > 0)
            sum += tiles[(tile - 1) % 2][THREADS - 1 - own]; // @early
        __syncthreads();
    }
    out[own] = sum;
}

// An aligned copy by one thread becomes a bulk copy.
template <bool IN_BULK> __global__ void with_barrier(const int *in, int *out, Fault fault)
{
    __shared__ alignas(16) int tile[THREADS];
    __shared__ Barrier barrier;
    int own = threadIdx.x, sum = 0;
    if (own % 16 == 0 && fault != NO_INITIALISATION)
        init(&barrier, THREADS);
    __syncthreads();
    for (const int *from = in; from < in + SIZE; from += THREADS) {
        if (!IN_BULK)
            cuda::memcpy_async(&tile[own], from + own, sizeof(int), barrier);
        else if (own == 0)
            cuda::memcpy_async(tile, from, cuda::aligned_size_t<16>(sizeof tile), barrier);
        barrier.arrive_and_wait();
        sum += tile[THREADS - 1 - own];
        barrier.wait(barrier.arrive());
    }
    out[own] = sum;
}

// Reads no byte past `size`, and fills the rest with zeros.
__global__ void ragged(const char *in, int size, int4 *out)
{
    __shared__ int4 pieces[32];
    int left = min(max(size - 16 * int(threadIdx.x), 0), 16);
    pieces[threadIdx.x] = {-1, -1, -1, -1};
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.wait_all;" ::"l"(
                     __cvta_generic_to_shared(&pieces[threadIdx.x])),
                 "l"(in + 16 * threadIdx.x), "r"(left)
                 : "memory");
    out[threadIdx.x] = pieces[threadIdx.x];
}

static void check_sums(void (*kernel)(const int *, int *, Fault), Fault fault = NONE)
{
    Buffer<int> in(SIZE), out(THREADS);
    for (int i = 0; i < SIZE; i++)
        in[i] = i;
    kernel<<<1, THREADS>>>(in, out, fault);
    finish();
    for (int i = 0; i < THREADS; i++)
        EXPECT(out[i] == TILES * (THREADS - 1 - i) + THREADS * TILES * (TILES - 1) / 2);
}

static void check_ragged()
{
    Buffer<char> in(37), out(512);
    memset(in, 7, 37);
    ragged<<<1, 32>>>(in, 37, (int4 *)out.items);
    finish();
    for (int i = 0; i < 512; i++)
        EXPECT(out[i] == (i < 37 ? 7 : 0));
}

int main(int count, char **arguments)
{
    const char *mode = count > 1 ? arguments[1] : "";
    check_sums(double_buffered, !strcmp(mode, "no-wait")     ? NO_WAIT
                                : !strcmp(mode, "late-wait") ? WAIT_AFTER_BARRIER
                                                             : NONE);
    check_sums(with_barrier<false>, !strcmp(mode, "uninitialised") ? NO_INITIALISATION : NONE);
    check_sums(with_barrier<true>);
    check_ragged();
    return verdict();
}
