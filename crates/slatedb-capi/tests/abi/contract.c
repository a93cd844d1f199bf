/* The promises of the headers that only a C caller can put to the test: NULLs,
 * lifetimes and fork. Takes a folder that does not exist yet. */
#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "slatedb_async.h"
#include "slatedb_error_kind.h"
#include "slatedb_log.h"
#include "slatedb_serializable.h"

static void bad_arguments_are_invalid_and_harmless(void) {
  slatedb_db_t *db = (slatedb_db_t *)&db;
  FAILS(INVALID, "`url`", slatedb_open(NULL, "", NULL, &db, &err));
  CHECK(db == NULL);
  FAILS(INVALID, "`path`", slatedb_open(folder, NULL, NULL, &db, &err));
  FAILS(INVALID, "UTF-8", slatedb_open(folder, "\xff", NULL, &db, &err));
  FAILS(INVALID, "`out_db`", slatedb_open(folder, "", NULL, NULL, &err));
  FAILS(INVALID, "`colour`", slatedb_open(folder, "", "colour = 1", &db, &err));
  FAILS(INVALID, "`db`", slatedb_close(NULL, &err));
  FAILS(INVALID, "`txn`", slatedb_txn_commit(NULL, &err));
  CHECK(slatedb_flush(NULL, NULL) == SLATEDB_INVALID);
  slatedb_value_free(NULL);
  slatedb_error_free(NULL);
  slatedb_rows_free(NULL);
  slatedb_checkpoints_free(NULL);
  slatedb_call_free(NULL);
  slatedb_db_release(NULL);

  db = open_db("arguments");
  slatedb_txn_t *txn = begin(db);
  slatedb_value_t value;
  FAILS(INVALID, "`key`", slatedb_txn_put(txn, NULL, 1, "", 0, &err));
  FAILS(INVALID, "empty", slatedb_txn_put(txn, "", 0, "", 0, &err));
  FAILS(INVALID, "`value`", slatedb_txn_put(txn, "k", 1, NULL, 1, &err));
  FAILS(INVALID, "length", slatedb_txn_put(txn, "k", 1, "", (size_t)-1, &err));
  FAILS(INVALID, "`out_value`", slatedb_txn_get(txn, "k", 1, NULL, &err));
  FAILS(NOT_FOUND, "key", slatedb_txn_get(txn, "k", 1, &value, &err));
  CHECK(value.data == NULL && value.len == 0 && value.owner == NULL);
  OK(slatedb_txn_put(txn, "k", 1, NULL, 0, &err));
  OK(slatedb_txn_get(txn, "k", 1, &value, &err));
  CHECK(value.len == 0);
  slatedb_value_free(&value);
  slatedb_value_free(&value);
  OK(slatedb_txn_commit(txn, &err));
  OK(slatedb_close(db, &err));
}

static void handles_are_released_in_any_order(void) {
  slatedb_db_t *db = open_db("order");
  store(db, "key", "value");
  slatedb_txn_t *ended = begin(db), *orphan = begin(db), *writing = begin(db);
  slatedb_scan_t *of_ended, *of_orphan;
  slatedb_slice_t key, data;
  slatedb_value_t value;
  slatedb_rows_t rows;
  OK(slatedb_txn_scan(ended, NULL, 0, NULL, 0, 0, &of_ended, &err));
  OK(slatedb_txn_scan(orphan, NULL, 0, NULL, 0, 1, &of_orphan, &err));
  OK(slatedb_scan_next(of_ended, &key, &data, &err));
  OK(slatedb_scan_next_batch(of_orphan, 10, NULL, &rows, &err));
  OK(slatedb_txn_get(orphan, "key", 3, &value, &err));
  OK(slatedb_txn_delete(writing, "key", 3, &err));

  OK(slatedb_txn_commit(ended, &err));
  CHECK(holds(data.data, data.len, "value"));
  FAILS(INVALID, "ended", slatedb_scan_next(of_ended, &key, &data, &err));
  FAILS(INVALID, "ended", slatedb_scan_seek(of_ended, "k", 1, &err));

  OK(slatedb_close(db, &err));
  FAILS(INVALID, "closed", slatedb_txn_put(orphan, "k", 1, "", 0, &err));
  FAILS(INVALID, "closed", slatedb_scan_next(of_orphan, &key, &data, &err));
  FAILS(INVALID, "closed", slatedb_txn_commit(writing, &err));
  OK(slatedb_txn_rollback(orphan, &err));
  OK(slatedb_scan_close(of_orphan, &err));
  OK(slatedb_scan_close(of_ended, &err));

  CHECK(holds(value.data, value.len, "value"));
  CHECK(rows.len == 1 && holds(rows.items[0].key.data, rows.items[0].key.len, "key"));
  slatedb_value_free(&value);
  slatedb_rows_free(&rows);
}

