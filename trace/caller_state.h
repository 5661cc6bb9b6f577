/* What warpcheck's work on one of the program's threads must leave as it found it. Meanwhile the
 * thread cannot be cancelled: our open() or write() would end it with our locks held. */
#ifndef TRACE_CALLER_STATE_H
#define TRACE_CALLER_STATE_H

#include <errno.h>
#include <pthread.h>

struct caller_state {
    int error_number;
    int cancel_state;
};

static inline struct caller_state caller_state_save(void)
{
    struct caller_state state = {.error_number = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancel_state);
    return state;
}

static inline void caller_state_restore(struct caller_state state)
{
    pthread_setcancelstate(state.cancel_state, NULL);
    errno = state.error_number;
}

#endif
