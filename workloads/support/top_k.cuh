// Keeps the k smallest of the keys that a block's threads offer. Few keys beat the k-th so far;
// those are collected in shared memory, and now and then a bitonic sort drops the rest.
#pragma once

#include <cstdint>

using Key = uint64_t;
constexpr Key NO_KEY = ~Key{0};

// `count` is a power of two.
__device__ inline void bitonic_sort(Key *keys, unsigned count)
{
    for (unsigned run = 2; run <= count; run *= 2)
        for (unsigned gap = run / 2; gap > 0; gap /= 2) {
            for (unsigned pair = threadIdx.x; pair < count / 2; pair += blockDim.x) {
                unsigned low = 2 * pair - (pair & (gap - 1));
                // Every other eight lanes start with their upper key, which avoids a bank conflict.
                bool upper_first = pair & 8;
                unsigned first = upper_first ? low + gap : low, second = first ^ gap;
                Key a = keys[first], b = keys[second];
                bool rising = (low & run) == 0, in_order = (a < b) == (rising != upper_first);
                keys[first] = in_order ? a : b;
                keys[second] = in_order ? b : a;
            }
            __syncthreads();
        }
}

__host__ __device__ inline unsigned power_of_two_from(unsigned least)
{
    unsigned power = 1;
    while (power < least)
        power *= 2;
    return power;
}

// Every thread of the block makes the same calls, but for offer().
class TopK
{
  public:
    // The keys that shared memory must hold, if the block offers at most `round` between two calls
    // of end_round().
    __host__ static unsigned capacity(unsigned k, unsigned round)
    {
        return power_of_two_from(enough_to_sort(k) + round);
    }

    // `earlier` holds k sorted keys to start from, or is null.
    __device__ TopK(Key *shared_keys, unsigned *shared_count, unsigned k, const Key *earlier)
        : keys(shared_keys), count(shared_count), k(k), limit(earlier ? earlier[k - 1] : NO_KEY)
    {
        for (unsigned i = threadIdx.x; earlier && i < k; i += blockDim.x)
            keys[i] = earlier[i];
        if (threadIdx.x == 0)
            *count = earlier ? k : 0;
        __syncthreads();
    }

    __device__ void offer(Key key)
    {
        if (key < limit) {
            unsigned slot = atomicAdd(count, 1);
            keys[slot] = key;
            full |= slot >= enough_to_sort(k);
        }
    }

    __device__ void end_round()
    {
        if (__syncthreads_or(full))
            sort();
    }

    // Leaves the k smallest first, in order. At least k must have been offered.
    __device__ void sort()
    {
        unsigned used = *count, padded = power_of_two_from(used);
        for (unsigned i = used + threadIdx.x; i < padded; i += blockDim.x)
            keys[i] = NO_KEY;
        __syncthreads();
        if (threadIdx.x == 0)
            *count = k;
        bitonic_sort(keys, padded);
        limit = keys[k - 1];
        full = false;
    }

  private:
    __host__ __device__ static unsigned enough_to_sort(unsigned k)
    {
        return 2 * k + 64;
    }

    Key *keys;
    unsigned *count;
    unsigned k;
    Key limit;
    bool full = false;
};
