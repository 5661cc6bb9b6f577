#include "emulator/cudart/registration.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "emulator/device/code_libraries.h"
#include "emulator/device/refusals.h"
#include "trace/kernel_names.h"

/* A kernel or a variable. Its name lies in the program's image. */
struct registered_symbol {
    struct registered_symbol *next;
    struct registered_module *module;
    const char *name;
    const void *host_address;
    bool is_kernel;
    size_t managed_bytes; /* not 0: the host address is that of a pointer to the variable */
    device_handle kernel; /* in the context that last asked */
};

struct registered_module {
    void *wrapper; /* first, because a module's handle is a pointer to this */
    struct code_library code;
    struct registered_module *next;
    struct registered_symbol *symbols;
    bool managed_in_use, has_kernels;
    enum code_rank rank;
};

static struct registered_module *modules;
static struct map symbols_by_address;

static struct registered_symbol *find_symbol(const void *host_address)
{
    const struct map_entry *entry =
        map_find(&symbols_by_address, &host_address, sizeof host_address);
    return entry ? entry->pointer : NULL;
}

/* If the module failed to load, the host still gets memory, and lives to see that error. */
static void point_to_managed(device_handle loaded, const struct registered_symbol *symbol)
{
    uint64_t address, size;
    if (module_variable(loaded, symbol->name, &address, &size))
        address = module_allocate(loaded, symbol->managed_bytes);
    *(void **)symbol->host_address = (void *)address;
}

static device_handle load(struct registered_module *module)
{
    device_handle loaded = code_library_loaded(&module->code, context_current());
    if (loaded)
        return loaded;
    loaded = code_library_module(&module->code, context_current());
    for (const struct registered_symbol *symbol = module->symbols; symbol; symbol = symbol->next)
        if (symbol->managed_bytes)
            point_to_managed(loaded, symbol);
    module->managed_in_use = module->code.has_managed;
    return loaded;
}

bool stub_is_registered(const void *stub)
{
    const struct registered_symbol *symbol = find_symbol(stub);
    return symbol && symbol->is_kernel;
}

/* A thread may still be at work when exit() takes the symbols away. */
static bool is_exiting(void)
{
    return __atomic_load_n(&platform.is_exiting, __ATOMIC_RELAXED);
}

cudaError_t stub_load(const void *stub, struct device_kernel **kernel)
{
    struct registered_symbol *symbol = find_symbol(stub);
    if (!symbol || !symbol->is_kernel) {
        cudaError_t error = kernel_find(stub, context_current(), kernel);
        if (error != cudaErrorInvalidResourceHandle)
            return error;
        if (is_exiting())
            return cudaErrorCudartUnloading;
        return refuse_mistake(cudaErrorInvalidDeviceFunction,
                              "pass the __global__ function itself, as host code names it, or a "
                              "function of a module that is still loaded",
                              "the address or handle is not that of a kernel");
    }
    *kernel = handle_find(HANDLE_KERNEL, symbol->kernel);
    if (*kernel && (*kernel)->context == context_current())
        return cudaSuccess;
    cudaError_t error = module_kernel(load(symbol->module), symbol->name, kernel);
    if (!error)
        symbol->kernel = (*kernel)->handle;
    if (error != cudaErrorSymbolNotFound)
        return error;
    char remedy[64];
    snprintf(remedy, sizeof remedy, "build its source file with -arch=sm_%u",
             platform.gpu->architecture);
    report_gap(TRACE_GAP_MENDABLE, symbol->name, "the program's PTX does not hold it", remedy);
    return cudaErrorNoKernelImageForDevice;
}

/* The host's name for a __managed__ variable stands for the variable itself. */
static const struct registered_symbol *find_managed(const void *address)
{
    for (const struct registered_module *module = modules; module; module = module->next) {
        const struct registered_symbol *symbol = module->managed_in_use ? module->symbols : NULL;
        for (; symbol; symbol = symbol->next)
            if (symbol->managed_bytes && *(void *const *)symbol->host_address == address)
                return symbol;
    }
    return NULL;
}

cudaError_t variable_load(const void *host_address, uint64_t *address, uint64_t *size)
{
    const struct registered_symbol *symbol = find_symbol(host_address);
    if (!symbol)
        symbol = find_managed(host_address);
    if (!symbol && is_exiting())
        return cudaErrorCudartUnloading;
    if (!symbol && allocation_at(host_address))
        return refuse_mistake(
            cudaErrorInvalidSymbol,
            "use cudaMemcpy for memory that has an address, as from cudaMalloc or "
            "cudaGetSymbolAddress",
            "the symbol is the address of memory, not a __device__ or __constant__ variable");
    if (!symbol || symbol->is_kernel)
        return refuse_mistake(
            cudaErrorInvalidSymbol,
            "pass the variable itself: no `&`, no quotes, no element or member (use the offset), "
            "and not through a parameter that copies it",
            "the symbol is not the start of a __device__ or __constant__ variable");
    cudaError_t error = module_variable(load(symbol->module), symbol->name, address, size);
    return error == cudaErrorSymbolNotFound ? cudaErrorInvalidSymbol : error;
}