static int read_flag(void *flag) { return *(int *)flag; }

static void every_twin_asks_its_probe(void) {
  int flag = 1;
  const slatedb_wait_t wait = {read_flag, &flag, 0};
  slatedb_db_t *db;
  FAILS(INTERRUPTED, "", slatedb_open_with(folder, "twins", NULL, &wait, &db, &err));
  db = open_db("twins");
  slatedb_txn_t *txn = begin(db);
  slatedb_scan_t *scan;
  slatedb_slice_t key, data;
  slatedb_value_t value;
  OK(slatedb_txn_put(txn, "k", 1, "v", 1, &err));
  OK(slatedb_txn_scan(txn, NULL, 0, NULL, 0, 0, &scan, &err));
  FAILS(INTERRUPTED, "", slatedb_flush_with(db, &wait, &err));
  FAILS(INTERRUPTED, "", slatedb_txn_get_with(txn, "k", 1, &wait, &value, &err));
  FAILS(INTERRUPTED, "", slatedb_scan_next_with(scan, &wait, &key, &data, &err));
  OK(slatedb_scan_next_with(scan, NULL, &key, &data, &err));
  FAILS(INTERRUPTED, "", slatedb_txn_commit_with(txn, &wait, &err));
  OK(slatedb_scan_close(scan, &err));

  flag = 0;
  txn = begin(db);
  FAILS(NOT_FOUND, "", slatedb_txn_get_with(txn, "k", 1, &wait, &value, &err));
  OK(slatedb_txn_commit_with(txn, &wait, &err));
  OK(slatedb_close(db, &err));
}

static void a_late_commit_is_unknown_until_a_flush(void) {
  const slatedb_wait_t briefly = {NULL, NULL, 20};
  slatedb_db_t *db;
  slatedb_value_t value;
  OK(slatedb_open("memory://", "", "flush_interval = '1h'\nbridge.flush = 'timer'", &db, &err));
  slatedb_txn_t *txn = begin(db);
  OK(slatedb_txn_put(txn, "marker", 6, "", 0, &err));
  const int status = slatedb_txn_commit_with(txn, &briefly, &err);
  CHECK(slatedb_error_kind(err) == SLATEDB_KIND_TIMED_OUT);
  FAILS(COMMIT_OUTCOME_UNKNOWN, "timed out", status);
  OK(slatedb_flush(db, &err));
  txn = begin(db);
  OK(slatedb_txn_get(txn, "marker", 6, &value, &err));
  slatedb_value_free(&value);
  OK(slatedb_txn_rollback(txn, &err));
  OK(slatedb_close(db, &err));
}

