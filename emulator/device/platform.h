/* The core of the CPU device, which the APIs share: all of its state, and the lock on that. The
 * core knows no API. It is told who calls, and tells an observer what the host must not touch. */
#ifndef EMULATOR_DEVICE_PLATFORM_H
#define EMULATOR_DEVICE_PLATFORM_H

#include <pthread.h>

#include "emulator/device/capture.h"
#include "emulator/device/contexts.h"
#include "emulator/device/deadlocks.h"
#include "emulator/device/gpu_choice.h"
#include "emulator/device/staging.h"
#include "emulator/device/virtual_memory.h"
#include "emulator/device/work_records.h"

#define MOST_DEVICES 8

struct gpu {
    int number;
    size_t bytes_used;
    struct memory_account graph_account;
    device_handle default_pool, chosen_pool;
    struct context primary;
};

/* Each is called under the lock, and may be NULL. See host_watch/watches.h and guard.h. */
struct observer {
    void (*on_first_call)(void);
    void (*on_work_end)(struct footprint *footprint, struct call_origin origin,
                        struct run_info run);
    void (*on_allocate)(const struct allocation *allocation);
    void (*on_free)(const struct allocation *allocation);
    void (*on_host_told)(const struct work_clock *work);
    void (*on_lanes_full)(bool is_needed[CLOCK_LANES]);
    void (*on_helper_wake)(void);
    void (*on_helper_sleep)(void);
};

#define TELL_OBSERVER(event, ...)                                                                  \
    (platform.observer.event ? platform.observer.event(__VA_ARGS__) : (void)0)

/* A process has one, because its devices share one address space and one order of work. */
extern struct platform {
    const struct recorder *recorder;
    const struct settings *settings;
    struct observer observer;
    pthread_mutex_t lock;
    bool is_used, is_exiting, is_forked_child, had_other_threads;
    bool frees_despite_fault; /* see struct host_operators */
    device_error raised_fault, revealed_fault;
    struct map reported_gaps;

    const struct gpu_model *gpu; /* which every device is */
    struct gpu_choice gpu_choice;
    int device_count;
    struct gpu devices[MOST_DEVICES];
    struct context *created_contexts; /* those that are alive, beside the primary ones */
    struct address_space memory;
    struct reservation *reservations;
    struct handles handles;
    struct queue queue;
    struct deadlocks deadlocks;
    struct pending pending;
    struct staging staging;
    struct work_records records;
    struct map stream_tails; /* by a stream's id; see overlaps.c */
    struct capture *captures;
    uint64_t last_stream_id, last_capture_id, last_thread_number;

    /* Of the work that is running. */
    struct footprint footprint;
    const struct context *running_in;
    struct allocation *reached;
} platform;

/* What the APIs share about the calling thread. */
extern _Thread_local struct thread_state {
    struct context *context; /* the current one, or NULL */
    struct pushed_context *pushed;
    enum capture_mode capture_mode;
    struct device_stream default_streams[MOST_DEVICES]; /* in the primary contexts */
    uint64_t number;                                    /* 0 until another context needs one */
    bool holds_lock, is_helper, is_unreturned;
    bool is_in_driver_call;
    int cancel_state;
    unsigned calls_without_lock;
    uint64_t own_ticket; /* that the call in progress has queued, or 0 */
} this_thread;

void platform_start(const struct recorder *recorder, const struct settings *settings,
                    struct observer observer);
/* The process is exiting. */
void platform_stop(void);

enum call_needs {
    NEEDS_DRIVER,  /* works after a kernel's fault */
    NEEDS_QUEUE,   /* that too, but it waits, which a host function must not */
    NEEDS_CONTEXT, /* repeats that fault */
};

/* Around every call. The first takes the lock and returns the error, if any, that stops the call.
 */
device_error platform_enter(enum call_needs needs);
void platform_leave(void);

/* The lock alone. False, with no lock taken, where the device's state must not be touched: in a
 * child forked after CUDA was used, and when a signal handler exits in the middle of a call. */
bool platform_lock(void);
void platform_unlock(void);

#endif
