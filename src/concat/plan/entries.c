/* The job's entries: merging what concat adds to the catalog's, on one rank and then over all. */
#include "concat/job.h"

#include "concat/plan/attributes.h"
#include "core/collective.h"

#include <string.h>

enum {
    MOST_LINKS = 16 /* HDF5's own limit on a chain of soft links */
};

pl_job_entry *pl_job_find(const pl_job *job, const char *path) {
    int64_t at = pl_map_get(&job->catalog.by_path, path, strlen(path));
    pl_job_entry *entry = at >= 0 && at < job->entries.count ? &job->entries.items[at] : NULL;
    return entry && entry->kind != PL_ABSENT ? entry : NULL;
}

/* Replaces the first link on the way by its target; NULL if there is none. */
static char *follow_link(pl_job *job, const char *path) {
    const pl_catalog *catalog = &job->catalog;
    for (size_t parent = 0, end = 0; path[end]; parent = end) {
        end += 1 + strcspn(path + end + 1, "/");
        int64_t at = pl_map_get(&catalog->by_path, path, end);
        const char *target = at < 0 ? NULL : catalog->entries.items[at]->target;
        if (target)
            return pl_arena_format(job->context, &job->arena, "%.*s/%s%s", *target == '/' ? 0 : (int)parent, path,
                                   target, path + end);
    }
    return NULL;
}

pl_job_entry *pl_job_dataset(pl_job *job, const char *path) {
    for (int links = 0; path && links <= MOST_LINKS; links++) {
        path = pl_absolute_path(job->context, &job->arena, path);
        pl_job_entry *entry = path ? pl_job_find(job, path) : NULL;
        if (entry && entry->kind == PL_DATASET)
            return entry;
        path = path ? follow_link(job, path) : NULL;
    }
    return NULL;
}

int64_t *pl_entry_vector(pl_job *job, int width) {
    int64_t *vector = pl_allocate_zeroed(job->context, job->entries.count * width, sizeof *vector);
    if (!pl_agree(job->context))
        return vector;
    free(vector);
    return NULL;
}

pl_job_entry *pl_job_enter(pl_job *job, const char *path) {
    int64_t at = pl_catalog_enter(&job->catalog, path);
    if (at == job->entries.count) {
        pl_entry *seen = job->catalog.entries.items[at];
        pl_job_entry entry = {.seen = seen, .path = seen->path, .parent = PL_NONE, .numbered = PL_NONE};
        (void)PL_PUSH(job->context, &job->entries, entry);
    }
    return at >= 0 && at < job->entries.count ? &job->entries.items[at] : NULL;
}

static void free_lists(pl_job_entry *entry) {
    PL_EACH(merged, entry->attributes)
        free(merged->terms.items);
    free(entry->attributes.items);
    free(entry->placements.items);
    free(entry->computed.items);
    free(entry->starts.items);
}

/* Replaces what was at the path. */
static pl_job_entry *add_object(pl_job *job, const char *path, pl_object_kind kind) {
    const char *group = pl_parent_path(job->context, &job->arena, path);
    pl_job_entry *entry = group ? pl_job_enter(job, path) : NULL;
    if (!entry)
        return NULL;
    pl_entry *seen = entry->seen;
    free_lists(entry);
    free(seen->variants.items);
    free(seen->present.items);
    free(seen->filled.items);
    *seen =
        (pl_entry){.path = seen->path, .first_input = job->input_count - 1, .kind = kind, .creation_order = INT64_MAX};
    *entry = (pl_job_entry){.seen = seen,
                            .path = seen->path,
                            .kind = kind,
                            .parent = pl_job_find(job, group) - job->entries.items,
                            .numbered = PL_NONE};
    return entry;
}

pl_job_entry *pl_job_add_dataset(pl_job *job, const char *path, const pl_spec *spec, pl_rule rule) {
    const pl_spec *kept = pl_h5_keep_spec(job->open_files.reader, spec);
    pl_spec *own = kept ? pl_arena_copy(job->context, &job->arena, kept, sizeof *kept) : NULL;
    pl_job_entry *entry = own ? add_object(job, path, PL_DATASET) : NULL;
    if (!entry)
        return NULL;
    entry->seen->largest = kept;
    entry->rule = rule;
    entry->spec = own;
    return entry;
}

pl_job_entry *pl_job_add_group(pl_job *job, const char *path) {
    return add_object(job, path, PL_GROUP);
}

