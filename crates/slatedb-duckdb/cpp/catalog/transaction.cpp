#include "catalog/transaction.hpp"

#include "catalog/sequence.hpp"
#include "catalog/table.hpp"
#include "request_log.hpp"

#include "duckdb/main/attached_database.hpp"
#include "duckdb/planner/tableref/bound_at_clause.hpp"

namespace slatedb {

SlateTransaction::SlateTransaction(TransactionManager &manager, ClientContext &context, SlateCatalog &catalog)
    : Transaction(manager, context), connection(ConnectionState::Get(context)), catalog(catalog) {
	const RequestLogging logging(catalog);
	connection.NoteTransaction();
	slate_txn *begun = nullptr;
	connection.CheckRead(Try(slate_txn_begin, catalog.Store(), connection.TakeLostWork(), connection.Probe(), &begun));
	txn.reset(begun);
	catalog.LookForMacrosOrTypes();
}

SlateTransaction::~SlateTransaction() {
	past.clear();
	txn.reset();
	try {
		catalog.memory.Renew(catalog.Store());
	} catch (...) { // NOLINT: it may have committed, so nothing can fail now
	}
}

void SlateTransaction::CheckWrite(const Result &result) {
	connection.CheckWrite(result);
	catalog.memory.Settle(catalog.Store(), true);
}

SlateTransaction &SlateTransaction::Get(ClientContext &context, Catalog &catalog) {
	return Transaction::Get(context, catalog).Cast<SlateTransaction>();
}

optional_ptr<SlateSchema> SlateTransaction::FindSchema(const string &name) {
	return catalog.FindSchema(Raw(), name);
}

PastVersion &SlateTransaction::At(ClientContext &client, const BoundAtClause &at) {
	return At(Moment::Of(client, Spelling(at.Unit()), at.GetValue()));
}

PastVersion &SlateTransaction::At(const Moment &moment) {
	const lock_guard<mutex> guard(past_lock);
	if (!past.count(moment)) {
		// A copy of a plan finds the version again by its number.
		const auto found = make_shared_ptr<PastVersion>(catalog, connection, moment);
		past.emplace(moment, past.emplace(Moment::OfVersion(found->Number()), found).first->second);
	}
	return *past.at(moment);
}

void SlateTransaction::FindEntries(ClientContext &client, const string &schema, slate_kind kind, const slate_text *name,
                                   const std::function<void(CatalogEntry &)> &callback) {
	Call(slate_entries, Raw(), Text(schema), kind, name, Visit<slate_entry>([&](const slate_entry &stored) {
		     auto entry = catalog.SharedEntry(client, stored);
		     unique_lock<mutex> guard(lock);
		     auto &kept = *entries_by_revision.emplace(stored.revision, std::move(entry)).first->second;
		     guard.unlock();
		     if (kind == SLATE_SEQUENCE) {
			     ShowDrawn(kept.Cast<SequenceCatalogEntry>(), stored.drawn);
		     }
		     callback(kept);
	     }));
}

void SlateTransaction::NoteScan(const SlateTable &table) {
	const lock_guard<mutex> guard(lock);
	scanned.insert(table.id);
}

bool SlateTransaction::MayScan(const SlateTable &table) {
	const lock_guard<mutex> guard(lock);
	return scanned.count(table.id) != 0;
}

Transaction &SlateTransactionManager::StartTransaction(ClientContext &context) {
	catalog.LogWarning();
	auto transaction = make_uniq<SlateTransaction>(*this, context, catalog);
	auto &started = *transaction;
	const lock_guard<mutex> guard(lock);
	open.emplace(started, std::move(transaction));
	return started;
}

ErrorData SlateTransactionManager::CommitTransaction(ClientContext &, Transaction &transaction) {
	const auto ending = Take(transaction);
	const RequestLogging logging(catalog);
	string token;
	const auto result = Try(slate_txn_commit, ending->Raw(), ending->connection.Probe(),
	                        Visit<slate_text>([&](slate_text text) { token = ToString(text); }));
	if (result.status == SLATE_CONFLICT) {
		uint64_t work = 0;
		Try(slate_txn_work, ending->Raw(), &work);
		ending->connection.NoteLostWork(work);
	}
	return ending->connection.NoteCommit(result, Spelling(db.GetName()), token);
}

void SlateTransactionManager::RollbackTransaction(Transaction &transaction) {
	const RequestLogging logging(catalog);
	Take(transaction);
}

unique_ptr<SlateTransaction> SlateTransactionManager::Take(Transaction &transaction) {
	const lock_guard<mutex> guard(lock);
	return std::move(open.extract(transaction).mapped());
}

} // namespace slatedb
