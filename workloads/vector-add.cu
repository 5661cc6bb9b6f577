// Adds two vectors. Both variants are bound by memory, so there is little to gain: the lesson is
// that the plain kernel is already good, and gets no warning.
#include "workload.cuh"

constexpr int BLOCK = 256;

__global__ void add_scalar(float *__restrict__ sum, const float *__restrict__ a,
                           const float *__restrict__ b, size_t n)
{
    size_t i = thread_index();
    if (i < n)
        sum[i] = a[i] + b[i];
}

// Each thread has four times the bytes in flight, for a quarter of the instructions.
__global__ void add_float4(float *__restrict__ sum, const float *__restrict__ a,
                           const float *__restrict__ b, size_t n)
{
    size_t i = 4 * thread_index();
    if (i + 4 <= n) {
        float4 x = *reinterpret_cast<const float4 *>(a + i);
        float4 y = *reinterpret_cast<const float4 *>(b + i);
        *reinterpret_cast<float4 *>(sum + i) = {x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w};
    } else {
        for (; i < n; i++)
            sum[i] = a[i] + b[i];
    }
}

struct Method {
    void (*kernel)(float *, const float *, const float *, size_t);
    int per_thread;
};

static bool add_vectors(Method method, int n)
{
    std::vector<float> a = exact_values(1, n), b = exact_values(2, n), sum(n);
    stopwatch.count_work(3.0 * n * sizeof(float), "bytes");
    while (stopwatch.end_to_end()) {
        DeviceArray<float> device_a(a), device_b(b), device_sum(n);
        while (stopwatch.kernels()) {
            size_t blocks = blocks_for(n, BLOCK * method.per_thread);
            method.kernel<<<blocks, BLOCK>>>(device_sum.data, device_a.data, device_b.data, n);
            CHECK(cudaGetLastError());
        }
        device_sum.copy_to(sum);
    }
    return all_right(n, 1, [&](size_t i) { return sum[i] == a[i] + b[i]; });
}

int main(int argc, char **argv)
{
    const Workload workload{
        "vector-add", "The sum of two vectors", {"elements", 1, 1 << 20, 100'000'000, 1 << 30}};
    const Variant<Method> variants[] = {
        {"scalar", {add_scalar, 1}, "One element a thread"},
        {"float4", {add_float4, 4}, "Four elements a thread, in 16-byte accesses"},
    };
    return run_workload(argc, argv, workload, variants, add_vectors);
}
