/* The type and row shape that a dataset has over all inputs. */
#ifndef PL_DATASET_SCHEMA_H
#define PL_DATASET_SCHEMA_H

#include "dataset/catalog.h"

/* The inputs' datasets of one path, laid end to end. The same on every rank. */
typedef struct pl_dataset {
    const char *path;    /* with the leading slash */
    const pl_spec *spec; /* of the first input that has rows of it, or else that has it; NULL if none has it */
    const pl_type *type; /* holds the values of every input */
    int64_t rows, row_elements;
    const pl_entry *entry;
} pl_dataset;

/* Refuses rows of different shapes, and types that no one type holds. An empty dataset is a placeholder, whose type and
 * shape do not count. So is one with rows of no width if any input has values, and the entry then loses those rows.
 * With `joins_scalars` a scalar counts as a column of one row; else it goes only with scalars, and the first one's type
 * stands. `advice` ends the refusal of a shape. */
pl_dataset pl_common_schema(pl_catalog *catalog, pl_entry *entry, bool joins_scalars, const char *advice);

/* Writes a shape, such as "(N, 3)" when `rows` is negative, and returns it. */
const char *pl_shape_text(const pl_spec *spec, int64_t rows, char text[PL_TYPE_TEXT_SIZE]);

#endif
