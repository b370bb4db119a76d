/* A list of HDF5 files, of which the few that were used last stay open. Only for the calling thread. */
#ifndef PL_DATASET_OPEN_FILES_H
#define PL_DATASET_OPEN_FILES_H

#include "h5/read/reader.h"

enum {
    PL_MOST_OPEN_FILES = 32
};

/* Set the fields up to `view`, and zero the rest. It owns only what it opens. An `input` is a place in `paths`. */
typedef struct pl_open_files {
    plait_context *context;
    pl_inputs *inputs;
    pl_h5_reader *reader;
    const char *const *paths;
    int capacity;             /* at most PL_MOST_OPEN_FILES; each open file has HDF5's caches */
    int64_t updated;          /* this job has the first so many files open through pl_output_update */
    const pl_file_view *view; /* that stands for the first file, or NULL */
    struct {
        int64_t input;
        pl_h5_file *file;
    } recent[PL_MOST_OPEN_FILES]; /* the last used first */
} pl_open_files;

/* The input's number in `files->inputs`, or -1 on failure. */
int64_t pl_input_file(pl_open_files *files, int64_t input);

/* The input, open in HDF5 until `capacity` others have been asked for. NULL on failure. */
pl_h5_file *pl_open_input(pl_open_files *files, int64_t input);

/* The list can be used again afterwards, also with its paths in another order. */
void pl_close_inputs(pl_open_files *files);

#endif
