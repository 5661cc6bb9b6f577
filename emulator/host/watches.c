#include "emulator/host/watches.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "emulator/host/device_pointers.h"
#include "emulator/host/pages.h"

#define MOST_WATCHES 1024
/* Without keys, every call uncovers and covers each of them. */
#define MOST_WATCHES_WITHOUT_KEYS 64

struct watch {
    struct trace_range range;
    uintptr_t start, end; /* its pages */
    struct work_mark mark;
    struct trace_host_access record; /* its allocation and its work */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local volatile unsigned lock_depth;
static struct watch watches[MOST_WATCHES]; /* oldest first */
static size_t count;
static bool are_covered;

void watches_lock(void)
{
    if (lock_depth++ == 0)
        pthread_mutex_lock(&lock);
}

void watches_unlock(void)
{
    if (lock_depth == 1)
        pthread_mutex_unlock(&lock);
    lock_depth--;
}

bool watches_exist(void)
{
    return __atomic_load_n(&count, __ATOMIC_RELAXED) != 0;
}

void report_unwatched(const char *why, const char *remedy)
{
    runtime_recorder->gap(TRACE_GAP_DETAIL, "missing-sync for some pending work", why, remedy);
}

static enum cover cover_for(const struct watch *watch)
{
    return trace_use_may_write(watch->range.use) ? COVER_ALL : COVER_WRITES;
}

/* The stronger cover goes on last, because watches share pages. */
static void cover_between(uintptr_t start, uintptr_t end, enum cover weakest)
{
    for (enum cover cover = weakest; are_covered && cover <= COVER_ALL; cover++)
        for (const struct watch *watch = watches; watch < watches + count; watch++)
            if (cover_for(watch) == cover)
                pages_cover(MAX(start, watch->start), MIN(end, watch->end), cover);
}

void watches_cover(bool is_covered)
{
    if (is_covered == are_covered)
        return;
    /* Midway they count as covered, for a signal handler that touches one. */
    are_covered = true;
    if (is_covered)
        cover_between(0, UINTPTR_MAX, COVER_WRITES);
    for (size_t i = 0; !is_covered && i < count; i++)
        pages_cover(watches[i].start, watches[i].end, COVER_NONE);
    are_covered = is_covered;
}

static void drop_where(bool (*is_dropped)(const struct watch *, uint64_t), uint64_t argument)
{
    uintptr_t start = UINTPTR_MAX, end = 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const struct watch *watch = &watches[i];
        if (is_dropped(watch, argument)) {
            start = MIN(start, watch->start);
            end = MAX(end, watch->end);
            if (are_covered)
                pages_cover(watch->start, watch->end, COVER_NONE);
        } else if (kept++ != i) {
            watches[kept - 1] = *watch;
        }
    }
    __atomic_store_n(&count, kept, __ATOMIC_RELAXED);
    if (start < end)
        cover_between(start, end, COVER_WRITES);
}

static bool is_over(const struct watch *watch, uint64_t unused)
{
    (void)unused;
    return pending_is_over(watch->mark);
}

static bool is_in_allocation(const struct watch *watch, uint64_t start)
{
    return watch->record.object_start == start;
}

static bool is_no_later(const struct watch *watch, uint64_t tick)
{
    return watch->mark.tick <= tick;
}

static bool is_this_one(const struct watch *watch, uint64_t index)
{
    return watch == &watches[index];
}

void watches_forget_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    drop_where(is_no_later, UINT64_MAX);
}

void watches_prune(void)
{
    drop_where(is_over, 0);
}

void watches_forget(const struct allocation *allocation)
{
    watches_lock();
    drop_where(is_in_allocation, allocation->span.start);
    watches_unlock();
}

/* Returns false if older ones had to go. */
static bool add(struct watch added)
{
    for (struct watch *watch = watches; watch < watches + count; watch++) {
        if (watch->mark.lane == added.mark.lane &&
            memcmp(&watch->range, &added.range, sizeof added.range) == 0) {
            *watch = added;
            return true;
        }
    }
    size_t most = pages_have_keys() ? MOST_WATCHES : MOST_WATCHES_WITHOUT_KEYS;
    if (count == most)
        watches_prune();
    bool has_room = count < most;
    if (!has_room)
        drop_where(is_no_later, watches[count / 2].mark.tick);
    watches[count] = added;
    __atomic_store_n(&count, count + 1, __ATOMIC_RELAXED);
    if (are_covered)
        pages_cover(added.start, added.end, cover_for(&added));
    if (cover_for(&added) != COVER_ALL)
        cover_between(added.start, added.end, COVER_ALL);
    return has_room;
}

