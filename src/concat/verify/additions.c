/* Checking the datasets and plait_key attributes that the output has and no input does. A name proves nothing: each
 * must hold what `plait key add` or add_spill_index derives from the output's other datasets. The ranks take turns. */
#include "concat/verify/keys.h"
#include "core/collective.h"
#include "type/values.h"

/* What the output has that an addition may be derived from. */
typedef struct inventory {
    pl_verifier *verify;
    pl_job *job;
    PL_LIST(pl_object) datasets;     /* all that are not derived, even if left out, under each of their names */
    PL_LIST(pl_key_definition) keys; /* by the plait_key of each dataset */
    pl_map redefined;                /* the names of the keys that have a new plait_key */
    const char *last_master;         /* that try_any_master found */
} inventory;

int64_t pl_key_name_length(const char *path) {
    const char *name = pl_last_name(path), *dot = strrchr(name, '.');
    return dot && (!strcmp(dot, ".seq") || !strcmp(dot, ".seq_cnt")) ? dot - name : 0;
}

static const char *key_name_of(pl_job *job, const char *path) {
    return pl_arena_copy(job->context, &job->arena, pl_last_name(path), pl_key_name_length(path));
}

static const char *group_of(pl_job *job, const char *path) {
    return pl_parent_path(job->context, &job->arena, path);
}

/* False unless the dataset's plait_key lists columns, of which the last names it. With `exact`, they must lie beside
 * it; else its group may have been renamed since. */
static bool read_definition(pl_job *job, const pl_object *dataset, bool exact, pl_key_definition *out) {
    const char *text = NULL;
    size_t length = 0;
    for (int64_t at = 0; at < dataset->attributes->count; at++)
        if (!strcmp(dataset->attributes->items[at].name, PL_KEY_ATTRIBUTE) &&
            !pl_attribute_text(&dataset->attributes->items[at], &text, &length))
            return false;
    if (!text || !pl_key_name_length(dataset->path))
        return false;
    char *list = pl_arena_copy(job->context, &job->arena, text, (int64_t)length);
    const char *name = key_name_of(job, dataset->path);
    *out = (pl_key_definition){.master = group_of(job, dataset->path)};
    for (const char *path = NULL; pl_ok(job->context) && (path = strsep(&list, ","));) {
        const char *group = *path == '/' ? group_of(job, path) : NULL;
        if (out->name_count == PL_MOST_KEY_VALUES || !group || (exact && strcmp(group, out->master) != 0))
            return false;
        out->names[out->name_count++] = pl_last_name(path);
    }
    return pl_ok(job->context) && !strcmp(out->names[out->name_count - 1], name);
}

static void add_to_inventory(void *state, const pl_object *object) {
    inventory *all = state;
    plait_context *context = all->job->context;
    pl_object reached = *object;
    pl_key_definition key;
    if (object->target && pl_h5_find(all->verify->output, object->path, &reached) &&
        pl_status(context) != PLAIT_ERROR_MEMORY)
        pl_forgive(context);
    if (reached.kind != PL_DATASET || !reached.spec)
        return;
    if (!object->target && read_definition(all->job, &reached, false, &key))
        (void)PL_PUSH(context, &all->keys, key);
    if (!pl_is_derived(all->verify, object->path))
        (void)PL_PUSH(context, &all->datasets, pl_keep_object(all->job, &reached));
}

static bool fits_master(const inventory *all, const pl_object *dataset, const char *group, const char *name,
                        const char *master) {
    return master && strcmp(master, group) != 0 &&
           pl_check_key(all->verify, &(pl_key_definition){master, {name}, 1}, group, dataset) == PL_KEY_TRUE;
}

/* A master that `--skip` has left without a key has no plait_key, so any other group with the last column may be it.
 * The one that fitted last is tried first, or every group would search all groups. */
static pl_key_verdict try_any_master(inventory *all, const pl_object *dataset, const char *group, const char *name) {
    if (fits_master(all, dataset, group, name, all->last_master))
        return PL_KEY_TRUE;
    PL_EACH(column, all->datasets) {
        const char *master = strcmp(pl_last_name(column->path), name) ? NULL : group_of(all->job, column->path);
        if (fits_master(all, dataset, group, name, master)) {
            all->last_master = master;
            return PL_KEY_TRUE;
        }
    }
    return PL_KEY_UNTRUE;
}

static pl_key_verdict try_masters(inventory *all, const pl_object *dataset, const char *group, const char *name) {
    pl_key_verdict best = PL_KEY_LACKS_COLUMNS;
    bool has_master = false;
    PL_EACH(key, all->keys) {
        if (best == PL_KEY_TRUE || strcmp(key->names[key->name_count - 1], name) != 0)
            continue;
        pl_key_verdict verdict = pl_check_key(all->verify, key, group, dataset);
        best = verdict > best ? verdict : best;
        has_master = true;
    }
    return has_master ? best : try_any_master(all, dataset, group, name);
}

