// Generated from the Rust source by `just header`. Do not edit.
// clang-format off
//
// The private interface between the DuckDB extension's Rust and C++ halves. Both are linked into
// one file, so it has no version and may change freely. Its names are safe to export unmangled
// because that file hides every one of them.
//
// An exported function converts its arguments, calls the table store, and hands the result to a
// visitor.
//
// - Every call is synchronous, and every handle may be used from many threads at once.
// - Arguments are borrowed for the call, unless their type says that they are owned. A visitor
//   runs on the calling thread before the call returns, with no lock held, and borrows its item
//   for as long as it runs.
// - A call that may wait for the store takes a probe, and ends at the attach's timeout; one that
//   may be long, only after that much time without headway. The others do no I/O.
// - On any status but `SLATE_OK`, `*failure` is set and the caller frees it.
// - Handles may be freed in any order.

#pragma once

#include <cstddef>
#include <cstdint>

// Handles, whose insides only Rust knows.
struct slate_store;
struct slate_txn;
struct slate_scan;

// Rust's wrappers, as they are laid out around a pointer or behind one.
template<typename T> using slate_box = T *;
template<typename T> using slate_nullable = T;
template<typename T> using slate_uninit = T;

// Finer than the core's `Code`, because it chooses DuckDB's kind of exception.
enum slate_status {
    SLATE_OK,
    // A name is missing or taken.
    SLATE_CATALOG,
    // NOT NULL, a duplicate key, or a foreign key.
    SLATE_CONSTRAINT,
    // A commit lost a race: it did not land, and trying again is right.
    SLATE_CONFLICT,
    SLATE_INVALID,
    SLATE_IO,
    SLATE_OUT_OF_MEMORY,
    SLATE_INTERRUPTED,
    // A commit may have landed, or may yet.
    SLATE_OUTCOME_UNKNOWN,
};

enum slate_layout {
    SLATE_SIGNED,
    SLATE_UNSIGNED,
    SLATE_FLOAT,
    SLATE_OPAQUE,
    SLATE_BYTES,
    SLATE_LIST,
    SLATE_STRUCT,
};

enum slate_kind {
    SLATE_TABLE,
    SLATE_VIEW,
    SLATE_FUNCTION,
    SLATE_TABLE_FUNCTION,
    SLATE_TYPE,
    SLATE_SEQUENCE,
    SLATE_INDEX,
};

// An operation's second argument, which follows the database's name.
enum slate_argument {
    SLATE_NONE,
    SLATE_OPTIONAL,
    SLATE_DESTINATION,
};

enum slate_operator {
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
    SLATE_ANY,
};

struct slate_error;

// Where `take` leaves what it was given.
struct slate_taken;

template<typename T = uint8_t>
struct slate_slice {
    const T *data;
    size_t len;
};

// UTF-8 unless said otherwise, and not terminated.
using slate_text = slate_slice<uint8_t>;

struct slate_setting {
    slate_text name;
    slate_text value;
};

using slate_settings = slate_slice<slate_setting>;

using slate_take = void(*)(slate_taken *out, slate_settings credentials);

// Where an attach gets credentials anew. Its functions may be called on any thread.
struct slate_source {
    // Borrowed for the call that is given this.
    void *context;
    // Gives a context of the caller's own, for the other two.
    void *(*retain)(void *context);
    void (*release)(void *context);
    // Refreshes the secret called `refresh`, if any. Then calls `take` with the credentials,
    // unless something failed.
    void (*look_up)(void *context, slate_text refresh, slate_take take, slate_taken *out);
};

// A version, by its number or by a time at which it was the newest.
struct slate_moment {
    bool is_time;
    // Since 1970.
    int64_t micros;
    slate_text version;
};

struct slate_attach {
    slate_text url;
    bool read_only;
    size_t threads;
    // Of the ATTACH statement.
    slate_settings options;
    // `TYPE.FIELD` of each type's best secret for the URL, `named.FIELD` of the one that SECRET
    // names, and `session.SETTING` and `global.SETTING`. A secret also has the fields name, type
    // and provider.
    slate_settings credentials;
    slate_source source;
    // A transaction follows, which can report damage in place of the attach.
    bool begins_at_once;
    // If not, a missing database is attached as an empty one that takes no write.
    bool may_create;
    bool logs_requests;
    // NULL for the newest version.
    const slate_moment *at;
};

template<typename T>
using slate_shared = const T*;

struct slate_probe {
    int (*interrupted)(void*);
    void *context;
};

template<typename T>
using slate_owned = slate_nullable<slate_box<T>>;

template<typename T>
using slate_out = slate_uninit<T>*;

