// DuckDB's transactions, each on one version of the table store.
#pragma once

#include "catalog/catalog.hpp"
#include "catalog/past_version.hpp"
#include "ducklake/connection_state.hpp"

#include "duckdb/transaction/transaction.hpp"
#include "duckdb/transaction/transaction_manager.hpp"

namespace slatedb {

//! Parallel pipelines share it.
class SlateTransaction : public Transaction {
public:
	SlateTransaction(TransactionManager &manager, ClientContext &context, SlateCatalog &catalog);
	~SlateTransaction() override;
	static SlateTransaction &Get(ClientContext &context, Catalog &catalog);

	const slate_txn *Raw() const {
		return txn.get();
	}
	//! Throws if a write failed, or if what it holds does not fit memory_limit.
	void CheckWrite(const Result &result);
	optional_ptr<SlateSchema> FindSchema(const string &name);
	//! Visits the entry called `name`, or with null all. An entry lasts as long as this transaction.
	void FindEntries(ClientContext &context, const string &schema, slate_kind kind, const slate_text *name,
	                 const std::function<void(CatalogEntry &)> &callback);

	//! One moment means one version for the whole transaction.
	PastVersion &At(const Moment &moment);
	PastVersion &At(ClientContext &context, const BoundAtClause &at);

	//! Whether a statement that writes to a table might also be reading it.
	void NoteScan(const SlateTable &table);
	bool MayScan(const SlateTable &table);

	ConnectionState &connection;

private:
	SlateCatalog &catalog;
	Handle<slate_txn, slate_txn_free> txn;

	mutex lock;
	unordered_map<uint64_t, shared_ptr<StandardEntry>> entries_by_revision;
	unordered_set<uint64_t> scanned;

	mutex past_lock;
	map<Moment, shared_ptr<PastVersion>> past;
};

class SlateTransactionManager : public TransactionManager {
public:
	SlateTransactionManager(AttachedDatabase &db, SlateCatalog &catalog) : TransactionManager(db), catalog(catalog) {
	}

	Transaction &StartTransaction(ClientContext &context) override;
	ErrorData CommitTransaction(ClientContext &, Transaction &transaction) override;
	void RollbackTransaction(Transaction &transaction) override;
	//! Every commit is durable by itself.
	void Checkpoint(ClientContext &, bool) override {
	}

private:
	unique_ptr<SlateTransaction> Take(Transaction &transaction);

	SlateCatalog &catalog;
	mutex lock;
	reference_map_t<Transaction, unique_ptr<SlateTransaction>> open;
};

} // namespace slatedb
