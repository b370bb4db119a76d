/* Attributes that say when, how or under which name a file was made. They differ in any collection, and no value's
 * meaning rests on them. */
#include "concat/conventions/conventions.h"

#define STAMP(name)                                                                                                    \
    { name, .rule = PL_NOTE_IF_DIFFERENT }

static const pl_known_attribute ATTRIBUTES[] = {STAMP("history"),
                                                STAMP("History"),
                                                STAMP("history_of_appended_files"),
                                                STAMP("creation_date"),
                                                STAMP("creation_time"),
                                                STAMP("created"),
                                                STAMP("date_created"),
                                                STAMP("date_modified"),
                                                STAMP("date_issued"),
                                                STAMP("date_metadata_modified"),
                                                STAMP("last_modified"),
                                                STAMP("file_time"),
                                                STAMP("file_update_time"),
                                                STAMP("timeStamp"),
                                                STAMP("TimeStamp"),
                                                STAMP("uuid"),
                                                STAMP("tracking_id"),
                                                STAMP("file_name"),
                                                STAMP("filename"),
                                                STAMP("HDF5_Version"),
                                                STAMP("h5py_version"),
                                                {0}};

const pl_convention PL_STAMPS = {.attributes = ATTRIBUTES};
