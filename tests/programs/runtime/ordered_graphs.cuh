#pragma once

#include <atomic>
#include <thread>

#include <cooperative_groups.h>

#include "ordered.cuh"

static cudaError_t add_edge(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to)
{
#if CUDART_VERSION >= 13000
    return cudaGraphAddDependencies(graph, &from, &to, nullptr, 1);
#else
    return cudaGraphAddDependencies(graph, &from, &to, 1);
#endif
}

CASE(edges_decide_the_order)
{
    int *number = zeroed_ints();
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t last = add_append(graph, number, 3), first = add_append(graph, number, 1);
    cudaGraphNode_t middle = add_append(graph, number, 2, first), roots[2];
    CHECK(add_edge(graph, middle, last));
    EXPECT(add_edge(graph, middle, last), cudaErrorInvalidValue);
    size_t count = 2;
    CHECK(cudaGraphGetRootNodes(graph, roots, &count));
    EXPECT(count == 1 && roots[0] == first && !roots[1], true);
    cudaGraphExec_t executable = instantiate(graph), cyclic;

    CHECK(add_edge(graph, last, first));
    EXPECT(cudaGraphInstantiate(&cyclic, graph), cudaErrorInvalidValue);
    CHECK(cudaGraphDestroyNode(middle));
    CHECK(cudaGraphLaunch(instantiate(graph), 0));
    CHECK(cudaGraphDestroy(graph));
    EXPECT(cudaGraphDestroy(graph), cudaErrorInvalidValue);
    CHECK(cudaGraphLaunch(executable, 0));
    CHECK(cudaGraphExecDestroy(executable));
    EXPECT(cudaGraphLaunch(executable, 0), cudaErrorInvalidValue);
    EXPECT(read_int(number), 31123);
}

CASE(fill_copy_and_host_nodes)
{
    static int copied[4], sum;
    int *numbers = zeroed_ints(4);
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t node;
    cudaMemsetParams fill = {numbers, 8, 0x1234, 4, 1, 2};
    CHECK(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
    CHECK(cudaGraphMemsetNodeGetParams(node, &(fill = {})));
    EXPECT(fill.width * fill.height * fill.elementSize, 8);
    CHECK(cudaGraphAddMemcpyNode1D(&node, graph, &node, 1, copied, numbers, sizeof copied,
                                   cudaMemcpyDeviceToHost));
    cudaHostNodeParams host = {[](void *) { sum += copied[0] + copied[1] + copied[2]; }, nullptr};
    CHECK(cudaGraphAddHostNode(&node, graph, &node, 1, &host));
    EXPECT(cudaGraphMemsetNodeSetParams(node, &fill), cudaErrorInvalidValue);
    fill.width = 3;
    EXPECT(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill), cudaErrorInvalidValue);
    cudaGraphExec_t executable = instantiate(graph);
    CHECK(cudaGraphLaunch(executable, new_stream()));
    CHECK(cudaGraphLaunch(executable, new_stream()));
    CHECK(cudaDeviceSynchronize());
    EXPECT(sum, 4 * 0x1234);
}

CASE(children_and_clones_are_copies)
{
    int *number = zeroed_ints();
    cudaGraph_t child = new_graph(), parent = new_graph(), clone;
    add_append(child, number, 3, add_append(child, number, 2));
    cudaGraphNode_t first = add_append(parent, number, 1), nested, twin;
    CHECK(cudaGraphAddChildGraphNode(&nested, parent, &first, 1, child));
    add_append(parent, number, 4, nested);
    add_append(child, number, 9);
    CHECK(cudaGraphClone(&clone, parent));
    CHECK(cudaGraphNodeFindInClone(&twin, first, clone));
    Append other{number, 5};
    CHECK(cudaGraphKernelNodeSetParams(twin, &other.node));
    CHECK(cudaGraphLaunch(instantiate(parent), 0));
    CHECK(cudaGraphDestroy(parent));
    CHECK(cudaGraphLaunch(instantiate(clone), 0));
    EXPECT(read_int(number), 12345234);
}

