// A matrix on the device with zeros round it, so that kernels need no bounds checks.
#pragma once

#include "check.cuh"

template <typename T> struct PaddedMatrix : DeviceArray<T> {
    const size_t side;

    explicit PaddedMatrix(size_t side) : DeviceArray<T>(side * side), side(side)
    {
    }

    // The n x n `host` starts `margin` rows down and `margin` columns in.
    PaddedMatrix(size_t side, const std::vector<T> &host, size_t n, size_t margin = 0)
        : PaddedMatrix(side)
    {
        if (side > n)
            this->clear();
        CHECK(cudaMemcpy2D(this->data + margin * side + margin, side * sizeof(T), host.data(),
                           n * sizeof(T), n * sizeof(T), n, cudaMemcpyHostToDevice));
    }

    void copy_corner_to(std::vector<T> &host, size_t n) const
    {
        CHECK(cudaMemcpy2D(host.data(), n * sizeof(T), this->data, side * sizeof(T), n * sizeof(T),
                           n, cudaMemcpyDeviceToHost));
    }
};
