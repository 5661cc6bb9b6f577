/* What depends on the processor: patching a function's entry, its calling convention, its ticks. */
#ifndef PRELOAD_MACHINE_H
#define PRELOAD_MACHINE_H

#include "preload/modules.h"
#include "trace/recorder.h"

/* A call's arguments, as the caller placed them. */
struct arguments {
    const uint64_t *registers;
    const uint64_t *stack;
};

struct argument_cursor {
    size_t registers;
    size_t stack_words;
};

/* The next argument, which is an integer, a pointer or a struct of those. */
const void *machine_next_argument(const struct arguments *arguments, struct argument_cursor *cursor,
                                  size_t size);

/* Calls a function with the same arguments, whatever its signature. */
uint64_t machine_call(runtime_function function, const struct arguments *arguments);

uintptr_t machine_return_address(const struct arguments *arguments);

/* Where a call leaves its return address, given the caller's stack pointer. */
uintptr_t machine_return_place(uintptr_t stack_pointer);

/* A counter that rises at a steady, unknown rate, and is cheap to read. */
uint64_t machine_ticks(void);

/* DWARF's number of the register. */
extern const int machine_frame_pointer;

struct patch {
    /* First, for the thunk. */
    uint64_t (*handler)(struct patch *patch, const struct arguments *arguments);
    runtime_function original; /* behaves as the function did before */
};

struct patcher;

/* NULL, with a reason, on failure. */
struct patcher *patcher_open(const struct module *module, size_t capacity, const char **why);
/* False if the function's first instructions cannot be moved. `patch` must last for ever. */
bool patcher_prepare(struct patcher *patcher, struct patch *patch, unsigned char *code);
/* Applies the prepared patches, all or none, and frees the patcher. */
bool patcher_commit(struct patcher *patcher);

bool machine_is_patched(const void *code);

#endif
