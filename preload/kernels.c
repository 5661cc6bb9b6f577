#include "preload/kernels.h"

#include <string.h>

#include "preload/registry_lock.h"
#include "trace/map.h"

static struct map names;   /* each name once, however often its library is loaded */
static struct map kernels; /* to keys of `names` */

void kernels_register(const void *function, const char *name)
{
    registry_lock();
    struct map_entry *copy = name ? map_add(&names, name, strlen(name)) : NULL;
    struct map_entry *kernel = copy ? map_add(&kernels, &function, sizeof function) : NULL;
    if (kernel)
        kernel->pointer = copy->key;
    registry_unlock();
}

void kernels_alias(const void *handle, const void *function)
{
    kernels_register(handle, kernels_name(function));
}

const char *kernels_name(const void *function_or_handle)
{
    registry_lock();
    struct map_entry *kernel = map_find(&kernels, &function_or_handle, sizeof function_or_handle);
    const char *name = kernel ? kernel->pointer : NULL;
    registry_unlock();
    return name;
}
