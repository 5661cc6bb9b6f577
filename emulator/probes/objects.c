/* Names the variable or allocation behind an address. Only defects ask, so nothing here is fast. */
#include "emulator/probes/defects.h"

enum trace_space defect_space(enum ptx_space space)
{
    static const enum trace_space spaces[] = {
        [PTX_GENERIC] = TRACE_SPACE_GLOBAL, [PTX_GLOBAL] = TRACE_SPACE_GLOBAL,
        [PTX_SHARED] = TRACE_SPACE_SHARED,  [PTX_LOCAL] = TRACE_SPACE_LOCAL,
        [PTX_CONST] = TRACE_SPACE_CONSTANT, [PTX_PARAM] = TRACE_SPACE_PARAMETER,
    };
    return spaces[space];
}

static struct object shared_object(const struct launch *launch, uint64_t address)
{
    const struct engine_kernel *kernel = launch->kernel;
    for (size_t i = 0; i < kernel->shared_count; i++) {
        struct object object = shared_variable(launch, kernel->shared[i]);
        if (address - object.start < object.bytes)
            return object;
    }
    return (struct object){0};
}

struct object shared_variable(const struct launch *launch, const struct ptx_symbol *symbol)
{
    const struct map_entry *placed =
        map_find(&launch->kernel->shared_addresses, &symbol->number, sizeof symbol->number);
    return (struct object){placed->number,
                           symbol->is_defined ? symbol->variable.size
                                              : launch->request->dynamic_shared_bytes,
                           symbol->name};
}

static struct object global_object(const struct engine_module *module, uint64_t address)
{
    for (size_t i = 0; i < module->program.global_count; i++) {
        const struct ptx_symbol *symbol = module->program.globals[i];
        const struct ptx_variable *variable = &symbol->variable;
        if (symbol->kind == PTX_VARIABLE && variable->address &&
            address - variable->address < variable->size)
            return (struct object){variable->address, variable->size, symbol->name};
    }
    struct memory_span span;
    if (!module->memory.find(module->memory.context, address, &span))
        return (struct object){0};
    return (struct object){span.start, span.size, NULL};
}

struct object object_holding(const struct launch *launch, enum trace_space space, uint64_t address)
{
    if (space == TRACE_SPACE_SHARED)
        return shared_object(launch, address);
    if (space == TRACE_SPACE_GLOBAL || space == TRACE_SPACE_CONSTANT)
        return global_object(launch->kernel->module, address);
    return (struct object){0};
}
