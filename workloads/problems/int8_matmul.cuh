// A quantised matrix product, as the ladder and cuBLAS both get it: 8-bit factors, 32-bit sums, and
// each sum scaled and rounded back to 8 bits.
#pragma once

#include "../support/padded_matrix.cuh"
#include "../workload.cuh"

constexpr int SIDE_MULTIPLE = 128;

// c = scale * a * b, on the device. Rows are contiguous, and n is a multiple of SIDE_MULTIPLE.
struct Product {
    int8_t *c;
    const int8_t *a, *b;
    size_t n;
    float scale;
};

using Method = void (*)(Product);

__device__ inline int8_t saturate(int value)
{
    return static_cast<int8_t>(max(-128, min(value, 127)));
}

struct FloatScale {
    float scale;

    __device__ int8_t operator()(int sum) const
    {
        return saturate(__float2int_rn(static_cast<float>(sum) * scale));
    }
};

inline bool multiply(Method method, int size)
{
    const size_t n = size, side = round_up(n, SIDE_MULTIPLE);
    std::vector<int8_t> a(n * n), b(n * n), c(n * n);
    for (size_t i = 0; i < n * n; i++) {
        a[i] = static_cast<int8_t>(noise(1, i));
        b[i] = static_cast<int8_t>(noise(2, i));
    }
    // The results then fill the 8 bits, and about one in fifty saturates.
    const float scale = 0.01f / std::sqrt(static_cast<float>(n));

    stopwatch.count_work(2.0 * n * n * n, "operations");
    while (stopwatch.end_to_end()) {
        PaddedMatrix<int8_t> device_a(side, a, n), device_b(side, b, n), device_c(side);
        method({device_c.data, device_a.data, device_b.data, side, scale});
        device_c.copy_corner_to(c, n);
    }
    return all_right(n * n, 4 * n, [&](size_t i) {
        int sum = 0;
        for (size_t k = 0; k < n; k++)
            sum += a[i / n * n + k] * b[k * n + i % n];
        return std::fabs(c[i] - std::clamp(double{scale} * sum, -128.0, 127.0)) < 0.5001;
    });
}

const Workload INT8_MATMUL{"int8-matmul",
                           "The product of two 8-bit matrices, requantised to 8 bits",
                           {"the matrices' side", 1, 256, 2048, 16384}};
