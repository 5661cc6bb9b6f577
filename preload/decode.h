/* The one decoder of calls, for arguments as a hook finds them or as CUPTI packs them. */
#ifndef PRELOAD_DECODE_H
#define PRELOAD_DECODE_H

#include "preload/call_kinds.h"
#include "preload/machine.h"

/* What decoding leaves for later: results that the call has yet to write, and the kernel's name. */
struct decoded {
    const uint64_t *object;
    const size_t *pitch;
    const void *kernel;
};

/* One of `arguments` and `packed` is given, or neither if they are unknown. */
void decode_inputs(const struct call_kind *kind, const struct arguments *arguments,
                   const void *packed, struct trace_call *call, struct decoded *decoded);

/* After a call that succeeded. */
void decode_outputs(const struct decoded *decoded, struct trace_call *call);

/* Whether calls of this row have a stream, and a size. */
bool decode_finds_stream(const struct call_row *row);
bool decode_finds_size(const struct call_row *row);

#endif
