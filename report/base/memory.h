/* Allocation and containers. None of them fails: out of memory, the command exits with 125. */
#ifndef REPORT_BASE_MEMORY_H
#define REPORT_BASE_MEMORY_H

#include <stdarg.h>
#include <stddef.h>

#include "trace/map.h"

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof(__typeof__((array)[0])))

/* Passes on the result of an allocation. */
void *must(void *allocated) __attribute__((returns_nonnull));

/* A growing array. A zeroed one is empty; free() its items. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }
#define LIST_ITEM_SIZE(list) sizeof(__typeof__(*(list).items))
#define LIST_ADD(list, ...)                                                                        \
    ((list).items =                                                                                \
         list_make_room((list).items, (list).count, &(list).capacity, LIST_ITEM_SIZE(list)),       \
     (list).items[(list).count++] = (__VA_ARGS__))
#define LIST_SORT(list, compare)                                                                   \
    list_sort((list).items, (list).count, LIST_ITEM_SIZE(list), compare)

void *list_make_room(void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));
void list_sort(void *items, size_t count, size_t item_size,
               int (*compare)(const void *, const void *));

/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Owns blocks that are freed together. */
struct arena {
    LIST(void *) blocks;
};

void *arena_adopt(struct arena *arena, void *block) __attribute__((returns_nonnull));
void *arena_zeroed(struct arena *arena, size_t size) __attribute__((returns_nonnull));
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_format_list(struct arena *arena, const char *format, va_list arguments);
void *arena_array(struct arena *arena, size_t count, size_t item_size)
    __attribute__((returns_nonnull));
char *arena_text(struct arena *arena, const char *text, size_t length);
char *arena_hex(struct arena *arena, const void *bytes, size_t size);
/* Makes room for one more item in an array that began as NULL and has only ever grown this way. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size);
#define ARENA_APPEND(arena, items, count)                                                          \
    ((items) = arena_grow(arena, items, count, sizeof(__typeof__(*(items)))), &(items)[(count)++])
void arena_free(struct arena *arena);

/* The entries of a cache, added on first use with a value of 0. */
struct map_entry *cache_by_text(struct map *cache, const char *key);
struct map_entry *cache_by_number(struct map *cache, uint64_t key);

/* Values by key, which can also be walked in the order of their creation. */
struct table {
    struct map index;
    LIST(void *) values;
};

void *table_find(const struct table *table, const void *key, size_t key_size);
/* Finds the value, or adds a zeroed one. Values never move. */
void *table_at(struct table *table, const void *key, size_t key_size, size_t value_size)
    __attribute__((returns_nonnull));
void table_free(struct table *table);

#endif
