#include "preload/variables.h"

#include <search.h>
#include <stdlib.h>

#include "preload/registry_lock.h"
#include "trace/map.h"

struct variable {
    uint64_t start, size;
    const char *name;
    struct variable *next_in_module;
};

static void *tree;
static struct map by_module;

/* Those that overlap compare equal. */
static int by_range(const void *left, const void *right)
{
    const struct variable *a = left;
    const struct variable *b = right;
    return (a->start >= b->start + b->size) - (b->start >= a->start + a->size);
}

void variables_register(const void *module, const void *shadow, size_t size, const char *name)
{
    struct variable *variable = size ? malloc(sizeof *variable) : NULL;
    if (!variable)
        return;
    *variable = (struct variable){(uintptr_t)shadow, size, name, NULL};
    registry_lock();
    struct map_entry *first = map_add(&by_module, &module, sizeof module);
    struct variable **node = first ? tsearch(variable, &tree, by_range) : NULL;
    if (node && *node == variable) {
        variable->next_in_module = first->pointer;
        first->pointer = variable;
    } else {
        free(variable);
    }
    registry_unlock();
}

void variables_forget(const void *module)
{
    registry_lock();
    const struct map_entry *first = map_find(&by_module, &module, sizeof module);
    for (struct variable *variable = first ? first->pointer : NULL, *next; variable;
         variable = next) {
        next = variable->next_in_module;
        tdelete(variable, &tree, by_range);
        free(variable);
    }
    map_remove(&by_module, &module, sizeof module);
    registry_unlock();
}

static const char *find_on_side(struct trace_call *call, uint64_t address, unsigned flag)
{
    const struct variable key = {.start = address, .size = 1};
    struct variable **node = call->flags & flag ? NULL : tfind(&key, &tree, by_range);
    if (!node)
        return NULL;
    call->flags |= flag;
    return (*node)->name;
}

const char *variables_find(struct trace_call *call)
{
    if (call->operation != TRACE_OP_COPY && call->operation != TRACE_OP_FILL)
        return NULL;
    registry_lock();
    const char *to = find_on_side(call, call->object, TRACE_CALL_TO_VARIABLE);
    const char *from = find_on_side(call, call->source, TRACE_CALL_FROM_VARIABLE);
    registry_unlock();
    return to ? to : from;
}
