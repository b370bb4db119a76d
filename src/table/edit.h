/* Adding datasets to an existing file, all or nothing. Their rows are set aside while the file is read, and the file is
 * not written to before the commit. */
#ifndef PL_TABLE_EDIT_H
#define PL_TABLE_EDIT_H

#include "dataset/encoding.h"
#include "dataset/store/store.h"
#include "file/spool.h"
#include "table/reader.h"

/* A dataset of one or two axes. Its rows are those of all ranks, in rank order. All but `mine` must match. */
typedef struct pl_new_dataset {
    const char *path;
    const pl_type *type;
    int64_t width; /* of the second axis; 0 for none */
    pl_encoding encoding;
    pl_range mine;       /* the bytes of this rank's rows in the edit's spool */
    const char *alias;   /* a second name, or NULL */
    const char *note[2]; /* the name and text of an attribute, or NULL */
} pl_new_dataset;

/* Texts are not copied. The commit removes, then makes groups, then adds, each in the order of its list. */
typedef struct pl_edit {
    plait_context *context;
    const char *path;
    plait_table *table; /* the file as it was */
    pl_open_files *old; /* of which that is the first; NULL if the file is new */
    pl_output *output;
    pl_spool *spool;
    pl_arena arena;
    PL_LIST(const char *) removals, groups;
    PL_LIST(pl_new_dataset) datasets;

    /* During the commit. */
    pl_store_column *columns; /* of `datasets` */
    pl_h5_writer *writer;     /* rank 0's */
} pl_edit;

/* Collective; agrees first and last. Takes the file's lock. Call pl_edit_close whatever happens. */
plait_status pl_edit_open(plait_context *context, const char *path, bool no_sync, pl_edit *out);

/* Collective; agrees first and last. */
plait_status pl_edit_commit(pl_edit *edit);

/* Collective. Returns the context's status. */
plait_status pl_edit_close(pl_edit *edit);

/* A job that has the output open already sets `context`, `path`, `old`, `output`, `spool` and `writer` itself. It then
 * calls these two in place of the last two, and commits the output. The first is collective; it agrees first and last.
 */
plait_status pl_edit_write(pl_edit *edit);
void pl_edit_clear(pl_edit *edit);

#endif
