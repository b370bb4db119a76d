/* Files of plain bytes that all ranks read and write together, and that a failure never leaves half written.
 *
 * Offsets and sizes are in bytes, and may reach 4 EiB. A full disk, a short write and a failed sync are errors;
 * reading past the end is PLAIT_ERROR_FORMAT. A call that is refused for its arguments writes nothing. Once a write or
 * a sync has failed on any rank, even in a call that is not collective, the file can no longer be committed. After a
 * failed read the buffer's contents are unspecified. A buffer that nothing moves through may be NULL.
 *
 * A rank always reads its own independent writes. For anything else, call plait_file_flush between writing and reading,
 * or between two writes of the same bytes. */
#ifndef PLAIT_FILE_H
#define PLAIT_FILE_H

#include <plait/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_file plait_file;

typedef enum plait_file_mode {
    PLAIT_FILE_READ = 0,
    PLAIT_FILE_APPEND = 1,  /* old bytes are read-only; new ones stay only if committed, even after a kill */
    PLAIT_FILE_IN_PLACE = 2 /* any byte may be written, and nothing is undone */
} plait_file_mode;

typedef struct plait_file_options {
    size_t size;
    const MPI_Info *hints; /* passed to the MPI-IO back end; not kept */
    int replace;           /* nonzero: plait_file_create may replace a file, which stays until the commit */
    int keep_previous;     /* nonzero: as `replace`, and the replaced file becomes PATH.previous */
    int no_sync;           /* nonzero: the commit does not wait for storage; safe from a kill, not from a power cut */
} plait_file_options;

/* One rank's block of an array that lies in the file in C order, the last axis fastest. Each pointer is to `axes`
 * numbers, in the file's order of axes, and is not kept. */
typedef struct plait_file_block {
    size_t size;
    int64_t axes;         /* from 0 to 32; must match */
    int64_t element_size; /* must match */
    const int64_t *shape; /* of the whole array; must match */
    const int64_t *start, *count;
    /* For halo cells: the shape of the array in memory, and where the block starts in it. NULL: `count`, and zeros. */
    const int64_t *memory_shape, *memory_start;
    /* For transposed memory: the file's axes, from the slowest in memory to the fastest. NULL: 0, 1, 2... */
    const int64_t *memory_order;
    /* For reads: the block is every stride[i]-th index from start[i] on, count[i] of them. NULL: ones. */
    const int64_t *stride;
} plait_file_block;

/* Collective; the path and the flags must match. `options` may be NULL. Starts an empty file, which can also be read,
 * and which appears under `path` at the commit. A failure gives a NULL file. */
PLAIT_API plait_status plait_file_create(plait_context *context, const char *path, const plait_file_options *options,
                                         plait_file **out);

/* Collective; as above, and the mode must match. Opens an existing file, after undoing a dead writer's change.
 * Readers share it, and a writer has it alone: otherwise the result is PLAIT_ERROR_LOCKED. So it is if a change is
 * unfinished and no lock can show whether its writer lives; see plait_file_recover. */
PLAIT_API plait_status plait_file_open(plait_context *context, const char *path, plait_file_mode mode,
                                       const plait_file_options *options, plait_file **out);

/* Collective. Puts what was written on storage, and in place. A failure leaves the old file, unless that was opened
 * with PLAIT_FILE_IN_PLACE. Either way, only plait_file_destroy may follow. A file that was only read needs none. */
PLAIT_API plait_status plait_file_commit(plait_file *file);

/* Not collective. Discards a created file, or what was appended, unless it was committed. On a file system without
 * locks, what several ranks appended stays for plait_file_recover, since none can tell that the others have stopped. */
PLAIT_API void plait_file_destroy(plait_file *file);

/* Collective; the path must match. Removes a file that no writer holds, and its journal. A link is removed itself. */
PLAIT_API plait_status plait_file_delete(plait_context *context, const char *path);

/* Collective; the path must match. Undoes a change in place that was cut short, as any plait call that opens the file
 * does. Where locks are missing or do not reach between hosts only this call does, and the caller vouches that the
 * writer is dead. `rolled_back`, which may be NULL, is set to whether there was a change. After a failure it can be
 * tried again. */
PLAIT_API plait_status plait_file_recover(plait_context *context, const char *path, int *rolled_back);

/* Collective. The size, counting all ranks' writes. */
PLAIT_API plait_status plait_file_size(plait_file *file, int64_t *size);

/* Collective; `size` must match. Cuts the file, or extends it with zeros. */
PLAIT_API plait_status plait_file_resize(plait_file *file, int64_t size);

