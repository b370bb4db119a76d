/* Reading properties: each row is followed to its group and its place there, and each code to its label. */
#include "sonata/population.h"

#include "core/radix.h"
#include "type/codes.h"
#include "type/values.h"

#include <inttypes.h>
#include <string.h>

typedef struct target {
    const pl_property *property;
    const pl_type *type;
    int64_t row_size;
    char *values;
    uint8_t *present;
} target;

/* A selected row: its group's place among the groups, and its own in the selection. */
typedef struct member {
    int64_t group, position;
} member;

typedef struct lookup {
    plait_population *population;
    plait_context *context;
    const plait_selection *selection;
    int64_t count;
    target *targets;
    pl_request *requests; /* room for `count` and two more */
    bool grouped;         /* some target is for an attribute */
    int64_t *ids, *indices;
    member *members; /* by group; NULL if all rows are in `only_group` */
    int64_t only_group;
    pl_arena texts;
} lookup;

/* The selected rows that lie in one group. */
typedef struct group_rows {
    int64_t group, count;
    const member *members; /* NULL if they are all the rows */
} group_rows;

static int64_t position_of(const group_rows *s, int64_t i) {
    return s->members ? s->members[i].position : i;
}

static const char *file_of(const lookup *l) {
    return l->population->table->name;
}

static void take_target(lookup *l, const void *given, target *out) {
    plait_population_request request;
    if (pl_options_read(l->context, given, &request, sizeof request))
        return;
    pl_match_text(l->context, request.name);
    pl_match_type(l->context, request.type);
    const pl_property *property = pl_population_require(l->population, request.name);
    if (!property)
        return;
    const pl_type *type = pl_table_requested_type(l->context, request.type ? request.type : property->info.type);
    if (!type || property->ragged || (type->kind != PL_STRING && !pl_type_is_flat(type)))
        pl_fail(l->context, PLAIT_ERROR_DATA, "%s: %s: %s has no one %s; read its datasets through the table",
                file_of(l), l->population->path, request.name, property->ragged ? "shape" : "numeric or text type");
    else if (property->own && property->own->rows < pl_min(l->selection->end, l->population->info.rows))
        pl_fail(l->context, PLAIT_ERROR_FORMAT, "%s: %s has only %" PRId64 " of its population's %" PRId64 " rows",
                file_of(l), property->own->path, property->own->rows, l->population->info.rows);
    else if (!request.values && l->selection->rows)
        pl_fail(l->context, PLAIT_ERROR_ARGUMENT, "%s: rank %d gave no room for %s", l->context->operation,
                l->context->rank, request.name);
    else
        *out = (target){property, type, property->info.row_elements * type->size, request.values, request.present};
    l->grouped |= !property->own;
}

static void take_targets(lookup *l, const plait_population_request *given) {
    const plait_population *population = l->population;
    l->targets = pl_allocate(l->context, l->count, sizeof *l->targets);
    l->requests = pl_allocate(l->context, l->count + 2, sizeof *l->requests);
    for (int64_t i = 0; i < l->count && pl_ok(l->context); i++)
        take_target(l, (const char *)given + (size_t)i * given->size, &l->targets[i]);
    if (!pl_ok(l->context))
        return;
    if (l->selection->end > population->info.rows)
        pl_fail(l->context, PLAIT_ERROR_ARGUMENT, "%s: %s has %" PRId64 " rows, but rank %d asks for row %" PRId64,
                file_of(l), population->path, population->info.rows, l->context->rank, l->selection->end - 1);
    else if (l->grouped && population->groups.count > 1 && !population->group_id)
        pl_fail(l->context, PLAIT_ERROR_FORMAT, "%s: %s has several groups, but no group id to tell each row's",
                file_of(l), population->path);
}

static plait_status read_own_datasets(lookup *l) {
    const plait_population *population = l->population;
    const pl_dataset *pointers[] = {population->group_id, population->group_index};
    int64_t **arrays[] = {&l->ids, &l->indices}, count = 0;
    for (int64_t i = 0; i < l->count; i++) {
        const target *to = &l->targets[i];
        if (to->property->own)
            l->requests[count++] = (pl_request){to->property->own->path, to->type, .values = to->values};
        if (to->present)
            memset(to->present, 1, (size_t)l->selection->rows);
    }
    for (int i = 0; l->grouped && i < PL_COUNT(pointers); i++) {
        if (!pointers[i])
            continue;
        *arrays[i] = pl_allocate(l->context, l->selection->rows, sizeof(int64_t));
        l->requests[count++] = (pl_request){pointers[i]->path, pl_type_native(PLAIT_TYPE_INT64), .values = *arrays[i]};
    }
    return count ? pl_table_read(population->table, l->selection, count, l->requests, &l->texts) : PLAIT_OK;
}

/* Without a group index, a row's place in its group is its own number. */
static void index_by_row(lookup *l) {
    l->indices = pl_allocate(l->context, l->selection->rows, sizeof *l->indices);
    for (int64_t i = 0, position = 0; l->indices && i < l->selection->count; i++)
        for (int64_t row = l->selection->ranges[i].start; row < l->selection->ranges[i].end; row++)
            l->indices[position++] = row;
}

