// commit URL measures durable commits through the C library, each beside its reference.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>

#include "client.hpp"
#include "latency.hpp"

namespace {

constexpr int kLoneCommits = 2000, kWriters = 32, kRounds = 5;
constexpr std::chrono::seconds kRound(2);

double commits_per_second(const std::string &url, const std::string &path, const std::string &settings) {
  using Clock = std::chrono::steady_clock;
  Db db(url, path, settings);
  std::atomic<int> started = 0;
  std::vector<std::thread> writers;
  const auto start = Clock::now();
  for (int i = 0; i < kWriters; ++i) {
    writers.emplace_back([&] {
      while (Clock::now() < start + kRound) db.put(numbered("key", started++), kValue);
    });
  }
  for (auto &writer : writers) writer.join();
  const std::chrono::duration<double> elapsed = Clock::now() - start;
  db.close().expect(SLATEDB_OK);
  return started / elapsed.count();
}

void report(const char *what, double ours, const char *reference, double theirs, int decimals) {
  std::printf("| %s | %.*f | %s | %.*f | %.2f |\n", what, decimals, ours, reference, decimals, theirs, ours / theirs);
}

}  // namespace

int main(int argc, char **argv) {
  if (argc != 2) {
    std::fputs("usage: commit file:///EMPTY-FOLDER | s3://BUCKET/UNUSED-PREFIX\n", stderr);
    return 2;
  }
  const std::string url = argv[1];
  const Latency lone = measure_latency(url, "lone", kImmediateFlush, kLoneCommits);
  std::vector<double> ours, timer;
  for (int round = 0; round < kRounds; ++round) {
    ours.push_back(commits_per_second(url, numbered("immediate", round), kImmediateFlush));
    timer.push_back(commits_per_second(url, numbered("timer", round), kTimerFlush));
  }

  std::puts("| Work | Slatebridge | Beside | Its figure | Ratio |\n|---|---|---|---|---|");
  report("Lone commit, median ms", quantile(lone.commit_ms, 0.5), "raw PUT", quantile(lone.raw_put_ms, 0.5), 2);
  report("Lone commit, p99 ms", quantile(lone.commit_ms, 0.99), "raw PUT", quantile(lone.raw_put_ms, 0.99), 2);
  report("32 writers, commits/s", quantile(ours, 0.5), "SlateDB's timer", quantile(timer, 0.5), 0);
}
