/* Paths inside an HDF5 file, patterns on them, and attributes that hold text. */
#ifndef PL_H5_NAMES_H
#define PL_H5_NAMES_H

#include "h5/model.h"

/* "/a/b" for a path typed as "a/b", "/a/b/" or "./a/b". This and the next two return NULL on failure. */
const char *pl_absolute_path(plait_context *context, pl_arena *arena, const char *typed);
const char *pl_child_path(plait_context *context, pl_arena *arena, const char *group, const char *name,
                          const char *suffix);
const char *pl_parent_path(plait_context *context, pl_arena *arena, const char *path);
const char *pl_last_name(const char *path);
/* Whether the path is that of the group, or lies below it. */
bool pl_is_within(const char *path, const char *group);

/* Whether the pattern matches the path or a group above it, as a glob or letter for letter. */
bool pl_glob_covers(const char *glob, const char *path);

/* NULL if the object has none of that name. */
const pl_attribute *pl_find_attribute(const pl_attributes *attributes, const char *name);

/* An attribute of one string. It points to all three arguments, and sets `type`. */
pl_attribute pl_text_attribute(const char *name, const char *text, pl_type *type);

/* Whether the attribute is one string, and if so its text and length, without padding. */
bool pl_attribute_text(const pl_attribute *attribute, const char **text, size_t *length);
/* The same, in the arena; NULL if it is no such text, or `attribute` is NULL. */
char *pl_copy_attribute_text(plait_context *context, pl_arena *arena, const pl_attribute *attribute);
/* The same for the attribute of this name. */
char *pl_find_text(plait_context *context, pl_arena *arena, const pl_attributes *attributes, const char *name);
/* Whether the attribute has this name and, unless that is NULL, this text. */
bool pl_attribute_is(const pl_attribute *attribute, const char *name, const char *text);

#endif