static void a_forked_child_is_refused_and_opens_its_own(void) {
#ifdef __SANITIZE_ADDRESS__
  puts("left out: fork, as GCC's ASan can leave its allocator locked in the child");
  return;
#endif
  slatedb_db_t *db = open_db("parent");
  slatedb_txn_t *txn = begin(db), *other;
  OK(slatedb_txn_put(txn, "k", 1, "v", 1, &err));
  const pid_t child = fork();
  if (child == 0) {
    FAILS(INVALID, "fork", slatedb_txn_begin(db, &other, &err));
    FAILS(INVALID, "fork", slatedb_txn_commit(txn, &err));
    FAILS(INVALID, "fork", slatedb_close(db, &err));
    db = open_db("child");
    store(db, "key", "value");
    OK(slatedb_close(db, &err));
    _exit(0);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  OK(slatedb_txn_commit(txn, &err));
  OK(slatedb_close(db, &err));
}

static void a_checkpoint_is_read_without_fencing(void) {
  slatedb_db_t *db = open_db("checkpoints"), *reader;
  slatedb_checkpoint_id_t id;
  slatedb_checkpoints_t list;
  slatedb_value_t value;
  store(db, "key", "then");
  OK(slatedb_checkpoint_create(db, "nightly", 60000, NULL, &id, &err));
  FAILS(INVALID, "UUID", slatedb_open_read_only(folder, "checkpoints", NULL, "nightly", NULL, &reader, &err));
  FAILS(NOT_FOUND, "no database", slatedb_open_read_only(folder, "nothing", NULL, NULL, NULL, &reader, &err));
  store(db, "key", "now");
  OK(slatedb_open_read_only(folder, "checkpoints", NULL, id.text, NULL, &reader, &err));

  slatedb_txn_t *txn = begin(reader);
  OK(slatedb_txn_get(txn, "key", 3, &value, &err));
  CHECK(holds(value.data, value.len, "then"));
  slatedb_value_free(&value);
  FAILS(INVALID, "read-only", slatedb_txn_delete(txn, "key", 3, &err));
  OK(slatedb_txn_commit(txn, &err));
  FAILS(INVALID, "read-only", slatedb_checkpoint_delete(reader, id.text, NULL, &err));

  OK(slatedb_checkpoint_list(reader, NULL, &list, &err));
  OK(slatedb_close(reader, &err));
  CHECK(list.len == 1 && strcmp(list.items[0].id.text, id.text) == 0);
  CHECK(holds(list.items[0].name.data, list.items[0].name.len, "nightly"));
  CHECK(list.items[0].expires_ms > list.items[0].created_ms);
  slatedb_checkpoints_free(&list);
  OK(slatedb_checkpoint_delete(db, id.text, NULL, &err));
  FAILS(NOT_FOUND, id.text, slatedb_checkpoint_delete(db, id.text, NULL, &err));
  store(db, "key", "still the writer");
  OK(slatedb_close(db, &err));
}

static void a_serializable_commit_checks_its_reads(void) {
  slatedb_db_t *db = open_db("serializable");
  slatedb_txn_t *txn;
  slatedb_value_t value;
  OK(slatedb_txn_begin_serializable(db, &txn, &err));
  FAILS(NOT_FOUND, "", slatedb_txn_get(txn, "read", 4, &value, &err));
  OK(slatedb_txn_put(txn, "written", 7, "", 0, &err));
  store(db, "read", "");
  FAILS(CONFLICT, "conflict", slatedb_txn_commit(txn, &err));
  OK(slatedb_close(db, &err));
}

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

static void count_record(void *counts, int level, slatedb_slice_t module, slatedb_slice_t message) {
  CHECK(module.len >= 5 && memcmp(module.data, "slate", 5) == 0 && message.len > 0);
  pthread_mutex_lock(&log_lock);
  ((int *)counts)[level]++;
  pthread_mutex_unlock(&log_lock);
}

static void the_log_callback_hears_its_levels_until_it_is_removed(void) {
  int counts[SLATEDB_LOG_TRACE + 1] = {0};
  FAILS(INVALID, "level", slatedb_set_log_callback(SLATEDB_LOG_TRACE + 1, count_record, counts, &err));
  OK(slatedb_set_log_callback(SLATEDB_LOG_INFO, count_record, counts, &err));
  OK(slatedb_close(open_db("log"), &err));
  OK(slatedb_set_log_callback(SLATEDB_LOG_OFF, NULL, NULL, &err));
  const int heard = counts[SLATEDB_LOG_INFO];
  CHECK(heard > 0 && counts[SLATEDB_LOG_ERROR] == 0 && counts[SLATEDB_LOG_DEBUG] == 0);
  OK(slatedb_close(open_db("log"), &err));
  CHECK(counts[SLATEDB_LOG_INFO] == heard);
}

/* Outcomes of pending calls, counted as they come. */
static struct {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  int succeeded, failed, released;
} calls = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0, 0};