static void sort_into_groups(lookup *l) {
    int64_t rows = l->selection->rows, alike = 0;
    if (!l->ids || !rows)
        return;
    while (alike < rows && l->ids[alike] == l->ids[0])
        alike++;
    l->only_group = pl_population_group(l->population, l->ids[0]);
    if (alike == rows)
        return;
    l->members = pl_allocate(l->context, rows, sizeof *l->members);
    for (int64_t i = 0; l->members && i < rows; i++)
        l->members[i] = (member){pl_population_group(l->population, l->ids[i]), i};
    if (l->members && pl_sort_records(l->context, l->members, rows, sizeof *l->members) && !l->indices)
        index_by_row(l);
}

static const pl_sonata_attribute *attribute_in(const lookup *l, const target *to, int64_t group) {
    bool exists = !to->property->own && group < l->population->groups.count && to->property->groups[group].values;
    return exists ? &to->property->groups[group] : NULL;
}

static bool wants_labels(const target *to, const pl_sonata_attribute *attribute) {
    return attribute->library && to->type->kind == PL_STRING;
}

static void mark_absent(const lookup *l, const target *to, const group_rows *s) {
    if (s->count && !to->present)
        pl_fail(l->context, PLAIT_ERROR_DATA,
                "%s: %s: rank %d asks for %s of rows in group %" PRId64 ", which lacks it", file_of(l),
                l->population->path, l->context->rank, to->property->name, l->ids ? l->ids[position_of(s, 0)] : 0);
    for (int64_t i = 0; to->present && i < s->count; i++) {
        to->present[position_of(s, i)] = 0;
        memset(to->values + position_of(s, i) * to->row_size, 0, (size_t)to->row_size);
    }
}

/* The smallest range that holds all the numbers, which must be rows of `dataset`. */
static pl_range check_pointers(const lookup *l, const char *holder, const int64_t *numbers, int64_t count,
                               const pl_dataset *dataset) {
    pl_range span = {count ? INT64_MAX : 0, 0};
    for (int64_t i = 0; i < count; i++) {
        if (numbers[i] < 0 || numbers[i] >= dataset->rows) {
            pl_fail(l->context, PLAIT_ERROR_FORMAT,
                    "%s: %s points to row %" PRId64 " of %s, which has %" PRId64 " rows", file_of(l), holder,
                    numbers[i], dataset->path, dataset->rows);
            return (pl_range){0};
        }
        span = (pl_range){pl_min(span.start, numbers[i]), pl_max(span.end, numbers[i] + 1)};
    }
    return span;
}

/* Collective. Replaces the codes that a request has read by their labels. */
static plait_status look_up_labels(lookup *l, const pl_sonata_attribute *attribute, int64_t count, void *values) {
    _Static_assert(sizeof(char *) == sizeof(int64_t), "a label takes the place of its code");
    const int64_t *codes = values;
    pl_range span = check_pointers(l, attribute->values->path, codes, count, attribute->library);
    if (attribute->library->rows && attribute->library->row_elements != 1)
        pl_fail(l->context, PLAIT_ERROR_FORMAT, "%s: %s should hold one label in each row", file_of(l),
                attribute->library->path);
    bool dense = pl_length(span) <= count;
    plait_selection *rows =
        dense ? pl_selection_create(l->context, 1, &span) : pl_selection_create_rows(l->context, count, codes);
    const char **labels = pl_allocate(l->context, dense ? pl_length(span) : count, sizeof *labels);
    pl_request request = {attribute->library->path, pl_type_native(PLAIT_TYPE_STRING), .values = labels};
    if (!pl_table_read(l->population->table, rows, 1, &request, &l->texts))
        for (int64_t i = 0; i < count; i++)
            memcpy((char *)values + (size_t)i * sizeof *labels, &labels[dense ? codes[i] - span.start : i],
                   sizeof *labels);
    plait_selection_destroy(rows);
    free(labels);
    return pl_status(l->context);
}

/* NULL if the caller's selection will do, and on failure. */
static plait_selection *select_in_group(const lookup *l, const group_rows *s, const pl_dataset *shortest) {
    if (!l->indices && s->count && l->selection->end > shortest->rows)
        check_pointers(l, l->population->path, &(int64_t){l->selection->end - 1}, 1, shortest);
    if (!pl_ok(l->context) || (!l->indices && s->count == l->selection->rows))
        return NULL;
    pl_ranges rows = {0};
    for (int64_t i = 0; i < s->count && pl_ok(l->context); i++) {
        const int64_t *index = &l->indices[position_of(s, i)];
        pl_ranges_add(l->context, &rows, check_pointers(l, l->population->path, index, 1, shortest));
    }
    return pl_selection_adopt(l->context, &rows);
}

