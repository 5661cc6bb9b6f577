#include "emulator/host/signals.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

/* Recording an access takes about 8 KiB, below a signal's frame of up to 4. */
#define LEAST_STACK_BYTES 14000

static const int borrowed[] = {SIGSEGV, SIGSYS, SIGTRAP};
#define BORROWED_COUNT (sizeof borrowed / sizeof borrowed[0])

/* All under lock(). */
static struct sigaction programs_actions[NSIG];
static bool has_changed_mask[NSIG];
static signal_handler *borrower;
static bool borrows_signals, changes_masks;

static _Atomic pthread_t lock_holder;
static action_setter *undiverted_sigaction;
static pid_t followed_process;

/* Any handler may call sigaction, so none runs while this is held. The system calls are made
 * directly because we may be beneath a sanitizer's sigaction. Returns the mask to restore. */
static uint64_t lock(void)
{
    uint64_t all = UINT64_MAX, mask;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &mask, sizeof mask);
    for (pthread_t none = 0; !atomic_compare_exchange_strong(&lock_holder, &none, pthread_self());
         none = 0)
        syscall(SYS_sched_yield);
    return mask;
}

static void unlock(uint64_t mask)
{
    lock_holder = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

void signals_follow_child(void)
{
    lock_holder = 0;
    followed_process = getpid();
}

static struct sigaction action_in_place_of(const struct sigaction *programs,
                                           signal_handler *handler)
{
    struct sigaction ours = {.sa_sigaction = handler,
                             .sa_flags =
                                 SA_SIGINFO | (programs->sa_flags & (SA_ONSTACK | SA_RESTART))};
    sigfillset(&ours.sa_mask);
    return ours;
}

void signal_borrow(int number, signal_handler *handler, struct sigaction *programs)
{
    struct sigaction found;
    if (sigaction(number, NULL, &found) != 0 || found.sa_sigaction == handler)
        return;
    *programs = found;
    struct sigaction ours = action_in_place_of(programs, handler);
    sigaction(number, &ours, NULL);
}

static bool has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

void signal_pass_on(const struct sigaction *programs, siginfo_t *info, void *context)
{
    int number = info->si_signo;
    bool was_sent = info->si_code <= 0;
    if (programs->sa_handler == SIG_IGN && was_sent)
        return;
    const struct sigaction by_default = {.sa_handler = SIG_DFL};
    if (!has_handler(programs)) {
        (undiverted_sigaction ? undiverted_sigaction : sigaction)(number, &by_default, NULL);
        /* A bad access happens again on return, and then a core dump shows it. */
        if (was_sent || number != SIGSEGV)
            raise(number);
        return;
    }
    if (programs->sa_flags & SA_RESETHAND)
        sigaction(number, &by_default, NULL);
    sigset_t blocked;
    sigorset(&blocked, &((const ucontext_t *)context)->uc_sigmask, &programs->sa_mask);
    if (!(programs->sa_flags & SA_NODEFER))
        sigaddset(&blocked, number);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    if (programs->sa_flags & SA_SIGINFO)
        programs->sa_sigaction(number, info, context);
    else
        programs->sa_handler(number);
}

bool signals_have_room(void)
{
    stack_t alternate;
    return sigaltstack(NULL, &alternate) != 0 || alternate.ss_flags & SS_DISABLE ||
           alternate.ss_size >= LEAST_STACK_BYTES;
}

static bool is_borrowable(int number)
{
    for (size_t i = 0; i < BORROWED_COUNT; i++)
        if (number == borrowed[i])
            return true;
    return false;
}

bool signals_are_blocked_in(const sigset_t *mask)
{
    for (size_t i = 0; i < BORROWED_COUNT; i++)
        if (sigismember(mask, borrowed[i]))
            return true;
    return false;
}

/* Returns whether that changed anything. */
static bool unmask_borrowed(struct sigaction *action)
{
    if (!has_handler(action) || !signals_are_blocked_in(&action->sa_mask))
        return false;
    for (size_t i = 0; i < BORROWED_COUNT; i++)
        sigdelset(&action->sa_mask, borrowed[i]);
    return true;
}

void signals_borrow(signal_handler *handler)
{
    uint64_t mask = lock();
    borrower = handler;
    borrows_signals = changes_masks = true;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction found;
        if (is_borrowable(number)) {
            signal_borrow(number, handler, &programs_actions[number]);
        } else if (sigaction(number, NULL, &found) == 0) {
            struct sigaction changed = found;
            if (!unmask_borrowed(&changed))
                continue;
            programs_actions[number] = found;
            has_changed_mask[number] = true;
            sigaction(number, &changed, NULL);
        }
    }
    unlock(mask);
}

/* Not if the program has set another action unseen, or the system has reset it. */
static bool is_our_doing(int number, const struct sigaction *found)
{
    if (is_borrowable(number))
        return borrower && found->sa_sigaction == borrower;
    return has_changed_mask[number] && found->sa_handler == programs_actions[number].sa_handler;
}

static void restore(int number)
{
    struct sigaction found;
    if (sigaction(number, NULL, &found) == 0 && is_our_doing(number, &found))
        sigaction(number, &programs_actions[number], NULL);
    has_changed_mask[number] = false;
}

void signals_return(bool masks_too)
{
    uint64_t mask = lock();
    borrows_signals = false;
    changes_masks &= !masks_too;
    for (int number = 1; number < NSIG; number++)
        if (is_borrowable(number) || (masks_too && has_changed_mask[number]))
            restore(number);
    unlock(mask);
}

struct sigaction signals_programs_action(int number)
{
    uint64_t mask = lock();
    struct sigaction action = programs_actions[number];
    unlock(mask);
    return action;
}

const void *signals_restorer(void)
{
    struct sigaction ours = {0};
    uint64_t mask = lock();
    sigaction(SIGSYS, NULL, &ours);
    unlock(mask);
    return (const void *)(uintptr_t)ours.sa_restorer;
}

/* In one step, since a thread on guard may get a signal at any moment. */
static int exchange_action(int number, const struct sigaction *wanted, struct sigaction *former)
{
    struct sigaction actual = wanted ? *wanted : (struct sigaction){0};
    bool has_new_mask = false;
    if (!is_borrowable(number))
        has_new_mask = changes_masks && unmask_borrowed(&actual);
    else if (borrows_signals)
        actual = action_in_place_of(&actual, borrower);
    if (undiverted_sigaction(number, wanted ? &actual : NULL, former) != 0)
        return -1;
    if (is_our_doing(number, former))
        *former = programs_actions[number];
    if (wanted) {
        programs_actions[number] = *wanted;
        has_changed_mask[number] = has_new_mask;
    }
    return 0;
}

static int on_sigaction(int number, const struct sigaction *wanted, struct sigaction *former)
{
    /* A child of vfork has actions of its own, but shares our memory. */
    if (pthread_equal(lock_holder, pthread_self()) || getpid() != followed_process)
        return undiverted_sigaction(number, wanted, former);
    /* The program's memory may fault, which would be fatal under the lock. */
    struct sigaction copy = wanted ? *wanted : (struct sigaction){0}, found = {0};
    uint64_t mask = lock();
    int result = exchange_action(number, wanted ? &copy : NULL, &found);
    unlock(mask);
    if (result == 0 && former)
        *former = found;
    return result;
}

bool signals_follow_program(const struct recorder *recorder)
{
    followed_process = getpid();
    return recorder->divert_sigaction(on_sigaction, &undiverted_sigaction);
}
