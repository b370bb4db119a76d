/* The state of one run of concat, extract or verify, which its steps share. */
#ifndef PL_CONCAT_JOB_H
#define PL_CONCAT_JOB_H

#include "concat/plan/entries.h"
#include "concat/plan/renaming.h"
#include "dataset/reader.h"
#include "dataset/schema.h"
#include "h5/write/writer.h"

/* A job reads nearly all of each file, so calls and copies count for more than a few unwanted bytes. */
#define PL_JOB_MERGING ((pl_merging){.free_gap = 4 * PL_KIB, .least_alone = 32 * PL_KIB})

/* The fractions of an input's datasets, from 0 to 1, that fall to this rank. A rank's shares are of consecutive inputs,
 * so its slabs of each dataset are one run of the output. */
typedef struct pl_input_share {
    int64_t input;
    double start, end;
} pl_input_share;

typedef struct pl_job {
    plait_context *context;
    const plait_concat_options *given_options; /* these two are the caller's */
    const char *const *given_inputs;
    plait_concat_options options; /* which the plan may change */
    plait_concat_summary summary;
    pl_arena arena;
    pl_rules rules;
    bool verifying;
    const struct pl_job *checked;               /* the join whose uncommitted output is being verified, or NULL */
    const pl_file_view *output_view, *old_view; /* then that output, and what it held before an append */
    const plait_selection *selection;           /* the rows to extract; NULL for all */
    struct plait_table *table;                  /* which they are read from */

    const char *output_path;
    bool lacks_output;   /* a dry run may; the path is then only a word for messages */
    const char **inputs; /* in their final order; when appending, the output is input 0 */
    int64_t input_count;
    PL_LIST(pl_input_share) shares;

    pl_open_files open_files;
    pl_box_reader *box_reader;
    pl_spool *chunk_lists, *computed;
    pl_arena small_values; /* see pl_read_if_small */

    pl_map followed;  /* the paths of links that cannot stay links */
    pl_map auxiliary; /* the paths of variables that describe coordinates, and that `new_dimension` does not stack */
    pl_renaming renaming;
    PL_LIST(struct pl_hidden_entry) hidden; /* see pl_hide_carried */
    pl_catalog catalog;
    pl_job_entries entries;
    pl_user_block user_block; /* size 0 if there is none */
    bool is_netcdf;
    bool is_ordered_by_time;         /* so the inputs' names do not matter */
    struct pl_dataframe *dataframes; /* AnnData's */
    struct pl_sonata *sonata;        /* NULL unless the inputs have its populations */
    struct pl_cells *cells;          /* the tables of single-cell files, linked; they are in the arena */
    pl_map known_attributes;         /* the names that conventions list */

    /* Of this rank's inputs. */
    struct pl_input_attributes *input_attributes; /* see pl_input_attribute */
    pl_map dimension_lengths;                     /* see pl_dimension_length */
    struct pl_tiling *tiling;                     /* NULL unless they are tiles */

    struct pl_edit *derived; /* datasets that are computed from the output's others, and have no entry; may be NULL */
    pl_output *output;
    pl_h5_writer *writer; /* rank 0's */
} pl_job;

/* Collective. All of a job, from its start to its finish. */
plait_status pl_run_job(pl_job *job, int64_t input_count, const char *const *inputs,
                        const plait_concat_options *options, plait_concat_summary *summary);

/* Collective. Reads the arguments and prepares for reading. Set `context`, `output_path` and the kind of job first. */
plait_status pl_job_start(pl_job *job, int64_t input_count, const char *const *inputs,
                          const plait_concat_options *options);
/* Its first part. */
void pl_read_arguments(pl_job *job, int64_t input_count, const char *const *inputs,
                       const plait_concat_options *options);
/* Gives back the buffers and HDF5's caches. */
void pl_job_stop_reading(pl_job *job);
/* Frees all, also after a failed start, and returns the context's status. */
plait_status pl_job_finish(pl_job *job);

/* Describes what any input has for a path of the output, under the path that it has there; PL_ABSENT if nothing. Only
 * for the calling thread, on which that input is then the last one opened. */
