/* A PTX text: parsed, linked and decoded. It is not run, as it need not end. */
#include <stdlib.h>
#include <string.h>

#include "emulator/decode/decoder.h"
#include "tests/fuzz/fuzz.h"

enum {
    MEMORY_START = 1 << 20,
    MEMORY_BYTES = 1 << 20,
};

static unsigned char memory[MEMORY_BYTES];
static uint64_t used;

static bool find(void *context, uint64_t address, struct memory_span *span)
{
    (void)context;
    *span = (struct memory_span){.start = MEMORY_START, .size = used, .bytes = memory};
    return address - MEMORY_START < used;
}

static uint64_t allocate(void *context, uint64_t size, uint64_t alignment)
{
    (void)context, (void)alignment;
    if (size > MEMORY_BYTES - used)
        return 0;
    used += size;
    return MEMORY_START + used - size;
}

static void decode(void *kernel)
{
    decode_kernel(kernel);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *text = strndup((const char *)bytes, size);
    struct engine_error error;
    used = 0;
    struct engine_module *module =
        engine_module_load((const char *const[]){text}, 1,
                           &(struct device_memory){.find = find, .allocate = allocate}, &error);
    free(text);
    for (size_t i = 0; module && i < module->program.global_count; i++) {
        struct engine_kernel *kernel =
            engine_module_kernel(module, module->program.globals[i]->name);
        if (kernel && !kernel->is_decoded)
            escape_try(&module->escape, &error, decode, kernel);
    }
    engine_module_free(module);
    return 0;
}
