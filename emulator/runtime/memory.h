#ifndef EMULATOR_RUNTIME_MEMORY_H
#define EMULATOR_RUNTIME_MEMORY_H

#include "emulator/runtime/allocations.h"
#include "emulator/runtime/calls.h"

/* What the allocating calls share. No bytes give a null pointer. */
cudaError_t memory_allocate(void **pointer, size_t size, enum memory_kind kind);
cudaError_t memory_allocate_on(int device, struct memory_account *account, void **pointer,
                               size_t size, enum memory_kind kind);

/* The allocation that starts there, if it is of one of two kinds and the program may free it. */
struct allocation *memory_freeable(const void *pointer, enum memory_kind kind,
                                   enum memory_kind other_kind);
/* Waits for the device, as every blocking free does. */
cudaError_t memory_wait_before_free(void);
/* Does that, then releases memory of one of two kinds. */
cudaError_t memory_release(void *pointer, enum memory_kind kind, enum memory_kind other_kind);

#endif
