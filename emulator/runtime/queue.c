#include "emulator/runtime/queue.h"

#include <signal.h>
#include <stdlib.h>

#include "emulator/host/guard.h"

/* As on a GPU, a program that gets this far ahead of the device is made to wait. */
#define MOST_QUEUED 4096

static struct work *queued; /* oldest first; work stays here while it runs */
static size_t queued_count;
static uint64_t last_ticket;
static bool helper_started, stopped;
static _Thread_local bool has_queued; /* in the call in progress */
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

typedef bool stream_relation(struct stream_order stream, struct stream_order earlier);

static bool shares_device(struct stream_order stream, struct stream_order earlier)
{
    return stream.device == earlier.device;
}

static bool waits_for(struct stream_order stream, struct stream_order earlier)
{
    return stream.id == earlier.id ||
           (stream.is_legacy && earlier.blocking && shares_device(stream, earlier));
}

static bool follows(struct stream_order stream, struct stream_order earlier)
{
    return waits_for(stream, earlier) || waits_for(earlier, stream);
}

static bool follows_any(struct stream_order stream, struct stream_order earlier)
{
    (void)stream;
    (void)earlier;
    return true;
}

static bool holds(stream_relation *related, struct stream_order stream, uint64_t up_to_ticket)
{
    for (const struct work *work = queued; work && work->ticket <= up_to_ticket; work = work->next)
        if (related(stream, work->stream))
            return true;
    return false;
}

bool queue_is_empty(void)
{
    return !queued || stopped;
}

bool queue_holds_stream(struct stream_order stream)
{
    return holds(waits_for, stream, last_ticket);
}

bool queue_holds_ticket(uint64_t ticket)
{
    for (const struct work *work = queued; work && work->ticket <= ticket; work = work->next)
        if (work->ticket == ticket)
            return true;
    return false;
}

static bool is_ready(const struct work *work)
{
    return !holds(follows, work->stream, work->ticket - 1) && !queue_holds_ticket(work->awaited);
}

bool queue_runs_at_once(const struct work *work)
{
    return !work->host_function && !holds(follows, work->stream, last_ticket) &&
           !queue_holds_ticket(work->awaited);
}

/* Host functions go last: one may block until the program has seen other work finish. */
static struct work *next_ready(void)
{
    struct work *host_function = NULL;
    for (struct work *work = queued; work; work = work->next) {
        if (!work->host_function && is_ready(work))
            return work;
        if (!host_function && work->host_function && is_ready(work))
            host_function = work;
    }
    return host_function;
}

static struct work **link_to(const struct work *work)
{
    struct work **link = &queued;
    while (*link != work)
        link = &(*link)->next;
    return link;
}

static void *serve_queue(void *unused)
{
    calls_forbid_on_this_thread();
    guard_enter_call(); /* for good: it runs kernels and copies between host functions */
    runtime_lock();
    while (!stopped) {
        struct work *work = next_ready();
        if (!work) {
            runtime_await(&changed);
            continue;
        }
        work->run(work);
        *link_to(work) = work->next;
        queued_count--;
        free(work);
        pthread_cond_broadcast(&changed);
    }
    runtime_unlock();
    return unused;
}

/* The helper must not take signals that are meant for the program's own threads. */
static bool start_helper(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGTRAP};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    helper_started = pthread_create(&thread, NULL, serve_queue, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (helper_started)
        pthread_detach(thread);
    return helper_started;
}

cudaError_t queue_submit(struct work *work, uint64_t *ticket)
{
    work->ticket = ++last_ticket;
    work->next = NULL;
    if (ticket)
        *ticket = work->ticket;
    if (queue_runs_at_once(work)) {
        work->run(work);
        free(work);
        return cudaSuccess;
    }
    if (!helper_started && !start_helper())
        return cudaErrorOperatingSystem;
    *link_to(NULL) = work;
    queued_count++;
    has_queued = true;
    pthread_cond_broadcast(&changed);
    return cudaSuccess;
}

void queue_wait_for_room(void)
{
    while (has_queued && queued_count > MOST_QUEUED && !stopped)
        runtime_await(&changed);
    has_queued = false;
}

static cudaError_t wait_for(stream_relation *related, struct stream_order stream)
{
    uint64_t up_to_ticket = last_ticket;
    while (holds(related, stream, up_to_ticket) && !stopped)
        runtime_await(&changed);
    return fault_reveal();
}

cudaError_t queue_wait_for_turn(struct stream_order stream)
{
    return wait_for(follows, stream);
}

cudaError_t queue_wait_for_stream(struct stream_order stream)
{
    return wait_for(waits_for, stream);
}

cudaError_t queue_wait_for_device(int device)
{
    return wait_for(shares_device, (struct stream_order){.device = device});
}

cudaError_t queue_wait_for_all(void)
{
    return wait_for(follows_any, (struct stream_order){0});
}

cudaError_t queue_wait_for_ticket(uint64_t ticket)
{
    while (queue_holds_ticket(ticket) && !stopped)
        runtime_await(&changed);
    return fault_reveal();
}

void queue_stop(void)
{
    if (queued_count > 1)
        report_gap(TRACE_GAP_KERNELS, "work that was queued behind a host function",
                   "the program ended first", "wait for the device before exiting");
    stopped = true;
    pthread_cond_broadcast(&changed);
}
