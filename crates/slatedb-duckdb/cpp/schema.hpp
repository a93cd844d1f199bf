// A schema: tables are made, found, altered and dropped through it. It holds no state of any transaction.
#pragma once

#include "catalog.hpp"

#include "duckdb/catalog/catalog_entry/schema_catalog_entry.hpp"

namespace slatedb {

class SlateSchema : public SchemaCatalogEntry {
public:
	using SchemaCatalogEntry::SchemaCatalogEntry;
	using Entry = optional_ptr<CatalogEntry>;
	using Callback = std::function<void(CatalogEntry &)>;

	optional_ptr<SlateTable> FindTable(ClientContext &context, const string &table);

	Entry CreateTable(CatalogTransaction transaction, BoundCreateTableInfo &info) override;
	Entry LookupEntry(CatalogTransaction transaction, const EntryLookupInfo &lookup) override;
	void Scan(ClientContext &context, CatalogType type, const Callback &callback) override;
	void DropEntry(ClientContext &context, DropInfo &info) override;
	void Alter(CatalogTransaction transaction, AlterInfo &info) override;

	void Scan(CatalogType, const Callback &) override {
		Unsupported("listing their entries outside a transaction");
	}
	Entry CreateIndex(CatalogTransaction, CreateIndexInfo &, TableCatalogEntry &) override {
		Unsupported("indexes");
	}
	Entry CreateFunction(CatalogTransaction, CreateFunctionInfo &) override {
		Unsupported("macros");
	}
	Entry CreateView(CatalogTransaction, CreateViewInfo &) override {
		Unsupported("views");
	}
	Entry CreateSequence(CatalogTransaction, CreateSequenceInfo &) override {
		Unsupported("sequences");
	}
	Entry CreateTableFunction(CatalogTransaction, CreateTableFunctionInfo &) override {
		Unsupported("table functions");
	}
	Entry CreateCopyFunction(CatalogTransaction, CreateCopyFunctionInfo &) override {
		Unsupported("copy functions");
	}
	Entry CreatePragmaFunction(CatalogTransaction, CreatePragmaFunctionInfo &) override {
		Unsupported("pragma functions");
	}
	Entry CreateCollation(CatalogTransaction, CreateCollationInfo &) override {
		Unsupported("collations");
	}
	Entry CreateType(CatalogTransaction, CreateTypeInfo &) override {
		Unsupported("named types");
	}

private:
	[[noreturn]] static void Unsupported(const char *what) {
		throw NotImplementedException("SlateDB databases do not support %s", what);
	}
};

} // namespace slatedb
