/* Looking up datasets in all of a table's files, and settling on one type and shape for each. */
#include "table/catalog.h"

#include <inttypes.h>
#include <string.h>

/* The files in which a dataset has the same type and row shape. */
typedef struct variant {
    const pl_spec *spec; /* in the first of them; NULL where the path names something else */
    int64_t file, rows;
} variant;

typedef struct tally {
    pl_catalog_entry *entry;
    PL_LIST(variant) variants;
} tally;

typedef struct census {
    plait_table *table;
    PL_LIST(tally) tallies;
    pl_arena passing;
    pl_arena *specs; /* where other ranks' specs are unpacked */
} census;

static bool same_row_shape(const pl_spec *a, const pl_spec *b) {
    if (pl_max(a->rank, 1) != pl_max(b->rank, 1))
        return false;
    for (int axis = 1; axis < a->rank; axis++)
        if (a->shape[axis] != b->shape[axis])
            return false;
    return true;
}

/* What has no rows is a placeholder, whatever its type and shape. */
static bool alike(const variant *a, const variant *b) {
    if (!a->spec || !b->spec)
        return a->spec == b->spec;
    if (!a->rows || !b->rows)
        return a->rows == b->rows;
    return pl_type_equal(a->spec->type, b->spec->type) && same_row_shape(a->spec, b->spec);
}

static void add_rows(const plait_table *table, const char *path, int64_t *total, int64_t rows) {
    if (!pl_add(*total, rows, total) || *total > INT64_MAX / 2)
        pl_fail(table->context, PLAIT_ERROR_LIMIT, "%s: %s has more than 2^62 rows", table->name, path);
}

static void note(const plait_table *table, tally *found, variant seen) {
    for (int64_t i = 0; i < found->variants.count; i++) {
        if (alike(&found->variants.items[i], &seen)) {
            add_rows(table, found->entry->dataset.path, &found->variants.items[i].rows, seen.rows);
            return;
        }
    }
    PL_PUSH(table->context, &found->variants, seen);
}

static void search_file(census *all, int64_t file) {
    plait_table *table = all->table;
    pl_h5_file *handle = pl_open_input(&table->open_files, file);
    for (int64_t i = 0; i < all->tallies.count && pl_ok(table->context); i++) {
        tally *found = &all->tallies.items[i];
        pl_object object;
        if (pl_h5_find(handle, found->entry->dataset.path, &object) || object.kind == PL_ABSENT)
            continue;
        bool dataset = object.kind == PL_DATASET;
        object.path = found->entry->dataset.path;
        if (dataset)
            found->entry->kept[file - table->kept.start] = object;
        note(table, found, dataset ? (variant){object.spec, file, object.rows} : (variant){.file = file});
    }
}

static void pack_census(void *state, pl_buffer *bytes) {
    const census *all = state;
    plait_context *context = all->table->context;
    for (int64_t i = 0; i < all->tallies.count; i++) {
        const tally *found = &all->tallies.items[i];
        pl_put_int(context, bytes, found->variants.count);
        for (int64_t j = 0; j < found->variants.count; j++) {
            const variant *seen = &found->variants.items[j];
            pl_put_int(context, bytes, seen->file);
            pl_put_int(context, bytes, seen->spec ? seen->rows : -1);
            if (seen->spec)
                pl_spec_pack(context, seen->spec, bytes);
        }
    }
}

static void absorb_census(void *state, pl_cursor *bytes) {
    census *all = state;
    plait_context *context = all->table->context;
    for (int64_t i = 0; i < all->tallies.count && pl_ok(context); i++) {
        for (int64_t left = pl_take_int(bytes); left > 0 && pl_ok(context); left--) {
            int64_t file = pl_take_int(bytes), rows = pl_take_int(bytes);
            const pl_spec *spec = rows < 0 ? NULL : pl_spec_unpack(context, all->specs, bytes);
            note(all->table, &all->tallies.items[i], (variant){spec, file, pl_max(rows, 0)});
        }
    }
}

static void refuse_pair(const plait_table *table, const pl_dataset *dataset, const variant *a, const variant *b) {
    const char *first = table->files[a->file], *second = table->files[b->file];
    char one[PL_TYPE_TEXT_SIZE], other[PL_TYPE_TEXT_SIZE];
    if (!b->spec)
        pl_fail(table->context, PLAIT_ERROR_DATA, "%s is a dataset in %s but not in %s", dataset->path, first, second);
    else if (!same_row_shape(a->spec, b->spec))
        pl_fail(table->context, PLAIT_ERROR_DATA, "%s has rows of one shape in %s and of another in %s", dataset->path,
                first, second);
    else
        pl_fail(table->context, PLAIT_ERROR_DATA, "%s is %s in %s and %s in %s, and no type holds every file's values",
                dataset->path, pl_type_describe(a->spec->type, one), first, pl_type_describe(b->spec->type, other),
                second);
}

static const variant *leading_variant(const tally *found) {
    const variant *leader = NULL;
    for (int64_t i = 0; i < found->variants.count; i++) {
        const variant *seen = &found->variants.items[i];
        if (seen->spec && (!leader || (!leader->rows && seen->rows)))
            leader = seen;
    }
    return leader;
}