void pl_leave_out(pl_job *job, pl_job_entry *entry, bool removes) {
    PL_EACH(other, job->entries) {
        bool is_below = pl_is_within(other->path, entry->path);
        if (!is_below && !(other->kind == PL_HARD_LINK && pl_is_within(other->seen->target, entry->path)))
            continue;
        bool is_top = other == entry || !is_below;
        other->is_removed = removes && is_top && pl_is_appended_to(job, other->seen->first_input);
        other->kind = PL_ABSENT;
        other->placements.count = 0;
    }
}

bool pl_is_settled_by_convention(const pl_job *job, const pl_job_entry *entry) {
    while (!entry->settles_missing && entry->parent != PL_NONE)
        entry = &job->entries.items[entry->parent];
    return entry->settles_missing;
}

void pl_take_computed_placements(pl_job_entry *entry) {
    free(entry->placements.items);
    entry->placements = entry->computed;
    entry->computed = (pl_placements){0};
}

void pl_count_bytes(pl_job *job, const pl_job_entry *entry) {
    int64_t size = entry->spec->type->size, *total = &job->summary.value_bytes;
    bool fits = true;
    /* From the last axis, so that a row fits even if there is none. */
    for (int axis = entry->spec->rank - 1; axis > 0; axis--)
        fits &= pl_multiply(size, entry->spec->shape[axis], &size);
    fits &= pl_multiply(size, entry->rows, &size) && size <= INT64_MAX / 2;
    if (!fits || !pl_add(*total, size, total))
        pl_fail(job->context, PLAIT_ERROR_LIMIT, "%s: %s: the joined size overflows 62 bits", job->output_path,
                entry->path);
}

bool pl_own_bounds(const pl_job_entry *entry, pl_box *out) {
    pl_box whole;
    pl_entry_box(entry, &whole);
    return pl_placements_bounds(&entry->placements, &whole, out);
}

pl_placement *pl_entry_placement(const pl_job_entry *entry, int64_t input) {
    pl_placement *placements = entry->placements.items;
    int64_t first = PL_SEARCH(at, 0, entry->placements.count, placements[at].source.input >= input);
    return first < entry->placements.count && placements[first].source.input == input ? &placements[first] : NULL;
}

int64_t pl_rows_in_input(const pl_job_entry *entry, int64_t input) {
    const pl_placement *placement = pl_entry_placement(entry, input);
    return placement ? pl_slab_length(placement) : 0;
}

pl_merged_attribute *pl_entry_attribute(const pl_job_entry *entry, const char *name) {
    PL_EACH(merged, entry->attributes)
        if (!strcmp(merged->value.name, name))
            return merged;
    return NULL;
}

static void merge_comment(pl_job *job, pl_comment *kept, pl_comment later) {
    if (!later.text)
        return;
    if (!kept->text)
        *kept =
            (pl_comment){pl_arena_text(job->context, &job->catalog.arena, later.text), later.input, later.differs_in};
    else if (kept->differs_in == PL_NONE)
        kept->differs_in = strcmp(kept->text, later.text) != 0 ? later.input : later.differs_in;
}

void pl_job_merge(pl_job *job, pl_job_entry *entry, const pl_job_entry *later) {
    int64_t earlier_filled = entry->seen->first_filled;
    if (!pl_entry_merge(&job->catalog, entry->seen, later->seen))
        return;
    entry->kind = entry->seen->kind;
    entry->rows = entry->seen->rows;
    entry->included = later->included;
    if (entry->rule.action == PL_JOIN && later->rule.action != PL_JOIN) {
        entry->rule = later->rule;
        entry->rule.reason = pl_arena_text(job->context, &job->catalog.arena, later->rule.reason);
        entry->rule.target = pl_arena_text(job->context, &job->catalog.arena, later->rule.target);
    }
    if (later->old_spec) {
        entry->old_spec = later->old_spec;
        entry->old_rows = later->old_rows;
    }
    pl_attributes_merge(&job->catalog, entry, earlier_filled, later);
    merge_comment(job, &entry->comment, later->comment);
}

void pl_job_merge_user_block(pl_job *job, pl_user_block later) {
    pl_user_block *kept = &job->user_block;
    if (!kept->size)
        *kept = later;
    else if (later.size && kept->differs_in == PL_NONE)
        kept->differs_in =
            later.size != kept->size || later.checksum != kept->checksum ? later.input : later.differs_in;
}

