#include "emulator/hazards/definedness.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "emulator/arena.h"
#include "emulator/hazards/low_bits.h"

enum {
    WORD_BITS = 64,
    PAGES_PER_QUERY = 4096,
};

static uint64_t current_generation = 1;

static uint64_t load(const uint64_t *word)
{
    return __atomic_load_n(word, __ATOMIC_RELAXED);
}

static bool is_void(const struct definedness *definedness)
{
    return !definedness || definedness->generation != load(&current_generation);
}

struct definedness *definedness_create(uint64_t size, unsigned char *host_bytes)
{
    struct definedness *definedness = calloc(1, definedness_bytes(size));
    if (definedness) {
        definedness->size = size;
        definedness->generation = load(&current_generation);
        definedness->host_bytes = host_bytes;
    }
    return definedness;
}

void definedness_free(struct definedness *definedness)
{
    free(definedness);
}

void definedness_forget_all(void)
{
    __atomic_add_fetch(&current_generation, 1, __ATOMIC_RELAXED);
}

uint64_t definedness_gaps(const struct definedness *definedness, uint64_t offset, unsigned size)
{
    const uint64_t *words = &definedness->bits[offset / WORD_BITS];
    unsigned shift = offset % WORD_BITS;
    uint64_t written = load(words) >> shift;
    if (shift + size > WORD_BITS)
        written |= load(words + 1) << (WORD_BITS - shift);
    return ~written & low_bits(size);
}

bool definedness_has_gap(const struct definedness *definedness, uint64_t offset, uint64_t size)
{
    for (uint64_t end = offset + size; offset < end; offset += WORD_BITS)
        if (definedness_gaps(definedness, offset, smaller(end - offset, WORD_BITS)))
            return true;
    return false;
}

void definedness_write(struct definedness *definedness, uint64_t offset, uint64_t size)
{
    for (uint64_t end = offset + size; offset < end; offset = (offset | (WORD_BITS - 1)) + 1) {
        uint64_t *word = &definedness->bits[offset / WORD_BITS];
        uint64_t bits = low_bits(smaller(end - offset, WORD_BITS)) << offset % WORD_BITS;
        if (bits == UINT64_MAX)
            __atomic_store_n(word, bits, __ATOMIC_RELAXED);
        else if (bits & ~load(word))
            __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
    }
}

void definedness_spoil(struct definedness *definedness, uint64_t offset, uint64_t gaps)
{
    if (!gaps)
        return;
    uint64_t *words = &definedness->bits[offset / WORD_BITS];
    unsigned shift = offset % WORD_BITS;
    __atomic_fetch_and(words, ~(gaps << shift), __ATOMIC_RELAXED);
    if (shift)
        __atomic_fetch_and(words + 1, ~(gaps >> (WORD_BITS - shift)), __ATOMIC_RELAXED);
    uint64_t until = load(&definedness->written_until);
    while (offset < until &&
           !__atomic_compare_exchange_n(&definedness->written_until, &until, offset, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
}

void definedness_reset(struct definedness *definedness)
{
    memset(definedness->bits, 0, definedness_bytes(definedness->size) - sizeof *definedness);
    definedness->written_until = 0;
}

void definedness_advance(struct definedness *definedness)
{
    uint64_t word = definedness->written_until / WORD_BITS;
    while (definedness->bits[word] == UINT64_MAX)
        word++;
    __atomic_store_n(&definedness->written_until,
                     word * WORD_BITS + __builtin_ctzll(~definedness->bits[word]),
                     __ATOMIC_RELAXED);
}

/* The host's stores cannot be seen, but a page that is not in memory has had none. */
static void accept_touched_pages(struct definedness *definedness)
{
    uint64_t page = sysconf(_SC_PAGESIZE), size = definedness->size;
    for (uint64_t start = definedness->written_until / page * page; start < size;
         start += page * PAGES_PER_QUERY) {
        unsigned char is_resident[PAGES_PER_QUERY];
        uint64_t bytes = smaller(size - start, page * PAGES_PER_QUERY);
        bool is_known = mincore(definedness->host_bytes + start, bytes, is_resident) == 0;
        for (uint64_t offset = 0; offset < bytes; offset += page)
            if (!is_known || is_resident[offset / page] & 1)
                definedness_write(definedness, start + offset, smaller(bytes - offset, page));
    }
}

static void catch_up(struct definedness *definedness)
{
    if (definedness->host_bytes && definedness->written_until < definedness->size)
        accept_touched_pages(definedness);
    definedness_advance(definedness);
}

bool definedness_enter(struct definedness *definedness, uint64_t launch)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (is_void(definedness))
        return false;
    if (__atomic_load_n(&definedness->last_launch, __ATOMIC_ACQUIRE) == launch)
        return true;
    pthread_mutex_lock(&lock);
    if (definedness->last_launch != launch)
        catch_up(definedness);
    __atomic_store_n(&definedness->last_launch, launch, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
    return true;
}

void definedness_fill(struct definedness *to, uint64_t offset, uint64_t size)
{
    if (!is_void(to) && offset + size > to->written_until)
        definedness_write(to, offset, size);
}

void definedness_copy(struct definedness *to, uint64_t to_offset, struct definedness *from,
                      uint64_t from_offset, uint64_t size)
{
    if (is_void(to))
        return;
    /* A copy may have many rows, too many to ask about the host's pages for each. */
    if (is_void(from) || from->host_bytes || !definedness_has_gap(from, from_offset, size)) {
        definedness_fill(to, to_offset, size);
        return;
    }
    bool goes_backwards = to == from && to_offset > from_offset;
    for (uint64_t done = 0; done < size; done += WORD_BITS) {
        unsigned count = smaller(size - done, WORD_BITS);
        uint64_t at = goes_backwards ? size - done - count : done;
        uint64_t gaps = definedness_gaps(from, from_offset + at, count);
        definedness_write(to, to_offset + at, count);
        definedness_spoil(to, to_offset + at, gaps);
    }
}
