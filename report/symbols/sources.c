#include "report/symbols/sources.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "report/base/text.h"
#include "report/symbols/paths.h"

enum {
    MAX_FILE_BYTES = 64 << 20,
    MAX_LINE_BYTES = 4096,
};

struct source_file {
    uint64_t modified_ns;
    struct lines lines;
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
        char *bytes = must(malloc(status.st_size + 1));
        size_t size = fread(bytes, 1, status.st_size, file);
        source->lines = text_lines(arena, (struct text){bytes, size});
        free(bytes);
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
    if (line > source->lines.count || (built_ns && source->modified_ns > built_ns))
        return NULL;
    char *text = source->lines.items[line - 1];
    text[text_length_within(text, MAX_LINE_BYTES)] = '\0';
    seal_put_line(sources->seal, key, line, text);
    return text;
}
