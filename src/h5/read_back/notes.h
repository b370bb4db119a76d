/* Reading a change in place back through HDF5, before its commit makes it final.
 *
 * Whoever writes notes what should then be found. The commit has each rank check its own notes, and undoes the change
 * on any difference. Values and bytes are noted by their CRC-32, so the cost follows what was written and no old data
 * is needed. Only for the calling thread. */
#ifndef PL_H5_READ_BACK_NOTES_H
#define PL_H5_READ_BACK_NOTES_H

#include "file/output.h"
#include "h5/read/reader.h"

typedef struct pl_read_back pl_read_back;

/* This rank's notes, which the output owns. NULL after a failure, and for a new file, which is not read back. */
pl_read_back *pl_read_back_of(plait_context *context, pl_output *output);

/* These do nothing for NULL, and record their failures in the context. */

/* What the path leads to from now on; `rows` counts for a dataset. */
void pl_expect_object(pl_read_back *notes, const char *path, pl_object_kind kind, int64_t rows);
/* The object opens, with all its attributes. */
void pl_expect_sound(pl_read_back *notes, const char *path);
/* The group in which this name was made or removed lists its links. */
void pl_expect_listing_around(pl_read_back *notes, const char *path);
void pl_expect_attribute(pl_read_back *notes, const char *path, const pl_attribute *attribute);

/* H5Dread gives values with this pl_values_checksum. */
void pl_expect_values(pl_read_back *notes, const char *path, const pl_box *box, uint32_t checksum);
/* HDF5 finds the chunk with this size and mask, and its stored bytes have this CRC-32. Decodes nothing. */
void pl_expect_chunk(pl_read_back *notes, const char *path, const pl_chunk *chunk, uint32_t checksum);
/* These bytes of the file have this CRC-32. */
void pl_expect_bytes(pl_read_back *notes, pl_range bytes, uint32_t checksum);

/* The CRC-32 of part of a file. Thread-safe. */
uint32_t pl_checksum_bytes(plait_context *context, pl_inputs *inputs, int64_t file, int64_t offset, int64_t size);

#endif
