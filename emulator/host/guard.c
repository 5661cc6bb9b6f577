#include "emulator/host/guard.h"

#include <errno.h>
#include <linux/prctl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "emulator/host/device_pointers.h"
#include "emulator/host/pages.h"
#include "emulator/host/signals.h"
#include "emulator/host/system_calls.h"
#include "emulator/host/watches.h"
#include "emulator/runtime/calls.h"
#include "trace/caller_state.h"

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
static const char *why_never; /* what keeps every thread of this process from going on guard */

static const char *why_only_alone; /* what keeps a thread from it while there are others */
static _Atomic bool is_stopped;
/* Recorded outside signal handlers, by any thread's next call: the one that noted it may end. */
static const char *_Atomic why_unwatched;

static _Thread_local struct {
    struct post *post; /* NULL unless on guard */
    volatile unsigned call_depth;
    bool is_stepping;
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

static void note_unwatched(const char *why)
{
    if (why && watches_exist())
        why_unwatched = why;
}

static void stand_down(ucontext_t *context, const char *why)
{
    pages_heed_keys(context, false);
    note_unwatched(why);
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
        stand_down(context, "the program changed its signals, started or ended a thread, or "
                            "started a process, while it was pending");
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
    if (number == SIGTRAP && info->si_code == TRAP_TRACE && self.is_stepping) {
        context_set_stepping(context, false);
        self.is_stepping = false;
    } else if (number == SIGSYS && info->si_code == CODE_OF_DISPATCH) {
        take_system_call(info, context, &caught);
    } else {
        is_ours = number == SIGSEGV && take_fault(info, context, &caught);
    }
    struct sigaction programs = {0};
    if (!is_ours)
        programs = signals_programs_action(number);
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
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return false;
    bool has_tracer = false;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, "TracerPid:", strlen("TracerPid:")) == 0)
            has_tracer = strtol(line + strlen("TracerPid:"), NULL, 10) != 0;
    fclose(status);
    return has_tracer;
}

static void after_fork_in_child(void)
{
    watches_forget_in_child();
    signals_follow_child();
    why_unwatched = NULL;
}

void guard_start(void)
{
    const char *wanted = getenv(GUARD_VARIABLE);
    if (wanted && strcmp(wanted, "0") == 0)
        why_never = GUARD_VARIABLE " is 0";
    pthread_atfork(NULL, NULL, after_fork_in_child);
    pages_start();
    if (!pages_have_keys())
        why_only_alone = "there are several threads, and no protection keys to watch only one";
    else if (!why_never && !signals_follow_program(runtime_recorder))
        why_only_alone = "there are several threads, and their calls of sigaction cannot be seen";
}

/* From now on the post's selector decides whether this thread's system calls stop. NULL, or why
 * they cannot. */
static const char *start_dispatch(struct post *post)
{
    /* Only the C library's return from a signal handler always passes. */
    const void *restorer = signals_restorer();
    if (!restorer)
        return "another tool, such as ThreadSanitizer, stands between the program and its signals";
    if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, restorer, RESTORER_BYTES,
              &post->selector) != 0)
        return "this system cannot stop a thread's system calls, as Linux can from 5.11 on";
    return NULL;
}

/* NULL, or why it cannot. */
static const char *go_on_guard(void)
{
    /* Not sooner, as a debugger may be attached to a program that waits for it. */
    static bool has_looked;
    if (!has_looked && is_being_debugged())
        why_never = "a debugger would take the signals that watching needs";
    has_looked = true;
    if (why_never)
        return why_never;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    if (signals_are_blocked_in(&blocked))
        return "a thread blocks SIGSEGV, SIGSYS or SIGTRAP";
    if (!signals_have_room())
        return "a thread's alternate signal stack is too small";
    struct post *post = posts;
    while (post < posts + MOST_THREADS && post->is_taken)
        post++;
    if (post == posts + MOST_THREADS)
        return "too many threads had work pending";
    threads_on_guard++;
    /* Even if others are on guard: they may have slept while this one set new actions. */
    signals_borrow(on_signal);
    *post = (struct post){SYSCALL_DISPATCH_FILTER_ALLOW, true};
    self.post = post;
    why_never = start_dispatch(post);
    if (why_never)
        stand_down(NULL, NULL);
    return why_never;
}

static void record_unwatched(void)
{
    const char *why = why_unwatched ? atomic_exchange(&why_unwatched, NULL) : NULL;
    if (why)
        report_unwatched(why, "look at what the host touches before its next wait");
}

void guard_enter_call(void)
{
    if (self.call_depth++ > 0 || (!self.post && !watches_exist() && !why_unwatched))
        return;
    struct caller_state caller = caller_state_save();
    lock();
    lower(NULL);
    watches_unlock();
    record_unwatched();
    caller_state_restore(caller);
}

/* Whether this thread is to be on guard until its next call. */
static bool keeps_guard(void)
{
    /* The step may yet end, in a SIGTRAP, so nothing can be given back. */
    if (self.is_stepping) {
        note_unwatched("a signal handler did not return to the system call that it interrupted");
        return false;
    }
    /* A guard with nothing to watch stays until a system call, as a loop will soon need it. */
    if (is_stopped || (!watches_exist() && !self.post))
        stand_down(NULL, NULL);
    else if (!why_never && why_only_alone && !process_is_left_with_one_thread())
        stand_down(NULL, why_only_alone);
    else if (!self.post)
        note_unwatched(go_on_guard());
    return self.post != NULL;
}

void guard_leave_call(void)
{
    if (self.call_depth > 1 || (!self.post && !watches_exist())) {
        self.call_depth--;
        return;
    }
    struct caller_state caller = caller_state_save();
    lock();
    watches_prune();
    struct post *post = keeps_guard() ? self.post : NULL;
    if (post)
        watches_cover(true);
    watches_unlock();
    record_unwatched();
    caller_state_restore(caller);
    self.call_depth--;
    if (post)
        raise_guard(post, NULL);
}

void guard_stop(void)
{
    guard_enter_call();
    is_stopped = true;
    guard_leave_call();
}
