/* Comparing and summing attributes across inputs. */
#ifndef PL_CONCAT_PLAN_ATTRIBUTES_H
#define PL_CONCAT_PLAN_ATTRIBUTES_H

#include "concat/plan/entries.h"

/* Whether they have the same shape and values, whatever their types. */
bool pl_attributes_equal(plait_context *context, const pl_attribute *a, const pl_attribute *b);

/* Copies what it keeps of `later`. `earlier_filled` is the entry's `first_filled` from before `later`. */
void pl_attributes_merge(pl_catalog *catalog, pl_job_entry *entry, int64_t earlier_filled, const pl_job_entry *later);

/* Replaces the value of a PL_SUM merged by the sum, in 64 bits if it outgrows its type. */
void pl_merged_attribute_finish_sum(pl_catalog *catalog, const pl_job_entry *entry, pl_merged_attribute *merged);

/* Adds a string attribute of plait's own, or replaces it. */
void pl_entry_set_text(pl_catalog *catalog, pl_job_entry *entry, const char *name, const char *text);

void pl_merged_attribute_pack(plait_context *context, const pl_merged_attribute *merged, pl_buffer *bytes);
/* It points into the bytes and the arena. */
pl_merged_attribute pl_merged_attribute_unpack(plait_context *context, pl_arena *arena, pl_cursor *bytes);

/* The exact value of an integer or floating-point number. */
long double pl_number(plait_context *context, const pl_type *type, const void *value);

#endif
