#include "emulator/runtime/modules.h"

#include <stdlib.h>

#include "emulator/runtime/allocations.h"
#include "emulator/runtime/device_code.h"
#include "emulator/runtime/h100.h"
#include "trace/kernel_names.h"
#include "trace/map.h"

/* Of a kernel with no cubin. This many never limit occupancy. */
#define ASSUMED_REGISTERS 32

/* A kernel or a variable. Its name lies in the program's image. */
struct symbol {
    struct symbol *next;
    const void *host_address;
    bool is_kernel;
    size_t managed_bytes; /* not 0: the host address is that of a pointer to the variable */
    struct function function;
};

struct module {
    void *wrapper; /* first, because a module's handle is a pointer to this */
    struct module *next;
    struct symbol *symbols;
    bool has_managed, managed_in_use;
    struct device_memory memory;
    struct allocation *allocations;
    struct device_code code;
    cudaError_t load_error;
};

static struct module *modules;
static struct map symbols_by_address;

static struct symbol *find_symbol(const void *host_address)
{
    const struct map_entry *entry =
        map_find(&symbols_by_address, &host_address, sizeof host_address);
    return entry ? entry->pointer : NULL;
}

/* The engine does not say which variable it is placing, so one __managed__ variable makes all of
 * its module's visible to the host. */
static uint64_t allocate_for_module(void *context, uint64_t size, uint64_t alignment)
{
    struct module *module = context;
    bool managed = module->has_managed && !module->code.engine;
    uint64_t slack = alignment > ALLOCATION_ALIGNMENT ? alignment : 0;
    if (size > H100_MEMORY_BYTES || slack > H100_MEMORY_BYTES)
        return 0;
    struct allocation *allocation =
        allocation_create(managed ? MEMORY_MANAGED : MEMORY_DEVICE, (size ? size : 1) + slack);
    if (!allocation)
        return 0;
    allocation->freeable = false;
    allocation->next_of_module = module->allocations;
    module->allocations = allocation;
    uint64_t start = allocation->span.start;
    return slack ? (start + slack - 1) / slack * slack : start;
}

/* If the module failed to load, the host still gets memory, and lives to see that error. */
static void point_to_managed(struct module *module, const struct symbol *symbol)
{
    uint64_t address, size;
    if (!module->code.engine ||
        !engine_module_variable(module->code.engine, symbol->function.name, &address, &size))
        address = allocate_for_module(module, symbol->managed_bytes, 1);
    *(void **)symbol->host_address = (void *)address;
}

static cudaError_t load(struct module *module)
{
    if (module->code.engine || module->load_error)
        return module->load_error;
    module->load_error = device_code_load(module->wrapper, &module->memory, &module->code);
    for (const struct symbol *symbol = module->symbols; symbol; symbol = symbol->next)
        if (symbol->managed_bytes)
            point_to_managed(module, symbol);
    module->managed_in_use = module->has_managed;
    return module->load_error;
}

static void unload(struct module *module)
{
    device_code_unload(&module->code);
    module->load_error = cudaSuccess;
    for (struct symbol *symbol = module->symbols; symbol; symbol = symbol->next)
        symbol->function.kernel = NULL;
    while (module->allocations) {
        struct allocation *allocation = module->allocations;
        module->allocations = allocation->next_of_module;
        /* A destructor that runs later may still read a __managed__ variable. */
        if (allocation->kind != MEMORY_MANAGED)
            allocation_destroy(allocation);
    }
}

struct function *function_registered(const void *stub)
{
    struct symbol *symbol = find_symbol(stub);
    return symbol && symbol->is_kernel ? &symbol->function : NULL;
}

static cudaError_t prepare(struct function *function)
{
    cudaError_t error = load(function->module);
    if (error)
        return error;
    const struct device_code *code = &function->module->code;
    function->kernel = engine_module_kernel(code->engine, function->name);
    if (!function->kernel) {
        report_gap(TRACE_GAP_EXECUTION, function->name, "the program's PTX does not hold it",
                   "build its source file with -arch=sm_90");
        return cudaErrorNoKernelImageForDevice;
    }
    function->info = engine_kernel_info(function->kernel);
    bool described = cubin_read_resources(&code->cubin, function->name, &function->resources);
    if (!described)
        function->resources = (struct cubin_resources){.registers = ASSUMED_REGISTERS,
                                                       .stack_bytes = function->info.local_bytes};
    function->resources_exact = described && code->cubin.architecture == H100_ARCHITECTURE;
    function->counted = kernel_is_selected(runtime_settings, function->name);
    function->most_dynamic_shared_bytes =
        H100_SHARED_BYTES_PER_BLOCK - (int)function->info.static_shared_bytes;
    function->shared_carve_out = -1;
    return cudaSuccess;
}

cudaError_t function_load(const void *stub, struct function **loaded)
{
    *loaded = function_registered(stub);
    if (!*loaded)
        return cudaErrorInvalidDeviceFunction;
    return (*loaded)->kernel ? cudaSuccess : prepare(*loaded);
}

