/* The devices: choosing one, its settings, waiting for it and resetting it. */
#include "emulator/runtime/devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "emulator/runtime/allocations.h"
#include "emulator/runtime/capture.h"
#include "emulator/runtime/h100.h"
#include "emulator/runtime/handles.h"
#include "emulator/runtime/modules.h"

#define DRIVER_VERSION 13000
#define MOST_STACK_BYTES ((size_t)512 << 10)
#define MOST_L2_FETCH_BYTES 128
#define BUS_ID_FORMAT "0000:%02x:00.0"

static const size_t default_limits[] = {
    [cudaLimitStackSize] = 1024,           [cudaLimitPrintfFifoSize] = 8650752,
    [cudaLimitMallocHeapSize] = 8 << 20,   [cudaLimitDevRuntimePendingLaunchCount] = 2048,
    [cudaLimitMaxL2FetchGranularity] = 64, [cudaLimitPersistingL2CacheSize] = 9830400,
};

#define LIMIT_COUNT (sizeof default_limits / sizeof default_limits[0])

/* Only the heap's size changes how a kernel runs. The rest is for the program to read back. */
static struct device_settings {
    unsigned flags;
    enum cudaFuncCache cache;
    bool limit_is_set[LIMIT_COUNT];
    size_t limits[LIMIT_COUNT];
} chosen[MOST_DEVICES];

static int devices = 1;
static _Thread_local int current;

void devices_start(void)
{
    const char *wanted = getenv(DEVICES_VARIABLE);
    if (!wanted || !*wanted)
        return;
    char *end;
    long number = strtol(wanted, &end, 10);
    if (!*end && number >= 1 && number <= MOST_DEVICES)
        devices = (int)number;
    else
        runtime_recorder->say("%s must be a number from 1 to %d, not '%s'; there is one device",
                              DEVICES_VARIABLE, MOST_DEVICES, wanted);
}

int device_count(void)
{
    return devices;
}

bool device_exists(int device)
{
    return device >= 0 && device < devices;
}

int device_current(void)
{
    return current;
}

size_t device_limit(int device, enum cudaLimit limit)
{
    return chosen[device].limit_is_set[limit] ? chosen[device].limits[limit]
                                              : default_limits[limit];
}

RUNTIME_CALL(cudaGetDeviceCount, NEEDS_DRIVER, (int *count), (count))
{
    return call_answer(count, devices);
}

RUNTIME_CALL(cudaGetDevice, NEEDS_DRIVER, (int *device), (device))
{
    return call_answer(device, current);
}

RUNTIME_CALL(cudaDriverGetVersion, NEEDS_DRIVER, (int *version), (version))
{
    return call_answer(version, DRIVER_VERSION);
}

RUNTIME_CALL(cudaChooseDevice, NEEDS_DRIVER, (int *device, const struct cudaDeviceProp *wanted),
             (device, wanted))
{
    return wanted ? call_answer(device, 0) : cudaErrorInvalidValue;
}

RUNTIME_CALL(cudaSetDevice, NEEDS_DRIVER, (int device), (device))
{
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    current = device;
    return cudaSuccess;
}

static cudaError_t set_flags(int device, unsigned flags)
{
    unsigned schedule = flags & cudaDeviceScheduleMask;
    if (flags & ~cudaDeviceMask || schedule & (schedule - 1))
        return cudaErrorInvalidValue;
    chosen[device].flags = flags;
    return cudaSuccess;
}

RUNTIME_CALL(cudaSetDeviceFlags, NEEDS_DRIVER, (unsigned flags), (flags))
{
    return set_flags(current, flags);
}

RUNTIME_CALL(cudaGetDeviceFlags, NEEDS_DRIVER, (unsigned *flags), (flags))
{
    return call_answer((int *)flags, chosen[current].flags | cudaDeviceMapHost);
}

RUNTIME_CALL(cudaInitDevice, NEEDS_DRIVER, (int device, unsigned device_flags, unsigned flags),
             (device, device_flags, flags))
{
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    return flags & cudaInitDeviceFlagsAreValid ? set_flags(device, device_flags) : cudaSuccess;
}

RUNTIME_CALL(cudaDeviceSynchronize, NEEDS_CONTEXT, (void), ())
{
    cudaError_t error = capture_check_device_wait(current);
    if (error)
        return error;
    pending_end_device(current);
    return queue_wait_for_device(current);
}

RUNTIME_CALL(cudaDeviceReset, NEEDS_QUEUE, (void), ())
{
    while (!queue_is_empty())
        queue_wait_for_all();
    pending_end_all();
    captures_reset(current);
    modules_unload(current);
    allocations_reset(current);
    handles_reset(current);
    peers_reset(current);
    chosen[current] = (struct device_settings){0};
    modules_restore_managed();
    return cudaSuccess;
}

static cudaError_t check_limit(enum cudaLimit limit)
{
    if ((size_t)limit >= LIMIT_COUNT)
        return cudaErrorInvalidValue;
    return default_limits[limit] ? cudaSuccess : cudaErrorUnsupportedLimit;
}

RUNTIME_CALL(cudaDeviceGetLimit, NEEDS_CONTEXT, (size_t * value, enum cudaLimit limit),
             (value, limit))
{
    cudaError_t error = value ? check_limit(limit) : cudaErrorInvalidValue;
    if (!error)
        *value = device_limit(current, limit);
    return error;
}

