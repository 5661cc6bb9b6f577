/* A shell's words: those of WARPCHECK_OPTIONS, and of the commands that a message suggests. */
#ifndef TRACE_WORDS_H
#define TRACE_WORDS_H

/* Splits as a shell would, but expands nothing. Returns a NULL-terminated array in one block, for
 * free(). NULL if a quote is left open. */
char **words_split(const char *text);

/* The word as a shell or words_split() needs it, for free(). NULL if there is no memory. */
char *word_quoted(const char *word);

#endif
