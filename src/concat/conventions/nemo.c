/* The tiles of the NEMO ocean model, as IOIPSL and XIOS write them. The root's attributes say where a file lies, with a
 * number for each decomposed dimension: x, and then y. */
#include "concat/conventions/conventions.h"
#include "concat/conventions/netcdf.h"
#include "concat/conventions/scales.h"
#include "concat/plan/dimensions.h"
#include "concat/tiles/tiling.h"
#include "core/collective.h"

#include <inttypes.h>
#include <string.h>

#define PREFIX "DOMAIN_"
static const char COUNT[] = PREFIX "number_total", IDS[] = PREFIX "dimensions_ids",
                  GLOBAL_SIZE[] = PREFIX "size_global", LOCAL_SIZE[] = PREFIX "size_local",
                  FIRST[] = PREFIX "position_first", HALO_BEFORE[] = PREFIX "halo_size_start",
                  HALO_AFTER[] = PREFIX "halo_size_end";

/* What the dimensions are usually called, and what XIOS adds to the attributes. */
static const char *const USUAL_NAMES[][2] = {{"/x", "/y"}, {"/lon", "/lat"}};
static const char *const XIOS_PLACE[] = {"ibegin", "ni", "jbegin", "nj"};

typedef struct domain {
    pl_job *job;
    pl_job_entry *root;
    int rank;         /* the number of decomposed dimensions */
    pl_range inputs;  /* this rank's tiles */
    int64_t *misfits; /* for each entry and each of them: whether some input has it at another length */
    pl_job_entry *dimensions[PL_MAX_RANK];
} domain;

/* Those of the first input that has them, or NULL. */
static const pl_integers *first_numbers(const domain *whole, const char *name) {
    const pl_merged_attribute *merged = pl_tile_attribute(whole->root, name);
    const pl_integers *numbers =
        merged ? pl_attribute_integers(whole->job->context, &whole->job->arena, &merged->value) : NULL;
    return numbers && numbers->count > 0 ? numbers : NULL;
}

static const int64_t *own_numbers(const domain *whole, int64_t input, const char *name) {
    return pl_require_integers(whole->job, input, whole->root, name, whole->rank);
}

static bool are_tiles(const domain *whole) {
    const pl_merged_attribute *first = pl_tile_attribute(whole->root, FIRST);
    const pl_merged_attribute *local = pl_tile_attribute(whole->root, LOCAL_SIZE);
    const pl_merged_attribute *global = pl_tile_attribute(whole->root, GLOBAL_SIZE);
    return first && local && global &&
           pl_shows_tiles(whole->job, first, !pl_attributes_equal(whole->job->context, &local->value, &global->value));
}

/* Collective; agrees first and last. */
static plait_status measure_dimensions(domain *whole) {
    pl_job *job = whole->job;
    whole->misfits = pl_entry_vector(job, whole->rank);
    if (!whole->misfits)
        return pl_status(job->context);
    for (int64_t input = whole->inputs.start; input < whole->inputs.end; input++) {
        const int64_t *sizes = own_numbers(whole, input, LOCAL_SIZE);
        for (int64_t at = 0; sizes && at < job->entries.count; at++)
            for (int axis = 0; axis < whole->rank && pl_is_dimension(job, &job->entries.items[at]); axis++)
                whole->misfits[at * whole->rank + axis] |=
                    pl_dimension_length(job, &job->entries.items[at], input) != sizes[axis];
    }
    pl_allreduce(job->context, whole->misfits, whole->rank * job->entries.count, MPI_MAX);
    return pl_agree(job->context);
}

static bool fits(const domain *whole, const pl_job_entry *entry, int axis) {
    return entry && pl_is_dimension(whole->job, entry) &&
           !whole->misfits[(entry - whole->job->entries.items) * whole->rank + axis];
}

static bool choice_fits(const domain *whole) {
    for (int axis = 0; axis < whole->rank; axis++) {
        for (int earlier = 0; earlier < axis; earlier++)
            if (whole->dimensions[earlier] == whole->dimensions[axis])
                return false;
        if (!fits(whole, whole->dimensions[axis], axis))
            return false;
    }
    return true;
}

static bool choose_by_name(domain *whole) {
    for (int at = 0; whole->rank == 2 && at < PL_COUNT(USUAL_NAMES); at++) {
        for (int axis = 0; axis < whole->rank; axis++)
            whole->dimensions[axis] = pl_job_find(whole->job, USUAL_NAMES[at][axis]);
        if (choice_fits(whole))
            return true;
    }
    return false;
}

/* They count from 1. */
static bool choose_by_id(domain *whole) {
    const pl_integers *ids = first_numbers(whole, IDS);
    for (int axis = 0; axis < whole->rank; axis++) {
        whole->dimensions[axis] = NULL;
        PL_EACH(entry, whole->job->entries)
            if (ids && ids->count == whole->rank && fits(whole, entry, axis) &&
                pl_dimension_id(whole->job, entry) + 1 == ids->items[axis])
                whole->dimensions[axis] = entry;
    }
    return choice_fits(whole);
}

static bool choose_by_length(domain *whole) {
    for (int axis = 0; axis < whole->rank; axis++) {
        int fitting = 0;
        PL_EACH(entry, whole->job->entries)
            if (fits(whole, entry, axis) && !(entry->seen->largest->unlimited & 1U) && fitting++ == 0)
                whole->dimensions[axis] = entry;
        if (fitting != 1)
            return false;
    }
    return choice_fits(whole);
}

