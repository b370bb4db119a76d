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

/* Adds an attribute of plait's own, or replaces the one of its name. What it points to must last as long as the job. */
void pl_entry_set_attribute(plait_context *context, pl_job_entry *entry, const pl_attribute *value);
/* The same for one that an option asks for, so that verify misses it. */
void pl_entry_set_given_attribute(plait_context *context, pl_job_entry *entry, const pl_attribute *value);
/* The same for a string, which is copied. */
void pl_entry_set_text(pl_catalog *catalog, pl_job_entry *entry, const char *name, const char *text);

/* The output gets this value, whatever the inputs have, and with no warning. Where it is the first input's already,
 * that attribute stays as it is. */
void pl_settle_attribute(plait_context *context, pl_job_entry *entry, const pl_attribute *value);
/* The same for a string, which is copied. It is of the kind that the inputs have, or else of variable length. */
void pl_settle_text(pl_catalog *catalog, pl_job_entry *entry, const char *name, const char *text);
/* Differences in it, if the entry has it, get no warning. */
void pl_keep_first_attribute(const pl_job_entry *entry, const char *name);

/* `merged` may be NULL. The later attributes move up. */
void pl_entry_drop_attribute(pl_job_entry *entry, pl_merged_attribute *merged);

/* Whether the entry has the attribute, and an option has given that its rule. */
bool pl_is_attribute_given(const pl_job_entry *entry, const char *name);
/* Whether the entry, which may be NULL, has an attribute with this text. */
bool pl_has_text(const pl_job_entry *entry, const char *name, const char *text);
/* An attribute's one string, in the arena; NULL if the entry has no such text. */
const char *pl_entry_text(plait_context *context, pl_arena *arena, const pl_job_entry *entry, const char *name);

void pl_merged_attribute_pack(plait_context *context, const pl_merged_attribute *merged, pl_buffer *bytes);
/* It points into the bytes and the arena. */
pl_merged_attribute pl_merged_attribute_unpack(plait_context *context, pl_arena *arena, pl_cursor *bytes);

/* The exact value of an integer or floating-point number. */
long double pl_number(plait_context *context, const pl_type *type, const void *value);

/* An attribute's values as integers. */
typedef struct pl_integers {
    int count; /* -1 if they are not whole numbers of at most 61 bits, or more than PL_MAX_RANK */
    int64_t items[];
} pl_integers;

/* NULL on failure. */
const pl_integers *pl_attribute_integers(plait_context *context, pl_arena *arena, const pl_attribute *attribute);

#endif
