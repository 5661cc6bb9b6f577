#ifndef EMULATOR_RUNTIME_EVENTS_H
#define EMULATOR_RUNTIME_EVENTS_H

#include "emulator/runtime/streams.h"

/* Outside any capture: the event stands for the stream's work so far, and the stream waits for the
 * event. `stamp_ticket`: if not 0, that work gives the event its time. */
cudaError_t event_record(cudaEvent_t handle, struct stream *stream, uint64_t stamp_ticket);
cudaError_t event_await(cudaEvent_t handle, struct stream *stream);

/* The work with this ticket has reached a record of the event. */
void event_stamp(cudaEvent_t handle, uint64_t ticket);

#endif