CASE(updates_leave_queued_launches_alone)
{
    static std::atomic<bool> is_open;
    int *number = zeroed_ints();
    cudaStream_t stream = new_stream();
    auto appending = [&](int digit, int times) {
        return capture(stream, [&] {
            for (int i = 0; i < times; i++)
                append<<<1, 1, 0, stream>>>(number, digit);
        });
    };
    cudaGraph_t graph = appending(1, 1);
    cudaGraphExec_t executable = instantiate(graph);
    cudaGraphNode_t node;
    size_t count = 1;
    CHECK(cudaGraphGetNodes(graph, &node, &count));
    auto gate = [](void *) {
        while (!is_open)
            std::this_thread::yield();
    };
    CHECK(cudaLaunchHostFunc(stream, gate, nullptr));
    CHECK(cudaGraphLaunch(executable, stream));

    cudaGraphExecUpdateResultInfo outcome;
    EXPECT(cudaGraphExecUpdate(executable, appending(9, 2), &outcome),
           cudaErrorGraphExecUpdateFailure);
    EXPECT(outcome.result, cudaGraphExecUpdateErrorTopologyChanged);
    CHECK(cudaGraphExecUpdate(executable, appending(2, 1), &outcome));
    CHECK(cudaGraphLaunch(executable, stream));
    Append third{number, 3};
    CHECK(cudaGraphExecKernelNodeSetParams(executable, node, &third.node));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaGraphNodeSetEnabled(executable, node, 0));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaGraphExecDestroy(executable));
    is_open = true;
    EXPECT(read_int(number), 123);
}

CASE(capture_forks_and_joins)
{
    int *numbers = zeroed_ints(2);
    cudaStream_t origin = new_stream(), side = new_stream();
    cudaEvent_t event = new_event(), start = new_event(), stop = new_event();
    cudaStreamCaptureStatus state;
    cudaGraph_t graph = capture(origin, [&] {
        CHECK(cudaEventRecordWithFlags(start, origin, cudaEventRecordExternal));
        append<<<1, 1, 0, origin>>>(numbers, 1);
        CHECK(cudaEventRecord(event, origin));
        CHECK(cudaStreamWaitEvent(side, event));
        CHECK(cudaStreamIsCapturing(side, &state));
        EXPECT(state, cudaStreamCaptureStatusActive);
        append<<<1, 1, 0, side>>>(numbers, 2);
        append<<<1, 1, 0, origin>>>(numbers + 1, 7);
        CHECK(cudaEventRecord(event, side));
        CHECK(cudaStreamWaitEvent(origin, event));
        append<<<1, 1, 0, origin>>>(numbers, 3);
        CHECK(cudaEventRecordWithFlags(stop, origin, cudaEventRecordExternal));
    });
    CHECK(cudaStreamIsCapturing(side, &state));
    EXPECT(state, cudaStreamCaptureStatusNone);
    EXPECT(read_int(numbers), 0);
    cudaGraphExec_t executable = instantiate(graph);
    for (int i = 0; i < 2; i++)
        CHECK(cudaGraphLaunch(executable, side));
    CHECK(cudaStreamWaitEvent(origin, stop));
    append<<<1, 1, 0, origin>>>(numbers, 4);
    EXPECT(read_int(numbers), 1231234);
    EXPECT(read_int(numbers + 1), 77);
    float milliseconds = -1;
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
    EXPECT(milliseconds >= 0, true);
}

