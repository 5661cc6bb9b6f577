/* Kernel launches, in all their spellings. */
#include "emulator/runtime/launches.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/hazards/definedness.h"
#include "emulator/probes/profiles.h"
#include "emulator/runtime/device_code.h"
#include "emulator/runtime/devices.h"
#include "emulator/runtime/functions.h"
#include "emulator/runtime/h100.h"
#include "emulator/runtime/kernel_memory.h"

#define ARGUMENT_ALIGNMENT 16
#define MOST_NESTED_LAUNCHES 16
#define LAST_LAUNCH_ATTRIBUTE 16

struct configuration {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
};

/* The values follow their pointers. */
struct arguments {
    struct shared shared;
    _Alignas(ARGUMENT_ALIGNMENT) void *pointers[];
};

/* The arguments of a <<<>>> may launch kernels themselves. They may also throw, and then their
 * configuration is never taken: hence a ring, which forgets the oldest. */
static _Thread_local struct configuration configurations[MOST_NESTED_LAUNCHES];
static _Thread_local size_t configuration_count;

void **launch_arguments(const struct operation *operation)
{
    return ((struct arguments *)operation->shared)->pointers;
}

void launch_run(const struct operation *operation, struct footprint *footprint)
{
    const struct kernel_launch *kernel = &operation->kernel;
    const struct function *function = function_registered(kernel->stub, operation->device);
    if (!function || !function->kernel) {
        definedness_forget_all();
        report_gap(TRACE_GAP_KERNELS, "a kernel that was queued or kept in a graph",
                   "its module had been unloaded, by dlclose, cudaDeviceReset or the program's end",
                   "wait for the device, and destroy the graph, before that");
        return;
    }
    const struct engine_launch launch = {
        .grid = {kernel->grid.x, kernel->grid.y, kernel->grid.z},
        .block = {kernel->block.x, kernel->block.y, kernel->block.z},
        .dynamic_shared_bytes = kernel->shared_bytes,
        .arguments = launch_arguments(operation),
        .is_cooperative = kernel->cooperative,
        .heap_bytes = device_limit(operation->device, cudaLimitMallocHeapSize),
        .count = function->counted,
        .stack = operation->origin.stack,
        .settings = runtime_settings,
        .footprint = footprint,
    };
    struct engine_error error = {0};
    kernel_memory_begin(operation->device);
    if (!engine_run(function->kernel, &launch, runtime_recorder, &error))
        fault_raise(report_engine_error("the rest of a kernel and all later work", &error));
    kernel_memory_end(footprint);
}

static size_t argument_room(const struct function *function, size_t index)
{
    return roundup(engine_kernel_parameter_bytes(function->kernel, index), ARGUMENT_ALIGNMENT);
}

static struct shared *copy_arguments(const struct function *function, void **arguments)
{
    size_t count = function->info.parameter_count;
    size_t pointer_bytes = roundup(count * sizeof(void *), ARGUMENT_ALIGNMENT);
    size_t size = sizeof(struct arguments) + pointer_bytes;
    for (size_t i = 0; i < count; i++)
        size += argument_room(function, i);
    struct arguments *copy = malloc(size);
    if (!copy)
        return NULL;
    copy->shared = (struct shared){.references = 1};
    char *value = (char *)copy->pointers + pointer_bytes;
    for (size_t i = 0; i < count; i++) {
        memcpy(value, arguments[i], engine_kernel_parameter_bytes(function->kernel, i));
        copy->pointers[i] = value;
        value += argument_room(function, i);
    }
    return &copy->shared;
}

static bool within(dim3 shape, unsigned x, unsigned y, unsigned z)
{
    return shape.x && shape.y && shape.z && shape.x <= x && shape.y <= y && shape.z <= z;
}

static cudaError_t check_shape(const struct function *function, const struct kernel_launch *shape)
{
    dim3 grid = shape->grid, block = shape->block;
    if (!within(grid, H100_GRID_X, H100_GRID_YZ, H100_GRID_YZ) ||
        !within(block, H100_THREADS_PER_BLOCK, H100_THREADS_PER_BLOCK, H100_BLOCK_Z))
        return cudaErrorInvalidConfiguration;
    unsigned threads = block.x * block.y * block.z;
    if (threads > H100_THREADS_PER_BLOCK)
        return cudaErrorInvalidConfiguration;
    if (function->info.max_threads && threads > function->info.max_threads)
        return cudaErrorInvalidValue;
    if (shape->shared_bytes > (size_t)function->most_dynamic_shared_bytes)
        return cudaErrorInvalidValue;
    /* Another chip's register count is no reason to refuse. */
    if (function->resources_exact && threads > function_threads_by_registers(function))
        return cudaErrorLaunchOutOfResources;
    uint64_t resident =
        (uint64_t)function_occupancy(function, threads, shape->shared_bytes) * H100_MULTIPROCESSORS;
    if (shape->cooperative && (uint64_t)grid.x * grid.y * grid.z > resident)
        return cudaErrorCooperativeLaunchTooLarge;
    return cudaSuccess;
}

