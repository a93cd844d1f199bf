// Counts what the Rust half holds against DuckDB's memory_limit.
#pragma once

#include "bridge.hpp"

#include "duckdb/storage/buffer_manager.hpp"

namespace slatedb {

//! Memory that DuckDB does not allocate, but must leave free.
class Reservation {
public:
	explicit Reservation(DatabaseInstance &db) : buffers(BufferManager::GetBufferManager(db)) {
	}
	Reservation(const Reservation &) = delete;
	~Reservation() {
		buffers.FreeReservedMemory(bytes);
	}
	//! In whole MiB, rounded down. Throws DuckDB's own error if there is no room.
	void Resize(idx_t wanted);

	BufferManager &buffers;

private:
	idx_t bytes = 0;
};

//! That of one attach. Its cache gives way, and its transactions do not.
class MemoryShare {
public:
	MemoryShare(DatabaseInstance &db, bool has_cache_size) : reservation(db), has_cache_size(has_cache_size) {
	}

	//! Reserves what the attach has now. Only a write is told if there is no room.
	void Settle(const slate_store *store, bool writes);
	//! Lets the cache grow to its whole share again.
	void Renew(const slate_store *store);
	//! Empties the cache.
	void Release(const slate_store *store);

private:
	mutex lock;
	Reservation reservation;
	const bool has_cache_size;
	atomic<idx_t> cache_limit {NumericLimits<idx_t>::Maximum()};
};

} // namespace slatedb
