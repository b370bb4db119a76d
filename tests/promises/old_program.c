/* A program built against an earlier release's headers, and run on today's library on 2 ranks. Each option and result
 * struct ends where a page that cannot be touched begins, so that reading or writing past its old size is a crash. */
#include "mpi_test.h"

#include <plait.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FENCED(type, ...) ((type *)fenced(&(type){.size = sizeof(type), __VA_ARGS__}, sizeof(type)))
#define FENCED_PAIR(type, ...) ((type *)fenced((type[2]){__VA_ARGS__}, 2 * sizeof(type)))

enum {
    ROWS = 4 /* of each input */
};

static const char *const INPUTS[] = {"in0.h5", "in1.h5"};

static void *fenced(const void *value, size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
    return memcpy(pages + page - size, value, size);
}

static void the_headers_are_the_old_ones(void **state) {
    (void)state;
    char version[32];
    (void)snprintf(version, sizeof version, "%d.%d.%d", PLAIT_VERSION_MAJOR, PLAIT_VERSION_MINOR, PLAIT_VERSION_PATCH);
    assert_string_equal(version, RELEASE);
    assert_int_equal(chdir(test_folder), 0);
}

/* Event i of input n is number n * ROWS + i, and has one hit and one edge. */
static void write_input(int number) {
    int64_t first = number * ROWS + test_rank * 2, events[] = {first, first + 1}, pairs[] = {first, 7, first + 1, 7};
    plait_writer *writer = NULL;
    assert_ok(plait_writer_create(test_context, INPUTS[number], FENCED(plait_writer_options, .no_sync = 1), &writer));
    plait_dataset_options *wide = FENCED(plait_dataset_options, .row_shape = (int64_t[]){2}, .row_rank = 1, .level = 3);
    assert_ok(plait_writer_add_dataset(writer, "hits/pair", PLAIT_TYPE_INT32, wide));
    assert_ok(plait_writer_add_dataset(writer, "hits/evt", PLAIT_TYPE_INT64, NULL));
    plait_writer_rows *hits =
        FENCED_PAIR(plait_writer_rows, {sizeof(plait_writer_rows), "hits/pair", PLAIT_TYPE_INT64, 2, pairs},
                    {sizeof(plait_writer_rows), "hits/evt", PLAIT_TYPE_INT64, 2, events});
    assert_ok(plait_writer_append_many(writer, 2, hits));
    const char *const *others = LIST("spill/evt", "edges/e/source_node_id", "edges/e/target_node_id");
    for (; *others; others++) {
        assert_ok(plait_writer_add_dataset(writer, *others, PLAIT_TYPE_UINT64, NULL));
        assert_ok(plait_writer_append(writer, *others, PLAIT_TYPE_INT64, 2, events));
    }
    assert_ok(plait_writer_commit(writer));
    plait_writer_destroy(writer);
}

static void count_joined(void *count, const plait_concat_item *item) {
    *(int *)count += !strcmp(item->action, "join") && item->shape[0] == 2 * ROWS && *item->method;
}

static void files_are_written_and_joined(void **state) {
    (void)state;
    write_input(0);
    write_input(1);
    int joined = 0;
    plait_context *context = NULL;
    assert_ok(
        plait_context_create(MPI_COMM_WORLD, FENCED(plait_options, .threads = 1, .user_data = &joined), &context));
    plait_concat_options *options = FENCED(plait_concat_options, .no_sync = 1, .describe = count_joined);
    plait_concat_summary *summary = FENCED(plait_concat_summary);
    assert_ok(plait_concat(context, "all.h5", 2, INPUTS, options, summary));
    assert_int_equal(joined, test_rank == 0 ? 5 : 0);
    assert_true(summary->inputs == 2 && summary->datasets == 5 && summary->commit_seconds > 0);
    assert_ok(plait_verify(context, "all.h5", 2, INPUTS, options, summary));

    plait_selection *rows = NULL;
    assert_ok(plait_selection_parse(context, "1:3", &rows));
    assert_ok(plait_extract(context, "some.h5", 2, INPUTS, rows, options, summary));
    assert_int_equal(summary->value_bytes, 2 * 5 * 8);
    plait_statistics *statistics = FENCED(plait_statistics);
    plait_context_statistics(context, statistics);
    assert_true(statistics->collectives > 0);
    assert_int_equal(statistics->size, sizeof *statistics);
    plait_selection_destroy(rows);
    plait_context_destroy(context);
}

