#include "ducklake/connection_state.hpp"

#include "catalog/catalog.hpp"
#include "ducklake/file_guard.hpp"

#include "duckdb/catalog/catalog_search_path.hpp"
#include "duckdb/main/client_data.hpp"
#include "duckdb/main/connection_manager.hpp"
#include "duckdb/main/database.hpp"
#include "duckdb/main/settings.hpp"
#include "duckdb/planner/extension_callback.hpp"

namespace slatedb {
namespace {

const string KEY = "slatedb";

//! The user's connection that is binding, executing or committing on this thread.
thread_local weak_ptr<ClientContext> at_work;

class ConnectionWatcher : public ExtensionCallback {
	void OnConnectionOpened(ClientContext &context) override {
		context.registered_state->GetOrCreate<ConnectionState>(KEY, context, true);
	}
};

string Defused(const string &message) {
	string defused;
	Call(slate_defuse, Text(message), Visit<slate_text>([&](slate_text text) { defused = ToString(text); }));
	return defused;
}

} // namespace

void ConnectionState::Register(DatabaseInstance &db) {
	ExtensionCallback::Register(db.config, make_shared_ptr<ConnectionWatcher>());
	for (auto &context : ConnectionManager::Get(db).GetConnectionList()) {
		Get(*context);
	}
}

ConnectionState &ConnectionState::Get(ClientContext &context) {
	return *context.registered_state->GetOrCreate<ConnectionState>(KEY, context, false);
}

ConnectionState::ConnectionState(ClientContext &context, bool is_new) : context(context), opener(at_work) {
	if (!is_new) {
		ducklakes = false;
	}
}

// DuckLake sets both of these for its connection before the first statement, which SQL cannot do. So the answer is
// fixed by the first event, provided that we have seen every event. A connection that is older than the extension may
// have run any SQL, and counts as a user's. If it is DuckLake's, it is loading us for an ATTACH, which has no files to
// delete and no commit to retry.
bool ConnectionState::IsDuckLakes() {
	if (!ducklakes) {
		ducklakes = context.config.user_settings.IsSet(CatalogErrorMaxSchemasSetting::SettingIndex) &&
		            !ClientData::Get(context).catalog_search_path->GetSetPaths().empty();
	}
	return *ducklakes;
}

shared_ptr<ClientContext> ConnectionState::User() {
	const auto user = IsDuckLakes() ? opener.lock() : nullptr;
	return user ? user : context.shared_from_this();
}

bool ConnectionState::CanRequestRebind() {
	catalogs_with_macros_or_types = SlateCatalog::with_macros_or_types;
	return !IsDuckLakes();
}

// To suggest a name in place of a missing one, DuckDB begins a transaction in each database. That may be how a catalog
// learns of its first macro or type, and then the statement deserves another try.
RebindQueryInfo ConnectionState::OnPlanningError(ClientContext &, SQLStatement &, ErrorData &error) {
	const auto has_news = SlateCatalog::with_macros_or_types != catalogs_with_macros_or_types;
	return has_news && error.Type() == ExceptionType::CATALOG ? RebindQueryInfo::ATTEMPT_TO_REBIND
	                                                          : RebindQueryInfo::DO_NOT_REBIND;
}

void ConnectionState::ForbidCreation() {
	forbids_creation = true;
}

bool ConnectionState::MayCreate() {
	return !IsDuckLakes() || !Get(*User()).forbids_creation;
}

// The user's interrupt never reaches DuckLake's connection, and must not be passed on to it: that would also fail the
// statements whose errors DuckLake mistakes for an answer. It only ends our own waits.
bool ConnectionState::Interrupted() const {
	const auto user = ducklakes.value_or(false) ? opener.lock() : nullptr;
	return context.IsInterrupted() || (user && user->IsInterrupted());
}

slate_probe ConnectionState::Probe() {
	return {[](void *self) -> int { return static_cast<ConnectionState *>(self)->Interrupted(); }, this};
}

void ConnectionState::NoteTransaction() {
	uses_slatedb = true;
}

// A user's own next transaction may be anything, and take any time, so it gets no turn.
void ConnectionState::NoteLostWork(uint64_t microseconds) {
	lost_work = IsDuckLakes() ? microseconds : 0;
}

uint64_t ConnectionState::TakeLostWork() {
	return lost_work.exchange(0);
}

// DuckLake takes any error from its probe for a table of deleted rows to mean that there is no such table, and
// remembers that. The probe reads nothing, but would still fail if another thread's read had aborted the transaction.
// So a failed read travels as the one kind of error that does not abort it, and QueryEnd gives it back its own.
void ConnectionState::CheckRead(const Result &result) {
	if (result.Failed() && IsDuckLakes()) {
		auto first = ExceptionType::INVALID;
		read_error.compare_exchange_strong(first, result.Type());
		throw Exception(ExceptionType::CONNECTION, result.message);
	}
	result.Check();
}

void ConnectionState::CheckWrite(const Result &result) {
	if (result.status == SLATE_CONSTRAINT) {
		lost_a_race = true; // if it is a duplicate key; a NULL has no retry word to keep
	}
	result.Check();
}

ErrorData ConnectionState::NoteCommit(const Result &result, const string &database, const string &token) {
	auto message = result.message;
	if (!token.empty()) {
		may_have_landed = IsDuckLakes();
		const auto question = "SELECT slatedb_commit_outcome(" + StringLiteral(database) + ", '" + token + "')";
		if (result.Failed()) {
			message += "\nThe outcome is unknown: all of the transaction lands, or none. Before repeating it, ask\n  " +
			           question;
		} else if (may_have_landed && landed_notice.empty()) {
			landed_notice = "\nThe transaction itself was committed, so do not repeat it. Only DuckLake's tidying up "
			                "afterwards failed. To confirm, ask\n  " +
			                question;
		}
	}
	if (!result.Failed()) {
		const auto user = IsDuckLakes() ? opener.lock() : context.shared_from_this();
		if (user && !token.empty()) {
			Get(*user).has_committed = true;
		}
		return {};
	}
	lost_a_race = result.status == SLATE_CONFLICT;
	return {result.Type(), lost_a_race ? message : Defused(message)};
}

void ConnectionState::Enter() {
	FileGuard::Lower();
	if (!IsDuckLakes()) {
		at_work = context.shared_from_this();
	}
}

void ConnectionState::Leave() {
	FileGuard::Lower();
	if (!IsDuckLakes()) {
		at_work.reset();
	}
}

void ConnectionState::QueryBegin(ClientContext &) {
	lost_a_race = false;
	has_committed = false;
	forbids_creation = false;
	read_error = ExceptionType::INVALID;
	Enter();
}

// Runs on the thread that gave DuckLake's statement, just before DuckLake sees the error. Errors are mended here, not
// where they are made, because DuckDB's own also quote names, and a name may hold a retry word.
void ConnectionState::QueryEnd(ClientContext &, optional_ptr<ErrorData> error) {
	Leave();
	if (interrupt_put_off.exchange(false)) {
		context.Interrupt();
	}
	// A transaction can also commit outside any statement, as when one is prepared.
	if (has_committed.exchange(false) && error && error->HasError() && error->Type() == ExceptionType::INTERRUPT) {
		*error = ErrorData(ExceptionType::TRANSACTION,
		                   error->RawMessage() + "\nThe transaction itself was committed, so do not repeat it.");
	}
	if (!IsDuckLakes() || !uses_slatedb || !error || !error->HasError()) {
		return;
	}
	auto type = error->Type();
	if (type == ExceptionType::CONNECTION && read_error != ExceptionType::INVALID) {
		type = read_error;
	}
	auto message = error->RawMessage() + landed_notice;
	if (may_have_landed || !lost_a_race) {
		message = Defused(message);
	}
	if (type != error->Type() || message != error->RawMessage()) {
		*error = ErrorData(type, message);
	}
	if (may_have_landed) {
		FileGuard::Raise();
	}
}

void ConnectionState::OnTaskStart(ClientContext &) {
	Enter();
}

void ConnectionState::TransactionBegin(MetaTransaction &, ClientContext &) {
	Enter();
}

// DuckDB looks for an interrupt once more after COMMIT has done its work, and would report a commit that landed as
// interrupted. So one that came during the wait is put off to the statement's end. QueryEnd explains a later one.
void ConnectionState::TransactionCommit(MetaTransaction &, ClientContext &) {
	Leave();
	interrupt_put_off = has_committed && TakeInterrupt(context);
}

void ConnectionState::TransactionRollback(MetaTransaction &, ClientContext &, optional_ptr<ErrorData>) {
	Leave();
}

} // namespace slatedb
