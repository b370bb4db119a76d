/* Writing an HDF5 file of tables and arrays collectively. docs/writing.md shows how it is used and how it works.
 *
 * Each call appends the ranks' rows in rank order. Ranks compress and write their own chunks, so a serial build of
 * HDF5 is enough. The file appears whole at the commit, or not at all.
 *
 * Paths inside the file may be written with or without the leading slash. A call that is refused for its arguments or
 * values changes nothing, and the writer stays usable. After a failure to allocate or write, later calls may fail
 * too; a commit that succeeds holds exactly the calls that succeeded. */
#ifndef PLAIT_TABLE_WRITER_H
#define PLAIT_TABLE_WRITER_H

#include <plait/file.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_writer plait_writer;
struct plait_dataset_info; /* in plait/table.h */

typedef struct plait_writer_options {
    size_t size;
    int replace; /* an existing file, once the new one is complete */
    int no_sync;
} plait_writer_options;

typedef struct plait_dataset_options {
    size_t size;
    const int64_t *row_shape;      /* `row_rank` lengths of at least 1: the axes after the first */
    int64_t row_rank;              /* default: a row is one element; at most 31 */
    int64_t string_size;           /* for PLAIT_TYPE_STRING, a fixed width in bytes; default: any length */
    int64_t chunk_size;            /* bytes before compression, up to 1 GiB; default 256 KiB, zstd 512, plain 1024 */
    plait_compression compression; /* default: gzip, with the shuffle filter where that helps */
    int level;                     /* gzip: 1 to 9, by default the fastest; zstd: 1 to 22, by default 3 */
    const int64_t *chunk_shape;    /* 1 + `row_rank` lengths, in place of `chunk_size`; cut to those of a row */
} plait_dataset_options;

/* This rank's rows for one dataset. Only `path` must match among ranks. */
typedef struct plait_writer_rows {
    size_t size;
    const char *path;
    plait_type type; /* of `values`; default: the dataset's own, as in plait_writer_append */
    int64_t count;
    const void *values; /* `count` rows in C order; may be NULL if there are none */
} plait_writer_rows;

/* Collective; the arguments must match. `options` may be NULL. PLAIT_ERROR_EXISTS if the file exists and is not to be
 * replaced. A failure sets `*out` to NULL. */
PLAIT_API plait_status plait_writer_create(plait_context *context, const char *path,
                                           const plait_writer_options *options, plait_writer **out);

/* Collective; the arguments must match. As plait_writer_create, for a file that exists: datasets, groups, attributes
 * and rows are added to it, and stand at the commit, all of them or none, even after a kill. The writer has the file
 * alone, or the result is PLAIT_ERROR_LOCKED. Rows for a dataset that cannot grow are PLAIT_ERROR_UNSUPPORTED. */
PLAIT_API plait_status plait_writer_open(plait_context *context, const char *path, const plait_writer_options *options,
                                         plait_writer **out);

/* Collective; the arguments must match. Adds a dataset without rows, and the groups above it. `options` may be NULL.
 * PLAIT_TYPE_SEQUENCE_OF a numeric type makes it ragged. PLAIT_ERROR_EXISTS if the path is taken. */
PLAIT_API plait_status plait_writer_add_dataset(plait_writer *writer, const char *path, plait_type type,
                                                const plait_dataset_options *options);

/* Collective; `path` must match. Adds a group and those above it, unless they exist. */
PLAIT_API plait_status plait_writer_add_group(plait_writer *writer, const char *path);

/* Collective; `path` must match. As plait_table_describe, with the rows added so far. Chunks and filters may still
 * change until rows are stored. The pointers are valid until the next call of this. */
PLAIT_API plait_status plait_writer_describe(plait_writer *writer, const char *path, struct plait_dataset_info *out);

/* Collective; `path` must match. Appends each rank's `count` rows, in rank order; `values` is not used after the call.
 *
 * Numbers of any numeric `type` are converted to the dataset's; one that does not fit is PLAIT_ERROR_DATA, as is a
 * string longer than a fixed width. PLAIT_TYPE_STRING gives strings of either kind as pointers, where NULL is "".
 * PLAIT_TYPE_STORED means the dataset's own type, which for fixed strings is arrays of characters padded with NULs.
 * A ragged dataset takes a plait_sequence for each element, and converts its items like other numbers; with
 * PLAIT_TYPE_SEQUENCE they have the dataset's own type. A compound from plait_type_define has the dataset's members, in
 * any layout, and each is converted. Nothing that `values` points to is needed after the call. */
PLAIT_API plait_status plait_writer_append(plait_writer *writer, const char *path, plait_type type, int64_t count,
                                           const void *values);

/* Collective. The same for `count` different datasets at once, which share their messages; they must come in the same
 * order on every rank. */
PLAIT_API plait_status plait_writer_append_many(plait_writer *writer, int64_t count, const plait_writer_rows *rows);

/* Collective; `path` and the block's `axes` and `shape` must match. Writes a whole array, of which each rank holds one
 * block, as a dataset that has no rows yet; one that has is PLAIT_ERROR_EXISTS. If there is none, it is added as by
 * plait_writer_add_dataset, with the array's row shape. `options` may be NULL, and is read only then.
 *
 * `values` has `type`, and is converted as by plait_writer_append; the block's `element_size` may be 0. Blocks may be
 * uneven or empty, and cover the array exactly once: an overlap or a gap is PLAIT_ERROR_ARGUMENT. An array without axes
 * is rank 0's one value, and makes a scalar. */
PLAIT_API plait_status plait_writer_write_block(plait_writer *writer, const char *path, plait_type type,
                                                const plait_dataset_options *options, const plait_file_block *block,
                                                const void *values);

/* Collective. The same, but the array is one more row of the dataset, such as a time step. */
PLAIT_API plait_status plait_writer_append_block(plait_writer *writer, const char *path, plait_type type,
                                                 const plait_dataset_options *options, const plait_file_block *block,
                                                 const void *values);

/* Collective; `path` and `name` must match, and the other arguments are read on rank 0 only. Gives a dataset, a group
 * or the root ("/") an attribute with `rank` axes, 0 for a scalar, replacing one of the same name. It cannot be ragged.
 */
PLAIT_API plait_status plait_writer_set_attribute(plait_writer *writer, const char *path, const char *name,
                                                  plait_type type, int rank, const int64_t *shape, const void *values);

/* Collective. Completes the file, syncs it and gives it its name. Afterwards the writer can only be destroyed. But in
 * a reopened file, datasets that share a dimension scale and have grown apart are PLAIT_ERROR_DATA, and it stays
 * usable. */
PLAIT_API plait_status plait_writer_commit(plait_writer *writer);

/* Not collective. Without a commit, discards all that was written. */
PLAIT_API void plait_writer_destroy(plait_writer *writer);

#ifdef __cplusplus
}
#endif
#endif
