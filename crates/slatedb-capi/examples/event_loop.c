/* A single-threaded event loop that never blocks on the database.
 *
 *     cc event_loop.c -lslatedb_capi -o event_loop && ./event_loop ./fruit
 *
 * A completion runs on a thread of the library's, so all it does is write its
 * outcome to a pipe. The loop polls that pipe, as it would its sockets.
 */
#define _POSIX_C_SOURCE 200809L

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "slatedb_async.h"

/* One outcome. It is small enough for a pipe to carry whole. */
typedef struct event {
  void (*next)(struct event *);
  slatedb_error_t *err;
  size_t result_size;
  union {
    slatedb_db_t *db;
    slatedb_rows_t rows;
  } result;
} event_t;

static int pipe_ends[2];
static int running = 1;
static slatedb_db_t *db;
static slatedb_txn_t *txn;
static slatedb_scan_t *scan;
static slatedb_error_t *err;

static void check(int status) {
  if (status != SLATEDB_OK) {
    fprintf(stderr, "%s\n", slatedb_error_message(err));
    exit(1);
  }
}

static void post(const event_t *event) {
  if (write(pipe_ends[1], event, sizeof *event) != sizeof *event) abort();
}

static void succeeded(void *context, void *result) {
  event_t *event = context;
  memcpy(&event->result, result, event->result_size);
  post(event);
}

static void failed(void *context, slatedb_error_t *error) {
  event_t *event = context;
  event->err = error;
  post(event);
}

/* Sends a call's outcome to the loop, whether it is there already or pending. */
static void then(int status, slatedb_call_t **call, const event_t *event) {
  if (status != SLATEDB_PENDING) {
    post(event);
    return;
  }
  const slatedb_completion_t completion = {malloc(sizeof *event), succeeded, failed, free};
  if (completion.context == NULL) abort();
  memcpy(completion.context, event, sizeof *event);
  check(slatedb_call_attach(*call, completion, &err));
  slatedb_call_free(*call); /* Keep it instead if you may want to cancel. */
}

static void check_event(const event_t *event) {
  err = event->err;
  check(slatedb_error_code(err));
}

static void closed(event_t *event) {
  check_event(event);
  puts("closed");
  running = 0;
}

static void scanned(event_t *event);

static void read_rows(void) {
  slatedb_call_t *call;
  event_t rows = {.next = scanned, .result_size = sizeof(slatedb_rows_t)};
  then(slatedb_scan_next_batch_async(scan, 100, 0, &rows.result.rows, &call, &rows.err), &call, &rows);
}

static void scanned(event_t *event) {
  if (slatedb_error_code(event->err) == SLATEDB_NOT_FOUND) {
    slatedb_call_t *call;
    event_t closing = {.next = closed};
    slatedb_error_free(event->err);
    check(slatedb_scan_close(scan, &err));
    check(slatedb_txn_rollback(txn, &err));
    then(slatedb_close_async(db, &call, &closing.err), &call, &closing);
    return;
  }
  check_event(event);
  for (size_t i = 0; i < event->result.rows.len; i++) {
    const slatedb_row_t row = event->result.rows.items[i];
    printf("%.*s = %.*s\n", (int)row.key.len, (const char *)row.key.data, (int)row.value.len,
           (const char *)row.value.data);
  }
  slatedb_rows_free(&event->result.rows);
  read_rows();
}

static void committed(event_t *event) {
  check_event(event);
  puts("committed");
  check(slatedb_txn_begin(db, &txn, &err));
  check(slatedb_txn_scan(txn, NULL, 0, NULL, 0, 0, &scan, &err));
  read_rows();
}

static void opened(event_t *event) {
  slatedb_call_t *call;
  event_t commit = {.next = committed};
  check_event(event);
  puts("opened");
  db = event->result.db;
  check(slatedb_txn_begin(db, &txn, &err));
  check(slatedb_txn_put(txn, "apple", 5, "red", 3, &err));
  check(slatedb_txn_put(txn, "banana", 6, "yellow", 6, &err));
  then(slatedb_txn_commit_async(txn, 0, &call, &commit.err), &call, &commit);
}

int main(int argc, char **argv) {
  if (argc != 2 || pipe(pipe_ends) != 0) {
    fprintf(stderr, "usage: %s URL\n", argv[0]);
    return 2;
  }
  slatedb_call_t *call;
  event_t event = {.next = opened, .result_size = sizeof(slatedb_db_t *)};
  then(slatedb_open_async(argv[1], "", NULL, 0, &event.result.db, &call, &event.err), &call, &event);

  struct pollfd outcomes = {.fd = pipe_ends[0], .events = POLLIN};
  while (running) {
    if (poll(&outcomes, 1, -1) == 1 && read(outcomes.fd, &event, sizeof event) == sizeof event) event.next(&event);
  }
  return 0;
}
