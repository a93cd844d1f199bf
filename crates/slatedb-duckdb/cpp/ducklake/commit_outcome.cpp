// slatedb_commit_outcome(database, token).
#include "catalog/catalog.hpp"
#include "ducklake/connection_state.hpp"
#include "extension.hpp"

#include "duckdb/common/vector_operations/binary_executor.hpp"
#include "duckdb/execution/expression_executor_state.hpp"
#include "duckdb/function/scalar_function.hpp"

namespace slatedb {
namespace {

void AskOutcomes(DataChunk &arguments, ExpressionState &state, Vector &result) {
	auto &context = state.GetContext();
	const auto probe = ConnectionState::Get(context).Probe();
	BinaryExecutor::Execute<string_t, string_t, string_t>(
	    arguments.data[0], arguments.data[1], result, arguments.size(), [&](string_t database, string_t token) {
		    string_t outcome;
		    Call(slate_store_outcome, SlateCatalog::Find(context, database.GetString()).Store(),
		         Text(token.GetString()), probe, Visit<slate_text>([&](slate_text text) {
			         outcome = StringVector::AddString(result, ToString(text));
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
