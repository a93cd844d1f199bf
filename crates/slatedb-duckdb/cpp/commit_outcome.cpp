// slatedb_commit_outcome(database, token).
#include "catalog.hpp"
#include "connection_state.hpp"
#include "extension.hpp"

#include "duckdb/common/vector_operations/binary_executor.hpp"
#include "duckdb/execution/expression_executor_state.hpp"
#include "duckdb/function/scalar_function.hpp"
#include "duckdb/main/attached_database.hpp"
#include "duckdb/main/database_manager.hpp"

namespace slatedb {
namespace {

//! A lake's own name stands for the catalog that DuckLake attached for it.
SlateCatalog &FindCatalog(ClientContext &context, const string &name) {
	// A name that is pasted from an error may have had a retry word broken up.
	for (auto &spelling : {name, StringUtil::Replace(name, "\u00b7", "")}) {
		for (auto &candidate : {spelling, "__ducklake_metadata_" + spelling}) {
			auto db = DatabaseManager::Get(context).GetDatabase(context, Identifier(candidate));
			if (db && db->GetCatalog().GetCatalogType() == SlateCatalog::TYPE) {
				return db->GetCatalog().Cast<SlateCatalog>();
			}
		}
	}
	throw InvalidInputException("No SlateDB database is attached as \"%s\"", name);
}

void AskOutcomes(DataChunk &arguments, ExpressionState &state, Vector &result) {
	auto &context = state.GetContext();
	BinaryExecutor::Execute<string_t, string_t, string_t>(
	    arguments.data[0], arguments.data[1], result, arguments.size(), [&](string_t database, string_t token) {
		    string_t outcome;
		    Call(slate_store_outcome, FindCatalog(context, database.GetString()).Store(), Text(token.GetString()),
		         ConnectionState::Get(context).Probe(), Visit<slate_text>([&](slate_text text) {
			         outcome = StringVector::AddString(result, text.data, text.size);
		         }));
		    return outcome;
	    });
}

} // namespace

ScalarFunction CommitOutcomeFunction() {
	ScalarFunction function("slatedb_commit_outcome", {LogicalType::VARCHAR, LogicalType::VARCHAR},
	                        LogicalType::VARCHAR, AskOutcomes);
	function.SetVolatile();
	function.SetFallible();
	return function;
}

} // namespace slatedb
