/* Writing and reading a journal's header, seal and records, and telling whether they belong to a file. */
#include "file/journal_format.h"

#include "core/memory.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/stat.h>

#define MAGIC INT64_C(0x4c4e4a5449414c50) /* "PLAITJNL" */

enum {
    VERSION = 1,
    SEAL_AT = 512, /* in a sector of its own, so that a torn write cannot harm the header */
    STAGE_AT = 544,
    UNSEEN_AT = 545,
    UNSEEN = 'U',
    SAMPLE_SIZE = 4096,
    MOST_SAMPLES = 64
};

/* Each part is a row of little-endian 64-bit words, of which the last is a CRC-32. */
enum {
    HEADER_MAGIC,
    HEADER_VERSION,
    HEADER_INODE,
    HEADER_BIRTH,
    HEADER_OLD_SIZE,
    HEADER_FINGERPRINT,
    HEADER_WORDS = HEADER_FINGERPRINT + 2
};
enum {
    SEAL_RECORDS_SIZE,
    SEAL_NEW_SIZE,
    SEAL_WORDS = SEAL_NEW_SIZE + 2
};
enum {
    RECORD_OFFSET,
    RECORD_SIZE,
    RECORD_WORDS = RECORD_SIZE + 2
};

typedef struct record {
    int64_t words[RECORD_WORDS];
    unsigned char bytes[2 * PL_LARGEST_PATCH]; /* the old ones, then the new */
} record;

/* The parts of the old file that its fingerprint covers. */
typedef struct samples {
    int count;
    pl_range places[MOST_SAMPLES];
    unsigned char bytes[MOST_SAMPLES][SAMPLE_SIZE];
} samples;

/* How a file's bytes compare with a journal's. */
typedef struct comparison {
    bool has_old, has_new, has_other, same_fingerprint;
} comparison;

/* The CRC covers the words before it and `extra` bytes after it. */
static int64_t crc_of(const int64_t *words, int count, int64_t extra) {
    uint32_t crc = libdeflate_crc32(0, words, (size_t)(count - 1) * sizeof *words);
    return libdeflate_crc32(crc, words + count, (size_t)extra);
}

static int64_t swap(int64_t word) {
    return (int64_t)htole64((uint64_t)word);
}

static plait_status write_words(pl_handle *journal, int64_t at, int64_t *words, int count, int64_t extra) {
    for (int word = 0; word < count - 1; word++)
        words[word] = swap(words[word]);
    words[count - 1] = swap(crc_of(words, count, extra));
    return pl_handle_write(journal, at, count * (int64_t)sizeof *words + extra, words);
}

/* False if the CRC is wrong. */
static bool decode_words(int64_t *words, int count, int64_t extra) {
    int64_t crc = crc_of(words, count, extra);
    for (int word = 0; word < count; word++)
        words[word] = swap(words[word]);
    return words[count - 1] == crc;
}

static plait_status fail_damaged(const pl_handle *journal, const pl_handle *file) {
    return pl_fail(journal->context, PLAIT_ERROR_FORMAT,
                   "%s: may be half updated, and its journal %s is damaged; remove that to use the file as it is",
                   file->name, journal->name);
}

/* The device is left out: its number differs between hosts and between boots. */
static plait_status identify(const pl_handle *file, int64_t header[HEADER_WORDS]) {
    struct statx status;
    if (statx(file->descriptor, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status))
        return pl_fail_errno(file->context, errno, "%s", file->name);
    uint64_t birth = (uint64_t)status.stx_btime.tv_sec * 1000000000U + status.stx_btime.tv_nsec;
    header[HEADER_INODE] = (int64_t)status.stx_ino;
    header[HEADER_BIRTH] = status.stx_mask & STATX_BTIME ? (int64_t)birth : 0;
    return PLAIT_OK;
}

