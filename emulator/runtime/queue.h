/* The order of work on streams. Work runs at once, on the caller's thread, unless it has to follow
 * a host function that has not returned. Host functions, and what waits behind them, run on a
 * helper thread. Everything here needs the lock; the waits drop it while they sleep. */
#ifndef EMULATOR_RUNTIME_QUEUE_H
#define EMULATOR_RUNTIME_QUEUE_H

#include "emulator/runtime/calls.h"

/* All that ordering needs to know of a stream. It outlives the stream. */
struct stream_order {
    uint64_t id;
    int device;
    bool blocking; /* ordered with its device's legacy stream */
    bool is_legacy;
};

/* The first member of a larger struct from malloc(). */
struct work {
    void (*run)(struct work *work);
    struct stream_order stream;
    uint64_t awaited;   /* the ticket of work on another stream that this follows, or 0 */
    bool host_function; /* run() drops the lock to call the program */
    uint64_t ticket;
    struct work *next;
};

bool queue_runs_at_once(const struct work *work);
/* Unless it fails, takes over the work and frees it once it has run. `ticket` may be NULL. */
cudaError_t queue_submit(struct work *work, uint64_t *ticket);
/* For the end of a call, when nothing is held that another thread could destroy meanwhile. */
void queue_wait_for_room(void);

bool queue_is_empty(void);
bool queue_holds_stream(struct stream_order stream);
bool queue_holds_ticket(uint64_t ticket);

/* Each returns the fault of an earlier kernel, if there was one. */
cudaError_t queue_wait_for_turn(struct stream_order stream);
cudaError_t queue_wait_for_stream(struct stream_order stream);
cudaError_t queue_wait_for_ticket(uint64_t ticket);
cudaError_t queue_wait_for_device(int device);
cudaError_t queue_wait_for_all(void);

/* The process is exiting: what is still queued never runs. */
void queue_stop(void);

#endif
