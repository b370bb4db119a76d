/* Random lattices on random grids of ranks, for the tests of LIME. */
#ifndef LIME_TEST_GRID_H
#define LIME_TEST_GRID_H

#include <plait/lime.h>

typedef struct lattice {
    int64_t axes, shape[PLAIT_LIME_MOST_AXES], numbers; /* in a site */
    plait_type type;
} lattice;

/* One rank's part of a lattice. `block` points into it, so it must not be moved. */
typedef struct part {
    lattice whole;
    plait_file_block block;
    int64_t start[PLAIT_LIME_MOST_AXES], count[PLAIT_LIME_MOST_AXES], order[PLAIT_LIME_MOST_AXES];
    int64_t memory_shape[PLAIT_LIME_MOST_AXES], memory_start[PLAIT_LIME_MOST_AXES];
    size_t size;
    unsigned char *expected, *blank; /* the memory with the sites in it, and without */
} part;

/* The value of the lattice's number at this position in file order; exact in every type. */
int32_t value_at(int64_t position);

/* Collective, with equal seeds. Takes a random grid, mapping, halo and order in memory. */
void part_create(const lattice *whole, uint64_t *seed, part *out);
void part_destroy(part *mine);

#endif