/* HDF5's superblock, which any writer that grows a file changes, lies at 0 or at a power of two. */
static samples *take_samples(pl_handle *file, int64_t size) {
    samples *taken = pl_allocate_zeroed(file->context, 1, sizeof *taken);
    if (!taken)
        return NULL;
    for (uint64_t at = 0; at < (uint64_t)size; at = at ? 2 * at : SAMPLE_SIZE)
        taken->places[taken->count++] = (pl_range){(int64_t)at, pl_min((int64_t)at + SAMPLE_SIZE, size)};
    taken->places[taken->count++] = (pl_range){pl_max(size - SAMPLE_SIZE, 0), size};
    for (int at = 0; at < taken->count; at++)
        if (pl_handle_read_padded(file, taken->places[at].start, pl_length(taken->places[at]), taken->bytes[at])) {
            free(taken);
            return NULL;
        }
    return taken;
}

static int64_t fingerprint(const samples *taken) {
    uint32_t crc = 0;
    for (int at = 0; at < taken->count; at++)
        crc = libdeflate_crc32(crc, taken->bytes[at], (size_t)pl_length(taken->places[at]));
    return crc;
}

plait_status pl_journal_write_header(pl_handle *journal, pl_handle *file, int64_t old_size) {
    int64_t header[HEADER_WORDS] = {MAGIC, VERSION, [HEADER_OLD_SIZE] = old_size};
    samples *taken = identify(file, header) ? NULL : take_samples(file, old_size);
    if (!taken)
        return pl_status(file->context);
    header[HEADER_FINGERPRINT] = fingerprint(taken);
    free(taken);
    return write_words(journal, 0, header, HEADER_WORDS, 0);
}

plait_status pl_journal_write_seal(pl_handle *journal, pl_seal seal) {
    int64_t words[SEAL_WORDS] = {seal.records_size, seal.new_size};
    return write_words(journal, SEAL_AT, words, SEAL_WORDS, 0);
}

plait_status pl_journal_write_stage(pl_handle *journal, pl_journal_stage stage) {
    return pl_handle_write(journal, STAGE_AT, 1, &(unsigned char){stage});
}

plait_status pl_journal_write_unseen(pl_handle *journal) {
    return pl_handle_write(journal, UNSEEN_AT, 1, &(unsigned char){UNSEEN});
}

plait_status pl_journal_read_unseen(pl_handle *journal, bool *unseen) {
    unsigned char mark = 0;
    plait_status status = pl_handle_read_padded(journal, UNSEEN_AT, 1, &mark);
    *unseen = mark == UNSEEN;
    return status;
}

static int64_t record_size(int64_t patch_size) {
    return (int64_t)offsetof(record, bytes) + 2 * patch_size;
}

int64_t pl_journal_records_size(const pl_patches *patches) {
    int64_t count = 0, bytes = 0;
    pl_patches_measure(patches, &count, &bytes);
    return count * record_size(0) + 2 * bytes;
}

typedef struct recorder {
    pl_handle *journal, *file;
    int64_t position;
} recorder;

static plait_status write_record(void *state, int64_t offset, int64_t size, const void *bytes) {
    recorder *to = state;
    record next;
    next.words[RECORD_OFFSET] = offset;
    next.words[RECORD_SIZE] = size;
    memcpy(next.bytes + size, bytes, (size_t)size);
    if (pl_handle_read(to->file, offset, size, next.bytes) ||
        write_words(to->journal, to->position, (int64_t *)&next, RECORD_WORDS, 2 * size))
        return pl_status(to->file->context);
    to->position += record_size(size);
    return PLAIT_OK;
}

plait_status pl_journal_write_records(pl_handle *journal, int64_t position, pl_handle *file,
                                      const pl_patches *patches) {
    return pl_patches_each(patches, write_record, &(recorder){journal, file, position});
}

