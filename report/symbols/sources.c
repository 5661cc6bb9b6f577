#include "report/symbols/sources.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "report/symbols/names.h"
#include "report/symbols/paths.h"

enum {
    MAX_FILE_BYTES = 64 << 20,
    MAX_LINE_BYTES = 4096,
};

struct source_file {
    uint64_t modified_ns;
    const char **lines;
    size_t line_count;
};

bool sources_is_glue(struct sources *sources, const char *file)
{
    bool is_glue = false;
    if (file && !seal_get_is_glue(sources->seal, file, &is_glue)) {
        is_glue = path_is_glue(sources->arena, file);
        seal_put_is_glue(sources->seal, file, is_glue);
    }
    return is_glue;
}

static void split_lines(struct arena *arena, struct source_file *source, char *text, size_t size)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *end = text + size;
    if (name_starts_with(text, byte_order_mark))
        text += strlen(byte_order_mark);
    while (text < end) {
        char *newline = memchr(text, '\n', end - text);
        size_t length = (newline ? newline : end) - text;
        if (length && text[length - 1] == '\r')
            length--;
        if (length > MAX_LINE_BYTES) {
            length = MAX_LINE_BYTES;
            while (length && (text[length] & 0xc0) == 0x80) /* not within a character */
                length--;
        }
        text[length] = '\0';
        *ARENA_APPEND(arena, source->lines, source->line_count) = text;
        text = newline ? newline + 1 : end;
    }
}

/* A file that cannot be read has no lines. */
static struct source_file *read_file(struct arena *arena, const char *path)
{
    struct source_file *source = arena_array(arena, 1, sizeof *source);
    struct stat status;
    int descriptor = path_open_regular(path, &status);
    if (descriptor < 0)
        return source;
    FILE *file = must(fdopen(descriptor, "r"));
    if (status.st_size <= MAX_FILE_BYTES) {
        char *text = arena_array(arena, status.st_size + 1, 1);
        split_lines(arena, source, text, fread(text, 1, status.st_size, file));
        source->modified_ns = path_modified_ns(&status);
    }
    fclose(file);
    return source;
}

const char *sources_line(struct sources *sources, const char *file, unsigned line,
                         uint64_t built_ns)
{
    if (!file || !line)
        return NULL;
    /* One folder may hold the traces of several builds. Older seals name no build. */
    char key[PATH_MAX + sizeof "@18446744073709551615"];
    snprintf(key, sizeof key, built_ns ? "%.*s@%" PRIu64 : "%.*s", PATH_MAX, file, built_ns);
    const char *sealed = seal_get_line(sources->seal, key, line);
    sealed = sealed ? sealed : seal_get_line(sources->seal, file, line);
    if (sealed)
        return sealed;
    struct map_entry *entry = cache_by_text(&sources->files, file);
    if (!entry->pointer)
        entry->pointer = read_file(sources->arena, file);
    const struct source_file *source = entry->pointer;
    if (line > source->line_count || (built_ns && source->modified_ns > built_ns))
        return NULL;
    seal_put_line(sources->seal, key, line, source->lines[line - 1]);
    return source->lines[line - 1];
}
