/* The table of renames, and mapping paths through it. */
#include "concat/job.h"
#include "core/collective.h"

#include <string.h>

static const char LEFT_OUT[] = " (left out)";

void pl_renaming_clear(pl_renaming *renaming) {
    free(renaming->list.items);
    free(renaming->key.items);
    pl_map_clear(&renaming->by_source);
    pl_map_clear(&renaming->by_target);
    pl_map_clear(&renaming->numbered);
}

/* A key is an input's number and a path, so the key of a group above it is its start. */
static const pl_buffer *make_key(pl_job *job, int64_t input, const char *path) {
    pl_buffer *key = &job->renaming.key;
    key->count = 0;
    pl_put(job->context, key, &input, sizeof input);
    pl_put(job->context, key, path, (int64_t)strlen(path));
    return pl_ok(job->context) ? key : NULL;
}

static int64_t get(pl_job *job, const pl_map *map, int64_t input, const char *path) {
    const pl_buffer *key = make_key(job, input, path);
    return key ? pl_map_get(map, key->items, (size_t)key->count) : PL_NONE;
}

static void set(pl_job *job, pl_map *map, int64_t input, const char *path, int64_t place) {
    const pl_buffer *key = make_key(job, input, path);
    if (key)
        pl_map_set(job->context, map, key->items, (size_t)key->count, place);
}

/* The rename that a map has for the path, or else for the nearest group above it. */
static const pl_rename *find_nearest(pl_job *job, const pl_map *map, int64_t input, const char *path) {
    const pl_buffer *key = map->count ? make_key(job, input, path) : NULL;
    for (size_t length = key ? strlen(path) : 0; length > 0; length--) {
        bool is_whole_name = length == 1 || !path[length] || path[length] == '/';
        int64_t place = is_whole_name ? pl_map_get(map, key->items, sizeof input + length) : PL_NONE;
        if (place != PL_NONE)
            return &job->renaming.list.items[place];
    }
    return NULL;
}

bool pl_set_rename(pl_job *job, pl_rename rename) {
    pl_renaming *all = &job->renaming;
    int64_t place = get(job, &all->by_source, rename.input, rename.from);
    pl_rename *known = place == PL_NONE ? NULL : &all->list.items[place];
    if (known && (!rename.to || (known->to && !strcmp(known->to, rename.to))))
        return false;
    rename.from = known ? known->from : pl_arena_text(job->context, &job->arena, rename.from);
    rename.to = pl_arena_text(job->context, &job->arena, rename.to);
    rename.is_new = true;
    if (known)
        *known = rename;
    else if (pl_ok(job->context) && PL_PUSH(job->context, &all->list, rename))
        set(job, &all->by_source, rename.input, rename.from, all->list.count - 1);
    return true;
}

static void pack(void *state, pl_buffer *bytes) {
    pl_job *job = state;
    PL_EACH(rename, job->renaming.list) {
        if (!rename->is_new)
            continue;
        pl_put_int(job->context, bytes, rename->input);
        pl_put_text(job->context, bytes, rename->from);
        pl_put_text(job->context, bytes, rename->to);
        pl_put_int(job->context, bytes, rename->kind);
    }
}

static void absorb(void *state, pl_cursor *bytes) {
    pl_job *job = state;
    while (bytes->left && pl_ok(job->context)) {
        pl_rename rename = {.input = pl_take_int(bytes)};
        rename.from = pl_take_text(bytes);
        rename.to = pl_take_text(bytes);
        rename.kind = (pl_rename_kind)pl_take_int(bytes);
        pl_set_rename(job, rename);
    }
}

plait_status pl_share_renames(pl_job *job, bool *any) {
    plait_context *context = job->context;
    int64_t has_news = false;
    PL_EACH(rename, job->renaming.list)
        has_news |= rename->is_new;
    *any = !pl_agree_max(context, &has_news) && has_news;
    if (!*any || context->size == 1)
        return pl_status(context);
    pl_buffer bytes = {0};
    if (!pl_merge_and_broadcast(context, job, pack, absorb, &bytes))
        absorb(job, &(pl_cursor){.at = bytes.items, .left = bytes.count});
    free(bytes.items);
    return pl_agree(context);
}

static int by_source(const void *left, const void *right) {
    const pl_rename *a = left, *b = right;
    return PL_COMPARE({a->input, b->input}, {strcmp(a->from, b->from), 0});
}

static void index_rename(pl_job *job, int64_t place) {
    pl_renaming *all = &job->renaming;
    pl_rename *rename = &all->list.items[place];
    int64_t first = get(job, &all->by_target, rename->input, rename->to);
    rename->is_new = false;
    rename->parts = 0;
    rename->part = all->list.items[first == PL_NONE ? place : first].parts++;
    set(job, &all->by_source, rename->input, rename->from, place);
    if (first == PL_NONE)
        set(job, &all->by_target, rename->input, rename->to, place);
    if (rename->kind == PL_NUMBERED)
        set(job, &all->numbered, PL_NONE, rename->to, place);
}

void pl_index_renames(pl_job *job) {
    pl_renaming *all = &job->renaming;
    pl_map_clear(&all->by_target);
    pl_map_clear(&all->numbered);
    if (all->list.count)
        qsort(all->list.items, (size_t)all->list.count, sizeof *all->list.items, by_source);
    for (int64_t place = 0; place < all->list.count && pl_ok(job->context); place++)
        index_rename(job, place);
    PL_EACH(rename, all->list) {
        int64_t first = pl_ok(job->context) ? get(job, &all->by_target, rename->input, rename->to) : PL_NONE;
        if (first != PL_NONE)
            rename->parts = all->list.items[first].parts;
    }
}

const pl_rename *pl_find_rename(pl_job *job, int64_t input, const char *path) {
    return find_nearest(job, &job->renaming.by_source, input, path);
}

/* `path` is `from` or lies below it. After a failure it is returned as it is. */
static const char *move_path(pl_job *job, pl_arena *arena, const char *path, const char *from, const char *to) {
    if (!strcmp(from, to))
        return path;
    const char *rest = from[1] || !path[1] ? path + strlen(from) : path;
    const char *moved = *rest ? pl_arena_format(job->context, arena, "%s%s", to[1] ? to : "", rest) : to;
    return moved ? moved : path;
}

const char *pl_path_in_output(pl_job *job, pl_arena *arena, int64_t input, const char *path) {
    const pl_rename *rename = pl_find_rename(job, input, path);
    if (rename)
        return rename->to ? move_path(job, arena, path, rename->from, rename->to) : path;
    const pl_rename *other = find_nearest(job, &job->renaming.numbered, PL_NONE, path);
    const char *nowhere = other ? pl_arena_format(job->context, arena, "%s%s", other->to, LEFT_OUT) : NULL;
    return nowhere ? move_path(job, arena, path, other->to, nowhere) : path;
}

const char *pl_path_in_input(pl_job *job, int64_t input, const char *path) {
    const pl_rename *rename = find_nearest(job, &job->renaming.by_target, input, path);
    const char *source = rename ? move_path(job, &job->arena, path, rename->to, rename->from) : path;
    pl_arena arena = {0};
    bool lands_there = !strcmp(pl_path_in_output(job, &arena, input, source), path);
    pl_arena_clear(&arena);
    return lands_there ? source : NULL;
}
