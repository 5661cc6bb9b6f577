// Cases for the rules on leaks, waits and streams. A line that must get a finding says which.
#include "owners.cuh"

#include <csignal>
#include <ctime>
#include <pthread.h>

CASE(leaks_of_every_kind)
{
    cudaStream_t stream;
    cudaEvent_t event;
    CHECK(cudaMalloc(&data, BYTES));        // warning: memory-leak
    CHECK(cudaMallocHost(&data, BYTES));    // warning: memory-leak
    CHECK(cudaMallocManaged(&data, BYTES)); // warning: memory-leak
    CHECK(cudaStreamCreate(&stream));       // warning: stream-leak
    CHECK(cudaEventCreate(&event));         // warning: event-leak
}

CASE(leak_that_grows)
{
    for (int step = 0; step < 5; step++) {
        CHECK(cudaMalloc(&data, BYTES)); // warning: memory-leak
        launch();
    }
    CHECK(cudaFree(data));
}

CASE(leaks_left_to_a_reset)
{
    cudaEvent_t event;
    CHECK(cudaMalloc(&data, BYTES)); // note: memory-leak
    CHECK(cudaEventCreate(&event));  // note: event-leak
    CHECK(cudaDeviceReset());
}

CASE(leaks_left_to_one_reset_each)
{
    for (int test = 0; test < 16; test++) {
        CHECK(cudaMalloc(&data, BYTES)); // note: memory-leak
        launch();
        CHECK(cudaDeviceReset());
    }
}

CASE(leak_is_not_judged_after_a_kill)
{
    CHECK(cudaMalloc(&data, BYTES));
    raise(SIGKILL);
}

static void *free_data(void *)
{
    CHECK(cudaFree(data));
    return nullptr;
}

CASE(freed_by_another_thread)
{
    CHECK(cudaMalloc(&data, BYTES));
    launch(0, data);
    pthread_t thread;
    pthread_create(&thread, nullptr, free_data, nullptr);
    pthread_join(thread, nullptr);
}

CASE(freed_at_exit)
{
    static Buffer buffer;
    static Stream stream;
    static Event event;
    CHECK(cudaMalloc(&data, BYTES));
    launch(0, data);
    atexit([] { free_data(nullptr); });
}

CASE(sync_each_step)
{
    for (int step = 0; step < 16; step++) {
        launch();
        CHECK(cudaDeviceSynchronize()); // warning: sync-in-loop
    }
}

#define FOUR_TIMES(step) step step step step

CASE(sync_unrolled)
{
    FOUR_TIMES(FOUR_TIMES(launch(); CHECK(cudaDeviceSynchronize());)) // warning: sync-in-loop
}

CASE(sync_a_few_times)
{
    for (int step = 0; step < 15; step++) {
        launch();
        CHECK(cudaDeviceSynchronize());
    }
}

CASE(sync_to_test_convergence)
{
    for (int step = 1; step <= 24 * 20; step++) {
        touch<<<1, 32>>>(nullptr); // note: launch-in-loop
        CHECK(cudaGetLastError());
        if (step % 24 == 0)
            CHECK(cudaDeviceSynchronize());
    }
}

CASE(sync_of_a_stream)
{
    Stream stream;
    for (int step = 0; step < 20; step++) {
        launch(stream);
        CHECK(cudaStreamSynchronize(stream)); // note: sync-in-loop
    }
}

CASE(sync_to_read_a_copy)
{
    Buffer buffer;
    CHECK(cudaMallocHost(&data, BYTES));
    for (int step = 0; step < 20; step++) {
        launch(0, buffer.pointer);
        CHECK(cudaMemcpyAsync(data, buffer.pointer, BYTES, cudaMemcpyDefault));
        CHECK(cudaDeviceSynchronize()); // note: sync-in-loop
    }
    CHECK(cudaFreeHost(data));
}

CASE(sync_to_read_pinned_memory)
{
    CHECK(cudaMallocHost(&data, BYTES));
    for (int step = 0; step < 20; step++) {
        launch(0, data);
        CHECK(cudaDeviceSynchronize()); // note: sync-in-loop
        host[0] += data[0];
    }
    CHECK(cudaFreeHost(data));
}

CASE(sync_to_read_managed_memory)
{
    CHECK(cudaMallocManaged(&data, BYTES));
    for (int step = 0; step < 20; step++) {
        launch(0, data);
        CHECK(cudaDeviceSynchronize()); // note: sync-in-loop
        host[0] += data[0];
    }
    CHECK(cudaFree(data));
}

CASE(sync_after_an_upload)
{
    Buffer buffer;
    CHECK(cudaMallocHost(&data, BYTES));
    for (int step = 0; step < 20; step++) {
        CHECK(cudaMemcpyAsync(buffer.pointer, data, BYTES, cudaMemcpyHostToDevice));
        CHECK(cudaDeviceSynchronize()); // warning: sync-in-loop
    }
    CHECK(cudaFreeHost(data));
}

