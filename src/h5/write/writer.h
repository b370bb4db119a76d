/* Writing an HDF5 file's metadata, on rank 0, into a pl_output, and reserving room for bytes that any rank writes.
 *
 * Paths are absolute, and an object's parent must exist. The last dataset used stays open, so calls on one dataset are
 * best kept together. Failures name the file and the object. Only for the calling thread. */
#ifndef PL_H5_WRITE_WRITER_H
#define PL_H5_WRITE_WRITER_H

#include "file/output.h"
#include "h5/model.h"

typedef struct pl_h5_writer pl_h5_writer;

/* The caller writes the user block's bytes. `tracks_order` is the root group's. */
plait_status pl_h5_create(plait_context *context, pl_output *output, int64_t user_block_size, bool tracks_order,
                          pl_h5_writer **out);
/* For a file from pl_output_update. Its commit reads back every object, attribute and value that these calls write. */
plait_status pl_h5_update(plait_context *context, pl_output *output, pl_h5_writer **out);

plait_status pl_h5_make_group(pl_h5_writer *writer, const char *path, bool tracks_order);
plait_status pl_h5_make_named_type(pl_h5_writer *writer, const char *path, const pl_type *type);
plait_status pl_h5_make_link(pl_h5_writer *writer, const char *path, const char *target, bool hard);
plait_status pl_h5_remove(pl_h5_writer *writer, const char *path);

/* The layout is contiguous or chunked. A filter that is not installed is declared optional. `type_path`, if set, names
 * an equal type that exists already. */
plait_status pl_h5_make_dataset(pl_h5_writer *writer, const char *path, const pl_spec *spec, int64_t rows,
                                bool tracks_order);
plait_status pl_h5_resize(pl_h5_writer *writer, const char *path, int axis, int64_t length);

/* Whether a dataset made with `spec` would keep its filter parameters, so that chunks stored under `spec` can be copied
 * into it. Tried on a file in memory; needs no writer, and records no failure. */
bool pl_h5_reproduces_filters(plait_context *context, const pl_spec *spec);

/* Replaces one of the same name. What references point to must exist. */
plait_status pl_h5_put_attribute(pl_h5_writer *writer, const char *path, const pl_attribute *attribute);
plait_status pl_h5_remove_attribute(pl_h5_writer *writer, const char *path, const char *name);
plait_status pl_h5_put_comment(pl_h5_writer *writer, const char *path, const char *comment);

/* Enters a chunk with the given index, size and mask, replacing any that is there, and sets its address. Writes no
 * data: the caller must write all its bytes. */
plait_status pl_h5_reserve_chunk(pl_h5_writer *writer, const char *path, pl_chunk *chunk);
/* The same for all of a contiguous dataset that has rows, and no variable-length fill value. */
plait_status pl_h5_reserve_contiguous(pl_h5_writer *writer, const char *path, int64_t *address);

typedef struct pl_heap_room {
    int64_t address; /* from the start of the file */
    int64_t base;    /* from which HDF5 counts addresses */
} pl_heap_room;

/* Room at the end of the file for collections of the global heap, which the caller must fill. The file is new, or
 * pl_h5_takes_collections accepts it. */
plait_status pl_h5_reserve_heap(pl_h5_writer *writer, int64_t size, pl_heap_room *out);

/* Writes a box through H5Dwrite, from values of the dataset's own type. Not for chunks that were reserved. */
plait_status pl_h5_write(pl_h5_writer *writer, const char *path, const pl_box *box, const void *values);

/* Writes the remaining metadata and sets the output's size; the output can then be committed. */
plait_status pl_h5_finish(pl_h5_writer *writer);
/* Call before the output is destroyed. Without pl_h5_finish it writes nothing more. */
void pl_h5_writer_destroy(pl_h5_writer *writer);

#endif
