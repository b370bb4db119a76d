/* A node's or edge's group id and group index point to its attributes. Each group's rows are joined, so an index moves
 * past the rows that earlier inputs have in that group. An input that lacks the ids has one group, and one that lacks
 * the indices has each row's attributes in the same row of its group. */
#include "concat/conventions/sonata.h"
#include "concat/plan/computed.h"
#include "concat/plan/integer_column.h"
#include "core/collective.h"
#include "type/values.h"

#include <inttypes.h>

enum {
    SLAB_ROWS = 1 << 16
};

/* One input's pointers. The lists have a number for each group. */
typedef struct pointers {
    pl_job *job;
    const pl_joined_population *population;
    int64_t input;
    int64_t *rows, *shifts;
    int64_t filled_groups, last_filled; /* that have rows in this input */
    pl_integer_column ids, indices;
} pointers;

/* Whether the output has the column, and no option says what happens to it. */
static bool is_ours(const pl_job_entry *column) {
    return column && !column->rule.given;
}

void pl_expect_group_pointers(pl_job *job, pl_joined_population *population) {
    for (pl_population_column column = PL_GROUP_ID; column <= PL_GROUP_INDEX; column++) {
        pl_job_entry *entry = pl_column_of(job, population, column);
        if (!is_ours(entry))
            continue;
        /* This replaces a remembered --rebase, which knows of one group only. Inputs that lack it are given rows. */
        entry->rule = (pl_rule){.action = PL_JOIN};
        entry->settles_missing = true;
    }
}

static void check_lengths(pl_job *job, const pl_joined_population *population, int64_t input) {
    const pl_placement *like = pl_population_slab(job, population, input);
    for (pl_population_column column = 0; like && column < PL_POPULATION_COLUMNS; column++) {
        const pl_job_entry *entry = pl_column_of(job, population, column);
        int64_t rows = entry ? pl_rows_in_input(entry, input) : 0;
        if (rows && rows != like->source.rows)
            pl_refuse(job, input, entry, "has %" PRId64 " rows, but %s has %" PRId64, rows, like->source.path,
                      like->source.rows);
    }
}

/* Whether each group that has attributes has a row for each of the input's nodes or edges. */
static bool groups_match_rows(const pl_job *job, const pl_joined_population *population, int64_t input) {
    int64_t rows = pl_population_rows(job, population, input);
    for (int64_t at = 0; at < population->group_count; at++) {
        const pl_attribute_group *group = &population->groups[at];
        if (group->column_count && pl_attribute_group_rows(job, group, input) != rows)
            return false;
    }
    return true;
}

static void add_column(pl_job *job, pl_joined_population *population, pl_population_column column) {
    const char *path = pl_population_column_path(job, population, column);
    if (pl_job_find(job, path) || pl_is_left_out(job, path))
        return;
    pl_spec spec = {.type = pl_type_native(PLAIT_TYPE_UINT64), .rank = 1, .unlimited = 1};
    pl_job_entry *added = pl_job_add_dataset(job, path, &spec, (pl_rule){PL_JOIN, .reason = "the inputs imply it"});
    if (!added)
        return;
    added->settles_missing = true;
    population->columns[column] = added - job->entries.items;
}

/* Collective. Adds the columns that no input has, if the output cannot do without them. */
static plait_status add_implied_columns(pl_job *job, pl_joined_population *population) {
    int64_t needs_index = 0, groups = 0;
    bool has_rows = false;
    for (pl_population_column column = 0; column < PL_POPULATION_COLUMNS; column++)
        has_rows |= pl_column_of(job, population, column) && pl_column_of(job, population, column)->rows;
    for (int64_t at = 0; at < population->group_count; at++)
        groups += population->groups[at].column_count > 0;
    PL_EACH(share, job->shares) {
        check_lengths(job, population, share->input);
        needs_index |= !groups_match_rows(job, population, share->input);
    }
    if (pl_agree_max(job->context, &needs_index) || !has_rows)
        return pl_status(job->context);
    if (groups > 1 || (needs_index && population->columns[PL_GROUP_ID] == PL_NONE))
        add_column(job, population, PL_GROUP_ID);
    if (needs_index)
        add_column(job, population, PL_GROUP_INDEX);
    return pl_agree(job->context);
}

static const pl_job_entry *group_entry(const pointers *own, int64_t group) {
    return &own->job->entries.items[own->population->groups[group].entry];
}

