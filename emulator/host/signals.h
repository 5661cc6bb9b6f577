/* Borrowing a signal from the program, whose own action still gets whatever is not ours. */
#ifndef EMULATOR_HOST_SIGNALS_H
#define EMULATOR_HOST_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

#include "trace/recorder.h"

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* The handler runs with every signal blocked, on the stack that the program's would. */
void signal_borrow(int number, signal_handler *handler, struct sigaction *programs);

/* From such a handler: does what the program's action would have done. */
void signal_pass_on(const struct sigaction *programs, siginfo_t *info, void *context);

/* The same for SIGSEGV, SIGSYS and SIGTRAP together. They are also taken out of the masks of the
 * program's handlers, in which one would be fatal. Borrowing again takes in whatever actions the
 * program has set unseen since. */
void signals_borrow(signal_handler *handler);
void signals_return(bool masks_too);
struct sigaction signals_programs_action(int number);
bool signals_are_blocked_in(const sigset_t *mask);

/* The C library's code through which our handlers return; NULL if another tool hides it. */
const void *signals_restorer(void);

/* Lets one thread set and see its own actions while the signals are borrowed for another. Call it
 * while there is only one. False if the system does not allow it. */
bool signals_follow_program(const struct recorder *recorder);
/* In the child of a fork, which may use CUDA as its parent would. */
void signals_follow_child(void);

/* False if this thread has an alternate signal stack that our handlers might overflow. */
bool signals_have_room(void);

#endif
