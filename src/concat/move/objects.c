/* Making the output's groups, datasets, links and attributes, on rank 0, in the order in which the inputs made them. */
#include "concat/plan/growth.h"
#include "concat/steps.h"
#include "type/region.h"
#include "type/scalars.h"
#include "type/values.h"

typedef struct object {
    pl_job_entry *entry;
    int64_t depth;
} object;

static int by_creation(const void *left, const void *right) {
    const object *a = left, *b = right;
    return PL_COMPARE({a->depth, b->depth}, {a->entry->parent, b->entry->parent},
                      {a->entry->seen->first_input, b->entry->seen->first_input},
                      {a->entry->seen->creation_order, b->entry->seen->creation_order}, {0, b->entry - a->entry});
}

static bool is_old(const pl_job *job, const pl_job_entry *entry) {
    return !entry->path[1] || pl_is_appended_to(job, entry->seen->first_input);
}

/* References are written last, when what they point to exists. An append writes only what may have changed. */
static void put_attributes(pl_job *job, const pl_job_entry *entry, bool references) {
    PL_EACH(merged, entry->attributes) {
        bool changed = pl_makes_anew(job, entry) || references || pl_changes_attribute(job, merged);
        if (changed && pl_type_holds(merged->value.type, PL_REFERENCE) == references && pl_ok(job->context))
            pl_h5_put_attribute(job->writer, entry->path, &merged->value);
    }
}

static void make(pl_job *job, pl_job_entry *entry);

static void make_target(void *state, const pl_type *type, void *reference) {
    pl_job *job = state;
    pl_region region = {.path = pl_load_text(reference)};
    if (region.path && pl_type_is_region(type) && !pl_region_parse(job->context, region.path, &region))
        return;
    pl_job_entry *target = region.path ? pl_job_find(job, region.path) : NULL;
    if (target)
        make(job, target);
    free(region.coordinates);
}

/* The objects that must exist before this one. */
static void make_prerequisites(pl_job *job, pl_job_entry *entry) {
    if (entry->parent != PL_NONE)
        make(job, &job->entries.items[entry->parent]);
    const void *fill = entry->kind == PL_DATASET ? pl_spec_declared_fill(entry->spec) : NULL;
    if (fill)
        pl_values_each_reference(entry->spec->type, 1, (void *)fill, make_target, job);
    const char *needed = entry->kind == PL_HARD_LINK ? entry->seen->target
                         : entry->kind == PL_DATASET ? entry->spec->type_path
                                                     : NULL;
    pl_job_entry *other = needed ? pl_job_find(job, needed) : NULL;
    if (other)
        make(job, other);
    if (other && entry->kind == PL_HARD_LINK)
        entry->replaces = other->replaces && is_old(job, entry);
}

static void make(pl_job *job, pl_job_entry *entry) {
    pl_h5_writer *writer = job->writer;
    if (entry->visited)
        return;
    entry->visited = true;
    make_prerequisites(job, entry);
    if (!pl_ok(job->context) || (entry->replaces && pl_h5_remove(writer, entry->path)))
        return;
    if (is_old(job, entry) && !entry->replaces) {
        if (pl_grows_in_place(entry))
            pl_grow(job, entry);
    } else if (entry->kind == PL_GROUP) {
        pl_h5_make_group(writer, entry->path, entry->seen->tracks_order);
    } else if (entry->kind == PL_DATASET) {
        pl_h5_make_dataset(writer, entry->path, entry->spec, entry->rows, entry->seen->tracks_order);
    } else if (entry->kind == PL_NAMED_TYPE) {
        pl_h5_make_named_type(writer, entry->path, entry->seen->largest->type);
    } else {
        pl_h5_make_link(writer, entry->path, entry->seen->target, entry->kind == PL_HARD_LINK);
    }
    if (entry->stale_attribute && !pl_makes_anew(job, entry))
        pl_h5_remove_attribute(writer, entry->path, entry->stale_attribute);
    put_attributes(job, entry, false);
    if (entry->comment.text && (pl_makes_anew(job, entry) || pl_changes_comment(job, entry)))
        pl_h5_put_comment(writer, entry->path, entry->comment.text);
}

static void open_writer(pl_job *job) {
    const pl_user_block *block = &job->user_block;
    if (job->options.append) {
        pl_h5_update(job->context, job->output, &job->writer);
        return;
    }
    int64_t file = block->size ? pl_input_file(&job->open_files, block->input) : -1;
    if (file >= 0)
        pl_output_copy(job->output, 0, block->size, job->open_files.inputs, file, 0);
    if (pl_ok(job->context))
        pl_h5_create(job->context, job->output, block->size, pl_job_find(job, "/")->seen->tracks_order, &job->writer);
}

plait_status pl_create_objects(pl_job *job) {
    if (job->context->rank != 0)
        return PLAIT_OK;
    PL_LIST(object) order = {0};
    open_writer(job);
    PL_EACH(entry, job->entries) {
        if (entry->is_removed && pl_ok(job->context))
            pl_h5_remove(job->writer, entry->path);
        int64_t depth = 0;
        for (int64_t at = entry->parent; at != PL_NONE; at = job->entries.items[at].parent)
            depth++;
        if (entry->kind != PL_ABSENT)
            (void)PL_PUSH(job->context, &order, (object){entry, depth});
    }
    if (order.items)
        qsort(order.items, (size_t)order.count, sizeof *order.items, by_creation);
    PL_EACH(item, order) {
        if ((item - order.items) % 1024 == 0)
            pl_progress(job->context, "create", 0, job->summary.value_bytes);
        if (pl_ok(job->context))
            make(job, item->entry);
    }
    PL_EACH(item, order)
        put_attributes(job, item->entry, true);
    free(order.items);
    return PLAIT_OK;
}
