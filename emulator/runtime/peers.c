/* Access between devices. Each can be the peer of every other. */
#include "emulator/runtime/devices.h"

static bool enabled[MOST_DEVICES][MOST_DEVICES];

bool device_reaches(int device, int owner)
{
    return device == owner || enabled[device][owner];
}

void peers_reset(int device)
{
    for (int peer = 0; peer < MOST_DEVICES; peer++)
        enabled[device][peer] = enabled[peer][device] = false;
}

RUNTIME_CALL(cudaDeviceCanAccessPeer, NEEDS_DRIVER, (int *can, int device, int peer),
             (can, device, peer))
{
    if (!device_exists(device) || !device_exists(peer))
        return cudaErrorInvalidDevice;
    return call_answer(can, device != peer);
}

RUNTIME_CALL(cudaDeviceGetP2PAttribute, NEEDS_DRIVER,
             (int *value, enum cudaDeviceP2PAttr attribute, int device, int peer),
             (value, attribute, device, peer))
{
    if (!device_exists(device) || !device_exists(peer) || device == peer)
        return cudaErrorInvalidDevice;
    if (attribute < cudaDevP2PAttrPerformanceRank ||
        attribute > cudaDevP2PAttrCudaArrayAccessSupported)
        return cudaErrorInvalidValue;
    return call_answer(value, attribute != cudaDevP2PAttrPerformanceRank);
}

RUNTIME_CALL(cudaDeviceEnablePeerAccess, NEEDS_CONTEXT, (int peer, unsigned flags), (peer, flags))
{
    if (flags)
        return cudaErrorInvalidValue;
    if (!device_exists(peer) || peer == device_current())
        return cudaErrorInvalidDevice;
    if (enabled[device_current()][peer])
        return cudaErrorPeerAccessAlreadyEnabled;
    enabled[device_current()][peer] = true;
    return cudaSuccess;
}

RUNTIME_CALL(cudaDeviceDisablePeerAccess, NEEDS_CONTEXT, (int peer), (peer))
{
    if (!device_exists(peer))
        return cudaErrorInvalidDevice;
    if (!enabled[device_current()][peer])
        return cudaErrorPeerAccessNotEnabled;
    enabled[device_current()][peer] = false;
    return cudaSuccess;
}

const struct entry_point peer_entries[] = {
    ENTRY(cudaDeviceCanAccessPeer),
    ENTRY(cudaDeviceGetP2PAttribute),
    ENTRY(cudaDeviceEnablePeerAccess),
    ENTRY(cudaDeviceDisablePeerAccess),
    {0},
};