/* For an input without group ids: the place of its one group, or PL_NONE if the population has none. */
static int64_t implied_group(const pointers *own) {
    const pl_joined_population *population = own->population;
    if (own->filled_groups > 1)
        pl_refuse(own->job, own->input, &own->job->entries.items[population->entry],
                  "has several groups, but no %s to tell each row's",
                  pl_population_column_name(population, PL_GROUP_ID));
    return own->filled_groups ? own->last_filled : population->group_count ? 0 : PL_NONE;
}

/* A row whose group has no attributes in any input keeps its index. */
static int64_t joined_index(pointers *own, int64_t implied, int64_t row) {
    const pl_joined_population *population = own->population;
    int64_t group = own->ids.source.rows ? pl_find_attribute_group(population, pl_integer_at(&own->ids, row)) : implied;
    int64_t index = own->indices.source.rows ? pl_integer_at(&own->indices, row) : row;
    if (group == PL_NONE || !population->groups[group].column_count)
        return index;
    if (index >= 0 && index < own->rows[group])
        return index + own->shifts[group];
    if (own->rows[group])
        pl_refuse(own->job, own->input, group_entry(own, group),
                  "has %" PRId64 " rows, but the %s of row %" PRId64 " is %" PRId64, own->rows[group],
                  pl_population_column_name(population, PL_GROUP_INDEX), row, index);
    else
        pl_refuse(own->job, own->input, group_entry(own, group),
                  "has no attributes here, so row %" PRId64 " would get another input's; --exclude leaves them out",
                  row);
    return 0;
}

static void spool_indices(const pointers *own, pl_job_entry *column, int64_t count, const int64_t *indices) {
    pl_job *job = own->job;
    const pl_type *type = column->spec->type;
    void *values = pl_allocate(job->context, count, (size_t)type->size);
    if (values && pl_convert_numbers(count, pl_type_native(PLAIT_TYPE_INT64), indices, sizeof *indices, type, values,
                                     type->size) < count)
        pl_refuse(job, own->input, column, "a value does not fit its type");
    if (pl_ok(job->context))
        pl_add_spooled_slab(job, column, own->input, count, values);
    free(values);
}

/* Checks the indices of some rows. With a column, they become its values. */
static void compute_indices(pointers *own, pl_range rows, pl_job_entry *column) {
    plait_context *context = own->job->context;
    int64_t implied = own->ids.source.rows ? PL_NONE : implied_group(own);
    int64_t *indices = pl_allocate(context, pl_min(pl_length(rows), SLAB_ROWS), sizeof *indices);
    for (int64_t first = rows.start; first < rows.end && pl_ok(context); first += SLAB_ROWS) {
        int64_t count = pl_min(rows.end - first, SLAB_ROWS);
        for (int64_t at = 0; at < count && pl_ok(context); at++)
            indices[at] = joined_index(own, implied, first + at);
        if (column && pl_ok(context))
            spool_indices(own, column, count, indices);
    }
    free(indices);
}

static bool is_shifted(const pointers *own) {
    for (int64_t at = 0; at < own->population->group_count; at++)
        if (own->rows[at] && own->shifts[at])
            return true;
    return false;
}

/* The output being appended to is not read again, unless its rows could point into a group that is new. */
static bool needs_checking(const pointers *own) {
    for (int64_t at = 0; at < own->population->group_count; at++)
        if (own->population->groups[at].column_count && !own->rows[at])
            return true;
    return !pl_is_appended_to(own->job, own->input) && pl_is_in_several_inputs(own->job, own->population);
}

/* Where all rows move alike, the stored indices are shifted on the way, and need not be set aside. */
static void settle_indices(pointers *own, pl_job_entry *column) {
    pl_placement *stored = pl_entry_placement(column, own->input);
    pl_range rows = stored ? stored->taken : pl_population_slab(own->job, own->population, own->input)->taken;
    bool is_spooled = !stored || (is_shifted(own) && own->filled_groups > 1);
    if (is_spooled)
        pl_remove_slabs(column, own->input);
    else if (is_shifted(own))
        pl_add_change(
            own->job, stored,
            (pl_change){.kind = PL_TRANSFORM, .transform = {PL_SHIFT_OFFSETS, .shift = own->shifts[own->last_filled]}});
    if (is_spooled || needs_checking(own))
        compute_indices(own, rows, is_spooled ? column : NULL);
}

