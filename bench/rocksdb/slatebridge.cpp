// The workload on the base header of the C library, with its default settings.
#include "client.hpp"
#include "workload.hpp"

namespace {

class Engine {
 public:
  Engine(const std::string &url, bool lz4)
      : db_(url, "",
            std::string(lz4 ? "compression_codec = 'Lz4'\n" : "") +
                "[bridge]\ncache_bytes = " + std::to_string(workload::kCacheBytes)) {}
  ~Engine() noexcept(false) { db_.close().expect(SLATEDB_OK); }

  class Txn {
   public:
    explicit Txn(Engine &engine) : txn_(engine.db_) {}

    void put(std::string_view key, std::string_view value) {
      CHECK(slatedb_txn_put(txn_.handle(), key.data(), key.size(), value.data(), value.size(), nullptr) == SLATEDB_OK);
    }

    void commit() { txn_.commit().expect(SLATEDB_OK); }

    size_t get(std::string_view key) {
      slatedb_value_t value;
      CHECK(slatedb_txn_get(txn_.handle(), key.data(), key.size(), &value, nullptr) == SLATEDB_OK);
      const size_t bytes = value.len;
      slatedb_value_free(&value);
      return bytes;
    }

    size_t scan(std::string_view start, uint32_t length) {
      slatedb_scan_t *rows = nullptr;
      CHECK(slatedb_txn_scan(txn_.handle(), start.data(), start.size(), nullptr, 0, 0, &rows, nullptr) == SLATEDB_OK);
      size_t bytes = 0;
      for (slatedb_slice_t key, value; length-- > 0; bytes += value.len) {
        CHECK(slatedb_scan_next(rows, &key, &value, nullptr) == SLATEDB_OK);
      }
      slatedb_scan_close(rows, nullptr);
      return bytes;
    }

   private:
    ::Txn txn_;
  };

 private:
  Db db_;
};

}  // namespace

int main(int argc, char **argv) { return workload::main<Engine>(argc, argv); }
