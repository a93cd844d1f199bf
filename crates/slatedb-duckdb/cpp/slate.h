/* The private interface between the extension's C++ and Rust halves. Both are linked into one file, so it has no
 * version and may change freely.
 *
 * - Every call is synchronous, and every handle may be used from many threads at once.
 * - Arguments are borrowed for the call. Results go to a visitor, which runs on the calling thread before the call
 *   returns, with no lock held, and borrows its item for as long as it runs.
 * - A call that may wait for the store takes a probe, and ends at the attach's timeout; one that may be long, only
 *   after that much time without headway. The others do no I/O.
 * - On any status but SLATE_OK, `*error` is set and the caller frees it.
 * - Handles may be freed in any order.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct slate_store slate_store;
typedef struct slate_txn slate_txn;
typedef struct slate_scan slate_scan;
typedef struct slate_error slate_error;

typedef enum {
	SLATE_OK,
	SLATE_CATALOG,    /* a name is missing or taken */
	SLATE_CONSTRAINT, /* NOT NULL, a duplicate key, or a foreign key */
	SLATE_CONFLICT,   /* a commit lost a race: it did not land, and trying again is right */
	SLATE_INVALID,
	SLATE_IO,
	SLATE_INTERRUPTED,
	SLATE_OUTCOME_UNKNOWN /* a commit may have landed, or may yet */
} slate_status;

#define SLATE_SLICE(ITEM)                                                                                              \
	struct {                                                                                                           \
		const ITEM *data;                                                                                              \
		size_t size;                                                                                                   \
	}

typedef SLATE_SLICE(char) slate_text; /* UTF-8, not terminated */
typedef SLATE_SLICE(size_t) slate_positions;
typedef SLATE_SLICE(uint64_t) slate_row_ids;
typedef SLATE_SLICE(struct slate_column) slate_columns;
typedef SLATE_SLICE(struct slate_filter) slate_filters;

typedef struct {
	int (*interrupted)(void *context);
	void *context;
} slate_probe;

typedef struct {
	void (*visit)(void *context, const void *item);
	void *context;
} slate_visitor;

typedef enum {
	SLATE_SIGNED,
	SLATE_UNSIGNED,
	SLATE_FLOAT,
	SLATE_OPAQUE,
	SLATE_BYTES,
	SLATE_LIST,
	SLATE_STRUCT
} slate_layout;

/* Values of one column. With no rows, it describes a shape. Fixed-width columns that Rust hands out all say
 * SLATE_OPAQUE. */
typedef struct slate_column {
	slate_layout layout;
	uint8_t width; /* of a fixed-width value */
	size_t rows;
	SLATE_SLICE(uint64_t) validity; /* one bit a row, set if valid; empty if all are */
	SLATE_SLICE(uint32_t) offsets;  /* rows + 1, into `bytes` or into a list's only child */
	SLATE_SLICE(uint8_t) bytes;     /* not aligned */
	slate_columns children;
} slate_column;

typedef struct {
	slate_text name;
	slate_text type;
	slate_text default_value; /* empty for none */
	bool not_null;
	const slate_column *shape; /* NULL when Rust hands it out */
} slate_column_def;

typedef struct {
	slate_text schema;
	slate_text name;
	SLATE_SLICE(slate_column_def) columns;
	slate_positions key;
} slate_table_def;

typedef enum {
	SLATE_TABLE,
	SLATE_VIEW,
	SLATE_FUNCTION,
	SLATE_TABLE_FUNCTION,
	SLATE_TYPE,
	SLATE_SEQUENCE,
	SLATE_INDEX
} slate_kind;

typedef struct {
	slate_text schema;
	slate_kind kind;
	slate_text name;
} slate_name;
typedef SLATE_SLICE(slate_name) slate_names;

typedef struct {
	slate_name name;
	uint64_t id;
	uint64_t revision;            /* names one definition of one entry */
	uint64_t drawn;               /* how many numbers of a sequence are taken */
	slate_text description;       /* any bytes; a table may have none */
	const slate_table_def *table; /* or NULL */
} slate_entry;

typedef struct {
	slate_positions columns;
	slate_text table; /* empty for the table itself */
	slate_positions key;
} slate_foreign_key;

typedef struct {
	slate_positions primary_key;
	SLATE_SLICE(slate_positions) unique;
	SLATE_SLICE(slate_foreign_key) foreign_keys;
	slate_names uses;
	slate_text description;
} slate_rules;

typedef enum {
	SLATE_EQ,
	SLATE_NE,
	SLATE_LT,
	SLATE_LE,
	SLATE_GT,
	SLATE_GE,
	SLATE_IN,
	SLATE_IS_NULL,
	SLATE_IS_NOT_NULL,
	SLATE_ALL,
	SLATE_ANY
} slate_operator;

typedef struct slate_filter {
	size_t column;
	slate_operator op;
	const slate_column *constants; /* for comparisons and SLATE_IN */
	slate_filters children;
} slate_filter;

typedef struct {
	size_t count;
	slate_columns columns;
	slate_row_ids row_ids; /* if the scan asked for them */
} slate_rows;

