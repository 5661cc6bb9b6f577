// Apart from races.cu, since mbarrier needs compute capability 8.0.
#include "rules/cases.cuh"

#include <cuda/barrier>

// The warp that leaves the barrier last finds that the other has already arrived again.
__global__ void exchange(int *data, bool mended)
{
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ int slots[64];
    if (threadIdx.x == 0)
        init(&barrier, blockDim.x);
    __syncthreads();
    int value = threadIdx.x;
    for (int step = 0; step < 3; step++) {
        slots[threadIdx.x] = value;
        barrier.arrive_and_wait();
        value += slots[threadIdx.x ^ 32]; // @overwritten
        if (mended)
            barrier.arrive_and_wait();
    }
    data[threadIdx.x] = value;
}

void run(bool mended)
{
    int *data;
    CHECK(cudaMalloc(&data, 64 * sizeof(int)));
    exchange<<<1, 64>>>(data, mended);
    CHECK(cudaGetLastError());
    CHECK(cudaFree(data));
}

CASE(overwritten)
{
    run(false);
}

CASE(overwritten_mended)
{
    run(true);
}
