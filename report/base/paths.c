#include "report/base/paths.h"

#include <stdlib.h>
#include <string.h>

static const char *rest_after(const char *folder, const char *path)
{
    size_t length = folder ? strlen(folder) : 0;
    length -= length && folder[length - 1] == '/';
    bool is_inside = length && strncmp(path, folder, length) == 0 && path[length] == '/';
    return is_inside ? path + length + 1 : NULL;
}

/* A compiler records the path by which the shell reached the folder, links and all. */
const char *path_below(struct arena *arena, const char *folder, const char *path)
{
    const char *rest = rest_after(folder, path);
    char *real = !rest && *path == '/' ? realpath(path, NULL) : NULL;
    return real ? rest_after(folder, arena_adopt(arena, real)) : rest;
}

bool path_ends_with(const char *path, const char *parts)
{
    if (strlen(path) <= strlen(parts))
        return false;
    const char *end = path + strlen(path) - strlen(parts);
    return end[-1] == '/' && strcmp(end, parts) == 0;
}
