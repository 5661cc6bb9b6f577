#include "emulator/runtime/modules.h"

#include <stdlib.h>
#include <sys/param.h>

#include "emulator/runtime/allocations.h"
#include "emulator/runtime/device_code.h"
#include "emulator/runtime/devices.h"
#include "emulator/runtime/h100.h"
#include "emulator/runtime/kernel_memory.h"
#include "trace/kernel_names.h"
#include "trace/map.h"

/* Of a kernel with no cubin. This many never limit occupancy. */
#define ASSUMED_REGISTERS 32

/* A kernel or a variable. Its name lies in the program's image. */
struct symbol {
    struct symbol *next;
    struct module *module;
    const char *name;
    const void *host_address;
    bool is_kernel;
    size_t managed_bytes;        /* not 0: the host address is that of a pointer to the variable */
    struct function functions[]; /* by device */
};

/* A module on one device. */
struct instance {
    struct module *module;
    int device;
    struct device_memory memory;
    struct allocation *allocations;
    struct device_code code;
    cudaError_t load_error;
};

struct module {
    void *wrapper; /* first, because a module's handle is a pointer to this */
    const char *file;
    struct module *next;
    struct symbol *symbols;
    bool has_managed, managed_in_use;
    struct instance instances[]; /* by device */
};

static struct module *modules;
static struct map symbols_by_address;

static struct symbol *find_symbol(const void *host_address)
{
    const struct map_entry *entry =
        map_find(&symbols_by_address, &host_address, sizeof host_address);
    return entry ? entry->pointer : NULL;
}

/* A __managed__ variable is one for all devices, so they share its module. */
static struct instance *instance_on(struct module *module, int device)
{
    return &module->instances[module->has_managed ? 0 : device];
}

/* The engine does not say which variable it is placing, so one __managed__ variable makes all of
 * its module's visible to the host. */
static uint64_t allocate_for_module(void *context, uint64_t size, uint64_t alignment)
{
    struct instance *instance = context;
    bool is_variable = !instance->code.engine;
    uint64_t slack = alignment > ALLOCATION_ALIGNMENT ? alignment : 0;
    if (size > H100_MEMORY_BYTES || slack > H100_MEMORY_BYTES)
        return 0;
    enum memory_kind kind =
        is_variable && instance->module->has_managed ? MEMORY_MANAGED : MEMORY_DEVICE;
    struct allocation *allocation =
        allocation_create_on(instance->device, NULL, kind, (size ? size : 1) + slack);
    if (!allocation)
        return 0;
    allocation->freeable = false;
    allocation->is_the_engines = !is_variable;
    allocation->next_of_module = instance->allocations;
    instance->allocations = allocation;
    uint64_t start = allocation->span.start;
    return slack ? roundup(start, slack) : start;
}

/* If the module failed to load, the host still gets memory, and lives to see that error. */
static void point_to_managed(struct instance *instance, const struct symbol *symbol)
{
    uint64_t address, size;
    if (!instance->code.engine ||
        !engine_module_variable(instance->code.engine, symbol->name, &address, &size))
        address = allocate_for_module(instance, symbol->managed_bytes, 1);
    *(void **)symbol->host_address = (void *)address;
}

static cudaError_t load(struct instance *instance)
{
    struct module *module = instance->module;
    if (instance->code.engine || instance->load_error)
        return instance->load_error;
    kernel_memory_begin(instance->device);
    instance->load_error =
        device_code_load(module->wrapper, module->file, &instance->memory, &instance->code);
    kernel_memory_end(NULL);
    for (const struct symbol *symbol = module->symbols; symbol; symbol = symbol->next)
        if (symbol->managed_bytes)
            point_to_managed(instance, symbol);
    module->managed_in_use = module->has_managed;
    return instance->load_error;
}

static void unload(struct instance *instance)
{
    device_code_unload(&instance->code);
    instance->load_error = cudaSuccess;
    for (struct symbol *symbol = instance->module->symbols; symbol; symbol = symbol->next)
        for (int device = 0; device < device_count(); device++)
            if (symbol->functions[device].instance == instance)
                symbol->functions[device].kernel = NULL;
    while (instance->allocations) {
        struct allocation *allocation = instance->allocations;
        instance->allocations = allocation->next_of_module;
        /* A destructor that runs later may still read a __managed__ variable. */
        if (allocation->kind != MEMORY_MANAGED)
            allocation_destroy(allocation);
    }
}

struct function *function_registered(const void *stub, int device)
{
    struct symbol *symbol = find_symbol(stub);
    if (!symbol || !symbol->is_kernel)
        return NULL;
    struct function *function = &symbol->functions[device];
    function->instance = instance_on(symbol->module, device);
    function->name = symbol->name;
    return function;
}

static cudaError_t prepare(struct function *function)
{
    cudaError_t error = load(function->instance);
    if (error)
        return error;
    const struct device_code *code = &function->instance->code;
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
    *loaded = function_registered(stub, device_current());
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
    struct instance *instance = instance_on(symbol->module, device_current());
    cudaError_t error = load(instance);
    if (error)
        return error;
    bool found = engine_module_variable(instance->code.engine, symbol->name, address, size);
    return found ? cudaSuccess : cudaErrorInvalidSymbol;
}

void modules_write_counts(void)
{
    for (struct module *module = modules; module; module = module->next)
        for (int device = 0; device < device_count(); device++)
            if (module->instances[device].code.engine)
                engine_module_write_counts(module->instances[device].code.engine, runtime_recorder);
}

void modules_unload(int device)
{
    for (struct module *module = modules; module; module = module->next)
        unload(&module->instances[device]);
}

void modules_restore_managed(void)
{
    for (struct module *module = modules; module; module = module->next)
        if (module->managed_in_use)
            load(instance_on(module, 0));
}

static void **register_fat_binary(void *wrapper)
{
    const char *file = device_code_file(wrapper);
    kernel_names_prepare();
    if (!runtime_lock())
        return NULL;
    struct module *module = calloc(1, sizeof *module + device_count() * sizeof(struct instance));
    if (module) {
        module->wrapper = wrapper;
        module->file = file;
        for (int device = 0; device < device_count(); device++) {
            struct instance *instance = &module->instances[device];
            *instance = (struct instance){module, device,
                                          .memory = {.context = instance,
                                                     .find = kernel_memory_find,
                                                     .allocate = allocate_for_module,
                                                     .identify = kernel_memory_identify}};
        }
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
    for (int device = 0; device < device_count(); device++)
        unload(&module->instances[device]);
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
static void add_symbol(void **handle, const char *name, const struct symbol *wanted)
{
    struct module *module = (struct module *)handle;
    if (!module || !runtime_lock())
        return;
    struct symbol *symbol = calloc(1, sizeof *symbol + device_count() * sizeof(struct function));
    if (symbol) {
        *symbol = *wanted;
        symbol->module = module;
        symbol->name = name;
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
    add_symbol(handle, name, &(struct symbol){.host_address = stub, .is_kernel = true});
}

static void register_variable(void **handle, char *shadow, char *unused, const char *name)
{
    (void)unused;
    add_symbol(handle, name, &(struct symbol){.host_address = shadow});
}

static void register_managed(void **handle, void **pointer, char *unused, const char *name,
                             int is_extern, size_t size)
{
    (void)unused;
    (void)is_extern;
    add_symbol(handle, name,
               &(struct symbol){.host_address = pointer, .managed_bytes = size ? size : 1});
}

/* Called before the host first touches a __managed__ variable. */
static char init_module(void **handle)
{
    if (!handle || !runtime_lock())
        return 0;
    load(instance_on((struct module *)handle, device_current()));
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
