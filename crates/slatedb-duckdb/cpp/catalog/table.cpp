#include "catalog/table.hpp"

#include "catalog/index.hpp"
#include "catalog/transaction.hpp"
#include "exec/scan.hpp"

#include "duckdb/parser/constraints/foreign_key_constraint.hpp"
#include "duckdb/parser/constraints/unique_constraint.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/constraints/bound_check_constraint.hpp"
#include "duckdb/planner/operator/logical_update.hpp"
#include "duckdb/storage/statistics/base_statistics.hpp"
#include "duckdb/storage/table_storage_info.hpp"

namespace slatedb {

const slate_txn *SlateTable::Reader(ClientContext &context) const {
	return past ? past->Raw() : SlateTransaction::Get(context, catalog).Raw();
}

idx_t SlateTable::RowCount(ClientContext &context) const {
	uint64_t rows = 0;
	Call(slate_table_rows, Reader(context), id, &rows);
	return rows;
}

bool SlateTable::RefersToItself() const {
	return std::any_of(constraints.begin(), constraints.end(), [](const unique_ptr<Constraint> &constraint) {
		return constraint->type == ConstraintType::FOREIGN_KEY &&
		       constraint->Cast<ForeignKeyConstraint>().info.type == ForeignKeyType::FK_TYPE_SELF_REFERENCE_TABLE;
	});
}

TableFunction SlateTable::GetScanFunction(ClientContext &context, unique_ptr<FunctionData> &bind_data) {
	SlateTransaction::Get(context, catalog).NoteScan(*this);
	bind_data = make_uniq<ScanTarget>(*this);
	return ScanFunction();
}

unique_ptr<BaseStatistics> SlateTable::GetStatistics(ClientContext &, column_t) {
	return nullptr;
}

TableStorageInfo SlateTable::GetStorageInfo(ClientContext &context) {
	TableStorageInfo info;
	info.cardinality = RowCount(context);
	const auto add = [&](bool is_unique, bool is_primary, bool is_foreign, const auto &logical_columns) {
		IndexInfo index {is_unique, is_primary, is_foreign, {}};
		for (const auto column : logical_columns) {
			index.column_set.insert(columns.LogicalToPhysical(LogicalIndex(column)).index);
		}
		info.index_info.push_back(std::move(index));
	};
	for (auto &constraint : constraints) {
		if (constraint->type == ConstraintType::UNIQUE) {
			auto &key = constraint->Cast<UniqueConstraint>();
			add(true, key.IsPrimaryKey(), false, key.GetLogicalIndexes(columns));
		} else if (constraint->type == ConstraintType::FOREIGN_KEY) {
			auto &key = constraint->Cast<ForeignKeyConstraint>();
			if (key.info.IsAppendConstraint()) {
				add(false, false, true, UniqueConstraint(key.fk_columns, false).GetLogicalIndexes(columns));
			}
		}
	}
	if (!past) {
		// A rival may have dropped a column of an index that is not unique, since making one conflicts with no writer.
		ForEachIndex(context, [&](SlateIndex &index) {
			add(index.IsUnique(), false, false, index.IsUnique() ? index.column_ids : vector<column_t>());
		});
	}
	return info;
}

// With the empty column, a query that needs no values asks for none, and is answered from the row count.
// It has the row id's type, as DuckDB 2.0 mixes the two up in DELETE ... RETURNING.
virtual_column_map_t SlateTable::GetVirtualColumns() const {
	auto virtual_columns = TableCatalogEntry::GetVirtualColumns();
	virtual_columns.emplace(COLUMN_IDENTIFIER_EMPTY, TableColumn("", LogicalType::ROW_TYPE));
	return virtual_columns;
}

// The store updates any column in place, so only a CHECK needs those that the statement does not set.
void SlateTable::BindUpdateConstraints(Binder &binder, LogicalGet &get, LogicalProjection &projection,
                                       LogicalUpdate &update, ClientContext &) {
	update.update_is_del_and_insert = false;
	for (auto &constraint : binder.BindConstraints(*this)) {
		if (constraint->type == ConstraintType::CHECK) {
			auto &used = constraint->Cast<BoundCheckConstraint>().bound_columns;
			const auto is_used = [&](PhysicalIndex column) { return used.count(column) != 0; };
			if (std::any_of(update.columns.begin(), update.columns.end(), is_used)) {
				LogicalUpdate::BindExtraColumns(*this, get, projection, update, used);
			}
		}
	}
}

} // namespace slatedb
