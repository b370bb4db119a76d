/* Comparing the pickles that PyTables keeps in attributes, as bytes. Nothing is unpickled. */
#ifndef PL_CONCAT_CONVENTIONS_PICKLES_H
#define PL_CONCAT_CONVENTIONS_PICKLES_H

#include "h5/model.h"

/* The attribute's text without the numbers of the pickle's memo, which depend on the writer's history. A string is "V",
 * its text and a newline, whichever Python wrote it. A text that is no pickle stays as it is. "" if `attribute` is NULL
 * or no text, and on failure. */
const char *pl_plain_pickle(plait_context *context, pl_arena *arena, const pl_attribute *attribute);

/* Such a text without the first entry for `key` in any of its dictionaries, if the value is None or an object. */
const char *pl_pickle_without(plait_context *context, pl_arena *arena, const char *plain, const char *key);

/* Such a text with the entries of its outermost dictionary in order. Any other stays as it is. */
const char *pl_sorted_pickle(plait_context *context, pl_arena *arena, const char *plain);

#endif
