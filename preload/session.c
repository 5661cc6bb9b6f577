#include "preload/session.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "preload/choice.h"
#include "preload/origin.h"
#include "preload/overflow.h"
#include "preload/say.h"
#include "preload/trace_file.h"
#include "trace/caller_state.h"
#include "trace/map.h"
#include "trace/words.h"

enum {
    LONGEST_COMMAND = 64 << 10
};

static struct settings settings;
/* The settings point into it. Were it lost, LeakSanitizer would fail the program. */
static char **volatile words;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local volatile bool wants_lock;
static enum {
    WAITING,
    RECORDING,
    OVER,
} state;
static struct trace_writer *writer;
static struct trace_file file;
static unsigned generation = 1;
static struct map gaps; /* "what\0why\0remedy" to the scope */
static bool write_error_told;

/* False in a signal handler that interrupted us, which would otherwise deadlock. */
static bool take_lock(void)
{
    if (wants_lock)
        return false;
    wants_lock = true;
    pthread_mutex_lock(&lock);
    return true;
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
    wants_lock = false;
}

static _Thread_local bool locked_for_fork;

static void before_fork(void)
{
    locked_for_fork = take_lock();
}

static void after_fork_in_parent(void)
{
    if (locked_for_fork)
        release_lock();
}

static void after_fork_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    wants_lock = false;
    if (writer)
        trace_writer_abandon(writer);
    writer = NULL;
    overflow_forget();
    file = (struct trace_file){0};
    state = WAITING;
    generation++;
}

void session_prepare(void)
{
    char error[256] = "a quote is left open";
    words = words_split(origin()->options ? origin()->options : "");
    settings = settings_default();
    if (!words || !settings_apply_words(&settings, words, error, sizeof error))
        refuse_to_run("%s: %s", OPTIONS_VARIABLE, error);
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

const struct settings *session_settings(void)
{
    return &settings;
}

unsigned session_generation(void)
{
    return generation;
}

static size_t read_command(char *command, size_t size)
{
    int source = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = source < 0 ? 0 : read(source, command, size);
    if (source >= 0)
        close(source);
    if (length <= 0)
        return 0;
    command[length - 1] = '\0';
    return (size_t)length;
}

static void write_process(void)
{
    static char command[LONGEST_COMMAND];
    struct trace_process process = {
        .pid = (uint64_t)getpid(),
        .host = trace_write_text(writer, file.host),
        .directory = trace_write_text(writer, origin()->directory),
        .run = trace_write_text(writer, origin()->run),
        .rank = trace_write_text(writer, origin()->job.rank),
        .unix_time = (uint64_t)time(NULL),
        .ranks = origin()->job.ranks,
        .job = trace_write_text(writer, *origin()->job.id ? origin()->job.id : NULL),
    };
    trace_write(writer, TRACE_PROCESS, &process, sizeof process, command,
                read_command(command, sizeof command));
    struct trace_device device = choice_device_record(writer);
    trace_write(writer, TRACE_DEVICE, &device, sizeof device, NULL, 0);
}

static void write_gap(const struct map_entry *entry)
{
    const char *what = (const char *)entry->key;
    const char *why = what + strlen(what) + 1;
    const char *remedy = why + strlen(why) + 1;
    struct trace_gap gap = {
        .scope = entry->number,
        .what = trace_write_text(writer, what),
        .why = trace_write_text(writer, why),
        .remedy = trace_write_text(writer, *remedy ? remedy : NULL),
    };
    trace_write(writer, TRACE_GAP, &gap, sizeof gap, NULL, 0);
}

static void start(void)
{
    writer = trace_file_create(&file, settings.trace_folder);
    /* `warpcheck run` would not look anywhere else. */
    if (!writer && settings.trace_folder && !origin()->run) {
        say("cannot write a trace in %s: %s. Trying a temporary folder", file.folder,
            strerror(errno));
        writer = trace_file_create(&file, NULL);
    }
    state = writer ? RECORDING : OVER;
    if (!writer) {
        say("cannot write a trace in %s: %s. The program runs on unchecked; give --trace a "
            "folder that can be written",
            file.folder, strerror(errno));
        return;
    }
    choice_announce(origin()->run ? NULL : file.folder);
    write_process();
    for (struct map_entry *gap = map_next(&gaps, NULL); gap; gap = map_next(&gaps, gap))
        write_gap(gap);
}

struct trace_writer *session_lock(void)
{
    if (!take_lock())
        return NULL;
    if (state == WAITING) {
        struct caller_state caller = caller_state_save();
        start();
        caller_state_restore(caller);
    }
    if (state == RECORDING)
        return writer;
    release_lock();
    return NULL;
}

void session_unlock(void)
{
    if (trace_writer_error(writer) && !write_error_told) {
        write_error_told = true;
        say("cannot add to %s: %s. The program runs on; its later calls are not checked", file.path,
            strerror(trace_writer_error(writer)));
    }
    release_lock();
}

void session_write(enum trace_kind kind, const void *fields, size_t fields_size, const void *tail,
                   size_t tail_size)
{
    if (!session_lock())
        return;
    if (!overflow_takes(writer, settings.trace_limit, kind, fields))
        trace_write(writer, kind, fields, fields_size, tail, tail_size);
    session_unlock();
}

uint64_t session_text(const char *text)
{
    if (!text || !session_lock())
        return 0;
    uint64_t id = trace_write_text(writer, text);
    session_unlock();
    return id;
}

void session_gap_if_used(enum trace_gap_scope scope, const char *what, const char *why,
                         const char *remedy)
{
    char *key;
    int size = asprintf(&key, "%s%c%s%c%s", what, 0, why, 0, remedy ? remedy : "");
    if (size < 0)
        return;
    if (take_lock()) {
        struct map_entry *entry = map_add(&gaps, key, (size_t)size);
        if (entry && !entry->number) {
            entry->number = scope;
            if (state == RECORDING)
                write_gap(entry);
        }
        release_lock();
    }
    free(key);
}

void session_gap(enum trace_gap_scope scope, const char *what, const char *why, const char *remedy)
{
    if (session_lock())
        session_unlock();
    session_gap_if_used(scope, what, why, remedy);
}

bool session_has_started(void)
{
    /* A child of vfork or of a raw clone shares our state, but the trace is not its own. */
    return __atomic_load_n(&state, __ATOMIC_RELAXED) != WAITING && file.pid == getpid();
}

const char *session_finish(int status)
{
    if (!take_lock())
        return NULL;
    bool has_trace = state == RECORDING;
    if (has_trace) {
        struct trace_exit record = {.status = (uint64_t)status & 0xff};
        overflow_finish(writer);
        trace_write(writer, TRACE_EXIT, &record, sizeof record, NULL, 0);
        trace_writer_close(writer);
        writer = NULL;
        state = OVER;
    }
    release_lock();
    return has_trace ? file.path : NULL;
}

const char *session_temporary_folder(void)
{
    return settings.trace_folder ? NULL : file.folder;
}
