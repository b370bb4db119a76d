/* A read goes in rounds. In each, a rank loads some of its sections into a buffer, and delivers their rows to the ranks
 * that claimed them. */
#ifndef PL_TABLE_READ_ROUND_H
#define PL_TABLE_READ_ROUND_H

#include "dataset/reader.h"
#include "table/read/routing.h"

/* What one request wants of each row or, where a section of that would be too large, a part of it. */
typedef struct pl_strip {
    const pl_dataset *dataset;
    const pl_type *type; /* as requested */
    char *values;
    pl_box request, box;  /* each of one row */
    int64_t elements;     /* in `box` */
    bool whole;           /* `box` is all of `request` */
    bool as_stored;       /* the dataset's values need no conversion */
    char *buffered;       /* the round's rows, in the dataset's type */
    int64_t packed_after; /* bytes of each row that come before this strip in a parcel */
} pl_strip;

/* The members that are read may be flat where the stored ones are not, and the other way round. */
static inline bool pl_strip_is_flat(const pl_strip *strip) {
    return pl_type_is_flat(strip->type) && pl_type_is_flat(strip->dataset->type);
}

/* Adjoining sections of one strip, loaded by one thread. */
typedef struct pl_load {
    int64_t strip;
    pl_range sections;
    pl_range rows;    /* theirs, counted in their file */
    pl_range chunks;  /* the indices among which all that it needs of those rows lie */
    pl_source source; /* the file's keeper tells all but its path and input */
} pl_load;

/* What one thread keeps. */
typedef struct pl_read_worker {
    pl_ranges wanted_rows;
    pl_buffer values;  /* one strip of one parcel, for types that are not flat */
    pl_arena results;  /* what the caller's values point to */
    pl_arena fetched;  /* what buffered ones do, if it can be read again slice by slice */
    pl_arena buffered; /* and if not */
    int64_t asked;     /* bytes that the round would put in `fetched` */
} pl_read_worker;

/* The current round, and what is kept from one to the next. */
typedef struct pl_read_round {
    plait_table *table;
    pl_routing *routing;
    pl_strip *strips; /* a bundle: all or none are whole, have flat types, and if not flat are as stored */
    int64_t strip_count;
    pl_range sections; /* of this round */
    pl_range loads;    /* of this round, in `located` */
    bool is_batch;     /* see batch.h */
    bool is_oversized; /* its values point to too much, which is therefore fetched for one slice at a time */

    PL_LIST(pl_load) located; /* for several rounds, in order */
    pl_arena arena;           /* their specs */
    pl_spool *chunk_lists;

    pl_box_reader *reader;
    pl_read_worker *workers;
    pl_buffer buffer;

    pl_mail mail;
    pl_buffer sending, arriving;
} pl_read_round;

/* Whether the section skips the round's buffer, and is loaded straight into the caller's memory. */
static inline bool pl_loads_in_place(const pl_strip *strip, const pl_section *section) {
    return section->position >= 0 && strip->whole && strip->as_stored;
}

/* Whether what the section's values point to is loaded as a result, so that only the pointers need copying. */
static inline bool pl_loads_results(const pl_strip *strip, const pl_section *section) {
    return section->is_own && strip->whole && strip->as_stored && !pl_type_is_flat(strip->type);
}

static inline const pl_load *pl_load_at(const pl_read_round *round, int64_t number) {
    return &round->located.items[round->loads.start + number];
}

/* Not collective. Gives a zeroed round its reader and workers, and frees all that it holds. What the caller's values
 * point to goes to `results`, unless that is NULL. */
void pl_read_round_open(pl_read_round *round, plait_table *table);
void pl_read_round_close(pl_read_round *round, pl_arena *results);

/* Collective; agrees first. Divides the sections of the next rounds into loads, and asks the keepers where their bytes
 * lie. */
plait_status pl_locate_loads(pl_read_round *round, pl_range sections);
/* Its first and last step, for a caller that lists loads of its own in between. */
void pl_forget_loads(pl_read_round *round);
plait_status pl_locate_listed_loads(pl_read_round *round);

/* Sorts ranges, and joins those that overlap or have at most `near` rows between them. */
void pl_join_wanted_rows(plait_context *context, pl_ranges *wanted, int64_t near);

/* Not collective. Runs the round's loads on as many threads as memory allows. `state` is the round. */
void pl_run_loads(pl_read_round *round, void (*run)(void *state, int worker, int64_t task));
/* Not collective. Fills the round's buffer, or finds it oversized. Returns the bytes that its values point to. */
int64_t pl_load_round(pl_read_round *round);
/* Not collective. Brings in what an oversized round left out, for each claim's `slice_rows`. */
void pl_load_slice(pl_read_round *round);

/* Not collective. Whether the round can skip its buffer, and reading it so, once the claims have their parcels. */
bool pl_can_scatter_round(const pl_read_round *round);
void pl_scatter_round(pl_read_round *round);

/* Collective; agrees first. Loads the round's rows, converts them and puts them where their claimants want them. */
plait_status pl_deliver_round(pl_read_round *round);

#endif
