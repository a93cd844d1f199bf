// One definition of one table. It is immutable: ALTER TABLE leads to a new entry.
#pragma once

#include "catalog/schema.hpp"
#include "exec/column_buffer.hpp"

#include "duckdb/catalog/catalog_entry/table_catalog_entry.hpp"
#include "duckdb/parser/parsed_data/alter_table_info.hpp"
#include "duckdb/parser/parsed_data/create_table_info.hpp"

namespace slatedb {

class PastVersion;
class SlateIndex;
class SlateTransaction;

class SlateTable : public TableWithColumns {
public:
	SlateTable(SlateSchema &schema, CreateTableInfo &info, uint64_t id)
	    : TableWithColumns(schema.catalog, schema, info), id(id) {
	}
	//! For a table that has no description: one of format 1, or one that a Rust program made or altered.
	static shared_ptr<SlateTable> FromText(ClientContext &context, SlateSchema &schema, const slate_entry &stored);

	//! The transaction through which its rows are read.
	const slate_txn *Reader(ClientContext &context) const;
	//! Exact, and known without I/O.
	idx_t RowCount(ClientContext &context) const;
	//! Whether it has a foreign key to its own rows.
	bool RefersToItself() const;
	void ForEachIndex(ClientContext &context, const std::function<void(SlateIndex &)> &callback) const;
	//! Throws if this process cannot tell the type of that column, or with none given, of any.
	void CheckKnownTypes(optional_idx column = optional_idx()) const;

	//! What the table would be after `info`, or null if that changes nothing. Throws if it cannot be done.
	unique_ptr<CatalogEntry> Rehearse(ClientContext &context, AlterInfo &info) const;
	void Alter(ClientContext &context, AlterInfo &info, CreateTableInfo &after);
	//! Stores a definition that has the columns which the table has now.
	void Redefine(ClientContext &context, CreateInfo &info) const;

	using TableCatalogEntry::GetScanFunction;
	TableFunction GetScanFunction(ClientContext &context, unique_ptr<FunctionData> &bind_data) override;
	unique_ptr<BaseStatistics> GetStatistics(ClientContext &, column_t) override;
	TableStorageInfo GetStorageInfo(ClientContext &context) override;
	virtual_column_map_t GetVirtualColumns() const override;
	void BindUpdateConstraints(Binder &binder, LogicalGet &get, LogicalProjection &projection, LogicalUpdate &update,
	                           ClientContext &) override;

	const uint64_t id;
	//! Set if it was named with AT.
	optional_ptr<const PastVersion> past;
	//! The columns whose types belong to an extension that is not loaded, each with DuckDB's complaint.
	map<idx_t, string> unknown_types;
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

//! The same for the columns of a table.
class TableDefinition {
public:
	TableDefinition(ClientContext &context, const CreateTableInfo &info);
	const slate_table_def &View(const string &schema);

private:
	string name;
	std::vector<StoredColumn> columns;

	std::vector<slate_column_def> column_views;
	slate_table_def view {};
};

//! Empty for no default.
string DefaultToText(const ColumnDefinition &column);

//! Stores the keys and the description of a table. `indexed` are the columns of its unique indexes.
void SetRules(SlateTransaction &transaction, uint64_t table, const CreateTableInfo &info,
              std::vector<std::vector<size_t>> indexed);

} // namespace slatedb
