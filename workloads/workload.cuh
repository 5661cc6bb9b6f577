// What every workload shares: its main function, its inputs and the check of its result.
#pragma once

#include "support/check.cuh"
#include "support/command_line.h"
#include "support/stopwatch.cuh"

#include <cmath>
#include <cstdint>

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

__host__ __device__ constexpr size_t blocks_for(size_t items, size_t items_per_block)
{
    return (items + items_per_block - 1) / items_per_block;
}

__host__ __device__ constexpr size_t round_up(size_t count, size_t multiple)
{
    return blocks_for(count, multiple) * multiple;
}

__device__ inline size_t thread_index()
{
    return static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

// Pseudo-random bits that depend on nothing but `seed` and `i`.
__host__ __device__ inline uint32_t noise(uint32_t seed, size_t i)
{
    constexpr uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15;
    uint64_t bits = (i + (uint64_t{seed} << 40)) * GOLDEN_RATIO;
    return static_cast<uint32_t>((bits ^ bits >> 29) * GOLDEN_RATIO >> 32);
}

// Sixteenths from -1 to 1. They are exact in half precision, and a sum of up to 65,536 of their
// products is exact in a float, in any order: results can be compared with ==.
inline std::vector<float> exact_values(uint32_t seed, size_t count)
{
    std::vector<float> values(count);
    for (size_t i = 0; i < count; i++)
        values[i] = static_cast<float>(noise(seed, i) % 33) / 16 - 1;
    return values;
}

// Asks `is_right` about each of `count` results, which costs the CPU `work_each` steps. Where that
// would take more than a few seconds it asks about one in each stretch, and says so.
template <typename Test> bool all_right(size_t count, size_t work_each, Test is_right)
{
    constexpr size_t MOST_WORK = size_t{1} << 29;
    size_t stretch = blocks_for(count * work_each, MOST_WORK);
    if (stretch > 1)
        std::printf("checking one in %zu of the %zu results\n", stretch, count);
    for (size_t first = 0; first < count; first += stretch)
        if (!is_right(std::min(first + noise(0, first) % stretch, count - 1)))
            return false;
    return true;
}

template <typename Method> struct Variant {
    const char *name;
    Method method;
    const char *summary;
    Result result = Result::exact;
};

enum ExitStatus {
    STATUS_CORRECT,
    STATUS_FAILED,
    STATUS_USAGE,
    STATUS_NO_GPU_TO_TIME
};

inline ExitStatus conclude(const Workload &workload, const Step &step, int size, bool correct)
{
    bool excused = step.result == Result::racy;
    const char *fault = excused ? "wrong, as its race allows" : "WRONG";
    std::printf("%s %s %d: result %s\n", workload.name, step.name, size,
                correct ? "correct" : fault);
    return correct || excused ? STATUS_CORRECT : STATUS_FAILED;
}

// `solve` makes the inputs, runs the chosen method and returns whether its result is right.
template <typename Method, size_t Count>
ExitStatus run_workload(int argc, char **argv, const Workload &workload,
                        const Variant<Method> (&variants)[Count], bool (*solve)(Method, int))
{
    std::vector<Step> steps;
    for (const auto &variant : variants)
        steps.push_back({variant.name, variant.summary, variant.result});
    if (argc == 2 && answer_question(argv[1], workload, steps))
        return STATUS_CORRECT;
    try {
        Request request = parse_arguments(argc, argv, workload, steps);
        stopwatch.enabled = request.timed;
        int devices;
        if (cudaError_t status = request.timed ? cudaGetDeviceCount(&devices) : cudaSuccess) {
            std::fprintf(stderr, "%s: --time needs a GPU: %s\n", workload.name,
                         cudaGetErrorString(status));
            return STATUS_NO_GPU_TO_TIME;
        }
        bool correct = solve(variants[request.step].method, request.size);
        if (request.timed)
            stopwatch.print();
        return conclude(workload, steps[request.step], request.size, correct);
    } catch (const UsageError &error) {
        std::fprintf(stderr, "%s: %s\n", workload.name, error.what());
        print_usage(stderr, workload, steps);
        return STATUS_USAGE;
    } catch (const std::bad_alloc &) {
        std::fprintf(stderr, "%s: the host is out of memory\n", workload.name);
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s: %s\n", workload.name, error.what());
    }
    return STATUS_FAILED;
}
