#include "extension.hpp"

#include "connection_state.hpp"
#include "file_guard.hpp"
#include "request_log.hpp"
#include "scan.hpp"

extern "C" {

DUCKDB_CPP_EXTENSION_ENTRY(slatedb, loader) {
	loader.SetDescription("Tables, and DuckLake catalogs, that live in object storage");
	auto &db = loader.GetDatabaseInstance();
	slatedb::ConnectionState::Register(db);
	slatedb::FileGuard::Register(db);
	slatedb::RegisterReadWriteHint(db);
	slatedb::RegisterStorage(db);
	slatedb::RequestLogging::Register(db);
	slatedb::RegisterOperations(loader);
	loader.RegisterFunction(slatedb::ScanFunction());
	loader.RegisterFunction(slatedb::CommitOutcomeFunction());
}
}
