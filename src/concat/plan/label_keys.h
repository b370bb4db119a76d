/* Reading a list of labels through HDF5 as keys: bytes that are equal for equal labels, whatever their types. */
#ifndef PL_CONCAT_PLAN_LABEL_KEYS_H
#define PL_CONCAT_PLAN_LABEL_KEYS_H

#include "h5/read/reader.h"

/* The type of a column's single values, and where they lie in its elements: in a member, unless that is NULL, and
 * within an array of one. NULL if there is no such member. */
const pl_type *pl_column_type(const pl_type *element, const char *member, int64_t *offset);

/* The same for a dataset, but NULL unless it is a list of strings or numbers. */
const pl_type *pl_label_type(const pl_object *dataset, const char *member);

/* The type as which a label of this type is read. */
const pl_type *pl_type_of_label_value(const pl_type *type);

/* Adds a label's key to the buffer. */
void pl_put_label_key(plait_context *context, const pl_type *type, const void *label, pl_buffer *key);
bool pl_is_key_of_nan(const pl_buffer *key);
/* The other way. False if the type does not hold it exactly. */
bool pl_label_from_key(plait_context *context, pl_arena *arena, pl_cursor key, const pl_type *type, void *label);

/* Visits the keys of a dataset that has a pl_label_type, in order. A visit may add to the key. */
void pl_each_label_key(plait_context *context, pl_h5_file *file, const pl_object *dataset, const char *member,
                       void (*visit)(void *state, pl_buffer *key), void *state);

#endif
