// What the extension knows of each connection, chiefly to keep DuckLake's reactions to errors safe.
//
// DuckLake runs its catalog's SQL on a connection of its own, one for each of the user's transactions. When anything
// fails there, it retries the commit if the message holds one of four words, and else deletes the transaction's
// Parquet files. Neither is safe once the commit has landed or may have.
#pragma once

#include "bridge.hpp"

#include "duckdb/main/client_context.hpp"
#include "duckdb/main/client_context_state.hpp"

#include <optional>

namespace slatedb {

class ConnectionState : public ClientContextState {
public:
	//! Follows every connection of `db`, present and future.
	static void Register(DatabaseInstance &db);
	static ConnectionState &Get(ClientContext &context);

	//! `is_new`: the connection is only now being opened.
	ConnectionState(ClientContext &context, bool is_new);

	bool IsDuckLakes();
	//! The connection on whose behalf this one works: itself, unless it is DuckLake's.
	shared_ptr<ClientContext> User();
	//! The current statement attaches a lake that must exist already.
	void ForbidCreation();
	bool MayCreate();
	//! For one call made on behalf of this connection.
	slate_probe Probe();

	void NoteTransaction();
	//! DuckLake repeats a commit that lost a race on the same connection. That transaction waits for its turn.
	void NoteLostWork(uint64_t microseconds);
	uint64_t TakeLostWork();
	//! Throw if a read or a write failed.
	void CheckRead(const Result &result);
	void CheckWrite(const Result &result);
	//! `token` is empty unless the commit landed or may have.
	ErrorData NoteCommit(const Result &result, const string &database, const string &token);

	void QueryBegin(ClientContext &) override;
	void QueryEnd(ClientContext &, optional_ptr<ErrorData> error) override;
	void OnTaskStart(ClientContext &) override;
	void TransactionBegin(MetaTransaction &, ClientContext &) override;
	void TransactionCommit(MetaTransaction &, ClientContext &) override;
	void TransactionRollback(MetaTransaction &, ClientContext &, optional_ptr<ErrorData>) override;
	bool CanRequestRebind() override;
	RebindQueryInfo OnPlanningError(ClientContext &, SQLStatement &, ErrorData &) override;
	using ClientContextState::QueryEnd;
	using ClientContextState::TransactionRollback;

private:
	bool Interrupted() const;
	void Enter();
	void Leave();

	ClientContext &context;
	//! The connection that was at work on this thread when this one was opened.
	const weak_ptr<ClientContext> opener;
	std::optional<bool> ducklakes;
	atomic<bool> uses_slatedb {false};

	// Of the current statement.
	uint64_t catalogs_with_macros_or_types = 0;
	atomic<bool> lost_a_race {false};
	atomic<bool> forbids_creation {false};
	//! On a user's connection: writes were stored, by it or by DuckLake for it.
	atomic<bool> has_committed {false};
	atomic<bool> interrupt_put_off {false};
	atomic<ExceptionType> read_error {ExceptionType::INVALID};

	// Of the user's transaction that DuckLake opened this connection for. Never set on a user's connection.
	bool may_have_landed = false;
	atomic<uint64_t> lost_work {0};
	//! Once it has landed, what to tell the user if a later statement fails.
	string landed_notice;
};

} // namespace slatedb
