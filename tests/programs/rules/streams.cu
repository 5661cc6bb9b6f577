// stream-race, with its silent twins.
#include <atomic>
#include <thread>

#include "order.cuh"

static const cudaMemcpyKind ANY = cudaMemcpyDefault;

__constant__ int weights[COUNT];

__global__ void weigh(int *to)
{
    to[index_in_grid()] = weights[blockIdx.x];
}

__global__ void scatter(int *to, unsigned parity)
{
    unsigned index = index_in_grid();
    if ((index * index * 2654435761U >> 13 & 1) == parity)
        to[index] = 7;
}

__global__ void hand_over(int *data, volatile int *flag, bool gives)
{
    if (index_in_grid() != 0)
        return;
    while (!gives && !*flag)
        continue;
    __threadfence();
    *data += 1;
    __threadfence();
    *flag = 1;
}

CASE(missing_stream_wait)
{
    Bench b;
    for (int i = 0; i < 3; i++) {
        LAUNCH(produce, b.first, b.data);            // @producer
        LAUNCH(consume, b.second, b.data, b.result); // error: stream-race
        CHECK(cudaMemcpyAsync(b.pinned, b.data, BYTES, ANY, b.second));
        CHECK(cudaDeviceSynchronize());
    }
}

CASE(events_order_through_other_streams)
{
    Bench b;
    LAUNCH(produce, b.first, b.data);
    b.order(b.first, b.third);
    b.order(b.third, b.second);
    LAUNCH(consume, b.second, b.data, b.result);
}

CASE(event_is_recorded_too_early)
{
    Bench b;
    b.order(b.first, b.second);
    LAUNCH(produce, b.first, b.data);
    LAUNCH(consume, b.second, b.data, b.result); // error: stream-race
}

CASE(buffer_is_refilled_while_it_is_read)
{
    Bench b;
    for (int i = 0; i < 2; i++) {
        CHECK(cudaMemcpyAsync(b.data, b.pinned, BYTES, ANY, b.first)); // error: stream-race
        b.order(b.first, b.second);
        LAUNCH(consume, b.second, b.data, b.result);
    }
}

CASE(waits_and_queries_order)
{
    Bench b;
    LAUNCH(produce, b.first, b.data);
    CHECK(cudaStreamSynchronize(b.first));
    LAUNCH(produce, b.second, b.data);
    while (cudaStreamQuery(b.second) != cudaSuccess)
        continue;
    LAUNCH(produce, b.first, b.data);
    CHECK(cudaEventRecord(b.event, b.first));
    while (cudaEventQuery(b.event) != cudaSuccess)
        continue;
    LAUNCH(produce, b.second, b.data);
}

CASE(wait_for_the_wrong_stream)
{
    Bench b;
    LAUNCH(produce, b.first, b.data);
    CHECK(cudaStreamSynchronize(b.third));
    LAUNCH(produce, b.second, b.data); // error: stream-race
}

CASE(destroying_a_stream_does_not_wait)
{
    Bench b;
    LAUNCH(produce, b.first, b.data);
    CHECK(cudaStreamDestroy(b.first));
    CHECK(cudaStreamCreate(&b.first));
    LAUNCH(produce, b.first, b.data); // error: stream-race
}

CASE(stray_fill_among_non_blocking_streams)
{
    Bench b;
    LAUNCH(produce, b.first, b.data);
    CHECK(cudaMemsetAsync(b.data, 0, BYTES)); // error: stream-race
    LAUNCH(consume, b.first, b.data, b.result);
}

CASE(stray_fill_among_blocking_streams)
{
    Bench b(cudaStreamDefault);
    LAUNCH(produce, b.first, b.data);
    CHECK(cudaMemsetAsync(b.data, 0, BYTES)); // warning: default-stream
    LAUNCH(consume, b.first, b.data, b.result);
}

__global__ void nothing()
{
}

CASE(empty_kernel_on_the_legacy_stream_joins)
{
    Bench b(cudaStreamDefault);
    LAUNCH(produce, b.first, b.data);
    LAUNCH(produce, b.second, b.result);
    LAUNCH(nothing, 0); // warning: default-stream
    LAUNCH(consume, b.third, b.data, b.result);
}