RUNTIME_CALL(cudaDeviceSetLimit, NEEDS_CONTEXT, (enum cudaLimit limit, size_t value),
             (limit, value))
{
    cudaError_t error = check_limit(limit);
    if (error)
        return error;
    if ((limit == cudaLimitStackSize && value > MOST_STACK_BYTES) ||
        (limit == cudaLimitMaxL2FetchGranularity && value > MOST_L2_FETCH_BYTES))
        return cudaErrorInvalidValue;
    chosen[current].limit_is_set[limit] = true;
    chosen[current].limits[limit] = value;
    return cudaSuccess;
}

RUNTIME_CALL(cudaDeviceGetCacheConfig, NEEDS_CONTEXT, (enum cudaFuncCache * choice), (choice))
{
    return call_answer((int *)choice, chosen[current].cache);
}

RUNTIME_CALL(cudaDeviceSetCacheConfig, NEEDS_CONTEXT, (enum cudaFuncCache choice), (choice))
{
    if (choice > cudaFuncCachePreferEqual)
        return cudaErrorInvalidValue;
    chosen[current].cache = choice;
    return cudaSuccess;
}

RUNTIME_CALL(cudaDeviceGetSharedMemConfig, NEEDS_CONTEXT, (int *choice), (choice))
{
    return call_answer(choice, cudaSharedMemBankSizeFourByte);
}

RUNTIME_CALL(cudaDeviceSetSharedMemConfig, NEEDS_CONTEXT, (unsigned choice), (choice))
{
    return choice > cudaSharedMemBankSizeEightByte ? cudaErrorInvalidValue : cudaSuccess;
}

RUNTIME_CALL(cudaDeviceGetStreamPriorityRange, NEEDS_CONTEXT, (int *least, int *greatest),
             (least, greatest))
{
    call_answer(least, 0);
    call_answer(greatest, H100_GREATEST_PRIORITY);
    return cudaSuccess;
}

RUNTIME_CALL(cudaDeviceGetPCIBusId, NEEDS_DRIVER, (char *text, int size, int device),
             (text, size, device))
{
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    bool fits = text && size > 0 && snprintf(text, size, BUS_ID_FORMAT, device) < size;
    return fits ? cudaSuccess : cudaErrorInvalidValue;
}

RUNTIME_CALL(cudaDeviceGetByPCIBusId, NEEDS_DRIVER, (int *device, const char *text), (device, text))
{
    if (!text)
        return cudaErrorInvalidValue;
    for (int each = 0; each < devices; each++) {
        char id[32];
        snprintf(id, sizeof id, BUS_ID_FORMAT, each);
        if (strcasecmp(text, id) == 0)
            return call_answer(device, each);
    }
    return cudaErrorInvalidDevice;
}

/* There is no cache to reset and no profiler to steer. */
RUNTIME_CALL(no_effect, NEEDS_CONTEXT, (void), ())
{
    return cudaSuccess;
}

const struct entry_point device_entries[] = {
    ENTRY(cudaGetDeviceCount),
    ENTRY(cudaGetDevice),
    ENTRY(cudaDriverGetVersion),
    ENTRY(cudaChooseDevice),
    ENTRY(cudaSetDevice),
    ENTRY(cudaSetDeviceFlags),
    ENTRY(cudaGetDeviceFlags),
    ENTRY(cudaInitDevice),
    ENTRY(cudaDeviceSynchronize),
    ENTRY(cudaDeviceReset),
    ENTRY(cudaDeviceGetLimit),
    ENTRY(cudaDeviceSetLimit),
    ENTRY(cudaDeviceGetCacheConfig),
    ENTRY(cudaDeviceSetCacheConfig),
    ENTRY(cudaDeviceGetStreamPriorityRange),
    ENTRY(cudaDeviceGetPCIBusId),
    ENTRY(cudaDeviceGetByPCIBusId),
    ENTRY_AS("cudaDeviceGetSharedMemConfig", cpu_cudaDeviceGetSharedMemConfig, 0),
    ENTRY_AS("cudaDeviceSetSharedMemConfig", cpu_cudaDeviceSetSharedMemConfig, 0),
    ENTRY_AS("cudaCtxResetPersistingL2Cache", cpu_no_effect, 0),
    ENTRY_AS("cudaProfilerStart", cpu_no_effect, 0),
    ENTRY_AS("cudaProfilerStop", cpu_no_effect, 0),
    ENTRY_AS("cudaThreadSynchronize", cpu_cudaDeviceSynchronize, 12),
    ENTRY_AS("cudaThreadExit", cpu_cudaDeviceReset, 12),
    ENTRY_AS("cudaThreadGetLimit", cpu_cudaDeviceGetLimit, 12),
    ENTRY_AS("cudaThreadSetLimit", cpu_cudaDeviceSetLimit, 12),
    ENTRY_AS("cudaThreadGetCacheConfig", cpu_cudaDeviceGetCacheConfig, 12),
    ENTRY_AS("cudaThreadSetCacheConfig", cpu_cudaDeviceSetCacheConfig, 12),
    {0},
};
