/* Most inputs repeat the one before them, so each attribute is a list of runs of inputs with one value. */
#include "concat/plan/input_attributes.h"

#include "concat/plan/attributes.h"

typedef struct run {
    pl_range inputs;
    const pl_attribute *value;
} run;

typedef PL_LIST(run) run_list;

struct pl_input_attributes {
    pl_map by_name; /* from a path and a name, to a place in `lists` */
    PL_LIST(run_list) lists;
    pl_arena values;
};

/* Free its items. */
static pl_buffer key_of(plait_context *context, const char *path, const char *name) {
    pl_buffer key = {0};
    pl_put_text(context, &key, path);
    pl_put_text(context, &key, name);
    return key;
}

/* NULL on failure. */
static run_list *find_or_add_list(plait_context *context, pl_input_attributes *all, const char *path,
                                  const char *name) {
    pl_buffer key = key_of(context, path, name);
    int64_t at = pl_ok(context) ? pl_map_get(&all->by_name, key.items, (size_t)key.count) : 0;
    if (at == PL_NONE && PL_PUSH(context, &all->lists, (run_list){0})) {
        at = all->lists.count - 1;
        pl_map_set(context, &all->by_name, key.items, (size_t)key.count, at);
    }
    free(key.items);
    return pl_ok(context) ? &all->lists.items[at] : NULL;
}

static bool is_identical(plait_context *context, const pl_attribute *a, const pl_attribute *b) {
    return a->space == b->space && pl_type_equal(a->type, b->type) && pl_attributes_equal(context, a, b);
}

void pl_note_input_attribute(pl_job *job, int64_t input, const char *path, const pl_attribute *attribute) {
    plait_context *context = job->context;
    if (!job->input_attributes)
        job->input_attributes = pl_allocate_zeroed(context, 1, sizeof *job->input_attributes);
    pl_input_attributes *all = job->input_attributes;
    run_list *list = all ? find_or_add_list(context, all, path, attribute->name) : NULL;
    if (!list)
        return;
    run *last = list->count ? &list->items[list->count - 1] : NULL;
    if (last && last->inputs.end == input && is_identical(context, last->value, attribute)) {
        last->inputs.end++;
        return;
    }
    pl_attribute *kept = pl_arena_allocate(context, &all->values, 1, sizeof *kept);
    if (kept && pl_attribute_copy(context, &all->values, attribute, kept))
        (void)PL_PUSH(context, list, (run){{input, input + 1}, kept});
}

const pl_attribute *pl_input_attribute(const pl_job *job, int64_t input, const pl_job_entry *entry, const char *name) {
    const pl_input_attributes *all = job->input_attributes;
    pl_buffer key = key_of(job->context, entry->path, name);
    int64_t number = all && pl_ok(job->context) ? pl_map_get(&all->by_name, key.items, (size_t)key.count) : PL_NONE;
    free(key.items);
    if (number == PL_NONE)
        return NULL;
    const run_list *list = &all->lists.items[number];
    int64_t found = PL_SEARCH(at, 0, list->count, list->items[at].inputs.end > input);
    return found < list->count && list->items[found].inputs.start <= input ? list->items[found].value : NULL;
}

const char *pl_input_text(pl_job *job, int64_t input, const pl_job_entry *entry, const char *name) {
    return pl_copy_attribute_text(job->context, &job->arena, pl_input_attribute(job, input, entry, name));
}

void pl_input_attributes_destroy(pl_input_attributes *all) {
    if (!all)
        return;
    PL_EACH(list, all->lists)
        free(list->items);
    free(all->lists.items);
    pl_map_clear(&all->by_name);
    pl_arena_clear(&all->values);
    free(all);
}
