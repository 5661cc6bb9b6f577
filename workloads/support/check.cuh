// The check of a CUDA call, and owners for what such calls create.
#pragma once

#include "error.h"

#include <vector>

#define CHECK(call) check_status((call), #call, __FILE__, __LINE__)

// After a fault the destructors' calls fail too. The first error is the one to report.
inline void check_status(cudaError_t status, const char *call, const char *file, int line)
{
    if (status != cudaSuccess && !std::uncaught_exceptions())
        throw CudaError("%s:%d: %s: %s", file, line, call, cudaGetErrorString(status));
}

struct Uncopyable {
    Uncopyable() = default;
    Uncopyable(const Uncopyable &) = delete;
    Uncopyable &operator=(const Uncopyable &) = delete;
};

template <typename T> struct DeviceArray : Uncopyable {
    T *data = nullptr;
    const size_t count;

    explicit DeviceArray(size_t count) : count(count)
    {
        CHECK(cudaMalloc(&data, count * sizeof(T)));
    }

    explicit DeviceArray(const std::vector<T> &host) : DeviceArray(host.size())
    {
        CHECK(cudaMemcpy(data, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    }

    ~DeviceArray() noexcept(false)
    {
        CHECK(cudaFree(data));
    }

    void clear(cudaStream_t stream = nullptr) const
    {
        CHECK(cudaMemsetAsync(data, 0, count * sizeof(T), stream));
    }

    // Fills `host`, which may be shorter.
    void copy_to(std::vector<T> &host) const
    {
        CHECK(cudaMemcpy(host.data(), data, host.size() * sizeof(T), cudaMemcpyDeviceToHost));
    }
};

template <typename T> struct PinnedArray : Uncopyable {
    T *data = nullptr;

    explicit PinnedArray(size_t count)
    {
        CHECK(cudaMallocHost(&data, count * sizeof(T)));
    }

    ~PinnedArray() noexcept(false)
    {
        CHECK(cudaFreeHost(data));
    }
};

struct Stream : Uncopyable {
    cudaStream_t handle = nullptr;

    Stream()
    {
        CHECK(cudaStreamCreate(&handle));
    }

    ~Stream() noexcept(false)
    {
        CHECK(cudaStreamDestroy(handle));
    }
};
