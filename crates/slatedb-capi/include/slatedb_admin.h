/* Looking after an open database: compaction, clones, statistics and fencing.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Every wait may be NULL. Two more things are settings, given to any open:
 *
 *   compression_codec = "Zstd"   # or "Lz4". Compresses what is written from now on, and
 *                                # moves the database to key-value format 2.
 *   [bridge]
 *   shared_cache = "name"        # The databases of this process that give one name share
 *   cache_bytes = 1073741824     # one cache of this size. All must give the same size.
 */
#ifndef SLATEDB_ADMIN_H
#define SLATEDB_ADMIN_H

#include "slatedb_async.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  /* It only grows, from 0 at the open. */
  SLATEDB_STATISTIC_COUNTER = 0,
  SLATEDB_STATISTIC_GAUGE = 1
};

typedef struct {
  /* UTF-8, without a NUL. */
  slatedb_slice_t name;
  int64_t value;
  int32_t kind;
} slatedb_statistic_t;

/* An owned list. Its items and their names last until slatedb_statistics_free. */
typedef struct {
  const slatedb_statistic_t *items;
  size_t len;
  void *owner;
} slatedb_statistics_t;

/* Merges all that is committed into one sorted run, without the rows that are deleted,
 * dropped or expired and that no open transaction can see. Commits go on meanwhile. It
 * rewrites the whole database, so give it a timeout to match; after an interrupt or a
 * timeout the work goes on in the background. The replaced files are deleted once
 * compactor_options.checkpoint_lifetime (15 minutes) has passed, as readers may need them. */
int slatedb_compact(slatedb_db_t *db, const slatedb_wait_t *wait, slatedb_error_t **out_err);

int slatedb_compact_async(slatedb_db_t *db, uint64_t timeout_ms, slatedb_call_t **out_call, slatedb_error_t **out_err);

/* Copies a checkpoint of db, which may be read-only, to a new database that shares nothing
 * with it. url, path and settings_toml name the new one as for slatedb_open; the place
 * must be empty. A clone that was cut short does not open, and the same call finishes it. */
int slatedb_clone(slatedb_db_t *db, const char *checkpoint_id, const char *url, const char *path,
                  const char *settings_toml, const slatedb_wait_t *wait, slatedb_error_t **out_err);

int slatedb_clone_async(slatedb_db_t *db, const char *checkpoint_id, const char *url, const char *path,
                        const char *settings_toml, uint64_t timeout_ms, slatedb_call_t **out_call,
                        slatedb_error_t **out_err);

/* The statistics of this handle, sorted by name, without waiting. Later releases may add
 * names. A read-only handle has those marked *.
 *
 *   counters  commits, conflicts, wal_bytes, row_cache_hits, row_cache_misses,
 *             block_cache_hits*, block_cache_misses*
 *   gauges    sequence, durable_sequence*, commits_in_flight, open_transactions (that may
 *             write), conflict_history_bytes, dropped_ranges (that await compaction),
 *             sorted_bytes* (of the files in use), l0_files*, sorted_runs*, format*,
 *             cache_bytes* (in use, by all who share the cache)
 *
 * SlateDB's own metrics come too, as slatedb.NAME{label=value,...}. Their names are SlateDB's
 * to change. */
int slatedb_statistics(slatedb_db_t *db, slatedb_statistics_t *out_statistics, slatedb_error_t **out_err);

/* Frees the list and clears *statistics. Accepts NULL, and a cleared list. */
void slatedb_statistics_free(slatedb_statistics_t *statistics);

/* A call that never succeeds and has no deadline. It fails when the writer stops, with the
 * reason: SLATEDB_FENCED within about a second of a takeover, SLATEDB_INVALID when db is
 * closed, or SLATEDB_IO. */
int slatedb_watch_async(slatedb_db_t *db, slatedb_call_t **out_call, slatedb_error_t **out_err);

#ifdef __cplusplus
}
#endif

#endif
