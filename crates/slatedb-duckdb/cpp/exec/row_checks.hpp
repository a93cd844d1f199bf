// What only DuckDB can check of a row, since it takes an expression: CHECK constraints and generated columns.
#pragma once

#include "catalog/table.hpp"

#include "duckdb/planner/bound_constraint.hpp"

namespace slatedb {

class RowChecks {
public:
	RowChecks() = default;
	RowChecks(const SlateTable &table, const vector<unique_ptr<BoundConstraint>> &constraints);
	//! So that no row is stored of which one could not be computed.
	void AddGeneratedColumns(ClientContext &context, const SlateTable &table);

	//! `rows` has the columns at `positions`, or with none given, all. A check that needs others is left out.
	void Verify(ClientContext &context, DataChunk &rows, const std::vector<size_t> &positions = {}) const;

private:
	struct Check {
		unique_ptr<Expression> expression;
		physical_index_set_t columns;
		bool is_condition;
		string complaint;
	};
	void Run(ClientContext &context, const Check &check, DataChunk &whole_rows) const;

	vector<LogicalType> types;
	std::vector<Check> checks;
};

} // namespace slatedb
