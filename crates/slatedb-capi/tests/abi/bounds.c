/* What a call may take of time, memory and stack, and what old rows may do to a read. Each case
 * runs in a process of its own, so that it has that process's figures to itself. */
#define _GNU_SOURCE

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "slatedb_async.h"
#include "slatedb_error_kind.h"

enum { KEY = 12, VALUE = 100, MIB = 1 << 20 };

static slatedb_db_t *open_with(const char *url, const char *path, const char *settings) {
  slatedb_db_t *db;
  OK(slatedb_open(url, path, settings, &db, &err));
  return db;
}

/* Puts or deletes the rows first <= row < after, in one commit. */
static void write_rows(slatedb_db_t *db, int first, int after, int deleting) {
  static const char value[VALUE];
  slatedb_txn_t *txn = begin(db);
  for (int row = first; row < after; ++row) {
    char key[KEY + 1];
    snprintf(key, sizeof key, "%012d", row);
    OK(deleting ? slatedb_txn_delete(txn, key, KEY, &err) : slatedb_txn_put(txn, key, KEY, value, VALUE, &err));
  }
  OK(slatedb_txn_commit(txn, &err));
}

static slatedb_scan_t *scan_all(slatedb_txn_t *txn) {
  slatedb_scan_t *scan;
  OK(slatedb_txn_scan(txn, NULL, 0, NULL, 0, 0, &scan, &err));
  return scan;
}

static int count_rest(slatedb_scan_t *scan) {
  slatedb_slice_t key, value;
  int rows = 0, status;
  while ((status = slatedb_scan_next(scan, &key, &value, &err)) == SLATEDB_OK) ++rows;
  FAILS(NOT_FOUND, "", status);
  return rows;
}

static void a_scan_over_deleted_rows_heeds_its_limits(void) {
  slatedb_db_t *db = open_with("memory://", "", "l0_sst_size_bytes = 268435456");
  write_rows(db, 0, 200000, 1);
  slatedb_txn_t *own = begin(db), *txn = begin(db);
  for (int row = 0; row < 200000; ++row) OK(slatedb_txn_delete(own, &row, sizeof row, &err));
  for (int round = 0; round < 2; ++round, txn = own) {
    slatedb_scan_t *scan = scan_all(txn);
    slatedb_slice_t key, value;
    slatedb_wait_t wait = {NULL, NULL, 1};
    FAILS(IO, "timed out", slatedb_scan_next_with(scan, &wait, &key, &value, &err));
    slatedb_rows_t rows;
    slatedb_call_t *call;
    CHECK(slatedb_scan_next_batch_async(scan_all(txn), 1, 0, &rows, &call, NULL) == SLATEDB_PENDING);
    CHECK(count_rest(scan) == 0);
  }
}

static void an_idle_transaction_does_not_hoard_the_commits_after_it(void) {
  slatedb_db_t *db = open_with("memory://", "", NULL);
  slatedb_txn_t *idle = begin(db);
  for (int round = 0; round < 500; ++round) write_rows(db, 0, 100, 0);
  size_t before = mallinfo2().uordblks;
  OK(slatedb_txn_rollback(idle, &err));
  write_rows(db, 0, 1, 0);
  CHECK(mallinfo2().uordblks + MIB / 2 > before);
}

static void a_scan_outlives_the_files_that_it_began_with(void) {
  slatedb_db_t *db = open_with(folder, "outlived",
                               "l0_sst_size_bytes = 4194304\n"
                               "compactor_options.checkpoint_lifetime = '1ms'\n"
                               "garbage_collector_options.compacted_options = { min_age = '0s', interval = '50ms' }");
  char command[4200];
  write_rows(db, 0, 60000, 0);
  OK(slatedb_close(db, &err));
  db = open_with(folder, "outlived",
                 "l0_sst_size_bytes = 1024\n"
                 "compactor_options.checkpoint_lifetime = '1ms'\n"
                 "garbage_collector_options.compacted_options = { min_age = '0s', interval = '50ms' }");
  /* The folder, not a pattern: ls fails on a name that the compactor has renamed since. */
  snprintf(command, sizeof command, "cd '%s/outlived' && ls compacted >first && test -s first", folder);
  CHECK(system(command) == 0);

  slatedb_scan_t *scan = scan_all(begin(db));
  slatedb_slice_t key, value;
  for (int row = 0; row < 2000; ++row) OK(slatedb_scan_next(scan, &key, &value, &err));
  snprintf(command, sizeof command, "cd '%s/outlived' && test -e compacted/$(head -1 first)", folder);
  for (int round = 0; system(command) == 0; ++round, usleep(50000)) {
    CHECK(round < 1000);
    write_rows(db, 60000, 60020, 0);
  }
  CHECK(count_rest(scan) == 58000);
}

