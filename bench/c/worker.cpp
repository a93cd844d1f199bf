// The C library's side of the benchmarks. bench/worker.py describes what a worker takes and prints.
#include <chrono>
#include <mutex>
#include <thread>

#include "check.hpp"
#include "client.hpp"
#include "raw_store.hpp"
#include "serve.hpp"

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kRows = 100000;
const std::string kValue(100, 'v');

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

template <class Work>
double milliseconds(Work work) {
  const auto start = Clock::now();
  work();
  return seconds_since(start) * 1e3;
}

template <class Work>
Samples one_by_one(int round, Work work) {
  Samples samples;
  for (int i = 0; i < 10; ++i) samples["ms"].push_back(milliseconds([&] { work(numbered("key", round * 10 + i)); }));
  return samples;
}

Samples writers(Db &db, int round) {
  Samples samples;
  std::mutex adding;
  std::vector<std::thread> threads;
  const auto start = Clock::now();
  for (int writer = 0; writer < 32; ++writer) {
    threads.emplace_back([&, prefix = std::to_string(round) + "-" + std::to_string(writer) + "-key"] {
      std::vector<double> waits;
      while (seconds_since(start) < 2) {
        waits.push_back(milliseconds([&] { db.put(numbered(prefix, static_cast<int>(waits.size())), kValue); }));
      }
      const std::lock_guard lock(adding);
      samples["ms"].insert(samples["ms"].end(), waits.begin(), waits.end());
    });
  }
  for (auto &thread : threads) thread.join();
  samples["rate"] = {static_cast<double>(samples["ms"].size()) / seconds_since(start)};
  return samples;
}

Samples fill(Db &db) {
  for (int first = 0; first < kRows; first += 10000) {
    Txn txn(db);
    for (int i = first; i < first + 10000; ++i) txn.put(numbered("key", i), kValue);
    txn.commit().expect(SLATEDB_OK);
  }
  return {};
}

Samples gets(Db &db) {
  std::vector<std::string> keys;
  for (int i = 0; i < 10000; ++i) keys.push_back(numbered("key", i * 7919 % kRows));
  Txn txn(db);
  Samples samples;
  for (auto key = keys.begin(); key != keys.end();) {
    samples["us"].push_back(10 * milliseconds([&] {
      for (const auto end = key + 100; key != end; ++key) {
        slatedb_value_t value;
        CHECK(slatedb_txn_get(txn.handle(), key->data(), key->size(), &value, nullptr) == SLATEDB_OK);
        slatedb_value_free(&value);
      }
    }));
  }
  return samples;
}

Samples scan(Db &db) {
  const auto start = Clock::now();
  Txn txn(db);
  slatedb_scan_t *rows = nullptr;
  CHECK(slatedb_txn_scan(txn.handle(), nullptr, 0, nullptr, 0, 0, &rows, nullptr) == SLATEDB_OK);
  size_t bytes = 0;
  for (slatedb_slice_t key, value; slatedb_scan_next(rows, &key, &value, nullptr) == SLATEDB_OK;) bytes += value.len;
  slatedb_scan_close(rows, nullptr);
  CHECK(bytes == kRows * kValue.size());
  return {{"rate", {kRows / seconds_since(start)}}};
}

}  // namespace

int main(int argc, char **argv) {
  CHECK(argc == 3);
  const std::string work = argv[1], url = argv[2];
  if (work == "put") {
    // As deep in the bucket as a WAL is, because MinIO pays for each level.
    const auto store = RawStore::open(url + "/wal");
    serve([&](int round) { return one_by_one(round, [&](const std::string &key) { store->put(key, key + kValue); }); });
    return 0;
  }
  Db db(url, "");
  serve([&](int round) {
    if (work == "commit") return one_by_one(round, [&](const std::string &key) { db.put(key, kValue); });
    if (work == "writers") return writers(db, round);
    if (work == "fill") return fill(db);
    if (work == "get") return gets(db);
    CHECK(work == "scan");
    return scan(db);
  });
  db.close().expect(SLATEDB_OK);
}
