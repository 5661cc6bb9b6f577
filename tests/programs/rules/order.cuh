// What the cases of streams.cu and host_access.cu share.
#pragma once

#include "cases.cuh"

static const int COUNT = 1024;
static const size_t BYTES = COUNT * sizeof(int);

#define LAUNCH(kernel, stream, ...)                                                                \
    do {                                                                                           \
        kernel<<<COUNT / 256, 256, 0, stream>>>(__VA_ARGS__);                                      \
        CHECK(cudaGetLastError());                                                                 \
    } while (0)

__device__ inline int index_in_grid()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void produce(int *to, int count = COUNT)
{
    if (index_in_grid() < count)
        to[index_in_grid()] = 7;
}

__global__ void consume(const int *from, int *to)
{
    to[index_in_grid()] = from[index_in_grid()] + 1;
}

__global__ void tally(int *sum)
{
    if (threadIdx.x == 0)
        atomicAdd(sum, 1);
}

// The half-rows of 32 numbers that start at `column`, in rows of 64.
__global__ void produce_columns(int *to, int column)
{
    if (index_in_grid() < COUNT / 2)
        to[index_in_grid() / 32 * 64 + column + index_in_grid() % 32] = 7;
}

// Everything is zeroed and idle at first, and waited for at last.
struct Bench {
    cudaStream_t first, second, third;
    cudaEvent_t event;
    int *data, *result, *pinned, *managed;

    explicit Bench(unsigned flags = cudaStreamNonBlocking)
    {
        for (cudaStream_t *stream : {&first, &second, &third})
            CHECK(cudaStreamCreateWithFlags(stream, flags));
        CHECK(cudaEventCreate(&event));
        CHECK(cudaMalloc(&data, BYTES));
        CHECK(cudaMalloc(&result, BYTES));
        CHECK(cudaMallocHost(&pinned, BYTES));
        CHECK(cudaMallocManaged(&managed, BYTES));
        for (int *memory : {data, result, pinned, managed})
            CHECK(cudaMemset(memory, 0, BYTES));
        CHECK(cudaDeviceSynchronize());
    }

    ~Bench()
    {
        CHECK(cudaDeviceSynchronize());
        for (int *memory : {data, result, managed})
            CHECK(cudaFree(memory));
        CHECK(cudaFreeHost(pinned));
        CHECK(cudaEventDestroy(event));
        for (cudaStream_t stream : {first, second, third})
            CHECK(cudaStreamDestroy(stream));
    }

    void order(cudaStream_t earlier, cudaStream_t later)
    {
        CHECK(cudaEventRecord(event, earlier));
        CHECK(cudaStreamWaitEvent(later, event));
    }

    template <typename Work> cudaGraphExec_t capture(Work work)
    {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        CHECK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
        work();
        CHECK(cudaStreamEndCapture(first, &graph));
        CHECK(cudaGraphInstantiate(&executable, graph));
        CHECK(cudaGraphDestroy(graph));
        return executable;
    }
};
