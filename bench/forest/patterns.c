/* The forests that are timed. */
#include "job.h"

#include <stdlib.h>

static pattern with_room(int64_t entries, int64_t leaves) {
    return (pattern){entries, 0, calloc(leaves, sizeof(int)), calloc(leaves, sizeof(int64_t)),
                     calloc(leaves, sizeof(int64_t))};
}

static void add_leaf(pattern *forest, int64_t position, int owner, int64_t index) {
    forest->positions[forest->leaf_count] = position;
    forest->owners[forest->leaf_count] = owner;
    forest->indices[forest->leaf_count++] = index;
}

pattern halo_pattern(int rank, int ranks, int64_t side, int axis) {
    int64_t padded = side + 2, entries = padded * padded * padded;
    pattern forest = with_room(entries, entries - side * side * side);
    for (int64_t entry = 0; entry < entries; entry++) {
        int64_t cell[] = {entry / padded / padded, entry / padded % padded, entry % padded}, index = 0;
        for (int at = 0; at < 3; at++)
            index = index * padded + (cell[at] - 1 + side) % side + 1;
        int step = (cell[axis] == side + 1) - (cell[axis] == 0);
        if (index != entry)
            add_leaf(&forest, entry, (rank + step + ranks) % ranks, index);
    }
    return forest;
}

pattern random_pattern(int rank, int ranks, int64_t count, bool any_rank) {
    pattern forest = with_room(2 * count, count);
    unsigned short seed[] = {1, 2, (unsigned short)rank};
    for (int64_t at = 0; at < count; at++) {
        int step = (int)(any_rank || ranks == 1 ? nrand48(seed) % ranks : 1 + nrand48(seed) % (ranks - 1));
        add_leaf(&forest, count + at, (rank + step) % ranks, nrand48(seed) % count);
    }
    return forest;
}
