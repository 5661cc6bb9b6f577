#include "report/model/order.h"

static bool is_over(const struct streams *streams, struct mark work)
{
    const struct stream *stream = work.stream;
    return work.call <= stream->done || work.call <= stream->assumed_done ||
           work.call <= streams->all_assumed_done || work.call <= stream->legacy->device_done ||
           (stream->is_blocking &&
            (work.call <= stream->legacy->done || work.call <= stream->legacy->assumed_done));
}

static uint64_t latest_of(const work_clock *clock, const struct stream *stream)
{
    size_t low = 0, high = clock->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (clock->items[middle].stream == stream)
            return clock->items[middle].call;
        if ((uintptr_t)clock->items[middle].stream < (uintptr_t)stream)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

bool order_holds(const struct streams *streams, struct mark earlier, const struct stream *later)
{
    const struct stream *stream = earlier.stream;
    if (stream == later || is_over(streams, earlier))
        return true;
    return later &&
           (earlier.call <= latest_of(&later->after, stream) ||
            (stream->is_blocking && earlier.call <= latest_of(&later->after, stream->legacy)));
}

static void assume_one(struct streams *streams, struct mark earlier, struct stream *later)
{
    if (later)
        streams_add_order(streams, later, earlier);
    else if (earlier.call > earlier.stream->assumed_done)
        earlier.stream->assumed_done = earlier.call;
}

void order_assume(struct streams *streams, struct mark earlier, struct stream *later)
{
    const work_clock *before = &earlier.stream->after;
    for (size_t i = 0; i < before->count; i++)
        if (before->items[i].call < earlier.call)
            assume_one(streams, before->items[i], later);
    assume_one(streams, earlier, later);
}

void order_assume_all_over(struct streams *streams, uint64_t call)
{
    streams->all_assumed_done = call;
}
