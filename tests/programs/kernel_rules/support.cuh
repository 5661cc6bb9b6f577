// A case is named after its rule, then "__". A comment such as `error: out-of-bounds` marks a
// finding of the case that ends next.
#pragma once

#include <vector>

#include "rules/cases.cuh"

#define LAUNCHED()                                                                                 \
    do {                                                                                           \
        CHECK(cudaGetLastError());                                                                 \
        CHECK(cudaDeviceSynchronize());                                                            \
    } while (0)

template <typename T> struct Buffer {
    T *data;

    explicit Buffer(size_t count)
    {
        CHECK(cudaMalloc(&data, count * sizeof(T)));
        CHECK(cudaMemset(data, 0, count * sizeof(T)));
    }

    explicit Buffer(const std::vector<T> &values) : Buffer(values.size())
    {
        CHECK(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    }

    ~Buffer()
    {
        CHECK(cudaFree(data));
    }

    operator T *() const
    {
        return data;
    }
};

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
