/* The device's attributes, and struct cudaDeviceProp in the layouts of CUDA 12 and 13. */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/runtime/devices.h"
#include "emulator/runtime/h100.h"

#define PROPERTIES_BYTES_IN_12 1032
#define PROPERTIES_BYTES_IN_13 1008
#define LAST_ATTRIBUTE 147

enum field {
    INT,
    SIZE,
    INT_IN_12,
    INT_IN_13,
    NO_FIELD,
};

/* In the order of the struct's fields after totalGlobalMem. A number stands for an attribute that
 * not every toolkit names. Attributes that are not listed are 0. */
static const struct {
    int attribute;
    int value;
    enum field field;
} attributes[] = {
    {cudaDevAttrMaxSharedMemoryPerBlock, H100_SHARED_BYTES_PER_BLOCK, SIZE},
    {cudaDevAttrMaxRegistersPerBlock, H100_REGISTERS, INT},
    {cudaDevAttrWarpSize, H100_WARP_SIZE, INT},
    {cudaDevAttrMaxPitch, 2147483647, SIZE},
    {cudaDevAttrMaxThreadsPerBlock, H100_THREADS_PER_BLOCK, INT},
    {cudaDevAttrMaxBlockDimX, H100_THREADS_PER_BLOCK, INT},
    {cudaDevAttrMaxBlockDimY, H100_THREADS_PER_BLOCK, INT},
    {cudaDevAttrMaxBlockDimZ, H100_BLOCK_Z, INT},
    {cudaDevAttrMaxGridDimX, H100_GRID_X, INT},
    {cudaDevAttrMaxGridDimY, H100_GRID_YZ, INT},
    {cudaDevAttrMaxGridDimZ, H100_GRID_YZ, INT},
    {cudaDevAttrClockRate, 1980000, INT_IN_12},
    {cudaDevAttrTotalConstantMemory, 65536, SIZE},
    {cudaDevAttrComputeCapabilityMajor, H100_ARCHITECTURE / 10, INT},
    {cudaDevAttrComputeCapabilityMinor, H100_ARCHITECTURE % 10, INT},
    {cudaDevAttrTextureAlignment, 512, SIZE},
    {cudaDevAttrTexturePitchAlignment, H100_TEXTURE_PITCH_UNIT, SIZE},
    {cudaDevAttrGpuOverlap, 1, INT_IN_12},
    {cudaDevAttrMultiProcessorCount, H100_MULTIPROCESSORS, INT},
    {cudaDevAttrKernelExecTimeout, 0, INT_IN_12},
    {cudaDevAttrIntegrated, 0, INT},
    {cudaDevAttrCanMapHostMemory, 1, INT},
    {cudaDevAttrComputeMode, 0, INT_IN_12},
    {cudaDevAttrMaxTexture1DWidth, 131072, INT},
    {cudaDevAttrMaxTexture1DMipmappedWidth, 32768, INT},
    {cudaDevAttrMaxTexture1DLinearWidth, H100_LINEAR_TEXELS, INT_IN_12},
    {cudaDevAttrMaxTexture2DWidth, 131072, INT},
    {cudaDevAttrMaxTexture2DHeight, 65536, INT},
    {cudaDevAttrMaxTexture2DMipmappedWidth, 32768, INT},
    {cudaDevAttrMaxTexture2DMipmappedHeight, 32768, INT},
    {cudaDevAttrMaxTexture2DLinearWidth, 131072, INT},
    {cudaDevAttrMaxTexture2DLinearHeight, 65000, INT},
    {cudaDevAttrMaxTexture2DLinearPitch, 2097120, INT},
    {cudaDevAttrMaxTexture2DGatherWidth, 32768, INT},
    {cudaDevAttrMaxTexture2DGatherHeight, 32768, INT},
    {cudaDevAttrMaxTexture3DWidth, 16384, INT},
    {cudaDevAttrMaxTexture3DHeight, 16384, INT},
    {cudaDevAttrMaxTexture3DDepth, 16384, INT},
    {cudaDevAttrMaxTexture3DWidthAlt, 8192, INT},
    {cudaDevAttrMaxTexture3DHeightAlt, 8192, INT},
    {cudaDevAttrMaxTexture3DDepthAlt, 32768, INT},
    {cudaDevAttrMaxTextureCubemapWidth, 32768, INT},
    {cudaDevAttrMaxTexture1DLayeredWidth, 32768, INT},
    {cudaDevAttrMaxTexture1DLayeredLayers, 2048, INT},
    {cudaDevAttrMaxTexture2DLayeredWidth, 32768, INT},
    {cudaDevAttrMaxTexture2DLayeredHeight, 32768, INT},
    {cudaDevAttrMaxTexture2DLayeredLayers, 2048, INT},
    {cudaDevAttrMaxTextureCubemapLayeredWidth, 32768, INT},
    {cudaDevAttrMaxTextureCubemapLayeredLayers, 2046, INT},
    {cudaDevAttrMaxSurface1DWidth, 32768, INT},
    {cudaDevAttrMaxSurface2DWidth, 131072, INT},
    {cudaDevAttrMaxSurface2DHeight, 65536, INT},
    {cudaDevAttrMaxSurface3DWidth, 16384, INT},
    {cudaDevAttrMaxSurface3DHeight, 16384, INT},
    {cudaDevAttrMaxSurface3DDepth, 16384, INT},
    {cudaDevAttrMaxSurface1DLayeredWidth, 32768, INT},
    {cudaDevAttrMaxSurface1DLayeredLayers, 2048, INT},
    {cudaDevAttrMaxSurface2DLayeredWidth, 32768, INT},
    {cudaDevAttrMaxSurface2DLayeredHeight, 32768, INT},
    {cudaDevAttrMaxSurface2DLayeredLayers, 2048, INT},
    {cudaDevAttrMaxSurfaceCubemapWidth, 32768, INT},
    {cudaDevAttrMaxSurfaceCubemapLayeredWidth, 32768, INT},
    {cudaDevAttrMaxSurfaceCubemapLayeredLayers, 2046, INT},
    {cudaDevAttrSurfaceAlignment, 512, SIZE},
    {cudaDevAttrConcurrentKernels, 1, INT},
    {cudaDevAttrEccEnabled, 1, INT},
    {cudaDevAttrPciBusId, 0, INT},
    {cudaDevAttrPciDeviceId, 0, INT},
    {cudaDevAttrPciDomainId, 0, INT},
    {cudaDevAttrTccDriver, 0, INT},
    {cudaDevAttrAsyncEngineCount, 3, INT},
    {cudaDevAttrUnifiedAddressing, 1, INT},
    {cudaDevAttrMemoryClockRate, 2619000, INT_IN_12},
    {cudaDevAttrGlobalMemoryBusWidth, 5120, INT},
    {cudaDevAttrL2CacheSize, 52428800, INT},
    {cudaDevAttrMaxPersistingL2CacheSize, 32768000, INT},
    {cudaDevAttrMaxThreadsPerMultiProcessor, H100_THREADS, INT},
    {cudaDevAttrStreamPrioritiesSupported, 1, INT},
    {cudaDevAttrGlobalL1CacheSupported, 1, INT},
    {cudaDevAttrLocalL1CacheSupported, 1, INT},
    {cudaDevAttrMaxSharedMemoryPerMultiprocessor, H100_SHARED_BYTES, SIZE},
    {cudaDevAttrMaxRegistersPerMultiprocessor, H100_REGISTERS, INT},
    {cudaDevAttrManagedMemory, 1, INT},
    {cudaDevAttrIsMultiGpuBoard, 0, INT},
    {cudaDevAttrMultiGpuBoardGroupID, 0, INT},
    {cudaDevAttrHostNativeAtomicSupported, 0, INT},
    {cudaDevAttrSingleToDoublePrecisionPerfRatio, 2, INT_IN_12},
    {cudaDevAttrPageableMemoryAccess, 0, INT},
    {cudaDevAttrConcurrentManagedAccess, 1, INT},
    {cudaDevAttrComputePreemptionSupported, 1, INT},
    {cudaDevAttrCanUseHostPointerForRegisteredMem, 1, INT},
    {cudaDevAttrCooperativeLaunch, 1, INT},
    {96, 1, INT_IN_12}, /* cooperativeMultiDeviceLaunch */
    {cudaDevAttrMaxSharedMemoryPerBlockOptin, H100_OPT_IN_SHARED_BYTES, SIZE},
    {cudaDevAttrPageableMemoryAccessUsesHostPageTables, 0, INT},
    {cudaDevAttrDirectManagedMemAccessFromHost, 0, INT},
    {cudaDevAttrMaxBlocksPerMultiprocessor, H100_BLOCKS, INT},
    {cudaDevAttrMaxAccessPolicyWindowSize, H100_POLICY_WINDOW_BYTES, INT},
    {cudaDevAttrReservedSharedMemoryPerBlock, H100_RESERVED_SHARED_BYTES, SIZE},
    {cudaDevAttrHostRegisterSupported, 1, INT},
    {cudaDevAttrSparseCudaArraySupported, 1, INT},
    {cudaDevAttrHostRegisterReadOnlySupported, 1, INT},
    {cudaDevAttrTimelineSemaphoreInteropSupported, 1, INT},
    {cudaDevAttrMemoryPoolsSupported, 1, INT},
    {cudaDevAttrGPUDirectRDMASupported, 1, INT},
    {cudaDevAttrGPUDirectRDMAFlushWritesOptions, 1, INT},
    {cudaDevAttrGPUDirectRDMAWritesOrdering, 100, INT},
    {cudaDevAttrMemoryPoolSupportedHandleTypes, 9, INT},
    {cudaDevAttrDeferredMappingCudaArraySupported, 1, INT},
    {cudaDevAttrIpcEventSupport, 1, INT},
    {cudaDevAttrClusterLaunch, 1, INT},
    {129, 1, INT}, /* unifiedFunctionPointers */
    {cudaDevAttrNumaConfig, 0, INT_IN_13},
    {cudaDevAttrNumaId, -1, INT_IN_13},
    {cudaDevAttrMpsEnabled, 0, INT_IN_13},
    {cudaDevAttrHostNumaId, 0, INT_IN_13},
    {139, 0x233010de, INT_IN_13}, /* gpuPciDeviceID */
    {140, 0x16c110de, INT_IN_13}, /* gpuPciSubsystemID */
    {143, 0, INT_IN_13},          /* hostNumaMultinodeIpcSupported */
    {cudaDevAttrCanFlushRemoteWrites, 0, NO_FIELD},
    {cudaDevAttrMemSyncDomainCount, 4, NO_FIELD},
};

