/* Files as the library's own code uses them: the calls of plait/file.h without pl_enter, and with a conversion.
 *
 * The collective ones agree first and last, so a rank that has failed may call them, and all ranks then fail. */
#ifndef PL_ARRAY_FILE_H
#define PL_ARRAY_FILE_H

#include "core/context.h"

#include <plait/file.h>

/* Turns elements from their form in memory into their form in the file when writing, and back when reading. */
typedef struct pl_conversion {
    int64_t stored_size; /* of an element in the file; must match */
    /* Called for runs of whole elements, in no set order, on the rank that writes or reads them. `first` counts from
     * the array's start in file order. The buffers are distinct, and aligned only as the caller's and the elements'
     * size are. If the blocks cover the array once, the ranks together see each element once. After a begin this runs
     * on another thread, one call at a time, so `state` must last until pl_file_end. */
    void (*convert)(void *state, int64_t first, int64_t count, const void *from, void *to);
    void *state;
} pl_conversion;

typedef enum pl_pace {
    PL_WAIT,
    PL_BEGIN /* pl_file_end completes the transfer */
} pl_pace;

plait_status pl_file_create(plait_context *context, const char *path, const plait_file_options *options,
                            plait_file **out);
plait_status pl_file_open(plait_context *context, const char *path, plait_file_mode mode,
                          const plait_file_options *options, plait_file **out);
plait_status pl_file_commit(plait_file *file);

const char *pl_file_path(const plait_file *file);
plait_status pl_file_size(plait_file *file, int64_t *size);
plait_status pl_file_resize(plait_file *file, int64_t size);
plait_status pl_file_flush(plait_file *file);

plait_status pl_file_write_at(plait_file *file, int64_t offset, int64_t size, const void *bytes);
plait_status pl_file_read_at(plait_file *file, int64_t offset, int64_t size, void *bytes);

/* `conversion` may be NULL, and is copied. The block's `element_size` is the one in memory. */
plait_status pl_file_write_block(plait_file *file, int64_t offset, const plait_file_block *block,
                                 const pl_conversion *conversion, pl_pace pace, const void *values);
plait_status pl_file_read_block(plait_file *file, int64_t offset, const plait_file_block *block,
                                const pl_conversion *conversion, pl_pace pace, void *values);
plait_status pl_file_end(plait_file *file);

#endif
