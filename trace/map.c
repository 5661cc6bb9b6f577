#include "trace/map.h"

#include <stdlib.h>
#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

static inline uint64_t hash_bytes(const unsigned char *bytes, size_t size)
{
    uint64_t hash = size;
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *bytes++;
    return mix(hash, word);
}

/* Most keys are a word or two, for which calling memcmp costs more than comparing. */
static bool are_equal(const unsigned char *a, const unsigned char *b, size_t size)
{
    for (; size >= sizeof(uint64_t); size -= sizeof(uint64_t)) {
        size_t at = size - sizeof(uint64_t);
        if (memcmp(a + at, b + at, sizeof(uint64_t)) != 0)
            return false;
    }
    return !size || memcmp(a, b, size) == 0;
}

/* The link that points to the key's entry, or the NULL that ends its chain. */
static inline struct map_entry **link_to(const struct map *map, const void *key, size_t size,
                                         uint64_t hash)
{
    struct map_entry **link = &map->buckets[hash & (map->bucket_count - 1)];
    while (*link && ((*link)->hash != hash || (*link)->key_size != size ||
                     !are_equal((*link)->key, key, size)))
        link = &(*link)->next;
    return link;
}

static bool grow(struct map *map)
{
    size_t count = map->bucket_count ? map->bucket_count * 2 : 16;
    struct map_entry **buckets = calloc(count, sizeof(struct map_entry *));
    if (!buckets)
        return false;
    for (size_t i = 0; i < map->bucket_count; i++) {
        for (struct map_entry *entry = map->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            entry->next = buckets[entry->hash & (count - 1)];
            buckets[entry->hash & (count - 1)] = entry;
        }
    }
    free(map->buckets);
    map->buckets = buckets;
    map->bucket_count = count;
    return true;
}

struct map_entry *map_find(const struct map *map, const void *key, size_t key_size)
{
    return map->count ? *link_to(map, key, key_size, hash_bytes(key, key_size)) : NULL;
}

struct map_entry *map_add(struct map *map, const void *key, size_t key_size)
{
    if (map->count == map->bucket_count && !grow(map))
        return NULL;
    uint64_t hash = hash_bytes(key, key_size);
    struct map_entry **link = link_to(map, key, key_size, hash);
    if (*link)
        return *link;
    struct map_entry *entry = calloc(1, sizeof *entry + key_size + 1);
    if (!entry)
        return NULL;
    entry->hash = hash;
    entry->key_size = key_size;
    memcpy(entry->key, key, key_size);
    map->count++;
    return *link = entry;
}

bool map_remove(struct map *map, const void *key, size_t key_size)
{
    if (!map->count)
        return false;
    struct map_entry **link = link_to(map, key, key_size, hash_bytes(key, key_size));
    struct map_entry *entry = *link;
    if (!entry)
        return false;
    *link = entry->next;
    free(entry);
    map->count--;
    return true;
}

struct map_entry *map_next(const struct map *map, const struct map_entry *entry)
{
    if (entry && entry->next)
        return entry->next;
    size_t first = entry ? (entry->hash & (map->bucket_count - 1)) + 1 : 0;
    for (size_t i = first; i < map->bucket_count; i++)
        if (map->buckets[i])
            return map->buckets[i];
    return NULL;
}

void map_clear(struct map *map, void (*release)(void *))
{
    for (size_t i = 0; i < map->bucket_count; i++) {
        for (struct map_entry *entry = map->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            if (release)
                release(entry->pointer);
            free(entry);
        }
    }
    free(map->buckets);
    *map = (struct map){0};
}