CASE(sync_to_time)
{
    Event start, stop;
    for (int step = 0; step < 20; step++) {
        CHECK(cudaEventRecord(start));
        launch();
        CHECK(cudaEventRecord(stop));
        CHECK(cudaDeviceSynchronize()); // note: sync-in-loop
        CHECK(cudaEventElapsedTime(host, start, stop));
    }
}

CASE(sync_to_read_a_clock)
{
    for (int step = 0; step < 20; step++) {
        launch();
        CHECK(cudaDeviceSynchronize()); // note: sync-in-loop
        host[step] = clock();
    }
}

CASE(sync_in_a_loop_that_is_timed_as_a_whole)
{
    for (int step = 0; step < 20; step++) {
        launch();
        CHECK(cudaDeviceSynchronize()); // warning: sync-in-loop
    }
    host[0] = clock();
}

static void MPI_Barrier(int)
{
}

CASE(sync_before_message_passing)
{
    for (int step = 0; step < 20; step++) {
        launch();
        CHECK(cudaDeviceSynchronize()); // note: sync-in-loop
        MPI_Barrier(0);
    }
}

CASE(sync_before_optional_message_passing)
{
    for (int step = 0; step < 20; step++) {
        launch();
        CHECK(cudaDeviceSynchronize()); // note: sync-in-loop
#ifndef WITHOUT_MPI
        MPI_Barrier(0);
#endif
    }
}

static void launch_and_wait()
{
    launch();
    // note: sync-in-loop in sync_in_a_helper_that_is_timed
    CHECK(cudaDeviceSynchronize()); // warning: sync-in-loop in sync_in_a_helper_of_a_timed_loop
}

CASE(sync_in_a_helper_that_is_timed)
{
    for (int step = 0; step < 20; step++) {
        launch_and_wait();
        host[step] = clock();
    }
}

static void run_all_steps()
{
    for (int step = 0; step < 20; step++)
        launch_and_wait();
}

CASE(sync_in_a_helper_of_a_timed_loop)
{
    run_all_steps();
    host[0] = clock();
}

static void *launch_many(void *)
{
    for (int i = 0; i < 5; i++) {
        launch();
        launch();
    }
    return nullptr;
}

CASE(sync_for_the_work_of_other_threads)
{
    for (int step = 0; step < 16; step++) {
        pthread_t thread;
        pthread_create(&thread, nullptr, launch_many, nullptr);
        pthread_join(thread, nullptr);
        CHECK(cudaDeviceSynchronize()); // note: sync-in-loop
    }
}

CASE(sync_of_each_stream_in_turn)
{
    Stream streams[20];
    for (const Stream &stream : streams)
        launch(stream);
    for (const Stream &stream : streams)
        CHECK(cudaStreamSynchronize(stream));
}

CASE(stray_launch_and_fill)
{
    Buffer buffer;
    Stream stream;
    launch(stream);
    touch<<<1, 32>>>(nullptr); // warning: default-stream
    launch(stream);
    CHECK(cudaMemset(buffer.pointer, 0, BYTES)); // warning: default-stream
}

CASE(read_back_between_streams)
{
    Buffer buffer;
    Stream streams[2];
    for (const Stream &stream : streams) {
        launch(stream, buffer.pointer);
        CHECK(cudaMemcpy(host, buffer.pointer, 4, cudaMemcpyDefault)); // warning: default-stream
    }
}

CASE(read_back_as_a_join)
{
    Buffer buffer;
    Stream stream;
    for (int step = 0; step < 2; step++) {
        launch(stream, buffer.pointer);
        CHECK(cudaMemcpy(host, buffer.pointer, 4, cudaMemcpyDefault)); // note: default-stream
    }
}

CASE(other_streams_are_idle)
{
    Stream first, second;
    Event done;
    launch(first);
    CHECK(cudaStreamSynchronize(first));
    launch();

    launch(first);
    CHECK(cudaEventRecord(done, first));
    CHECK(cudaStreamWaitEvent(second, done));
    launch(second);
    CHECK(cudaEventRecord(done, second));
    CHECK(cudaEventSynchronize(done));
    launch();

    launch(first);
    while (cudaStreamQuery(first) == cudaErrorNotReady)
        continue;
    launch();
}

CASE(other_stream_is_idle_after_a_pageable_read_back)
{
    Buffer buffer;
    Stream stream;
    // warning: pageable-async-copy
    CHECK(cudaMemcpyAsync(host, buffer.pointer, BYTES, cudaMemcpyDeviceToHost, stream));
    launch();
}

CASE(other_stream_is_awaited_on_purpose)
{
    Stream stream;
    Event done;
    launch(stream);
    CHECK(cudaEventRecord(done, stream));
    CHECK(cudaStreamWaitEvent(0, done));
    launch();
}

CASE(other_stream_is_non_blocking)
{
    Stream stream(cudaStreamNonBlocking);
    launch(stream);
    launch();
}

CASE(default_stream_is_per_thread)
{
    Stream stream;
    launch(stream);
    launch(cudaStreamPerThread);
}
