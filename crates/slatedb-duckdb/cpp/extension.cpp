#include "extension.hpp"

#include "connection_state.hpp"
#include "file_guard.hpp"
#include "scan.hpp"

extern "C" {

DUCKDB_CPP_EXTENSION_ENTRY(slatedb, loader) {
	loader.SetDescription("Tables, and DuckLake catalogs, that live in object storage");
	auto &db = loader.GetDatabaseInstance();
	slatedb::ConnectionState::Register(db);
	slatedb::FileGuard::Register(db);
	slatedb::RegisterReadWriteHint(db);
	slatedb::RegisterStorage(db);
	loader.RegisterFunction(slatedb::ScanFunction());
	loader.RegisterFunction(slatedb::CommitOutcomeFunction());
}
}
