/* What the race probe learns from a kernel's PTX before it runs. */
#ifndef EMULATOR_CHECKS_RACES_FACTS_H
#define EMULATOR_CHECKS_RACES_FACTS_H

#include "emulator/engine/module/module.h"

/* Accesses with one role conflict with the same others. */
enum role {
    ROLE_READ,
    ROLE_PRECHECK, /* a plain read that only guards an atomic, or feeds a compare-and-swap */
    ROLE_STRONG_READ,
    ROLE_BLOCK_READ, /* strong, but only within the block */
    ROLE_CLUSTER_READ,
    ROLE_WRITE,
    ROLE_VOLATILE_WRITE,
    ROLE_STRONG_WRITE,
    ROLE_BLOCK_WRITE,
    ROLE_CLUSTER_WRITE,
};

/* How much of its word an access is meant for. An atomic on one or two bytes is made of a load and
 * a compare-and-swap of all four, which leave the other bytes as they are. */
enum breadth {
    WHOLE_WORD,
    CHANGED_BYTES, /* an atomic: its operands tell */
    NO_BYTES,      /* a load: the atomic that follows it stands for it */
    UNKNOWN_BYTES, /* a load */
};

struct site_facts {
    enum role role;
    enum breadth breadth;
    /* Equal among the copies of one plain access in an unrolled loop; 0 for a strong access. */
    uint16_t unroll_group;
    uint8_t size_shift;
    bool observes;  /* site_observes(), but not for an atomic whose result is only returned */
    bool is_legacy; /* volatile, or an atomic that states no semantics */
    /* A shared load whose one use is the shared store that comes next, as in `s[i] = s[j]`. */
    bool is_only_copied;
    bool retries; /* an atomic for which a stale precheck does no harm */
};

/* Where the pointers of some of a kernel's accesses to global memory come from. */
struct pointer_sources {
    bool are_unknown;
    uint64_t *arguments; /* offsets */
    size_t argument_count;
    uint64_t *variables; /* addresses */
    size_t variable_count;
};

struct kernel_facts {
    struct site_facts *sites;
    bool has_global_atomics;
    bool has_async;              /* accesses */
    bool has_async_shared_reads; /* which need a proxy fence after a plain write */
    bool has_narrow_flags;       /* strong accesses of one or two bytes */
    bool splits_cluster_barrier; /* so an access may lie between an arrival and its wait */
    struct pointer_sources written;
    struct pointer_sources exposed; /* by any access but a grid-wide atomic */
};

/* From the module's arena. */
void facts_find(struct engine_kernel *kernel, struct kernel_facts *facts);

static inline bool role_writes(enum role role)
{
    return role >= ROLE_WRITE;
}

/* These never race with each other. */
static inline bool is_grid_wide_atomic(const struct probe_site *site)
{
    return site->kind == SITE_ATOMIC && !site->async && site->ordering.scope >= SCOPE_DEVICE &&
           site->ordering.semantics > SEMANTICS_VOLATILE;
}

static inline bool role_is_strong(enum role role)
{
    return role > ROLE_PRECHECK && role != ROLE_WRITE;
}

#endif