typedef struct {
	slate_text name;
	slate_text value;
} slate_setting;
typedef SLATE_SLICE(slate_setting) slate_settings;

/* Where an attach gets credentials anew. Its functions may be called on any thread. */
typedef struct {
	void *context;                  /* borrowed for the call that is given this */
	void *(*retain)(void *context); /* a context of the caller's own, for the other two */
	void (*release)(void *context);
	/* Refreshes the secret called `refresh`, if any. Then calls `take` with the credentials, unless something failed.
	 */
	void (*look_up)(void *context, slate_text refresh, void (*take)(void *out, slate_settings credentials), void *out);
} slate_source;

/* A version, by its number or by a time at which it was the newest. */
typedef struct {
	bool is_time;
	int64_t micros; /* since 1970 */
	slate_text version;
} slate_moment;

typedef struct {
	slate_text url;
	bool read_only;
	size_t threads;
	slate_settings options; /* of the ATTACH statement */
	/* "TYPE.FIELD" of each type's best secret for the URL, "named.FIELD" of the one that SECRET names, and
	 * "session.SETTING" and "global.SETTING". A secret also has the fields name, type and provider. */
	slate_settings credentials;
	slate_source source;
	bool begins_at_once; /* a transaction follows, which can report damage in place of the attach */
	bool may_create;     /* if not, a missing database is attached as an empty one that takes no write */
	bool logs_requests;
	const slate_moment *at; /* or NULL for the newest version */
} slate_attach;

typedef enum { SLATE_NO_ARGUMENT, SLATE_OPTIONAL_ARGUMENT, SLATE_DESTINATION } slate_argument;

/* A table function whose first argument names a database. */
typedef struct {
	slate_text name;
	slate_argument argument; /* the second */
	slate_text columns;      /* as in CREATE TABLE */
} slate_operation;

typedef struct {
	slate_text url;
	slate_settings credentials; /* as in slate_attach */
	slate_source source;
} slate_destination;

typedef struct {
	bool is_null;
	slate_text text; /* to be cast to the column's type */
} slate_cell;
/* One value after another. A struct is its fields, and a list is its length and then its items. */
typedef SLATE_SLICE(slate_cell) slate_row;

typedef struct {
	uint64_t requests;
	uint64_t bytes;
} slate_traffic;

slate_text slate_error_message(const slate_error *error);
void slate_error_free(slate_error *error);

/* Visits a slate_text: `message` without the words that make DuckLake retry a commit. */
slate_status slate_defuse(slate_text message, slate_visitor out, slate_error **error);

/* Visits a slate_text: the folder or URL that a path names. `expanded` is DuckDB's reading of `typed`. */
slate_status slate_locate(slate_text typed, slate_text expanded, slate_visitor out, slate_error **error);

slate_status slate_store_open(const slate_attach *attach, slate_probe probe, slate_store **out, slate_error **error);
/* Visits a slate_text if there is a warning that no call has visited yet. */
slate_status slate_store_warning(const slate_store *store, slate_visitor out, slate_error **error);
/* Frees the handle, also on failure. Visits `warning` as slate_store_warning does. */
slate_status slate_store_close(slate_store *store, slate_visitor warning, slate_error **error);
/* Visits a slate_text: "landed", "not landed" or "unknown". */
slate_status slate_store_outcome(const slate_store *store, slate_text token, slate_probe probe, slate_visitor out,
                                 slate_error **error);

/* The bytes of all its objects, and of those that are logs. */
slate_status slate_store_size(const slate_store *store, slate_probe probe, uint64_t *bytes, uint64_t *log_bytes,
                              slate_error **error);
/* Since the attach. */
slate_status slate_store_traffic(const slate_store *store, slate_traffic *out, slate_error **error);
/* Switches the log of requests on or off. Visits a slate_text of JSON for each request logged since the last call. */
slate_status slate_store_log(const slate_store *store, bool on, slate_visitor out, slate_error **error);

/* Visits a slate_operation for each. */
slate_status slate_operations(slate_visitor out, slate_error **error);
/* Runs one to its end, and then visits a slate_row for each row. Either pointer is NULL if it was not given. */
slate_status slate_operate(const slate_store *store, slate_text name, const slate_text *argument,
                           const slate_destination *destination, slate_probe probe, slate_visitor out,
                           slate_error **error);

/* It only reads. */
slate_status slate_txn_begin_at(const slate_store *store, const slate_moment *at, slate_probe probe, slate_txn **out,
                                uint64_t *version, slate_error **error);
/* `lost_work` is 0, or what slate_txn_work gave for a transaction that this one repeats. It then waits for its turn. */
slate_status slate_txn_begin(const slate_store *store, uint64_t lost_work, slate_probe probe, slate_txn **out,
                             slate_error **error);
/* If the transaction wrote, and it landed or may have, visits a slate_text: its token. With no writes it cannot
 * fail. */
