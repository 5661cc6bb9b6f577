// Cases for the rules on frees, events, symbols and outdated or fixed choices. A line that must get
// a finding says which.
#include "domain/model.cuh"

__constant__ float weights[32];
namespace model
{
__device__ float sums[32];
}

static void allocate_and_use(float **pointer)
{
    CHECK(cudaMalloc(pointer, BYTES)); // @allocation
    CHECK(cudaMemset(*pointer, 0, BYTES));
}

CASE(freed_twice)
{
    allocate_and_use(&data); // @helper_call
    CHECK(cudaFree(data));   // @first_free
    cudaFree(data);          // error: invalid-free
    puts("done");
}

CASE(freed_by_the_wrong_call)
{
    float *pinned;
    allocate_and_use(&data);
    CHECK(cudaMallocHost(&pinned, BYTES)); // @direct_allocation
    CHECK(cudaMemcpy(pinned, data, BYTES, cudaMemcpyDeviceToHost));
    cudaFree(pinned);                      // error: invalid-free
    if (cudaFreeHost(data) == cudaSuccess) // error: invalid-free
        exit(3);
}

CASE(freed_from_its_middle)
{
    allocate_and_use(&data);
    cudaFree(data + 4); // error: invalid-free
    puts("done");
}

CASE(freed_but_never_allocated)
{
    cudaFree(host); // error: invalid-free
    puts("done");
}

CASE(freed_after_a_reset)
{
    float *other;
    CHECK(cudaMalloc(&data, BYTES));
    CHECK(cudaMalloc(&other, BYTES)); // note: memory-leak
    CHECK(cudaDeviceReset());
    cudaFree(data); // error: invalid-free
    puts("done");
}

CASE(destroyed_twice)
{
    cudaStream_t stream;
    cudaEvent_t event;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaEventCreate(&event));
    CHECK(cudaStreamDestroy(stream));
    CHECK(cudaEventDestroy(event));
    cudaStreamDestroy(stream); // error: invalid-free
    cudaEventDestroy(event);   // error: invalid-free
    puts("done");
}

CASE(freed_properly)
{
    Stream stream;
    allocate_and_use(&data);
    CHECK(cudaHostRegister(host, BYTES, 0));
    CHECK(cudaMemcpy(host, data, BYTES, cudaMemcpyDeviceToHost));
    CHECK(cudaHostUnregister(host));
    CHECK(cudaMemcpy(host, data, BYTES, cudaMemcpyDeviceToHost));
    CHECK(cudaFreeAsync(data, stream));
    CHECK(cudaFree(nullptr));
}

CASE(buffer_used_after_its_free)
{
    allocate_and_use(&data);
    CHECK(cudaFree(data));                                 // @early_free
    cudaMemcpy(host, data + 1, 4, cudaMemcpyDeviceToHost); // error: use-after-free
    cudaMemset(data, 0, BYTES);                            // error: use-after-free
    puts("done");
}

CASE(handles_used_after_their_end)
{
    cudaStream_t stream;
    cudaEvent_t event;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaEventCreate(&event));
    CHECK(cudaStreamDestroy(stream));
    CHECK(cudaEventDestroy(event));
    touch<<<1, 32, 0, stream>>>(nullptr); // error: use-after-free
    cudaEventRecord(event);               // error: use-after-free
    puts("done");
}

CASE(handles_destroyed_with_work_pending)
{
    Buffer buffer;
    {
        Stream stream;
        Event event;
        launch(stream, buffer.pointer);
        CHECK(cudaEventRecord(event, stream));
    }
    CHECK(cudaDeviceSynchronize());
}

CASE(copy_to_a_variables_host_address)
{
    cudaMemcpy(weights, host, BYTES, cudaMemcpyHostToDevice);     // error: symbol-copy
    cudaMemcpy(host, model::sums + 2, 4, cudaMemcpyDeviceToHost); // error: symbol-copy
    puts("done");
}

CASE(copy_to_a_variable_that_succeeds)
{
    CHECK(cudaMemcpy(weights, host, BYTES, cudaMemcpyDefault)); // error: symbol-copy
}

CASE(copy_to_a_variable_properly)
{
    CHECK(cudaMemcpyToSymbol(weights, host, BYTES));
    CHECK(cudaMemcpyFromSymbol(host, model::sums, 4, 8));
    CHECK(cudaGetSymbolAddress(reinterpret_cast<void **>(&data), weights));
    CHECK(cudaMemcpy(data, host, BYTES, cudaMemcpyHostToDevice));
}

CASE(event_awaited_but_never_recorded)
{
    Stream stream;
    Event ready;
    CHECK(cudaStreamWaitEvent(stream, ready)); // warning: event-misuse
    CHECK(cudaEventSynchronize(ready));        // warning: event-misuse
}

CASE(event_recorded_too_late)
{
    Stream first, second;
    Event ready;
    CHECK(cudaStreamWaitEvent(second, ready)); // warning: event-misuse
    CHECK(cudaEventRecord(ready, first));
}

CASE(event_timed_but_never_recorded)
{
    Event start, stop;
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    cudaEventElapsedTime(host, start, stop); // warning: event-misuse
    puts("done");
}

static void run_pipeline(int recorded)
{
    Stream stream;
    Event is_free[2];
    for (int chunk = 0; chunk < 3; chunk++) {
        // warning: event-misuse in pipeline_forgets_an_event
        CHECK(cudaEventSynchronize(is_free[chunk % 2]));
        launch(stream);
        if (chunk % 2 < recorded)
            CHECK(cudaEventRecord(is_free[chunk % 2], stream));
    }
}

CASE(pipeline_waits_before_its_first_record)
{
    Event unused;
    CHECK(cudaEventQuery(unused));
    run_pipeline(2);
}

CASE(pipeline_forgets_an_event)
{
    run_pipeline(1);
}

__attribute__((noipa)) static cudaError_t select_device(int device)
{
    return cudaSetDevice(device); // note: hardcoded-device in device_fixed_through_a_wrapper
}

__attribute__((noipa)) static int device_from_the_user()
{
    const char *text = getenv("DEVICE");
    return text ? atoi(text) : 0;
}

CASE(device_fixed)
{
    CHECK(cudaSetDevice(0)); // note: hardcoded-device
}

CASE(device_fixed_in_a_variable)
{
    int device = 0;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaSetDevice(device)); // note: hardcoded-device
}

CASE(device_fixed_through_a_wrapper)
{
    CHECK(select_device(0));
}

CASE(device_chosen)
{
    CHECK(cudaSetDevice(device_from_the_user()));
    CHECK(select_device(device_from_the_user()));

    int current = 0;
    CHECK(cudaGetDevice(&current));
    CHECK(cudaSetDevice(current));
}

CASE(device_with_a_default)
{
    int device = 0;
    if (const char *text = getenv("DEVICE"))
        device = atoi(text);
    CHECK(cudaSetDevice(device));
}

CASE(each_device_in_turn)
{
    int count;
    CHECK(cudaGetDeviceCount(&count));
    for (int device = 0; device < count; device++)
        CHECK(cudaSetDevice(device));
}

CASE(deprecated_call)
{
    CHECK(cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeEightByte)); // warning: deprecated-api
    CHECK(cudaDeviceSetCacheConfig(cudaFuncCachePreferShared));
}

CASE(layers)
{
    advance_model();
    launch(0, data);
    CHECK(cudaFree(data));
}

#if CUDART_VERSION < 13000
static Case removed("removed_call", [] { CHECK(cudaThreadSynchronize()); }); // @removed
#endif
