/* Modules and kernels, as the parts of the engine see them. */
#ifndef EMULATOR_ENGINE_MODULE_MODULE_H
#define EMULATOR_ENGINE_MODULE_MODULE_H

#include "emulator/engine/module/code.h"
#include "emulator/engine/module/heap.h"

/* Shortcuts that must change no finding, count or result. Tests turn each off and compare. */
enum fast_path {
    FAST_CELLS = 1 << 0,         /* races/cells.c */
    FAST_OWNERS = 1 << 1,        /* races/owners.c */
    FAST_MUTING = 1 << 2,        /* see access_mute() */
    FAST_LATE_ATOMICS = 1 << 3,  /* execute/late_atomics.h */
    FAST_COPIES = 1 << 4,        /* decode/copies.c */
    FAST_FOOTPRINTS = 1 << 5,    /* the maps of footprints/touched_bytes.h */
    FAST_COMPILED_CODE = 1 << 6, /* execute/compile.h */
    FAST_LONE_ACCESSES = 1 << 7, /* races/race_probe.c */
    FAST_DEFERRAL = 1 << 8,      /* races/shared_zones.c */
    FAST_SATURATION = 1 << 9,    /* see struct line */
    FAST_LOAD_GROUPS = 1 << 10,  /* see struct load_group */
};

struct engine_module {
    struct escape escape;
    struct engine_arena arena;
    struct ptx_program program;
    struct device_memory memory;
    const struct probe *const *probes;
    struct map kernels_by_name;
    struct engine_kernel *kernels;
    struct heap heap;
    unsigned disabled_fast_paths;
    uint64_t grid_workspace; /* for the grid barrier of cooperative launches */
};

/* A kernel has its own decoded copy of each function that it can reach, so shared addresses are
 * constants and every site belongs to one kernel. */
struct engine_kernel {
    struct engine_module *module;
    struct engine_kernel *next;
    const struct ptx_symbol *symbol;

    struct function **functions; /* the kernel comes first */
    size_t function_count;
    struct map functions_by_number;   /* of their symbols */
    const struct ptx_symbol **shared; /* its shared variables, by address */
    size_t shared_count;
    struct map shared_addresses; /* by symbol number */
    uint64_t static_shared_bytes;
    uint64_t dynamic_shared_address;

    bool has_written_resources;
    bool is_decoded;
    bool has_cluster_barrier;
    bool has_register_pool; /* setmaxnreg */
    struct probe_site **sites;
    size_t site_count;
    const struct basic_block **basic_blocks;
    size_t basic_block_count;
    struct compiled_code compiled;
    uint64_t launches;           /* in which the probes did not rest */
    struct probe_states *states; /* one for each probe */
    struct map repeats;          /* by a hash of the launch */
    bool has_rested;
    bool keeps_order; /* see launch_keep_order() */
    const struct dataflow *dataflow;
};

/* Finds the functions that the kernel can reach, and lays out their shared variables. */
void kernel_link(struct engine_kernel *kernel);
/* NULL if the kernel cannot reach a function at this address. */
struct function *kernel_function_at(const struct engine_kernel *kernel, uint64_t address);

static inline bool uses_fast_path(const struct engine_kernel *kernel, enum fast_path path)
{
    return !(kernel->module->disabled_fast_paths & path);
}

static inline uint64_t function_address(const struct ptx_symbol *symbol)
{
    return FUNCTION_WINDOW + symbol->number;
}

#endif
