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

/* Which shapes go together. */
typedef struct pl_shape_rule {
    uint32_t free_axes;  /* a bit for each axis on which they may differ */
    bool joins_scalars;  /* as columns of one row; else a scalar goes only with scalars, and the first one's type stands
                          */
    const pl_type *type; /* if it is set, the common one, whatever the inputs have */
    const char *advice;  /* ends the refusal */
} pl_shape_rule;

/* An empty dataset is a placeholder, whose type and shape do not count. So is one with rows of no width if any input
 * has values: this takes those rows from the entry. It may be called again. */
void pl_drop_rows_of_no_width(const pl_catalog *catalog, pl_entry *entry);

/* Does that, and refuses shapes that break the rule, and types that no one type holds. */
pl_dataset pl_common_schema(pl_catalog *catalog, pl_entry *entry, const pl_shape_rule *rule);

/* A bit for each axis on which the inputs differ, as pl_differing_axes gives them. */
uint32_t pl_varying_axes(const pl_entry *entry);

/* Writes a shape, such as "(N, 3)" when `rows` is negative, and returns it. */
const char *pl_shape_text(const pl_spec *spec, int64_t rows, char text[PL_TYPE_TEXT_SIZE]);

#endif
