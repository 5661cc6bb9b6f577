/* From what __cudaRegisterFatBinary is given to a module of the engine. */
#ifndef EMULATOR_RUNTIME_DEVICE_CODE_H
#define EMULATOR_RUNTIME_DEVICE_CODE_H

#include "emulator/engine.h"
#include "emulator/runtime/calls.h"
#include "emulator/runtime/fatbin.h"

struct device_code {
    struct engine_module *engine; /* NULL until loaded */
    struct fatbin_image cubin;    /* empty if there is none */
};

/* Never under the runtime's lock. This takes the loader's, which a thread holds while the library
 * that it is opening registers its kernels. */
const char *device_code_file(const void *wrapper);

/* Reports why, if it fails. */
cudaError_t device_code_load(const void *wrapper, const char *file,
                             const struct device_memory *memory, struct device_code *code);
/* Writes the counts that are still held back. */
void device_code_unload(struct device_code *code);

/* Reports the engine's error and returns the one that a GPU would give. */
cudaError_t report_engine_error(const char *what, const struct engine_error *error);

#endif