using slate_error_out = slate_out<slate_owned<slate_error>>;

// The host's callback for results of type `T`.
template<typename T>
struct slate_visitor {
    void (*visit)(void *context, const void *item);
    void *context;
};

using slate_shared_txn = slate_shared<slate_txn>;

// Values of one column. With no rows, it describes a shape.
struct slate_column {
    // Fixed-width columns that Rust hands out all say `SLATE_OPAQUE`.
    slate_layout layout;
    // Of a fixed-width value.
    uint8_t width;
    size_t rows;
    // One bit a row, set if valid. Empty if all are.
    slate_slice<uint64_t> validity;
    // `rows + 1` of them, into `bytes` or into a list's only child.
    slate_slice<uint32_t> offsets;
    // Not aligned.
    slate_slice<uint8_t> bytes;
    slate_slice<slate_column> children;
};

struct slate_column_def {
    slate_text name;
    slate_text host_type;
    // Empty for none.
    slate_text default_value;
    bool not_null;
    // NULL when Rust hands it out.
    const slate_column *shape;
};

struct slate_table_def {
    slate_text schema;
    slate_text name;
    slate_slice<slate_column_def> columns;
    slate_slice<size_t> key;
};

struct slate_name {
    slate_text schema;
    slate_kind kind;
    slate_text name;
};

struct slate_entry {
    slate_name name;
    uint64_t id;
    // Names one definition of one entry.
    uint64_t revision;
    // How many numbers of a sequence are taken.
    uint64_t drawn;
    // Any bytes. A table may have none.
    slate_text description;
    // NULL unless it is a table.
    const slate_table_def *table;
};

struct slate_foreign_key {
    slate_slice<size_t> columns;
    // Empty for the table itself.
    slate_text table;
    slate_slice<size_t> key;
};

struct slate_rules {
    slate_slice<size_t> primary_key;
    slate_slice<slate_slice<size_t>> unique;
    slate_slice<slate_foreign_key> foreign_keys;
    slate_slice<slate_name> uses;
    // Any bytes.
    slate_text description;
};

struct slate_memory {
    size_t cached;
    // By running transactions.
    size_t held;
};

// A table function whose first argument names a database.
struct slate_operation {
    slate_text name;
    slate_argument argument;
    // As in `CREATE TABLE`.
    slate_text columns;
};

struct slate_destination {
    slate_text url;
    // As those of an attach.
    slate_settings credentials;
    slate_source source;
};

struct slate_cell {
    bool is_null;
    // To be cast to the column's type.
    slate_text text;
};

// One value after another. A struct is its fields, and a list is its length and then its items.
using slate_row = slate_slice<slate_cell>;

struct slate_traffic {
    uint64_t requests;
    uint64_t bytes;
};

// What holds for every value of a column.
struct slate_summary {
    bool has_nulls;
    // NULL, or two rows between which all lie. Of strings, they need not be valid text.
    const slate_column *bounds;
    // NULL, or a length that no string exceeds.
    const uint32_t *longest;
    // An estimate.
    uint64_t distinct;
};

struct slate_filter {
    size_t column;
    slate_operator op;
    // For comparisons and `SLATE_IN`.
    const slate_column *constants;
    slate_slice<slate_filter> children;
};

struct slate_rows {
    size_t count;
    slate_slice<slate_column> columns;
    // If the scan asked for them.
    slate_slice<uint64_t> row_ids;
};

