// One attached table store.
#pragma once

#include "catalog/memory.hpp"

#include "duckdb/catalog/catalog.hpp"

namespace slatedb {

class SlateSchema;
class SlateTable;

class SlateCatalog : public Catalog {
public:
	static constexpr const char *TYPE = "slatedb";

	//! A lake's own name stands for the catalog that DuckLake attached for it.
	static SlateCatalog &Find(ClientContext &context, const string &name);

	SlateCatalog(AttachedDatabase &db, ClientContext &context, string path, const slate_attach &attach,
	             bool has_cache_size);
	//! DuckDB destroys a detached catalog when its last transaction has ended, so this is where the store is closed.
	~SlateCatalog() override;

	const slate_store *Store() const {
		return store;
	}
	//! What the store's upkeep has to say. DuckDB can be set to throw a warning, so this must not follow a commit.
	void LogWarning();
	//! `name` is spelt as it was created.
	SlateSchema &SchemaEntry(const string &name);
	optional_ptr<SlateSchema> FindSchema(const slate_txn *txn, const string &name);
	shared_ptr<StandardEntry> SharedEntry(ClientContext &context, const slate_entry &stored);

	//! From now on, functions and types are looked for here too.
	void NoteMacrosOrTypes();
	//! The same, if what has been read of the store holds any.
	void LookForMacrosOrTypes();
	//! How many catalogs of the process have been told so.
	static inline atomic<uint64_t> with_macros_or_types {0};

	using Catalog::Initialize;
	void Initialize(bool) override {
	}
	string GetCatalogType() override {
		return TYPE;
	}
	bool InMemory() override {
		return false;
	}
	string GetDBPath() override {
		return path;
	}
	bool SupportsTimeTravel() const override {
		return true;
	}
	bool HasConflictingAttachOptions(const string &new_path, const AttachOptions &options) override;
	DatabaseSize GetDatabaseSize(ClientContext &context) override;
	CatalogLookupBehavior CatalogTypeLookupRule(CatalogType type) const override;
	// GetCatalogVersion is left out on purpose. Without it a prepared statement is planned anew for each execution,
	// which it must be: a plan borrows its transaction's entries, and may have a row count folded into it.

	optional_ptr<CatalogEntry> CreateSchema(CatalogTransaction transaction, CreateSchemaInfo &info) override;
	optional_ptr<SchemaCatalogEntry> LookupSchema(CatalogTransaction transaction, const EntryLookupInfo &lookup,
	                                              OnEntryNotFound if_not_found) override;
	void ScanSchemas(ClientContext &context, std::function<void(SchemaCatalogEntry &)> callback) override;
	void DropSchema(ClientContext &context, DropInfo &info) override;

	using Catalog::PlanDelete;
	using Catalog::PlanUpdate;
	PhysicalOperator &PlanCreateTableAs(ClientContext &, PhysicalPlanGenerator &planner, LogicalCreateTable &op,
	                                    PhysicalOperator &plan) override;
	PhysicalOperator &PlanInsert(ClientContext &, PhysicalPlanGenerator &planner, LogicalInsert &op,
	                             optional_ptr<PhysicalOperator> plan) override;
	PhysicalOperator &PlanDelete(ClientContext &, PhysicalPlanGenerator &planner, LogicalDelete &op,
	                             PhysicalOperator &plan) override;
	PhysicalOperator &PlanUpdate(ClientContext &, PhysicalPlanGenerator &planner, LogicalUpdate &op,
	                             PhysicalOperator &plan) override;
	PhysicalOperator &PlanMergeInto(ClientContext &context, PhysicalPlanGenerator &planner, LogicalMergeInto &op,
	                                PhysicalOperator &plan) override;
	unique_ptr<LogicalOperator> BindCreateIndex(Binder &binder, CreateStatement &statement, TableCatalogEntry &table,
	                                            unique_ptr<LogicalOperator> scan) override;
	unique_ptr<LogicalOperator> BindAlterAddIndex(Binder &, TableCatalogEntry &, unique_ptr<LogicalOperator>,
	                                              unique_ptr<CreateIndexInfo>,
	                                              unique_ptr<AlterTableInfo> alter) override;

	MemoryShare memory;

private:
	friend class RequestLogging;

	const string path;
	const bool is_at_a_version;
	atomic<bool> logs_requests;
	atomic<bool> has_macros_or_types {false};
	slate_store *store = nullptr;

	// Entries are immutable and shared by all transactions, so that one costs no parsing.
	mutex entries_lock;
	unordered_map<string, unique_ptr<SlateSchema>> schemas;
	unordered_map<uint64_t, shared_ptr<StandardEntry>> entries_by_revision;
};

} // namespace slatedb
