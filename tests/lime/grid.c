/* Lays random parts of a lattice out in memory, one number at a time. */
#include "grid.h"

#include "mpi_test.h"

#include <stdlib.h>
#include <string.h>

int32_t value_at(int64_t position) {
    return (int32_t)(position * 7919 % 1000003) - 500000;
}

static void shuffle_axes(int64_t axes, uint64_t *seed, int64_t *order) {
    for (int64_t axis = 0; axis < axes; axis++) {
        int64_t other = test_random(seed, axis + 1);
        order[axis] = order[other];
        order[other] = axis;
    }
}

static void split_at_random(uint64_t *seed, part *mine) {
    int64_t axes = mine->whole.axes, mapping[PLAIT_LIME_MOST_AXES] = {0};
    int ranks[PLAIT_LIME_MOST_AXES] = {1, 1, 1, 1, 1, 1, 1, 1}, periodic[PLAIT_LIME_MOST_AXES] = {0};
    for (int left = test_size, factor = 2; left > 1; factor++)
        for (; left % factor == 0; left /= factor)
            ranks[test_random(seed, axes)] *= factor;
    shuffle_axes(axes, seed, mapping);
    MPI_Comm grid = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, (int)axes, ranks, periodic, 0, &grid);
    assert_ok(plait_file_grid_block(test_context, grid, axes, mine->whole.shape, mapping, mine->start, mine->count));
    MPI_Comm_free(&grid);
}

static void store(plait_type type, int32_t value, unsigned char *at) {
    float narrow = (float)value;
    double wide = value;
    const void *bytes = &value;
    if (type == PLAIT_TYPE_FLOAT32 || type == PLAIT_TYPE_FLOAT64)
        bytes = type == PLAIT_TYPE_FLOAT32 ? (const void *)&narrow : (const void *)&wide;
    memcpy(at, bytes, plait_type_size(type));
}

static void place_site(part *mine, int64_t cell) {
    const lattice *whole = &mine->whole;
    int64_t point[PLAIT_LIME_MOST_AXES] = {0}, site = 0, left = cell;
    for (int64_t i = whole->axes - 1; i >= 0; i--) {
        int64_t axis = mine->order[i];
        point[axis] = left % mine->memory_shape[axis] - mine->memory_start[axis];
        left /= mine->memory_shape[axis];
        if (point[axis] < 0 || point[axis] >= mine->count[axis])
            return;
    }
    for (int64_t axis = 0; axis < whole->axes; axis++)
        site = site * whole->shape[axis] + mine->start[axis] + point[axis];
    for (int64_t i = 0; i < whole->numbers; i++)
        store(whole->type, value_at(site * whole->numbers + i),
              mine->expected + (size_t)(cell * whole->numbers + i) * plait_type_size(whole->type));
}

void part_create(const lattice *whole, uint64_t *seed, part *out) {
    *out = (part){.whole = *whole};
    split_at_random(seed, out);
    int64_t halo = test_random(seed, 3) == 0, cells = 1;
    for (int64_t axis = 0; axis < whole->axes; axis++) {
        out->order[axis] = axis;
        out->memory_start[axis] = halo * test_random(seed, 2);
        out->memory_shape[axis] = out->memory_start[axis] + out->count[axis] + halo * test_random(seed, 2);
        cells *= out->memory_shape[axis];
    }
    if (test_random(seed, 3) == 0)
        shuffle_axes(whole->axes, seed, out->order);
    out->block = (plait_file_block){.size = sizeof out->block,
                                    .axes = whole->axes,
                                    .element_size = whole->numbers * (int64_t)plait_type_size(whole->type),
                                    .shape = out->whole.shape,
                                    .start = out->start,
                                    .count = out->count,
                                    .memory_shape = out->memory_shape,
                                    .memory_start = out->memory_start,
                                    .memory_order = out->order};
    out->size = (size_t)(cells * out->block.element_size);
    out->expected = memset(malloc(out->size + 1), 0x5a, out->size);
    out->blank = memset(malloc(out->size + 1), 0x5a, out->size);
    for (int64_t cell = 0; cell < cells; cell++)
        place_site(out, cell);
}

void part_destroy(part *mine) {
    free(mine->expected);
    free(mine->blank);
}
