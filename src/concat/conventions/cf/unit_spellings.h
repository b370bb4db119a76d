/* Telling whether two texts plainly name one unit. No unit is converted. */
#ifndef PL_CONCAT_CONVENTIONS_CF_UNIT_SPELLINGS_H
#define PL_CONCAT_CONVENTIONS_CF_UNIT_SPELLINGS_H

#include <stdbool.h>

/* False in any doubt. An empty text is a pure number. */
bool pl_same_unit(const char *a, const char *b);
/* Whether they differ in white space alone. */
bool pl_same_words(const char *a, const char *b);

#endif
