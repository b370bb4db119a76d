/* One run of concat or verify, and its steps, in order. A step marked collective ends with an agreement; the others
 * decide the same on every rank, and may leave a failure for the next agreement. */
#ifndef PL_CONCAT_JOB_H
#define PL_CONCAT_JOB_H

#include "concat/plan/entries.h"
#include "dataset/reader.h"
#include "dataset/schema.h"
#include "h5/write/writer.h"

/* The fractions of an input's rows, from 0 to 1, that fall to this rank. A rank's shares are of consecutive inputs, so
 * its rows of each dataset are one run of the output. */
typedef struct pl_input_share {
    int64_t input;
    double start, end;
} pl_input_share;

typedef struct pl_job {
    plait_context *context;
    plait_concat_options options;
    plait_concat_summary summary;
    pl_arena arena;
    pl_rules rules;
    bool verifying;
    const plait_selection *selection; /* the rows to extract; NULL for all */
    struct plait_table *table;        /* which they are read from */

    const char *output_path;
    const char **inputs; /* in their final order; when appending, the output is input 0 */
    int64_t input_count;
    PL_LIST(pl_input_share) shares;

    pl_inputs *files;
    pl_h5_reader *reader;
    pl_open_files open_files;
    pl_box_reader *box_reader;
    pl_spool *chunk_lists, *computed;
    pl_map followed;         /* links that cannot stay links */
    const char *left_behind; /* the first path that the rules leave out of the output being appended to */
    pl_map inherited;        /* from a hard link's target to the link, in `links`, whose rule it takes */
    PL_LIST(const char *) links;
    pl_catalog catalog;
    pl_job_entries entries;
    pl_user_block user_block; /* size 0 if there is none */

    pl_output *output;
    pl_h5_writer *writer; /* rank 0's */
} pl_job;

/* Collective. Gives the inputs from `first` on, counted from there, in the order of `sort_by`. */
plait_status pl_order_inputs(pl_job *job, int64_t first, int64_t *order);
/* Collective. Also checks and reviews the list of inputs, by the next three. */
plait_status pl_share_inputs(pl_job *job);
/* Keeps the job from replacing, changing or vouching for an existing output that an input reads from. */
void pl_guard_output(pl_job *job, const pl_identity *output);
/* Collective. Warns of an input that is given twice, and of numbers in their names that run backwards. */
plait_status pl_review_input_list(pl_job *job, const int64_t *inodes);
/* Collective, after an agreement. If that was on a failure and some inputs cannot be opened, fails for all of those
 * instead, with the status of the first. */
plait_status pl_name_unreadable_inputs(pl_job *job);
/* Collective. Fills the catalog and this rank's placements. */
plait_status pl_scan(pl_job *job);
/* Decides each dataset's type and shape, and refuses what cannot be joined. */
void pl_decide_schema(pl_job *job);
/* Collective. Compares what is kept once across the inputs. */
plait_status pl_check_once(pl_job *job);
/* Collective. Decides which partition keys the output has, and computes their placements. */
plait_status pl_build_keys(pl_job *job);
/* Collective. Gives each placement its place in the output and its shift. */
plait_status pl_place_rows(pl_job *job);
/* Collective. Warns of columns whose lengths differ in some inputs, and not in the others. */
plait_status pl_review_lengths(pl_job *job);
/* Refuses, sums or warns about attributes, and warns about structures that need more than a join. */
void pl_review(pl_job *job);
/* Collective. Chooses layouts, chunks, filters and effort. */
plait_status pl_choose_storage(pl_job *job);
/* Tells the `describe` callback. */
void pl_describe(pl_job *job);
/* On rank 0, makes the output's objects and attributes. */
void pl_build_tree(pl_job *job);
/* Collective. Compares the output with what the steps up to pl_review say that it should hold. */
plait_status pl_compare_output(pl_job *job);

static inline const pl_action *pl_action_of(const pl_job_entry *entry) {
    return &PL_ACTIONS[entry->rule.action];
}

static inline bool pl_is_appended_to(const pl_job *job, int64_t input) {
    return job->options.append && input == 0;
}

static inline bool pl_is_left_out(pl_job *job, const char *path) {
    return !pl_rules_admit(&job->rules, path) || !pl_rules_include(&job->rules, path);
}

/* Whether it gets only the rows that are to be extracted. */
static inline bool pl_is_selected(const pl_job *job, const pl_job_entry *entry) {
    return job->selection && entry->kind == PL_DATASET && pl_action_of(entry)->grows && entry->rows > 0;
}

/* This rank's share of one of its inputs. */
const pl_input_share *pl_job_share(const pl_job *job, int64_t input);
/* Of the ranks that share an input, the one with its start speaks for it, and the one with its end counts its rows. */
static inline bool pl_has_start_of(const pl_job *job, int64_t input) {
    return pl_job_share(job, input)->start <= 0;
}
static inline bool pl_has_end_of(const pl_job *job, int64_t input) {
    return pl_job_share(job, input)->end >= 1;
}
/* Counts a warning, and passes on the first few, or all when verifying. */
void pl_job_warn(pl_job *job, const char *format, ...) PL_PRINTF(2);
/* Records a failure as "FILE: PATH: cause". */
void pl_refuse(pl_job *job, int64_t input, const pl_job_entry *entry, const char *format, ...) PL_PRINTF(4);
/* Collective. A zeroed vector with `width` numbers for each entry; NULL on all ranks if any has failed. */
int64_t *pl_entry_vector(pl_job *job, int width);
/* Describes an entry's dataset in any input, for HDF5 to read. Only for the calling thread. */
plait_status pl_find_source(pl_job *job, const pl_job_entry *entry, int64_t input, pl_source *out);
/* This rank's rows of a source, in one of its inputs. Until pl_place_rows they land where they are. */
pl_placement pl_make_placement(pl_job *job, const pl_job_entry *entry, const pl_source *source, pl_action_id action);
/* The dataset that a path names, through any links, or NULL. */
pl_job_entry *pl_job_dataset(pl_job *job, const char *path);

/* Paths for one message: as many as fit, and a count of the rest. */
typedef struct pl_names {
    char text[PL_MESSAGE_SIZE / 4];
    size_t length;
    int64_t unnamed;
} pl_names;

void pl_names_add(pl_names *names, const char *path);
const char *pl_names_text(pl_names *names);

#endif
