#include "emulator/host/system_calls.h"

#include <limits.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "emulator/host/watches.h"

/* Each takes its buffer, or its list of them, and then a count as its second and third argument. */
static const struct mover {
    long number;
    enum trace_use use;
    bool takes_a_list;
} movers[] = {
    {SYS_read, TRACE_USE_WRITE, false},     {SYS_write, TRACE_USE_READ, false},
    {SYS_pread64, TRACE_USE_WRITE, false},  {SYS_pwrite64, TRACE_USE_READ, false},
    {SYS_recvfrom, TRACE_USE_WRITE, false}, {SYS_sendto, TRACE_USE_READ, false},
    {SYS_readv, TRACE_USE_WRITE, true},     {SYS_writev, TRACE_USE_READ, true},
    {SYS_preadv, TRACE_USE_WRITE, true},    {SYS_pwritev, TRACE_USE_READ, true},
};

static void catch_buffer(struct iovec buffer, enum trace_use use, struct trace_host_access *caught)
{
    struct trace_range range = range_of_bytes((uintptr_t)buffer.iov_base, buffer.iov_len, use);
    if (trace_range_is_sound(&range) && watches_catch(range, caught))
        caught->in_system_call = true;
}

/* The list may be at a bad address, which is for the call itself to report. */
static void catch_list(struct iovec *list, uint64_t count, enum trace_use use,
                       struct trace_host_access *caught)
{
    struct iovec buffer;
    const struct iovec here = {&buffer, sizeof buffer};
    for (uint64_t i = 0; i < count && i < IOV_MAX; i++) {
        const struct iovec there = {list + i, sizeof buffer};
        if (process_vm_readv(getpid(), &here, 1, &there, 1, 0) != sizeof buffer)
            return;
        catch_buffer(buffer, use, caught);
    }
}

void system_call_catch(long number, const ucontext_t *context, struct trace_host_access *caught)
{
    void *address = (void *)context_system_call_argument(context, 1);
    uint64_t count = context_system_call_argument(context, 2);
    for (size_t i = 0; i < sizeof movers / sizeof movers[0]; i++) {
        if (movers[i].number == number && movers[i].takes_a_list)
            catch_list(address, count, movers[i].use, caught);
        else if (movers[i].number == number)
            catch_buffer((struct iovec){address, count}, movers[i].use, caught);
    }
}

/* Whether a call that may set the signal mask, for good or while it waits, is given one. */
static bool gives_mask(const ucontext_t *context, unsigned argument)
{
    return context_system_call_argument(context, argument) != 0;
}

bool system_call_upsets_guard(long number, const ucontext_t *context)
{
    switch (number) {
    case SYS_rt_sigprocmask:
        return gives_mask(context, 1);
    case SYS_ppoll:
        return gives_mask(context, 3);
    case SYS_epoll_pwait:
        return gives_mask(context, 4);
    case SYS_pselect6:
        return gives_mask(context, 5);
    case SYS_rt_sigsuspend:
    case SYS_rt_sigaction:
    case SYS_rt_sigreturn:
    case SYS_sigaltstack:
    case SYS_prctl:
    case SYS_seccomp:
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
    case SYS_vfork:
    case SYS_execve:
    case SYS_execveat:
        return true;
    default:
        return false;
    }
}

bool system_call_ends_thread(long number)
{
    return number == SYS_exit || number == SYS_exit_group;
}
