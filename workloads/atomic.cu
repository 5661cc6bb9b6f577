// Counts the bits that are set in a bitmap.
#include "support/reduce.cuh"

constexpr int BLOCK = 256;

using Counter = unsigned long long;

// Every thread queues for the same address.
__global__ void count_by_thread(Counter *total, const unsigned *__restrict__ words, size_t n)
{
    size_t i = thread_index();
    if (i < n)
        atomicAdd(total, __popc(words[i])); // expect(flawed): atomic-contention
}

constexpr int WORDS_PER_THREAD = 16;

__global__ void count_by_block(Counter *total, const unsigned *__restrict__ words, size_t n)
{
    size_t first = static_cast<size_t>(blockIdx.x) * BLOCK * WORDS_PER_THREAD + threadIdx.x;
    unsigned count = 0;
#pragma unroll
    for (int i = 0; i < WORDS_PER_THREAD; i++)
        count += __popc(first + i * BLOCK < n ? words[first + i * BLOCK] : 0);
    count = block_reduce<BLOCK>(count);
    if (threadIdx.x == 0)
        atomicAdd(total, count);
}

struct Method {
    void (*kernel)(Counter *, const unsigned *, size_t);
    int per_thread;
};

static bool count_bits(Method method, int n)
{
    std::vector<unsigned> words(n);
    Counter expected = 0;
    for (int i = 0; i < n; i++) {
        words[i] = noise(1, i);
        expected += __builtin_popcount(words[i]);
    }

    std::vector<Counter> total(1);
    stopwatch.count_work(1.0 * n * sizeof(unsigned), "bytes");
    while (stopwatch.end_to_end()) {
        DeviceArray<unsigned> device_words(words);
        DeviceArray<Counter> device_total(1);
        while (stopwatch.kernels()) {
            device_total.clear();
            size_t blocks = blocks_for(n, BLOCK * method.per_thread);
            method.kernel<<<blocks, BLOCK>>>(device_total.data, device_words.data, n);
            CHECK(cudaGetLastError());
        }
        device_total.copy_to(total);
    }
    return total[0] == expected;
}

int main(int argc, char **argv)
{
    const Workload workload{
        "atomic", "The bits that are set in a bitmap", {"words", 1, 1 << 20, 1 << 28, 1 << 30}};
    const Variant<Method> variants[] = {
        {"flawed", {count_by_thread, 1}, "Every thread adds to one global counter"},
        {"fixed", {count_by_block, WORDS_PER_THREAD}, "A block sums first, and adds once"},
    };
    return run_workload(argc, argv, workload, variants, count_bits);
}