static void expired_rows_are_not_read(void) {
  slatedb_db_t *db = open_with("memory://", "", "default_ttl_millis = 1");
  store(db, "key", "value");
  usleep(5000);
  slatedb_txn_t *txn = begin(db);
  slatedb_value_t value;
  FAILS(NOT_FOUND, "", slatedb_txn_get(txn, "key", 3, &value, &err));
  CHECK(count_rest(scan_all(txn)) == 0);
}

static long peak_mib(void) {
  struct rusage usage;
  CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
  printf("peak: %ld MiB\n", usage.ru_maxrss >> 10);
  return usage.ru_maxrss >> 10;
}

static void a_large_transaction_takes_a_bounded_multiple_of_its_size(void) {
  write_rows(open_db("large"), 0, 42 * MIB / (KEY + VALUE), 0);
  CHECK(peak_mib() < 42 * 13);
}

static void a_long_load_takes_bounded_memory(void) {
  slatedb_db_t *db = open_db("load");
  for (int row = 0; row < 282 * MIB / (KEY + VALUE); row += 1000) write_rows(db, row, row + 1000, 0);
  CHECK(peak_mib() < 450);
}

static long bytes_read(void) {
  long bytes;
  FILE *io = fopen("/proc/self/io", "r");
  CHECK(io != NULL && fscanf(io, "rchar: %ld", &bytes) == 1 && fclose(io) == 0);
  return bytes;
}

static void an_inherited_log_is_replayed_once(void) {
  if (fork() == 0) {
    write_rows(open_db("inherited"), 0, 4 * MIB / (KEY + VALUE), 0);
    _exit(0);
  }
  CHECK(wait(NULL) > 0);
  OK(slatedb_close(open_db("inherited"), &err));
  long before = bytes_read();
  slatedb_db_t *db = open_db("inherited");
  CHECK(bytes_read() - before < MIB);
  CHECK(count_rest(scan_all(begin(db))) == 4 * MIB / (KEY + VALUE));
}

static void *use_a_database(void *unused) {
  for (int round = 0; round < 2; ++round) {
    slatedb_db_t *db = open_with(folder, "stack", "compactor_options.worker.max_fetch_tasks = 2"), *reader;
    write_rows(db, 0, 20000, 0);
    slatedb_checkpoint_id_t id;
    OK(slatedb_checkpoint_create(db, "", 0, NULL, &id, &err));
    OK(slatedb_open_read_only(folder, "stack", NULL, id.text, NULL, &reader, &err));
    slatedb_txn_t *txn = begin(reader);
    slatedb_value_t value;
    OK(slatedb_txn_get(txn, "000000000007", KEY, &value, &err));
    CHECK(count_rest(scan_all(txn)) == 20000);
    OK(slatedb_checkpoint_delete(db, id.text, NULL, &err));
    OK(slatedb_close(reader, &err));
    OK(slatedb_close(db, &err));
  }
  return unused;
}

static void calls_fit_a_small_stack(void) { on_a_small_stack(use_a_database); }

static int passes(void (*test)(void), const char *name) {
  int status;
  fflush(stdout);
  if (fork() == 0) {
    test();
    fflush(stdout);
    _exit(0);
  }
  CHECK(wait(&status) > 0);
  if (status != 0) fprintf(stderr, "%s: failed with %d\n", name, status);
  return status == 0;
}

#define PASSES(test) passes(test, #test)

int main(int argc, char **argv) {
  CHECK(argc == 2);
  folder = argv[1];
  int all = PASSES(a_scan_over_deleted_rows_heeds_its_limits);
  all &= PASSES(an_idle_transaction_does_not_hoard_the_commits_after_it);
  all &= PASSES(a_scan_outlives_the_files_that_it_began_with);
  all &= PASSES(expired_rows_are_not_read);
  all &= PASSES(a_large_transaction_takes_a_bounded_multiple_of_its_size);
  all &= PASSES(a_long_load_takes_bounded_memory);
  all &= PASSES(an_inherited_log_is_replayed_once);
  all &= PASSES(calls_fit_a_small_stack);
  CHECK(all);
  puts("all kept");
  return 0;
}
