/* Each call for storage engines, once from C and on a small stack. The core's tests have the depth. */
#define _POSIX_C_SOURCE 200809L

#include <semaphore.h>
#include <time.h>

#include "check.h"
#include "slatedb_admin.h"
#include "slatedb_conflict.h"
#include "slatedb_feed.h"
#include "slatedb_rows.h"
#include "slatedb_savepoint.h"

static struct {
  sem_t done;
  void *result;
  size_t size;
  int status;
} outcome;

static void succeeded(void *context, void *result) {
  (void)context;
  if (outcome.size > 0) memcpy(outcome.result, result, outcome.size);
  outcome.status = SLATEDB_OK;
}

static void failed(void *context, slatedb_error_t *error) {
  (void)context;
  outcome.status = slatedb_error_code(error);
  slatedb_error_free(error);
}

static void release(void *context) { CHECK(sem_post(context) == 0); }

static slatedb_call_t *call;

/* The outcome of the _async call that returned status. */
static int finish(int status, void *result, size_t size) {
  slatedb_completion_t completion = {&outcome.done, succeeded, failed, release};
  if (status != SLATEDB_PENDING) return status;
  outcome.result = result;
  outcome.size = size;
  OK(slatedb_call_attach(call, completion, &err));
  slatedb_call_free(call);
  CHECK(sem_wait(&outcome.done) == 0);
  return outcome.status;
}

#define AWAIT(result, start) CHECK(finish(start, &result, sizeof result) == SLATEDB_OK)

static int take(slatedb_value_t *value, const char *text) {
  int equal = holds(value->data, value->len, text);
  slatedb_value_free(value);
  return equal;
}

static int64_t statistic(slatedb_db_t *db, const char *name, int kind) {
  slatedb_statistics_t all;
  int64_t value = -1;
  OK(slatedb_statistics(db, &all, &err));
  for (const slatedb_statistic_t *one = all.items; one < all.items + all.len; ++one) {
    if (holds(one->name.data, one->name.len, name) && one->kind == kind) value = one->value;
  }
  slatedb_statistics_free(&all);
  return value;
}

static void savepoints_and_conflicts(void) {
  slatedb_db_t *db = open_db("conflicts");
  slatedb_txn_t *txn = begin(db), *snapshot;
  slatedb_value_t value;
  uint64_t savepoint;
  OK(slatedb_txn_begin_read_only(db, &snapshot, &err));
  FAILS(INVALID, "read-only", slatedb_txn_claim(snapshot, "a", 1, &err));
  FAILS(INVALID, "`out_savepoint`", slatedb_txn_savepoint(txn, NULL, &err));
  OK(slatedb_txn_savepoint(txn, &savepoint, &err));
  OK(slatedb_txn_claim(txn, "a", 1, &err));
  OK(slatedb_txn_rollback_to(txn, savepoint, &err));
  OK(slatedb_txn_release_savepoint(txn, savepoint, &err));
  FAILS(INVALID, "no savepoint", slatedb_txn_rollback_to(txn, savepoint, &err));
  store(db, "a", "theirs");
  store(db, "b", "theirs");
  store(db, "c", "theirs");
  OK(slatedb_txn_get_latest(txn, "b", 1, NULL, &value, &err));
  CHECK(take(&value, "theirs"));
  AWAIT(value, slatedb_txn_get_latest_async(txn, "c", 1, 0, &value, &call, NULL));
  CHECK(take(&value, "theirs"));
  OK(slatedb_txn_put(txn, "b", 1, "ours", 4, &err));
  OK(slatedb_txn_delete_unchecked(txn, "a", 1, &err));
  OK(slatedb_txn_put_unchecked(txn, "empty", 5, NULL, 0, &err));
  OK(slatedb_txn_add(txn, "count", 5, -2, &err));
  OK(slatedb_txn_commit(txn, &err));
  FAILS(NOT_FOUND, "", slatedb_txn_get(snapshot, "b", 1, &value, &err));
  OK(slatedb_txn_commit(snapshot, &err));

  slatedb_slice_t keys[] = {{(const uint8_t *)"a", 1}, {(const uint8_t *)"empty", 5}, {(const uint8_t *)"count", 5}, {NULL, 1}};
  slatedb_values_t values;
  txn = begin(db);
  FAILS(INVALID, "NULL", slatedb_txn_get_many(txn, keys, 4, NULL, &values, &err));
  FAILS(INVALID, "limit", slatedb_txn_get_many(txn, keys, 65537, NULL, &values, &err));
  OK(slatedb_txn_get_many(txn, NULL, 0, NULL, &values, &err));
  slatedb_values_free(&values);
  AWAIT(values, slatedb_txn_get_many_async(txn, keys, 3, 0, &values, &call, NULL));
  CHECK(values.len == 3 && values.items[0].data == NULL && values.items[1].data != NULL && values.items[1].len == 0);
  CHECK(holds(values.items[2].data, values.items[2].len, "\xfe\xff\xff\xff\xff\xff\xff\xff"));
  slatedb_values_free(&values);
  OK(slatedb_txn_rollback(txn, &err));
  CHECK(statistic(db, "commits", SLATEDB_STATISTIC_COUNTER) == 4);
  OK(slatedb_close(db, &err));
}

