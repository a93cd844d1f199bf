// A busy shop for a job to kill, and what it finds afterwards.
#include <atomic>
#include <iostream>
#include <mutex>
#include <thread>

#include "tests.hpp"

namespace {

// Small files, so that flushes and compactions run within a short life.
const std::string kSettings = "l0_sst_size_bytes = 16384";

void print(const std::string &line) {
  static std::mutex printing;
  const std::lock_guard lock(printing);
  std::cout << line + "\n" << std::flush;
}

// Whether it committed. A refusal or a conflict means that it did not, and any other failure ends the process.
template <class Work>
bool attempt(kv::Database &db, Work work) {
  try {
    Session session(db);
    work(session);
    session.commit();
    return true;
  } catch (const Refused &) {
  } catch (const kv::Error &error) {
    if (error.status != SLATEDB_CONFLICT) throw;
  }
  return false;
}

// Eight ids share a customer, whom sessions race to add, to refer to and to delete.
void trade(kv::Database &db, uint64_t id) {
  const uint64_t customer = id / 8;
  const std::string order = std::to_string(id);
  attempt(db, [&](Session &session) { session.remove("customers", {customer}); });
  attempt(db, [&](Session &session) { session.insert("customers", {{customer, std::to_string(customer)}}); });
  const bool stored = attempt(db, [&](Session &session) {
    try {
      session.insert("orders", {{id, "undone", customer}, {id, "repeats the id", customer}});
    } catch (const Refused &) {
      session.insert("orders", {{id, order, customer}});
    }
  });
  print((stored ? "present order " : "absent order ") + order);
}

void make_and_drop_a_table(kv::Database &db, uint64_t id) {
  const std::string name = std::to_string(id);
  std::vector<Row> rows;
  for (uint64_t row = 0; row < 50; ++row) rows.push_back({row, std::to_string(row)});
  REQUIRE(attempt(db, [&](Session &session) { session.create_table(name), session.insert(name, rows); }));
  REQUIRE(attempt(db, [&](Session &session) { session.drop_table(name); }));
  print("absent table " + name);
}

}  // namespace

void write_until_killed(const std::string &url, uint64_t first_id) {
  kv::Database db(url, kSettings);
  attempt(db, [](Session &session) { session.create_table("customers"), session.create_table("orders", "customers"); });
  std::atomic<uint64_t> last_id = first_id;
  std::vector<std::thread> threads;
  for (const auto work : {trade, trade, trade, make_and_drop_a_table}) {
    threads.emplace_back([&, work] {
      for (;;) work(db, ++last_id);
    });
  }
  for (auto &thread : threads) thread.join();
}

void print_contents(const std::string &url) {
  kv::Database db(url, kSettings);
  audit(db);
  Session session(db, kv::Access::kReadOnly);
  for (const Table &table : session.tables()) print("table " + table.name);
  for (const Row &order : session.select("orders")) print("order " + order.name);
}
