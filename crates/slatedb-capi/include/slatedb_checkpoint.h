/* Checkpoints, and opening a database read-only.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * A checkpoint is a state of the database that garbage collection leaves alone.
 * Every wait may be NULL.
 */
#ifndef SLATEDB_CHECKPOINT_H
#define SLATEDB_CHECKPOINT_H

#include "slatedb_wait.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A UUID, as NUL-terminated text. */
typedef struct {
  char text[37];
} slatedb_checkpoint_id_t;

typedef struct {
  slatedb_slice_t name;
  /* Milliseconds since 1970, kept to the second. expires_ms is 0 for never. */
  uint64_t created_ms;
  uint64_t expires_ms;
  slatedb_checkpoint_id_t id;
} slatedb_checkpoint_t;

/* An owned list. Its items and their names last until slatedb_checkpoints_free. */
typedef struct {
  const slatedb_checkpoint_t *items;
  size_t len;
  void *owner;
} slatedb_checkpoints_t;

/* Opens a database as slatedb_open does, but writes nothing, needs no write access
 * and fences no one. Its transactions read and scan, and refuse writes with
 * SLATEDB_INVALID. A missing database or checkpoint is SLATEDB_NOT_FOUND.
 *
 * With a checkpoint_id, every read sees the database as it was at that checkpoint.
 * With NULL, the handle follows the writer, looking for news every
 * manifest_poll_interval (1 s). That promises no snapshot: two reads of one
 * transaction may see different commits, and a scan that outlasts the writer's
 * garbage collection fails. */
int slatedb_open_read_only(const char *url, const char *path, const char *settings_toml, const char *checkpoint_id,
                           const slatedb_wait_t *wait, slatedb_db_t **out_db, slatedb_error_t **out_err);

/* Makes a checkpoint of every commit acknowledged so far. It lasts for lifetime_ms,
 * or with 0 until it is deleted. name is NULL or a label of up to 255 bytes, which
 * need not be unique. After an interrupt or a timeout it may still have been made. */
int slatedb_checkpoint_create(slatedb_db_t *db, const char *name, uint64_t lifetime_ms, const slatedb_wait_t *wait,
                              slatedb_checkpoint_id_t *out_id, slatedb_error_t **out_err);

/* Lists the checkpoints, oldest first. A read-only handle may do this too. */
int slatedb_checkpoint_list(slatedb_db_t *db, const slatedb_wait_t *wait, slatedb_checkpoints_t *out_checkpoints,
                            slatedb_error_t **out_err);

/* Deletes a checkpoint, or gives SLATEDB_NOT_FOUND. */
int slatedb_checkpoint_delete(slatedb_db_t *db, const char *checkpoint_id, const slatedb_wait_t *wait,
                              slatedb_error_t **out_err);

/* Frees the list and clears *checkpoints. Accepts NULL, and a cleared list. */
void slatedb_checkpoints_free(slatedb_checkpoints_t *checkpoints);

#ifdef __cplusplus
}
#endif

#endif
