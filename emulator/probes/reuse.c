/* Finds the excess sectors whose other bytes the same warp uses just before or after, as it does
 * when it reads each field of a record. The cache then hides most of the cost. */
#include "emulator/probes/tally.h"

enum {
    NEIGHBOURHOOD = 16, /* wasteful requests */
    TABLE_SIZE = 1024,  /* twice what that many can touch */
    SEARCH_LENGTH = 16,
};

struct touch {
    uint64_t key; /* the sector, and whether it was read or written */
    uint64_t request;
    struct site_tally *owed; /* the first to touch it, until that is credited */
    float share;
    uint32_t bytes; /* a mask */
};

/* Of one warp at a time: a warp runs for many instructions before the next has its turn. */
struct recent_sectors {
    const struct warp *warp;
    uint64_t block;
    uint64_t request;
    struct touch touches[TABLE_SIZE];
};

size_t recent_sectors_size(void)
{
    return sizeof(struct recent_sectors);
}

static bool is_recent(const struct recent_sectors *recent, const struct touch *touch)
{
    return recent->request - touch->request < NEIGHBOURHOOD;
}

/* The sector's entry, or else one to replace. */
static struct touch *find_touch(struct recent_sectors *recent, uint64_t key)
{
    size_t start = (key * 0x9e3779b97f4a7c15U) >> 32;
    struct touch *touch = NULL;
    for (size_t i = 0; i < SEARCH_LENGTH; i++) {
        touch = &recent->touches[(start + i) % TABLE_SIZE];
        if (touch->key == key || !is_recent(recent, touch))
            break;
    }
    return touch;
}

static void note_touch(struct recent_sectors *recent, struct touch added)
{
    struct touch *touch = find_touch(recent, added.key);
    if (touch->key != added.key || !is_recent(recent, touch)) {
        *touch = added;
        return;
    }
    if (touch->request != added.request && added.bytes & ~touch->bytes) {
        added.owed->reused += added.share;
        if (touch->owed)
            touch->owed->reused += touch->share;
        touch->owed = NULL;
        touch->request = added.request;
    }
    touch->bytes |= added.bytes;
}

void count_reuse(struct warp *warp, const struct access *access, struct cost cost)
{
    struct recent_sectors *recent = warp->launch->kernel->tally->recent_sectors;
    uint64_t block = warp->block->number + (warp->launch->kernel->tally->launches << 40);
    recent->request += recent->warp == warp && recent->block == block ? 1 : NEIGHBOURHOOD;
    recent->warp = warp;
    recent->block = block;

    struct touch touch = {.request = recent->request,
                          .owed = tally_of(warp, access->site, PTX_GLOBAL),
                          .share = (float)(cost.actual - cost.ideal) / (float)cost.actual};
    uint32_t lane_bytes = (1ULL << access->site->bytes) - 1;
    FOR_EACH_LANE_IN (lane, access->lanes) {
        uint64_t address = access_address(access, lane);
        uint64_t key = address / SECTOR_BYTES * 2 + (access->site->kind == SITE_STORE);
        if (key != touch.key && touch.bytes) {
            note_touch(recent, touch);
            touch.bytes = 0;
        }
        touch.key = key;
        touch.bytes |= lane_bytes << address % SECTOR_BYTES;
    }
    note_touch(recent, touch);
}
