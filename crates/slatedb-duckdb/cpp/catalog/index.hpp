// An index is a definition, and if it is unique, a key of its table. The store indexes every key, and the columns
// of any other index that is not on an expression.
#pragma once

#include "catalog/schema.hpp"

#include "duckdb/catalog/catalog_entry/index_catalog_entry.hpp"

namespace slatedb {

class SlateIndex : public IndexCatalogEntry {
public:
	SlateIndex(Catalog &catalog, SchemaCatalogEntry &schema, CreateIndexInfo &info)
	    : IndexCatalogEntry(catalog, schema, info), table(info.table) {
	}
	Identifier GetSchemaName() const override {
		return schema.name;
	}
	Identifier GetTableName() const override {
		return table;
	}
	void SpeedUpLookups(ClientContext &context, const SlateTable &indexed) const;

private:
	const Identifier table;
};

//! CREATE INDEX as a change to its table, since DuckDB's own operator builds an index on DuckDB's own storage.
struct AddIndexInfo : public AlterTableInfo {
	AddIndexInfo(const AlterEntryData &table, unique_ptr<CreateInfo> index)
	    : AlterTableInfo(AlterTableType::INVALID, table), index(std::move(index)) {
	}
	unique_ptr<AlterInfo> Copy() const override {
		return make_uniq_base<AlterInfo, AddIndexInfo>(GetAlterEntryData(), index->Copy());
	}
	string ToString() const override {
		return index->ToString();
	}
	//! DuckDB could not read it back. It skips its self-checks for a plan that says so.
	void Serialize(Serializer &) const override {
		throw NotImplementedException("CREATE INDEX on a SlateDB table cannot be serialized");
	}

	const unique_ptr<CreateInfo> index;
};

} // namespace slatedb
