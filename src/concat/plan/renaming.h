/* The objects whose paths in the output differ from their paths in an input. What lies below one follows it.
 *
 * An entry has the output's path, and a source its input's. Every rank knows the renames of all inputs, since any may
 * have to find a source. Only for the calling thread. */
#ifndef PL_CONCAT_PLAN_RENAMING_H
#define PL_CONCAT_PLAN_RENAMING_H

#include "core/map.h"
#include "h5/model.h"

struct pl_job;

typedef enum pl_rename_kind {
    PL_MOVED,    /* it is joined with whatever else has its new path */
    PL_NUMBERED, /* these two are carried whole */
    PL_NESTED
} pl_rename_kind;

typedef struct pl_rename {
    int64_t input;
    const char *from, *to; /* the second is NULL until the object has its number */
    pl_rename_kind kind;
    bool is_new;         /* the other ranks have not heard of it */
    int64_t part, parts; /* an input's datasets that move to one path lie end to end, in the order of their names */
} pl_rename;

/* Starts zeroed. */
typedef struct pl_renaming {
    PL_LIST(pl_rename) list;
    pl_map by_source, by_target; /* from an input and a path to a place in the list */
    pl_map numbered;             /* the paths that numbered objects have in the output */
    pl_buffer key;
} pl_renaming;

void pl_renaming_clear(pl_renaming *renaming);

/* Adds a rename, or changes one. Returns whether that is news. The paths are copied. */
bool pl_set_rename(struct pl_job *job, pl_rename rename);
/* Collective, and agrees first. Tells all ranks what is new on any, and sets whether there was something. */
plait_status pl_share_renames(struct pl_job *job, bool *any);
/* Call once the list is complete, for all that follows. */
void pl_index_renames(struct pl_job *job);

/* That of the object, or else of the nearest group above it; NULL if there is none. */
const pl_rename *pl_find_rename(struct pl_job *job, int64_t input, const char *path);

/* Where an input's object lands: `path` itself, or a text in the arena. An object that is not there, and whose name
 * another has taken, gets one that leads nowhere. */
const char *pl_path_in_output(struct pl_job *job, pl_arena *arena, int64_t input, const char *path);
/* The reverse, which lasts as long as `path` and the job. NULL if nothing of that input can land there. */
const char *pl_path_in_input(struct pl_job *job, int64_t input, const char *path);

/* Where a link of an input must lead in the output. A relative target stays so if it can. */
const char *pl_target_in_output(struct pl_job *job, pl_arena *arena, int64_t input, const char *link,
                                const char *target);
/* Makes the object and region references among an input's values follow their objects. */
void pl_rename_references(struct pl_job *job, pl_arena *arena, int64_t input, const pl_type *type, int64_t count,
                          void *values);
/* The same for a spec's named type and fill value. It gives one of the reader's specs. */
const pl_spec *pl_spec_in_output(struct pl_job *job, pl_arena *arena, int64_t input, const pl_spec *spec);

#endif
