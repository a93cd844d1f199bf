#include "exec/row_checks.hpp"

#include "duckdb/execution/expression_executor.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/constraints/bound_check_constraint.hpp"
#include "duckdb/planner/expression_binder/check_binder.hpp"

namespace slatedb {

RowChecks::RowChecks(const SlateTable &table, const vector<unique_ptr<BoundConstraint>> &constraints) {
	table.CheckKnownTypes();
	for (auto &column : table.GetColumns().Physical()) {
		types.push_back(column.Type());
	}
	for (idx_t i = 0; i < constraints.size(); i++) {
		if (constraints[i]->type == ConstraintType::CHECK) {
			auto &check = constraints[i]->Cast<BoundCheckConstraint>();
			checks.push_back({check.expression->Copy(), check.bound_columns, true,
			                  "CHECK constraint failed on table " + Spelling(table.name) + " with expression " +
			                      table.GetConstraints()[i]->ToString()});
		}
	}
}

void RowChecks::AddGeneratedColumns(ClientContext &context, const SlateTable &table) {
	for (auto &column : table.GetColumns().Logical()) {
		if (column.Generated()) {
			const auto binder = Binder::CreateBinder(context);
			binder->SetSearchPath(table.catalog, table.schema.name);
			physical_index_set_t used;
			CheckBinder expressions(*binder, context, table.name, table.GetColumns(), used);
			expressions.target_type = column.Type();
			auto copy = column.GeneratedExpression().Copy();
			auto bound = expressions.Bind(copy);
			checks.push_back({std::move(bound), used, false,
			                  "Incorrect value for generated column \"" + Spelling(column.Name()) + " " +
			                      column.Type().ToString() + " AS (" + column.GeneratedExpression().ToString() +
			                      ")\""});
		}
	}
}

void RowChecks::Verify(ClientContext &context, DataChunk &rows, const std::vector<size_t> &positions) const {
	if (checks.empty()) {
		return;
	}
	DataChunk whole_rows;
	whole_rows.Initialize(context, types);
	SetRows(whole_rows, rows.size());
	physical_index_set_t present;
	for (idx_t i = 0; i < rows.ColumnCount(); i++) {
		const auto position = positions.empty() ? i : positions[i];
		whole_rows.data[position].Reference(rows.data[i]);
		present.emplace(position);
	}
	for (auto &check : checks) {
		if (std::all_of(check.columns.begin(), check.columns.end(),
		                [&](auto column) { return present.count(column); })) {
			Run(context, check, whole_rows);
		}
	}
}

void RowChecks::Run(ClientContext &context, const Check &check, DataChunk &whole_rows) const {
	Vector results(TypeOf(*check.expression));
	try {
		ExpressionExecutor(context, *check.expression).ExecuteExpression(whole_rows, results);
	} catch (const std::exception &thrown) {
		const ErrorData error(thrown);
		if (error.Type() == ExceptionType::INTERRUPT || error.Type() == ExceptionType::INTERNAL) {
			throw;
		}
		throw ConstraintException(check.is_condition ? "%s (Error: %s)" : "%s : %s", check.complaint,
		                          error.RawMessage());
	}
	if (check.is_condition) {
		Flatten(results, whole_rows.size());
		for (idx_t row = 0; row < whole_rows.size(); row++) {
			if (!FlatVector::IsNull(results, row) && FlatVector::GetData<int32_t>(results)[row] == 0) {
				throw ConstraintException(check.complaint);
			}
		}
	}
}

} // namespace slatedb
