/* LIME files, the containers of lattice QCD: records, lattices on any grid of ranks, and ILDG and SciDAC fields.
 *
 * Records and fields are numbered from 0. A handle has no position: each call names a record and an offset in its
 * payload. Lattices are described by plait/file.h's blocks, of which plait_file_grid_block makes those of a Cartesian
 * communicator; an element is a site, and the axes are in the file's order, t z y x.
 *
 * A call that is refused for its arguments changes nothing. After a write has failed in any other way, the file can no
 * longer be committed. After a failed read the buffer's contents are unspecified. */
#ifndef PLAIT_LIME_H
#define PLAIT_LIME_H

#include <plait/file.h>

#define PLAIT_LIME_MOST_AXES 8 /* of a field */

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_lime plait_lime;

typedef struct plait_lime_record {
    size_t size;
    const char *type;      /* valid until a record is added or the handle is destroyed */
    int64_t offset, bytes; /* of the payload in the file, without padding */
    int64_t message;       /* counted from 0 */
    int begins_message, ends_message;
} plait_lime_record;

typedef enum plait_lime_format {
    PLAIT_LIME_ILDG = 0,  /* an SU(3) gauge field: 4 axes, and 72 real numbers in a site */
    PLAIT_LIME_SCIDAC = 1 /* any field */
} plait_lime_format;

/* Every option must match. */
typedef struct plait_lime_field_options {
    size_t size;
    plait_lime_format format;
    plait_type stored_type; /* the other floating-point type, to convert; default: as in memory */
    const char *file_xml;   /* stored as given, about the whole file; QIO accepts it only with the first field */
    const char *field_xml;  /* stored as given */
    const char *lfn;        /* ILDG's logical file name */
    /* For QIO's record of the site's layout: `datacount` items of `datatype`. The defaults suit ILDG; for SciDAC they
     * are one item, with no colors or spins. */
    const char *datatype;
    int64_t datacount, colors, spins;
} plait_lime_field_options;

/* What a file says about a field. Real files may leave out any of it. */
typedef struct plait_lime_field {
    size_t size;
    plait_lime_format format;
    plait_type stored_type; /* PLAIT_TYPE_STORED if unknown */
    int64_t axes;           /* 0 if unknown */
    int64_t shape[PLAIT_LIME_MOST_AXES];
    int64_t site_size;                                                      /* in the file; 0 if unknown */
    int64_t record;                                                         /* of the binary data */
    int64_t file_xml_record, field_xml_record, lfn_record, checksum_record; /* each -1 if there is none */
    uint32_t suma, sumb;                                                    /* as stored */
} plait_lime_field;

/* Collective, and as plait_file_create: the file appears under `path` at the commit. */
PLAIT_API plait_status plait_lime_create(plait_context *context, const char *path, const plait_file_options *options,
                                         plait_lime **out);

/* Collective, and as plait_file_open. For reading. A file that is not a run of whole records is PLAIT_ERROR_FORMAT. */
PLAIT_API plait_status plait_lime_open(plait_context *context, const char *path, const plait_file_options *options,
                                       plait_lime **out);

/* The same, but offers the whole records before any damage. */
PLAIT_API plait_status plait_lime_salvage(plait_context *context, const char *path, const plait_file_options *options,
                                          plait_lime **out);

/* The same as plait_lime_open, but for adding records, which stay only if they are committed. */
PLAIT_API plait_status plait_lime_append(plait_context *context, const char *path, const plait_file_options *options,
                                         plait_lime **out);

/* Collective. Ends the last message and puts the file on storage and in place. If a record has bytes that were never
 * written, or there is no record, it is refused. Otherwise only plait_lime_destroy may follow. */
PLAIT_API plait_status plait_lime_commit(plait_lime *lime);

/* Not collective. Discards what was not committed. */
PLAIT_API void plait_lime_destroy(plait_lime *lime);

/* Not collective. What is wrong with a salvaged file, or NULL. The handle owns the text. */
PLAIT_API const char *plait_lime_damage(const plait_lime *lime);

/* Not collective. Set `out->size` first. */
PLAIT_API int64_t plait_lime_record_count(const plait_lime *lime);
PLAIT_API plait_status plait_lime_get_record(const plait_lime *lime, int64_t record, plait_lime_record *out);

/* Not collective. The first record of this type from number `from` on, or -1. */
PLAIT_API int64_t plait_lime_find(const plait_lime *lime, const char *type, int64_t from);

