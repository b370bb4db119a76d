/* Packs variable-length values into collections of the global heap, before it is known where those will lie. */
#ifndef PL_DATASET_STORE_PACKER_H
#define PL_DATASET_STORE_PACKER_H

#include "type/heap.h"

/* One thread's. Set the first field, and zero the rest. */
typedef struct pl_packer {
    plait_context *context;
    pl_buffer bytes;    /* collections, end to end */
    int64_t start;      /* of the last, which is open */
    int64_t last_index; /* in that one; 0 if none is open */
    pl_slots slots;
    PL_LIST(struct pl_packed_run) runs; /* the descriptors that point into `bytes` */
} pl_packer;

/* In bytes. */
typedef struct pl_pack_limits {
    int64_t total; /* of the collections: no value is begun past it */
    int64_t value; /* that one value may point to */
} pl_pack_limits;

/* Writes the stored form of values, and returns how many came before a limit or a failure. */
int64_t pl_packer_add(pl_packer *packer, const pl_type *type, int64_t count, const void *values, unsigned char *stored,
                      pl_pack_limits limits);
/* Closes the last collection. */
void pl_packer_finish(pl_packer *packer);
/* Tells the stored values where `bytes` will lie. */
void pl_packer_relocate(const pl_packer *packer, int64_t address);

/* Empties it, and gives back a buffer that has outgrown `most` bytes. */
void pl_packer_reset(pl_packer *packer, int64_t most);
void pl_packer_clear(pl_packer *packer);

#endif
