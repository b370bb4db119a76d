/* netCDF's ids of dimensions. It believes them over the scales, cannot read a file in which two are equal, and cannot
 * copy one in which some are skipped. */
#include "concat/conventions/netcdf.h"
#include "concat/plan/attributes.h"
#include "concat/plan/dimensions.h"
#include "concat/verify/verify.h"

typedef struct numbered {
    int64_t id;
    pl_job_entry *dimension;
} numbered;

typedef PL_LIST(numbered) numbering;

static int64_t id_in(pl_job *job, const pl_attribute *attribute) {
    const pl_integers *id = attribute ? pl_attribute_integers(job->context, &job->arena, attribute) : NULL;
    return id && id->count == 1 && id->items[0] >= 0 && id->items[0] < INT32_MAX / 2 ? id->items[0] : -1;
}

int64_t pl_dimension_id(pl_job *job, const pl_job_entry *dimension) {
    const pl_merged_attribute *id = pl_entry_attribute(dimension, PL_DIMENSION_ID);
    return id_in(job, id ? &id->value : NULL);
}

/* From an id and the input that brought it, or PL_NONE for the first that did, to a dimension. */
static void map_ids(pl_job *job, pl_map *by_id) {
    PL_EACH(entry, job->entries) {
        if (!pl_is_dimension(job, entry))
            continue;
        int64_t own[] = {pl_dimension_id(job, entry), entry->seen->first_input}, any[] = {own[0], PL_NONE};
        pl_map_set(job->context, by_id, own, sizeof own, entry - job->entries.items);
        if (pl_map_get(by_id, any, sizeof any) == PL_NONE)
            pl_map_set(job->context, by_id, any, sizeof any, entry - job->entries.items);
    }
}

/* Ids may differ among inputs, so a dimension that the same input brought is preferred. */
static int64_t find_by_id(const pl_map *by_id, int64_t id, int64_t input) {
    int64_t own[] = {id, input}, any[] = {id, PL_NONE}, found = pl_map_get(by_id, own, sizeof own);
    return found != PL_NONE ? found : pl_map_get(by_id, any, sizeof any);
}

void pl_find_dimensions_by_id(pl_job *job) {
    pl_map by_id = {0};
    map_ids(job, &by_id);
    PL_EACH(entry, job->entries) {
        bool is_coordinate = pl_is_dimension(job, entry) && pl_entry_rank(entry) > 1;
        const pl_merged_attribute *listed = is_coordinate ? pl_entry_attribute(entry, PL_DIMENSION_IDS) : NULL;
        const pl_integers *ids = listed ? pl_attribute_integers(job->context, &job->arena, &listed->value) : NULL;
        for (int axis = 1; ids && ids->count == pl_entry_rank(entry) && axis < ids->count; axis++)
            entry->dimensions[axis] = find_by_id(&by_id, ids->items[axis], listed->input);
    }
    pl_map_clear(&by_id);
}

/* Leaves an attribute that is right as it is. A `count` of 0 makes a scalar. */
static void set_ids(pl_job *job, pl_job_entry *entry, const char *name, int64_t count, const int32_t *ids) {
    pl_attribute value = {name,
                          pl_type_native(PLAIT_TYPE_INT32),
                          count ? PL_SPACE_SIMPLE : PL_SPACE_SCALAR,
                          count > 0,
                          &count,
                          pl_max(count, 1),
                          ids},
                 kept;
    const pl_merged_attribute *old = pl_entry_attribute(entry, name);
    if (old && pl_attributes_equal(job->context, &old->value, &value))
        return;
    if (pl_attribute_copy(job->context, &job->arena, &value, &kept))
        pl_entry_set_attribute(job->context, entry, &kept);
}

/* Without the list netCDF reads the scales instead. */
static void list_dimension_ids(pl_job *job, pl_job_entry *variable, const int32_t *id_of) {
    pl_merged_attribute *listed = pl_entry_attribute(variable, PL_DIMENSION_IDS);
    int32_t ids[PL_MAX_RANK];
    int rank = pl_entry_rank(variable);
    if (!listed || !rank)
        return;
    for (int axis = 0; axis < rank; axis++) {
        if (pl_dimension_on(variable, axis) == PL_NONE) {
            if (listed->value.count != rank)
                pl_entry_drop_attribute(variable, listed);
            return;
        }
        ids[axis] = id_of[variable->dimensions[axis]];
    }
    set_ids(job, variable, PL_DIMENSION_IDS, rank, ids);
}

static void apply_numbering(pl_job *job, const numbering *all) {
    int32_t *id_of = pl_allocate_zeroed(job->context, job->entries.count, sizeof *id_of);
    if (!id_of)
        return;
    PL_EACH(each, *all) {
        int32_t *id = &id_of[each->dimension - job->entries.items];
        *id = (int32_t)each->id;
        set_ids(job, each->dimension, PL_DIMENSION_ID, 0, id);
    }
    PL_EACH(entry, job->entries)
        list_dimension_ids(job, entry, id_of);
    free(id_of);
}

/* One without an id comes last. */
static int by_input_and_id(const void *left, const void *right) {
    const numbered *a = left, *b = right;
    return PL_COMPARE({a->dimension->seen->first_input, b->dimension->seen->first_input}, {a->id < 0, b->id < 0},
                      {a->id, b->id}, {0, b->dimension - a->dimension});
}

/* An output that is appended to keeps its ids, unless it loses some. Files from before netCDF 4.1 have none, and need
 * none. */
void pl_number_dimensions(pl_job *job) {
    numbering all = {0};
    bool has_ids = false, keeps_old_ids = true;
    PL_EACH(entry, job->entries) {
        keeps_old_ids &= !entry->is_removed;
        if (!pl_is_dimension(job, entry))
            continue;
        numbered own = {pl_dimension_id(job, entry), entry};
        has_ids |= own.id >= 0 || !entry->seen->input_count;
        (void)PL_PUSH(job->context, &all, own);
    }
    if (has_ids && all.count) {
        qsort(all.items, (size_t)all.count, sizeof *all.items, by_input_and_id);
        int64_t next = 0;
        PL_EACH(each, all) {
            each->id = each->dimension->old_spec && keeps_old_ids ? pl_max(each->id, next) : next;
            next = each->id + 1;
        }
        apply_numbering(job, &all);
    }
    free(all.items);
}

void pl_adopt_dimension_ids(pl_verifier *verify) {
    pl_job *job = verify->job;
    if (!job->is_netcdf)
        return;
    numbering all = {0};
    pl_map taken = {0};
    bool is_sound = true;
    PL_EACH(entry, job->entries) {
        pl_object found;
        if (!pl_is_dimension(job, entry) || !pl_ok(job->context) || pl_h5_find(verify->output, entry->path, &found))
            continue;
        int64_t id = found.kind == PL_DATASET ? id_in(job, pl_find_attribute(found.attributes, PL_DIMENSION_ID)) : -1;
        is_sound &= id >= 0 && pl_map_get(&taken, &id, sizeof id) == PL_NONE;
        pl_map_set(job->context, &taken, &id, sizeof id, 0);
        (void)PL_PUSH(job->context, &all, (numbered){id, entry});
    }
    if (is_sound && pl_ok(job->context))
        apply_numbering(job, &all);
    free(all.items);
    pl_map_clear(&taken);
}
