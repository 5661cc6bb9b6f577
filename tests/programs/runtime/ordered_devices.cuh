// These need two devices.
#pragma once

#include <thread>

#include "ordered_memory.cuh"

__device__ int per_device = 1;

static int *variable()
{
    int *address;
    CHECK(cudaGetSymbolAddress((void **)&address, per_device));
    return address;
}

CASE(devices_keep_their_own_state)
{
    int count, device = -1;
    CHECK(cudaGetDeviceCount(&count));
    EXPECT(count, 2);
    EXPECT(cudaSetDevice(2), cudaErrorInvalidDevice);
    append<<<1, 1>>>(variable(), 2);
    cudaStream_t of_first = new_stream();
    int *kept = zeroed_ints();

    CHECK(cudaSetDevice(1));
    std::thread([&] { CHECK(cudaGetDevice(&device)); }).join();
    EXPECT(device, 0);
    append<<<1, 1>>>(variable(), 3);
    EXPECT(read_int(variable()), 13);
    append<<<1, 1, 0, of_first>>>(kept, 1);
    EXPECT(cudaGetLastError(), cudaErrorInvalidResourceHandle);
    EXPECT(cudaEventRecord(new_event(), of_first), cudaErrorInvalidResourceHandle);
    int *lost = zeroed_ints();
    cudaPointerAttributes attributes;
    CHECK(cudaPointerGetAttributes(&attributes, lost));
    EXPECT(attributes.device, 1);
    CHECK(cudaDeviceReset());
    EXPECT(read_int(variable()), 1);
    EXPECT(cudaFree(lost), cudaErrorInvalidValue);

    CHECK(cudaSetDevice(0));
    append<<<1, 1, 0, of_first>>>(kept, 4);
    EXPECT(read_int(kept), 4);
    EXPECT(read_int(variable()), 12);
}

CASE(devices_reach_their_peers)
{
    int *first = zeroed_ints(), *pooled, can;
    cudaMemPool_t pool;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMallocAsync(&pooled, 4, 0));
    cudaMemAccessDesc grant = {{cudaMemLocationTypeDevice, 1}, cudaMemAccessFlagsProtReadWrite};
    CHECK(cudaMemPoolSetAccess(pool, &grant, 1));
    append<<<1, 1>>>(first, 1);

    CHECK(cudaSetDevice(1));
    int *second = zeroed_ints();
    CHECK(cudaMemcpyPeer(second, 1, first, 0, 4));
    cudaMemcpy3DPeerParms box = {};
    box.srcPtr = {second, 4, 4, 1};
    box.srcDevice = 1;
    box.dstPtr = {pooled, 4, 4, 1};
    box.extent = {4, 1, 1};
    CHECK(cudaMemcpy3DPeer(&box));
    append<<<1, 1>>>(pooled, 3);
    EXPECT(read_int(pooled), 13);
    CHECK(cudaDeviceCanAccessPeer(&can, 1, 0));
    EXPECT(can, 1);
    CHECK(cudaDeviceEnablePeerAccess(0, 0));
    EXPECT(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
    append<<<1, 1>>>(first, 2);
    EXPECT(read_int(first), 12);
    CHECK(cudaDeviceDisablePeerAccess(0));
    append<<<1, 1>>>(first, 3);
    EXPECT(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}
