/* The datasets of a job that hold times. conventions/cf_time.c says which they are. */
#ifndef PL_CONCAT_TIMES_TIMES_H
#define PL_CONCAT_TIMES_TIMES_H

#include "concat/job.h"
#include "dataset/clock.h"

struct pl_verifier;

/* What one file's attributes say that numbers count. Either text may be NULL. */
typedef struct pl_time_units {
    const char *units, *calendar;
    pl_time_scale scale;
} pl_time_units;

/* Of one entry, alike on all ranks. */
typedef struct pl_times {
    int64_t bounded;     /* the entry whose bounds it holds, and whose units it shares; or PL_NONE */
    int64_t first_input; /* that has values */
    pl_time_units first; /* in that input */

    /* What options say of the attributes. */
    bool keeps_first_units, keeps_first_calendar;
    bool is_relabelled; /* one of them is set, so the numbers stay as they are */
} pl_times;

static inline bool pl_has_stored_times(const pl_placement *slab) {
    return slab->source.rows && pl_length(slab->taken) && pl_source_is_in_file(&slab->source);
}

/* The entry itself, unless it holds another's bounds. */
static inline pl_job_entry *pl_time_owner(const pl_job *job, const pl_job_entry *entry) {
    return &job->entries.items[entry->times->bounded == PL_NONE ? entry - job->entries.items : entry->times->bounded];
}

static inline const char *pl_calendar_name(const pl_time_units *units) {
    return units->calendar ? units->calendar : "standard";
}

/* units.c */

/* `bounded` has the units that bounds take if they have none, and may be NULL. The texts are in the arena. */
pl_time_units pl_read_time_units(plait_context *context, pl_arena *arena, const pl_attributes *attributes,
                                 const pl_time_units *bounded);
/* Whether equal numbers are equal instants. */
bool pl_same_time_units(const pl_time_units *a, const pl_time_units *b);
/* Whether they name days alike, at least since the Gregorian reform. */
bool pl_calendars_agree(const pl_time_units *a, const pl_time_units *b);
/* Why no instant can be converted to or from these units, or NULL. */
const char *pl_why_inconvertible(const pl_time_units *units);

/* The units that an input gives an entry. That is cheap for this rank's own; any other is opened. */
pl_time_units pl_input_time_units(pl_job *job, pl_arena *arena, const pl_job_entry *entry, int64_t input);
/* The same as a file says them now, through HDF5. */
pl_time_units pl_file_time_units(pl_job *job, pl_arena *arena, const pl_job_entry *entry, pl_h5_file *file);
/* Replaces what cannot be converted by the first input's, if an option asks for that. */
pl_time_units pl_overrule_time_units(const pl_job_entry *entry, pl_time_units own);
/* How to read a source of the entry. False after refusing the job. */
bool pl_source_clock(pl_job *job, const pl_job_entry *entry, const pl_source *source, pl_clock *out);

/* Whether it is a dataset of numbers in all inputs, and no rule changes them. */
bool pl_holds_plain_numbers(const pl_job_entry *entry);
bool pl_has_time_units(pl_job *job, const pl_job_entry *entry);
/* Whether the entry is a dimension's coordinate, and says that it is time: by its units, axis or standard name. */
bool pl_is_time_coordinate(pl_job *job, const pl_job_entry *entry);
/* The dataset that has the time of each step along a dimension, or NULL. `dimension` may be any entry. */
const pl_job_entry *pl_time_of_steps(pl_job *job, const pl_job_entry *dimension);

/* A box of any input's converted times, in the first input's units, with NaN for those that are missing. */
void pl_read_comparable_times(pl_job *job, const pl_job_entry *entry, const pl_source *source, const pl_box *box,
                              long double *out);

/* Visits the instants of one of this rank's slabs, block by block. The box is the source's. */
typedef void pl_instants_visit(void *state, const pl_box *box, const pl_instant *instants);
void pl_each_block_of_times(pl_job *job, const pl_job_entry *entry, const pl_placement *slab, pl_instants_visit *visit,
                            void *state);

/* convert.c. Collective. Chooses the unit and type of the times that are converted, and gives them
 * their changes and attributes. */
void pl_convert_times(pl_job *job);

/* coverage.c. Collective. Gives these attributes the earliest and the latest of the inputs' dates. */
#define PL_COVERAGE_START "time_coverage_start"
#define PL_COVERAGE_END "time_coverage_end"
void pl_span_time_coverage(pl_job *job);

/* verify/instants.c. Compares each time in the output with the input's, as an instant. */
void pl_verify_instants(struct pl_verifier *verify);

#endif
