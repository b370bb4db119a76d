/* What the parts of the convention for Eiger detectors share. */
#ifndef PL_CONCAT_CONVENTIONS_EIGER_H
#define PL_CONCAT_CONVENTIONS_EIGER_H

#include "concat/job.h"

struct pl_verifier;

#define PL_EIGER_DATA "/entry/data"
#define PL_EIGER_FRAMES PL_EIGER_DATA "/data_000001"
#define PL_EIGER_IMAGES "/entry/instrument/detector/detectorSpecific/nimages"
#define PL_EIGER_TRIGGERS "/entry/instrument/detector/detectorSpecific/ntrigger"

/* Whether it is the path of one of a master's blocks of frames. */
bool pl_is_eiger_block(const char *path);
/* The frames that the output gets, once rules are chosen; PL_NONE unless the inputs are several masters. */
int64_t pl_count_eiger_frames(pl_job *job);

/* These are collective. The first sets the scalars that count the frames, and compares those that place them. */
void pl_settle_eiger_scalars(pl_job *job);
void pl_verify_eiger_frames(struct pl_verifier *verify);

#endif
