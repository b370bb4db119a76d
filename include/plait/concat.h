/* Joining HDF5 files along an axis or as tiles, and proving the result. docs/concat.md gives the rules. */
#ifndef PLAIT_CONCAT_H
#define PLAIT_CONCAT_H

#include <plait/selection.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What happens to one dataset. The texts are for people, and valid during the callback. */
typedef struct plait_concat_item {
    const char *path;
    /* "join", "once", "stack", "offsets", "indptr", "rebase", "ids", "sum", "source", "key", "tile", "carry", "compute"
     * or "link". Later releases may add more. */
    const char *action;
    const char *reason; /* the option or convention that chose the action, or a link's target; may be "" */
    const char *type;
    int rank;
    const int64_t *shape;
    const int64_t *chunk; /* NULL if contiguous */
    const char *filters;  /* such as "shuffle+gzip" or "none" */
    const char *method;   /* "copy" (stored chunks where they line up), "recode", "hdf5" or "none" */
    int axis;             /* that it is joined along; -1 if it is kept once, assembled from tiles, or a link */
} plait_concat_item;

/* What becomes of a dataset that some inputs lack, beside others that have rows there. */
typedef enum plait_missing {
    PLAIT_MISSING_REFUSE = 0,
    PLAIT_MISSING_SKIP = 1, /* those inputs add no rows to it */
    PLAIT_MISSING_FILL = 2, /* they add missing values; for AnnData, the outer join */
    PLAIT_MISSING_DROP = 3  /* it is left out; for AnnData, the inner join */
} plait_missing;

/* Which of the steps that repeat a time are kept. */
typedef enum plait_overlap {
    PLAIT_OVERLAP_ALL = 0, /* with a warning */
    PLAIT_OVERLAP_FIRST = 1,
    PLAIT_OVERLAP_LAST = 2
} plait_overlap;

typedef enum plait_format {
    PLAIT_FORMAT_AUTO = 0, /* recognise the formats of docs/formats.md */
    PLAIT_FORMAT_PLAIN = 1 /* apply only the conventions of release 1.0.0 */
} plait_format;

/* Each list ends with NULL, and may be NULL. Patterns are globs on paths; one that matches a group covers its contents.
 */
typedef struct plait_concat_options {
    size_t size;
    plait_compression compression;
    int level;                /* gzip: 1 to 9, by default the fastest that is as small as the inputs; zstd: 1 to 22 */
    int no_shuffle;           /* never use the shuffle filter in what is compressed anew */
    int contiguous;           /* no chunks and no compression; the output cannot be appended to */
    int64_t contiguous_below; /* the same, for datasets of fewer bytes than this */
    int64_t chunk_size;       /* bytes, before compression */

    int replace; /* an existing output, once the new one is complete; never one that an input reads from */
    int append;  /* to an existing output, all or nothing */
    int no_sync;
    int dry_run; /* decide everything and write nothing */

    const char *const *include, *const *exclude;
    const char *const *once;           /* kept once, and checked to be equal in all inputs */
    const char *const *stack;          /* given a new first axis, with a row for each input */
    const char *const *offsets;        /* running ends, shifted by the last value so far */
    const char *const *indptr;         /* the same, without each later input's leading zero */
    const char *const *rebase;         /* "COLUMN=TARGET": COLUMN, a pattern, holds row numbers of the dataset TARGET */
    const char *const *sum_attributes; /* patterns on an attribute's name, or on "PATH/NAME" */
    const char *const *first_attributes; /* likewise: keep the first input's value, whatever the others hold */
    const char *dimension;               /* the dimension scale to join along */

    const char *const *key; /* datasets of one group that together identify its rows; see docs/keys.md */
    int key_counts;
    const char *const *sort_by; /* datasets whose first values order the inputs */

    /* Called on rank 0 for each dataset and link, before anything is written, with the context's `user_data`. */
    void (*describe)(void *user_data, const plait_concat_item *item);

    /* "N" or "PATTERN=N": join along axis N, which counts from the end if it is negative. Without a pattern it holds
     * for each dataset that has that axis. */
    const char *const *axis;
    const char *new_dimension; /* stack all but the coordinates along a new first dimension of this name */
    int tiles;                 /* place the inputs by the values of their coordinates */
    const char *tile_offset;   /* place them by this attribute, of a dataset or else the root: its first index */

    plait_format format;
    plait_missing missing;
    plait_overlap overlap;
    int nest;                          /* put each input whole under a group named after its file */
    const char *const *renumber;       /* objects whose names end in a number: carried over whole, and numbered on */
    const char *const *ids;            /* start anew in each input: shifted by the highest so far, plus one */
    const char *const *sum;            /* scalars or small datasets that are added up */
    const char *const *set_attributes; /* "PATH/NAME=VALUE" */
    const char *const *source_column;  /* paths of new datasets: for each row of their group, its input's number */

    /* Called on rank 0, with the context's `user_data`, for what is worth knowing and needs no warning. In a dry run it
     * is also told in plain words what will happen. */
    void (*note)(void *user_data, const char *text);

    /* Check the output as plait_verify does, before it takes its name or an append commits. Of what an append's output
     * held before, the values that were written again are checked. */
    int verify;
    int through_hdf5; /* that check, or plait_verify, reads every value of both sides through HDF5 alone: far slower */
} plait_concat_options;

