// The workload on RocksDB's TransactionDB. It gets what SlateDB has by default: synced commits, a snapshot for each
// transaction, and Bloom filters of 10 bits a key.
#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/transaction_db.h>

#include <memory>

#include "workload.hpp"

namespace {

void expect_ok(const rocksdb::Status &status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

class Engine {
 public:
  Engine(const std::string &url, bool lz4) {
    const std::string scheme = "file://";
    CHECK(url.rfind(scheme, 0) == 0);
    rocksdb::BlockBasedTableOptions tables;
    tables.block_cache = rocksdb::NewLRUCache(workload::kCacheBytes);
    tables.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
    rocksdb::Options options;
    options.create_if_missing = true;
    options.compression = lz4 ? rocksdb::kLZ4Compression : rocksdb::kNoCompression;
    options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
    rocksdb::TransactionDB *db = nullptr;
    expect_ok(rocksdb::TransactionDB::Open(options, {}, url.substr(scheme.size()), &db));
    db_.reset(db);
  }
  ~Engine() noexcept(false) { expect_ok(db_->Close()); }

  class Txn {
   public:
    explicit Txn(Engine &engine) {
      rocksdb::WriteOptions writing;
      writing.sync = true;
      rocksdb::TransactionOptions options;
      options.set_snapshot = true;
      txn_.reset(engine.db_->BeginTransaction(writing, options));
      reading_.snapshot = txn_->GetSnapshot();
    }

    void put(std::string_view key, std::string_view value) { expect_ok(txn_->Put(key, value)); }

    void commit() { expect_ok(txn_->Commit()); }

    size_t get(std::string_view key) {
      rocksdb::PinnableSlice value;
      expect_ok(txn_->Get(reading_, key, &value));
      return value.size();
    }

    size_t scan(std::string_view start, uint32_t length) {
      const std::unique_ptr<rocksdb::Iterator> rows(txn_->GetIterator(reading_));
      size_t bytes = 0;
      for (rows->Seek(start); rows->Valid(); rows->Next()) {
        bytes += rows->value().size();
        if (--length == 0) break;
      }
      expect_ok(rows->status());
      return bytes;
    }

   private:
    std::unique_ptr<rocksdb::Transaction> txn_;
    rocksdb::ReadOptions reading_;
  };

 private:
  std::unique_ptr<rocksdb::TransactionDB> db_;
};

}  // namespace

int main(int argc, char **argv) { return workload::main<Engine>(argc, argv); }
