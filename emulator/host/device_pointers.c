#include "emulator/host/device_pointers.h"

#include <errno.h>

#include "emulator/host/pages.h"
#include "emulator/host/signals.h"
#include "emulator/runtime/calls.h"

static struct sigaction programs_action;

struct trace_host_access host_access_in(const struct allocation *allocation)
{
    static const enum trace_memory kinds[] = {[MEMORY_DEVICE] = TRACE_MEMORY_DEVICE,
                                              [MEMORY_MANAGED] = TRACE_MEMORY_MANAGED,
                                              [MEMORY_PINNED] = TRACE_MEMORY_PINNED,
                                              [MEMORY_REGISTERED] = TRACE_MEMORY_PINNED};
    if (!allocation)
        return (struct trace_host_access){0};
    return (struct trace_host_access){.memory = kinds[allocation->kind],
                                      .object_start = allocation->span.start,
                                      .object_bytes = allocation->span.size,
                                      .object_stack = allocation->stack};
}

void host_access_write(struct trace_host_access access, const ucontext_t *context)
{
    access.stack = runtime_recorder->interrupted_stack(context_instruction(context));
    runtime_recorder->write(TRACE_HOST_ACCESS, &access, sizeof access, NULL, 0);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number;
    /* The last guard went down between the fault and its delivery. */
    if (pages_key_caused(info)) {
        pages_heed_keys(context, false);
        return;
    }
    int saved_errno = errno;
    if (info->si_code > 0 && memory_is_for_devices((uintptr_t)info->si_addr)) {
        struct trace_host_access access = host_access_in(allocation_at(info->si_addr));
        access.kind = TRACE_HOST_TOUCHES_DEVICE_MEMORY;
        access.use = context_was_writing(context) ? TRACE_USE_WRITE : TRACE_USE_READ;
        access.address = (uintptr_t)info->si_addr;
        host_access_write(access, context);
    }
    errno = saved_errno;
    signal_pass_on(&programs_action, info, context);
}

void device_pointers_watch(void)
{
    signal_borrow(SIGSEGV, on_fault, &programs_action);
}
