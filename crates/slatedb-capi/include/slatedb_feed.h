/* Sequence numbers, and the feed of committed changes.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Each commit with writes has a sequence number, higher than that of every commit before
 * it. Numbers may be skipped. Every wait may be NULL.
 *
 * The feed reads the write-ahead log, so it reaches back as far as that is kept. To rely
 * on it, set garbage_collector_options.wal_options.min_age, in every writer, to longer than
 * your consumer may lag. A feed never skips a commit in silence: where the next is no
 * longer kept, it gives SLATEDB_INVALID. To start over, scan in a read-only transaction
 * and open a feed after its sequence number.
 */
#ifndef SLATEDB_FEED_H
#define SLATEDB_FEED_H

#include "slatedb_async.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct slatedb_feed slatedb_feed_t;

enum {
  SLATEDB_CHANGE_PUT = 0,
  SLATEDB_CHANGE_DELETE = 1,
  /* key is the start of the range and value its end. Either is empty if it is open. */
  SLATEDB_CHANGE_DROP_RANGE = 2
};

/* An add to a counter comes as a put of the sum. A key's expiry is no change. */
typedef struct {
  slatedb_slice_t key;
  slatedb_slice_t value;
  uint64_t sequence;
  /* When a put expires, in milliseconds since 1970; 0 for never. */
  uint64_t expires_ms;
  int32_t kind;
} slatedb_change_t;

/* Owned changes. They and their bytes last until slatedb_changes_free. */
typedef struct {
  const slatedb_change_t *items;
  size_t len;
  void *owner;
} slatedb_changes_t;

/* The number of txn's snapshot: it sees the commits up to this one. A transaction of
 * slatedb_open_read_only gives SLATEDB_INVALID. */
int slatedb_txn_sequence(slatedb_txn_t *txn, uint64_t *out_sequence, slatedb_error_t **out_err);

/* slatedb_txn_commit_with, which also gives the commit's number: 0 if it wrote nothing.
 * Consumes txn. */
int slatedb_txn_commit_sequence(slatedb_txn_t *txn, const slatedb_wait_t *wait, uint64_t *out_sequence,
                                slatedb_error_t **out_err);

/* Consumes txn. */
int slatedb_txn_commit_sequence_async(slatedb_txn_t *txn, uint64_t timeout_ms, uint64_t *out_result,
                                      slatedb_call_t **out_call, slatedb_error_t **out_err);

/* Opens a feed of the commits after the number after_sequence; 0 is from the first. It
 * does not wait, and a read-only handle may do it too. A feed is used as a scan is: by
 * one thread at a time, and released whatever has become of its database. */
int slatedb_feed_open(slatedb_db_t *db, uint64_t after_sequence, slatedb_feed_t **out_feed, slatedb_error_t **out_err);

/* Gives the next commits that the store has: whole, in order, and about 1 MiB of them at
 * most, or one that is larger. Within a commit, range drops come first. With none yet it
 * gives SLATEDB_NOT_FOUND; ask again later. A call that fails loses no change. */
int slatedb_feed_next(slatedb_feed_t *feed, const slatedb_wait_t *wait, slatedb_changes_t *out_changes,
                      slatedb_error_t **out_err);

/* While this is pending, every call on the feed but close gives SLATEDB_INVALID. */
int slatedb_feed_next_async(slatedb_feed_t *feed, uint64_t timeout_ms, slatedb_changes_t *out_result,
                            slatedb_call_t **out_call, slatedb_error_t **out_err);

/* Consumes feed. It never blocks. */
int slatedb_feed_close(slatedb_feed_t *feed, slatedb_error_t **out_err);

/* Frees the changes and clears *changes. Accepts NULL, and cleared changes. */
void slatedb_changes_free(slatedb_changes_t *changes);

#ifdef __cplusplus
}
#endif

#endif
