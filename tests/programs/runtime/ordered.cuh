// What the cases of ordered.cu share.
#pragma once

#include "rules/cases.cuh"

#define EXPECT(value, expected)                                                                    \
    do {                                                                                           \
        long long found = (long long)(value);                                                      \
        if (found != (long long)(expected)) {                                                      \
            fprintf(stderr, "%s:%d: %lld is not %s\n", __FILE__, __LINE__, found, #expected);      \
            exit(3);                                                                               \
        }                                                                                          \
    } while (0)

// Its result shows the order of the launches.
__global__ void append(int *number, int digit)
{
    *number = *number * 10 + digit;
}

static int read_int(const int *address)
{
    int value = -1;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(&value, address, sizeof value, cudaMemcpyDefault));
    return value;
}

static int *zeroed_ints(size_t count = 1)
{
    int *ints;
    CHECK(cudaMalloc(&ints, count * sizeof(int)));
    CHECK(cudaMemset(ints, 0, count * sizeof(int)));
    CHECK(cudaDeviceSynchronize());
    return ints;
}

static cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking)
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, flags));
    return stream;
}

static cudaEvent_t new_event()
{
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
    return event;
}

static cudaGraph_t new_graph()
{
    cudaGraph_t graph;
    CHECK(cudaGraphCreate(&graph, 0));
    return graph;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned long long flags = 0)
{
    cudaGraphExec_t executable;
    CHECK(cudaGraphInstantiateWithFlags(&executable, graph, flags));
    return executable;
}

template <typename Work> static cudaGraph_t capture(cudaStream_t stream, Work work)
{
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

struct Append {
    int *number;
    int digit;
    void *arguments[2] = {&number, &digit};
    cudaKernelNodeParams node = {(void *)append, 1, 1, 0, arguments, nullptr};
};

static cudaGraphNode_t add_append(cudaGraph_t graph, int *number, int digit,
                                  cudaGraphNode_t after = nullptr)
{
    cudaGraphNode_t node;
    Append launch{number, digit};
    CHECK(cudaGraphAddKernelNode(&node, graph, &after, after != nullptr, &launch.node));
    return node;
}
