/* Reading rows of HDF5 datasets collectively. docs/tables.md shows how it is used and how it works.
 *
 * A table is one file, or a list of files whose datasets follow one another along their first axis. A row is one index
 * of that axis. Each rank asks for its own rows, and each chunk that anyone needs is read and decoded once in the whole
 * job. On a context made from MPI_COMM_SELF the same calls are an independent reader.
 *
 * Paths inside a file may be written with or without the leading slash. A call that fails leaves the table usable. */
#ifndef PLAIT_TABLE_H
#define PLAIT_TABLE_H

#include <plait/datatype.h>
#include <plait/selection.h>
#include <plait/table_writer.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_table plait_table;

typedef enum plait_entry_kind {
    PLAIT_ENTRY_GROUP = 1,
    PLAIT_ENTRY_DATASET = 2,
    PLAIT_ENTRY_OTHER = 3 /* a named type, or a link that leads nowhere */
} plait_entry_kind;

typedef struct plait_table_entry {
    const char *path;      /* with the leading slash */
    const char *link;      /* if this is a soft link or an object's second name, where it leads; else NULL */
    plait_entry_kind kind; /* for a link, of what it leads to */
} plait_table_entry;

/* A dataset over all of the table's files. The pointers are valid until the table is destroyed. */
typedef struct plait_dataset_info {
    size_t size;
    int64_t rows;          /* a scalar is one row; a dataset that a file lacks, or holds empty, has no rows there */
    int64_t row_elements;  /* the product of the other axes */
    int64_t element_size;  /* in bytes, when read as PLAIT_TYPE_STORED */
    plait_type type;       /* one that holds every value, or PLAIT_TYPE_STORED if there is none */
    int rank;              /* 0 for a scalar */
    const int64_t *shape;  /* `rank` lengths */
    const char *type_name; /* for people, such as "float32 big-endian". Types that differ among files are widened */
    /* How it is stored in the first file that has rows of it: */
    const int64_t *chunk; /* `rank` lengths, or NULL if not chunked */
    const char *layout;   /* "contiguous", "chunked", "compact", "virtual" or "external" */
    const char *filters;  /* such as "shuffle+gzip" or "none" */
    /* If the elements are sequences of items of a fixed size; `type` is then PLAIT_TYPE_STORED: */
    int64_t item_size;    /* in bytes, when read as PLAIT_TYPE_SEQUENCE; 0 for any other dataset */
    plait_type item_type; /* a numeric one that holds every item, or PLAIT_TYPE_STORED if there is none */

    plait_type stored_type; /* for plait_type_describe: the elements' very type, with its labels or members */
} plait_dataset_info;

typedef struct plait_attribute {
    const char *name;
    plait_type type;       /* its very type, as a dataset's `stored_type` is */
    int rank;              /* 0 for a scalar, or for an attribute that has no dataspace and so a `count` of 0 */
    const int64_t *shape;  /* `rank` lengths */
    int64_t count;         /* of its values */
    const void *values;    /* of `type`; NULL if they cannot be read, as references cannot */
    const char *type_name; /* for people */
} plait_attribute;

/* One dataset to read. All but `values` must match among ranks. */
typedef struct plait_table_request {
    size_t size;
    const char *path;
    plait_type type;
    int64_t first_column; /* with `column_count`, a range of the second axis */
    int64_t column_count; /* default: all from `first_column` on */
    void *values;         /* room for the selection's rows, in C order; may be NULL on a rank with no rows */
} plait_table_request;

/* Collective; the paths must match. Files are opened for reading, and must not change while the table lives. Only their
 * existence is checked here: datasets are looked up when first asked for. A failure sets `*out` to NULL. */
PLAIT_API plait_status plait_table_open(plait_context *context, int64_t file_count, const char *const *paths,
                                        plait_table **out);

/* Collective; the arguments must match. What lies in `group` (NULL for the root) in any of the files, or with
 * `recursive` anywhere below it, by name, and each group before its contents. Links to groups are not entered. The
 * entries belong to the table until its next listing. */
