// Each case NAME has a twin NAME_mended.
#include "rules/cases.cuh"

void with_zeroed_words(void (*run)(int *data, bool mended), bool mended)
{
    constexpr size_t bytes = 4096 * sizeof(int);
    int *data;
    CHECK(cudaMalloc(&data, bytes));
    CHECK(cudaMemset(data, 0, bytes));
    run(data, mended);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaFree(data));
}

template <void (*kernel)(int *, bool), int blocks, int threads> void launch(int *data, bool mended)
{
    kernel<<<blocks, threads>>>(data, mended);
    CHECK(cudaGetLastError());
}

#define TWIN_CASES(name, ...)                                                                      \
    static Case name##_case(#name, [] { with_zeroed_words(__VA_ARGS__, false); });                 \
    static Case name##_twin(#name "_mended", [] { with_zeroed_words(__VA_ARGS__, true); });
#define KERNEL_CASES(name, blocks, threads) TWIN_CASES(name, launch<name, blocks, threads>)

#include "barriers.cuh"
#include "fences.cuh"
#include "scripts.cuh"
#include "unwritten.cuh"
