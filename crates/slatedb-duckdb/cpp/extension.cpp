#include "extension.hpp"

#include "ducklake/connection_state.hpp"
#include "ducklake/file_guard.hpp"
#include "exec/scan.hpp"
#include "request_log.hpp"

extern "C" {

DUCKDB_CPP_EXTENSION_ENTRY(slatedb, loader) {
	loader.SetDescription("Tables, and DuckLake catalogs, that live in object storage");
	auto &db = loader.GetDatabaseInstance();
	slatedb::ConnectionState::Register(db);
	slatedb::FileGuard::Register(db);
	slatedb::RegisterReadWriteHint(db);
	slatedb::RegisterStorage(db);
	slatedb::RegisterMemoryLimit(db);
	slatedb::RegisterVacuum(db);
	slatedb::RegisterSequenceFunctions(loader);
	slatedb::RequestLogging::Register(db);
	slatedb::RegisterOperations(loader);
	loader.RegisterFunction(slatedb::ScanFunction());
	loader.RegisterFunction(slatedb::CommitOutcomeFunction());
}
}