extern "C" {

slate_status slate_store_open(slate_shared<slate_attach> attach,
                              slate_probe probe,
                              slate_out<slate_owned<slate_store>> out,
                              slate_error_out failure);

// Visits a warning, if there is one that no call has visited yet.
slate_status slate_store_warning(slate_shared<slate_store> store,
                                 slate_visitor<slate_text> out,
                                 slate_error_out failure);

// Frees the handle, also on failure. Visits `warning` as `slate_store_warning` does.
slate_status slate_store_close(slate_owned<slate_store> store,
                               slate_visitor<slate_text> warning,
                               slate_error_out failure);

// Visits "landed", "not landed" or "unknown".
slate_status slate_store_outcome(slate_shared<slate_store> store,
                                 slate_text token,
                                 slate_probe probe,
                                 slate_visitor<slate_text> out,
                                 slate_error_out failure);

slate_text slate_error_message(slate_shared<slate_error> failure);

void slate_error_free(slate_owned<slate_error> failure);

// Visits the schema called `name`, or with NULL each.
slate_status slate_schemas(slate_shared_txn txn,
                           const slate_text *name,
                           slate_visitor<slate_text> out,
                           slate_error_out failure);

slate_status slate_schema_create(slate_shared_txn txn, slate_text name, slate_error_out failure);

// Refuses a schema that holds anything.
slate_status slate_schema_drop(slate_shared_txn txn, slate_text name, slate_error_out failure);

slate_status slate_table_rows(slate_shared_txn txn, uint64_t table, slate_out<uint64_t> out, slate_error_out failure);

slate_status slate_table_create(slate_shared_txn txn,
                                slate_shared<slate_table_def> def,
                                slate_out<uint64_t> out,
                                slate_error_out failure);

slate_status slate_table_drop(slate_shared_txn txn, uint64_t table, slate_error_out failure);

slate_status slate_table_rename(slate_shared_txn txn, uint64_t table, slate_text name, slate_error_out failure);

// `fill` holds one row: the value that existing rows get.
slate_status slate_column_add(slate_shared_txn txn,
                              uint64_t table,
                              slate_shared<slate_column_def> column,
                              slate_shared<slate_column> fill,
                              slate_error_out failure);

slate_status slate_column_drop(slate_shared_txn txn, uint64_t table, size_t column, slate_error_out failure);

// The new column is NULL in every row.
slate_status slate_column_replace(slate_shared_txn txn,
                                  uint64_t table,
                                  size_t position,
                                  slate_shared<slate_column_def> column,
                                  slate_error_out failure);

slate_status slate_column_set_type(slate_shared_txn txn,
                                   uint64_t table,
                                   size_t column,
                                   slate_text host_type,
                                   slate_error_out failure);

slate_status slate_column_rename(slate_shared_txn txn,
                                 uint64_t table,
                                 size_t column,
                                 slate_text name,
                                 slate_error_out failure);

slate_status slate_column_set_default(slate_shared_txn txn,
                                      uint64_t table,
                                      size_t column,
                                      slate_text default_value,
                                      slate_error_out failure);

slate_status slate_column_set_not_null(slate_shared_txn txn,
                                       uint64_t table,
                                       size_t column,
                                       bool not_null,
                                       slate_probe probe,
                                       slate_error_out failure);

// Visits the entry called `name`, or with NULL each of the schema. Tables and views come together.
slate_status slate_entries(slate_shared_txn txn,
                           slate_text schema,
                           slate_kind kind,
                           const slate_text *name,
                           slate_visitor<slate_entry> out,
                           slate_error_out failure);

// As of the newest version that the attach has read.
slate_status slate_has_functions_or_types(slate_shared<slate_store> store,
                                          slate_out<bool> out,
                                          slate_error_out failure);

// Visits each entry that depends on this one.
slate_status slate_users(slate_shared_txn txn, slate_name name, slate_visitor<slate_name> out, slate_error_out failure);

// Every other change to a table's definition empties its description, so this follows them.
slate_status slate_table_set_rules(slate_shared_txn txn,
                                   uint64_t table,
                                   slate_shared<slate_rules> rules,
                                   slate_probe probe,
                                   slate_error_out failure);

// Creates or redefines an entry that is no table. `description` is any bytes.
slate_status slate_object_put(slate_shared_txn txn,
                              slate_name name,
                              slate_text description,
                              slate_slice<slate_name> uses,
                              slate_error_out failure);

// Has the index, which exists already, speed up lookups by these columns of its table.
slate_status slate_index_columns(slate_shared_txn txn,
                                 slate_name index,
                                 uint64_t table,
                                 slate_slice<size_t> columns,
                                 slate_error_out failure);

slate_status slate_object_drop(slate_shared_txn txn, slate_name name, slate_error_out failure);

slate_status slate_sequence_draw(slate_shared_txn txn,
                                 slate_name name,
                                 uint64_t count,
                                 slate_out<uint64_t> first,
                                 slate_error_out failure);

// One more than the last number that this transaction, or else this attach, has drawn. 0 for none.
slate_status slate_sequence_last(slate_shared_txn txn,
                                 slate_name name,
                                 slate_out<uint64_t> out,
                                 slate_error_out failure);

// Visits the folder or URL that a path names. `expanded` is DuckDB's reading of `typed`.
slate_status slate_locate(slate_text typed,
                          slate_text expanded,
                          slate_visitor<slate_text> out,
                          slate_error_out failure);

// Gives the cache at most `cache_limit` bytes from now on, and tells what the attach then has.
slate_status slate_store_memory(slate_shared<slate_store> store,
                                size_t cache_limit,
                                slate_out<slate_memory> out,
                                slate_error_out failure);

// Visits each operation.
slate_status slate_operations(slate_visitor<slate_operation> out, slate_error_out failure);

// Runs an operation to its end, and then visits each row. `argument` and `destination` are NULL if
// they were not given.
slate_status slate_operate(slate_shared<slate_store> store,
                           slate_text name,
                           const slate_text *argument,
                           const slate_destination *destination,
                           slate_probe probe,
                           slate_visitor<slate_row> out,
                           slate_error_out failure);

// The bytes of all its objects, and of those that are logs.
slate_status slate_store_size(slate_shared<slate_store> store,
                              slate_probe probe,
                              slate_out<uint64_t> bytes,
                              slate_out<uint64_t> log_bytes,
                              slate_error_out failure);

// Begins a transaction that only reads.
slate_status slate_txn_begin_at(slate_shared<slate_store> store,
                                slate_shared<slate_moment> at,
                                slate_probe probe,
                                slate_out<slate_owned<slate_txn>> out,
                                slate_out<uint64_t> version,
                                slate_error_out failure);

// Since the attach.
slate_status slate_store_traffic(slate_shared<slate_store> store,
                                 slate_out<slate_traffic> out,
                                 slate_error_out failure);

// Switches the log of requests on or off. Visits JSON for each request logged since the last call.
slate_status slate_store_log(slate_shared<slate_store> store,
                             bool on,
                             slate_visitor<slate_text> out,
                             slate_error_out failure);

// Visits `message` without the words that make DuckLake retry a commit.
slate_status slate_defuse(slate_text message, slate_visitor<slate_text> out, slate_error_out failure);

slate_status slate_insert(slate_shared_txn txn,
                          uint64_t table,
                          slate_slice<slate_column> columns,
                          slate_probe probe,
                          slate_error_out failure);

// Sets column `positions[i]` to `columns[i]`. Counts each row once, however often it is named.
slate_status slate_update(slate_shared_txn txn,
                          uint64_t table,
                          slate_slice<uint64_t> row_ids,
                          slate_slice<size_t> positions,
                          slate_slice<slate_column> columns,
                          slate_probe probe,
                          slate_out<uint64_t> changed,
                          slate_error_out failure);

// Counts each row once, however often it is named.
slate_status slate_delete(slate_shared_txn txn,
                          uint64_t table,
                          slate_slice<uint64_t> row_ids,
                          slate_probe probe,
                          slate_out<uint64_t> changed,
                          slate_error_out failure);

// Visits a column of one row: the least or greatest value, NULL if there is none.
slate_status slate_column_extreme(slate_shared_txn txn,
                                  uint64_t table,
                                  size_t column,
                                  bool greatest,
                                  slate_probe probe,
                                  slate_visitor<slate_column> out,
                                  slate_error_out failure);

// Reads no rows.
slate_status slate_column_summary(slate_shared_txn txn,
                                  uint64_t table,
                                  size_t column,
                                  slate_probe probe,
                                  slate_visitor<slate_summary> out,
                                  slate_error_out failure);

// The scan sees the transaction's writes up to this call. Its rows pass every filter, are among
// `only` unless that is NULL, and come in `*parts` parts.
slate_status slate_scan_open(slate_shared_txn txn,
                             uint64_t table,
                             slate_slice<size_t> columns,
                             bool row_ids,
                             slate_slice<slate_filter> filters,
                             const slate_slice<uint64_t> *only,
                             slate_probe probe,
                             slate_out<slate_owned<slate_scan>> out,
                             slate_out<size_t> parts,
                             slate_error_out failure);

// Visits the rows of one part.
slate_status slate_scan_read(slate_shared<slate_scan> scan,
                             size_t part,
                             slate_probe probe,
                             slate_visitor<slate_rows> out,
                             slate_error_out failure);

void slate_scan_free(slate_owned<slate_scan> scan);

// `lost_work` is 0, or what `slate_txn_work` gave for a transaction that this one repeats. It then
// waits for its turn.
slate_status slate_txn_begin(slate_shared<slate_store> store,
                             uint64_t lost_work,
                             slate_probe probe,
                             slate_out<slate_owned<slate_txn>> out,
                             slate_error_out failure);

// If the transaction wrote, and it landed or may have, visits its token. With no writes it cannot
// fail.
slate_status slate_txn_commit(slate_shared_txn txn,
                              slate_probe probe,
                              slate_visitor<slate_text> token_out,
                              slate_error_out failure);

// The microseconds from its first write to its commit, and at least 1.
slate_status slate_txn_work(slate_shared_txn txn, slate_out<uint64_t> out, slate_error_out failure);

// Rolls back, unless committed.
void slate_txn_free(slate_owned<slate_txn> txn);

}  // extern "C"
