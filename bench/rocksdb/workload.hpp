// The work that both engines do, in the same order on the same rows. An Engine has:
//
//   Engine(url, lz4)       opens or creates, with compression or none; destroying it closes
//   Engine::Txn(engine)    reads one snapshot, with put, commit, get and scan
#pragma once

#include <time.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <random>
#include <string_view>

#include "check.hpp"
#include "serve.hpp"

namespace workload {

constexpr uint32_t kRows = 500000;
constexpr size_t kValueBytes = 100;
constexpr size_t kCacheBytes = size_t{512} << 20;

class Rows {
 public:
  // Twelve bytes, as a table engine lays them out: the table's number and the row's, both big-endian.
  std::string_view key(uint32_t row) {
    for (size_t byte = 0; byte < 4; ++byte) key_[11 - byte] = static_cast<char>(row >> (8 * byte));
    return {key_.data(), key_.size()};
  }

  // Random, so that no engine gains by compressing it.
  std::string_view value() {
    for (auto &word : value_) word = random_();
    return {reinterpret_cast<const char *>(value_.data()), kValueBytes};
  }

  uint32_t any(uint32_t below) { return static_cast<uint32_t>(random_() % below); }

 private:
  std::array<char, 12> key_{0, 0, 0, 1};
  std::array<uint64_t, kValueBytes / 8 + 1> value_{};
  std::mt19937_64 random_;
};

// The CPU time of every thread. A lap starts where the last one ended, so background work between rounds counts.
class CpuClock {
 public:
  CpuClock() { lap(1); }

  Samples lap(uint32_t operations) {
    timespec now{};
    CHECK(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now) == 0);
    const double before = microseconds_;
    microseconds_ = static_cast<double>(now.tv_sec) * 1e6 + static_cast<double>(now.tv_nsec) / 1e3;
    return {{"cpu", {(microseconds_ - before) / operations}}};
  }

 private:
  double microseconds_ = 0;
};

template <class Engine>
Samples load(const std::string &url, bool lz4) {
  constexpr uint32_t kBatch = 1000;
  Rows rows;
  Engine engine(url, lz4);
  CpuClock clock;
  for (uint32_t first = 0; first < kRows; first += kBatch) {
    typename Engine::Txn txn(engine);
    for (uint32_t row = first; row < first + kBatch; ++row) txn.put(rows.key(row), rows.value());
    txn.commit();
  }
  return clock.lap(kRows / kBatch);
}

template <class Engine>
uint32_t updates(Engine &engine, Rows &rows) {
  constexpr uint32_t kCommits = 500;
  for (uint32_t i = 0; i < kCommits; ++i) {
    typename Engine::Txn txn(engine);
    txn.put(rows.key(rows.any(kRows)), rows.value());
    txn.commit();
  }
  return kCommits;
}

template <class Engine, class Pick>
uint32_t gets(Engine &engine, Rows &rows, uint32_t count, Pick pick) {
  typename Engine::Txn txn(engine);
  for (uint32_t i = 0; i < count; ++i) CHECK(txn.get(rows.key(pick(i))) == kValueBytes);
  return count;
}

// Each scan has no upper bound, and is closed after `length` rows.
template <class Engine>
uint32_t scans(Engine &engine, Rows &rows, uint32_t count, uint32_t length) {
  typename Engine::Txn txn(engine);
  for (uint32_t i = 0; i < count; ++i) {
    CHECK(txn.scan(rows.key(rows.any(kRows - length + 1)), length) == length * kValueBytes);
  }
  return count;
}

template <class Engine>
int main(int argc, char **argv) {
  CHECK(argc == 3);
  const std::string work = argv[1], url = argv[2];
  if (work == "load" || work == "load-lz4") {
    serve([&](int) { return load<Engine>(url, work == "load-lz4"); });
    return 0;
  }
  Engine engine(url, false);
  Rows rows;
  if (work == "get") gets(engine, rows, kRows, [](uint32_t row) { return row; });
  if (work != "update") scans(engine, rows, 1, kRows);
  const auto operations = [&] {
    if (work == "update") return updates(engine, rows);
    if (work == "get") return gets(engine, rows, 30000, [&](uint32_t) { return rows.any(kRows); });
    if (work == "scan-10") return scans(engine, rows, 4000, 10);
    if (work == "scan-100") return scans(engine, rows, 1000, 100);
    CHECK(work == "scan-all");
    return scans(engine, rows, 1, kRows) * kRows;
  };
  CpuClock clock;
  serve([&](int) { return clock.lap(operations()); });
  return 0;
}

}  // namespace workload
