#include "table.hpp"

#include "scan.hpp"
#include "transaction.hpp"

#include "duckdb/parser/constraints/unique_constraint.hpp"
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
	if (const auto key = GetPrimaryKey()) {
		IndexInfo index {/* is_unique */ true, /* is_primary */ true, /* is_foreign */ false, {}};
		for (const auto column : key->Cast<UniqueConstraint>().GetLogicalIndexes(columns)) {
			index.column_set.insert(column.index);
		}
		info.index_info.push_back(std::move(index));
	}
	return info;
}

// With the empty column, a query that needs no values asks for none, and is answered from the row count.
virtual_column_map_t SlateTable::GetVirtualColumns() const {
	auto virtual_columns = TableCatalogEntry::GetVirtualColumns();
	virtual_columns.emplace(COLUMN_IDENTIFIER_EMPTY, TableColumn("", LogicalType::BOOLEAN));
	return virtual_columns;
}

// The store updates any column in place, so only RETURNING needs those that the statement does not set.
void SlateTable::BindUpdateConstraints(Binder &, LogicalGet &get, LogicalProjection &projection, LogicalUpdate &update,
                                       ClientContext &) {
	update.update_is_del_and_insert = false;
	if (update.return_chunk) {
		physical_index_set_t all;
		for (auto &column : columns.Physical()) {
			all.insert(column.Physical());
		}
		LogicalUpdate::BindExtraColumns(*this, get, projection, update, all);
	}
}

} // namespace slatedb
