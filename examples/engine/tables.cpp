#include "tables.hpp"

#include "layout.hpp"

using namespace layout;

namespace {

Table read_table(const std::string &name, const std::string &value) {
  return {name, number_at(value, 0), value.substr(kNumberBytes)};
}

Row read_row(uint64_t id, const std::string &value) { return {id, value.substr(kNumberBytes), number_at(value, 0)}; }

}  // namespace

void Session::create_table(const std::string &name, const std::string &parent) {
  txn_.atomically([&] {
    if (name.empty()) throw Refused("a table needs a name");
    if (txn_.get(kCatalog + name)) throw Refused("the table " + name + " exists");
    if (!parent.empty()) claim_table(parent);
    const uint64_t number = number_at(txn_.get(kLastTable).value_or(bytes(0)), 0) + 1;
    txn_.put(kLastTable, bytes(number));
    txn_.put(kCatalog + name, bytes(number) + parent);
  });
}

void Session::drop_table(const std::string &name) {
  txn_.atomically([&] {
    const auto children = children_of(name);
    if (!children.empty()) throw Refused("the table " + children[0].name + " refers to " + name);
    txn_.drop(table(describe(name).number));
    txn_.remove(kCatalog + name);
  });
}

void Session::insert(const std::string &name, const std::vector<Row> &rows) {
  txn_.atomically([&] {
    const Table into = claim_table(name);
    const uint64_t parents = into.parent.empty() ? 0 : describe(into.parent).number;
    for (const Row &each : rows) {
      const std::string key = row(into.number, each.id), index = unique(into.number, each.name);
      const std::string parent = row(parents, each.parent);
      const auto found = txn_.get_many({key, index, parent});
      if (found[0]) throw Refused("the id " + std::to_string(each.id) + " is taken in " + name);
      if (found[1]) throw Refused("the name " + each.name + " is taken in " + name);
      // A rival with this id or name writes the same key, and so conflicts.
      txn_.put(key, bytes(each.parent) + each.name);
      txn_.put(index, bytes(each.id));
      if (into.parent.empty()) continue;
      if (!found[2]) throw Refused("there is no row " + std::to_string(each.parent) + " in " + into.parent);
      // A claim conflicts with a delete of the parent, but not with its other children.
      txn_.claim(parent);
      txn_.put(children(into.number, each.parent) + bytes(each.id), "");
    }
    // A put of the count would make any two inserts conflict.
    txn_.add(layout::count(into.number), static_cast<int64_t>(rows.size()));
  });
}

void Session::remove(const std::string &name, const std::vector<uint64_t> &ids) {
  txn_.atomically([&] {
    const Table from = claim_table(name);
    const auto referring = children_of(name);
    for (const uint64_t id : ids) {
      const auto value = txn_.get(row(from.number, id));
      if (!value) continue;
      for (const Table &child : referring) {
        txn_.scan(children(child.number, id), [&](auto &, auto &) {
          throw Refused("the table " + child.name + " refers to row " + std::to_string(id) + " of " + name);
        });
      }
      const Row old = read_row(id, *value);
      txn_.remove(row(from.number, id));
      txn_.remove(unique(from.number, old.name));
      if (!from.parent.empty()) txn_.remove(children(from.number, old.parent) + bytes(id));
      txn_.add(layout::count(from.number), -1);
    }
  });
}

std::vector<Table> Session::tables() {
  std::vector<Table> all;
  txn_.scan(kCatalog, [&](auto &key, auto &value) { all.push_back(read_table(key.substr(kCatalog.size()), value)); });
  return all;
}

std::vector<Row> Session::select(const std::string &name) {
  const std::string prefix = rows(describe(name).number);
  std::vector<Row> all;
  txn_.scan(prefix, [&](auto &key, auto &value) { all.push_back(read_row(number_at(key, prefix.size()), value)); });
  return all;
}

std::optional<Row> Session::find(const std::string &from, const std::string &name) {
  const uint64_t number = describe(from).number;
  const auto entry = txn_.get(unique(number, name));
  if (!entry) return std::nullopt;
  const uint64_t id = number_at(*entry, 0);
  return read_row(id, txn_.get(row(number, id)).value());
}

int64_t Session::count(const std::string &name) {
  const std::string little_endian = txn_.get(layout::count(describe(name).number)).value_or(bytes(0));
  return static_cast<int64_t>(number_at({little_endian.rbegin(), little_endian.rend()}, 0));
}

uint64_t Session::estimate(const std::string &name, uint64_t first, uint64_t end) {
  const uint64_t number = describe(name).number;
  return database_.estimate(row(number, first), row(number, end)).rows;
}

Table Session::describe(const std::string &name) {
  const auto value = txn_.get(kCatalog + name);
  if (!value) throw Refused("there is no table " + name);
  return read_table(name, *value);
}

// This session and one that drops the table cannot both commit.
Table Session::claim_table(const std::string &name) {
  txn_.claim(kCatalog + name);
  return describe(name);
}

std::vector<Table> Session::children_of(const std::string &name) {
  std::vector<Table> found;
  for (const Table &each : tables()) {
    if (each.parent == name) found.push_back(each);
  }
  return found;
}
