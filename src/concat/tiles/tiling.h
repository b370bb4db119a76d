/* Inputs that each say where they lie. A rank knows that of its own inputs only.
 *
 * An input's place is an extent on each tiled dimension, which a convention, the coordinates or an attribute gives. A
 * dataset without dimensions is placed by that attribute directly. */
#ifndef PL_CONCAT_TILES_TILING_H
#define PL_CONCAT_TILES_TILING_H

#include "concat/job.h"
#include "concat/plan/attributes.h"

/* Where one input lies along one axis. */
typedef struct pl_extent {
    int64_t origin; /* where its index 0 lands */
    pl_range taken; /* its indexes, without halos */
} pl_extent;

typedef struct pl_tiling {
    const char *reason;     /* for people: the option or the format */
    const char *count_name; /* of the root's attribute that counts the files of a set, or NULL */
    bool has_land;          /* no file is missing, so a gap is meant, and reads as missing */
    bool doubts_count;      /* that attribute is there, but does not tell whether one is */
    pl_map extents;         /* by dimension and input */
} pl_tiling;

/* Makes the job one of tiles. False on failure. */
bool pl_start_tiling(pl_job *job, const char *reason, const char *count_name);
/* Accepts NULL. */
void pl_tiling_destroy(pl_tiling *tiling);

void pl_set_extent(pl_job *job, const pl_job_entry *dimension, int64_t input, pl_extent extent);
/* NULL if the input has none. */
const pl_extent *pl_get_extent(const pl_job *job, const pl_job_entry *dimension, int64_t input);

/* A noted attribute's value in one of this rank's inputs, or NULL. */
const pl_integers *pl_input_integers(pl_job *job, int64_t input, const pl_job_entry *entry, const char *name);
/* The same, but refuses the input unless it has `count` whole numbers there. */
const int64_t *pl_require_integers(pl_job *job, int64_t input, const pl_job_entry *entry, const char *name, int count);

/* For conventions. The attribute, unless the entry lacks it or an option has given it another rule. */
const pl_merged_attribute *pl_tile_attribute(const pl_job_entry *entry, const char *name);
/* Whether an attribute that gives a tile's place shows that the inputs lie apart, or that only parts of the output
 * being appended to have it. If it does not they are one tile, at several times. */
bool pl_shows_tiles(const pl_job *job, const pl_merged_attribute *place, bool is_part);
/* Marks a dimension as one that a format decomposes, with its whole length. The output being appended to spans it. */
void pl_decompose(pl_job *job, pl_job_entry *dimension, int64_t length);
/* Warns if the only input says that it is one of several. */
void pl_warn_of_lone_tile(pl_job *job, const char *count_name);

/* What a gap that is meant reads as. */
pl_source pl_gap_source(pl_job *job, const pl_job_entry *entry);

/* The parts of pl_find_tiles. Each is collective, and agrees last. */

/* Tiles the dimensions whose coordinates differ among the inputs. Without the option `tiles`, only the joined one. */
plait_status pl_tile_by_coordinates(pl_job *job);
/* Refuses a set that has fewer tiles than it declares, and else sets `has_land`. */
plait_status pl_check_sets(pl_job *job);
/* Tiles the dimensions of the datasets that the option `tile_offset` places. */
plait_status pl_tile_by_offsets(pl_job *job);

/* Whether that option places the dataset; and then where it starts in one of this rank's inputs, or NULL on failure. */
bool pl_has_tile_offset(const pl_job *job, const pl_job_entry *entry);
const int64_t *pl_tile_offset(pl_job *job, const pl_job_entry *entry, int64_t input);

/* The part of pl_place_tiles that needs all of a dataset's tiles. Collective, and agrees last. Replaces this rank's
 * tiles by pieces of them, so that the ranks' pieces cover each dataset exactly. */
plait_status pl_fit_tiles(pl_job *job);

#endif