CASE(what_a_capture_forbids)
{
    int *number = zeroed_ints(), *more;
    cudaStream_t stream = new_stream(cudaStreamDefault), side = new_stream();
    cudaEvent_t event = new_event(), outside = new_event();
    cudaGraph_t graph;
    CHECK(cudaEventRecord(outside, side));
    auto ending = [&](auto work, cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
        CHECK(cudaStreamBeginCapture(stream, mode));
        CHECK(cudaEventRecord(event, stream));
        work();
        cudaError_t result = cudaStreamEndCapture(stream, &graph);
        EXPECT(graph == nullptr, result != cudaSuccess);
        return result;
    };
#define SPOILS(call, error)                                                                        \
    EXPECT(ending([&] { EXPECT(call, error); }), cudaErrorStreamCaptureInvalidated)
    SPOILS(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
    SPOILS(cudaDeviceSynchronize(), cudaErrorStreamCaptureUnsupported);
    SPOILS(cudaMalloc(&more, 4), cudaErrorStreamCaptureUnsupported);
    SPOILS(cudaEventQuery(event), cudaErrorCapturedEvent);
    SPOILS(cudaMemsetAsync(number, 0, 4, cudaStreamLegacy), cudaErrorStreamCaptureImplicit);
    SPOILS(cudaStreamWaitEvent(stream, outside), cudaErrorStreamCaptureIsolation);
    CHECK(ending([&] { CHECK(cudaMalloc(&more, 4)); }, cudaStreamCaptureModeRelaxed));
    auto fork = [&] {
        CHECK(cudaStreamWaitEvent(side, event));
        append<<<1, 1, 0, side>>>(number, 1);
    };
    EXPECT(ending(fork), cudaErrorStreamCaptureUnjoined);
    EXPECT(cudaStreamEndCapture(stream, &graph), cudaErrorIllegalState);
    EXPECT(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal),
           cudaErrorStreamCaptureUnsupported);
    EXPECT(read_int(number), 0);
}

CASE(threads_capture_at_once)
{
    int *numbers = zeroed_ints(4);
    std::thread threads[4];
    for (int i = 0; i < 4; i++) {
        threads[i] = std::thread([=] {
            cudaGraph_t graph;
            CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal));
            append<<<1, 1, 0, cudaStreamPerThread>>>(numbers + i, i + 1);
            CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
            cudaGraphExec_t executable = instantiate(graph);
            for (int launch = 0; launch < 3; launch++)
                CHECK(cudaGraphLaunch(executable, cudaStreamPerThread));
        });
    }
    for (std::thread &thread : threads)
        thread.join();
    for (int i = 0; i < 4; i++)
        EXPECT(read_int(numbers + i), 111 * (i + 1));
}

CASE(stream_attributes_are_kept)
{
    cudaStream_t stream = new_stream(), copy = new_stream();
    cudaStreamAttrValue value = {};
    value.accessPolicyWindow = {zeroed_ints(), 4, 0.5f};
    CHECK(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
    value.accessPolicyWindow.hitRatio = 2;
    EXPECT(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value),
           cudaErrorInvalidValue);
    CHECK(cudaStreamCopyAttributes(copy, stream));
    CHECK(cudaStreamGetAttribute(copy, cudaStreamAttributeAccessPolicyWindow, &value));
    EXPECT(value.accessPolicyWindow.hitRatio == 0.5f, true);
}

__global__ void count_if_cooperative(int *number, int amount)
{
    *number += cooperative_groups::this_grid().is_valid() ? amount : 0;
}

CASE(new_parameters_leave_a_node_cooperative)
{
    Append launch{zeroed_ints(), 1};
    launch.node.func = (void *)count_if_cooperative;
    cudaStream_t stream = new_stream();
    cudaGraph_t graph = capture(stream, [&] {
        CHECK(cudaLaunchCooperativeKernel(launch.node.func, 1, 1, launch.arguments, 0, stream));
    });
    cudaGraphNode_t node;
    size_t count = 1;
    CHECK(cudaGraphGetNodes(graph, &node, &count));
    cudaGraphExec_t executable = instantiate(graph);
    launch.digit = 2;
    CHECK(cudaGraphExecKernelNodeSetParams(executable, node, &launch.node));
    CHECK(cudaGraphLaunch(executable, stream));
    EXPECT(read_int(launch.number), 2);
}
