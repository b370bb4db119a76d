/* Between packings and the attributes of a job's inputs and entries. */
#include "concat/plan/packings.h"

#include "concat/plan/attributes.h"
#include "concat/plan/input_attributes.h"

#include <math.h>

enum {
    MOST_ATTRIBUTES = 8
};

typedef struct gathered {
    int64_t count;
    pl_attribute items[MOST_ATTRIBUTES];
} gathered;

/* `own` may be NULL. */
static void gather(gathered *all, const pl_job_entry *entry, const char *name, const pl_attribute *own) {
    const pl_merged_attribute *merged = pl_entry_attribute(entry, name);
    if (merged && merged->is_given)
        own = &merged->value;
    if (own)
        all->items[all->count++] = *own;
}

static bool read_gathered(pl_job *job, const pl_job_entry *entry, int64_t input, const pl_spec *spec,
                          const gathered *all, pl_packing *out) {
    if (!pl_can_be_packed(spec->type))
        pl_refuse(job, input, entry, "holds no plain numbers, as it does in other inputs");
    else if (!pl_read_packing(spec, &(pl_attributes){.count = all->count, .items = all->items}, out))
        pl_refuse(job, input, entry, "attribute 'missing_value' has more than %d values", PL_MOST_MARKERS - 2);
    else
        return true;
    return false;
}

bool pl_own_packing(pl_job *job, const pl_job_entry *entry, const pl_source *source, pl_packing *out) {
    gathered all = {0};
    for (const char *const *name = PL_PACKING_ATTRIBUTES; *name; name++)
        gather(&all, entry, *name, pl_input_attribute(job, source->input, entry, *name));
    return read_gathered(job, entry, source->input, source->spec, &all, out);
}

bool pl_find_packing(pl_job *job, const pl_job_entry *entry, const pl_source *source, pl_packing *out) {
    pl_h5_file *file = pl_open_input(&job->open_files, source->input);
    pl_object found;
    gathered all = {0};
    if (!file || pl_h5_find(file, source->path, &found))
        return false;
    for (const char *const *name = PL_PACKING_ATTRIBUTES; *name && found.kind == PL_DATASET; name++)
        gather(&all, entry, *name, pl_find_attribute(found.attributes, *name));
    return read_gathered(job, entry, source->input, source->spec, &all, out);
}

bool pl_entry_packing(pl_job *job, const pl_job_entry *entry, const pl_spec *spec, pl_packing *out) {
    gathered all = {0};
    for (const char *const *name = PL_PACKING_ATTRIBUTES; *name; name++) {
        const pl_merged_attribute *merged = pl_entry_attribute(entry, *name);
        gather(&all, entry, *name, merged ? &merged->value : NULL);
    }
    return read_gathered(job, entry, entry->seen->first_input, spec, &all, out);
}

/* A `value` that is NULL drops it. */
static void replace(pl_job *job, pl_job_entry *entry, const char *name, const pl_attribute *value) {
    pl_merged_attribute *old = pl_entry_attribute(entry, name);
    pl_attribute kept;
    if (!value)
        pl_entry_drop_attribute(entry, old);
    else if (pl_attribute_copy(job->context, &job->arena, value, &kept))
        pl_entry_set_attribute(job->context, entry, &kept);
}

void pl_take_packing_attributes(pl_job *job, pl_job_entry *entry, const pl_attributes *attributes) {
    for (const char *const *name = PL_PACKING_ATTRIBUTES; *name; name++) {
        const pl_merged_attribute *merged = pl_entry_attribute(entry, *name);
        const pl_attribute *value = pl_find_attribute(attributes, *name);
        if (!merged || !merged->is_given || (job->verifying && pl_action_of(entry)->grows))
            replace(job, entry, *name, value);
    }
}

/* netCDF wants them in the variable's own type. */
static void declare(pl_job *job, pl_job_entry *entry, const pl_packing *packing, const char *name, int64_t count,
                    const long double *numbers) {
    int64_t values[PL_MOST_MARKERS];
    pl_store_numbers(packing, count, numbers, values);
    pl_attribute value = {name, &packing->stored, PL_SPACE_SIMPLE, 1, &count, count, values};
    replace(job, entry, name, count ? &value : NULL);
}

static void declare_sign(pl_job *job, pl_job_entry *entry, const pl_packing *packing) {
    pl_type type;
    pl_attribute flag = pl_text_attribute("_Unsigned", packing->meant.is_signed ? "false" : "true", &type);
    replace(job, entry, flag.name, packing->meant.is_signed == packing->stored.is_signed ? NULL : &flag);
}

static void keep_if(pl_job_entry *entry, const char *name, bool stays) {
    pl_merged_attribute *merged = pl_entry_attribute(entry, name);
    if (merged && stays)
        merged->rule = PL_KEEP_FIRST;
    else
        pl_entry_drop_attribute(entry, merged);
}

void pl_declare_packing(pl_job *job, pl_job_entry *entry, const pl_packing *packing) {
    bool has_least = !isinf(packing->least), has_most = !isinf(packing->most);
    keep_if(entry, "scale_factor", packing->unpacked_size);
    keep_if(entry, "add_offset", packing->unpacked_size);
    declare(job, entry, packing, "_FillValue", packing->has_fill_value, packing->markers);
    declare(job, entry, packing, "missing_value", packing->has_missing_value, packing->markers);
    declare(job, entry, packing, "valid_range", has_least && has_most ? 2 : 0,
            (long double[]){packing->least, packing->most});
    declare(job, entry, packing, "valid_min", has_least && !has_most, &packing->least);
    declare(job, entry, packing, "valid_max", has_most && !has_least, &packing->most);
    declare_sign(job, entry, packing);
}
