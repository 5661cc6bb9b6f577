/* Turns chunks of touched bytes into the ranges of a footprint. */
#include <stdlib.h>

#include "emulator/checks/footprints/touched_bytes.h"

enum {
    MOST_RANGES = 128 /* for one use of one allocation; what follows is summed up */
};

/* Turns the bytes of one use of one allocation, in rising order, into ranges. */
struct tracer {
    struct footprint *footprint;
    size_t first_range;
    enum trace_use use;
    uint64_t start, end; /* the run that may still go on */
};

static enum trace_use use_of_the_rest(enum trace_use use)
{
    return is_signal(use) ? use : use == TRACE_USE_READ ? TRACE_USE_SOME_READ : TRACE_USE_UNKNOWN;
}

static void end_run(struct tracer *tracer)
{
    struct footprint *footprint = tracer->footprint;
    size_t count = footprint->count - tracer->first_range;
    struct trace_range *last = count ? &footprint->ranges[footprint->count - 1] : NULL;
    uint64_t start = tracer->start, bytes = tracer->end - start;
    if (!bytes)
        return;
    if (count > MOST_RANGES) {
        last->bytes = tracer->end - last->start;
    } else if (last && last->bytes == bytes && last->rows < UINT32_MAX &&
               (last->rows == 1 || start == last->start + last->rows * last->pitch)) {
        last->pitch = (start - last->start) / last->rows++;
    } else {
        enum trace_use use = count < MOST_RANGES ? tracer->use : use_of_the_rest(tracer->use);
        footprint_add(footprint, range_of_bytes(start, bytes, use));
    }
}

static inline void add_run(struct tracer *tracer, uint64_t start, uint64_t end)
{
    if (start != tracer->end) {
        end_run(tracer);
        tracer->start = start;
    }
    tracer->end = end;
}

static void trace_chunk(struct tracer *tracer, uint64_t key, const uint64_t *words)
{
    uint64_t address = address_in(key);
    for (size_t word = 0; word < CHUNK_WORDS; word++, address += WORD_BITS) {
        bool is_summed_up = tracer->footprint->count - tracer->first_range > MOST_RANGES;
        if (words[word] &&
            (is_summed_up || (words[word] == UINT64_MAX && address == tracer->end))) {
            tracer->end = address + WORD_BITS - __builtin_clzll(words[word]);
            continue;
        }
        for (uint64_t bits = words[word]; bits;) {
            uint64_t carried = bits + (bits & -bits); /* its lowest run becomes one bit beyond */
            add_run(tracer, address + __builtin_ctzll(bits),
                    address + (carried ? __builtin_ctzll(carried) : WORD_BITS));
            bits &= carried;
        }
    }
}

static int by_key(const void *left, const void *right)
{
    uint64_t a = ((const struct listed_chunk *)left)->key,
             b = ((const struct listed_chunk *)right)->key;
    return (a > b) - (a < b);
}

void touched_add_ranges(struct footprint *footprint, struct listed_chunk *entries, size_t count)
{
    qsort(entries, count, sizeof *entries, by_key);
    struct tracer tracer = {.footprint = footprint};
    uint64_t allocation = 0;
    for (const struct listed_chunk *each = entries, *end = entries + count; each < end; each++) {
        if (each->chunk->allocation != allocation || each->key >> USE_SHIFT != tracer.use) {
            end_run(&tracer);
            tracer = (struct tracer){footprint, footprint->count, .use = each->key >> USE_SHIFT};
            allocation = each->chunk->allocation;
        }
        const struct listed_chunk *first = each;
        bool is_full = !each->chunk->bits;
        for (; each + 1 < end && each[1].key == each->key; each++)
            is_full |= !each[1].chunk->bits;
        if (is_full) {
            add_run(&tracer, address_in(each->key), address_in(each->key) + CHUNK_BYTES);
            continue;
        }
        uint64_t merged[CHUNK_WORDS] = {0};
        for (; first <= each; first++)
            for (size_t word = 0; word < CHUNK_WORDS; word++)
                merged[word] |= first->chunk->bits[word];
        trace_chunk(&tracer, each->key, merged);
    }
    end_run(&tracer);
}