static void ranges_and_the_feed(void) {
  slatedb_db_t *db = open_db("feed");
  slatedb_txn_t *txn = begin(db);
  uint64_t first, seen, second;
  for (int row = 0; row < 5000; ++row) OK(slatedb_txn_put(txn, &row, sizeof row, "1234", 4, &err));
  OK(slatedb_txn_commit_sequence(txn, NULL, &first, &err));
  OK(slatedb_compact(db, NULL, &err));
  slatedb_estimate_t estimate;
  OK(slatedb_estimate(db, NULL, 0, NULL, 0, NULL, &estimate, &err));
  CHECK(estimate.rows > 4500 && estimate.rows < 5500 && estimate.bytes / estimate.rows == 8);

  txn = begin(db);
  OK(slatedb_txn_sequence(txn, &seen, &err));
  OK(slatedb_txn_drop_range(txn, NULL, 0, NULL, 0, &err));
  OK(slatedb_txn_put_ttl(txn, "k", 1, "v", 1, 3600000, &err));
  AWAIT(second, slatedb_txn_commit_sequence_async(txn, 0, &second, &call, NULL));
  CHECK(first > 0 && seen == first && second > first && statistic(db, "format", SLATEDB_STATISTIC_GAUGE) == 2);
  AWAIT(estimate, slatedb_estimate_async(db, NULL, 0, NULL, 0, 0, &estimate, &call, NULL));
  CHECK(estimate.rows == 1 && estimate.bytes == 2);

  slatedb_feed_t *feed;
  slatedb_changes_t changes;
  OK(slatedb_feed_open(db, first, &feed, &err));
  AWAIT(changes, slatedb_feed_next_async(feed, 0, &changes, &call, NULL));
  const slatedb_change_t *drop = changes.items, *put = drop + 1;
  CHECK(changes.len == 2 && drop->kind == SLATEDB_CHANGE_DROP_RANGE && drop->key.len + drop->value.len == 0);
  CHECK(put->kind == SLATEDB_CHANGE_PUT && put->sequence == second && holds(put->value.data, put->value.len, "v"));
  CHECK(put->expires_ms / 1000 > (uint64_t)time(NULL));
  slatedb_changes_free(&changes);
  FAILS(NOT_FOUND, "", slatedb_feed_next(feed, NULL, &changes, &err));
  CHECK(finish(slatedb_compact_async(db, 0, &call, NULL), NULL, 0) == SLATEDB_OK);
  CHECK(statistic(db, "dropped_ranges", SLATEDB_STATISTIC_GAUGE) == 0);
  OK(slatedb_close(db, &err));
  FAILS(INVALID, "closed", slatedb_feed_next(feed, NULL, &changes, &err));
  OK(slatedb_feed_close(feed, &err));
}

static void clones_and_fencing(void) {
  slatedb_db_t *db = open_db("parent");
  slatedb_checkpoint_id_t id;
  store(db, "key", "then");
  OK(slatedb_checkpoint_create(db, NULL, 0, NULL, &id, &err));
  store(db, "key", "now");
  OK(slatedb_clone(db, id.text, folder, "child", NULL, NULL, &err));
  CHECK(finish(slatedb_clone_async(db, id.text, folder, "child", NULL, 0, &call, NULL), NULL, 0) == SLATEDB_INVALID);
  slatedb_db_t *child = open_db("child");
  slatedb_txn_t *txn = begin(child);
  slatedb_value_t value;
  OK(slatedb_txn_get(txn, "key", 3, &value, &err));
  CHECK(take(&value, "then"));
  OK(slatedb_txn_rollback(txn, &err));

  int status = slatedb_watch_async(child, &call, NULL);
  OK(slatedb_close(child, &err));
  CHECK(status == SLATEDB_PENDING && finish(status, NULL, 0) == SLATEDB_INVALID);
  status = slatedb_watch_async(db, &call, NULL);
  slatedb_db_t *rival = open_db("parent");
  CHECK(status == SLATEDB_PENDING && finish(status, NULL, 0) == SLATEDB_FENCED);
  OK(slatedb_close(rival, &err));
  OK(slatedb_close(db, &err));
}

static void *all(void *unused) {
  savepoints_and_conflicts();
  ranges_and_the_feed();
  clones_and_fencing();
  return unused;
}

int main(int argc, char **argv) {
  CHECK(argc == 2 && sem_init(&outcome.done, 0, 0) == 0);
  folder = argv[1];
  on_a_small_stack(all);
  puts("all kept");
  return 0;
}
