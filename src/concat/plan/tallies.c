/* Each rank adds up the tables of the inputs that it speaks for, and every rank reads the first for all else. */
#include "concat/plan/tallies.h"

#include "concat/plan/computed.h"
#include "concat/plan/labels.h"
#include "core/collective.h"
#include "type/scalars.h"

/* As the output's type. NULL on failure. */
static char *read_table(pl_job *job, pl_arena *arena, const pl_job_entry *table, int64_t input, int64_t rows) {
    char *values = pl_arena_allocate(job->context, arena, rows, (size_t)table->spec->type->size);
    pl_source source;
    if (values && !pl_find_source(job, table, input, &source))
        pl_read_box(job->box_reader, 0, &source, &(pl_box){.rank = 1, .count = {rows}}, table->spec->type, arena,
                    values);
    return pl_ok(job->context) ? values : NULL;
}

/* The bound keeps the sum over ranks from overflowing. */
static void add_input(pl_job *job, const pl_job_entry *table, const pl_member *member, int64_t input, int64_t rows,
                      int64_t *sums) {
    pl_arena arena = {0};
    const char *values = read_table(job, &arena, table, input, rows);
    for (int64_t row = 0; values && row < rows; row++) {
        int64_t count = pl_load_integer(member->type, values + row * table->spec->type->size + member->offset);
        if (count < 0 || !pl_add(sums[row], count, &sums[row]) || sums[row] > INT64_MAX / job->context->size)
            pl_refuse(job, input, table, "its %s cannot be added up", member->name);
    }
    pl_arena_clear(&arena);
}

/* Collective. */
static void add_up_member(pl_job *job, const pl_job_entry *table, const pl_labels *names, const char *name,
                          char *total) {
    const pl_member *member = pl_type_member(table->spec->type, name, 0);
    int64_t *sums = pl_allocate_zeroed(job->context, names->count, sizeof *sums);
    if (!member || member->type->kind != PL_INTEGER || member->type->size != sizeof *sums)
        pl_refuse(job, names->first_input, table, "has no member '%s' of 64-bit integers", name);
    PL_EACH(share, job->shares)
        if (pl_ok(job->context) && share->start <= 0 && pl_labels_in(job, names, share->input))
            add_input(job, table, member, share->input, names->count, sums);
    if (!pl_agree(job->context) && !pl_allreduce(job->context, sums, names->count, MPI_SUM))
        for (int64_t row = 0; member && row < names->count; row++)
            pl_store_integer(member->type, sums[row], total + row * table->spec->type->size + member->offset);
    free(sums);
}

void pl_add_up_tallies(pl_job *job, pl_job_entry *table, const char *names, const char *const *counts) {
    pl_labels labels = {.place = {table->path, .member = names}};
    if (pl_unite_labels(job, &labels, 1) || !labels.count)
        return;
    if (labels.differs_in != PL_NONE) {
        pl_refuse(job, labels.differs_in, table, "counts other %s than in %s; --exclude leaves it out", names,
                  job->inputs[labels.first_input]);
        return;
    }
    char *total = read_table(job, &job->arena, table, labels.first_input, labels.count);
    for (; *counts; counts++)
        add_up_member(job, table, &labels, *counts, total);
    if (pl_ok(job->context))
        pl_set_values(job, table, "its counts are added up", table->spec->type, 1, &labels.count, total);
}
