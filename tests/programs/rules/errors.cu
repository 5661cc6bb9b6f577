// Cases for the rules that read machine code. A line that must get a finding says which.
#include "cases.cuh"

#include <cassert>
#include <pthread.h>

constexpr size_t TOO_MUCH = size_t{1} << 50;
static float *data;

__global__ void touch(float *values)
{
    if (values)
        values[threadIdx.x] = 1;
}

__global__ void fault(float *values)
{
    values[threadIdx.x] = 1; // error: out-of-bounds in ignored_fault_is_one_finding
}

static void check_by_helper(cudaError_t status)
{
    if (status != cudaSuccess)
        exit(3);
}

__attribute__((noinline)) static cudaError_t wait_and_return()
{
    return cudaDeviceSynchronize();
}

CASE(ignored_allocation)
{
    cudaMalloc(&data, TOO_MUCH); // error: ignored-error
    CHECK(cudaDeviceSynchronize());
}

CASE(ignored_launch)
{
    touch<<<1, 1500>>>(nullptr); // error: ignored-error
    CHECK(cudaDeviceSynchronize());
}

CASE(ignored_grid)
{
    for (int i = 0; i < 3; i++)
        touch<<<dim3(1, 65536), 32>>>(nullptr); // error: ignored-error
    puts("done");
}

CASE(ignored_launch_among_accepted_ones)
{
    for (int blocks = 2; blocks >= 0; blocks--)
        touch<<<blocks, 32>>>(nullptr); // error: ignored-error
    puts("done");
}

CASE(ignored_because_overwritten)
{
    cudaMalloc(&data, TOO_MUCH); // error: ignored-error
    cudaSetDevice(99);           // note: failed-call hardcoded-device
    if (cudaGetLastError() == cudaSuccess)
        exit(3);
}

CASE(ignored_because_cleared)
{
    touch<<<1, 1500>>>(nullptr); // error: ignored-error
    cudaGetLastError();
    CHECK(cudaGetLastError());
}

CASE(ignored_fault_is_one_finding)
{
    fault<<<1, 32>>>(nullptr); // warning: unchecked-launch
    cudaDeviceSynchronize();
    cudaMalloc(&data, 64);
    cudaDeviceSynchronize();
    puts("done");
}

CASE(failure_read)
{
    if (cudaMalloc(&data, TOO_MUCH) == cudaSuccess) // note: failed-call
        exit(3);
}

CASE(failure_read_by_a_later_query)
{
    touch<<<1, 1500>>>(nullptr); // note: failed-call
    CHECK(cudaDeviceSynchronize());
    if (cudaPeekAtLastError() == cudaSuccess)
        exit(3);
}

CASE(failure_expected_and_cleared)
{
    cudaSetDevice(99); // note: failed-call hardcoded-device
    cudaGetLastError();
    CHECK(cudaDeviceSynchronize());
}

CASE(polling_is_no_failure)
{
    cudaEvent_t done;
    CHECK(cudaEventCreate(&done));
    touch<<<1, 32>>>(nullptr);
    CHECK(cudaGetLastError());
    CHECK(cudaEventRecord(done));
    while (cudaEventQuery(done) == cudaErrorNotReady)
        continue;
    CHECK(cudaEventDestroy(done));
}

CASE(unchecked_calls)
{
    cudaMalloc(&data, 64);   // warning: unchecked-call
    cudaMemset(data, 0, 64); // warning: unchecked-call
    cudaFree(data);          // note: unchecked-call
    puts("done");
}

CASE(unchecked_by_the_caller)
{
    wait_and_return(); // warning: unchecked-call
    puts("done");
}

CASE(unchecked_since_assert_is_erased)
{
    [[maybe_unused]] cudaError_t status = cudaDeviceSynchronize(); // warning: unchecked-call
    assert(status == cudaSuccess);
    puts("done");
}

CASE(unchecked_though_a_launch_is_checked)
{
    cudaMalloc(&data, 128); // warning: unchecked-call
    touch<<<1, 32>>>(data);
    CHECK(cudaGetLastError());
    CHECK(cudaFree(data));
}

CASE(checked_by_macro_helper_and_caller)
{
    CHECK(cudaMalloc(&data, 64));
    check_by_helper(cudaMemset(data, 0, 64));
    CHECK(wait_and_return());
    cudaGetLastError();
    CHECK(cudaFree(data));
}

CASE(checked_through_the_last_error)
{
    cudaMalloc(&data, 128);
    cudaMemset(data, 0, 128);
    CHECK(cudaGetLastError());
    touch<<<1, 32>>>(data);
    cudaDeviceSynchronize();
    CHECK(cudaGetLastError());
    CHECK(cudaFree(data));
}

CASE(launch_with_only_a_checked_wait)
{
    touch<<<1, 32>>>(nullptr); // warning: unchecked-launch
    CHECK(cudaDeviceSynchronize());
}

CASE(launch_whose_check_is_discarded)
{
    touch<<<1, 32>>>(nullptr); // warning: unchecked-launch
    cudaGetLastError();
    CHECK(cudaGetLastError());
}

static void *read_last_error(void *)
{
    CHECK(cudaGetLastError());
    return nullptr;
}

CASE(launch_checked_on_another_thread)
{
    touch<<<1, 32>>>(nullptr); // warning: unchecked-launch
    pthread_t thread;
    pthread_create(&thread, nullptr, read_last_error, nullptr);
    pthread_join(thread, nullptr);
}

CASE(launches_checked_once_afterwards)
{
    for (int i = 0; i < 5; i++)
        touch<<<1, 32>>>(nullptr);
    CHECK(cudaPeekAtLastError());
}

CASE(direct_launch_checked)
{
    void *arguments[] = {&data};
    CHECK(cudaLaunchKernel(reinterpret_cast<void *>(touch), 1, 32, arguments));
}
