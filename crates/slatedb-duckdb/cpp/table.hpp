// One definition of one table. It is immutable: ALTER TABLE leads to a new entry.
#pragma once

#include "column_buffer.hpp"
#include "schema.hpp"

#include "duckdb/catalog/catalog_entry/table_catalog_entry.hpp"
#include "duckdb/parser/parsed_data/alter_table_info.hpp"
#include "duckdb/parser/parsed_data/create_table_info.hpp"

namespace slatedb {

class PastVersion;

class SlateTable : public TableWithColumns {
public:
	SlateTable(SlateSchema &schema, CreateTableInfo &info, uint64_t id)
	    : TableWithColumns(schema.catalog, schema, info), id(id) {
	}
	static shared_ptr<SlateTable> FromStored(ClientContext &context, SlateSchema &schema, const slate_table &table);

	//! The transaction through which its rows are read.
	const slate_txn *Reader(ClientContext &context) const;
	//! Exact, and known without I/O.
	idx_t RowCount(ClientContext &context) const;
	void Alter(ClientContext &context, AlterTableInfo &info) const;

	using TableCatalogEntry::GetScanFunction;
	TableFunction GetScanFunction(ClientContext &context, unique_ptr<FunctionData> &bind_data) override;
	unique_ptr<BaseStatistics> GetStatistics(ClientContext &, column_t) override;
	TableStorageInfo GetStorageInfo(ClientContext &context) override;
	virtual_column_map_t GetVirtualColumns() const override;
	void BindUpdateConstraints(Binder &, LogicalGet &get, LogicalProjection &projection, LogicalUpdate &update,
	                           ClientContext &) override;

	const uint64_t id;
	//! Set if it was named with AT.
	optional_ptr<const PastVersion> past;
};

//! A column in the form that is stored. Making one throws if that form cannot hold it.
class StoredColumn {
public:
	StoredColumn(ClientContext &context, const ColumnDefinition &column);
	//! Valid while this stays where it is.
	slate_column_def View();

	bool not_null = false;

private:
	string name;
	string type;
	string default_value;
	ColumnBuffer shape;
};

//! The same for a table.
class TableDefinition {
public:
	TableDefinition(ClientContext &context, const CreateTableInfo &info);
	const slate_table_def &View(const string &schema);

private:
	string name;
	std::vector<StoredColumn> columns;
	std::vector<size_t> key;

	std::vector<slate_column_def> column_views;
	slate_table_def view {};
};

//! Empty for no default.
string DefaultToText(optional_ptr<const ParsedExpression> expression);

} // namespace slatedb
