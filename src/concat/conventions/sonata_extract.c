/* Extracting nodes or edges. Each group gets the rows that the selected ones point to, in their order, so the group
 * indices count up from 0. libsonata, which reads none, needs that. Every rank goes through all selected rows. */
#include "concat/conventions/sonata.h"
#include "concat/move/selected.h"
#include "concat/plan/integer_column.h"
#include "core/collective.h"
#include "core/radix.h"
#include "table/selection.h"
#include "type/values.h"

/* A selected row that is in a group. */
typedef struct member {
    int64_t group; /* to sort by */
    int64_t place; /* in the window */
} member;

typedef struct group_state {
    pl_row_list *rows;
    int64_t count;
} group_state;

typedef struct selector {
    pl_job *job;
    const pl_joined_population *population;
    const pl_job_entry *id_column; /* may be NULL */
    pl_job_entry *index_column;
    group_state *groups;
    int64_t only_group; /* if there are no ids */

    /* Of one window. */
    pl_buffer ids, indices;
    member *members;
    int64_t *rows;
} selector;

static int64_t list_members(const selector *own, int64_t count) {
    const int64_t *ids = (const void *)own->ids.items;
    int64_t found = 0;
    for (int64_t at = 0; at < count; at++) {
        int64_t group = own->id_column ? pl_find_attribute_group(own->population, ids[at]) : own->only_group;
        if (group != PL_NONE)
            own->members[found++] = (member){group, at};
    }
    return pl_sort_records(own->job->context, own->members, found, sizeof *own->members) ? found : 0;
}

/* Adds the rows that these members of one group point to, and gives them their new indices. */
static void take_members(const selector *own, const member *members, int64_t count) {
    group_state *group = &own->groups[members->group];
    bool has_attributes = own->population->groups[members->group].column_count > 0;
    int64_t *indices = (void *)own->indices.items;
    for (int64_t at = 0; at < count; at++) {
        own->rows[at] = indices[members[at].place];
        indices[members[at].place] = group->count++;
        if (own->rows[at] < 0 && has_attributes)
            pl_refuse(own->job, own->index_column->seen->first_input, own->index_column, "holds a negative index");
    }
    if (has_attributes)
        pl_row_list_add(own->job, group->rows, count, own->rows);
}

/* Collective. */
static plait_status select_window(selector *own, pl_range window) {
    pl_job *job = own->job;
    const pl_type *wide = pl_type_native(PLAIT_TYPE_INT64);
    if ((own->id_column && pl_gather_selected(job, own->id_column, window, wide, &own->ids)) ||
        pl_gather_selected(job, own->index_column, window, wide, &own->indices))
        return pl_status(job->context);
    int64_t count = list_members(own, pl_length(window));
    for (int64_t first = 0, end = 0; first < count; first = end) {
        end = PL_SEARCH(at, first, count, own->members[at].group > own->members[first].group);
        take_members(own, own->members + first, end - first);
    }
    pl_convert(job->context, NULL, pl_length(window), wide, own->indices.items, own->index_column->spec->type,
               own->rows);
    pl_keep_own_rows(job, own->index_column, window, own->rows);
    return PLAIT_OK;
}

static void check_columns(selector *own) {
    pl_job *job = own->job;
    const char *id_path = pl_population_column_path(job, own->population, PL_GROUP_ID);
    if (own->id_column)
        pl_check_selected_rows(job, own->id_column);
    else if (pl_is_left_out(job, id_path))
        pl_refuse(job, own->index_column->seen->first_input, own->index_column,
                  "cannot be renumbered without %s; extract both, or neither", id_path);
    pl_check_selected_rows(job, own->index_column);
    if (own->index_column->spec->type->size > (int64_t)sizeof *own->rows)
        own->index_column->spec->type = pl_type_native(PLAIT_TYPE_INT64);
    pl_make_room_for(own->index_column, job->selection->rows);
}

static void start_groups(selector *own, int64_t windows) {
    const pl_joined_population *population = own->population;
    own->groups = pl_arena_allocate(own->job->context, &own->job->arena, population->group_count, sizeof *own->groups);
    own->only_group = population->group_count ? 0 : PL_NONE;
    for (int64_t at = 0; own->groups && at < population->group_count; at++) {
        const pl_attribute_group *group = &population->groups[at];
        own->groups[at].rows = pl_row_list_create(own->job, windows);
        own->only_group = group->column_count ? at : own->only_group;
        for (int64_t column = 0; column < group->column_count; column++)
            own->job->entries.items[group->columns[column]].selected = own->groups[at].rows;
    }
}

void pl_select_group_rows(pl_job *job, pl_joined_population *population) {
    selector own = {job, population, pl_column_of(job, population, PL_GROUP_ID),
                    .index_column = pl_column_of(job, population, PL_GROUP_INDEX)};
    if (!own.index_column || !pl_is_selected(job, own.index_column))
        return;
    int64_t rows = job->selection->rows, height = pl_gather_height(job, 3 * sizeof(int64_t));
    check_columns(&own);
    start_groups(&own, pl_divide_up(rows, height));
    own.members = pl_allocate(job->context, pl_min(rows, height), sizeof *own.members);
    own.rows = pl_allocate(job->context, pl_min(rows, height), sizeof *own.rows);
    plait_status status = pl_agree(job->context);
    for (int64_t row = 0; row < rows && !status; row += height)
        status = select_window(&own, (pl_range){row, pl_min(row + height, rows)});
    if (!status)
        pl_take_kept_rows(job, own.index_column);
    pl_job_explain(job, "each group of %s keeps the rows that the selected ones point to, and its labels",
                   pl_population_path(job, population));
    free(own.ids.items);
    free(own.indices.items);
    free(own.members);
    free(own.rows);
}
