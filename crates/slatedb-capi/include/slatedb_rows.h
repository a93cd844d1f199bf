/* Many keys at once, ranges of keys, and keys that expire.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * A range is start <= key < end. A NULL bound is open, and an empty or inverted range
 * has no keys. Every wait may be NULL.
 */
#ifndef SLATEDB_ROWS_H
#define SLATEDB_ROWS_H

#include "slatedb_async.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Owned values, which last until slatedb_values_free. The data of an absent key is
 * NULL; that of an empty value is not. */
typedef struct {
  const slatedb_slice_t *items;
  size_t len;
  void *owner;
} slatedb_values_t;

typedef struct {
  uint64_t rows;
  /* Of their keys and values, before compression. */
  uint64_t bytes;
} slatedb_estimate_t;

/* Reads up to 65,536 keys, and gives one item for each, in their order. Those that
 * are not cached are fetched at the same time. An absent key is no error. */
int slatedb_txn_get_many(slatedb_txn_t *txn, const slatedb_slice_t *keys, size_t count, const slatedb_wait_t *wait,
                         slatedb_values_t *out_values, slatedb_error_t **out_err);

int slatedb_txn_get_many_async(slatedb_txn_t *txn, const slatedb_slice_t *keys, size_t count, uint64_t timeout_ms,
                               slatedb_values_t *out_result, slatedb_call_t **out_call, slatedb_error_t **out_err);

/* Frees the values and clears *values. Accepts NULL, and cleared values. */
void slatedb_values_free(slatedb_values_t *values);

/* Sets a key that expires ttl_ms after its commit; 0 is never, whatever the setting
 * default_ttl_millis says. Once expired it is absent to every read, in a snapshot or
 * checkpoint too, by the reader's clock. Compaction gives its space back. */
int slatedb_txn_put_ttl(slatedb_txn_t *txn, const void *key, size_t key_len, const void *value, size_t value_len,
                        uint64_t ttl_ms, slatedb_error_t **out_err);

/* Removes every key of a range, at a cost that does not depend on how many there are.
 * It is a write like any other: atomic with the rest of txn, seen by txn's reads, undone
 * by a rollback, and unseen by older snapshots. What txn writes into the range afterwards
 * stays. Compaction gives the space back.
 *
 * The first such commit moves the database to key-value format 2, which releases that
 * know only format 1 refuse to open. The drops that await compaction may take 1 MiB
 * together, each its bounds and 64 bytes; past that, the commit is SLATEDB_INVALID. */
int slatedb_txn_drop_range(slatedb_txn_t *txn, const void *start, size_t start_len, const void *end, size_t end_len,
                           slatedb_error_t **out_err);

/* Estimates the committed rows of a range, from the indexes of its files and a few of
 * their blocks. Up to 64 rows it is exact. Beyond that, a read-only handle counts what
 * was committed since its open only once that has left the writer's memtable. */
int slatedb_estimate(slatedb_db_t *db, const void *start, size_t start_len, const void *end, size_t end_len,
                     const slatedb_wait_t *wait, slatedb_estimate_t *out_estimate, slatedb_error_t **out_err);

int slatedb_estimate_async(slatedb_db_t *db, const void *start, size_t start_len, const void *end, size_t end_len,
                           uint64_t timeout_ms, slatedb_estimate_t *out_result, slatedb_call_t **out_call,
                           slatedb_error_t **out_err);

#ifdef __cplusplus
}
#endif

#endif