/* Returns how many requests there are. Rows that are only some of the selection are read into `spare` first. */
static int64_t request_attributes(const lookup *l, const group_rows *s, pl_arena *spare, const pl_dataset **shortest) {
    int64_t count = 0;
    for (const target *to = l->targets; to < l->targets + l->count; to++) {
        const pl_sonata_attribute *attribute = attribute_in(l, to, s->group);
        if (!attribute) {
            if (!to->property->own)
                mark_absent(l, to, s);
            continue;
        }
        l->requests[count++] = (pl_request){
            attribute->values->path, wants_labels(to, attribute) ? pl_type_native(PLAIT_TYPE_INT64) : to->type,
            .values = s->members ? pl_arena_allocate(l->context, spare, s->count, (size_t)to->row_size) : to->values};
        if (!*shortest || attribute->values->rows < (*shortest)->rows)
            *shortest = attribute->values;
    }
    return count;
}

static plait_status place_attributes(lookup *l, const group_rows *s) {
    const pl_request *request = l->requests;
    for (const target *to = l->targets; to < l->targets + l->count; to++) {
        const pl_sonata_attribute *attribute = attribute_in(l, to, s->group);
        if (!attribute)
            continue;
        char *values = (request++)->values;
        if (wants_labels(to, attribute) &&
            look_up_labels(l, attribute, s->count * to->property->info.row_elements, values))
            return pl_status(l->context);
        for (int64_t i = 0; s->members && i < s->count; i++)
            memcpy(to->values + s->members[i].position * to->row_size, values + i * to->row_size, (size_t)to->row_size);
    }
    return PLAIT_OK;
}

/* Fails only on all ranks at once; a failure of this rank alone waits for the next agreement. */
static plait_status read_group(lookup *l, const group_rows *s) {
    pl_arena spare = {0};
    const pl_dataset *shortest = NULL;
    int64_t count = request_attributes(l, s, &spare, &shortest);
    if (!count)
        return PLAIT_OK;
    plait_selection *rows = select_in_group(l, s, shortest);
    plait_status status =
        pl_table_read(l->population->table, rows ? rows : l->selection, count, l->requests, &l->texts);
    if (!status)
        status = place_attributes(l, s);
    plait_selection_destroy(rows);
    pl_arena_clear(&spare);
    return status;
}

/* The last turn is for rows whose group does not exist. */
static void read_groups(lookup *l) {
    int64_t rows = l->selection->rows, next = 0;
    sort_into_groups(l);
    plait_status status = pl_agree(l->context);
    for (int64_t group = 0; !status && group <= l->population->groups.count; group++) {
        group_rows s = {group, !l->members && group == l->only_group ? rows : 0, l->members ? l->members + next : NULL};
        for (; l->members && next < rows && l->members[next].group == group; next++)
            s.count++;
        status = read_group(l, &s);
    }
    pl_agree(l->context);
}

plait_status plait_population_read(plait_population *population, const plait_selection *selection, int64_t count,
                                   const plait_population_request *requests) {
    if (!pl_population_enter(population, __func__, selection && (count == 0 || (count > 0 && requests))))
        return pl_population_status(population);
    lookup l = {population, population->context, selection, .count = count};
    if (!selection || !pl_ok(l.context))
        return pl_agree(l.context);
    take_targets(&l, requests);
    if (!pl_agree(l.context) && !read_own_datasets(&l) && l.grouped)
        read_groups(&l);
    for (int64_t i = 0; l.targets && i < count && pl_ok(l.context); i++)
        pl_values_replace_null_texts(l.targets[i].type, selection->rows * l.targets[i].property->info.row_elements,
                                     l.targets[i].values);
    pl_arena_clear(&population->texts);
    population->texts = l.texts;
    free(l.targets);
    free(l.requests);
    free(l.ids);
    free(l.indices);
    free(l.members);
    return pl_status(l.context);
}

static const pl_dataset *find_library(const plait_population *population, const char *name, int64_t id) {
    const pl_property *property = pl_population_require(population, name);
    int64_t group = pl_population_group(population, id);
    if (property && !property->own && group < population->groups.count && property->groups[group].library)
        return property->groups[group].library;
    pl_fail(population->context, PLAIT_ERROR_NOT_FOUND, "%s: %s has no @library table for %s in group %" PRId64,
            population->table->name, population->path, name ? name : "", id);
    return NULL;
}

plait_status plait_population_read_labels(plait_population *population, const char *name, int64_t group, int64_t *count,
                                          const char *const **labels) {
    if (!pl_population_enter(population, __func__, count && labels))
        return pl_population_status(population);
    plait_context *context = population->context;
    const pl_dataset *library = find_library(population, name, group);
    int64_t total = library ? library->rows * library->row_elements : 0;
    pl_arena arena = {0};
    plait_selection *all = library ? pl_selection_create(context, 1, &(pl_range){0, library->rows}) : NULL;
    pl_request request = {library ? library->path : NULL, pl_type_native(PLAIT_TYPE_STRING),
                          .values = pl_arena_allocate(context, &arena, total, sizeof(char *))};
    if (!pl_table_read(population->table, all, 1, &request, &arena) && count && labels) {
        pl_values_replace_null_texts(request.type, total, request.values);
        *count = total;
        *labels = request.values;
    }
    plait_selection_destroy(all);
    pl_arena_clear(&population->labels);
    population->labels = arena;
    return pl_status(context);
}
