#include "emulator/execute/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "trace/clock.h"
#include "trace/kernel_names.h"

enum {
    QUIET_NS = 1000 * 1000 * 1000,
    INTERVAL_NS = 250 * 1000 * 1000,
};

/* The line stands after the cursor, which does not move, so the program's own unfinished line stays
 * as it is. It must not wrap. */
#define ERASE "\033[K"
#define BEFORE_LINE "\0337\033[?7l"
#define AFTER_LINE ERASE "\033[?7h\0338"

static void draw(const struct launch *launch, uint64_t finished_blocks, uint64_t seconds)
{
    char name[48];
    kernel_plain_name(launch->kernel->symbol->name, name, sizeof name);
    for (char *c = name; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    dprintf(STDERR_FILENO, BEFORE_LINE "warpcheck: %s: %llu of %llu blocks, %llu s" AFTER_LINE,
            name, (unsigned long long)finished_blocks, (unsigned long long)launch->block_count,
            (unsigned long long)seconds);
}

static bool has_terminal(void)
{
    const char *kind = getenv("TERM");
    return kind && strcmp(kind, "dumb") != 0 && tcgetpgrp(STDERR_FILENO) == getpgrp();
}

double progress_update(struct progress *progress, const struct launch *launch,
                       uint64_t finished_blocks)
{
    uint64_t now = trace_now_ns();
    if (!progress->start_ns)
        *progress = (struct progress){.start_ns = now, .next_ns = now + QUIET_NS};
    double seconds = (double)(now - progress->start_ns) / 1e9;
    if (now >= progress->next_ns) {
        progress->next_ns = now + INTERVAL_NS;
        progress->is_shown = has_terminal();
        if (progress->is_shown)
            draw(launch, finished_blocks, (uint64_t)seconds);
    }
    return seconds;
}

void progress_erase(struct progress *progress)
{
    if (progress->is_shown)
        dprintf(STDERR_FILENO, ERASE);
    progress->is_shown = false;
}