static void conclude(census *all, const tally *found) {
    plait_table *table = all->table;
    pl_dataset *dataset = &found->entry->dataset;
    const variant *leader = leading_variant(found);
    const pl_type **types = pl_arena_allocate(table->context, &all->passing, found->variants.count, sizeof(pl_type *));
    *dataset = (pl_dataset){.path = dataset->path};
    if (!leader || !types)
        return;
    *dataset = (pl_dataset){dataset->path, leader->spec, leader->spec->type, .row_elements = 1};
    for (int axis = 1; axis < leader->spec->rank; axis++)
        dataset->row_elements *= leader->spec->shape[axis];
    for (int64_t i = 0, count = 0; i < found->variants.count && pl_ok(table->context); i++) {
        const variant *seen = &found->variants.items[i];
        if (seen->spec && !seen->rows)
            continue;
        if (seen->spec) {
            types[count++] = seen->spec->type;
            if (count > 1)
                dataset->type = pl_type_unify(table->context, &table->arena, types, count);
        }
        if (!seen->spec || !dataset->type || !same_row_shape(leader->spec, seen->spec))
            refuse_pair(table, dataset, leader, seen);
        add_rows(table, dataset->path, &dataset->rows, seen->rows);
    }
}

static void take_census(census *all) {
    plait_table *table = all->table;
    plait_context *context = table->context;
    for (int64_t file = table->kept.start; file < table->kept.end && pl_ok(context); file++)
        search_file(all, file);
    all->specs = &all->passing;
    if (pl_merge(context, all, pack_census, absorb_census))
        return;
    pl_buffer bytes = {0};
    if (context->rank == 0)
        pack_census(all, &bytes);
    if (!pl_broadcast_buffer(context, 0, &bytes)) {
        for (int64_t i = 0; i < all->tallies.count; i++)
            all->tallies.items[i].variants.count = 0;
        all->specs = &table->arena;
        absorb_census(all, &(pl_cursor){.at = bytes.items, .left = bytes.count});
        for (int64_t i = 0; i < all->tallies.count && pl_ok(context); i++)
            conclude(all, &all->tallies.items[i]);
        pl_agree(context);
    }
    free(bytes.items);
}

static pl_catalog_entry *add_entry(plait_table *table, const char *path) {
    plait_context *context = table->context;
    pl_catalog_entry *entry = pl_arena_allocate(context, &table->arena, 1, sizeof *entry);
    if (!entry)
        return NULL;
    entry->dataset.path = pl_arena_text(context, &table->arena, path);
    entry->kept = pl_arena_allocate(context, &table->arena, pl_length(table->kept), sizeof *entry->kept);
    bool added = pl_ok(context) && PL_PUSH(context, &table->entries, entry) &&
                 pl_map_set(context, &table->numbers, path, strlen(path), table->entries.count - 1);
    return added ? entry : NULL;
}

static pl_catalog_entry *entry_for(plait_table *table, pl_arena *scratch, const char *given) {
    plait_context *context = table->context;
    if (!given) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: a dataset's path is NULL", context->operation);
        return NULL;
    }
    const char *path = pl_absolute_path(context, scratch, given);
    if (!path)
        return NULL;
    pl_match_text(context, path);
    int64_t number = pl_map_get(&table->numbers, path, strlen(path));
    return number < 0 ? add_entry(table, path) : table->entries.items[number];
}

plait_status pl_table_find(plait_table *table, int64_t count, const char *const *paths, const pl_dataset **out) {
    plait_context *context = table->context;
    census all = {.table = table};
    for (int64_t i = 0; i < count && pl_ok(context); i++) {
        pl_catalog_entry *entry = entry_for(table, &all.passing, paths[i]);
        out[i] = (const pl_dataset *)entry;
        if (entry && !entry->settled && !entry->queued)
            entry->queued = PL_PUSH(context, &all.tallies, (tally){.entry = entry});
    }
    if (!pl_agree(context) && all.tallies.count)
        take_census(&all);
    /* Entries are settled on all ranks or on none, so all agree on what is left to look up. */
    for (int64_t i = 0; i < all.tallies.count; i++) {
        all.tallies.items[i].entry->settled = pl_ok(context);
        all.tallies.items[i].entry->queued = false;
        free(all.tallies.items[i].variants.items);
    }
    free(all.tallies.items);
    pl_arena_clear(&all.passing);
    return pl_status(context);
}

plait_status pl_table_require(plait_table *table, int64_t count, const char *const *paths, const pl_dataset **out) {
    if (pl_table_find(table, count, paths, out))
        return pl_status(table->context);
    for (int64_t i = 0; i < count; i++)
        if (!out[i]->spec)
            return pl_fail(table->context, PLAIT_ERROR_NOT_FOUND, "%s: there is no dataset %s", table->name,
                           out[i]->path);
    return PLAIT_OK;
}

plait_status pl_table_file_rows(plait_table *table, const pl_dataset *dataset, int64_t *rows) {
    if (pl_agree(table->context))
        return pl_status(table->context);
    memset(rows, 0, (size_t)table->file_count * sizeof *rows);
    for (int64_t file = table->kept.start; file < table->kept.end; file++)
        rows[file] = pl_table_object(table, dataset, file)->rows;
    return pl_allreduce(table->context, rows, table->file_count, MPI_SUM);
}
