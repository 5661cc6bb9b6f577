#include "emulator/host/signals.h"

#include <stddef.h>
#include <ucontext.h>

/* Recording an access takes about 8 KiB, below a signal's frame of up to 4. */
#define LEAST_STACK_BYTES 14000

static const int borrowed[] = {SIGSEGV, SIGSYS, SIGTRAP};
#define BORROWED_COUNT (sizeof borrowed / sizeof borrowed[0])

static struct sigaction programs_actions[NSIG];
static bool has_changed_mask[NSIG];
static signal_handler *borrower;

void signal_borrow(int number, signal_handler *handler, struct sigaction *programs)
{
    struct sigaction found;
    if (sigaction(number, NULL, &found) != 0 || found.sa_sigaction == handler)
        return;
    *programs = found;
    struct sigaction ours = {.sa_sigaction = handler,
                             .sa_flags =
                                 SA_SIGINFO | (programs->sa_flags & (SA_ONSTACK | SA_RESTART))};
    sigfillset(&ours.sa_mask);
    sigaction(number, &ours, NULL);
}

void signal_pass_on(const struct sigaction *programs, siginfo_t *info, void *context)
{
    int number = info->si_signo;
    bool was_sent = info->si_code <= 0;
    if (programs->sa_handler == SIG_IGN && was_sent)
        return;
    bool is_fatal = programs->sa_handler == SIG_DFL || programs->sa_handler == SIG_IGN;
    if (is_fatal || programs->sa_flags & SA_RESETHAND)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (is_fatal) {
        /* A bad access happens again on return, and then a core dump shows it. */
        if (was_sent || number != SIGSEGV)
            raise(number);
        return;
    }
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

bool signals_are_blocked_in(const sigset_t *mask)
{
    for (size_t i = 0; i < BORROWED_COUNT; i++)
        if (sigismember(mask, borrowed[i]))
            return true;
    return false;
}

void signals_borrow(signal_handler *handler)
{
    borrower = handler;
    for (size_t i = 0; i < BORROWED_COUNT; i++)
        signal_borrow(borrowed[i], handler, &programs_actions[borrowed[i]]);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) != 0 || action.sa_sigaction == handler ||
            action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
            !signals_are_blocked_in(&action.sa_mask))
            continue;
        programs_actions[number] = action;
        has_changed_mask[number] = true;
        for (size_t i = 0; i < BORROWED_COUNT; i++)
            sigdelset(&action.sa_mask, borrowed[i]);
        sigaction(number, &action, NULL);
    }
}

/* Unless the program has set another action meanwhile. */
static void restore(int number, signal_handler *expected)
{
    struct sigaction found;
    if (sigaction(number, NULL, &found) == 0 && found.sa_sigaction == expected)
        sigaction(number, &programs_actions[number], NULL);
}

void signals_return(bool masks_too)
{
    for (size_t i = 0; i < BORROWED_COUNT; i++)
        restore(borrowed[i], borrower);
    for (int number = 1; masks_too && number < NSIG; number++) {
        if (has_changed_mask[number])
            restore(number, programs_actions[number].sa_sigaction);
        has_changed_mask[number] = false;
    }
}

struct sigaction signals_programs_action(int number)
{
    return programs_actions[number];
}
