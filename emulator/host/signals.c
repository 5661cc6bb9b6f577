#include "emulator/host/signals.h"

#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

void signal_borrow(int number, signal_handler *handler, struct sigaction *programs)
{
    sigaction(number, NULL, programs);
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
