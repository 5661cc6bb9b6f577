#include "report/rules/rule.h"

#define ROW(name) extern const struct rule rule_##name;
#include "report/rules/rows.inc"
#undef ROW

#define ROW(name) &rule_##name,
const struct rule *const all_rules[] = {
#include "report/rules/rows.inc"
};
const size_t rule_count = COUNT_OF(all_rules);

_Static_assert(COUNT_OF(all_rules) <= MAX_RULES, "rule_set has too few bits");