static void add_implied_ids(const pointers *own, pl_job_entry *column) {
    pl_job *job = own->job;
    int64_t group = implied_group(own), id = group == PL_NONE ? 0 : own->population->groups[group].id;
    void *value = pl_arena_allocate(job->context, &job->arena, 1, (size_t)column->spec->type->size);
    if (value && pl_convert_numbers(1, pl_type_native(PLAIT_TYPE_INT64), &id, 0, column->spec->type, value, 0))
        pl_add_constant_slab(job, column, own->input, pl_population_rows(job, own->population, own->input), value);
    else
        pl_refuse(job, own->input, column, "the id of its group does not fit its type");
}

static void settle_input(pointers *own) {
    pl_job *job = own->job;
    const pl_joined_population *population = own->population;
    pl_job_entry *ids = pl_column_of(job, population, PL_GROUP_ID);
    pl_job_entry *indices = pl_column_of(job, population, PL_GROUP_INDEX);
    if (is_ours(ids) && !pl_rows_in_input(ids, own->input))
        add_implied_ids(own, ids);
    if (!is_ours(indices))
        return;
    own->ids = pl_input_integer_column(job, own->input, pl_population_column_path(job, population, PL_GROUP_ID));
    own->indices = pl_input_integer_column(job, own->input, indices->path);
    if (pl_ok(job->context))
        settle_indices(own, indices);
    free(own->ids.values);
    free(own->indices.values);
}

static void count_group_rows(pointers *own, int64_t input) {
    own->input = input;
    own->filled_groups = 0;
    for (int64_t at = 0; at < own->population->group_count; at++) {
        own->rows[at] = pl_attribute_group_rows(own->job, &own->population->groups[at], input);
        own->filled_groups += own->rows[at] > 0;
        own->last_filled = own->rows[at] ? at : own->last_filled;
    }
}

/* Of the ranks that share an input, the last counts its rows. */
static void pass_input(pointers *own) {
    for (int64_t at = 0; at < own->population->group_count && pl_has_end_of(own->job, own->input); at++)
        own->shifts[at] += own->rows[at];
}

static void prepare_column(pl_job *job, const pl_joined_population *population, pl_population_column column,
                           int64_t largest) {
    pl_job_entry *entry = pl_column_of(job, population, column);
    if (!is_ours(entry))
        return;
    if (!pl_type_is_numeric(entry->spec->type) || pl_spec_row_elements(entry->spec) != 1)
        pl_refuse(job, entry->seen->first_input, entry, "should hold one number in each row");
    else
        pl_make_room_for(entry, largest);
}

static void prepare_columns(pl_job *job, const pl_joined_population *population, const int64_t *total_rows) {
    int64_t count = population->group_count, most_rows = 1;
    for (int64_t at = 0; at < count; at++)
        most_rows = pl_max(most_rows, total_rows[at]);
    prepare_column(job, population, PL_GROUP_ID, count ? population->groups[count - 1].id : 0);
    prepare_column(job, population, PL_GROUP_INDEX, most_rows - 1);
    pl_job_entry *indices = pl_column_of(job, population, PL_GROUP_INDEX);
    if (!is_ours(indices) || !pl_is_in_several_inputs(job, population))
        return;
    pl_refuse_other_names(job, population, PL_GROUP_INDEX);
    indices->rule.reason = "moves with its group's rows";
    pl_job_explain(job, "%s moves past the rows that earlier inputs have in the same group", indices->path);
}

void pl_settle_group_pointers(pl_job *job, pl_joined_population *population) {
    plait_context *context = job->context;
    if ((!pl_is_in_several_inputs(job, population) && !job->selection) || add_implied_columns(job, population))
        return;
    int64_t count = population->group_count, *numbers = pl_allocate_zeroed(context, 3 * count, sizeof *numbers);
    if (pl_agree(context) || !numbers) {
        free(numbers);
        return;
    }
    pointers own = {job, population, .rows = numbers, .shifts = numbers + count};
    int64_t *total_rows = numbers + 2 * count;
    PL_EACH(share, job->shares) {
        count_group_rows(&own, share->input);
        pass_input(&own);
    }
    if (!pl_prefix_sum_total(context, own.shifts, total_rows, count))
        prepare_columns(job, population, total_rows);
    PL_EACH(share, job->shares) {
        count_group_rows(&own, share->input);
        if (pl_ok(context) && pl_population_rows(job, population, share->input))
            settle_input(&own);
        pass_input(&own);
    }
    free(numbers);
}
