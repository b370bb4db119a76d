/* plait_key_add_column: one value, such as a file's cycle number, spread over the rows of the master group. */
#include "table/edit.h"

#include <plait/key.h>
#include <string.h>

enum {
    SOURCE,
    LIKE
};

/* Collective. The new dataset's path, in the edit's arena; NULL on failure. */
static const char *choose_path(pl_edit *edit, const pl_dataset *const *found) {
    plait_context *context = edit->context;
    const pl_dataset *source = found[SOURCE];
    const char *group = pl_parent_path(context, &edit->arena, found[LIKE]->path);
    const char *path = group ? pl_child_path(context, &edit->arena, group, pl_last_name(source->path), "") : NULL;
    int64_t count = 0;
    const plait_table_entry *entries = NULL;
    if (pl_table_list(edit->table, group, false, &edit->arena, &count, &entries) || !path)
        return NULL;
    for (int64_t at = 0; at < count; at++)
        if (!strcmp(entries[at].path, path))
            pl_fail(context, PLAIT_ERROR_EXISTS, "%s: %s already exists", edit->path, path);
    if (!source->rows)
        pl_fail(context, PLAIT_ERROR_DATA, "%s: %s is empty, so it has no first value", edit->path, source->path);
    else if (source->row_elements != 1 || !pl_type_is_numeric(source->type))
        pl_fail(context, PLAIT_ERROR_DATA, "%s: %s must be one column of numbers", edit->path, source->path);
    return pl_ok(context) ? path : NULL;
}

/* Collective. */
static void spread(pl_edit *edit, const char *path, const pl_dataset *source, const pl_dataset *like) {
    plait_context *context = edit->context;
    void *value = pl_arena_allocate(context, &edit->arena, 1, (size_t)source->type->size);
    plait_selection *first = pl_selection_create(context, 1, &(pl_range){0, 1});
    plait_status status = pl_table_read(edit->table, first, 1, &(pl_request){source->path, .values = value}, NULL);
    plait_selection_destroy(first);
    if (status)
        return;
    for (int64_t left = pl_length(pl_own_block(context, like->rows)); left > 0 && pl_ok(context); left--)
        pl_spool_append(edit->spool, value, source->type->size);
    pl_new_dataset added = {path, source->type, .width = like->spec->rank > 1,
                            .encoding.compressed = pl_pipeline_compresses(&like->spec->pipeline),
                            .mine = {0, pl_spool_size(edit->spool)}};
    (void)PL_PUSH(context, &edit->datasets, added);
    pl_edit_commit(edit);
}

plait_status plait_key_add_column(plait_context *context, const char *path, const char *source, const char *like,
                                  int dry_run) {
    if (!pl_enter(context, __func__))
        return pl_status(context);
    if (!source || !like)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: `source` and `like` are needed", __func__);
    pl_match_int(context, !dry_run);
    pl_edit edit = {.context = context, .path = path};
    const pl_dataset *found[2];
    if (pl_agree(context))
        return pl_status(context);
    if (!(dry_run ? pl_table_open(context, 1, &path, false, &edit.table) : pl_edit_open(context, path, false, &edit)) &&
        !pl_table_require(edit.table, 2, (const char *[]){[SOURCE] = source, [LIKE] = like}, found)) {
        const char *added = choose_path(&edit, found);
        if (added && !dry_run)
            spread(&edit, added, found[SOURCE], found[LIKE]);
    }
    return pl_edit_close(&edit);
}
