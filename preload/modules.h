/* The executable and shared libraries that are loaded. */
#ifndef PRELOAD_MODULES_H
#define PRELOAD_MODULES_H

#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#define LONGEST_BUILD_ID 64

struct module {
    const char *path; /* as the loader has it; valid while the module is loaded */
    bool is_program;
    uintptr_t bias;
    uintptr_t start, end;
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

struct module_changes {
    unsigned long long loads, unloads;
};

struct module_changes modules_changes(void);

/* For free(). */
struct module *modules_list(size_t *count);

bool modules_find(uintptr_t address, struct module *module);

/* The C library's own, where a sanitizer or a preloaded library may have taken the name. */
void *modules_libc_function(const char *name);

/* In hex; false if the module has none. */
bool module_build_id(const struct module *module, char hex[2 * LONGEST_BUILD_ID + 1]);

#endif
