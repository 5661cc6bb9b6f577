/* The host's own code touches device memory. It crashes, as on a GPU, but the trace says why. */
#ifndef EMULATOR_HOST_DEVICE_POINTERS_H
#define EMULATOR_HOST_DEVICE_POINTERS_H

#include "emulator/host/context.h"
#include "emulator/runtime/allocations.h"
#include "trace/footprints.h"

/* Once, at the first call. A handler that the program sets later takes the signal away. */
void device_pointers_watch(void);

/* For any TRACE_HOST_ACCESS. The allocation may be NULL. */
struct trace_host_access host_access_in(const struct allocation *allocation);
void host_access_write(struct trace_host_access access, const ucontext_t *context);

#endif