cudaError_t launch_prepare(struct operation *operation, void **arguments)
{
    struct function *function;
    cudaError_t error = function_load(operation->kernel.stub, &function);
    if (error)
        return error;
    kernel_write_resources(function->kernel, function->resources.registers,
                           function->resources.stack_bytes, function->resources_exact,
                           runtime_recorder);
    error = check_shape(function, &operation->kernel);
    if (error)
        return error;
    for (size_t i = 0; i < function->info.parameter_count; i++)
        if (!arguments || !arguments[i])
            return cudaErrorInvalidValue;
    if (!operation->origin.kernel)
        operation->origin.kernel = runtime_recorder->text(function->name);
    operation->shared = copy_arguments(function, arguments);
    return operation->shared ? cudaSuccess : cudaErrorMemoryAllocation;
}

static cudaError_t launch(struct kernel_launch kernel, void **arguments, cudaStream_t on)
{
    struct operation operation = operation_new(cudaGraphNodeTypeKernel);
    operation.kernel = kernel;
    struct stream *stream;
    cudaError_t error = stream_use(on, &stream);
    if (!error && stream->order.device != operation.device)
        error = cudaErrorInvalidResourceHandle;
    if (!error)
        error = launch_prepare(&operation, arguments);
    return error ? error : operation_submit(stream, operation);
}

RUNTIME_CALL(cudaLaunchKernel, NEEDS_CONTEXT,
             (const void *stub, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
              cudaStream_t stream),
             (stub, grid, block, arguments, shared_bytes, stream))
{
    return launch((struct kernel_launch){stub, grid, block, shared_bytes, false}, arguments,
                  stream);
}

RUNTIME_CALL(cudaLaunchCooperativeKernel, NEEDS_CONTEXT,
             (const void *stub, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
              cudaStream_t stream),
             (stub, grid, block, arguments, shared_bytes, stream))
{
    return launch((struct kernel_launch){stub, grid, block, shared_bytes, true}, arguments, stream);
}

cudaError_t launch_apply_attribute(struct kernel_launch *kernel, cudaLaunchAttributeID id,
                                   const cudaLaunchAttributeValue *value)
{
    switch (id) {
    case cudaLaunchAttributeCooperative:
        kernel->cooperative = value->cooperative;
        return cudaSuccess;
    case cudaLaunchAttributeClusterDimension:
        if (value->clusterDim.x <= 1 && value->clusterDim.y <= 1 && value->clusterDim.z <= 1)
            return cudaSuccess;
        return report_unsupported("a launch in thread block clusters");
    case cudaLaunchAttributeProgrammaticEvent:
    case cudaLaunchAttributeLaunchCompletionEvent:
        return report_unsupported("a launch that records an event");
    default:
        /* The others are hints about speed. */
        return (unsigned)id <= LAST_LAUNCH_ATTRIBUTE ? cudaSuccess : cudaErrorInvalidValue;
    }
}

RUNTIME_CALL(cudaLaunchKernelExC, NEEDS_CONTEXT,
             (const cudaLaunchConfig_t *config, const void *stub, void **arguments),
             (config, stub, arguments))
{
    if (!config || (config->numAttrs && !config->attrs))
        return cudaErrorInvalidValue;
    struct kernel_launch kernel = {stub, config->gridDim, config->blockDim,
                                   config->dynamicSmemBytes, false};
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const cudaLaunchAttribute *attribute = &config->attrs[i];
        cudaError_t error = launch_apply_attribute(&kernel, attribute->id, &attribute->val);
        if (error)
            return error;
    }
    return launch(kernel, arguments, config->stream);
}

static unsigned push_configuration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
{
    configurations[configuration_count++ % MOST_NESTED_LAUNCHES] =
        (struct configuration){grid, block, shared_bytes, stream};
    return 0;
}

RUNTIME_CALL(missing_configuration, NEEDS_DRIVER, (void), ())
{
    return cudaErrorMissingConfiguration;
}

static cudaError_t pop_configuration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                     cudaStream_t *stream)
{
    if (configuration_count == 0)
        return cpu_missing_configuration();
    const struct configuration *top = &configurations[--configuration_count % MOST_NESTED_LAUNCHES];
    *grid = top->grid;
    *block = top->block;
    *shared_bytes = top->shared_bytes;
    *stream = top->stream;
    return cudaSuccess;
}

/* A stub asks only once and keeps the answer, so this must not fail; the launch does the checks. */
static cudaError_t get_kernel(const void **kernel, const void *stub)
{
    *kernel = stub;
    return cudaSuccess;
}

const struct entry_point launch_entries[] = {
    ENTRY(cudaLaunchKernel),
    ENTRY(cudaLaunchCooperativeKernel),
    ENTRY(cudaLaunchKernelExC),
    ENTRY_AS("__cudaLaunchKernel", cpu_cudaLaunchKernel, 0),
    ENTRY_AS("__cudaPushCallConfiguration", push_configuration, 0),
    ENTRY_AS("__cudaPopCallConfiguration", pop_configuration, 0),
    ENTRY_AS("__cudaGetKernel", get_kernel, 0),
    {0},
};