/* The counts are for the whole job; the times are this rank's. */
typedef struct plait_concat_summary {
    size_t size;
    int64_t inputs, groups, datasets;
    int64_t input_bytes, output_bytes; /* file sizes */
    int64_t value_bytes;               /* of the values, uncompressed */
    int64_t warnings;
    double scan_seconds, plan_seconds, create_seconds, move_seconds, commit_seconds;
    char format[128];      /* for people: the formats that were recognised, or "" */
    double verify_seconds; /* that the option `verify` took */
} plait_concat_summary;

/* Collective; all arguments but `summary` must match. `options` and `summary` may be NULL, and so may `output`
 * in a dry run that does not append. A failure leaves the output as it was, or absent. If several inputs cannot be
 * opened, the message names them all, as far as it has room, and the status is that of the first. */
PLAIT_API plait_status plait_concat(plait_context *context, const char *output, int64_t input_count,
                                    const char *const *inputs, const plait_concat_options *options,
                                    plait_concat_summary *summary);

/* Collective; as plait_concat, but each joined dataset that has rows gets only those of `selection`, in its order.
 * The selection must match too. Only along first axes, and not with `append`, `stack`, `key` or `verify`. */
PLAIT_API plait_status plait_extract(plait_context *context, const char *output, int64_t input_count,
                                     const char *const *inputs, const plait_selection *selection,
                                     const plait_concat_options *options, plait_concat_summary *summary);

/* Collective, with the arguments of the plait_concat call to check; for an appended output, give all its inputs.
 * The first difference is PLAIT_ERROR_DATA. Changes nothing.
 *
 * HDF5 parses both sides and says where each chunk lies. plait decodes the chunks on all threads, and at least one of
 * each dataset in each file must read the same through H5Dread. With `through_hdf5`, HDF5 decodes them all.
 *
 * PLAIT_OK proves that the output holds every object, link, attribute and value that joining the inputs gives, holds
 * nothing else, and needs no other file. Keys, key columns and edge indices that plait added later pass if they fit the
 * output's rows. It proves nothing of what `include` and `exclude` leave out, of how the data is stored, or of what a
 * join does not keep, such as an attribute that differs from the first input's: the warnings name that. */
PLAIT_API plait_status plait_verify(plait_context *context, const char *output, int64_t input_count,
                                    const char *const *inputs, const plait_concat_options *options,
                                    plait_concat_summary *summary);

/* Collective; all arguments but `order` must match. Fills `order` with the numbers of the inputs in the order that the
 * option `sort_by` would give them. Ties keep their order, and an input with an empty dataset comes last. */
PLAIT_API plait_status plait_concat_order(plait_context *context, int64_t input_count, const char *const *inputs,
                                          const char *const *sort_by, int64_t *order);

#ifdef __cplusplus
}
#endif

#endif
