/* Refusing an append that would, through a link in the output, change what it is not meant to.
 *
 * A link that the inputs do not share is joined as the object that it leads to. That object then has two entries, which
 * a new file gives an object each, and an append cannot. */
#include "concat/move/values.h"
#include "concat/plan/growth.h"

typedef struct old_object {
    const pl_job_entry *twin; /* another entry of the same object, or NULL */
    bool changes;
} old_object;

static bool changes_itself(const pl_job *job, const pl_job_entry *entry) {
    PL_EACH(merged, entry->attributes)
        if (pl_changes_attribute(job, merged))
            return true;
    return pl_grows_in_place(entry) || entry->replaces || pl_changes_comment(job, entry);
}

static bool is_old_object(const pl_job *job, const pl_job_entry *entry) {
    return entry->kind != PL_ABSENT && entry->kind < PL_SOFT_LINK && pl_is_appended_to(job, entry->seen->first_input);
}

static void mark_changes(const pl_job *job, old_object *objects) {
    for (int64_t at = 0; at < job->entries.count; at++) {
        const pl_job_entry *entry = &job->entries.items[at];
        if (is_old_object(job, entry))
            objects[at].changes |= changes_itself(job, entry);
        if (entry->kind != PL_ABSENT && entry->parent != PL_NONE && pl_makes_anew(job, entry))
            objects[entry->parent].changes = true;
    }
}

/* `entry_at` gives the first entry of each object, by its file and header. */
static void locate(pl_job *job, int64_t number, pl_map *entry_at, old_object *objects) {
    const pl_job_entry *entries = job->entries.items, *entry = &entries[number];
    pl_h5_file *file = pl_open_input(&job->open_files, 0);
    pl_object found;
    if (!file || pl_h5_find(file, entry->path, &found))
        return;
    if (objects[number].changes && found.file != pl_input_file(&job->open_files, 0))
        pl_refuse(job, 0, entry, "is linked from another file, which would have to change too; join the files anew");
    int64_t place[] = {found.file, found.header}, first = pl_map_get(entry_at, place, sizeof place);
    if (first == PL_NONE) {
        pl_map_set(job->context, entry_at, place, sizeof place, number);
        return;
    }
    objects[number].twin = &entries[first];
    objects[first].twin = entry;
}

void pl_check_output_links(pl_job *job) {
    const pl_job_entry *entries = job->entries.items;
    int64_t count = job->entries.count;
    old_object *objects = pl_allocate_zeroed(job->context, count, sizeof *objects);
    if (!objects)
        return;
    mark_changes(job, objects);
    pl_map entry_at = {0};
    for (int64_t at = 0; at < count && pl_ok(job->context); at++)
        if (is_old_object(job, &entries[at]))
            locate(job, at, &entry_at, objects);
    for (int64_t at = 0; at < count && pl_ok(job->context); at++)
        if (objects[at].changes && objects[at].twin)
            pl_refuse(job, 0, &entries[at],
                      "is one object with %s, but not in the new inputs, so it cannot change alone; --exclude the "
                      "link, or join the files anew",
                      objects[at].twin->path);
    pl_map_clear(&entry_at);
    free(objects);
}
