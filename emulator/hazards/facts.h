/* What the race probe learns from a kernel's PTX before it runs. */
#ifndef EMULATOR_HAZARDS_FACTS_H
#define EMULATOR_HAZARDS_FACTS_H

#include "emulator/analysis/opcodes.h"
#include "emulator/module.h"

/* Accesses with one role conflict with the same others. */
enum role {
    ROLE_READ,
    ROLE_PEEK, /* a plain read that prepares an atomic, as in a compare-and-swap loop */
    ROLE_STRONG_READ,
    ROLE_BLOCK_READ, /* strong, but only within the block */
    ROLE_WRITE,
    ROLE_VOLATILE_WRITE,
    ROLE_STRONG_WRITE,
    ROLE_BLOCK_WRITE,
};

struct site_facts {
    enum role role;
    /* Shared by the plain accesses that a loop was unrolled into; 0 if it has none. */
    uint16_t kin;
    bool observes;  /* a strong access whose result is used */
    bool is_legacy; /* volatile, or an atomic that states no semantics */
    bool retries;   /* an atomic for which a stale peek does no harm */
    bool is_mbarrier;
};

struct kernel_facts {
    struct site_facts *sites;
    /* Where the pointers come from that it writes global memory through. */
    bool may_write_anywhere;
    uint64_t *written_arguments; /* offsets */
    size_t written_argument_count;
    uint64_t *written_variables; /* addresses */
    size_t written_variable_count;
};

/* From the module's arena. */
void facts_find(struct engine_kernel *kernel, struct kernel_facts *facts);

/* sequence.c. Whether a thread can get from one site to the other without a block-wide barrier. */
bool site_leads_to(const struct engine_kernel *kernel, const struct site *from,
                   const struct site *to);

static inline bool role_writes(enum role role)
{
    return role >= ROLE_WRITE;
}

static inline bool role_is_strong(enum role role)
{
    return role > ROLE_PEEK && role != ROLE_WRITE;
}

#endif
