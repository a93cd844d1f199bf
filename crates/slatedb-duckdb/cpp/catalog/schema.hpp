// A schema: entries are made, found, altered and dropped through it. It holds no state of any transaction.
#pragma once

#include "catalog/catalog.hpp"
#include "catalog/entry.hpp"

#include "duckdb/catalog/catalog_entry/schema_catalog_entry.hpp"

namespace slatedb {

class SlateSchema : public SchemaCatalogEntry {
public:
	using SchemaCatalogEntry::SchemaCatalogEntry;
	using Entry = optional_ptr<CatalogEntry>;
	using Callback = std::function<void(CatalogEntry &)>;

	Entry Find(ClientContext &context, CatalogType type, const string &entry);
	//! Null also for a view.
	optional_ptr<SlateTable> FindTable(ClientContext &context, const string &table);
	//! Without `cascade`, it refuses an entry that another depends on.
	void Drop(ClientContext &context, CatalogEntry &entry, bool cascade);
	//! Drops `user`, an entry of this schema that depends on `dropped`. Without `cascade`, it refuses.
	void DropDependent(ClientContext &context, const EntryName &user, const EntryName &dropped, bool cascade);

	Entry CreateTable(CatalogTransaction transaction, BoundCreateTableInfo &info) override;
	Entry CreateView(CatalogTransaction transaction, CreateViewInfo &info) override;
	Entry CreateFunction(CatalogTransaction transaction, CreateFunctionInfo &info) override;
	Entry CreateType(CatalogTransaction transaction, CreateTypeInfo &info) override;
	Entry CreateSequence(CatalogTransaction transaction, CreateSequenceInfo &info) override;
	Entry LookupEntry(CatalogTransaction transaction, const EntryLookupInfo &lookup) override;
	void Scan(ClientContext &context, CatalogType type, const Callback &callback) override;
	void DropEntry(ClientContext &context, DropInfo &info) override;
	void Alter(CatalogTransaction transaction, AlterInfo &info) override;

	void Scan(CatalogType, const Callback &) override {
		Unsupported("listing their entries outside a transaction");
	}
	//! Only COPY FROM DATABASE calls it, and would go on to build the index on DuckDB's own storage.
	Entry CreateIndex(CatalogTransaction, CreateIndexInfo &, TableCatalogEntry &) override {
		Unsupported("copying indexes in: drop them from the source, and create them after the copy");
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
		Unsupported("creating collations");
	}

private:
	[[noreturn]] static void Unsupported(const char *what) {
		throw NotImplementedException("SlateDB databases do not support %s", what);
	}
	const slate_txn *Writer(ClientContext &context);
	std::vector<EntryName> UsersOf(ClientContext &context, const CatalogEntry &entry);
	//! Drops what `info` replaces. Returns false if it is to be left alone.
	bool MakeRoom(ClientContext &context, const CreateInfo &info, const string &entry);
	Entry CreateObject(ClientContext &context, const CreateInfo &info, const string &entry);
	void Put(ClientContext &context, const CreateInfo &info, const string &entry);
	void Comment(ClientContext &context, CatalogEntry &entry, const Value &comment);
	void CheckRename(ClientContext &context, CatalogEntry &entry, const CatalogEntry &altered);
};

} // namespace slatedb
