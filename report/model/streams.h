/* Which work is pending on each stream. Work is pending from when it is queued until a wait orders
 * it before the host, whatever the timing was in this run. */
#ifndef REPORT_MODEL_STREAMS_H
#define REPORT_MODEL_STREAMS_H

#include "report/model/call.h"

/* A stream's work up to and including one call. The legacy stream's stands for that of the blocking
 * streams too, which keeps clocks short however many there are. */
struct mark {
    struct stream *stream;
    uint64_t call;
};

/* A vector clock that holds only what may still be pending, sorted by stream. */
typedef LIST(struct mark) work_clock;

struct stream {
    uint64_t device;
    bool is_legacy;
    bool is_blocking;             /* it and the legacy stream wait for each other */
    const struct stream *capture; /* where the capture that it is part of began */
    uint64_t queued;              /* the numbers of its latest work, and of the latest waited for */
    uint64_t done;
    const struct site *latest; /* queued its latest work */
    work_clock after;          /* its next work follows all this */
    uint64_t changed;          /* the call that last changed `after` */
    uint64_t placed;           /* its latest work, allocation or free */
    bool listed;               /* among the pending streams */
    struct stream *legacy;     /* of its device */
    uint64_t assumed_done;     /* see order.h */

    /* Only in a legacy stream. */
    work_clock of_blocking; /* the blocking streams' next work follows all this */
    uint64_t device_done;   /* the latest wait for the whole device */
};

enum {
    RETIRED_STREAMS = 32,
    GRAPH_CLOCKS = 61,
};

struct streams {
    struct map by_handle;
    struct map events;
    LIST(struct stream *) pending;
    LIST(struct stream *) all;
    /* Destroyed, though their work may be pending and marks point to them. Older ones are spare. */
    struct stream *retired[RETIRED_STREAMS];
    size_t retired_count;
    LIST(struct stream *) spare;
    work_clock graph_launches[GRAPH_CLOCKS]; /* by a hash of the executable graph */
    uint64_t latest_call;
    uint64_t all_assumed_done;
    bool has_several_devices;
    work_clock scratch;
    bool uses_others; /* any stream but the legacy one */
};

/* The stream that a call uses, or NULL. */
struct stream *streams_find(struct streams *streams, const struct trace_call *call);

static inline bool stream_is_capturing(const struct stream *stream)
{
    return stream && stream->capture;
}

void streams_follow(struct streams *streams, const struct call *call);

/* Counts the streams with pending work that new work on the legacy stream would wait for although
 * nothing asked it to, and gives the one that was used last. */
size_t streams_holding_up(const struct streams *streams, const struct stream *legacy,
                          const struct stream **latest);

/* The rest is for finding races, once the rules have seen a call and before streams_follow(). */

/* Gives the call's work its place on its stream, after all that it is ordered after. */
void streams_place(struct streams *streams, const struct call *call);
/* A node of the graph that the call launches records an event, or waits for one. */
void streams_follow_event(struct streams *streams, const struct call *call,
                          enum trace_operation operation, uint64_t event);
/* The stream's next work follows this. */
void streams_add_order(struct streams *streams, struct stream *stream, struct mark earlier);

void streams_free(struct streams *streams);

#endif
