#include "report/cli/offspring.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report/base/memory.h"

enum {
    GRACE_US = 1000000,
    POLL_US = 10000,
};

/* A shell may have given this command children of its own, as for `2> >(tee log)`. */
static struct map known_children;

static bool note_new_children(struct map *noted)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
    FILE *list = fopen(path, "re");
    if (!list)
        return false;
    bool has_new = false;
    for (char word[16]; fscanf(list, "%15s", word) == 1;) {
        uint64_t child = strtoull(word, NULL, 10);
        has_new |= !map_find(&known_children, &child, sizeof child);
        if (noted)
            cache_by_number(noted, child);
    }
    fclose(list);
    return has_new;
}

void offspring_adopt(void)
{
    note_new_children(&known_children);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

bool offspring_live_on(void)
{
    for (unsigned waited = 0;; waited += POLL_US) {
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
        if (!note_new_children(NULL))
            return false;
        if (waited >= GRACE_US)
            return true;
        usleep(POLL_US);
    }
}
