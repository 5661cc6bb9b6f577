#pragma once

#include <cstdint>

#include "ordered.cuh"

static cudaMemPoolProps pool_on(int device)
{
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, device};
    return properties;
}

static uint64_t figure_of(cudaMemPool_t pool, cudaMemPoolAttr attribute)
{
    uint64_t value;
    CHECK(cudaMemPoolGetAttribute(pool, attribute, &value));
    return value;
}

static uint64_t graph_bytes()
{
    uint64_t value;
    CHECK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &value));
    return value;
}

CASE(pools_count_and_limit)
{
    cudaMemPool_t pool, standard, chosen;
    cudaMemPoolProps properties = pool_on(0);
    properties.maxSize = 64 << 20;
    void *first, *second, *third;
    CHECK(cudaMemPoolCreate(&pool, &properties));
    CHECK(cudaMallocFromPoolAsync(&first, 1000, pool, 0));
    CHECK(cudaDeviceSetMemPool(0, pool));
    CHECK(cudaMallocAsync(&second, 24, 0));
    EXPECT(cudaMallocAsync(&third, 128 << 20, 0), cudaErrorMemoryAllocation);
    CHECK(cudaFreeAsync(first, 0));
    CHECK(cudaDeviceSynchronize());
    EXPECT(figure_of(pool, cudaMemPoolAttrUsedMemCurrent), 24);
    EXPECT(figure_of(pool, cudaMemPoolAttrUsedMemHigh), 1024);
    CHECK(cudaMemPoolDestroy(pool));
    CHECK(cudaFreeAsync(second, 0));
    CHECK(cudaDeviceGetDefaultMemPool(&standard, 0));
    CHECK(cudaDeviceGetMemPool(&chosen, 0));
    EXPECT(chosen == standard, true);
    EXPECT(cudaMemPoolDestroy(standard), cudaErrorInvalidValue);
}

CASE(a_graph_allocates_and_frees_at_each_launch)
{
    int *result = zeroed_ints(), *scratch;
    cudaStream_t stream = new_stream();
    cudaGraph_t clone, graph = capture(stream, [&] {
                           CHECK(cudaMallocAsync(&scratch, 4, stream));
                           CHECK(cudaMemcpyAsync(scratch, result, 4, cudaMemcpyDefault, stream));
                           append<<<1, 1, 0, stream>>>(scratch, 6);
                           CHECK(cudaMemcpyAsync(result, scratch, 4, cudaMemcpyDefault, stream));
                           CHECK(cudaFreeAsync(scratch, stream));
                       });
    EXPECT(cudaGraphClone(&clone, graph), cudaErrorNotSupported);
    cudaGraphExec_t executable = instantiate(graph);
    CHECK(cudaGraphDestroy(graph));
    for (int i = 0; i < 3; i++)
        CHECK(cudaGraphLaunch(executable, stream));
    EXPECT(read_int(result), 666);
    EXPECT(cudaFree(scratch), cudaErrorInvalidValue);
}

CASE(a_graphs_memory_outlives_its_launch)
{
    cudaGraph_t graph = new_graph(), freeing = new_graph();
    cudaGraphNode_t node;
    cudaMemAllocNodeParams wanted = {pool_on(0), nullptr, 0, 4096};
    CHECK(cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &wanted));
    int *number = (int *)wanted.dptr;
    cudaMemsetParams fill = {number, 0, 5, 4, 1, 1};
    CHECK(cudaGraphAddMemsetNode(&node, graph, &node, 1, &fill));
    CHECK(cudaGraphAddMemFreeNode(&node, freeing, nullptr, 0, number));
    EXPECT(graph_bytes(), 0);

    cudaGraphExec_t executable = instantiate(graph);
    CHECK(cudaGraphLaunch(executable, 0));
    EXPECT(cudaGraphLaunch(executable, 0), cudaErrorInvalidValue);
    EXPECT(read_int(number), 5);
    EXPECT(graph_bytes(), 4096);
    CHECK(cudaFreeAsync(number, 0));
    CHECK(cudaGraphLaunch(executable, 0));
    CHECK(cudaGraphLaunch(instantiate(freeing), 0));
    CHECK(cudaGraphExecDestroy(executable));

    executable = instantiate(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
    CHECK(cudaGraphLaunch(executable, 0));
    CHECK(cudaGraphLaunch(executable, 0));
    CHECK(cudaGraphExecDestroy(executable));
    CHECK(cudaGraphDestroy(graph));
    EXPECT(read_int(number), 5);
    CHECK(cudaFree(number));
    CHECK(cudaDeviceGraphMemTrim(0));
    EXPECT(graph_bytes(), 0);
}

CASE(a_pools_memory_outlives_a_reset)
{
    int *number, value = 5;
    CHECK(cudaMallocAsync(&number, sizeof value, 0));
    CHECK(cudaMemcpy(number, &value, sizeof value, cudaMemcpyDefault));
    CHECK(cudaDeviceReset());
    EXPECT(read_int(number), 5);
    CHECK(cudaFreeAsync(number, 0));
}
