#include "report/rules/common/races.h"

static void judge(struct check *check)
{
    judge_races(check, TRACE_SPACE_GLOBAL);
}

const struct rule rule_global_race = {
    .id = "global-race",
    .level = "error; note if threads only write equal values",
    .summary = "Threads of one launch touch the same global memory in no defined order",
    .fires =
        "Two threads, of one block or of two, touch a global byte, one of them writes, and "
        "CUDA's memory model does not order them. That includes atomics and fences whose scope "
        "leaves the other thread out, and a lock with no fence after locking or before unlocking.",
    .quiet =
        "Both are atomic, or a barrier, a grid synchronisation, a fence and a flag, or a release "
        "and an acquire lies between them. The plain read that starts a compare-and-swap loop "
        "does not race with the swaps.",
    .bad = "*total += partial;\n",
    .good = "atomicAdd(total, partial);\n",
    .needs = EVIDENCE_CPU_DEVICE,
    .judge = judge,
};
