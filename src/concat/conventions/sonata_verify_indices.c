/* verify accepts the edge indices that are true to the output's edges, and asks for those that a join makes anew.
 *
 * An index and the column of node ids both pair nodes with edges. Each side's pairs are summed up by a hash, which
 * needs no sorting: a node's edges from a to b add hash(node, b) - hash(node, a), however they are cut into ranges. */
#include "concat/conventions/sonata.h"
#include "concat/verify/verify.h"
#include "core/collective.h"
#include "key/tuples.h"
#include "table/index_names.h"

enum {
    RANGES,
    NODES,
    OLD_NODES, /* a further name that `plait sonata index` keeps */
    PARTS
};
static const char *const PART_NAMES[PARTS] = {"/" PL_INDEX_RANGES, "/" PL_INDEX_NODES, "/" PL_ALLEN_INDEX_NODES};

static const char *name_of_ids(int place) {
    return PL_INDEX_PLACE[place].ids == PL_SOURCE_ID ? PL_SOURCE_IDS : PL_TARGET_IDS;
}

static uint64_t hash_edges(int64_t node, int64_t start, int64_t end) {
    return pl_tuple_hash((int64_t[]){node, end}, 2) - pl_tuple_hash((int64_t[]){node, start}, 2);
}

static bool hash_ids(const pl_verifier *verify, const pl_object *ids, uint64_t *sum) {
    pl_row_reader reader = {verify, *ids, .type = pl_type_native(PLAIT_TYPE_INT64)};
    int64_t edge = 0;
    for (const int64_t *id = NULL; (id = pl_row_at(&reader, edge)); edge++)
        *sum += hash_edges(*id, edge, edge + 1);
    free(reader.values);
    return edge == ids->rows;
}

/* The nodes' ranges must follow one another, and use up range_to_edge_id. */
static bool hash_index(const pl_verifier *verify, const pl_object *nodes, const pl_object *ranges, uint64_t *sum) {
    pl_row_reader node_reader = {verify, *nodes, .type = pl_type_native(PLAIT_TYPE_INT64)};
    pl_row_reader range_reader = {verify, *ranges, .type = node_reader.type};
    int64_t next = 0;
    bool sound = true;
    for (int64_t node = 0; node < nodes->rows && sound; node++) {
        const int64_t *own = pl_row_at(&node_reader, node);
        sound = own && own[0] == next && own[1] >= next;
        for (; sound && next < own[1]; next++) {
            const int64_t *edges = pl_row_at(&range_reader, next);
            sound = edges && edges[0] < edges[1];
            *sum += sound ? hash_edges(node, edges[0], edges[1]) : 0;
        }
    }
    free(node_reader.values);
    free(range_reader.values);
    return sound && next == ranges->rows;
}

/* Describes a dataset of the output. False unless it is empty, or holds numbers and has one or two axes. */
static bool find_numbers(const pl_verifier *verify, const char *group, const char *name, const char *suffix,
                         pl_object *out) {
    pl_job *job = verify->job;
    const char *path = pl_child_path(job->context, &job->arena, group, name, suffix);
    *out = (pl_object){0};
    if (!path || pl_h5_find(verify->output, path, out) || out->kind != PL_DATASET)
        return false;
    const pl_spec *spec = out->spec;
    return !out->rows ||
           (spec->rank >= 1 && spec->rank <= 2 && pl_spec_row_size(spec) && pl_type_is_numeric(spec->type));
}

static bool find_part(const pl_verifier *verify, const char *population, int place, int part, pl_object *out) {
    return find_numbers(verify, population, PL_INDEX_PLACE[place].group, PART_NAMES[part], out) &&
           out->spec->rank == 2 && out->spec->shape[1] == 2 && !pl_spec_declared_fill(out->spec) &&
           pl_type_equal(out->spec->type, pl_type_native(PLAIT_TYPE_UINT64));
}

/* The number of its parts if it is true, and else 0. */
static int64_t check_index(const pl_verifier *verify, const char *population, int place) {
    pl_object ids, ranges, nodes;
    uint64_t expected = 0;
    if (!find_part(verify, population, place, RANGES, &ranges) ||
        !find_numbers(verify, population, name_of_ids(place), "", &ids) || (ids.rows && ids.spec->shape[1] > 1) ||
        !hash_ids(verify, &ids, &expected))
        return 0;
    int part = NODES;
    for (; part < PARTS && find_part(verify, population, place, part, &nodes); part++) {
        uint64_t found = 0;
        if (!hash_index(verify, &nodes, &ranges, &found) || found != expected)
            return 0;
    }
    return part > NODES ? part : 0;
}

static const char *part_path(pl_job *job, const char *population, const char *group, const char *name) {
    return pl_child_path(job->context, &job->arena, population, group, name);
}

static bool may_have_index(pl_job *job, const pl_job_entry *entry, int place) {
    if (entry->kind != PL_GROUP || entry->parent == PL_NONE)
        return false;
    const char *ids = part_path(job, entry->path, name_of_ids(place), "");
    bool is_population = ids && (pl_job_find(job, ids) || !strcmp(job->entries.items[entry->parent].path, "/edges"));
    const char *path = is_population ? part_path(job, entry->path, PL_INDEX_PLACE[place].group, "") : NULL;
    return path && pl_rules_admit(&job->rules, path);
}

static void accept(pl_verifier *verify, const char *path) {
    if (path)
        pl_map_set(verify->job->context, &verify->derived, path, strlen(path), 0);
}

static void accept_index(pl_verifier *verify, const char *population, int place, int64_t parts) {
    accept(verify, part_path(verify->job, population, PL_INDEX_PLACE[place].folder, ""));
    accept(verify, part_path(verify->job, population, PL_INDEX_PLACE[place].group, ""));
    for (int64_t part = 0; part < parts && part < PARTS; part++)
        accept(verify, part_path(verify->job, population, PL_INDEX_PLACE[place].group, PART_NAMES[part]));
}

static void require_new_indices(const pl_verifier *verify, const pl_joined_population *population) {
    for (int at = 0; at < population->index_count; at++)
        if (!pl_is_derived(verify, population->indices[at].path))
            pl_refuse(
                verify->job, PL_NONE, &(pl_job_entry){.path = population->indices[at].path},
                "is missing, or is no index of the edges as they are now; `plait sonata index --force` makes one");
}

void pl_verify_edge_indices(pl_verifier *verify) {
    pl_job *job = verify->job;
    plait_context *context = job->context;
    const pl_job_entry *entries = job->entries.items;
    int64_t count = PL_INDEX_PLACES * job->entries.count, turn = 0, *parts = pl_entry_vector(job, PL_INDEX_PLACES);
    if (!parts)
        return;
    for (int64_t at = 0; at < count && pl_ok(context); at++)
        if (may_have_index(job, &entries[at / PL_INDEX_PLACES], (int)(at % PL_INDEX_PLACES)) &&
            turn++ % context->size == context->rank)
            parts[at] = check_index(verify, entries[at / PL_INDEX_PLACES].path, (int)(at % PL_INDEX_PLACES));
    if (!pl_agree(context) && !pl_allreduce(context, parts, count, MPI_MAX))
        for (int64_t at = 0; at < count; at++)
            if (parts[at])
                accept_index(verify, entries[at / PL_INDEX_PLACES].path, (int)(at % PL_INDEX_PLACES), parts[at]);
    free(parts);
    for (int64_t at = 0; job->sonata && at < job->sonata->count; at++)
        require_new_indices(verify, &job->sonata->items[at]);
}