/* The host's name for a __managed__ variable stands for the variable itself. */
static const struct symbol *find_managed(const void *address)
{
    for (const struct module *module = modules; module; module = module->next) {
        const struct symbol *symbol = module->managed_in_use ? module->symbols : NULL;
        for (; symbol; symbol = symbol->next)
            if (symbol->managed_bytes && *(void *const *)symbol->host_address == address)
                return symbol;
    }
    return NULL;
}

cudaError_t variable_load(const void *host_address, uint64_t *address, uint64_t *size)
{
    const struct symbol *symbol = find_symbol(host_address);
    if (!symbol)
        symbol = find_managed(host_address);
    if (!symbol || symbol->is_kernel)
        return cudaErrorInvalidSymbol;
    struct module *module = symbol->function.module;
    cudaError_t error = load(module);
    if (error)
        return error;
    bool found = engine_module_variable(module->code.engine, symbol->function.name, address, size);
    return found ? cudaSuccess : cudaErrorInvalidSymbol;
}

void modules_write_counts(void)
{
    for (struct module *module = modules; module; module = module->next)
        if (module->code.engine)
            engine_module_write_counts(module->code.engine, runtime_recorder);
}

void modules_unload(void)
{
    for (struct module *module = modules; module; module = module->next)
        unload(module);
}

void modules_restore_managed(void)
{
    for (struct module *module = modules; module; module = module->next)
        if (module->managed_in_use)
            load(module);
}

static void **register_fat_binary(void *wrapper)
{
    if (!runtime_lock())
        return NULL;
    struct module *module = calloc(1, sizeof *module);
    if (module) {
        module->wrapper = wrapper;
        module->memory = (struct device_memory){
            .context = module, .find = memory_find_span, .allocate = allocate_for_module};
        module->next = modules;
        modules = module;
    }
    runtime_unlock();
    return (void **)module;
}

static void register_fat_binary_end(void **handle)
{
    (void)handle;
}

static void unregister_fat_binary(void **handle)
{
    struct module *module = (struct module *)handle;
    if (!module || !runtime_lock())
        return;
    unload(module);
    while (module->symbols) {
        struct symbol *symbol = module->symbols;
        module->symbols = symbol->next;
        if (find_symbol(symbol->host_address) == symbol)
            map_remove(&symbols_by_address, &symbol->host_address, sizeof symbol->host_address);
        free(symbol);
    }
    struct module **link = &modules;
    while (*link != module)
        link = &(*link)->next;
    *link = module->next;
    free(module);
    runtime_unlock();
}

/* Several files may register one template's instance. The first is the last to be unloaded. */
static void add_symbol(void **handle, const char *name, struct symbol wanted)
{
    struct module *module = (struct module *)handle;
    if (!module || !runtime_lock())
        return;
    struct symbol *symbol = malloc(sizeof *symbol);
    if (symbol) {
        *symbol = wanted;
        symbol->function = (struct function){.module = module, .name = name};
        symbol->next = module->symbols;
        module->symbols = symbol;
        module->has_managed |= symbol->managed_bytes != 0;
        struct map_entry *entry =
            map_add(&symbols_by_address, &symbol->host_address, sizeof symbol->host_address);
        if (entry && !entry->pointer)
            entry->pointer = symbol;
    }
    runtime_unlock();
}

/* The entry points have further parameters, which these three do not need. */
static void register_function(void **handle, const char *stub, char *unused, const char *name)
{
    (void)unused;
    add_symbol(handle, name, (struct symbol){.host_address = stub, .is_kernel = true});
}

static void register_variable(void **handle, char *shadow, char *unused, const char *name)
{
    (void)unused;
    add_symbol(handle, name, (struct symbol){.host_address = shadow});
}

static void register_managed(void **handle, void **pointer, char *unused, const char *name,
                             int is_extern, size_t size)
{
    (void)unused;
    (void)is_extern;
    add_symbol(handle, name,
               (struct symbol){.host_address = pointer, .managed_bytes = size ? size : 1});
}

/* Called before the host first touches a __managed__ variable. */
static char init_module(void **handle)
{
    if (!handle || !runtime_lock())
        return 0;
    load((struct module *)handle);
    runtime_unlock();
    return 1;
}

const struct entry_point module_entries[] = {
    ENTRY_AS("__cudaRegisterFatBinary", register_fat_binary, 0),
    ENTRY_AS("__cudaRegisterFatBinaryEnd", register_fat_binary_end, 0),
    ENTRY_AS("__cudaUnregisterFatBinary", unregister_fat_binary, 0),
    ENTRY_AS("__cudaRegisterFunction", register_function, 0),
    ENTRY_AS("__cudaRegisterVar", register_variable, 0),
    ENTRY_AS("__cudaRegisterManagedVar", register_managed, 0),
    ENTRY_AS("__cudaInitModule", init_module, 0),
    {0},
};
