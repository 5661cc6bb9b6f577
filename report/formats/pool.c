#include "report/formats/pool.h"

#include <stdlib.h>

#include "report/base/escape.h"
#include "report/formats/formats.h"

#define FLAGS (JSON_COMPACT | JSON_ENCODE_ANY | JSON_DUMP_FLAGS)

/* Returns the number of bytes. */
static size_t print_without_markup(const char *text, FILE *out)
{
    static const char escaped[] = "\\u003c";
    size_t bytes = 0;
    while (*text) {
        size_t length = strcspn(text, "<");
        bytes += fwrite(text, 1, length, out);
        text += length;
        for (; *text == '<'; text++)
            bytes += fwrite(escaped, 1, strlen(escaped), out);
    }
    return bytes;
}

void print_for_script(const json_t *value, FILE *out)
{
    char *text = must(json_dumps(value, FLAGS));
    print_without_markup(text, out);
    free(text);
}

/* Takes the reference. */
static size_t add_entry(struct pool *pool, json_t *entry)
{
    char *text = must(json_dumps(entry, FLAGS));
    struct map_entry *known = cache_by_text(&pool->entries, text);
    if (!known->number) {
        known->number = pool->entries.count;
        fputs(known->number == 1 ? "[null," : ",", pool->out);
        pool->bytes += 1 + print_without_markup(text, pool->out);
    }
    free(text);
    json_decref(entry);
    return known->number;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the report, which this command has built
size_t pool_add(struct pool *pool, json_t *value)
{
    if (json_is_null(value))
        return 0;
    if (!json_is_array(value) && !json_is_object(value))
        return add_entry(pool, json_incref(value));
    json_t *entry = must(json_array());
    json_t *keys = must(json_array());
    for (size_t i = 0; i < json_array_size(value); i++)
        json_add(entry, json_count(pool_add(pool, json_array_get(value, i))));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        json_add(keys, json_text(json_object_iter_key(at)));
        json_add(entry, json_count(pool_add(pool, json_object_iter_value(at))));
    }
    json_array_insert_new(entry, 0, json_count(json_is_object(value) ? pool_add(pool, keys) : 0));
    json_decref(keys);
    return add_entry(pool, entry);
}

void pool_finish(struct pool *pool, json_t *whole)
{
    pool_add(pool, whole);
    fputc(']', pool->out);
    map_clear(&pool->entries, NULL);
}
