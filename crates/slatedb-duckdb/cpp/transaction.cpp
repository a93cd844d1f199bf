#include "transaction.hpp"

#include "table.hpp"

#include "duckdb/main/attached_database.hpp"

namespace slatedb {

SlateTransaction::SlateTransaction(TransactionManager &manager, ClientContext &context, SlateCatalog &catalog)
    : Transaction(manager, context), connection(ConnectionState::Get(context)), catalog(catalog) {
	connection.NoteTransaction();
	slate_txn *begun = nullptr;
	connection.CheckRead(Try(slate_txn_begin, catalog.Store(), connection.TakeLostWork(), connection.Probe(), &begun));
	txn.reset(begun);
}

SlateTransaction &SlateTransaction::Get(ClientContext &context, Catalog &catalog) {
	return Transaction::Get(context, catalog).Cast<SlateTransaction>();
}

optional_ptr<SlateSchema> SlateTransaction::FindSchema(const string &name) {
	optional_ptr<SlateSchema> found;
	const auto wanted = Text(name);
	Call(slate_schemas, Raw(), &wanted,
	     Visit<slate_text>([&](slate_text spelling) { found = catalog.SchemaEntry(ToString(spelling)); }));
	return found;
}

void SlateTransaction::FindTables(ClientContext &client, const string &schema, const slate_text *name,
                                  const std::function<void(SlateTable &)> &callback) {
	Call(slate_tables, Raw(), Text(schema), name, Visit<slate_table>([&](const slate_table &table) {
		     auto entry = catalog.TableEntry(client, table);
		     unique_lock<mutex> guard(lock);
		     auto &kept = *tables_by_revision.emplace(table.revision, std::move(entry)).first->second;
		     guard.unlock();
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
	Take(transaction);
}

unique_ptr<SlateTransaction> SlateTransactionManager::Take(Transaction &transaction) {
	const lock_guard<mutex> guard(lock);
	return std::move(open.extract(transaction).mapped());
}

} // namespace slatedb
