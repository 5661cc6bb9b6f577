/* Whether earlier work is ordered before a stream's next, or before the host. This goes beyond the
 * waits that streams.h follows: whatever may have ordered it counts, so that no alarm is false. */
#ifndef REPORT_MODEL_ORDER_H
#define REPORT_MODEL_ORDER_H

#include "report/model/streams.h"

/* A `later` of NULL stands for the host. */
bool order_holds(const struct streams *streams, struct mark earlier, const struct stream *later);
void order_assume(struct streams *streams, struct mark earlier, struct stream *later);

/* Up to and including that call. */
void order_assume_all_over(struct streams *streams, uint64_t call);

#endif
