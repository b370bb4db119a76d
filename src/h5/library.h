/* Calling HDF5 without letting it print, and reporting its failures in plain words. */
#ifndef PL_H5_LIBRARY_H
#define PL_H5_LIBRARY_H

#include "core/context.h"

#include <hdf5.h>

/* How much HDF5 prefers to evict chunks that were used in full. At 1 it evicts no others, and so has no bound. */
#define PL_H5_PREEMPTION 0.9

typedef struct pl_h5_handler {
    bool saved;
    H5E_auto2_t print;
    void *data;
} pl_h5_handler;

/* Every pl_h5_ call that reaches HDF5 runs between these two, which may nest. */
pl_h5_handler pl_h5_silence(void);
void pl_h5_restore(pl_h5_handler handler);

/* Records the text, ": " and the cause on HDF5's error stack, which the next HDF5 call would clear. The status is
 * PLAIT_ERROR_MEMORY if HDF5 ran out of memory. A failure that is recorded already, such as a driver callback's, stays.
 */
plait_status pl_h5_fail(plait_context *context, plait_status status, const char *format, ...) PL_PRINTF(3);

/* Records that `what` happened because a file uses a later format than this HDF5 knows. pl_h5_fail calls it when the
 * error stack says so. */
plait_status pl_h5_fail_as_too_new(plait_context *context, const char *what, const char *evidence);

/* A new file in memory, in which each chunk meets its filters as it is written. Negative on failure. */
hid_t pl_h5_trial_file(void);

/* Lengths or coordinates, none of them negative, as an argument for HDF5. */
static inline const hsize_t *pl_h5_sizes(const int64_t *sizes) {
    _Static_assert(sizeof(hsize_t) == sizeof(int64_t), "they are passed as they are");
    return (const hsize_t *)sizes;
}

/* Releases an identifier of any kind, and ignores a negative one. For those whose closing cannot fail. */
void pl_h5_release(hid_t id);

#endif
