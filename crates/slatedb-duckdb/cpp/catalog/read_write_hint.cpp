// DuckDB makes a remote attach read-only unless it says READ_WRITE, and its own refusal of a write does not say so.
#include "catalog/catalog.hpp"
#include "extension.hpp"

#include "duckdb/common/file_system.hpp"
#include "duckdb/main/attached_database.hpp"
#include "duckdb/main/database.hpp"
#include "duckdb/main/database_manager.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/planner_extension.hpp"

namespace slatedb {
namespace {

void RefuseWriteWithHint(PlannerExtensionInput &input, BoundStatement &) {
	for (auto &modified : input.binder.GetStatementProperties().modified_databases) {
		auto db = DatabaseManager::Get(input.context).GetDatabase(input.context, modified.first);
		if (db && db->IsReadOnly() && db->GetCatalog().GetCatalogType() == SlateCatalog::TYPE &&
		    FileSystem::IsRemoteFile(db->GetCatalog().GetDBPath())) {
			throw InvalidInputException(
			    "Cannot write to database \"%s\" which is attached in read-only mode! A "
			    "database in a bucket is read-only unless ATTACH has the option READ_WRITE, or its "
			    "path starts with 'slatedb:rw:'.",
			    Spelling(modified.first));
		}
	}
}

} // namespace

void RegisterReadWriteHint(DatabaseInstance &db) {
	PlannerExtension hint;
	hint.post_bind_function = RefuseWriteWithHint;
	PlannerExtension::Register(db.config, std::move(hint));
}

} // namespace slatedb
