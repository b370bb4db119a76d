/* --include brings along what gives a dataset its meaning: an attribute's labels, and the pointers that tie a
 * population's own columns to its attributes. */
#include "concat/conventions/sonata.h"

#include <string.h>

/* The length of the population's path that this one starts with; 0 if it lies in none. */
static size_t population_length(const char *path) {
    static const size_t FOLDER = sizeof "/nodes/" - 1;
    if (strncmp(path, "/nodes/", FOLDER) != 0 && strncmp(path, "/edges/", FOLDER) != 0)
        return 0;
    size_t length = FOLDER + strcspn(path + FOLDER, "/");
    return path[length] ? length : 0;
}

/* The same for a numbered group. */
static size_t group_length(const char *path) {
    size_t population = population_length(path), digits = population ? strspn(path + population + 1, "0123456789") : 0;
    return digits && path[population + 1 + digits] == '/' ? population + 1 + digits : 0;
}

/* Returns whether that is news. */
static bool include(pl_job *job, const char *path) {
    return path && !pl_rules_include(&job->rules, path) &&
           pl_rules_add(job->context, &job->arena, &job->rules, PL_INCLUDES, path);
}

static bool include_library(pl_job *job, const char *attribute) {
    int group = (int)group_length(attribute);
    return !strstr(attribute, "/@library/") &&
           include(job,
                   pl_arena_format(job->context, &job->arena, "%.*s/@library%s", group, attribute, attribute + group));
}

static bool include_pointers(pl_job *job, const char *attribute) {
    pl_joined_population kind = {.is_edges = attribute[1] == 'e'};
    bool is_news = false;
    for (pl_population_column column = PL_GROUP_ID; column <= PL_GROUP_INDEX; column++)
        is_news |= include(job, pl_arena_format(job->context, &job->arena, "%.*s/%s", (int)population_length(attribute),
                                                attribute, pl_population_column_name(&kind, column)));
    return is_news;
}

bool pl_include_sonata_companions(pl_job *job) {
    if (!job->rules.has_includes || !pl_recognises_formats(job))
        return false;
    pl_map with_columns = {0};
    bool is_news = false;
    PL_EACH(entry, job->entries) {
        size_t population = entry->kind == PL_DATASET ? population_length(entry->path) : 0;
        if (population && !strchr(entry->path + population + 1, '/'))
            pl_map_set(job->context, &with_columns, entry->path, population, 0);
    }
    PL_EACH(entry, job->entries) {
        if (entry->kind != PL_DATASET || !group_length(entry->path))
            continue;
        is_news |= include_library(job, entry->path);
        if (pl_map_get(&with_columns, entry->path, population_length(entry->path)) != PL_NONE)
            is_news |= include_pointers(job, entry->path);
    }
    pl_map_clear(&with_columns);
    return is_news;
}