static struct watch watch_on(const struct allocation *allocation, struct trace_range range)
{
    uintptr_t page = (uintptr_t)getpagesize();
    struct watch watch = {range, range.start / page * page, roundup(trace_range_end(&range), page),
                          .record = host_access_in(allocation)};
    /* The rest of its first and last page may be a stack, or the C library's. */
    if (allocation->kind == MEMORY_REGISTERED) {
        watch.start = MAX(watch.start, roundup(allocation->span.start, page));
        watch.end = MIN(watch.end, (allocation->span.start + allocation->span.size) / page * page);
    }
    return watch;
}

static const struct allocation *visible_to_host(const struct trace_range *range)
{
    const struct allocation *allocation =
        memory_is_for_devices(range->start) ? NULL : allocation_at((void *)range->start);
    return allocation && !allocation->is_read_only ? allocation : NULL;
}

/* The host may poll a flag that such a kernel sets, and so learn that it and all before it ran. */
static bool signals_host(const struct footprint *footprint)
{
    for (size_t i = 0; footprint->flags & TRACE_FOOTPRINT_SIGNALS && i < footprint->count; i++) {
        const struct trace_range *range = &footprint->ranges[i];
        bool may_be_flag =
            range->use == TRACE_USE_ATOMIC || footprint->flags & TRACE_FOOTPRINT_SIGNALS_HOST;
        if (may_be_flag && visible_to_host(range))
            return true;
    }
    return false;
}

void watches_add(const struct footprint *footprint, struct origin origin, struct work_mark mark)
{
    if (signals_host(footprint))
        pending_end_all();
    for (size_t i = 0; !pending_is_over(mark) && i < footprint->count; i++) {
        struct trace_range range = footprint->ranges[i];
        const struct allocation *allocation = visible_to_host(&range);
        if (!allocation)
            continue;
        struct watch watch = watch_on(allocation, range);
        watch.mark = mark;
        watch.record.work_stack = origin.stack;
        watch.record.work_name = origin.name;
        watch.record.work_kernel = origin.kernel;
        watch.record.work_use = range.use;
        if (watch.start >= watch.end)
            continue;
        watches_lock();
        bool had_room = add(watch);
        watches_unlock();
        if (!had_room)
            report_unwatched("it touched too many separate ranges of managed or pinned memory",
                             "run a smaller problem");
    }
}

bool watches_are_on_page(uint64_t address)
{
    for (size_t i = 0; are_covered && i < count; i++)
        if (watches[i].start <= address && address < watches[i].end)
            return true;
    return false;
}

static bool is_exact(const struct watch *watch)
{
    return watch->range.use != TRACE_USE_UNKNOWN && watch->range.use != TRACE_USE_SOME_READ;
}

/* A certain conflict comes first, then the latest work, then a write before a read. */
static bool outranks(const struct watch *watch, const struct watch *other)
{
    if (other && is_exact(watch) != is_exact(other))
        return is_exact(watch);
    return !other || watch->mark.tick > other->mark.tick ||
           (watch->mark.tick == other->mark.tick && cover_for(watch) == COVER_ALL);
}

bool watches_catch(struct trace_range access, struct trace_host_access *caught)
{
    const struct watch *culprit = NULL;
    for (const struct watch *watch = watches; watch < watches + count; watch++) {
        uint64_t address;
        if ((access.use == TRACE_USE_WRITE || cover_for(watch) == COVER_ALL) &&
            outranks(watch, culprit) && !pending_is_over(watch->mark) &&
            trace_ranges_meet(&access, &watch->range, &address)) {
            culprit = watch;
            *caught = watch->record;
            caught->kind = TRACE_HOST_MEETS_PENDING_WORK;
            caught->use = access.use;
            caught->address = address;
        }
    }
    bool is_certain = culprit && is_exact(culprit);
    if (is_certain)
        drop_where(is_no_later, UINT64_MAX);
    else if (culprit)
        drop_where(is_this_one, culprit - watches);
    return is_certain;
}
