#include "catalog/memory.hpp"

#include "catalog/catalog.hpp"
#include "extension.hpp"

#include "duckdb/main/attached_database.hpp"
#include "duckdb/main/database_manager.hpp"
#include "duckdb/planner/operator/logical_set.hpp"
#include "duckdb/planner/planner_extension.hpp"

namespace slatedb {
namespace {

//! DuckDB refuses a limit below what is reserved, and cannot ask for any of that back.
void MakeWayForLimit(PlannerExtensionInput &input, BoundStatement &statement) {
	if (!statement.plan || statement.plan->type != LogicalOperatorType::LOGICAL_SET) {
		return;
	}
	const string name = Spelling(Identifier(statement.plan->Cast<LogicalSet>().name));
	if (StringUtil::CIEquals(name, "memory_limit") || StringUtil::CIEquals(name, "max_memory")) {
		for (auto &db : DatabaseManager::Get(input.context).GetDatabases(input.context)) {
			if (db->GetCatalog().GetCatalogType() == SlateCatalog::TYPE) {
				auto &catalog = db->GetCatalog().Cast<SlateCatalog>();
				catalog.memory.Release(catalog.Store());
			}
		}
	}
}

} // namespace

void Reservation::Resize(idx_t wanted) {
	wanted = wanted >> 20 << 20;
	if (wanted > bytes) {
		buffers.ReserveMemory(wanted - bytes);
	} else {
		buffers.FreeReservedMemory(bytes - wanted);
	}
	bytes = wanted;
}

void MemoryShare::Settle(const slate_store *store, bool writes) {
	const lock_guard<mutex> guard(lock);
	const auto share = reservation.buffers.GetMaxMemory() / (has_cache_size ? 2 : 4);
	for (slate_memory memory {};; cache_limit = memory.cached / 2) {
		Call(slate_store_memory, store, MinValue<idx_t>(cache_limit, share), &memory);
		try {
			return reservation.Resize(memory.cached + memory.held);
		} catch (const OutOfMemoryException &) {
			if (memory.cached == 0 && writes) {
				throw;
			} else if (memory.cached == 0) {
				return;
			}
		}
	}
}

void MemoryShare::Renew(const slate_store *store) {
	cache_limit = NumericLimits<idx_t>::Maximum();
	Settle(store, false);
}

void MemoryShare::Release(const slate_store *store) {
	const auto before = cache_limit.exchange(0);
	Settle(store, false);
	cache_limit = before;
}

void RegisterMemoryLimit(DatabaseInstance &db) {
	PlannerExtension make_way;
	make_way.post_bind_function = MakeWayForLimit;
	PlannerExtension::Register(db.config, std::move(make_way));
}

} // namespace slatedb