slate_status slate_txn_commit(const slate_txn *txn, slate_probe probe, slate_visitor token, slate_error **error);
/* The microseconds from its first write to its commit, and at least 1. */
slate_status slate_txn_work(const slate_txn *txn, uint64_t *out, slate_error **error);
/* Rolls back, unless committed. */
void slate_txn_free(slate_txn *txn);

/* Visits a slate_text for the schema called `name`, or with NULL for each. */
slate_status slate_schemas(const slate_txn *txn, const slate_text *name, slate_visitor out, slate_error **error);
slate_status slate_schema_create(const slate_txn *txn, slate_text name, slate_error **error);
/* Refuses a schema that holds anything. */
slate_status slate_schema_drop(const slate_txn *txn, slate_text name, slate_error **error);

/* Visits a slate_entry for the one called `name`, or with NULL for each of the schema. Tables and views come together.
 */
slate_status slate_entries(const slate_txn *txn, slate_text schema, slate_kind kind, const slate_text *name,
                           slate_visitor out, slate_error **error);
/* As of the newest version that the attach has read. */
slate_status slate_has_functions_or_types(const slate_store *store, bool *out, slate_error **error);
/* Visits a slate_name for each entry that depends on this one. */
slate_status slate_users(const slate_txn *txn, slate_name name, slate_visitor out, slate_error **error);

/* Creates or redefines an entry that is no table. */
slate_status slate_object_put(const slate_txn *txn, slate_name name, slate_text description, slate_names uses,
                              slate_error **error);
slate_status slate_object_drop(const slate_txn *txn, slate_name name, slate_error **error);
slate_status slate_sequence_draw(const slate_txn *txn, slate_name name, uint64_t count, uint64_t *first,
                                 slate_error **error);
/* One more than the last number that this transaction, or else this attach, has drawn. 0 for none. */
slate_status slate_sequence_last(const slate_txn *txn, slate_name name, uint64_t *out, slate_error **error);

slate_status slate_table_rows(const slate_txn *txn, uint64_t table, uint64_t *out, slate_error **error);
slate_status slate_table_create(const slate_txn *txn, const slate_table_def *definition, uint64_t *out,
                                slate_error **error);
/* Every other change to a table's definition empties its description, so this follows them. */
slate_status slate_table_set_rules(const slate_txn *txn, uint64_t table, const slate_rules *rules, slate_probe probe,
                                   slate_error **error);
slate_status slate_table_drop(const slate_txn *txn, uint64_t table, slate_error **error);
slate_status slate_table_rename(const slate_txn *txn, uint64_t table, slate_text name, slate_error **error);

/* `fill` holds one row: the value that existing rows get. */
slate_status slate_column_add(const slate_txn *txn, uint64_t table, const slate_column_def *column,
                              const slate_column *fill, slate_error **error);
slate_status slate_column_drop(const slate_txn *txn, uint64_t table, size_t column, slate_error **error);
/* The new column is NULL in every row. */
slate_status slate_column_replace(const slate_txn *txn, uint64_t table, size_t position, const slate_column_def *column,
                                  slate_error **error);
slate_status slate_column_set_type(const slate_txn *txn, uint64_t table, size_t column, slate_text type,
                                   slate_error **error);
slate_status slate_column_rename(const slate_txn *txn, uint64_t table, size_t column, slate_text name,
                                 slate_error **error);
slate_status slate_column_set_default(const slate_txn *txn, uint64_t table, size_t column, slate_text default_value,
                                      slate_error **error);
slate_status slate_column_set_not_null(const slate_txn *txn, uint64_t table, size_t column, bool not_null,
                                       slate_probe probe, slate_error **error);
/* Visits a slate_column of one row: the least or greatest value, NULL if there is none. */
slate_status slate_column_extreme(const slate_txn *txn, uint64_t table, size_t column, bool greatest, slate_probe probe,
                                  slate_visitor out, slate_error **error);

slate_status slate_insert(const slate_txn *txn, uint64_t table, slate_columns columns, slate_probe probe,
                          slate_error **error);
/* Sets column `positions[i]` to `columns[i]`. Both of these count each row once, however often it is named. */
slate_status slate_update(const slate_txn *txn, uint64_t table, slate_row_ids row_ids, slate_positions positions,
                          slate_columns columns, slate_probe probe, uint64_t *changed, slate_error **error);
slate_status slate_delete(const slate_txn *txn, uint64_t table, slate_row_ids row_ids, slate_probe probe,
                          uint64_t *changed, slate_error **error);

/* The scan sees the transaction's writes up to this call. Its rows pass every filter, are among `only` unless that is
 * NULL, and come in `*parts` parts. */
slate_status slate_scan_open(const slate_txn *txn, uint64_t table, slate_positions columns, bool row_ids,
                             slate_filters filters, const slate_row_ids *only, slate_probe probe, slate_scan **out,
                             size_t *parts, slate_error **error);
/* Visits a slate_rows. */
slate_status slate_scan_read(const slate_scan *scan, size_t part, slate_probe probe, slate_visitor out,
                             slate_error **error);
void slate_scan_free(slate_scan *scan);

#ifdef __cplusplus
}
#endif
