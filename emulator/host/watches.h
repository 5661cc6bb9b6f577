/* The bytes of managed and pinned memory that pending work touches, and the covering of their
 * pages. All but the first four need watches_lock(), which no code of the program ever holds. */
#ifndef EMULATOR_HOST_WATCHES_H
#define EMULATOR_HOST_WATCHES_H

#include "emulator/runtime/allocations.h"
#include "emulator/runtime/operations.h"

/* Under the runtime's lock: work has run, or memory is about to go. */
void watches_add(const struct footprint *footprint, struct origin origin, struct work_mark mark);
void watches_forget(const struct allocation *allocation);

/* These two need no lock. A forked child has no device, and so nothing is pending in it. */
bool watches_exist(void);
void watches_forget_in_child(void);

/* A signal handler of the program's may interrupt a call and touch a covered page. Our handler then
 * does not wait for the lock, and must do no more than open the page. */
void watches_lock(void);
void watches_unlock(void);

/* Drops those whose work the host has waited for. */
void watches_prune(void);
void watches_cover(bool is_covered);
bool watches_are_on_page(uint64_t address);

/* Whether the host's access conflicts with pending work. If so it describes both, and drops all
 * watches, since the one wait that is missing may be for the whole device. Where the work's
 * bytes are known only roughly, it describes both too, but drops only that watch and says no. */
bool watches_catch(struct trace_range access, struct trace_host_access *caught);

/* Not under that lock, like any writing to the trace: fork takes the two in the other order. */
void report_unwatched(const char *why, const char *remedy);

#endif
