/* The rounds of a read: each rank loads some of its units into its stage, and delivers them. */
#ifndef PL_TABLE_READ_STAGE_H
#define PL_TABLE_READ_STAGE_H

#include "dataset/reader.h"
#include "table/read/routing.h"

/* What one request wants of each row or, where a unit of that would be too large, a part of it. */
typedef struct pl_strip {
    const pl_dataset *dataset;
    const pl_type *type; /* as requested */
    char *values;
    pl_box request, box;  /* each of one row */
    int64_t elements;     /* in `box` */
    bool whole;           /* `box` is all of `request` */
    bool as_stored;       /* the type is flat and the dataset's own */
    char *staged;         /* the round's rows, in the dataset's type */
    int64_t packed_after; /* bytes of each row that come before this strip in a parcel */
} pl_strip;

/* Adjoining units of one strip, loaded by one thread. */
typedef struct pl_load {
    int64_t strip;
    pl_range units;
    pl_range rows;    /* theirs, counted in their file */
    pl_source source; /* the file's keeper tells all but its path and input */
} pl_load;

typedef struct pl_stage {
    plait_table *table;
    pl_arena *results;
    pl_routing *routing;
    pl_strip *strips; /* a bundle: either all or none have flat types */
    int64_t strip_count;
    pl_range units; /* of this round */

    pl_buffer memory;
    pl_arena arena; /* the loads' specs */
    pl_spool *chunk_lists;
    pl_arena texts;         /* what the staged values point to */
    PL_LIST(pl_load) loads; /* of several rounds, in order */
    pl_range round;         /* this round's loads */
    pl_box_reader *reader;
    pl_ranges *wanted_rows; /* scratch, for each worker */
    pl_mail mail;
    pl_buffer sending, arriving;
} pl_stage;

/* Whether the unit skips the stage, and is loaded straight into the caller's memory. */
static inline bool pl_loads_in_place(const pl_strip *strip, const pl_unit *unit) {
    return unit->position >= 0 && strip->whole && strip->as_stored;
}

static inline const pl_load *pl_round_load(const pl_stage *stage, int64_t number) {
    return &stage->loads.items[stage->round.start + number];
}

/* Collective; agrees first. Divides the units of the next rounds into loads, and asks the keepers where their bytes
 * lie. */
plait_status pl_stage_locate(pl_stage *stage, pl_range units);

/* Not collective. Fills the stage. */
void pl_stage_load(pl_stage *stage);

/* Not collective. Whether the round can skip the stage, and reading it so, once the claims have their parcels. */
bool pl_stage_is_tiled(const pl_stage *stage);
void pl_stage_read_tiles(pl_stage *stage);

/* Collective; agrees first. Loads the round's rows, converts them and puts them where their claimants want them. */
plait_status pl_stage_deliver(pl_stage *stage);

#endif
