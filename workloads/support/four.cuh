// Four values that move in one 16-byte access: a float4 or an int4 that can be indexed.
#pragma once

template <typename T> struct alignas(16) Four {
    T at[4];
};

template <typename T> __device__ Four<T> load_four(const T *first)
{
    return *reinterpret_cast<const Four<T> *>(first);
}

// To global memory. nvcc may split a plain assignment, even of a float4, into four stores.
__device__ inline void store_four(float *first, Four<float> four)
{
    __stwb(reinterpret_cast<float4 *>(first), {four.at[0], four.at[1], four.at[2], four.at[3]});
}
