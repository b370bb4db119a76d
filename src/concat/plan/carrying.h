/* Objects that are carried whole: each comes from one input, under a name that no other input's object has. They are
 * those that are numbered on, and all that --nest puts below a group. */
#ifndef PL_CONCAT_PLAN_CARRYING_H
#define PL_CONCAT_PLAN_CARRYING_H

#include "concat/job.h"

#include <string.h>

/* The length of the start of the path that names the outermost object to be numbered on, or 0. `kind` is that of the
 * path's own object. */
size_t pl_numbered_length(pl_job *job, const char *path, pl_object_kind kind);
/* Gives every such object in the table of renames its new name. */
void pl_number_on(pl_job *job);

/* With --nest, renames each input's root. All ranks do the same. */
void pl_nest_inputs(pl_job *job);

/* Refuses a carried object whose new name is not its own alone, and says what will happen to the others. */
void pl_review_carried(pl_job *job);

/* While they are hidden their entries are PL_ABSENT and bare, so that a convention leaves them as they are. */
void pl_hide_carried(pl_job *job, bool hides);

/* What --include and --exclude should see of a path of the output that has no entry. */
static inline const char *pl_path_for_patterns(const pl_job *job, const char *path) {
    const char *inner = job->options.nest ? strchr(path + 1, '/') : path;
    return inner ? inner : "/";
}

#endif
