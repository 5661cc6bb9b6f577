// A matrix that is 60% zeros times a vector, as the ladder and cuSPARSE both get it. The matrix
// starts dense on the host; converting it is each variant's set-up.
#pragma once

#include "../workload.cuh"
#include "csr.h"

constexpr int ZERO_PERCENT = 60;

// y = matrix * x. The vectors are on the device, and padded with zeros to a multiple of 4.
struct Product {
    float *y;
    const std::vector<float> &matrix;
    const float *x;
    int n;
};

using Method = void (*)(Product);

inline Csr<float> compress(const std::vector<float> &matrix, size_t n)
{
    Csr<float> csr;
    csr.column_count = static_cast<int>(n);
    size_t count = matrix.size() - std::count(matrix.begin(), matrix.end(), 0.0f), next = 0;
    csr.columns.resize(count + 1);
    csr.values.resize(count + 1);
    for (size_t row = 0; row < n; row++) {
        // Writes each element and keeps those that are not 0: a branch would be unpredictable.
        for (size_t column = 0; column < n; column++) {
            csr.columns[next] = static_cast<int>(column);
            csr.values[next] = matrix[row * n + column];
            next += matrix[row * n + column] != 0;
        }
        csr.starts.push_back(static_cast<int>(next));
    }
    csr.columns.pop_back();
    csr.values.pop_back();
    return csr;
}

// The conversion on the host, timed as set-up.
template <typename Convert> auto converted(Convert convert, const Product &product)
{
    decltype(convert(product.matrix, 0)) format;
    while (stopwatch.setup())
        format = convert(product.matrix, product.n);
    return format;
}

struct DeviceCsr {
    DeviceArray<int> starts, columns;
    DeviceArray<float> values;

    explicit DeviceCsr(const Csr<float> &csr)
        : starts(csr.starts), columns(csr.columns), values(csr.values)
    {
    }
};

inline bool multiply(Method method, int size)
{
    const size_t n = size;
    std::vector<float> matrix = exact_values(1, n * n), x = exact_values(2, n), y(n);
    x.resize(round_up(n, 4));
    size_t entries = 0;
    for (size_t i = 0; i < n * n; i++) {
        bool kept = i == 0 || noise(3, i) % 100 >= ZERO_PERCENT;
        matrix[i] = !kept ? 0 : matrix[i] != 0 ? matrix[i] : 1;
        entries += kept;
    }

    stopwatch.count_work(2.0 * entries, "operations");
    while (stopwatch.end_to_end()) {
        DeviceArray<float> device_x(x), device_y(x.size());
        method({device_y.data, matrix, device_x.data, size});
        device_y.copy_to(y);
    }
    return all_right(n, n, [&](size_t row) {
        float sum = 0;
        for (size_t column = 0; column < n; column++)
            sum += matrix[row * n + column] * x[column];
        return y[row] == sum;
    });
}

const Workload SPMV{"spmv",
                    "A matrix that is 60% zeros times a vector",
                    {"the matrix's side", 1, 1024, 4096, 16384}};
