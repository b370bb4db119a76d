/* Structures that no shifting of values mends, and that are therefore refused. */
#include "concat/conventions/conventions.h"

#include <string.h>

typedef struct structure {
    const char *format, *why;
    const char *name, *attribute, *text; /* as in a pl_caution */
    const char *member;                  /* that its compound type must have, or NULL */
    const char *witness;                 /* a path that the inputs must have too, or NULL */
} structure;

static const structure STRUCTURES[] = {
    {"a cooler", "its pixels and indexes number each file's own bins", .attribute = "format", "HDF5::Cooler"},
    {"a single-read fast5 file", "its channel and calibration are each read's own; --nest keeps each file whole",
     .name = "", .witness = "/UniqueGlobalKey"},
    {"km3pipe's index", "it counts rows from the start of each file", .name = "_indices", .member = "n_items"},
    {"a LEGEND histogram", "its bins would be laid end to end and not added", .attribute = "datatype",
     "struct{binning,weights,isdensity}"},
    {"a MATLAB sparse matrix", "it counts its entries from the start of each file", .attribute = "MATLAB_sparse"},
    {"a MATLAB object", "it refers to parts that each file numbers alike", .attribute = "MATLAB_object_decode"},
};

static bool has_member(const pl_job_entry *entry, const char *name) {
    const pl_type *type = entry->kind == PL_DATASET ? entry->seen->largest->type : NULL;
    return type && type->kind == PL_COMPOUND && pl_type_member(type, name, 0);
}

static bool is_a(const pl_job *job, const pl_job_entry *entry, const structure *kind) {
    const pl_merged_attribute *mark = kind->attribute ? pl_entry_attribute(entry, kind->attribute) : NULL;
    if (kind->attribute && !(mark && pl_attribute_is(&mark->value, kind->attribute, kind->text)))
        return false;
    if (kind->member && !has_member(entry, kind->member))
        return false;
    return (!kind->name || !strcmp(pl_last_name(entry->path), kind->name)) &&
           (!kind->witness || pl_job_find(job, kind->witness));
}

/* Whether some dataset there is joined without the user's say. */
static bool has_plain_join(const pl_job *job, const pl_job_entry *top) {
    PL_EACH(entry, job->entries) {
        if (!pl_entry_rank(entry) || entry->rule.action != PL_JOIN)
            continue;
        const pl_job_entry *above = entry;
        while (above != top && above->parent != PL_NONE)
            above = &job->entries.items[above->parent];
        if (above == top)
            return true;
    }
    return false;
}

void pl_refuse_structure(pl_job *job, const pl_job_entry *entry, const char *format, const char *why) {
    const char *advice = entry->path[1] ? "--exclude leaves it out, and --format plain joins it as plain data"
                                        : "--format plain joins it as plain data";
    pl_refuse(job, entry->seen->first_input, entry, "%s cannot be joined, as %s; %s", format,
              PL_SPELL(job->context, why), PL_SPELL(job->context, advice));
}

static void choose_rules(pl_job *job) {
    PL_EACH(entry, job->entries) {
        bool is_shared = entry->seen->input_count > 1 && (entry->kind == PL_GROUP || entry->kind == PL_DATASET);
        for (int at = 0; is_shared && at < PL_COUNT(STRUCTURES) && pl_ok(job->context); at++)
            if (is_a(job, entry, &STRUCTURES[at]) && has_plain_join(job, entry))
                pl_refuse_structure(job, entry, STRUCTURES[at].format, STRUCTURES[at].why);
    }
}

const pl_convention PL_UNJOINABLE = {.choose_rules = choose_rules};
