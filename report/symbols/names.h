/* Function names: shortening them, and recognising those of NVIDIA's code. All accept NULL. */
#ifndef REPORT_SYMBOLS_NAMES_H
#define REPORT_SYMBOLS_NAMES_H

#include <stdbool.h>

#include "report/base/memory.h"

bool is_word_character(char character);

bool name_starts_with(const char *name, const char *prefix);
/* `globs` ends with NULL. */
bool name_matches(const char *name, const char *const *globs);

/* Demangled, without return type and parameters. Other names come back unchanged. */
const char *name_shorten(struct arena *arena, const char *mangled);
/* The same for an ELF symbol, whose ".cold" or ".isra.0" is dropped too. */
const char *name_of_symbol(struct arena *arena, const char *symbol);
/* "scale" for the short name "ns::scale<float>". */
const char *name_identifier(struct arena *arena, const char *short_name);

/* These take symbols. */
bool symbol_is_cuda_api(const char *symbol);
/* Whether it is `call` or one of its spellings, such as __cudaLaunchKernel_ptsz. */
bool symbol_is_call(const char *symbol, const char *call);
bool symbol_is_vendor_api(const char *symbol);
bool symbol_is_vendor_internal(const char *symbol);
bool symbol_is_toolkit_inline(struct arena *arena, const char *symbol);
bool symbol_never_returns(const char *symbol);

bool name_is_launch_stub(const char *short_name);

#endif
