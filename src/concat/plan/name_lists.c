/* Every rank gathers the new names: there is an entry for each already, so they add little. */
#include "concat/plan/name_lists.h"

#include "concat/plan/computed.h"
#include "concat/plan/label_keys.h"
#include "concat/verify/verify.h"
#include "core/collective.h"
#include "key/tuples.h"
#include "type/scalars.h"

#include <libdeflate.h>

/* A pass over the names in some lists. */
typedef struct reading {
    const pl_name_lists *lists;
    int64_t list, input;
    void (*visit)(struct reading *read, const char *path);

    pl_buffer renamed; /* for each name, its list's number and its new text */
    int64_t *hashes;   /* or for each list, a sum over what it names */
} reading;

static void visit_key(void *state, pl_buffer *key) {
    reading *read = state;
    char *path = pl_format(read->lists->job->context, "%s/%.*s", read->lists->group, (int)key->count - 1,
                           (const char *)key->items + 1);
    if (path)
        read->visit(read, path);
    free(path);
}

static void read_list(reading *read, pl_h5_file *file, const pl_object *list) {
    if (list->kind == PL_DATASET && list->rows && pl_label_type(list, NULL))
        pl_each_label_key(read->lists->job->context, file, list, NULL, visit_key, read);
}

static void read_own_inputs(reading *read) {
    pl_job *job = read->lists->job;
    pl_range inputs = pl_own_inputs(job);
    for (read->input = inputs.start; read->input < inputs.end; read->input++)
        for (read->list = 0; read->list < read->lists->entries.count && pl_has_start_of(job, read->input);
             read->list++) {
            pl_object list;
            if (!pl_find_in_input(job, read->input, read->lists->entries.items[read->list]->path, &list))
                read_list(read, pl_open_input(&job->open_files, read->input), &list);
        }
}

/* The object's path in the output, or NULL. */
static const char *new_path(pl_job *job, int64_t input, const char *path) {
    const pl_rename *rename = pl_find_rename(job, input, path);
    if (rename)
        return strcmp(rename->from, path) != 0 ? NULL : rename->to;
    const pl_job_entry *entry = pl_job_find(job, path);
    return entry && !pl_is_carried(entry) ? entry->path : NULL;
}

static void add_new_name(reading *read, const char *path) {
    pl_job *job = read->lists->job;
    const char *renamed = new_path(job, read->input, path);
    if (!renamed)
        return;
    pl_put_int(job->context, &read->renamed, read->list);
    pl_put_text(job->context, &read->renamed, renamed + strlen(read->lists->group) + 1);
}

static void pack(void *state, pl_buffer *bytes) {
    const reading *read = state;
    pl_put(read->lists->job->context, bytes, read->renamed.items, read->renamed.count);
}

static void absorb(void *state, pl_cursor *bytes) {
    reading *read = state;
    int64_t size = bytes->left;
    pl_put(read->lists->job->context, &read->renamed, pl_take(bytes, size), size);
}

typedef PL_LIST(const char *) name_list;

/* Strings of a fixed width get the least that holds them, so that it does not depend on how the inputs were grouped. */
static void store_names(pl_job *job, pl_job_entry *entry, const char *reason, const name_list *names) {
    pl_type *type = pl_arena_copy(job->context, &job->arena, entry->seen->largest->type, sizeof *type);
    if (!type)
        return;
    if (type->kind == PL_FIXED_STRING) {
        type->padding = PL_NUL_PADDED;
        type->size = 1;
        PL_EACH(name, *names)
            type->size = pl_max(type->size, (int64_t)strlen(*name));
    }
    char *values = pl_arena_allocate(job->context, &job->arena, names->count, (size_t)type->size);
    for (int64_t at = 0; values && at < names->count; at++) {
        if (type->kind == PL_FIXED_STRING)
            memcpy(values + at * type->size, names->items[at], strlen(names->items[at]));
        else
            pl_store_text(pl_arena_text(job->context, &job->arena, names->items[at]), values + at * type->size);
    }
    if (values)
        pl_set_values(job, entry, reason, type, 1, &names->count, values);
}

static void store_lists(const pl_name_lists *lists, const char *reason, pl_cursor renamed) {
    pl_job *job = lists->job;
    name_list *names = pl_allocate_zeroed(job->context, lists->entries.count, sizeof *names);
    if (!names)
        return;
    while (renamed.left && pl_ok(job->context)) {
        name_list *own = &names[pl_take_int(&renamed)];
        (void)PL_PUSH(job->context, own, pl_take_text(&renamed));
    }
    for (int64_t list = 0; list < lists->entries.count; list++) {
        if (pl_ok(job->context))
            store_names(job, lists->entries.items[list], reason, &names[list]);
        free((void *)names[list].items);
    }
    free(names);
}

plait_status pl_rename_in_lists(const pl_name_lists *lists, const char *reason) {
    plait_context *context = lists->job->context;
    reading read = {lists, .visit = add_new_name};
    pl_buffer all = {0};
    read_own_inputs(&read);
    if (!pl_agree(context) && !pl_merge_and_broadcast(context, &read, pack, absorb, &all))
        store_lists(lists, reason, (pl_cursor){.at = all.items, .left = all.count});
    free(read.renamed.items);
    free(all.items);
    return pl_agree(context);
}

/* Half the bits are left for the sum. */
static void add_hash(reading *read, int64_t input, const char *path, int sign) {
    int64_t object[] = {input, libdeflate_crc32(0, path, strlen(path))};
    read->hashes[read->list] += sign * (int64_t)(pl_tuple_hash(object, PL_COUNT(object)) >> 32);
}

static void count_input_name(reading *read, const char *path) {
    pl_job *job = read->lists->job;
    if (new_path(job, read->input, path))
        add_hash(read, pl_find_rename(job, read->input, path) ? read->input : PL_NONE, path, 1);
}

/* The output's object has been compared with the one that it is traced back to. */
static void count_output_name(reading *read, const char *path) {
    pl_job *job = read->lists->job;
    const pl_job_entry *entry = pl_job_find(job, path);
    int64_t input = entry && pl_is_carried(entry) ? entry->seen->first_input : PL_NONE;
    const char *source = input == PL_NONE ? NULL : pl_path_in_input(job, input, path);
    add_hash(read, input, source ? source : path, -1);
}

plait_status pl_verify_name_lists(const pl_name_lists *lists, pl_verifier *verify) {
    pl_job *job = lists->job;
    plait_context *context = job->context;
    int64_t count = lists->entries.count;
    reading read = {lists, .visit = count_input_name, .hashes = pl_allocate_zeroed(context, count, sizeof(int64_t))};
    if (read.hashes)
        read_own_inputs(&read);
    read.visit = count_output_name;
    for (read.list = context->rank; read.list < count && pl_ok(context); read.list += context->size) {
        pl_object list;
        if (!pl_h5_find(verify->output, lists->entries.items[read.list]->path, &list))
            read_list(&read, verify->output, &list);
    }
    if (!pl_agree(context) && !pl_allreduce(context, read.hashes, count, MPI_SUM))
        for (int64_t list = 0; read.hashes && list < count; list++)
            if (read.hashes[list])
                pl_refuse(job, PL_NONE, lists->entries.items[list], "does not name what the inputs' lists name");
    free(read.hashes);
    return pl_agree(context);
}