/* Some releases of XIOS write the ids 1 and 2 whatever they are, so the names come first. */
static bool choose_dimensions(domain *whole) {
    if (choose_by_name(whole) || choose_by_id(whole) || choose_by_length(whole))
        return true;
    pl_refuse(whole->job, pl_tile_attribute(whole->root, FIRST)->input, whole->root,
              "is a NEMO tile, but it is not clear along which dimensions: %s names none that have the lengths %s in "
              "all tiles",
              IDS, LOCAL_SIZE);
    return false;
}

/* Files without halos may lack their attributes. */
static int64_t halo_size(const domain *whole, int64_t input, const char *name, int axis) {
    const int64_t *sizes =
        pl_input_integers(whole->job, input, whole->root, name) ? own_numbers(whole, input, name) : NULL;
    return sizes ? sizes[axis] : 0;
}

static void place_input(const domain *whole, int64_t input, int axis) {
    pl_job *job = whole->job;
    const pl_job_entry *dimension = whole->dimensions[axis];
    const int64_t *first = own_numbers(whole, input, FIRST), *global = own_numbers(whole, input, GLOBAL_SIZE);
    if (!first || !global)
        return;
    int64_t length = pl_dimension_length(job, dimension, input), whole_length = dimension->dimension.length;
    pl_extent extent = {
        first[axis] - 1,
        {halo_size(whole, input, HALO_BEFORE, axis), length - halo_size(whole, input, HALO_AFTER, axis)}};
    pl_range placed = {extent.origin + extent.taken.start, extent.origin + extent.taken.end};
    bool has_interior = extent.taken.start >= 0 && extent.taken.start < extent.taken.end && extent.taken.end <= length;
    if (global[axis] != whole_length)
        pl_refuse(job, input, dimension, "is of a domain of length %" PRId64 ", by its %s, but of %" PRId64 " in %s",
                  global[axis], GLOBAL_SIZE, whole_length,
                  job->inputs[pl_tile_attribute(whole->root, GLOBAL_SIZE)->input]);
    else if (!has_interior || placed.start < 0 || placed.end > whole_length)
        pl_refuse(job, input, dimension,
                  "by its %s and halos it lies from %" PRId64 " to %" PRId64 ", which is no part of 1 to %" PRId64,
                  FIRST, placed.start + 1, placed.end, whole_length);
    pl_set_extent(job, dimension, input, extent);
}

/* The count is dropped once the sets have been checked. */
static void drop_attributes(pl_job_entry *root) {
    for (int at = 0; at < PL_COUNT(XIOS_PLACE); at++)
        pl_entry_drop_attribute(root, pl_entry_attribute(root, XIOS_PLACE[at]));
    for (int64_t at = root->attributes.count - 1; at >= 0; at--) {
        const char *name = root->attributes.items[at].value.name;
        if (!strncmp(name, PREFIX, strlen(PREFIX)) && strcmp(name, COUNT) != 0)
            pl_entry_drop_attribute(root, &root->attributes.items[at]);
    }
}

static void place_inputs(const domain *whole, const int64_t *lengths) {
    for (int axis = 0; axis < whole->rank; axis++)
        if (pl_is_named_dimension(whole->job, whole->dimensions[axis]))
            return;
    if (!pl_start_tiling(whole->job, "NEMO tiles", COUNT))
        return;
    for (int axis = 0; axis < whole->rank; axis++) {
        pl_decompose(whole->job, whole->dimensions[axis], lengths[axis]);
        for (int64_t input = whole->inputs.start; input < whole->inputs.end; input++)
            place_input(whole, input, axis);
    }
    drop_attributes(whole->root);
}

static void find_tiles(pl_job *job) {
    domain whole = {job, pl_job_find(job, "/"), .inputs = pl_own_inputs(job)};
    if (job->tiling)
        return;
    if (!are_tiles(&whole)) {
        pl_warn_of_lone_tile(job, COUNT);
        return;
    }
    const pl_integers *lengths = first_numbers(&whole, GLOBAL_SIZE);
    if (!lengths)
        pl_refuse(job, pl_tile_attribute(whole.root, GLOBAL_SIZE)->input, whole.root,
                  "attribute '%s' must hold whole numbers", GLOBAL_SIZE);
    whole.rank = lengths ? lengths->count : 0;
    whole.inputs.start += pl_length(whole.inputs) && pl_is_appended_to(job, whole.inputs.start);
    if (!measure_dimensions(&whole) && lengths && choose_dimensions(&whole))
        place_inputs(&whole, lengths->items);
    free(whole.misfits);
}

static const pl_known_attribute ATTRIBUTES[] = {
    {COUNT, .rule = PL_PLACES_TILE},       {IDS, .rule = PL_PLACES_TILE},
    {GLOBAL_SIZE, .rule = PL_PLACES_TILE}, {LOCAL_SIZE, .rule = PL_PLACES_TILE},
    {FIRST, .rule = PL_PLACES_TILE},       {HALO_BEFORE, .rule = PL_PLACES_TILE},
    {HALO_AFTER, .rule = PL_PLACES_TILE},  {0}};

const pl_convention PL_NEMO = {.attributes = ATTRIBUTES, .find_tiles = find_tiles};
