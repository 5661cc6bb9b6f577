#include "report/model/clocks.h"

#include <string.h>

#include "report/model/streams.h"

static bool sorts_before(const struct mark *mark, const struct stream *stream)
{
    return (uintptr_t)mark->stream < (uintptr_t)stream;
}

/* Where the stream's mark is, or belongs. */
static size_t position_of(const work_clock *clock, const struct stream *stream)
{
    size_t low = 0, high = clock->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (sorts_before(&clock->items[middle], stream))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t clock_at(const work_clock *clock, const struct stream *stream)
{
    size_t at = position_of(clock, stream);
    return at < clock->count && clock->items[at].stream == stream ? clock->items[at].call : 0;
}

void clock_advance(work_clock *clock, struct mark mark)
{
    size_t at = position_of(clock, mark.stream);
    if (at < clock->count && clock->items[at].stream == mark.stream) {
        clock->items[at].call = MAX(clock->items[at].call, mark.call);
        return;
    }
    LIST_ADD(*clock, mark);
    memmove(&clock->items[at + 1], &clock->items[at], (clock->count - 1 - at) * sizeof mark);
    clock->items[at] = mark;
}

void clock_merge(work_clock *clock, const work_clock *other, uint64_t before, work_clock *scratch)
{
    size_t most = clock->count + other->count;
    scratch->items = list_make_room(scratch->items, most, &scratch->capacity, sizeof(struct mark));
    struct mark *merged = scratch->items;
    for (size_t own = 0, next = 0; own < clock->count || next < other->count;) {
        bool has_own = own < clock->count, has_other = next < other->count;
        struct mark mark;
        if (has_own &&
            (!has_other || sorts_before(&clock->items[own], other->items[next].stream))) {
            mark = clock->items[own++];
        } else {
            mark = other->items[next++];
            if (mark.call >= before)
                mark.call = 0;
            if (has_own && clock->items[own].stream == mark.stream) {
                mark.call = MAX(mark.call, clock->items[own].call);
                own++;
            }
        }
        if (mark.call > stream_done(mark.stream))
            *merged++ = mark;
    }
    scratch->count = (size_t)(merged - scratch->items);
    const work_clock replaced = *clock;
    *clock = *scratch;
    *scratch = replaced;
}