/* Collective; all arguments must match. Adds a record with room for `size` bytes, and sets `record` to its number. The
 * type has 1 to 128 bytes. A record begins a message if the one before ended one. */
PLAIT_API plait_status plait_lime_add_record(plait_lime *lime, const char *type, int64_t size, int ends_message,
                                             int64_t *record);

/* Collective; all but `bytes` must match. Writes rank 0's bytes into a record from plait_lime_add_record, in any order
 * and over earlier ones; or reads a record's bytes to every rank. */
PLAIT_API plait_status plait_lime_write(plait_lime *lime, int64_t record, int64_t offset, int64_t size,
                                        const void *bytes);
PLAIT_API plait_status plait_lime_read(plait_lime *lime, int64_t record, int64_t offset, int64_t size, void *bytes);

/* Collective; `record` and `offset` must match. As plait_file_write_block and plait_file_read_block, within a record.
 * The bytes are neither swapped nor summed. */
PLAIT_API plait_status plait_lime_write_lattice(plait_lime *lime, int64_t record, int64_t offset,
                                                const plait_file_block *block, const void *sites);
PLAIT_API plait_status plait_lime_read_lattice(plait_lime *lime, int64_t record, int64_t offset,
                                               const plait_file_block *block, void *sites);

/* Collective; `type` and the options, which may be NULL, must match. Adds a field as a message of its own, with its
 * metadata and checksum, as QIO lays them out. A site holds numbers of `type`: FLOAT32 or FLOAT64, or for SciDAC also
 * INT32 or UINT32. A finite number that overflows FLOAT32 is PLAIT_ERROR_DATA. */
PLAIT_API plait_status plait_lime_write_field(plait_lime *lime, const plait_file_block *block, plait_type type,
                                              const void *sites, const plait_lime_field_options *options);

/* Not collective. The ILDG and SciDAC binary records that the file had when it was opened. */
PLAIT_API int64_t plait_lime_field_count(const plait_lime *lime);

/* Collective; `field` must match. Set `out->size` first. */
PLAIT_API plait_status plait_lime_get_field(plait_lime *lime, int64_t field, plait_lime_field *out);

/* Collective; `field`, `type` and `skip_checksum` must match. Reads a field as numbers of `type`, in the machine's byte
 * order. A lattice or site other than the file's is PLAIT_ERROR_DATA, and so is a difference from the stored checksum.
 * Unless the blocks cover the lattice once, that check costs a pass over the whole field. */
PLAIT_API plait_status plait_lime_read_field(plait_lime *lime, int64_t field, const plait_file_block *block,
                                             plait_type type, int skip_checksum, void *sites);

/* Collective; `field` and `site_size` must match. Computes suma and sumb into `sums`, which may be NULL, also when the
 * result is PLAIT_ERROR_DATA because they differ from the stored ones. `site_size` serves only for a field that does
 * not give its own, and may be 0. */
PLAIT_API plait_status plait_lime_verify_field(plait_lime *lime, int64_t field, int64_t site_size, uint32_t *sums);

/* Collective. These start the transfers above, as the begin calls of plait/file.h do. If one succeeds, the buffer is
 * plait's until plait_lime_end or the next collective call on the handle, which first completes the transfer, and fails
 * if that did. */
PLAIT_API plait_status plait_lime_write_begin(plait_lime *lime, int64_t record, int64_t offset, int64_t size,
                                              const void *bytes);
PLAIT_API plait_status plait_lime_read_begin(plait_lime *lime, int64_t record, int64_t offset, int64_t size,
                                             void *bytes);
PLAIT_API plait_status plait_lime_write_lattice_begin(plait_lime *lime, int64_t record, int64_t offset,
                                                      const plait_file_block *block, const void *sites);
PLAIT_API plait_status plait_lime_read_lattice_begin(plait_lime *lime, int64_t record, int64_t offset,
                                                     const plait_file_block *block, void *sites);
PLAIT_API plait_status plait_lime_write_field_begin(plait_lime *lime, const plait_file_block *block, plait_type type,
                                                    const void *sites, const plait_lime_field_options *options);
PLAIT_API plait_status plait_lime_read_field_begin(plait_lime *lime, int64_t field, const plait_file_block *block,
                                                   plait_type type, int skip_checksum, void *sites);

/* Collective. Completes the transfer that was begun, if there is one, and reports how it went. */
PLAIT_API plait_status plait_lime_end(plait_lime *lime);

#ifdef __cplusplus
}
#endif
#endif