static void pack_entry(pl_job *job, const pl_job_entry *entry, pl_buffer *bytes) {
    plait_context *context = job->context;
    pl_entry_pack(&job->catalog, entry->seen, bytes);
    pl_put_int(context, bytes, entry->included);
    pl_put_int(context, bytes, entry->rule.action);
    pl_put_text(context, bytes, entry->rule.reason);
    pl_put_text(context, bytes, entry->rule.target);
    pl_put_int(context, bytes, entry->rule.given);
    pl_catalog_pack_spec(&job->catalog, entry->old_spec, bytes);
    pl_put_int(context, bytes, entry->old_rows);
    pl_put_text(context, bytes, entry->comment.text);
    pl_put_int(context, bytes, entry->comment.input);
    pl_put_int(context, bytes, entry->comment.differs_in);
    pl_put_int(context, bytes, entry->attributes.count);
    PL_EACH(merged, entry->attributes)
        pl_merged_attribute_pack(context, merged, bytes);
}

static void absorb_entry(pl_job *job, pl_cursor *bytes) {
    plait_context *context = job->context;
    pl_entry seen = pl_entry_unpack(&job->catalog, bytes);
    pl_job_entry later = {.seen = &seen};
    pl_arena arena = {0};
    later.included = pl_take_int(bytes);
    later.rule.action = (pl_action_id)pl_take_int(bytes);
    later.rule.reason = pl_take_text(bytes);
    later.rule.target = pl_take_text(bytes);
    later.rule.given = pl_take_int(bytes);
    later.old_spec = pl_catalog_unpack_spec(&job->catalog, bytes);
    later.old_rows = pl_take_int(bytes);
    later.comment.text = pl_take_text(bytes);
    later.comment.input = pl_take_int(bytes);
    later.comment.differs_in = pl_take_int(bytes);
    for (int64_t left = pl_take_int(bytes); left > 0 && pl_ok(context); left--)
        (void)PL_PUSH(context, &later.attributes, pl_merged_attribute_unpack(context, &arena, bytes));
    pl_job_entry *entry = pl_ok(context) ? pl_job_enter(job, seen.path) : NULL;
    if (entry)
        pl_job_merge(job, entry, &later);
    pl_arena_clear(&arena);
    free(later.attributes.items);
    free(seen.variants.items);
}

static void pack(void *state, pl_buffer *bytes) {
    pl_job *job = state;
    pl_put(job->context, bytes, &job->user_block, sizeof job->user_block);
    PL_EACH(entry, job->entries)
        if (entry->kind != PL_ABSENT)
            pack_entry(job, entry, bytes);
}

static void absorb(void *state, pl_cursor *bytes) {
    pl_job *job = state;
    pl_user_block block;
    memcpy(&block, pl_take(bytes, sizeof block), sizeof block);
    pl_job_merge_user_block(job, block);
    while (bytes->left && pl_ok(job->context))
        absorb_entry(job, bytes);
}

static void move_own_part(pl_job_entry *from, pl_job_entry *to) {
    to->placements = from->placements;
    to->stored_size = from->stored_size;
    from->placements.items = NULL;
    pl_entry_move_notes(from->seen, to->seen);
}

/* Replaces the entries by the packed ones, so that they have the same numbers on all ranks. */
static void adopt_union(pl_job *job, const pl_buffer *bytes) {
    pl_job_entries own = job->entries;
    job->entries = (pl_job_entries){0};
    job->user_block = (pl_user_block){0};
    pl_catalog own_catalog = job->catalog;
    job->catalog.entries = (pl_entries){0};
    job->catalog.by_path = (pl_map){0};
    absorb(job, &(pl_cursor){.at = bytes->items, .left = bytes->count});
    PL_EACH(entry, own) {
        pl_job_entry *united = pl_job_find(job, entry->path);
        if (united)
            move_own_part(entry, united);
        free_lists(entry);
    }
    free(own.items);
    own_catalog.arena = (pl_arena){0}; /* it stays with the union: placements point to their paths there */
    pl_catalog_clear(&own_catalog);
}

plait_status pl_job_unite_entries(pl_job *job) {
    plait_context *context = job->context;
    if (pl_agree(context) || context->size == 1)
        return pl_status(context);
    pl_buffer bytes = {0};
    if (!pl_merge_and_broadcast(context, job, pack, absorb, &bytes))
        adopt_union(job, &bytes);
    free(bytes.items);
    return pl_agree(context);
}

void pl_job_clear_entries(pl_job *job) {
    PL_EACH(entry, job->entries)
        free_lists(entry);
    free(job->entries.items);
    job->entries = (pl_job_entries){0};
    job->user_block = (pl_user_block){0};
    pl_catalog_clear(&job->catalog);
    pl_arena_clear(&job->small_values);
}
