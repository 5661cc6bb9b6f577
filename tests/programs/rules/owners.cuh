// What the cases on host rules share: a small kernel, and objects that release themselves.
#pragma once

#include "cases.cuh"

constexpr size_t BYTES = 128;
inline float *data;
inline float host[BYTES / sizeof(float)];

__global__ void touch(float *values)
{
    if (values)
        values[threadIdx.x] = 1;
}

static void launch(cudaStream_t stream = 0, float *values = nullptr)
{
    touch<<<1, 32, 0, stream>>>(values); // @launch
    CHECK(cudaGetLastError());
}

struct Stream {
    cudaStream_t handle;
    explicit Stream(unsigned flags = cudaStreamDefault)
    {
        CHECK(cudaStreamCreateWithFlags(&handle, flags));
    }
    ~Stream()
    {
        CHECK(cudaStreamDestroy(handle));
    }
    operator cudaStream_t() const
    {
        return handle;
    }
};

struct Event {
    cudaEvent_t handle;
    Event()
    {
        CHECK(cudaEventCreate(&handle));
    }
    ~Event()
    {
        CHECK(cudaEventDestroy(handle));
    }
    operator cudaEvent_t() const
    {
        return handle;
    }
};

struct Buffer {
    float *pointer;
    explicit Buffer(size_t bytes = BYTES)
    {
        CHECK(cudaMalloc(&pointer, bytes));
        CHECK(cudaMemset(pointer, 0, bytes));
        CHECK(cudaStreamSynchronize(0));
    }
    ~Buffer()
    {
        CHECK(cudaFree(pointer));
    }
};

struct Pinned {
    float *pointer;
    explicit Pinned(size_t bytes = BYTES)
    {
        CHECK(cudaMallocHost(&pointer, bytes));
        memset(pointer, 0, bytes);
    }
    ~Pinned()
    {
        CHECK(cudaFreeHost(pointer));
    }
};
