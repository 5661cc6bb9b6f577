// The product of two square matrices of floats, as the ladder and cuBLAS both get it.
#pragma once

#include "../support/padded_matrix.cuh"
#include "../workload.cuh"

#include <cuda_fp16.h>

constexpr int SIDE_MULTIPLE = 128;

// c = a * b, on the device. Rows are contiguous, and n is a multiple of SIDE_MULTIPLE.
struct Product {
    float *c;
    const float *a, *b;
    size_t n;
};

using Method = void (*)(Product);

__global__ void round_to_half(half2 *__restrict__ out, const float2 *__restrict__ in)
{
    out[thread_index()] = __float22half2_rn(in[thread_index()]);
}

// The factors in half precision, for the tensor cores.
struct HalfFactors {
    DeviceArray<half> a, b;

    explicit HalfFactors(Product product) : a(product.n * product.n), b(a.count)
    {
        while (stopwatch.setup()) {
            convert(a, product.a);
            convert(b, product.b);
        }
    }

    static void convert(const DeviceArray<half> &out, const float *in)
    {
        constexpr int BLOCK = 256;
        round_to_half<<<out.count / 2 / BLOCK, BLOCK>>>(reinterpret_cast<half2 *>(out.data),
                                                        reinterpret_cast<const float2 *>(in));
        CHECK(cudaGetLastError());
    }
};

inline bool multiply(Method method, int size)
{
    const size_t n = size, side = round_up(n, SIDE_MULTIPLE);
    std::vector<float> a = exact_values(1, n * n), b = exact_values(2, n * n), c(n * n);

    stopwatch.count_work(2.0 * n * n * n, "operations");
    while (stopwatch.end_to_end()) {
        PaddedMatrix<float> device_a(side, a, n), device_b(side, b, n), device_c(side);
        method({device_c.data, device_a.data, device_b.data, side});
        device_c.copy_corner_to(c, n);
    }
    return all_right(n * n, 4 * n, [&](size_t i) {
        float sum = 0;
        for (size_t k = 0; k < n; k++)
            sum += a[i / n * n + k] * b[k * n + i % n];
        return c[i] == sum;
    });
}

const Workload MATMUL{
    "matmul", "The product of two matrices", {"the matrices' side", 1, 256, 2048, 16384}};
