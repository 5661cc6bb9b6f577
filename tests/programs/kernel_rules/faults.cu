// Assertions, traps and hangs.
#include <cassert>

#include "fillers.cuh"

__global__ void asserting(int limit)
{
    assert(INDEX < limit); // error: kernel-fault
}

CASE(kernel_fault__assertion)
{
    Buffer<float> unused(4);
    asserting<<<2, 32>>>(40);
    CHECK(cudaGetLastError());
    fill<<<1, 32>>>(unused, 4);
    LAUNCHED();
}

__global__ void trapping(int limit)
{
    if (threadIdx.x >= limit)
        __trap(); // error: kernel-fault
}

CASE(kernel_fault__trap)
{
    trapping<<<1, 32>>>(31);
    LAUNCHED();
}

CASE(kernel_fault__neither)
{
    asserting<<<2, 32>>>(64);
    trapping<<<1, 32>>>(32);
    LAUNCHED();
}

__global__ void waits_for_nobody(int *flag)
{
    if (threadIdx.x == 0)
        while (atomicAdd(flag, 0) == 0) { // error: kernel-fault
        }
    __syncthreads();
}

CASE(kernel_fault__no_progress)
{
    Buffer<int> flag(1);
    waits_for_nobody<<<1, 64>>>(flag);
    LAUNCHED();
}
