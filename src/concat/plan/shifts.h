/* The integers that a rule shifts: those of a whole dataset, or of a member of its compound. */
#ifndef PL_CONCAT_PLAN_SHIFTS_H
#define PL_CONCAT_PLAN_SHIFTS_H

#include "concat/job.h"

/* Valid until an entry is added. */
typedef struct pl_shifted {
    pl_job_entry *entry;
    const char *member; /* as in a pl_change; NULL for the whole */
    pl_rule *rule;
} pl_shifted;

typedef PL_LIST(pl_shifted) pl_shifted_list;

/* Gives members the rules that options name and that inputs remember, and makes targets absolute. */
void pl_choose_shifts(pl_job *job);
/* Once the dataset has its spec, refuses a rule that does not suit it or its member. */
void pl_check_shifts(pl_job *job, pl_job_entry *entry);

/* An entry has either one, or one for each member with a rule. */
int pl_shifted_count(const pl_job_entry *entry);
pl_shifted pl_shifted_of(pl_job_entry *entry, int at);
/* Those of all entries. Free its items. */
pl_shifted_list pl_list_shifted(pl_job *job);

/* As a pattern names it. It lasts as long as the job. */
const char *pl_shifted_path(pl_job *job, pl_shifted column);
/* Of one of its integers in the output. */
const pl_type *pl_shifted_type(pl_shifted column);
/* Changes that. An append then writes the old values anew. */
void pl_retype_shifted(pl_job *job, pl_shifted column, const pl_type *type);
/* To 64 bits, if the type does not hold this number. */
void pl_widen_shifted(pl_job *job, pl_shifted column, int64_t largest);

/* Gives a placement this transform of the column. */
void pl_set_shift(pl_job *job, pl_shifted column, pl_placement *placement, pl_transform transform);
/* Adds to the shift of all this rank's placements. */
void pl_add_shift(pl_shifted column, int64_t shift);

/* The stored integer at an index along the slab's axis. Only for the calling thread. */
int64_t pl_stored_integer(pl_job *job, const pl_placement *slab, const char *member, int64_t index);

/* The member's integers in `count` elements, each element's together. They are in the arena, and `*total` is their
 * number. NULL on failure, and with none if one is too large. On any thread. */
int64_t *pl_member_integers(plait_context *context, pl_arena *arena, const pl_type *type, const char *member,
                            int64_t count, const void *elements, int64_t *total);

#endif