/* Reads the record at `*position` among the records, and steps past it. */
static plait_status read_record(pl_handle *journal, const pl_handle *file, int64_t *position, record *next) {
    int64_t at = PL_JOURNAL_RECORDS + *position;
    if (pl_handle_read_padded(journal, at, sizeof next->words, next->words))
        return pl_status(journal->context);
    int64_t offset = swap(next->words[RECORD_OFFSET]), size = swap(next->words[RECORD_SIZE]);
    if (size <= 0 || size > PL_LARGEST_PATCH || offset < 0 || offset > INT64_MAX - size)
        return fail_damaged(journal, file);
    if (pl_handle_read_padded(journal, at + record_size(0), 2 * size, next->bytes))
        return pl_status(journal->context);
    *position += record_size(size);
    return decode_words((int64_t *)next, RECORD_WORDS, 2 * size) ? PLAIT_OK : fail_damaged(journal, file);
}

plait_status pl_journal_read_old_bytes(pl_handle *journal, int64_t records_size, pl_patches *out) {
    record next = {0};
    for (int64_t position = 0; position < records_size;)
        if (read_record(journal, journal, &position, &next) ||
            pl_patches_add(out, next.words[RECORD_OFFSET], next.words[RECORD_SIZE], next.bytes))
            return pl_status(journal->context);
    return PLAIT_OK;
}

/* Also puts the record's old bytes into the samples. */
static plait_status compare_record(pl_handle *file, const record *next, samples *taken, comparison *found) {
    int64_t offset = next->words[RECORD_OFFSET], size = next->words[RECORD_SIZE];
    unsigned char present[PL_LARGEST_PATCH];
    if (pl_handle_read_padded(file, offset, size, present))
        return pl_status(file->context);
    for (int64_t at = 0; at < size; at++) {
        bool is_old = present[at] == next->bytes[at], is_new = present[at] == next->bytes[size + at];
        found->has_old |= is_old && !is_new;
        found->has_new |= is_new && !is_old;
        found->has_other |= !is_old && !is_new;
    }
    for (int at = 0; at < taken->count; at++) {
        pl_range part = pl_overlap(taken->places[at], (pl_range){offset, offset + size});
        if (pl_length(part))
            memcpy(taken->bytes[at] + (part.start - taken->places[at].start), next->bytes + (part.start - offset),
                   (size_t)pl_length(part));
    }
    return PLAIT_OK;
}

static plait_status compare(pl_handle *journal, pl_handle *file, const int64_t *header, int64_t records_size,
                            comparison *found) {
    samples *taken = take_samples(file, header[HEADER_OLD_SIZE]);
    if (!taken)
        return pl_status(file->context);
    record next = {0};
    plait_status status = PLAIT_OK;
    for (int64_t position = 0; position < records_size && !status;) {
        status = read_record(journal, file, &position, &next);
        if (!status)
            status = compare_record(file, &next, taken, found);
    }
    found->same_fingerprint = fingerprint(taken) == header[HEADER_FINGERPRINT];
    free(taken);
    return status;
}

/* Sets `*begun` unless the writer died before its header was whole, and so before it touched the file. */
static plait_status read_header(pl_handle *journal, const pl_handle *file, int64_t *header, bool *begun) {
    int64_t size = 0, magic = swap(MAGIC);
    if (pl_handle_size(journal, &size) || pl_handle_read_padded(journal, 0, HEADER_WORDS * sizeof *header, header))
        return pl_status(journal->context);
    if (header[HEADER_MAGIC] && memcmp(header, &magic, (size_t)pl_min(size, sizeof magic)) != 0)
        return fail_damaged(journal, file);
    *begun = decode_words(header, HEADER_WORDS, 0);
    if (header[HEADER_VERSION] > VERSION)
        return pl_fail(journal->context, PLAIT_ERROR_UNSUPPORTED,
                       "%s: its journal %s has version %" PRId64 ", which needs a newer plait", file->name,
                       journal->name, header[HEADER_VERSION]);
    bool sound = *begun ? header[HEADER_OLD_SIZE] >= 0 : size <= (int64_t)(HEADER_WORDS * sizeof *header);
    return sound ? PLAIT_OK : fail_damaged(journal, file);
}

