#ifndef EMULATOR_RUNTIME_STREAMS_H
#define EMULATOR_RUNTIME_STREAMS_H

#include "emulator/runtime/pending.h"

/* Where a stream or an event stands in a capture. It means nothing once that capture has ended. */
struct capture_point {
    uint64_t capture; /* its id, or 0 */
    const struct node_set *after;
};

struct stream {
    struct stream_order order;
    struct work_clock clock;
    struct capture_point captured;
    struct cudaAccessPolicyWindow window;
    int priority;
    enum cudaSynchronizationPolicy policy;
};

/* A null handle is the default stream of the call in progress. A stream may be destroyed whenever
 * the lock is dropped. */
cudaError_t stream_find(cudaStream_t handle, struct stream **stream);
/* Likewise, to queue work on it or wait for it, which a capture may forbid. */
cudaError_t stream_use(cudaStream_t handle, struct stream **stream);

/* The host waits until new work on the stream could start. */
cudaError_t stream_wait_for_turn(struct stream *stream);
/* The host waits for every device, as a blocking free does. */
cudaError_t streams_wait_for_all(void);

#endif
