/* A checkpoint's state.json as JSON: its format version, and the checksums by which it vouches for itself and
 * for the other files. */
#pragma once

#include "base/json.h"
#include "model/files/find_weights.h"

#define SPLIT_FILE "split.json"
#define STATE_FILE "state.json"
#define MOMENTS_FILE "optimizer.safetensors"

enum { CHECKPOINT_FORMAT = 1 };

/* Comes after the other files. Fills the empty object "checksums" in, and releases the state. */
bool state_file_write(const char *folder, json_t *state, Error *error);

/* The same in a checkpoint that is whole, with the checksums that it has. */
bool state_file_replace(const char *folder, json_t *state, Error *error);

/* Which checksums are compared: the state's own, that of the weights too, or all. */
typedef enum { VERIFY_STATE, VERIFY_MODEL, VERIFY_ALL } Verification;

/* Release the state even if this fails. */
bool state_file_read(const char *folder, Verification verification, json_t **state, Error *error);

json_int_t state_format(const json_t *state);
bool state_lists_file(const json_t *state, const char *name);