CASE(convergence_loop_on_the_legacy_stream)
{
    Bench b;
    while (*b.pinned < 20) {
        LAUNCH(tally, 0, b.data);
        CHECK(cudaMemcpyAsync(b.pinned, b.data, 4, ANY));
        CHECK(cudaStreamSynchronize(0));
    }
}

CASE(legacy_stream_follows_what_a_blocking_stream_awaits)
{
    Bench b;
    LAUNCH(produce, b.first, b.data);
    b.order(b.first, cudaStreamPerThread);
    LAUNCH(consume, 0, b.data, b.result);
}

CASE(sharing_without_a_conflict)
{
    Bench b;
    LAUNCH(consume, b.first, b.data, b.result);
    LAUNCH(consume, b.second, b.data, b.pinned);
    LAUNCH(tally, b.first, b.managed);
    LAUNCH(tally, b.second, b.managed);
    LAUNCH(hand_over, b.first, b.managed + 1, b.managed + 2, true);
    LAUNCH(hand_over, b.second, b.managed + 1, b.managed + 2, false);
}

CASE(atomics_race_with_a_fill)
{
    Bench b;
    CHECK(cudaMemsetAsync(b.data, 0, 4, b.first));
    LAUNCH(tally, b.second, b.data); // error: stream-race
}

CASE(one_byte_decides)
{
    Bench b;
    char *bytes = (char *)b.data;
    LAUNCH(produce, b.first, b.data, 100);
    CHECK(cudaMemsetAsync(bytes + 400, 0, 50, b.second));
    CHECK(cudaMemsetAsync(bytes + 399, 0, 1, b.third)); // error: stream-race
}

CASE(interleaved_rows)
{
    Bench b;
    LAUNCH(produce_columns, b.first, b.data, 0);
    CHECK(cudaMemset2DAsync(b.data + 32, 256, 0, 64, 16, b.second));
    cudaMemcpy3DParms box = {};
    box.srcPtr = {b.pinned, 64, 64, 4};
    box.dstPtr = {b.data, 256, 256, 4};
    box.dstPos = {192, 1, 0};
    box.extent = {64, 3, 4};
    box.kind = ANY;
    CHECK(cudaMemcpy3DAsync(&box, b.third));
    CHECK(cudaMemsetAsync(b.data + 15 * 64 + 63, 0, 4, b.second)); // error: stream-race
    // error: stream-race
    CHECK(cudaMemcpy2DAsync(b.result, 8, b.data + 31, 512, 8, 8, ANY, b.third));
}

CASE(scattered_bytes_are_not_guessed)
{
    Bench b;
    LAUNCH(scatter, b.first, b.data, 0);
    LAUNCH(scatter, b.second, b.data, 1);
}

CASE(constant_is_replaced_under_a_kernel)
{
    Bench b;
    LAUNCH(weigh, b.first, b.data);
    CHECK(cudaMemcpyToSymbolAsync(weights, b.pinned, 4, 16, ANY, b.second));
    CHECK(cudaMemcpyToSymbolAsync(weights, b.pinned, 4, 12, ANY, b.second)); // error: stream-race
}

CASE(async_free_is_too_early)
{
    Bench b;
    int *scratch;
    CHECK(cudaMallocAsync(&scratch, BYTES, b.first));
    b.order(b.first, b.second);
    LAUNCH(produce, b.second, scratch);
    CHECK(cudaFreeAsync(scratch, b.first)); // error: stream-race
}

CASE(async_free_follows_the_last_use)
{
    Bench b;
    int *scratch;
    CHECK(cudaMallocAsync(&scratch, BYTES, b.first));
    b.order(b.first, b.second);
    LAUNCH(produce, b.second, scratch);
    b.order(b.second, b.first);
    CHECK(cudaFreeAsync(scratch, b.first));
}

CASE(pool_memory_is_used_too_early_and_freed_at_once)
{
    Bench b;
    int *scratch;
    CHECK(cudaMallocAsync(&scratch, BYTES, b.first));
    LAUNCH(produce, b.second, scratch); // error: stream-race
    CHECK(cudaFree(scratch));           // error: stream-race
}

