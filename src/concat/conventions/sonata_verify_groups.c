/* Checking that each node or edge reaches its own attributes, by following the pointers of both files.
 *
 * verify has by now found each input's rows of each attribute, value for value, at some place in the output. So a row
 * has its attributes if its pointer in the output leads to the copy of the row that it leads to in its input. That
 * needs no reading out of order, however the groups' rows are arranged. */
#include "concat/conventions/sonata.h"
#include "concat/plan/integer_column.h"
#include "concat/verify/verify.h"

#include <inttypes.h>

/* The pointers of one file. */
typedef struct side {
    pl_integer_column ids, indices;
    int64_t only_group; /* its id, if there are no ids */
} side;

typedef struct pointer {
    int64_t id, index;
} pointer;

static pointer pointer_at(side *file, int64_t row) {
    return (pointer){file->ids.source.rows ? pl_integer_at(&file->ids, row) : file->only_group,
                     file->indices.source.rows ? pl_integer_at(&file->indices, row) : row};
}

static pl_integer_column output_column(const pl_verifier *verify, const pl_job_entry *entry) {
    pl_integer_column column = {verify->job->context, .reader = verify->output_reader};
    pl_object found;
    if (entry && !pl_h5_find(verify->output, entry->path, &found) && found.kind == PL_DATASET)
        column.source = pl_source_of(&found, entry->path, 0);
    return column;
}

/* With PL_NONE, that of the output. */
static int64_t only_group(const pl_job *job, const pl_joined_population *population, int64_t input) {
    for (int64_t at = 0; at < population->group_count; at++) {
        const pl_attribute_group *group = &population->groups[at];
        if (input == PL_NONE ? group->column_count : pl_attribute_group_rows(job, group, input))
            return group->id;
    }
    return population->group_count ? population->groups[0].id : 0;
}

/* Where the input's rows of all the group's attributes start in the output. PL_NONE if it has none, or they differ. */
static int64_t find_copy(const pl_job *job, const pl_attribute_group *group, int64_t input) {
    int64_t start = PL_NONE;
    for (int64_t at = 0; at < group->column_count; at++) {
        const pl_placement *slab = pl_entry_placement(&job->entries.items[group->columns[at]], input);
        if (!slab || (start != PL_NONE && start != pl_placement_origin(slab, 0)))
            return PL_NONE;
        start = pl_placement_origin(slab, 0);
    }
    return start;
}

/* `copies` has find_copy for each group. */
static void compare_rows(pl_job *job, const pl_joined_population *population, const pl_placement *slab, side *input,
                         side *output, const int64_t *copies) {
    for (int64_t row = slab->taken.start; row < slab->taken.end && pl_ok(job->context); row++) {
        int64_t joined_row = pl_placement_origin(slab, 0) + row;
        pointer given = pointer_at(input, row), found = pointer_at(output, joined_row);
        int64_t group = pl_find_attribute_group(population, given.id);
        if (group == PL_NONE || !population->groups[group].column_count)
            continue;
        if (found.id != given.id || copies[group] == PL_NONE || found.index - copies[group] != given.index)
            pl_refuse(job, PL_NONE, &job->entries.items[population->entry],
                      "row %" PRId64 " points to row %" PRId64 " of group %" PRId64
                      ", which does not hold the attributes of row %" PRId64 " of %s",
                      joined_row, found.index, found.id, row, job->inputs[slab->source.input]);
    }
}

static void verify_input(pl_job *job, const pl_joined_population *population, const pl_placement *slab, side *output) {
    int64_t number = slab->source.input;
    side input = {pl_input_integer_column(job, number, pl_population_column_path(job, population, PL_GROUP_ID)),
                  pl_input_integer_column(job, number, pl_population_column_path(job, population, PL_GROUP_INDEX)),
                  only_group(job, population, number)};
    int64_t *copies = pl_allocate(job->context, population->group_count, sizeof *copies);
    for (int64_t at = 0; copies && at < population->group_count; at++)
        copies[at] = find_copy(job, &population->groups[at], number);
    if (copies)
        compare_rows(job, population, slab, &input, output, copies);
    free(copies);
    free(input.ids.values);
    free(input.indices.values);
}

/* An option may have left a pointer out, or given it a rule. */
static bool is_as_convention_says(pl_job *job, const pl_joined_population *population, pl_population_column column) {
    const char *path = pl_population_column_path(job, population, column);
    const pl_job_entry *entry = pl_job_dataset(job, path);
    return entry ? !entry->rule.given && pl_is_joined_column(entry) : !pl_is_left_out(job, path);
}

void pl_verify_group_pointers(pl_verifier *verify, const pl_joined_population *population) {
    pl_job *job = verify->job;
    if (!pl_is_in_several_inputs(job, population) || !is_as_convention_says(job, population, PL_GROUP_ID) ||
        !is_as_convention_says(job, population, PL_GROUP_INDEX))
        return;
    side output = {output_column(verify, pl_column_of(job, population, PL_GROUP_ID)),
                   output_column(verify, pl_column_of(job, population, PL_GROUP_INDEX)),
                   only_group(job, population, PL_NONE)};
    PL_EACH(share, job->shares) {
        const pl_placement *slab = pl_population_slab(job, population, share->input);
        if (slab && pl_ok(job->context))
            verify_input(job, population, slab, &output);
    }
    free(output.ids.values);
    free(output.indices.values);
}