PLAIT_API plait_status plait_table_list(plait_table *table, const char *group, int recursive, int64_t *count,
                                        const plait_table_entry **entries);

/* Collective; `path` must match. Set `out->size` first. PLAIT_ERROR_NOT_FOUND if no file has the dataset. */
PLAIT_API plait_status plait_table_describe(plait_table *table, const char *path, plait_dataset_info *out);

/* Collective; `path` must match. The bytes that the dataset's values take in the files, found by reading its whole
 * chunk index. What variable-length values point to, and what virtual or external datasets refer to, is not counted. */
PLAIT_API plait_status plait_table_stored_size(plait_table *table, const char *path, int64_t *bytes);

/* Collective; `path` and `type` must match. Writes this rank's rows to `values` in the selection's order.
 *
 * Numbers are converted to any numeric `type`; a value that does not fit is PLAIT_ERROR_DATA. PLAIT_TYPE_STRING reads
 * fixed and variable-length strings as pointers, never NULL, to text that belongs to the table until its next read.
 * PLAIT_TYPE_SEQUENCE_OF a type reads each element of a ragged dataset as a plait_sequence, whose items are converted
 * like any numbers and live as long as text does; PLAIT_TYPE_SEQUENCE leaves them as they are stored. PLAIT_TYPE_STORED
 * reads any type of fixed size as it is stored. A compound from plait_type_define reads the members that it names, each
 * converted like a dataset, and overwrites the bytes between them. An enum from it takes another's values by label.
 *
 * Rows never written read as the fill value. A row past the end, on any rank, is PLAIT_ERROR_ARGUMENT. A column whose
 * rows would shift, because one file has rows of its siblings but none of it, is PLAIT_ERROR_DATA. After a failure the
 * contents of `values` are undefined.
 *
 * The table keeps what it has prepared for the last selection: while every rank passes the same selection again, the
 * ranges are neither sorted nor sent again. */
PLAIT_API plait_status plait_table_read(plait_table *table, const plait_selection *selection, const char *path,
                                        plait_type type, void *values);

/* Collective. The same for `count` datasets at once, which share their messages; the requests must come in the same
 * order on every rank. */
PLAIT_API plait_status plait_table_read_many(plait_table *table, const plait_selection *selection, int64_t count,
                                             const plait_table_request *requests);

/* Collective; `path` must match. Reads this rank's block of a dataset, converted as by plait_table_read.
 * The block's `element_size` may be 0 and its `shape` NULL; otherwise they must be those of `type` and of the dataset.
 * Blocks may differ, overlap, have strides or be empty. Each chunk that holds any of their elements is decoded once in
 * the job, and no other is read. Halo cells are left alone. See docs/blocks.md. */
PLAIT_API plait_status plait_table_read_block(plait_table *table, const char *path, plait_type type,
                                              const plait_file_block *block, void *values);

/* Collective. The same for `count` blocks, which may differ among ranks and be 0. Block i goes to values[i], and no
 * two may share an element of memory. All have one `size`, by which the array is walked. */
PLAIT_API plait_status plait_table_read_blocks(plait_table *table, const char *path, plait_type type, int64_t count,
                                               const plait_file_block *blocks, void *const *values);

/* Collective; all but the results must match. Gives every rank an attribute of the object at `path`, from the first
 * file that has it, as `count` values of `type`. They belong to the table until it next reads an attribute. */
PLAIT_API plait_status plait_table_read_attribute(plait_table *table, const char *path, const char *name,
                                                  plait_type type, int64_t *count, const void **values);

/* Collective; `path` must match. Gives every rank all attributes of the object at `path`, from the first file that has
 * the object, in the order of their creation if that file tracks it, else by name. They belong to the table until it
 * next lists attributes. */
PLAIT_API plait_status plait_table_list_attributes(plait_table *table, const char *path, int64_t *count,
                                                   const plait_attribute **attributes);

/* Not collective. */
PLAIT_API void plait_table_destroy(plait_table *table);

#ifdef __cplusplus
}
#endif
#endif