CASE(host_buffer_dies_under_a_copy)
{
    Bench b;
    int *staging;
    CHECK(cudaMallocHost(&staging, BYTES));
    memset(staging, 0, BYTES);
    CHECK(cudaMemcpyAsync(b.data, staging, BYTES, ANY, b.first));
    CHECK(cudaFreeHost(staging)); // error: stream-race
}

CASE(host_buffer_outlives_its_copy)
{
    Bench b;
    int *staging, *pageable = (int *)calloc(1, BYTES);
    CHECK(cudaMallocHost(&staging, BYTES));
    CHECK(cudaMemcpyAsync(staging, b.data, BYTES, ANY, b.first));
    CHECK(cudaMemcpyAsync(b.result, pageable, BYTES, ANY, b.second));
    free(pageable);
    CHECK(cudaStreamSynchronize(b.first));
    CHECK(cudaFreeHost(staging));
}

CASE(threads_pass_on_a_wait)
{
    Bench b;
    LAUNCH(produce, b.first, b.data);
    std::thread([&] { CHECK(cudaStreamSynchronize(b.first)); }).join();
    std::thread([&] { LAUNCH(consume, b.second, b.data, b.result); }).join();
}

CASE(joining_a_thread_is_no_wait)
{
    Bench b;
    std::thread([&] { LAUNCH(produce, cudaStreamPerThread, b.data); }).join();
    LAUNCH(consume, cudaStreamPerThread, b.data, b.result); // error: stream-race
}

CASE(host_function_wakes_the_host)
{
    static std::atomic<bool> is_done;
    Bench b;
    auto wake = [](void *) { is_done = true; };
    LAUNCH(produce, b.first, b.data);
    CHECK(cudaLaunchHostFunc(b.first, wake, nullptr));
    while (!is_done)
        std::this_thread::yield();
    LAUNCH(consume, b.second, b.data, b.result);
}

CASE(work_behind_a_host_function)
{
    static std::atomic<bool> is_open;
    Bench b;
    auto gate = [](void *) {
        while (!is_open)
            std::this_thread::yield();
    };
    CHECK(cudaLaunchHostFunc(b.first, gate, nullptr));
    LAUNCH(produce, b.first, b.data);
    LAUNCH(consume, b.second, b.data, b.result); // error: stream-race
    is_open = true;
}

CASE(branches_of_a_graph)
{
    Bench b;
    cudaGraphExec_t graph = b.capture([&] {
        LAUNCH(produce, b.first, b.result);
        b.order(b.first, b.second);
        LAUNCH(produce, b.first, b.data);
        LAUNCH(consume, b.second, b.data, b.result); // error: stream-race
        b.order(b.second, b.first);
        LAUNCH(consume, b.first, b.result, b.data);
    });
    CHECK(cudaGraphLaunch(graph, b.first));
}

CASE(graph_and_another_stream)
{
    Bench b;
    cudaGraphExec_t graph = b.capture([&] { LAUNCH(produce, b.first, b.data); });
    CHECK(cudaGraphLaunch(graph, b.first));
    CHECK(cudaGraphLaunch(graph, b.third));
    LAUNCH(consume, b.second, b.data, b.result); // error: stream-race
}

CASE(other_graphs_order_nothing)
{
    Bench b;
    CHECK(cudaGraphLaunch(b.capture([&] { LAUNCH(produce, b.first, b.data); }), b.third));
    for (int i = 0; i < 128; i++)
        CHECK(cudaGraphLaunch(b.capture([&] { LAUNCH(produce, b.first, b.result); }), b.second));
    LAUNCH(consume, b.second, b.data, b.result); // error: stream-race
}

CASE(events_of_a_graph_order)
{
    Bench b;
    cudaGraphExec_t graph = b.capture([&] {
        CHECK(cudaStreamWaitEvent(b.first, b.event, cudaEventWaitExternal));
        LAUNCH(consume, b.first, b.data, b.result);
        CHECK(cudaEventRecordWithFlags(b.event, b.first, cudaEventRecordExternal));
    });
    LAUNCH(produce, b.second, b.data);
    CHECK(cudaEventRecord(b.event, b.second));
    CHECK(cudaGraphLaunch(graph, b.first));
    CHECK(cudaStreamWaitEvent(b.third, b.event));
    LAUNCH(produce, b.third, b.result);
}
