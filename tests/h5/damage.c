/* Usage: h5_damage FILE...  Shows plait's own parser damaged and cut-off views of sound files.
 *
 * HDF5 still sees the sound bytes, so a crash is plait's. Whatever the parser accepts must lie in the file; and with
 * checksums, a file whose name holds "latest" must give its true chunks in spite of any damage. */
#include "h5/parse/parse.h"
#include "mpi_test.h"

#include <libdeflate.h>

enum {
    ROUNDS = 150,
    LEADING_BYTES = 128 /* the counts and sizes are at the start of a structure */
};

typedef enum harm {
    NONE,
    WRONG_BYTES,
    WRONG_BYTES_WITH_RIGHT_CHECKSUMS,
    CUT_OFF
} harm;

typedef struct trial {
    pl_h5_file *file;
    bool checksummed;
    int64_t accepted, declined;
} trial;

static harm doing;
static uint64_t seed = 1;

static void spoil(unsigned char *bytes, int64_t size) {
    int64_t at = test_random(&seed, test_random(&seed, 2) ? size : pl_min(size, LEADING_BYTES));
    const int values[] = {0, 0xff, bytes[at] + 1, bytes[at] - 1, bytes[at] ^ 1 << test_random(&seed, 8)};
    memset(bytes + at, values[test_random(&seed, PL_COUNT(values))],
           (size_t)pl_min(size - at, test_random(&seed, 4) ? 1 : 8));
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
plait_status __real_pl_h5_fetch(pl_h5_file *file, int64_t number, int64_t offset, int64_t size, void *bytes);
plait_status __wrap_pl_h5_fetch(pl_h5_file *file, int64_t number, int64_t offset, int64_t size, void *bytes) {
    assert_true(offset >= 0 && size >= 0 && size <= file->containers.items[0]->size - offset);
    plait_status status = __real_pl_h5_fetch(file, number, offset, size, bytes);
    if (size > 0 && (doing == WRONG_BYTES || doing == WRONG_BYTES_WITH_RIGHT_CHECKSUMS) && test_random(&seed, 4) == 0)
        spoil(bytes, size);
    return status;
}

bool __real_pl_h5_checksum_holds(const unsigned char *bytes, int64_t size);
bool __wrap_pl_h5_checksum_holds(const unsigned char *bytes, int64_t size) {
    return __real_pl_h5_checksum_holds(bytes, size) || doing == WRONG_BYTES_WITH_RIGHT_CHECKSUMS;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The parser keeps the last header; this makes it read the next one afresh. */
static void forget_header(pl_h5_file *file) {
    file->header->place.container = NULL;
}

static uint32_t try_chunks(trial *job, pl_h5_place place, const pl_object *dataset) {
    pl_h5_grid grid;
    pl_h5_chunks chunks = {0};
    pl_h5_grid_lay_out(dataset, (pl_range){0, dataset->rows}, &grid);
    forget_header(job->file);
    bool accepted = pl_h5_parse_chunks(place, &grid, &chunks);
    for (int64_t i = 0; accepted && i < chunks.count; i++) {
        const pl_chunk *chunk = &chunks.items[i];
        assert_true(chunk->index > (i > 0 ? chunk[-1].index : -1) && chunk->index < grid.total);
        assert_true(chunk->address >= 0 && chunk->size > 0 && chunk->address + chunk->size <= place.container->size);
    }
    *(accepted ? &job->accepted : &job->declined) += 1;
    uint32_t checksum = accepted ? 1 | libdeflate_crc32(0, chunks.items, (size_t)chunks.count * sizeof(pl_chunk)) : 0;
    free(chunks.items);
    return checksum;
}

static void try_header(trial *job, pl_h5_place place) {
    pl_object found = {.address = -1};
    forget_header(job->file);
    if (pl_h5_recall_object(place, &found) && found.address >= 0 && pl_type_is_flat(found.spec->type))
        assert_true(found.address + found.rows * pl_spec_row_size(found.spec) <= place.container->size);

    pl_h5_links links = {0};
    bool accepted = pl_h5_parse_links(place, &links);
    for (int64_t i = 0; accepted && i < links.count; i++)
        assert_true((int64_t)strlen(links.items[i].name) < place.container->size);
    pl_h5_links_clear(&links);
}

static void try_object(void *state, const pl_object *object) {
    trial *job = state;
    if (object->kind != PL_GROUP && object->kind != PL_DATASET)
        return;
    pl_h5_place place = {job->file->containers.items[0], object->header};
    bool has_chunks = object->kind == PL_DATASET && object->spec->layout == PL_CHUNKED && object->rows > 0;
    uint32_t truth = has_chunks ? try_chunks(job, place, object) : 0;
    int64_t size = place.container->size;
    for (int round = 0; round < ROUNDS; round++) {
        doing = (harm)(1 + round % 3);
        if (doing == CUT_OFF)
            place.container->size = place.container->base + test_random(&seed, size - place.container->base);
        try_header(job, place);
        uint32_t found = has_chunks ? try_chunks(job, place, object) : 0;
        if (found && (doing == CUT_OFF || (doing == WRONG_BYTES && job->checksummed)))
            assert_int_equal(found, truth);
        place.container->size = size;
    }
    doing = NONE;
    forget_header(job->file);
}

static char **paths;

static void damage_is_declined_or_harmless(void **state) {
    (void)state;
    pl_inputs *inputs = NULL;
    pl_h5_reader *reader = NULL;
    assert_ok(pl_inputs_create(test_context, &inputs));
    assert_ok(pl_h5_reader_create(test_context, inputs, &reader));
    for (char **path = paths; *path; path++) {
        trial job = {.checksummed = strstr(strrchr(*path, '/'), "latest") != NULL};
        assert_ok(pl_h5_open(reader, pl_inputs_add(inputs, *path), &job.file));
        assert_ok(pl_h5_walk(job.file, "/", &(pl_visitor){.state = &job, .attributes = true, .visit = try_object}));
        assert_true(job.accepted > ROUNDS && job.declined > ROUNDS);
        pl_h5_close(job.file);
    }
    pl_h5_reader_destroy(reader);
    pl_inputs_destroy(inputs);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(damage_is_declined_or_harmless)};
    paths = argv + 1;
    return argc > 1 ? RUN_MPI_TESTS(tests) : 2;
}
