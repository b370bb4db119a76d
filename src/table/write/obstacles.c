/* What keeps a dataset of a reopened file from growing: how it is stored, or what else in the file rests on its rows.
 */
#include "table/write/old_file.h"

#include "h5/names.h"
#include "h5/read/growth.h"
#include "type/heap.h"

#include <fnmatch.h>

#define USE_CONCAT "; `plait concat --append` keeps that right"

/* Attributes of a dataset, or of its group. */
static const struct {
    const char *name, *obstacle;
    bool on_group;
} MARKS[] = {
    {"NROWS", "PyTables keeps its number of rows" USE_CONCAT, false},
    {"plait_highest_id", "a join has recorded its highest id" USE_CONCAT, false},
    {"pandas_type", "it is part of a pandas object" USE_CONCAT, true},
    {"encoding-type", "it is part of an AnnData object" USE_CONCAT, true},
};

static const char *find_mark(const pl_object *object) {
    for (int at = 0; at < PL_COUNT(MARKS); at++)
        if (MARKS[at].on_group == (object->kind == PL_GROUP) && pl_find_attribute(object->attributes, MARKS[at].name))
            return MARKS[at].obstacle;
    return NULL;
}

static bool is_named_as_key(const char *path) {
    return !fnmatch("?*.seq", pl_last_name(path), 0) || !fnmatch("?*.seq_cnt", pl_last_name(path), 0);
}

static pl_admission admit_derived(void *state, const char *path) {
    if (!fnmatch("/edges/*/indices", path, FNM_PATHNAME))
        *(const char **)state = "its population has SONATA indices" USE_CONCAT;
    return is_named_as_key(path) ? PL_TAKE : PL_SKIP;
}

static void note_derived(void *state, const pl_object *object) {
    const char **obstacle = state;
    if (is_named_as_key(object->path) && object->spec && object->spec->type->kind == PL_INTEGER)
        *obstacle = "its group has a partition key" USE_CONCAT;
}

const char *pl_old_group_obstacle(pl_h5_file *file, const pl_object *group) {
    const char *obstacle = find_mark(group);
    if (!obstacle)
        pl_h5_walk(file, group->path,
                   &(pl_visitor){&obstacle, .admit = admit_derived, .visit = note_derived, .lenient = true});
    return obstacle;
}

bool pl_skips_first_filter(const pl_spec *spec) {
    const pl_filter *first = spec->pipeline.count ? spec->pipeline.filters : NULL;
    return first && first->id == PL_FILTER_SHUFFLE && !first->value_count;
}

static const char *find_in_values(const pl_h5_file *file, const pl_spec *spec) {
    const pl_type *type = spec->type;
    int skipped = pl_skips_first_filter(spec);
    if (spec->pipeline.count &&
        !pl_pipeline_is_native(&(pl_pipeline){spec->pipeline.count - skipped, spec->pipeline.filters + skipped}))
        return "only HDF5 can apply its filters; try `plait concat --append`";
    if (pl_type_is_flat(type))
        return NULL;
    bool is_writable = pl_type_uses_heap(type) && (type->kind == PL_SEQUENCE || !pl_type_holds(type, PL_SEQUENCE));
    if (!is_writable || spec->fill || !pl_h5_takes_collections(file))
        return "only HDF5 can add its values to this file's heap; try `plait concat --append`";
    return NULL;
}

const char *pl_old_dataset_obstacle(pl_h5_file *file, const pl_object *dataset) {
    const pl_spec *spec = dataset->spec;
    if (dataset->kind != PL_DATASET || spec->layout != PL_CHUNKED || !(spec->unlimited & 1U))
        return "it is not chunked with an unlimited first axis";
    const char *obstacle = find_mark(dataset);
    obstacle = obstacle ? obstacle : find_in_values(file, spec);
    pl_growth growth;
    if (obstacle || pl_h5_learn_growth(file, dataset->path, &growth))
        return obstacle;
    if (growth.shared_space)
        return "its shape is a shared header message, which HDF5 breaks when it grows";
    return growth.plain_edges ? "its partial chunks are left unfiltered; try `plait concat --append`" : NULL;
}