void registration_restore_managed(void)
{
    for (struct registered_module *module = modules; module; module = module->next)
        if (module->managed_in_use)
            load(module);
}

static void **register_fat_binary(void *wrapper)
{
    /* Before our lock: dladdr takes the loader's, which a thread holds while the library that it is
     * opening registers its kernels. */
    Dl_info found;
    const char *file =
        dladdr(wrapper, &found) && found.dli_fname ? found.dli_fname : program_invocation_name;
    enum code_rank rank = gpu_choice_rank(wrapper);
    kernel_names_prepare();
    if (!platform_lock())
        return NULL;
    struct registered_module *module = calloc(1, sizeof *module);
    if (module) {
        module->wrapper = wrapper;
        module->code = (struct code_library){wrapper, .name = file};
        module->next = modules;
        modules = module;
        module->rank = rank;
        if (rank == CODE_OF_PROGRAM)
            gpu_choice_note(wrapper, CODE_WITHOUT_KERNELS);
    }
    platform_unlock();
    return (void **)module;
}

static void register_fat_binary_end(void **handle)
{
    (void)handle;
}

static void unregister_fat_binary(void **handle)
{
    struct registered_module *module = (struct registered_module *)handle;
    if (!module || !platform_lock())
        return;
    code_library_unload(&module->code);
    while (module->symbols) {
        struct registered_symbol *symbol = module->symbols;
        module->symbols = symbol->next;
        if (find_symbol(symbol->host_address) == symbol)
            map_remove(&symbols_by_address, &symbol->host_address, sizeof symbol->host_address);
        free(symbol);
    }
    struct registered_module **link = &modules;
    while (*link != module)
        link = &(*link)->next;
    *link = module->next;
    free(module);
    platform_unlock();
}

/* Several files may register one template's instance. The first is the last to be unloaded. */
static void add_symbol(void **handle, const char *name, const struct registered_symbol *wanted)
{
    struct registered_module *module = (struct registered_module *)handle;
    if (!module || !platform_lock())
        return;
    if (wanted->is_kernel && !module->has_kernels)
        gpu_choice_note(module->wrapper, module->rank);
    module->has_kernels |= wanted->is_kernel;
    struct registered_symbol *symbol = calloc(1, sizeof *symbol);
    if (symbol) {
        *symbol = *wanted;
        symbol->module = module;
        symbol->name = name;
        symbol->next = module->symbols;
        module->symbols = symbol;
        module->code.has_managed |= symbol->managed_bytes != 0;
        struct map_entry *entry =
            map_add(&symbols_by_address, &symbol->host_address, sizeof symbol->host_address);
        if (entry && !entry->pointer)
            entry->pointer = symbol;
    }
    platform_unlock();
}

/* The entry points have further parameters, which these three do not need. */
static void register_function(void **handle, const char *stub, char *unused, const char *name)
{
    (void)unused;
    add_symbol(handle, name, &(struct registered_symbol){.host_address = stub, .is_kernel = true});
}

static void register_variable(void **handle, char *shadow, char *unused, const char *name)
{
    (void)unused;
    add_symbol(handle, name, &(struct registered_symbol){.host_address = shadow});
}

static void register_managed(void **handle, void **pointer, char *unused, const char *name,
                             int is_extern, size_t size)
{
    (void)unused;
    (void)is_extern;
    add_symbol(
        handle, name,
        &(struct registered_symbol){.host_address = pointer, .managed_bytes = size ? size : 1});
}

/* Called before the host first touches a __managed__ variable. */
static char init_module(void **handle)
{
    if (!handle || !platform_lock())
        return 0;
    load((struct registered_module *)handle);
    platform_unlock();
    return 1;
}

EXPORT_AS("__cudaRegisterFatBinary", register_fat_binary, 0);
EXPORT_AS("__cudaRegisterFatBinaryEnd", register_fat_binary_end, 0);
EXPORT_AS("__cudaUnregisterFatBinary", unregister_fat_binary, 0);
EXPORT_AS("__cudaRegisterFunction", register_function, 0);
EXPORT_AS("__cudaRegisterVar", register_variable, 0);
EXPORT_AS("__cudaRegisterManagedVar", register_managed, 0);
EXPORT_AS("__cudaInitModule", init_module, 0);