static void a_table_is_read(void **state) {
    (void)state;
    plait_table *table = NULL;
    assert_ok(plait_table_open(test_context, 1, LIST("all.h5"), &table));
    int64_t count = 0;
    const plait_table_entry *entries = NULL;
    assert_ok(plait_table_list(table, "hits", 0, &count, &entries));
    assert_int_equal(count, 2);
    assert_string_equal(entries[1].path, "/hits/pair");
    plait_dataset_info *info = FENCED(plait_dataset_info);
    assert_ok(plait_table_describe(table, "hits/pair", info));
    assert_true(info->rows == 2 * ROWS && info->row_elements == 2 && strstr(info->filters, "gzip"));

    int64_t event = 0, second = 0;
    plait_selection *rows = NULL;
    assert_ok(plait_selection_create_rows(test_context, 1, (int64_t[]){5 + test_rank}, &rows));
    plait_table_request *requests =
        FENCED_PAIR(plait_table_request, {sizeof(plait_table_request), "hits/evt", PLAIT_TYPE_INT64, 0, 0, &event},
                    {sizeof(plait_table_request), "hits/pair", PLAIT_TYPE_INT64, 1, 1, &second});
    assert_ok(plait_table_read_many(table, rows, 2, requests));
    assert_true(event == 5 + test_rank && second == 7);
    plait_selection_destroy(rows);
    plait_table_destroy(table);
}

static void a_key_is_added_checked_and_split(void **state) {
    (void)state;
    plait_key_options *options = FENCED(plait_key_options, .datasets = PLAIT_KEY_BOTH, .no_sync = 1);
    plait_key_summary *added = FENCED(plait_key_summary), *checked = FENCED(plait_key_summary);
    assert_ok(plait_key_add(test_context, "all.h5", LIST("/spill/evt"), options, added));
    plait_table *table = NULL;
    assert_ok(plait_table_open(test_context, 1, LIST("all.h5"), &table));
    assert_ok(plait_key_check(table, FENCED(plait_key_check_options, .key = "/spill/evt"), checked));
    assert_true(added->events == 2 * ROWS && checked->events == 2 * ROWS && checked->rows == added->rows);

    plait_split *split = NULL;
    assert_ok(plait_split_create(table, FENCED(plait_split_options, .balance = "hits"), &split));
    plait_split_info *info = FENCED(plait_split_info);
    plait_split_describe(split, info);
    assert_true(info->first_event == ROWS * test_rank && info->event_count == ROWS);
    assert_string_equal(info->groups[0], "/hits");
    plait_split_destroy(split);
    plait_table_destroy(table);
}

static void edges_are_indexed_and_read(void **state) {
    (void)state;
    plait_index_summary *summary = FENCED(plait_index_summary);
    assert_ok(plait_population_index(test_context, "all.h5", FENCED(plait_index_options, .no_sync = 1), summary));
    assert_true(summary->populations == 1 && summary->edges == 2 * ROWS);
    plait_table *table = NULL;
    plait_population *edges = NULL;
    assert_ok(plait_table_open(test_context, 1, LIST("all.h5"), &table));
    assert_ok(plait_population_open(table, PLAIT_POPULATION_EDGES, NULL, &edges));
    plait_population_info *info = FENCED(plait_population_info);
    plait_population_describe(edges, info);
    assert_true(info->rows == 2 * ROWS && info->property_count == 2);
    plait_property_info *property = FENCED(plait_property_info);
    assert_ok(plait_population_describe_property(edges, info->properties[0], property));
    assert_int_equal(property->type, PLAIT_TYPE_UINT64);

    int64_t source = 0, target = 0;
    plait_selection *rows = NULL;
    assert_ok(plait_selection_parse(test_context, "6", &rows));
    plait_population_request *requests = FENCED_PAIR(
        plait_population_request, {sizeof(plait_population_request), "source_node_id", PLAIT_TYPE_INT64, &source, NULL},
        {sizeof(plait_population_request), "target_node_id", PLAIT_TYPE_INT64, &target, NULL});
    assert_ok(plait_population_read(edges, rows, 2, requests));
    assert_true(source == 6 && target == 6);
    plait_selection_destroy(rows);
    plait_population_destroy(edges);
    plait_table_destroy(table);
}

/* One double on each rank. */
static plait_file_block *own_element(void) {
    static const int64_t shape[] = {2}, starts[] = {0, 1}, count[] = {1};
    return FENCED(plait_file_block, .axes = 1, .element_size = sizeof(double), .shape = shape,
                  .start = &starts[test_rank], .count = count);
}

