/* Follows an infinity or a NaN from the instruction that made it. A warp that makes none pays
 * nothing. One that does is traced from there on: each register that holds such a value has a mark,
 * which passes to a result only if that holds one too. So what is absorbed or selected away loses
 * its mark, and a constant or an input never has one. */
#ifndef EMULATOR_CHECKS_NUMBERS_MARKS_H
#define EMULATOR_CHECKS_NUMBERS_MARKS_H

#include "emulator/checks/common/defects.h"

enum {
    REGISTER_BUCKETS = 128,
    STORED_MARKS = 4,
};

/* An instruction of one warp that has made such values, with the latest of each lane. */
struct maker {
    struct maker *next;
    const struct ptx_statement *statement;
    const struct frame *calls; /* see calls_kept() */
    uint64_t block;
    uint32_t first_thread;
    bool is_inside_expf, is_reported;
    union trace_defect_details examples[WARP_SIZE];
};

struct value_mark {
    struct maker *maker; /* NULL for no mark */
    uint32_t pattern;    /* the value's bits; of a double, the upper ones */
    bool is_narrow;      /* there are only 16 */
    uint8_t lane;        /* that made it */
};

struct lane_value {
    uint64_t bits;
    unsigned bytes; /* that count */
};

struct register_marks {
    uint32_t lanes;
    struct value_mark by_lane[WARP_SIZE];
};

/* Stacks and shared memory keep no marks by address. A load that gives the bits of a marked store
 * gets its mark, unless the same bits have been stored without one since. */
struct stored_marks {
    struct value_mark items[STORED_MARKS];
    unsigned count; /* ever */
};

struct warp_marks {
    uint64_t block; /* 1 + the number of that for which all this holds */
    handler inner_tracer;
    struct warp_taints *taints;
    struct maker *makers;
    struct marked_register *buckets[REGISTER_BUCKETS];
    struct stored_marks stacks[WARP_SIZE];
    struct value_mark factor; /* of what the running wgmma has read in shared memory */
};

/* A cluster keeps them in its first block. */
struct block_marks {
    uint64_t block; /* likewise */
    struct stored_marks shared;
};

/* non_finite_probe.c. The first starts to trace the warp, unless it is traced already. */
struct warp_marks *marks_of_warp(struct warp *warp);
struct stored_marks *marks_in_shared(const struct warp *warp);
/* Of a slot of the running frame; NULL if it has never had any, unless `adds`. */
struct register_marks *marks_of_register(struct warp *warp, struct warp_marks *marks, slot place,
                                         bool adds);
void report_mark(const struct warp *warp, struct value_mark mark, struct party user,
                 unsigned count);
/* Lists as not checked that a stored value's mark, if it has one, is dropped. */
void list_lost_mark(const struct warp *warp, struct value_mark mark);

/* following.c. Runs an instruction in place of its handler. */
void follow_marks(struct warp *warp, const struct instruction *instruction);
/* For the low bits of a value of that type. */
struct value_mark mark_with_bits(struct value_mark mark, uint64_t bits, enum ptx_type type);
/* With the bits of an element that is not finite; no mark if there is none. */
struct value_mark mark_if_non_finite(struct value_mark mark, uint64_t bits, enum ptx_type type,
                                     bool is_pair);
struct value_mark stored_mark_of(const struct stored_marks *stored, struct lane_value value);

/* units.c. The probe's wants_access, on_access and on_product. */
bool is_access_of_unit(const struct probe_site *site, enum ptx_space space);
void follow_access_of_unit(struct warp *warp, const struct probe_states *states,
                           const struct access *access);
void follow_product(struct warp *warp, const struct probe_states *states, const struct step *step);

#endif