/* Collective; `size` must match. Sets storage aside for the first `size` bytes, so that a full disk shows now. Leaves
 * the size alone. PLAIT_ERROR_UNSUPPORTED if the file system cannot. After any failure the file is still usable. */
PLAIT_API plait_status plait_file_reserve(plait_file *file, int64_t size);

/* Collective. Afterwards every rank sees every rank's writes. */
PLAIT_API plait_status plait_file_flush(plait_file *file);

/* Collective. As plait_file_flush, and the writes are on storage. It does not commit them. */
PLAIT_API plait_status plait_file_sync(plait_file *file);

/* Not collective. Ranks must keep to different bytes, which these calls cannot check. */
PLAIT_API plait_status plait_file_write_at(plait_file *file, int64_t offset, int64_t size, const void *bytes);
PLAIT_API plait_status plait_file_read_at(plait_file *file, int64_t offset, int64_t size, void *bytes);

/* Collective; `offset` must match. The ranks' bytes lie end to end from there, in rank order. `end`, which may be NULL,
 * is set to the offset after the last rank's. */
PLAIT_API plait_status plait_file_write_ordered(plait_file *file, int64_t offset, int64_t size, const void *bytes,
                                                int64_t *end);
PLAIT_API plait_status plait_file_read_ordered(plait_file *file, int64_t offset, int64_t size, void *bytes,
                                               int64_t *end);

/* Collective; `offset` and `row_size` must match. Row i of `values` is row rows[i] of an array that starts at `offset`.
 * Rows come in any order. A write gives, over all ranks, each row from 0 to the last exactly once: a repeat or a gap is
 * PLAIT_ERROR_ARGUMENT. A read may skip and repeat rows. */
PLAIT_API plait_status plait_file_write_rows(plait_file *file, int64_t offset, int64_t row_size, int64_t count,
                                             const int64_t *rows, const void *values);
PLAIT_API plait_status plait_file_read_rows(plait_file *file, int64_t offset, int64_t row_size, int64_t count,
                                            const int64_t *rows, void *values);

/* Collective; `offset`, where the array starts, must match. Blocks may be uneven or empty. Those of a write cover the
 * array exactly once: an overlap or a gap is PLAIT_ERROR_ARGUMENT. Those of a read may lie anywhere in it. Halo cells
 * are left alone. */
PLAIT_API plait_status plait_file_write_block(plait_file *file, int64_t offset, const plait_file_block *block,
                                              const void *values);
PLAIT_API plait_status plait_file_read_block(plait_file *file, int64_t offset, const plait_file_block *block,
                                             void *values);

/* Not collective. Fills `start` and `count` with this rank's block of an array that is split, as plait_block_start
 * splits, over the Cartesian communicator `grid` of `axes` dimensions. The array's axis i is split along the grid's
 * dimension mapping[i], or i if `mapping` is NULL. */
PLAIT_API plait_status plait_file_grid_block(plait_context *context, MPI_Comm grid, int64_t axes, const int64_t *shape,
                                             const int64_t *mapping, int64_t *start, int64_t *count);

/* These start the transfers above, and are collective where those are. If one succeeds, the buffer is plait's until
 * plait_file_end, and no other call may use the file. On the POSIX back end a thread moves the bytes meanwhile: all of
 * them if ranks hold long runs of the file, and otherwise as many as fit the memory budget. */
PLAIT_API plait_status plait_file_write_at_begin(plait_file *file, int64_t offset, int64_t size, const void *bytes);
PLAIT_API plait_status plait_file_read_at_begin(plait_file *file, int64_t offset, int64_t size, void *bytes);
PLAIT_API plait_status plait_file_write_ordered_begin(plait_file *file, int64_t offset, int64_t size, const void *bytes,
                                                      int64_t *end);
PLAIT_API plait_status plait_file_read_ordered_begin(plait_file *file, int64_t offset, int64_t size, void *bytes,
                                                     int64_t *end);
PLAIT_API plait_status plait_file_write_rows_begin(plait_file *file, int64_t offset, int64_t row_size, int64_t count,
                                                   const int64_t *rows, const void *values);
PLAIT_API plait_status plait_file_read_rows_begin(plait_file *file, int64_t offset, int64_t row_size, int64_t count,
                                                  const int64_t *rows, void *values);
PLAIT_API plait_status plait_file_write_block_begin(plait_file *file, int64_t offset, const plait_file_block *block,
                                                    const void *values);
PLAIT_API plait_status plait_file_read_block_begin(plait_file *file, int64_t offset, const plait_file_block *block,
                                                   void *values);

/* Collective if the transfer is. Completes the one that was begun, and reports how it went. */
PLAIT_API plait_status plait_file_end(plait_file *file);

#ifdef __cplusplus
}
#endif
#endif