static bool has_spec_of_key(const pl_object *dataset) {
    const pl_spec *spec = dataset->spec;
    int64_t width = strcmp(strrchr(dataset->path, '.'), ".seq") ? 2 : 1;
    return spec->rank == 2 && spec->shape[1] == width && !pl_spec_declared_fill(spec) &&
           pl_type_equal(spec->type, pl_type_native(PLAIT_TYPE_INT64));
}

/* A new plait_key speaks for all datasets of its key, so the inputs' own must fit it too, where they have its columns.
 */
static void check_added_key(inventory *all, const pl_addition *addition) {
    pl_job *job = all->job;
    const pl_object *dataset = &addition->dataset;
    const pl_job_entry place = {.path = dataset->path};
    const char *group = group_of(job, dataset->path), *name = key_name_of(job, dataset->path);
    pl_key_definition own;
    if (!group || !name)
        return;
    if (addition->is_new && (!has_spec_of_key(dataset) || try_masters(all, dataset, group, name) != PL_KEY_TRUE))
        pl_refuse(job, PL_NONE, &place, "is in no input, and is not a key that fits the rows of its group");
    else if (addition->has_new_definition && (!read_definition(job, dataset, true, &own) ||
                                              pl_check_key(all->verify, &own, group, dataset) != PL_KEY_TRUE))
        pl_refuse(job, PL_NONE, &place, "attribute '%s' does not name the columns of this key", PL_KEY_ATTRIBUTE);
    else if (!addition->is_new && pl_map_get(&all->redefined, name, strlen(name)) != PL_NONE &&
             try_masters(all, dataset, group, name) == PL_KEY_UNTRUE)
        pl_refuse(job, PL_NONE, &place, "does not fit the columns that the attribute '%s' names", PL_KEY_ATTRIBUTE);
}

static bool is_one_column(const pl_object *dataset) {
    const pl_spec *spec = dataset->spec;
    return pl_type_is_numeric(spec->type) && pl_spec_row_size(spec) == spec->type->size;
}

static bool repeats_first_value(const inventory *all, const pl_object *dataset, const pl_object *source) {
    const pl_type *type = dataset->spec->type;
    if (!source->rows || !is_one_column(source) || !pl_type_equal(source->spec->type, type))
        return false;
    pl_box box;
    pl_spec_box(source->spec, 1, &box);
    void *first = pl_arena_allocate(all->job->context, &all->job->arena, 1, (size_t)type->size);
    if (!first || pl_h5_read(all->verify->output, source->path, &box, NULL, first))
        return false;
    pl_row_reader reader = {all->verify, *dataset, .type = type};
    int64_t row = 0;
    for (const void *value = NULL; (value = pl_read_row(&reader, row)) && pl_values_compare(type, 1, value, first);)
        row++;
    free(reader.values);
    return row == dataset->rows;
}

/* As plait_key_add_column makes it: as long as a sibling, and full of the first value of a dataset of the same name. */
static bool is_added_column(const inventory *all, const pl_object *dataset) {
    const char *name = pl_last_name(dataset->path);
    size_t group_length = (size_t)(name - dataset->path);
    bool has_sibling = false, has_source = false;
    if (!is_one_column(dataset) || dataset->spec->rank < 1 || dataset->spec->rank > 2 ||
        pl_spec_declared_fill(dataset->spec))
        return false;
    PL_EACH(other, all->datasets) {
        has_sibling |= other->rows == dataset->rows && pl_last_name(other->path) == other->path + group_length &&
                       !memcmp(other->path, dataset->path, group_length);
        if (!has_source && !strcmp(pl_last_name(other->path), name))
            has_source = repeats_first_value(all, dataset, other);
    }
    return has_sibling && has_source;
}

static void check_addition(inventory *all, const pl_addition *addition) {
    if (pl_key_name_length(addition->dataset.path))
        check_added_key(all, addition);
    else if (!is_added_column(all, &addition->dataset))
        pl_refuse(all->job, PL_NONE, &(pl_job_entry){.path = addition->dataset.path}, "is in no input");
}

plait_status pl_verify_additions(pl_verifier *verify) {
    pl_job *job = verify->job;
    plait_context *context = job->context;
    inventory all = {.verify = verify, .job = job};
    bool any = false;
    PL_EACH(addition, verify->additions) {
        const char *path = addition->dataset.path;
        any |= addition->is_new || addition->has_new_definition;
        if (addition->has_new_definition)
            pl_map_set(context, &all.redefined, pl_last_name(path), (size_t)pl_key_name_length(path), 0);
    }
    if (any && context->rank < verify->additions.count)
        pl_h5_walk(verify->output, "/", &(pl_visitor){&all, true, .visit = add_to_inventory, .lenient = true});
    for (int64_t at = context->rank; any && at < verify->additions.count && pl_ok(context); at += context->size)
        check_addition(&all, &verify->additions.items[at]);
    free(all.datasets.items);
    free(all.keys.items);
    pl_map_clear(&all.redefined);
    return pl_agree(context);
}