#define ATTRIBUTE_COUNT (sizeof attributes / sizeof attributes[0])

static int value_of(size_t row, int device)
{
    bool tells_apart = attributes[row].attribute == cudaDevAttrPciBusId ||
                       attributes[row].attribute == cudaDevAttrMultiGpuBoardGroupID;
    return tells_apart ? device : attributes[row].value;
}

static void append(unsigned char *properties, size_t *offset, const void *value, size_t size)
{
    *offset = roundup(*offset, size);
    memcpy(properties + *offset, value, size);
    *offset += size;
}

RUNTIME_CALL(get_properties, NEEDS_DRIVER, (void *properties, int device, int major_version),
             (properties, device, major_version))
{
    if (!properties)
        return cudaErrorInvalidValue;
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    memset(properties, 0, major_version == 12 ? PROPERTIES_BYTES_IN_12 : PROPERTIES_BYTES_IN_13);
    memcpy(properties, H100_NAME, sizeof H100_NAME);
    snprintf((char *)properties + offsetof(struct cudaDeviceProp, uuid), sizeof(cudaUUID_t),
             "warpcheck-cpu-%c", '0' + device);
    size_t offset = offsetof(struct cudaDeviceProp, totalGlobalMem);
    append(properties, &offset, &(size_t){H100_MEMORY_BYTES}, sizeof(size_t));
    for (size_t i = 0; i < ATTRIBUTE_COUNT; i++) {
        enum field field = attributes[i].field;
        if (field == SIZE)
            append(properties, &offset, &(size_t){attributes[i].value}, sizeof(size_t));
        else if (field == INT || field == (major_version == 12 ? INT_IN_12 : INT_IN_13))
            append(properties, &offset, &(int){value_of(i, device)}, sizeof(int));
    }
    return cudaSuccess;
}

static cudaError_t get_properties_12(void *properties, int device)
{
    return cpu_get_properties(properties, device, 12);
}

static cudaError_t get_properties_13(void *properties, int device)
{
    return cpu_get_properties(properties, device, 13);
}

RUNTIME_CALL(cudaDeviceGetAttribute, NEEDS_DRIVER,
             (int *value, enum cudaDeviceAttr attribute, int device), (value, attribute, device))
{
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    if (!value || attribute < 1 || (int)attribute > LAST_ATTRIBUTE)
        return cudaErrorInvalidValue;
    *value = 0;
    for (size_t i = 0; i < ATTRIBUTE_COUNT; i++)
        if (attributes[i].attribute == (int)attribute)
            *value = value_of(i, device);
    return cudaSuccess;
}

const struct entry_point property_entries[] = {
    ENTRY_AS("cudaGetDeviceProperties", get_properties_13, 13),
    ENTRY_AS("cudaGetDeviceProperties_v2", get_properties_12, 12),
    ENTRY(cudaDeviceGetAttribute),
    {0},
};