static void a_plain_file_is_written_and_read(void **state) {
    (void)state;
    double mine = test_rank + 0.5, both[2] = {0};
    plait_file *file = NULL;
    plait_file_options *options = FENCED(plait_file_options, .no_sync = 1);
    assert_ok(plait_file_create(test_context, "plain", options, &file));
    assert_ok(plait_file_write_block(file, 0, own_element(), &mine));
    assert_ok(plait_file_commit(file));
    plait_file_destroy(file);
    assert_ok(plait_file_open(test_context, "plain", PLAIT_FILE_READ, options, &file));
    assert_ok(plait_file_read_at(file, 0, sizeof both, both));
    assert_true(both[0] == 0.5 && both[1] == 1.5);
    plait_file_destroy(file);
}

static void a_lime_field_is_written_and_read(void **state) {
    (void)state;
    double mine = test_rank + 0.5, back = 0;
    plait_lime *lime = NULL;
    assert_ok(plait_lime_create(test_context, "lime", FENCED(plait_file_options, .no_sync = 1), &lime));
    plait_lime_field_options *options = FENCED(plait_lime_field_options, .format = PLAIT_LIME_SCIDAC, .spins = 1);
    assert_ok(plait_lime_write_field(lime, own_element(), PLAIT_TYPE_FLOAT64, &mine, options));
    assert_ok(plait_lime_commit(lime));
    plait_lime_destroy(lime);

    assert_ok(plait_lime_open(test_context, "lime", NULL, &lime));
    plait_lime_field *field = FENCED(plait_lime_field);
    plait_lime_record *record = FENCED(plait_lime_record);
    assert_ok(plait_lime_get_field(lime, 0, field));
    assert_ok(plait_lime_get_record(lime, field->checksum_record, record));
    assert_true(field->shape[0] == 2 && field->sumb != 0 && record->ends_message);
    assert_ok(plait_lime_read_field(lime, 0, own_element(), PLAIT_TYPE_FLOAT64, 0, &back));
    assert_true(back == mine);
    plait_lime_destroy(lime);
}

static void items_are_exchanged(void **state) {
    (void)state;
    int other = 1 - test_rank, received = -1;
    plait_plan *plan = NULL;
    assert_ok(plait_plan_create(test_context, 1, &other, &plan));
    assert_ok(plait_plan_configure(plan, FENCED(plait_plan_options, .check = 1)));
    assert_ok(plait_exchange(plan, sizeof test_rank, &test_rank, &received));
    assert_int_equal(received, other);
    plait_plan_destroy(plan);
}

static void a_channel_hands_over_its_partition(void **state) {
    (void)state;
    plait_context *own = NULL;
    plait_partition *blocks = NULL;
    plait_channel *channel = NULL;
    plait_channel_options *options = FENCED(plait_channel_options, .timeout = 60, .folder = test_folder);
    assert_ok(plait_context_create(MPI_COMM_SELF, NULL, &own));
    if (test_rank == 0) {
        assert_ok(plait_partition_create_blocks(own, 0, 9, &blocks));
        assert_ok(plait_channel_open_server(own, "old", MPI_COMM_WORLD, blocks, options, &channel));
    } else {
        assert_ok(plait_channel_open_client(own, "old", MPI_COMM_WORLD, options, &channel));
    }
    plait_partition_info *info = FENCED(plait_partition_info);
    plait_partition_describe(plait_channel_partition(channel), info);
    assert_true(info->count == 9 && info->kind == PLAIT_PARTITION_BLOCKS);
    assert_ok(plait_channel_close(channel));
    plait_channel_destroy(channel);
    plait_partition_destroy(blocks);
    plait_context_destroy(own);
}

static void storage_is_probed(void **state) {
    (void)state;
    plait_probe *probe = NULL;
    plait_probe_result *result = FENCED(plait_probe_result);
    assert_ok(plait_probe_create(test_context, ".", FENCED(plait_probe_options, .bytes = 1), &probe));
    assert_ok(plait_probe_get(probe, 0, result));
    assert_true(result->measured && result->bytes == 4096);
    assert_string_equal(result->note, "");
    plait_probe_destroy(probe);
}

/* Each test works on the files that those before it left. */
int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_headers_are_the_old_ones),
                                       cmocka_unit_test(files_are_written_and_joined),
                                       cmocka_unit_test(a_table_is_read),
                                       cmocka_unit_test(a_key_is_added_checked_and_split),
                                       cmocka_unit_test(edges_are_indexed_and_read),
                                       cmocka_unit_test(a_plain_file_is_written_and_read),
                                       cmocka_unit_test(a_lime_field_is_written_and_read),
                                       cmocka_unit_test(items_are_exchanged),
                                       cmocka_unit_test(a_channel_hands_over_its_partition),
                                       cmocka_unit_test(storage_is_probed)};
    return RUN_MPI_TESTS(tests);
}
