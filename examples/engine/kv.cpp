#include "kv.hpp"

#include <slatedb_admin.h>
#include <slatedb_conflict.h>
#include <slatedb_savepoint.h>

namespace kv {
namespace {

// Gives false for SLATEDB_NOT_FOUND, and throws any other failure.
template <class Function, class... Arguments>
bool finds(Function function, Arguments... arguments) {
  slatedb_error_t *error = nullptr;
  const int status = function(arguments..., &error);
  const std::unique_ptr<slatedb_error_t, decltype(&slatedb_error_free)> owner(error, slatedb_error_free);
  if (status != SLATEDB_OK && status != SLATEDB_NOT_FOUND) throw Error(status, slatedb_error_message(error));
  return status == SLATEDB_OK;
}

template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  if (!finds(function, arguments...)) throw Error(SLATEDB_NOT_FOUND, "not found");
}

template <class Bytes>
std::string text(const Bytes &bytes) {
  return std::string(bytes.data, bytes.data + bytes.len);
}

// The first key after all that start with `prefix`, which has a byte below 0xFF.
std::string after(std::string prefix) {
  prefix.erase(prefix.find_last_not_of('\xFF') + 1);
  prefix.back() = static_cast<char>(prefix.back() + 1);
  return prefix;
}

}  // namespace

Database::Database(const std::string &url, const std::string &settings) {
  slatedb_db_t *db = nullptr;
  call(slatedb_open, url.c_str(), "", settings.c_str(), &db);
  db_.reset(db);
}

slatedb_estimate_t Database::estimate(const std::string &start, const std::string &end) {
  slatedb_estimate_t estimate;
  call(slatedb_estimate, db_.get(), start.data(), start.size(), end.data(), end.size(), nullptr, &estimate);
  return estimate;
}

void Database::compact() { call(slatedb_compact, db_.get(), nullptr); }

Transaction::Transaction(Database &database, Access access) {
  slatedb_txn_t *txn = nullptr;
  call(access == Access::kReadOnly ? slatedb_txn_begin_read_only : slatedb_txn_begin, database.db_.get(), &txn);
  txn_.reset(txn);
}

std::optional<std::string> Transaction::get(const std::string &key) {
  slatedb_value_t value;
  if (!finds(slatedb_txn_get, txn_.get(), key.data(), key.size(), &value)) return std::nullopt;
  const std::unique_ptr<slatedb_value_t, decltype(&slatedb_value_free)> owner(&value, slatedb_value_free);
  return text(value);
}

std::vector<std::optional<std::string>> Transaction::get_many(const std::vector<std::string> &keys) {
  std::vector<slatedb_slice_t> slices;
  for (const auto &key : keys) slices.push_back({reinterpret_cast<const uint8_t *>(key.data()), key.size()});
  slatedb_values_t values;
  call(slatedb_txn_get_many, txn_.get(), slices.data(), slices.size(), nullptr, &values);
  const std::unique_ptr<slatedb_values_t, decltype(&slatedb_values_free)> owner(&values, slatedb_values_free);
  std::vector<std::optional<std::string>> copies(values.len);
  for (size_t i = 0; i < values.len; ++i) {
    if (values.items[i].data != nullptr) copies[i] = text(values.items[i]);
  }
  return copies;
}

void Transaction::scan(const std::string &prefix, const Visitor &visit) {
  const std::string end = after(prefix);
  slatedb_scan_t *scan = nullptr;
  call(slatedb_txn_scan, txn_.get(), prefix.data(), prefix.size(), end.data(), end.size(), 0, &scan);
  const auto close = [](slatedb_scan_t *open) { slatedb_scan_close(open, nullptr); };
  const std::unique_ptr<slatedb_scan_t, decltype(close)> owner(scan, close);
  for (slatedb_slice_t key, value; finds(slatedb_scan_next, scan, &key, &value);) visit(text(key), text(value));
}

void Transaction::put(const std::string &key, const std::string &value) {
  call(slatedb_txn_put, txn_.get(), key.data(), key.size(), value.data(), value.size());
}

void Transaction::remove(const std::string &key) { call(slatedb_txn_delete, txn_.get(), key.data(), key.size()); }

void Transaction::claim(const std::string &key) { call(slatedb_txn_claim, txn_.get(), key.data(), key.size()); }

void Transaction::add(const std::string &key, int64_t delta) {
  call(slatedb_txn_add, txn_.get(), key.data(), key.size(), delta);
}

void Transaction::drop(const std::string &prefix) {
  const std::string end = after(prefix);
  call(slatedb_txn_drop_range, txn_.get(), prefix.data(), prefix.size(), end.data(), end.size());
}

void Transaction::atomically(const std::function<void()> &work) {
  uint64_t savepoint = 0;
  call(slatedb_txn_savepoint, txn_.get(), &savepoint);
  try {
    work();
  } catch (...) {
    call(slatedb_txn_rollback_to, txn_.get(), savepoint);
    call(slatedb_txn_release_savepoint, txn_.get(), savepoint);
    throw;
  }
  call(slatedb_txn_release_savepoint, txn_.get(), savepoint);
}

// A commit consumes the handle even when it fails, so the handle is given up first.
void Transaction::commit() { call(slatedb_txn_commit, txn_.release()); }

}  // namespace kv