/* The seal counts only from the second stage on. */
static plait_status read_seal(pl_handle *journal, const pl_handle *file, unsigned char *stage, pl_seal *seal) {
    int64_t words[SEAL_WORDS];
    if (pl_handle_read_padded(journal, STAGE_AT, 1, stage) ||
        pl_handle_read_padded(journal, SEAL_AT, sizeof words, words))
        return pl_status(journal->context);
    if (*stage == PL_JOURNAL_GROWING)
        return PLAIT_OK;
    if ((*stage != PL_JOURNAL_PATCHING && *stage != PL_JOURNAL_DONE) || !decode_words(words, SEAL_WORDS, 0))
        return fail_damaged(journal, file);
    *seal = (pl_seal){words[SEAL_RECORDS_SIZE], words[SEAL_NEW_SIZE]};
    return PLAIT_OK;
}

plait_status pl_journal_examine(pl_handle *journal, pl_handle *file, pl_finding *out) {
    *out = (pl_finding){.remedy = PL_REMEDY_NONE};
    int64_t header[HEADER_WORDS] = {0}, present[HEADER_WORDS] = {0}, size = 0;
    bool begun = false;
    plait_status status = read_header(journal, file, header, &begun);
    if (status || !begun)
        return status;
    pl_seal seal = {0};
    unsigned char stage = PL_JOURNAL_GROWING;
    comparison found = {0};
    if (read_seal(journal, file, &stage, &seal) || identify(file, present) || pl_handle_size(file, &size) ||
        compare(journal, file, header, seal.records_size, &found))
        return pl_status(file->context);

    int64_t old_size = header[HEADER_OLD_SIZE];
    bool same_birth = header[HEADER_BIRTH] == present[HEADER_BIRTH] || !header[HEADER_BIRTH] || !present[HEADER_BIRTH];
    bool same_file = header[HEADER_INODE] == present[HEADER_INODE] && same_birth;
    bool fits = size >= old_size && found.same_fingerprint && !found.has_other;
    /* Only the file itself, moved or copied along with its journal, can be an exact mixture of old and new. */
    bool belongs = fits && (same_file || (found.has_old && found.has_new));
    if (stage != PL_JOURNAL_DONE)
        *out = (pl_finding){belongs ? PL_REMEDY_ROLL_BACK : PL_REMEDY_FOREIGN, old_size, seal.records_size};
    else if (belongs && !found.has_old && size == old_size && seal.new_size < old_size)
        *out = (pl_finding){.remedy = PL_REMEDY_FINISH, .size = seal.new_size};
    return PLAIT_OK;
}

plait_status pl_journal_mend(pl_handle *journal, pl_handle *file, const pl_finding *finding) {
    /* Cutting comes first, since on a full disk it frees the room that overwriting may need. */
    if (pl_handle_resize(file, finding->size))
        return pl_status(file->context);
    record next = {0};
    unsigned char present[PL_LARGEST_PATCH];
    for (int64_t position = 0; position < finding->records_size;) {
        if (read_record(journal, file, &position, &next) ||
            pl_handle_read(file, next.words[RECORD_OFFSET], next.words[RECORD_SIZE], present))
            return pl_status(file->context);
        /* Only what differs is written: a hole that could not be filled then cannot be filled now. */
        int64_t start = 0, end = next.words[RECORD_SIZE];
        while (start < end && present[start] == next.bytes[start])
            start++;
        while (start < end && present[end - 1] == next.bytes[end - 1])
            end--;
        if (pl_handle_write(file, next.words[RECORD_OFFSET] + start, end - start, next.bytes + start))
            return pl_status(file->context);
    }
    file->unsynced = true;
    return pl_handle_sync(file);
}
