/* Checking the datasets and plait_key attributes that the output has and no input does. A name proves nothing: each
 * must hold what `plait key add` or add_spill_index derives from the output's other datasets. The ranks take turns. */
#include "concat/verify/verify.h"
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

static pl_key_definition recorded_key(pl_job *job, const pl_object *dataset) {
    const pl_attribute *record =
        pl_has_key_suffix(dataset->path) ? pl_find_attribute(dataset->attributes, PL_KEY_ATTRIBUTE) : NULL;
    return record ? pl_key_from_attribute(job->context, &job->arena, dataset->path, record)
                  : (pl_key_definition){.record = PL_KEY_UNRECORDED};
}

static void add_to_inventory(void *state, const pl_object *object) {
    inventory *all = state;
    plait_context *context = all->job->context;
    pl_object reached = *object;
    if (object->target && pl_h5_find(all->verify->output, object->path, &reached) &&
        pl_status(context) != PLAIT_ERROR_MEMORY)
        pl_forgive(context);
    if (reached.kind != PL_DATASET || !reached.spec)
        return;
    pl_key_definition key = recorded_key(all->job, &reached);
    if (!object->target && key.record != PL_KEY_UNRECORDED)
        (void)PL_PUSH(context, &all->keys, key);
    if (!pl_is_derived(all->verify, object->path))
        (void)PL_PUSH(context, &all->datasets, pl_keep_object(all->job, &reached));
}

/* `own` is the key of one column that the dataset's path gives, with the dataset's group as its master. */
static bool fits_master(const inventory *all, const pl_object *dataset, const pl_key_definition *own,
                        const char *master) {
    pl_key_definition key = *own;
    key.master = master;
    return master && strcmp(master, own->master) != 0 && pl_check_key(all->verify, &key, dataset) == PL_KEY_TRUE;
}

/* A master that `--skip` has left without a key has no plait_key, so any other group with the last column may be it.
 * The one that fitted last is tried first, or every group would search all groups. */
static pl_key_verdict try_any_master(inventory *all, const pl_object *dataset, const pl_key_definition *own) {
    if (fits_master(all, dataset, own, all->last_master))
        return PL_KEY_TRUE;
    PL_EACH(column, all->datasets) {
        if (strcmp(pl_last_name(column->path), own->name) != 0)
            continue;
        const char *master = pl_parent_path(all->job->context, &all->job->arena, column->path);
        if (fits_master(all, dataset, own, master)) {
            all->last_master = master;
            return PL_KEY_TRUE;
        }
    }
    return PL_KEY_UNTRUE;
}

static pl_key_verdict try_masters(inventory *all, const pl_object *dataset, const pl_key_definition *own) {
    pl_key_verdict best = PL_KEY_LACKS_COLUMNS;
    bool has_master = false;
    PL_EACH(key, all->keys) {
        if (best == PL_KEY_TRUE || strcmp(key->name, own->name) != 0)
            continue;
        pl_key_verdict verdict = pl_check_key(all->verify, key, dataset);
        best = verdict > best ? verdict : best;
        has_master = true;
    }
    return has_master ? best : try_any_master(all, dataset, own);
}

static bool is_as_key_add_writes(const pl_object *dataset) {
    const pl_spec *spec = dataset->spec;
    return spec->rank == 2 && spec->shape[1] == pl_key_width(pl_key_kind(dataset->path)) &&
           !pl_spec_declared_fill(spec) && pl_type_equal(spec->type, pl_type_native(PLAIT_TYPE_INT64));
}

static bool fits_own_record(inventory *all, const pl_object *dataset) {
    pl_object with_attributes;
    if (pl_h5_find(all->verify->output, dataset->path, &with_attributes))
        return false;
    pl_key_definition key = recorded_key(all->job, &with_attributes);
    return key.record == PL_KEY_RECORDED && pl_check_key(all->verify, &key, dataset) == PL_KEY_TRUE;
}

/* A new plait_key speaks for all datasets of its key, so the inputs' own must fit it too, where they have its columns.
 */
static void check_added_key(inventory *all, const pl_addition *addition) {
    pl_job *job = all->job;
    const pl_object *dataset = &addition->dataset;
    const pl_job_entry place = {.path = dataset->path};
    pl_key_definition own = pl_key_from_path(job->context, &job->arena, dataset->path);
    if (!pl_ok(job->context))
        return;
    bool is_redefined = pl_map_get(&all->redefined, own.name, strlen(own.name)) != PL_NONE;
    if (addition->is_new && (!is_as_key_add_writes(dataset) || try_masters(all, dataset, &own) != PL_KEY_TRUE))
        pl_refuse(job, PL_NONE, &place, "is in no input, and is not a key that fits the rows of its group");
    else if (addition->has_new_definition && !fits_own_record(all, dataset))
        pl_refuse(job, PL_NONE, &place, "attribute '%s' does not name the columns of this key", PL_KEY_ATTRIBUTE);
    else if (!addition->is_new && is_redefined && try_masters(all, dataset, &own) == PL_KEY_UNTRUE)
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
    for (const void *value = NULL; (value = pl_row_at(&reader, row)) && pl_values_compare(type, 1, value, first);)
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
    if (pl_has_key_suffix(addition->dataset.path))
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
        any |= addition->is_new || addition->has_new_definition;
        if (!addition->has_new_definition)
            continue;
        const char *name = pl_key_from_path(context, &job->arena, addition->dataset.path).name;
        if (name)
            pl_map_set(context, &all.redefined, name, strlen(name), 0);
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
