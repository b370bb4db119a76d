/* What a reopened file held. Its bytes stay as they were until the commit, so rank 0 can read them at any time. */
#ifndef PL_TABLE_WRITE_OLD_FILE_H
#define PL_TABLE_WRITE_OLD_FILE_H

#include "dataset/open_files.h"
#include "table/write/writer.h"

typedef struct pl_old_file {
    pl_map datasets; /* from the address of a header to a position in `objects`, since one may have several names */

    /* On rank 0. */
    const char *path;
    pl_open_files files;
    pl_spool *chunk_lists;
    bool is_searched;
    pl_map obstacles; /* then: from the address of a dataset's header to the obstacle of any group that holds it */
} pl_old_file;

/* Sets `writer->old`, and on rank 0 `writer->h5`. A failure is left for the next agreement. */
void pl_old_file_open(plait_writer *writer);
void pl_old_file_close(plait_writer *writer);

/* Collective; agrees. Enters the object with this plain path among the writer's, if the file has one. */
plait_status pl_old_file_learn(plait_writer *writer, const char *plain, const pl_writer_object *parent);

/* HDF5 gives a shuffle filter no width for variable-length values, and then skips it in every chunk. */
bool pl_skips_first_filter(const pl_spec *spec);

/* The rest is for rank 0, and records its failures. */

/* Why no dataset in this group may grow, or NULL. */
const char *pl_old_group_obstacle(plait_context *context, pl_h5_file *file, const pl_object *group);
/* Why this one may not. */
const char *pl_old_dataset_obstacle(plait_writer *writer, pl_h5_file *file, const pl_object *dataset,
                                    const pl_writer_object *parent);
/* Fails if a dataset has grown, and not the others that share its dimension scale. */
void pl_check_old_dimensions(plait_writer *writer);

#endif
