/* SWIFT's /Cells. For each type of particle and each cell, `Files` has a piece's number, `OffsetsInFile` a row of that
 * piece, and `Counts` how many rows follow. Every piece has all three whole. */
#include "concat/conventions/gadget.h"
#include "concat/plan/computed.h"
#include "concat/plan/counts.h"
#include "concat/plan/input_attributes.h"
#include "concat/plan/input_numbers.h"
#include "concat/plan/integer_column.h"

static const char CELLS[] = "/Cells", REASON[] = "the cells' places in the one file";

static void read_piece(pl_job *job, const void *header, int64_t input, double *number) {
    int64_t piece = 0;
    *number = pl_read_count(job, pl_input_attribute(job, input, header, PL_SWIFT_PIECE), &piece) ? (double)piece : -1;
}

/* `input_of` gets each piece's input. False unless the inputs are all pieces, each once. */
static bool find_inputs(const pl_job *job, const double *pieces, int64_t *input_of) {
    for (int64_t piece = 0; piece < job->input_count; piece++)
        input_of[piece] = PL_NONE;
    for (int64_t input = 0; input < job->input_count; input++) {
        if (pieces[input] < 0 || pieces[input] >= (double)job->input_count ||
            input_of[(int64_t)pieces[input]] != PL_NONE)
            return false;
        input_of[(int64_t)pieces[input]] = input;
    }
    return true;
}

static pl_job_entry *sibling(pl_job *job, const pl_job_entry *offsets, const char *group) {
    return pl_job_dataset(job, pl_job_text(job, "%s/%s/%s", CELLS, group, pl_last_name(offsets->path)));
}

static pl_integer_column first_column(pl_job *job, const pl_job_entry *entry) {
    return pl_input_integer_column(job, entry->seen->first_input, entry->path);
}

/* The inputs' rows of one type follow from the cells' counts. `starts` has a zero for each input, and one more. */
static void shift_offsets(pl_job *job, const pl_job_entry *offsets, const int64_t *input_of, int64_t *starts,
                          int64_t *out) {
    pl_integer_column rows = first_column(job, offsets);
    pl_integer_column files = first_column(job, sibling(job, offsets, "Files"));
    pl_integer_column counts = first_column(job, sibling(job, offsets, "Counts"));
    int64_t cells = rows.source.rows;
    bool fits = files.source.rows == cells && counts.source.rows == cells;
    for (int64_t cell = 0; cell < cells && fits; cell++) {
        int64_t piece = pl_integer_at(&files, cell);
        fits = piece >= 0 && piece < job->input_count &&
               pl_add(starts[input_of[piece] + 1], pl_integer_at(&counts, cell), &starts[input_of[piece] + 1]);
    }
    for (int64_t input = 0; input < job->input_count && fits; input++)
        fits = pl_add(starts[input + 1], starts[input], &starts[input + 1]);
    for (int64_t cell = 0; cell < cells && fits; cell++)
        fits = pl_add(pl_integer_at(&rows, cell), starts[input_of[pl_integer_at(&files, cell)]], &out[cell]);
    if (!fits)
        pl_refuse(job, offsets->seen->first_input, offsets,
                  "does not fit the cells' Files and Counts; --exclude %s leaves them out", CELLS);
    free(rows.values);
    free(files.values);
    free(counts.values);
}

static void move_to_one_file(pl_job *job, pl_job_entry *offsets, const int64_t *input_of) {
    pl_job_entry *files = sibling(job, offsets, "Files");
    int64_t cells = first_column(job, offsets).source.rows;
    int64_t *starts = pl_allocate_zeroed(job->context, job->input_count + 1, sizeof *starts);
    int64_t *rows = pl_arena_allocate(job->context, &job->arena, 2 * cells, sizeof *rows);
    if (starts && rows)
        shift_offsets(job, offsets, input_of, starts, rows);
    free(starts);
    if (!pl_ok(job->context))
        return;
    pl_set_values(job, offsets, REASON, pl_type_native(PLAIT_TYPE_INT64), 1, &cells, rows);
    pl_set_values(job, files, REASON, files->spec->type, 1, &cells, rows + cells);
}

static bool holds_offsets(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && pl_glob_covers("/Cells/OffsetsInFile", entry->path);
}

static bool has_all_columns(pl_job *job) {
    bool any = false;
    PL_EACH(entry, job->entries) {
        if (holds_offsets(entry) && !(sibling(job, entry, "Files") && sibling(job, entry, "Counts")))
            return false;
        any |= holds_offsets(entry);
    }
    return any;
}

/* An output that got its last pieces by an append has no index. */
static void mend_or_leave_out(pl_job *job, pl_job_entry *cells, const int64_t *input_of) {
    if (!input_of) {
        pl_job_note(job, "%s is left out, as it can index only all pieces of a snapshot that are joined at once",
                    CELLS);
        pl_leave_out(job, cells, true);
        return;
    }
    pl_job_explain(job, "%s is made to point into the one file", CELLS);
    PL_EACH(entry, job->entries) {
        entry->may_be_absent |= pl_glob_covers(CELLS, entry->path);
        if (holds_offsets(entry) && pl_ok(job->context))
            move_to_one_file(job, entry, input_of);
    }
}

static bool is_ruled_by_an_option(const pl_job *job) {
    PL_EACH(entry, job->entries)
        if (entry->rule.given && pl_glob_covers(CELLS, entry->path))
            return true;
    return false;
}

void pl_join_swift_cells(pl_job *job) {
    pl_job_entry *cells = pl_job_find(job, CELLS), *header = pl_job_find(job, PL_GADGET_HEADER);
    int64_t file_count = 1;
    pl_entry_count(job, header, PL_GADGET_FILE_COUNT, &file_count);
    bool is_whole = file_count == job->input_count && !job->options.append && !job->selection;
    if (!cells || is_ruled_by_an_option(job))
        return;
    double *pieces = pl_collect_input_numbers(job, 1, read_piece, header);
    int64_t *input_of = pieces ? pl_allocate(job->context, job->input_count, sizeof *input_of) : NULL;
    if (input_of)
        mend_or_leave_out(job, cells,
                          is_whole && has_all_columns(job) && find_inputs(job, pieces, input_of) ? input_of : NULL);
    free(input_of);
    free(pieces);
}
