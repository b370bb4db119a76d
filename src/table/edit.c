/* An edit's commit: rank 0 changes the tree, and the collective writer takes each rank's rows from its spool. */
#include "table/edit.h"

#include "core/budget.h"

#include <string.h>

plait_status pl_edit_open(plait_context *context, const char *path, bool no_sync, pl_edit *out) {
    *out = (pl_edit){.context = context, .path = path};
    if (!path || !*path)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: the file has no name", context->operation);
    pl_match_text(context, path);
    pl_match_int(context, no_sync);
    pl_spool_create(context, pl_budget(context, PL_FOR_ADDED_ROWS), &out->spool);
    if (!pl_agree(context) && !pl_output_update(context, path, &(pl_output_options){.no_sync = no_sync}, &out->output))
        pl_table_open(context, 1, &path, true, &out->table);
    out->old = out->table ? &out->table->open_files : NULL;
    return pl_status(context);
}

static const pl_spec *choose_spec(pl_edit *edit, const pl_new_dataset *added, int64_t rows) {
    pl_spec spec = {.type = added->type, .rank = added->width ? 2 : 1, .shape = {0, added->width}, .unlimited = 1};
    pl_choose_encoding(edit->context, &edit->arena, &added->encoding, rows, &spec);
    return pl_arena_copy(edit->context, &edit->arena, &spec, sizeof spec);
}

static int64_t own_rows(const pl_new_dataset *added) {
    return pl_length(added->mine) / (pl_max(added->width, 1) * added->type->size);
}

/* Collective; agrees first and last. */
static plait_status place_rows(pl_edit *edit) {
    plait_context *context = edit->context;
    int64_t count = edit->datasets.count;
    int64_t *starts = pl_arena_allocate(context, &edit->arena, 2 * count, sizeof *starts);
    edit->columns = pl_arena_allocate(context, &edit->arena, count, sizeof *edit->columns);
    for (int64_t at = 0; at < count && starts; at++)
        starts[at] = own_rows(&edit->datasets.items[at]);
    if (pl_agree(context) || pl_prefix_sum_total(context, starts, starts + count, count))
        return pl_status(context);
    for (int64_t at = 0; at < count && starts; at++) {
        const pl_new_dataset *added = &edit->datasets.items[at];
        edit->columns[at] = (pl_store_column){.path = added->path,
                                              .spec = choose_spec(edit, added, starts[count + at]),
                                              .effort = pl_choose_effort(&added->encoding),
                                              .rows = {0, starts[count + at]},
                                              .mine = {starts[at], starts[at] + own_rows(added)}};
    }
    return pl_agree(context);
}

/* The journal covers this file alone. */
static void require_own_parent(pl_edit *edit, const char *path) {
    plait_context *context = edit->context;
    const char *parent = pl_ok(context) && edit->old ? pl_parent_path(context, &edit->arena, path) : NULL;
    pl_h5_file *file = parent ? pl_open_input(edit->old, 0) : NULL;
    pl_object group;
    if (file && !pl_h5_find(file, parent, &group) && group.kind != PL_ABSENT &&
        group.file != pl_input_file(edit->old, 0))
        pl_fail(context, PLAIT_ERROR_UNSUPPORTED, "%s: %s is a link into another file, which would have to change too",
                edit->path, parent);
}

static void make_dataset(const pl_edit *edit, const pl_new_dataset *added, const pl_store_column *column) {
    if (pl_h5_make_dataset(edit->writer, added->path, column->spec, column->rows.end, false))
        return;
    if (added->alias && pl_h5_make_link(edit->writer, added->alias, added->path, true))
        return;
    if (!added->note[0])
        return;
    pl_type type;
    pl_attribute attribute = pl_text_attribute(added->note[0], added->note[1], &type);
    pl_h5_put_attribute(edit->writer, added->path, &attribute);
}

static void change_tree(pl_edit *edit) {
    plait_context *context = edit->context;
    for (int64_t at = 0; at < edit->groups.count; at++)
        require_own_parent(edit, edit->groups.items[at]);
    for (int64_t at = 0; at < edit->datasets.count; at++)
        require_own_parent(edit, edit->datasets.items[at].path);
    if (pl_ok(context) && !edit->writer)
        pl_h5_update(context, edit->output, &edit->writer);
    for (int64_t at = 0; at < edit->removals.count && pl_ok(context); at++)
        pl_h5_remove(edit->writer, edit->removals.items[at]);
    for (int64_t at = 0; at < edit->groups.count && pl_ok(context); at++)
        pl_h5_make_group(edit->writer, edit->groups.items[at], false);
    for (int64_t at = 0; at < edit->datasets.count && pl_ok(context); at++)
        make_dataset(edit, &edit->datasets.items[at], &edit->columns[at]);
}

/* A row is a few bytes, so no chunk splits one. */
static void fill(void *state, int worker, int64_t column, const pl_box *box, pl_value_room *room, void *values) {
    (void)worker, (void)room;
    const pl_edit *edit = state;
    int64_t row_size = pl_spec_row_size(edit->columns[column].spec);
    int64_t skipped = (box->start[0] - edit->columns[column].mine.start) * row_size;
    pl_spool_read(edit->spool, edit->datasets.items[column].mine.start + skipped, box->count[0] * row_size, values);
}

plait_status pl_edit_write(pl_edit *edit) {
    plait_context *context = edit->context;
    if (place_rows(edit))
        return pl_status(context);
    if (context->rank == 0)
        change_tree(edit);
    return pl_store(context, edit->output, edit->writer, edit->columns, edit->datasets.count,
                    &(pl_supplier){.state = edit, .fill = fill});
}

plait_status pl_edit_commit(pl_edit *edit) {
    if (!pl_edit_write(edit)) {
        if (edit->writer)
            pl_h5_finish(edit->writer);
        pl_output_commit(edit->output);
    }
    pl_h5_writer_destroy(edit->writer);
    return pl_status(edit->context);
}

void pl_edit_clear(pl_edit *edit) {
    pl_spool_destroy(edit->spool);
    free(edit->removals.items);
    free(edit->groups.items);
    free(edit->datasets.items);
    pl_arena_clear(&edit->arena);
}

plait_status pl_edit_close(pl_edit *edit) {
    plait_table_destroy(edit->table);
    pl_output_close(edit->output);
    pl_edit_clear(edit);
    return pl_status(edit->context);
}