plait_status pl_find_in_input(pl_job *job, int64_t input, const char *path, pl_object *out);
/* Describes an entry's dataset in any input, for HDF5 to read. Only for the calling thread. */
plait_status pl_find_source(pl_job *job, const pl_job_entry *entry, int64_t input, pl_source *out);

/* The same, but located if it can be, so that it is read without HDF5. */
plait_status pl_locate_source(pl_job *job, const pl_job_entry *entry, int64_t input, pl_source *out);
/* Likewise a placement's source, of which the scan has located only a part. */
void pl_locate_all_rows(pl_job *job, pl_source *source);
/* The source of one of this rank's placements, in a form that can be read anywhere: the scan locates only a share. */
pl_source pl_whole_source(const pl_job *job, const pl_placement *placement);

/* Counts a warning, and passes on the first few, or all if the output is verified. */
void pl_job_warn(pl_job *job, const char *format, ...) PL_PRINTF(2);
/* Passes on what is worth knowing, and needs no warning. Only rank 0's call counts. */
void pl_job_note(pl_job *job, const char *format, ...) PL_PRINTF(2);
/* The same, in a dry run only: a sentence on what will happen. */
void pl_job_explain(pl_job *job, const char *format, ...) PL_PRINTF(2);
/* A part of a message, with the options that `format` names spelled. It lasts as long as the job; "" on failure. */
const char *pl_job_text(pl_job *job, const char *format, ...) PL_PRINTF(2);
/* Records a failure as "FILE: PATH: cause". PL_NONE names the output. */
void pl_refuse(pl_job *job, int64_t input, const pl_job_entry *entry, const char *format, ...) PL_PRINTF(4);

/* Paths for one message: as many as fit, and a count of the rest. */
typedef struct pl_names {
    char text[PL_MESSAGE_SIZE / 4];
    size_t length;
    int64_t unnamed;
} pl_names;

void pl_names_add(pl_names *names, const char *path);
const char *pl_names_text(pl_names *names);

static inline bool pl_is_appended_to(const pl_job *job, int64_t input) {
    return job->options.append && input == 0;
}

/* The output that is being verified, as input 0 of a list of its own. */
static inline pl_open_files pl_output_alone(const pl_job *job) {
    const pl_open_files *files = &job->open_files;
    return (pl_open_files){job->context,      files->inputs, files->reader,
                           &job->output_path, .capacity = 1, .view = job->output_view};
}

static inline bool pl_is_left_out(pl_job *job, const char *path) {
    return !pl_rules_admit(&job->rules, path) || !pl_rules_include(&job->rules, path);
}

/* The inputs that this rank has a share of. */
static inline pl_range pl_own_inputs(const pl_job *job) {
    int64_t first = job->shares.count ? job->shares.items[0].input : 0;
    return (pl_range){first, first + job->shares.count};
}

/* Whether it is still to be cut down to the rows that are to be extracted. */
static inline bool pl_is_selected(const pl_job *job, const pl_job_entry *entry) {
    return job->selection && entry->kind == PL_DATASET && pl_action_of(entry)->grows && entry->rows > 0 &&
           !entry->is_gathered;
}

/* This rank's share of an input. Computed values may be placed under an input of another rank, and are whole. */
static inline const pl_input_share *pl_job_share(const pl_job *job, int64_t input) {
    static const pl_input_share WHOLE = {.input = PL_NONE, .start = 0, .end = 1};
    pl_range own = pl_own_inputs(job);
    return input >= own.start && input < own.end ? &job->shares.items[input - own.start] : &WHOLE;
}

/* Of the ranks that share an input, the one with its start speaks for it, and the one with its end counts its rows. */
static inline bool pl_has_start_of(const pl_job *job, int64_t input) {
    return pl_job_share(job, input)->start <= 0;
}

static inline bool pl_has_end_of(const pl_job *job, int64_t input) {
    return pl_job_share(job, input)->end >= 1;
}

static inline bool pl_has_all_of(const pl_job *job, int64_t input) {
    return pl_has_start_of(job, input) && pl_has_end_of(job, input);
}

#endif