static void count(int *counter) {
  pthread_mutex_lock(&calls.lock);
  ++*counter;
  pthread_cond_signal(&calls.changed);
  pthread_mutex_unlock(&calls.lock);
}

static void succeeded(void *call, void *result) {
  slatedb_db_t *db;
  (void)result;
  CHECK(slatedb_open("memory://", "", NULL, &db, NULL) == SLATEDB_INVALID);
  slatedb_call_free(call);
  count(&calls.succeeded);
}

static void failed(void *call, slatedb_error_t *error) {
  CHECK(slatedb_error_code(error) == SLATEDB_COMMIT_OUTCOME_UNKNOWN);
  slatedb_error_free(error);
  slatedb_call_free(call);
  count(&calls.failed);
}

static void released(void *call) {
  (void)call;
  count(&calls.released);
}

static void attach(slatedb_call_t *call) {
  const slatedb_completion_t completion = {call, succeeded, failed, released};
  OK(slatedb_call_attach(call, completion, &err));
}

static void every_pending_call_has_one_outcome(void) {
  enum { COMMITS = 300 };
  slatedb_db_t *db = open_db("pending");
  slatedb_call_t *call;
  int pending = 0;
  for (int round = 0; round < COMMITS; round++) {
    slatedb_txn_t *txn = begin(db);
    OK(slatedb_txn_put(txn, &round, sizeof round, "", 0, &err));
    const int status = slatedb_txn_commit_async(txn, 0, &call, &err);
    CHECK(err == NULL && (call != NULL) == (status == SLATEDB_PENDING));
    if (round % 3 == 0) slatedb_call_cancel(call);
    if (round % 7 == 0 || status != SLATEDB_PENDING) {
      slatedb_call_free(call);
    } else {
      attach(call);
      pending++;
    }
  }
  CHECK(slatedb_close_async(db, &call, &err) == SLATEDB_PENDING);
  attach(call);
  pthread_mutex_lock(&calls.lock);
  while (calls.released <= pending) pthread_cond_wait(&calls.changed, &calls.lock);
  CHECK(calls.succeeded + calls.failed == pending + 1);
  pthread_mutex_unlock(&calls.lock);

  /* Cancelled or forgotten, each had started, so the close let it land. */
  slatedb_scan_t *scan;
  slatedb_rows_t rows;
  db = open_db("pending");
  slatedb_txn_t *txn = begin(db);
  OK(slatedb_txn_scan(txn, NULL, 0, NULL, 0, 0, &scan, &err));
  OK(slatedb_scan_next_batch(scan, (size_t)-1, NULL, &rows, &err));
  CHECK(rows.len == COMMITS && rows.last);
  slatedb_rows_free(&rows);
  FAILS(NOT_FOUND, "rows", slatedb_scan_next_batch(scan, 1, NULL, &rows, &err));
  OK(slatedb_scan_close(scan, &err));
  OK(slatedb_txn_rollback(txn, &err));
  OK(slatedb_close(db, &err));
}

int main(int argc, char **argv) {
  CHECK(argc == 2 && slatedb_capi_version() == SLATEDB_CAPI_VERSION);
  folder = argv[1];
  alarm(300); /* A hang is a failure. */
  bad_arguments_are_invalid_and_harmless();
  handles_are_released_in_any_order();
  every_twin_asks_its_probe();
  a_late_commit_is_unknown_until_a_flush();
  a_forked_child_is_refused_and_opens_its_own();
  a_checkpoint_is_read_without_fencing();
  a_serializable_commit_checks_its_reads();
  every_pending_call_has_one_outcome();
  the_log_callback_hears_its_levels_until_it_is_removed();
  puts("all kept");
  return 0;
}
