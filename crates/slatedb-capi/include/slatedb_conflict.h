/* Choosing what a commit conflicts with.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * A commit gives SLATEDB_CONFLICT if, since its transaction began, another commit
 * did one of these to the same key:
 *
 *   this transaction               the other commit
 *   put, delete, range drop        any write, range drop or claim
 *   claim                          any write or range drop
 *   unchecked write, counter add   (nothing conflicts)
 *
 * Nothing here locks or waits for another transaction. A transaction without writes
 * never conflicts, and its claims have no effect. Every wait may be NULL.
 */
#ifndef SLATEDB_CONFLICT_H
#define SLATEDB_CONFLICT_H

#include "slatedb_async.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Begins a transaction that reads one snapshot and refuses writes and claims with
 * SLATEDB_INVALID. However long it stays open, no commit does more work for it; only
 * compaction keeps the rows that it can see. End it by commit or rollback. */
int slatedb_txn_begin_read_only(slatedb_db_t *db, slatedb_txn_t **out_txn, slatedb_error_t **out_err);

/* Claims a key without writing it, as a foreign key claims its parent row. Any number
 * of transactions that claim one key commit. But of one that claims it and one that
 * writes it, the later to commit gets SLATEDB_CONFLICT. The key need not exist. */
int slatedb_txn_claim(slatedb_txn_t *txn, const void *key, size_t key_len, slatedb_error_t **out_err);

/* Put and delete, without a check: the last commit wins. Other transactions conflict
 * with these as with any write. A key that txn also writes with a check stays checked. */
int slatedb_txn_put_unchecked(slatedb_txn_t *txn, const void *key, size_t key_len, const void *value,
                              size_t value_len, slatedb_error_t **out_err);

int slatedb_txn_delete_unchecked(slatedb_txn_t *txn, const void *key, size_t key_len, slatedb_error_t **out_err);

/* For an engine with locks of its own: take the lock, call this, write, commit. It reads
 * the key as the latest commit left it, under txn's own writes. From then on only
 * commits after this read conflict with txn's write or claim of the key, unless txn had
 * written or claimed it already. Other reads, of this key too, still see the snapshot. */
int slatedb_txn_get_latest(slatedb_txn_t *txn, const void *key, size_t key_len, const slatedb_wait_t *wait,
                           slatedb_value_t *out_value, slatedb_error_t **out_err);

int slatedb_txn_get_latest_async(slatedb_txn_t *txn, const void *key, size_t key_len, uint64_t timeout_ms,
                                 slatedb_value_t *out_result, slatedb_call_t **out_call, slatedb_error_t **out_err);

/* Adds to a counter: a value of 8 bytes, a signed little-endian integer, which is 0 while
 * the key is absent. The commit adds to the latest value, so adds never conflict. Reads
 * in txn see its snapshot plus its own adds. A value of another length, or a sum that
 * overflows, is SLATEDB_INVALID from whichever call meets it: this, a read or the commit.
 * A counter keeps the expiry that it has. */
int slatedb_txn_add(slatedb_txn_t *txn, const void *key, size_t key_len, int64_t delta, slatedb_error_t **out_err);

#ifdef __cplusplus
}
#endif

#endif
