/* Telling a partition key's datasets from others.
 *
 * Each row of the master group is an event. NAME.seq, the numbers, holds the event of each row of a group.
 * NAME.seq_cnt, the counts, holds pairs of an event and its number of rows. */
#ifndef PL_TABLE_KEY_NAMES_H
#define PL_TABLE_KEY_NAMES_H

#include "core/map.h"
#include "h5/names.h"

#include <plait/key.h>

/* `kind` is PLAIT_KEY_NUMBERS or PLAIT_KEY_COUNTS. */
static inline const char *pl_key_suffix(plait_key_datasets kind) {
    return kind == PLAIT_KEY_NUMBERS ? ".seq" : ".seq_cnt";
}

static inline int64_t pl_key_width(plait_key_datasets kind) {
    return kind == PLAIT_KEY_NUMBERS ? 1 : 2;
}

/* Whether a path ends in NAME.seq or NAME.seq_cnt, and if so which of them it is. */
bool pl_has_key_suffix(const char *path);
plait_key_datasets pl_key_kind(const char *path);

/* Whether a dataset has the name, type and shape that a key's could. */
bool pl_fits_key(const char *path, const pl_spec *spec);

/* Whether it belongs to a key, as far as shows without its values. `paths` holds those of all objects in its file. */
bool pl_is_key_dataset(const pl_map *paths, const char *path, const pl_spec *spec);

#endif
