#include "emulator/host/guard.h"

#include <errno.h>
#include <linux/prctl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "emulator/host/device_pointers.h"
#include "emulator/host/pages.h"
#include "emulator/host/signals.h"
#include "emulator/host/system_calls.h"
#include "emulator/host/watches.h"

#define GUARD_VARIABLE "WARPCHECK_WATCH_HOST"
#define MOST_THREADS 256
/* About a second's worth. After that, the first harmless stop after a call ends the guard. */
#define MOST_STEPS 200000
#define CODE_OF_DISPATCH 2 /* SYS_USER_DISPATCH, which glibc does not name */
#define RESTORER_BYTES 16

/* The kernel reads a thread's selector at each system call, so it must outlive the thread. */
struct post {
    volatile char selector;
    bool is_taken;
};

/* All under watches_lock(). */
static struct post posts[MOST_THREADS];
static size_t threads_on_guard;
static uint64_t steps;
static bool is_stopped;

static _Thread_local struct {
    struct post *post; /* NULL unless on guard */
    volatile unsigned call_depth;
    bool is_stepping;
    const char *why_it_ended; /* to be recorded outside a signal handler */
} self;

static void lower(ucontext_t *context)
{
    pages_heed_keys(context, false);
    if (!pages_have_keys())
        watches_cover(false);
}

/* The pages are covered. Nothing of ours that follows it may make a system call. */
static void raise_guard(struct post *post, ucontext_t *context)
{
    pages_heed_keys(context, true);
    post->selector = SYSCALL_DISPATCH_FILTER_BLOCK;
}

static void lock(void)
{
    if (self.post)
        self.post->selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    watches_lock();
}

static void stand_down(ucontext_t *context, const char *why)
{
    pages_heed_keys(context, false);
    if (why && watches_exist())
        self.why_it_ended = why;
    if (!self.post)
        return;
    prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0);
    self.post->is_taken = false;
    self.post = NULL;
    if (--threads_on_guard == 0) {
        watches_cover(false);
        /* Another thread may be in a handler, with the mask that it had then, when pages are
         * covered again. So masks stay as they are, unless the program may be about to look. */
        signals_return(why || is_stopped || process_has_one_thread());
    }
}

/* Runs the interrupted instruction alone. */
static void step(ucontext_t *context)
{
    if (++steps > MOST_STEPS && !self.is_stepping) {
        stand_down(context, "the host's harmless accesses to the same pages, and its system calls, "
                            "took too long to follow");
        return;
    }
    lower(context);
    context_set_stepping(context, true);
    self.is_stepping = true;
}

/* Returns false if it is the program's own fault. */
static bool take_fault(const siginfo_t *info, ucontext_t *context, struct trace_host_access *caught)
{
    uint64_t address = (uintptr_t)info->si_addr;
    /* Another thread may have dropped the watch since, and then the access will now succeed. */
    bool is_ours = pages_have_keys() ? pages_key_caused(info)
                                     : info->si_code == SEGV_ACCERR && watches_are_on_page(address);
    if (!is_ours)
        return false;
    /* Keys stop any thread's signal handlers. */
    if (!self.post || self.is_stepping || self.call_depth) {
        lower(context);
        return true;
    }
    enum trace_use use = context_was_writing(context) ? TRACE_USE_WRITE : TRACE_USE_READ;
    if (watches_catch(range_of_bytes(address, 1, use), caught))
        stand_down(context, NULL);
    else
        step(context);
    return true;
}

static void take_system_call(const siginfo_t *info, ucontext_t *context,
                             struct trace_host_access *caught)
{
    system_call_catch(info->si_syscall, context, caught);
    context_repeat_system_call(context);
    if (!watches_exist() || system_call_ends_thread(info->si_syscall))
        stand_down(context, NULL);
    else if (system_call_upsets_guard(info->si_syscall, context))
        stand_down(context, "the program changed its signals, or started a thread or a process, "
                            "while it was pending");
    else
        step(context);
}

