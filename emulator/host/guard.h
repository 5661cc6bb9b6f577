/* Catches the host's code when it touches what pending work touches.
 *
 * Between two CUDA calls, while such work is pending, a thread is on guard: the work's pages fault
 * for it, and its system calls stop first, since the kernel would fail them on those pages. Either
 * way the instruction is judged, then run alone with the guard down. Whatever could upset this,
 * such as a change to signals or a new thread, ends the guard until the thread's next call. */
#ifndef EMULATOR_HOST_GUARD_H
#define EMULATOR_HOST_GUARD_H

/* Once, before the program starts threads. */
void guard_start(void);

/* Around every entry point, recording included. They nest. */
void guard_enter_call(void);
void guard_leave_call(void);

/* For good: the process is exiting. */
void guard_stop(void);

#endif
