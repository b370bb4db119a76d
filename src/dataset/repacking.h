/* Reading a source through its packing. What lies past the source's edges was never written, and so is missing. */
#ifndef PL_DATASET_REPACKING_H
#define PL_DATASET_REPACKING_H

#include "dataset/change.h"
#include "dataset/packing.h"

/* The table of a change of the kind PL_REPACK. */
typedef struct pl_repacking {
    pl_packing from, to;
} pl_repacking;

void pl_read_repacked(pl_box_reader *reader, int worker, const pl_source *source, const pl_change *change,
                      const pl_transform_values *values);

/* What the numbers of a box stand for, with NaN for all that are missing. */
void pl_read_unpacked(plait_context *context, pl_box_reader *reader, int worker, const pl_source *source,
                      const pl_packing *packing, const pl_box *box, long double *out);

#endif
