/* Stream capture: work that is queued becomes the nodes of a graph. A call that a capture forbids
 * also spoils it: it then refuses further work, and yields no graph. */
#ifndef EMULATOR_RUNTIME_CAPTURE_H
#define EMULATOR_RUNTIME_CAPTURE_H

#include "emulator/runtime/operations.h"

bool capture_is_open(struct capture_point point);

/* Takes over the operation, even if it fails. The stream's capture must be open. */
cudaError_t capture_add(struct stream *stream, struct operation operation);
/* The stream waits for an event that was recorded in a capture, and so becomes part of that. */
cudaError_t capture_join(struct stream *stream, struct capture_point event);
/* The stream is being destroyed. */
void capture_abandon(const struct stream *stream);

/* Each returns success if no capture stands in the way. */
cudaError_t capture_forbid(struct capture_point point, cudaError_t error);
cudaError_t capture_check_use(const struct stream *stream);
cudaError_t capture_check_device_wait(int device);
/* For calls such as cudaMalloc, which a graph would not repeat. */
cudaError_t capture_check_unsafe_call(void);

void captures_reset(int device);

#endif
