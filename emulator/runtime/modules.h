/* The kernels and variables that a program registers. A module's PTX is loaded at its first use. */
#ifndef EMULATOR_RUNTIME_MODULES_H
#define EMULATOR_RUNTIME_MODULES_H

#include "emulator/engine.h"
#include "emulator/runtime/calls.h"
#include "emulator/runtime/cubin.h"

/* A kernel on one device. */
struct function {
    struct instance *instance;
    const char *name; /* mangled */

    /* The rest is valid once the function is loaded. */
    struct engine_kernel *kernel;
    struct engine_kernel_info info;
    struct cubin_resources resources;
    bool resources_exact; /* from a cubin for this device, not for another or a guess */
    bool counted;         /* selected by --kernel */
    int most_dynamic_shared_bytes;
    int shared_carve_out; /* percent, or -1 */
};

/* `stub` is the kernel's address on the host. NULL if nothing is registered there. */
struct function *function_registered(const void *stub, int device);
/* This and the next are for the current device. */
cudaError_t function_load(const void *stub, struct function **loaded);

/* `symbol` is the variable's address on the host. */
cudaError_t variable_load(const void *symbol, uint64_t *address, uint64_t *size);

void modules_write_counts(void);
void modules_unload(int device);
/* The host holds pointers to __managed__ variables, so they must exist again after a reset. */
void modules_restore_managed(void);

#endif