static void on_signal(int number, siginfo_t *info, void *interrupted)
{
    ucontext_t *context = interrupted;
    int saved_errno = errno;
    bool is_ours = true;
    struct trace_host_access caught = {0};
    lock();
    if (number == SIGTRAP && self.is_stepping && context_is_stepping(context)) {
        context_set_stepping(context, false);
        self.is_stepping = false;
    } else if (number == SIGSYS && info->si_code == CODE_OF_DISPATCH) {
        take_system_call(info, context, &caught);
    } else {
        is_ours = number == SIGSEGV && take_fault(info, context, &caught);
    }
    struct sigaction programs = signals_programs_action(number);
    if (!is_ours && self.post && !self.is_stepping && !self.call_depth)
        stand_down(context, "the program handled a fault of its own while it was pending");
    bool raises = self.post && !self.is_stepping && !self.call_depth;
    if (raises)
        watches_cover(true);
    watches_unlock();
    if (caught.kind)
        host_access_write(caught, context);
    if (raises)
        raise_guard(self.post, context);
    errno = saved_errno;
    if (!is_ours)
        signal_pass_on(&programs, info, context);
}

static bool is_being_debugged(void)
{
    static int tracer = -1;
    FILE *status = tracer < 0 ? fopen("/proc/self/status", "re") : NULL;
    char line[256];
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "TracerPid:", strlen("TracerPid:")) == 0)
            tracer = strtol(line + strlen("TracerPid:"), NULL, 10) != 0;
    if (status)
        fclose(status);
    return tracer > 0;
}

/* NULL, or why it cannot. */
static const char *go_on_guard(void)
{
    const char *wanted = getenv(GUARD_VARIABLE);
    if (wanted && strcmp(wanted, "0") == 0)
        return GUARD_VARIABLE " is 0";
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    if (signals_are_blocked_in(&blocked))
        return "a thread blocks SIGSEGV, SIGSYS or SIGTRAP";
    if (is_being_debugged())
        return "a debugger would take the signals that watching needs";
    struct post *post = posts;
    while (post < posts + MOST_THREADS && post->is_taken)
        post++;
    if (post == posts + MOST_THREADS)
        return "too many threads had work pending";
    if (threads_on_guard++ == 0)
        signals_borrow(on_signal);
    *post = (struct post){SYSCALL_DISPATCH_FILTER_ALLOW, true};
    self.post = post;
    /* Only the C library's return from a signal handler always passes. */
    struct sigaction ours;
    sigaction(SIGSYS, NULL, &ours);
    if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, ours.sa_restorer, RESTORER_BYTES,
              &post->selector) == 0)
        return NULL;
    stand_down(NULL, NULL);
    return "this system cannot stop a thread's system calls, as Linux can from 5.11 on";
}

static void record_why_it_ended(void)
{
    if (self.why_it_ended)
        report_unwatched(self.why_it_ended, "look at what the host touches before its next wait");
    self.why_it_ended = NULL;
}

void guard_enter_call(void)
{
    if (self.call_depth++ > 0 || (!self.post && !watches_exist() && !self.why_it_ended))
        return;
    int saved_errno = errno;
    lock();
    lower(NULL);
    watches_unlock();
    record_why_it_ended();
    errno = saved_errno;
}

void guard_leave_call(void)
{
    if (self.call_depth > 1 || self.is_stepping || (!self.post && !watches_exist())) {
        self.call_depth--;
        return;
    }
    int saved_errno = errno;
    lock();
    watches_prune();
    /* A guard with nothing to watch stays until a system call, as a loop will soon need it. */
    if (is_stopped || (!watches_exist() && !self.post))
        stand_down(NULL, NULL);
    else if (!pages_stop_this_thread_only())
        stand_down(NULL, "there are several threads, and no protection keys to watch only one");
    else if (!self.post)
        self.why_it_ended = go_on_guard();
    struct post *post = self.post;
    if (post)
        watches_cover(true);
    watches_unlock();
    record_why_it_ended();
    errno = saved_errno;
    self.call_depth--;
    if (post)
        raise_guard(post, NULL);
}

void guard_stop(void)
{
    guard_enter_call();
    __atomic_store_n(&is_stopped, true, __ATOMIC_RELAXED);
    guard_leave_call();
}
