#include "report/hiding/text_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "report/base/escape.h"
#include "report/base/figures.h"

bool text_read(struct arena *arena, const char *path, size_t most, struct text *text)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return complain("cannot read %s: %s", path, strerror(errno));
    char *bytes = NULL;
    size_t size = 0;
    for (size_t room = BUFSIZ; size <= most && !feof(file) && !ferror(file); room *= 2) {
        bytes = must(realloc(bytes, room));
        size += fread(bytes + size, 1, room - size, file);
    }
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    *text = (struct text){arena_adopt(arena, bytes), size};
    return !cause || complain("cannot read %s: %s", path, strerror(cause));
}

const char *text_check(struct arena *arena, struct text *text, size_t most)
{
    static const char mark[] = "\xef\xbb\xbf";
    if (text->size > most)
        return arena_format(arena, "it is larger than %s", figure_bytes(most).text);
    if (text->size && memchr(text->bytes, '\0', text->size))
        return "it is not UTF-8 text; if it is UTF-16, save it again as UTF-8";
    if (text->size >= strlen(mark) && memcmp(text->bytes, mark, strlen(mark)) == 0)
        *text = (struct text){text->bytes + strlen(mark), text->size - strlen(mark)};
    return NULL;
}
