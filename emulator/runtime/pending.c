#include "emulator/runtime/pending.h"

#include "emulator/runtime/devices.h"

/* For each device, what its legacy stream, its blocking streams and all of its streams follow. */
static struct work_clock legacy[MOST_DEVICES], blocking[MOST_DEVICES], all[MOST_DEVICES];
static struct work_clock over;
static uint64_t last_tick;

static void join(struct work_clock *clock, const struct work_clock *other)
{
    for (size_t lane = 0; lane < CLOCK_LANES; lane++)
        if (other->ticks[lane] > clock->ticks[lane])
            clock->ticks[lane] = other->ticks[lane];
}

void pending_follow(struct stream_order stream, struct work_clock *clock,
                    const struct work_clock *earlier)
{
    if (earlier)
        join(clock, earlier);
    if (stream.blocking) {
        join(clock, stream.is_legacy ? &blocking[stream.device] : &legacy[stream.device]);
        join(&blocking[stream.device], clock);
    }
    if (stream.is_legacy)
        legacy[stream.device] = *clock;
    join(&all[stream.device], clock);
}

struct work_mark pending_add(struct stream_order stream, struct work_clock *clock)
{
    struct work_mark mark = {stream.id % CLOCK_LANES, ++last_tick};
    clock->ticks[mark.lane] = mark.tick;
    pending_follow(stream, clock, NULL);
    return mark;
}

void pending_end(const struct work_clock *clock)
{
    for (size_t lane = 0; lane < CLOCK_LANES; lane++)
        if (clock->ticks[lane] > over.ticks[lane])
            __atomic_store_n(&over.ticks[lane], clock->ticks[lane], __ATOMIC_RELAXED);
}

void pending_end_device(int device)
{
    pending_end(&all[device]);
}

void pending_end_all(void)
{
    for (int device = 0; device < device_count(); device++)
        pending_end_device(device);
}

bool pending_is_over(struct work_mark mark)
{
    return mark.tick <= __atomic_load_n(&over.ticks[mark.lane], __ATOMIC_RELAXED);
}
